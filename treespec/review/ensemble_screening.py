"""A quick pass over an ensemble's small trees, which rules out most splits as ones to fold."""

from itertools import pairwise

import numpy as np

from treespec.model import Model, Region
from treespec.model.arrays import Forest, distinct_rows
from treespec.prediction import leaf_values
from treespec.search.boxes import forest_boxes
from treespec.search.space import Space


def suspects_by_tree(model: Model, region: Region) -> list[list[int]]:
    """For each tree, the splits that may have an unreachable branch, or one that another can
    replace. A branch is cleared by a leaf below it that some row of the region reaches, and whose
    scores no other leaf below the split has."""
    is_plain = model.guarded is model
    forest = model.scorer.forest if is_plain else Forest.of(model.trees, model.used_features)
    space = Space.of(model.used_features, [forest.branches]).refined([], region)
    _, reached = forest_boxes(space, forest, forest.destinations(), space.box_of(region))
    parent, stop, size = forest.parent, forest.stop, len(forest.parent)
    table = leaf_values.scores(model, forest).table[:-1]
    _, codes = distinct_rows(*np.nan_to_num(table + 0.0, nan=np.inf).T)
    order = np.argsort(codes, kind="stable")
    leaves, is_repeat = np.flatnonzero(forest.is_leaf)[order], np.diff(codes[order]) == 0
    # For each leaf, the nearest with the same scores on either side.
    before, after = np.full(size, -1), np.full(size, size)
    before[leaves[1:][is_repeat]] = leaves[:-1][is_repeat]
    after[leaves[:-1][is_repeat]] = leaves[1:][is_repeat]

    is_cleared = parent < 0
    nodes = reached[forest.is_leaf[reached]]
    before, after = before[nodes], after[nodes]
    while len(nodes):
        splits = parent[nodes]
        is_alone = (splits >= 0) & (before < splits) & (after >= stop[splits])
        is_cleared[nodes[is_alone]] = True
        nodes, before, after = splits[is_alone], before[is_alone], after[is_alone]
    has_one_branch = np.bincount(parent + 1, minlength=size + 1)[1:] == 1
    suspects = np.union1d(parent[~is_cleared], np.flatnonzero(has_one_branch))
    starts = suspects.searchsorted(forest.roots).tolist()
    return [
        (suspects[start:end] - root).tolist()
        for root, (start, end) in zip(forest.roots, pairwise(starts), strict=False)
    ]
