"""``importances``: how much impurity each feature's splits remove."""

from itertools import pairwise

import numpy as np
import pandas as pd

from treespec.errors import ModelError
from treespec.files import PathLike
from treespec.model import Model
from treespec.model.arrays import Floats, Forest, Leaves, batches
from treespec.model.columns import COUNTS, NO_PREDICTION, NUMBER
from treespec.model.criteria import uses_entropy
from treespec.spec import as_model


def importances(model: "Model | PathLike") -> "pd.Series[float]":
    """Each feature's fraction of all the impurity that the splits remove, largest first.

    It is worked out from the leaves' counts, so it needs no data. A forest's trees count alike.
    """
    model = as_model(model)
    features, training = list(model.features.values()), model.training
    is_entropy = model.classes is not None and uses_entropy(
        training.get("algorithm"), training.get("criterion")
    )
    totals = np.zeros(len(features))
    for trees in batches(model.trees):
        forest = Forest.of(trees, features)
        gains = _split_gains(forest, is_entropy)
        for root, stop in pairwise(forest.roots.tolist()):
            splits = root + np.flatnonzero(gains[root:stop])
            if len(splits):
                tested = forest.branches.feature[splits + 1]  # A split's first child follows it.
                totals += np.bincount(tested, gains[splits], len(features)) / gains[splits].sum()
    result = pd.Series(totals, index=list(model.features), name="importance")
    return (result / (result.sum() or 1)).sort_values(ascending=False, kind="stable")


def _split_gains(forest: Forest, is_entropy: bool) -> Floats:
    """Shape (nodes,); each split's fall in impurity times its weight, and 0 at leaves.

    That fall is the sum, over the split's children, of how far each one's means lie from its own:
    in squared distance for Gini and variance, and in relative entropy for entropy.
    """
    statistics = _node_statistics(forest)
    weights, sums = statistics[0], statistics[1:]
    children = np.flatnonzero((forest.depth > 0) & (weights > 0))
    parents = forest.parent[children]
    terms = np.zeros(len(children))
    with np.errstate(all="ignore"):
        for own_sums in sums:
            means = own_sums / weights
            if is_entropy:
                ratios = means[children] / means[parents]
                terms += own_sums[children] * np.log2(np.where(ratios > 0, ratios, 1))
            else:
                terms += weights[children] * (means[children] - means[parents]) ** 2
    return np.maximum(np.bincount(parents, terms, len(weights)), 0.0)


def _node_statistics(forest: Forest) -> Floats:
    """``_leaf_statistics`` for every node, summed a level at a time from the deepest."""
    of_leaves = _leaf_statistics(forest.leaves)
    statistics = np.zeros((len(of_leaves), len(forest.depth)))
    statistics[:, forest.is_leaf] = of_leaves
    by_depth = np.argsort(forest.depth.astype(np.int16), kind="stable")
    levels = np.split(by_depth, np.bincount(forest.depth).cumsum()[:-1])
    for level in reversed(levels[1:]):
        parents = forest.parent[level]
        first_children = np.flatnonzero(level == parents + 1)
        families = np.add.reduceat(statistics[:, level], first_children, axis=1)
        statistics[:, parents[first_children]] = families
    return statistics


def _leaf_statistics(leaves: Leaves) -> Floats:
    """Shape (1 + outputs, leaves); the weight, then each class's weight or the targets' sum."""
    weights = np.where(np.isnan(leaves.weight), leaves.rows, leaves.weight)
    has_counts, has_mean = leaves.kind == COUNTS, (leaves.kind == NUMBER) & ~np.isnan(weights)
    if not (has_counts | has_mean | (leaves.kind == NO_PREDICTION)).all():
        raise ModelError(
            "importances need counts or rows in every leaf, of a tree or a forest. "
            "For a single tree, treespec update --counts-only adds them."
        )
    sums = leaves.values.T * np.where(has_mean, weights, has_counts)
    return np.vstack([np.where(has_mean, weights, sums.sum(axis=0)), sums])
