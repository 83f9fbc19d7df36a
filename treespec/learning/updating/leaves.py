"""Counting a tree's leaves afresh."""

import math
from collections.abc import Container, Sequence

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.leaf_statistics import class_counts, means, total_weights
from treespec.learning.updating.adapting import columns_of
from treespec.model import ClassLeaf, Leaf, NoPrediction, Tree, Value, ValueLeaf
from treespec.model.traversal import branches_of
from treespec.prediction.routing import routed


def recounted(tree: Tree, data: Dataset, fixed: Container[int]) -> Tree:
    """Each leaf gets the counts of its rows and, unless it is ``fixed``, their majority or mean.

    ``fixed`` holds node indexes. A leaf with no prediction gets only its number of rows.
    """
    rows_at = dict(routed(branches_of(tree), columns_of(data), np.arange(len(data))))
    no_rows = np.arange(0)
    by_leaf = [rows_at.get(index, no_rows) for index in tree.leaf_indexes()]
    rows, sizes = np.concatenate(by_leaf), np.array([len(own) for own in by_leaf])
    if data.classes is None:
        leaf_means = np.full(len(sizes), np.nan)
        leaf_means[sizes > 0] = means(data, rows, sizes[sizes > 0])
        values = leaf_means.tolist()
    else:
        values = class_counts(data, rows, sizes).tolist()
    weights = None if data.weights is None else total_weights(data, rows, sizes)

    leaves: list[Leaf] = []
    for position, (index, leaf) in enumerate(tree.leaves()):
        n_rows, value = len(by_leaf[position]), values[position]
        if isinstance(leaf, ValueLeaf):
            mean = leaf.predict if index in fixed else _new_mean(leaf.predict, value)
            weight = None if weights is None else weights[position]
            leaves.append(ValueLeaf(mean, n_rows, weight, leaf.note))
        elif isinstance(leaf, ClassLeaf):
            assert data.classes is not None and leaf.predict is not None
            label = leaf.predict if index in fixed else _majority(leaf.predict, value, data.classes)
            stated_rows = None if weights is None else n_rows
            leaves.append(ClassLeaf(label, tuple(value), rows=stated_rows, note=leaf.note))
        else:
            leaves.append(NoPrediction(n_rows, note=leaf.note))
    return tree.with_leaves(leaves)


def _new_mean(old: float, mean: float) -> float:
    """``mean`` is NaN for no rows. Another library's mean of the same rows may differ in its last
    digits, and is kept."""
    return old if math.isnan(mean) or math.isclose(mean, old, rel_tol=1e-12) else mean


def _majority(old: Value, counts: list[float], classes: Sequence[Value]) -> Value:
    """A tie keeps the old label."""
    most = max(counts)
    return old if counts[classes.index(old)] == most else classes[counts.index(most)]
