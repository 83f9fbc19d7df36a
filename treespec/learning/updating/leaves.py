"""Counting a tree's leaves afresh."""

import math
from collections.abc import Container

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.leaf_statistics import class_counts, means, total_weights
from treespec.learning.updating.adapting import columns_of
from treespec.model import ClassLeaf, Leaf, NoPrediction, Tree, ValueLeaf
from treespec.model.costs import Costs, best_class
from treespec.model.traversal import branches_of
from treespec.prediction.routing import routed


def recounted(
    tree: Tree,
    data: Dataset,
    fixed: Container[int],
    costs: Costs = None,
    states_means: bool = False,
) -> Tree:
    """Each leaf gets the counts of its rows and, unless it is ``fixed``, their best class or mean.

    A leaf with no prediction gets only its number of rows.

    Args:
        fixed: Node indexes.
        states_means: A fixed number gets its rows' mean beside it, even if it had none.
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
            may_state_mean = states_means or leaf.mean is not None
            stated_mean = value if may_state_mean and _new_mean(mean, value) != mean else None
            leaves.append(ValueLeaf(mean, n_rows, weight, leaf.note, stated_mean))
        elif isinstance(leaf, ClassLeaf):
            assert data.classes is not None and leaf.predict is not None
            old = data.classes.index(leaf.predict)  # A tie keeps it.
            label = data.classes[old if index in fixed else best_class(value, costs, old)]
            stated_rows = None if weights is None else n_rows
            leaves.append(ClassLeaf(label, tuple(value), rows=stated_rows, note=leaf.note))
        else:
            leaves.append(NoPrediction(n_rows, note=leaf.note))
    return tree.with_leaves(leaves)


def _new_mean(old: float, mean: float) -> float:
    """``mean`` is NaN for no rows. Another library's mean of the same rows may differ in its last
    digits, and is kept."""
    return old if math.isnan(mean) or math.isclose(mean, old, rel_tol=1e-12) else mean
