"""Features, conditions, regions, trees and models. Everything else builds on this package."""

from treespec.model.combine import Combine
from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Feature, Value
from treespec.model.leaves import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, ValueLeaf
from treespec.model.model import Model
from treespec.model.regions import Region
from treespec.model.splits import Split
from treespec.model.tree import Tree

__all__ = [
    "ClassLeaf",
    "Combine",
    "Condition",
    "Feature",
    "Interval",
    "Leaf",
    "Membership",
    "Model",
    "NoPrediction",
    "Region",
    "ScoreLeaf",
    "Split",
    "Tree",
    "Value",
    "ValueLeaf",
]
