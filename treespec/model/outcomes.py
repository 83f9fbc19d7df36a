"""What the ends of a tree give."""

from typing import TypeAlias

from treespec.model import Leaf, Model, NoPrediction, ScoreLeaf, Tree, Value
from treespec.model.traversal import Destination

# A class or a number; None is no prediction.
Decision: TypeAlias = Value | None
# What a leaf says: a decision or, in an ensemble, perhaps one number for each class.
Outcome: TypeAlias = Decision | tuple[float, ...]
Effect: TypeAlias = tuple[Decision, tuple[float, ...]]


def outcome_of(model: Model, leaf: Leaf) -> Outcome:
    """What the leaf decides or, in an ensemble, contributes."""
    if isinstance(leaf, NoPrediction):
        return None
    if isinstance(leaf, ScoreLeaf):
        return leaf.score if len(leaf.score) > 1 else leaf.score[0]
    if model.classes and model.combine and model.combine.method == "mean":
        return model.outputs.scores(leaf)
    return leaf.predict


def effects(model: Model, tree: Tree) -> dict[Destination, Effect]:
    """For each end, all that it does to a row: its decision, and the scores that it gives."""
    found: dict[Destination, Effect] = {None: (None, ())}
    for index, leaf in tree.leaves():
        decision = None if model.combine or isinstance(leaf, ScoreLeaf) else leaf.predict
        found[index] = (decision, model.outputs.scores(leaf))
    return found
