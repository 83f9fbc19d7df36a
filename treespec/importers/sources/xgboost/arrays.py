"""A tree of XGBoost's that cuts only numbers, as arrays."""

from typing import Any

import numpy as np

from treespec.importers.binary_trees import BinaryTree
from treespec.model.arrays import Leaves
from treespec.model.columns import SCORES


def binary_tree(raw: Any, factor: float) -> BinaryTree:
    """``raw`` has one score in each leaf, which ``factor`` multiplies."""
    keys = ("left_children", "right_children", "split_indices", "default_left")
    left, right, column, missing_goes_left = (np.array(raw[key]) for key in keys)
    numbers, covers = np.array(raw["split_conditions"], float), np.array(raw["sum_hessian"], float)
    with np.errstate(over="ignore"):
        thresholds = numbers.astype(np.float32).astype(float)
        leaves = Leaves.of_kind(SCORES, numbers[left < 0] * factor, weight=covers[left < 0])
    return BinaryTree(left, right, column, thresholds, missing_goes_left, False, leaves)
