"""A tree as it is shown to people: each node with its rows, down to some depth."""

from numbers import Integral
from typing import NamedTuple

from treespec.errors import OptionError, brief
from treespec.model import ClassLeaf, Condition, Feature, Model, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.outcomes import Outcome, leaf_notes, leaf_outcomes, leaves_before
from treespec.model.paths import branch_inputs
from treespec.model.statistics import node_statistics


class OutlineNode(NamedTuple):
    """One node that is shown. A split has a ``feature``, and a leaf an ``outcome``.

    Attributes:
        node: Its index in the tree.
        parent: Its parent's position in the outline.
        condition: Every input that takes its branch, including any unlisted values.
        probabilities: In class order.
        number: What a leaf predicts or adds, or the mean of that over a split's rows.
        hidden: How many leaves lie below a split whose branches are not shown.
        is_weighted: Whether probabilities and means are weighted, as training was.
    """

    node: int
    parent: int | None
    depth: int
    condition: Condition | None
    rows: float | None
    probabilities: tuple[float, ...] | None
    number: float | None
    feature: Feature | None = None
    hidden: int = 0
    outcome: Outcome = None
    note: str | None = None
    is_weighted: bool = False


def tree_numbers(model: Model, number: int | None) -> range:
    """The trees that a user asks for, counted from 1: one, or all."""
    numbers = range(1, len(model.trees) + 1)
    if number is None:
        return numbers
    if not isinstance(number, Integral) or number not in numbers:
        raise OptionError(f"there is no tree {brief(number)}. Choose from 1 to {numbers[-1]}.")
    return range(number, number + 1)


def check_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (isinstance(max_depth, Integral) and max_depth >= 0):
        raise OptionError(f"the depth is {brief(max_depth)}, but must be a whole number from 0 up.")


def is_large(tree: Tree) -> bool:
    """Whether to list the tree from arrays. That takes so many calls of numpy that it needs ten
    times the nodes of other bulk work to pay."""
    return suits_arrays(tree.n_nodes // 10)


def shown_nodes(tree: Tree, max_depth: int | None) -> list[int]:
    if max_depth is None:
        return list(range(tree.n_nodes))
    return [index for index, depth in enumerate(tree.depths) if depth <= max_depth]


def outline(model: Model, tree: Tree, max_depth: int | None = None) -> list[OutlineNode]:
    """The entries in pre-order."""
    check_depth(max_depth)
    statistics, conditions = node_statistics(model, tree), branch_inputs(tree)
    outcomes, notes, before = leaf_outcomes(model, tree), leaf_notes(tree), leaves_before(tree)
    has_classes = model.outputs.leaf_type is ClassLeaf
    entries: list[OutlineNode] = []
    position_of: dict[int, int] = {}
    for index in shown_nodes(tree, max_depth):
        own, depth = statistics[index], tree.depths[index]
        probabilities, number = (own.probabilities, None) if has_classes else (None, own.mean)
        feature, hidden, outcome, note = None, 0, None, None
        if tree.is_leaf(index):
            outcome, note = outcomes[before[index]], notes.get(before[index])
            if has_classes and isinstance(leaf := tree.leaf(index), ClassLeaf):
                probabilities = leaf.proba or probabilities
            else:
                number = outcome if isinstance(outcome, int | float) else None
        else:
            feature = conditions[index + 1].feature
            if depth == max_depth:
                hidden = before[tree.stops[index]] - before[index]
        position_of[index] = len(entries)
        entries.append(
            OutlineNode(
                node=index,
                parent=position_of.get(tree.parents[index]),
                depth=depth,
                condition=conditions[index],
                rows=own.rows,
                probabilities=probabilities,
                number=number,
                feature=feature,
                hidden=hidden,
                outcome=outcome,
                note=note,
                is_weighted=own.is_weighted,
            )
        )
    return entries
