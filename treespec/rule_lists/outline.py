"""A tree as it is shown to people: each node with its rows, down to some depth."""

from typing import NamedTuple

from treespec.errors import OptionError, brief
from treespec.model import ClassLeaf, Condition, Feature, Model, Split, Tree
from treespec.model.outcomes import Outcome, outcome_of
from treespec.model.statistics import accuracy, node_statistics


class Entry(NamedTuple):
    """The tree's node ``node``, reached from the entry at ``parent`` by all the inputs that pass
    ``condition``, including unlisted values that follow missing ones.

    A split has a ``feature``, and a leaf an ``outcome``. A split whose branches are not shown
    counts its ``hidden`` leaves. ``shares`` are in class order. ``number`` is what a leaf
    predicts or adds, or its mean over a split's rows. If ``is_weighted``, shares and means are of
    the training weights.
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
    is_weighted: bool = False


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
    statistics, stops = node_statistics(model, tree), tree.stops
    has_classes = model.outputs.leaf_type is ClassLeaf
    entries: list[Entry] = []
    pending: list[tuple[int, int | None, int, Condition | None]] = [(0, None, 0, None)]
    while pending:
        position = index, _, depth, _ = pending.pop()
        node, own = tree.nodes[index], statistics[index]
        shares, mean = (own.shares, None) if has_classes else (None, own.mean)
        entry = Entry(*position, own.rows, shares, mean, is_weighted=own.is_weighted)
        if isinstance(node, Split):
            below = tree.nodes[index : stops[index]] if depth == max_depth else ()
            hidden = sum(not isinstance(other, Split) for other in below)
            if not hidden:
                branches = [(to, way) for way, to in node.destinations() if to is not None]
                pending += [(to, len(entries), depth + 1, way) for to, way in branches[::-1]]
            entries.append(entry._replace(feature=node.feature, hidden=hidden))
            continue
        outcome = outcome_of(model, node)
        if isinstance(node, ClassLeaf):
            entry = entry._replace(shares=node.proba or shares)
        else:
            entry = entry._replace(number=outcome if isinstance(outcome, int | float) else None)
        right = accuracy(model, outcome, own)
        entries.append(entry._replace(outcome=outcome, right=right, note=node.note))
    return entries
