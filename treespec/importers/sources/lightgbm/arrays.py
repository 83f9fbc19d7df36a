"""A tree of LightGBM's that cuts only numbers, as arrays."""

from collections.abc import Sequence

import numpy as np

from treespec.importers.binary_trees import BinaryTree
from treespec.importers.sources.lightgbm.text import Section, integers
from treespec.model import Leaf
from treespec.model.arrays import Leaves


def binary_tree(
    raw: Section, cuts: Sequence[tuple[float, bool]], leaves: Sequence[Leaf]
) -> BinaryTree:
    """The nodes are the splits and then the leaves, each in LightGBM's order.

    Args:
        cuts: For each split, the last number that goes left, and whether missing values do.
    """
    columns, *links = np.array(integers(raw, "split_feature", "left_child", "right_child"))
    thresholds, missing_goes_left = np.array(cuts).T
    # LightGBM counts its leaves down from -1.
    left, right = (np.where(child < 0, len(cuts) + ~child, child) for child in links)
    for_leaves = np.full(len(leaves), -1)
    return BinaryTree(
        left=np.append(left, for_leaves),
        right=np.append(right, for_leaves),
        column=np.append(columns, for_leaves),
        threshold=np.append(thresholds, for_leaves),
        missing_goes_left=np.append(missing_goes_left, for_leaves) > 0,
        inclusive=True,
        leaves=Leaves.of(leaves),
    )
