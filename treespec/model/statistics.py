"""What is known of the training rows that reached a node."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec.model import ClassLeaf, Leaf, Model, Split, Tree
from treespec.model.outcomes import Outcome
from treespec.model.weighting import is_weighted, row_counts


class Statistics(NamedTuple):
    """Some training rows. Each field is None where a leaf does not say.

    ``sums`` holds how many of the rows each class has or, where leaves give a number, its total.
    If ``is_weighted``, those are sums of training weights, which add up to ``weight``.
    """

    rows: float | None = None
    weight: float | None = None
    sums: tuple[float, ...] | None = None
    is_weighted: bool = False

    @property
    def shares(self) -> tuple[float, ...] | None:
        total = sum(self.sums or ())
        return tuple([part / total for part in self.sums]) if self.sums and total else None

    @property
    def mean(self) -> float | None:
        return self.sums[0] / self.weight if self.sums and self.weight else None


def leaf_statistics(model: Model, leaf: Leaf) -> Statistics:
    rows, has_classes = leaf.n_rows, model.outputs.leaf_type is ClassLeaf
    weight = rows if leaf.weight is None else leaf.weight
    if isinstance(leaf, ClassLeaf) and leaf.proba is None:
        if (counted := row_counts(leaf, model.class_weights)) is not None:
            return Statistics(rows, rows, counted)
        weight = weight if leaf.counts is None else sum(leaf.counts)
        return Statistics(rows, weight, leaf.counts, is_weighted(leaf))
    scores = model.outputs.scores(leaf)
    if not scores and weight == 0:  # No prediction for no rows leaves the totals above it known.
        return Statistics(0, 0, (0,) * (len(model.classes or ()) if has_classes else 1))
    is_summable = isinstance(leaf, ClassLeaf) or len(scores) == 1
    sums = None if weight is None or not is_summable else tuple(weight * s for s in scores)
    return Statistics(rows, weight, sums, is_weighted(leaf))


def pooled(parts: Sequence[Statistics]) -> Statistics:
    def total(numbers: list[float | None]) -> float | None:
        known = [number for number in numbers if number is not None]
        return sum(known) if len(known) == len(parts) else None

    sums = [part.sums for part in parts if part.sums is not None]
    return Statistics(
        total([part.rows for part in parts]),
        total([part.weight for part in parts]),
        tuple(map(sum, zip(*sums, strict=True))) if len(sums) == len(parts) else None,
        any(part.is_weighted for part in parts),
    )


def node_statistics(model: Model, tree: Tree) -> list[Statistics]:
    """The statistics of every node; a split's are those of its leaves, pooled."""
    found = [Statistics()] * tree.n_nodes
    for index in reversed(range(tree.n_nodes)):
        if isinstance(node := tree.nodes[index], Split):
            found[index] = pooled([found[child] for child in node.children])
        else:
            found[index] = leaf_statistics(model, node)
    return found


def accuracy(model: Model, outcome: Outcome, statistics: Statistics) -> float | None:
    """The share of the rows whose class is ``outcome``, if that is a class and is known."""
    if model.outputs.leaf_type is not ClassLeaf or outcome is None or isinstance(outcome, tuple):
        return None
    shares = statistics.shares
    return None if shares is None else shares[model.outputs.class_codes[outcome]]
