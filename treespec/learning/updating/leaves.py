"""Counting a tree's leaves afresh."""

import math
from collections.abc import Container

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.leaf_statistics import class_counts, means, total_weights
from treespec.learning.updating.adapting import columns_of
from treespec.model import ClassLeaf, Leaf, NoPrediction, Tree, ValueLeaf
from treespec.model.traversal import branches_of
from treespec.prediction.routing import Rows, routed


def recounted(tree: Tree, data: Dataset, fixed: Container[int]) -> Tree:
    """Each leaf gets the counts of its rows and, unless it is ``fixed``, their majority or mean."""
    rows_at = dict(routed(branches_of(tree), columns_of(data), np.arange(len(data))))
    return tree.with_leaves(
        _recounted(leaf, data, rows_at.get(index, np.arange(0)), index in fixed)
        for index, leaf in tree.leaves()
    )


def _recounted(leaf: Leaf, data: Dataset, rows: Rows, is_fixed: bool) -> Leaf:
    size = np.array([len(rows)])
    if isinstance(leaf, NoPrediction):
        return NoPrediction(len(rows), note=leaf.note)
    if isinstance(leaf, ValueLeaf):
        if not is_fixed and len(rows):
            mean = float(means(data, rows, size)[0])
            # Another library's mean of the same rows may differ in its last digits.
            if not math.isclose(mean, leaf.predict, rel_tol=1e-12):
                leaf = leaf._replace(predict=mean)
        weight = None if data.weights is None else total_weights(data, rows, size)[0]
        return leaf._replace(rows=len(rows), weight=weight)
    assert isinstance(leaf, ClassLeaf) and data.classes is not None
    counts = class_counts(data, rows, size)[0].tolist()
    label = leaf.predict
    if not is_fixed and counts[data.classes.index(label)] < max(counts):
        label = data.classes[counts.index(max(counts))]
    n_rows = None if data.weights is None else len(rows)
    return ClassLeaf(label, tuple(counts), rows=n_rows, note=leaf.note)
