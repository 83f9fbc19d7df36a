"""What is known of the training rows that reached a node."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec.model import ClassLeaf, Leaf, Model, Split, Tree
from treespec.model.outcomes import Outcome


class Tally(NamedTuple):
    """Some training rows. ``sums`` holds each class's weight among them or, where leaves give a
    number, its total over them. Either is None where a leaf does not say."""

    rows: float | None = None
    sums: tuple[float, ...] | None = None

    @property
    def shares(self) -> tuple[float, ...] | None:
        total = sum(self.sums or ())
        return tuple([weight / total for weight in self.sums]) if self.sums and total else None


def tally_of(model: Model, leaf: Leaf) -> Tally:
    rows = leaf.n_rows
    if isinstance(leaf, ClassLeaf):
        if leaf.proba is None:
            return Tally(rows, leaf.counts)
        return Tally(rows, None if rows is None else tuple(rows * p for p in leaf.proba))
    scores = model.outputs.scores(leaf)
    return Tally(rows, None if rows is None or len(scores) != 1 else (rows * scores[0],))


def total(tallies: Sequence[Tally]) -> Tally:
    rows = [tally.rows for tally in tallies if tally.rows is not None]
    sums = [tally.sums for tally in tallies if tally.sums is not None]
    return Tally(
        sum(rows) if len(rows) == len(tallies) else None,
        tuple(map(sum, zip(*sums, strict=True))) if len(sums) == len(tallies) else None,
    )


def node_tallies(model: Model, tree: Tree) -> list[Tally]:
    """The tally of every node; a split's is the total of its leaves'."""
    tallies = [Tally()] * len(tree.nodes)
    for index in reversed(range(len(tree.nodes))):
        if isinstance(node := tree.nodes[index], Split):
            tallies[index] = total([tallies[child] for child in node.children])
        else:
            tallies[index] = tally_of(model, node)
    return tallies


def is_weighted(tree: Tree) -> bool:
    """Whether class shares come from weights, and so are not shares of the rows."""
    return any(
        isinstance(leaf, ClassLeaf) and leaf.counts and sum(leaf.counts) != leaf.n_rows
        for _, leaf in tree.leaves()
    )


def accuracy(model: Model, outcome: Outcome, tally: Tally) -> float | None:
    """The share of the rows whose class is ``outcome``, if that is a class and is known."""
    if model.outputs.leaf_type is not ClassLeaf or outcome is None or isinstance(outcome, tuple):
        return None
    shares = tally.shares
    return None if shares is None else shares[model.outputs.class_codes[outcome]]
