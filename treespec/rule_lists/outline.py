"""A tree as it is shown to people: each node with its rows, down to some depth."""

from typing import NamedTuple

from treespec.errors import OptionError, brief
from treespec.model import ClassLeaf, Condition, Feature, Model, Split, Tree
from treespec.model.outcomes import Outcome, outcome_of
from treespec.model.statistics import Tally, accuracy, node_tallies
from treespec.model.traversal import subtree_stops


class Entry(NamedTuple):
    """The tree's node ``node``, reached by ``condition`` from the entry at ``parent``.

    A split has a ``feature``, and a leaf an ``outcome``. A split whose branches are not shown
    counts its ``hidden`` leaves. ``shares`` are in class order. ``number`` is what a leaf
    predicts or adds, or its mean over a split's rows.
    """

    node: int
    parent: int | None
    depth: int
    condition: Condition | None
    rows: float | None
    shares: tuple[float, ...] | None
    number: float | None
    feature: Feature | None = None
    hidden: int = 0
    outcome: Outcome = None
    right: float | None = None
    note: str | None = None


def tree_numbers(model: Model, number: int | None) -> range:
    """The trees that a user asks for, counted from 1: one, or all."""
    numbers = range(1, len(model.trees) + 1)
    if number is None:
        return numbers
    if not isinstance(number, int) or number not in numbers:
        raise OptionError(f"there is no tree {brief(number)}. Choose from 1 to {numbers[-1]}.")
    return range(number, number + 1)


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (isinstance(max_depth, int) and max_depth >= 0):
        raise OptionError(f"the depth is {brief(max_depth)}, but must be a whole number from 0 up.")


def outline(model: Model, tree: Tree, max_depth: int | None = None) -> list[Entry]:
    """The entries in pre-order."""
    check_depth(max_depth)
    tallies, stops = node_tallies(model, tree), subtree_stops(tree)
    entries: list[Entry] = []
    pending: list[tuple[int, int | None, int, Condition | None]] = [(0, None, 0, None)]
    while pending:
        place = index, _, depth, _ = pending.pop()
        node, tally = tree.nodes[index], tallies[index]
        if isinstance(node, Split):
            below = tree.nodes[index : stops[index]] if depth == max_depth else ()
            hidden = sum(not isinstance(other, Split) for other in below)
            if not hidden:
                branches = zip(node.children[::-1], node.conditions[::-1], strict=True)
                pending += [(child, len(entries), depth + 1, way) for child, way in branches]
            shares, mean = _means(model, tally)
            entries.append(Entry(*place, tally.rows, shares, mean, node.feature, hidden))
            continue
        outcome = outcome_of(model, node)
        if isinstance(node, ClassLeaf):
            shares, mean = node.proba or tally.shares, None
        else:
            shares, mean = None, outcome if isinstance(outcome, int | float) else None
        right = accuracy(model, outcome, tally)
        entries.append(Entry(*place, tally.rows, shares, mean, None, 0, outcome, right, node.note))
    return entries


def _means(model: Model, tally: Tally) -> tuple[tuple[float, ...] | None, float | None]:
    if model.outputs.leaf_type is ClassLeaf:
        return tally.shares, None
    return None, tally.sums[0] / tally.rows if tally.sums and tally.rows else None
