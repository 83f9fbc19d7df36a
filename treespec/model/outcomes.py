"""What the leaves of a tree give."""

from collections.abc import Iterator
from itertools import repeat
from typing import TypeAlias

from treespec.model import ClassLeaf, Model, Tree, Value
from treespec.model.columns import COUNTS, NO_PREDICTION, NONE

# A class or a number; None is no prediction.
Decision: TypeAlias = Value | None
# What a leaf says: a decision or, in an ensemble, perhaps one number for each class.
Outcome: TypeAlias = Decision | tuple[float, ...]
Effect: TypeAlias = tuple[Decision, tuple[float, ...]]


def decides_classes(model: Model) -> bool:
    """Whether the outcome of a leaf is a class, as in a single tree or a vote."""
    is_averaged = model.combine is not None and model.combine.method == "mean"
    return model.outputs.leaf_type is ClassLeaf and not is_averaged


def leaf_outcomes(model: Model, tree: Tree) -> list[Outcome]:
    """What each leaf decides or, in an ensemble, contributes, in pre-order."""
    leaves = tree.leaf_columns
    if decides_classes(model):
        return [None if label == NONE else leaves.labels[label] for label in leaves.label]
    has_classes = model.outputs.leaf_type is ClassLeaf
    outcomes: list[Outcome] = []
    for position, (kind, values) in enumerate(zip(leaves.kind, leaf_values(tree), strict=True)):
        if kind == NO_PREDICTION:
            outcomes.append(None)
        elif not has_classes:
            outcomes.append(values if len(values) > 1 else values[0])
        elif kind == COUNTS and (total := sum(values)):
            outcomes.append(tuple([count / total for count in values]))
        else:
            outcomes.append(model.outputs.scores(leaves.leaf(position)))
    return outcomes


def leaf_values(tree: Tree) -> Iterator[tuple[float, ...]]:
    """Each leaf's stored numbers: its counts, probabilities, scores or predicted number."""
    values, width = tree.leaf_columns.values, tree.leaf_columns.width
    if not width:
        return repeat((), tree.n_leaves)
    return zip(*(values[column::width] for column in range(width)), strict=True)


def leaf_notes(tree: Tree) -> dict[int, str]:
    """The notes, by their leaf's position among the leaves."""
    return {position: note for position, note in tree.leaf_columns.notes.items() if note}


def leaves_before(tree: Tree) -> list[int]:
    """For each node, and for the index after the last, how many leaves come before it. For a leaf
    that is its position among the leaves."""
    return [*tree.node_columns.leaf, tree.n_leaves]
