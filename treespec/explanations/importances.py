"""``importances``: how much impurity each feature's splits remove."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import ModelError
from treespec.explanations.weights import check_spread, count_weights, training_weights
from treespec.model import Model, ScoreLeaf
from treespec.model.arrays import Floats, Forest, batches
from treespec.model.columns import COUNTS
from treespec.model.criteria import uses_entropy
from treespec.model.spelling import name_text
from treespec.prediction import leaf_values
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, warn_of_values
from treespec.text.escaping import csv_text
from treespec.text.grids import markdown_grid
from treespec.text.json_document import json_document
from treespec.text.numbers import percent_text


def importances(model: ModelLike, data: Any = None) -> "pd.Series[float]":
    """Each feature's fraction of all the impurity that the splits remove, largest first.

    A forest's trees count alike. In a boosted model the impurity is the variance of the leaves'
    scores, and a tree counts for as much as it removes.

    Args:
        model: A model, or its spec's path.
        data: A table. Each leaf then weighs the number of its rows that reach the leaf, in place of
            the leaf's weight in training.
    """
    model = as_model(model)
    return importances_of(model, None if data is None else _counted_weights(model, data))


def format_importances(fractions: "pd.Series[float]", format: str) -> str:
    """As "text", "markdown", "csv" or "json"."""
    pairs = [(str(name), fraction) for name, fraction in fractions.items()]
    if format == "csv":
        return csv_text([("feature", "importance"), *pairs])
    if format == "json":
        records = [{"feature": name, "importance": fraction} for name, fraction in pairs]
        return json_document({"importances": records})
    rows = [(name_text(name), percent_text(fraction, keep_zeros=True)) for name, fraction in pairs]
    if format == "markdown":
        return markdown_grid([("Feature", "Importance"), *rows], left=[0])
    return "".join(f"{percent:>6}  {name}\n" for name, percent in rows)


def importances_of(model: Model, counted: Floats | None) -> "pd.Series[float]":
    """``importances``, given the weight of every tree's leaves, or None for those of training."""
    features, training = list(model.features.values()), model.training
    is_boosted = model.outputs.leaf_type is ScoreLeaf
    has_probabilities = model.classes is not None and not is_boosted
    is_entropy = has_probabilities and uses_entropy(
        training.get("algorithm"), training.get("criterion"), training.get("metric")
    )
    totals, n_leaves = np.zeros(len(features)), 0
    for trees in batches(model.trees):
        forest = Forest.of(trees, features)
        leaves = slice(n_leaves, n_leaves + len(forest.leaves.kind))
        n_leaves = leaves.stop
        weights = _known_weights(model, forest) if counted is None else counted[leaves]
        gains = _split_gains(forest, _leaf_statistics(model, forest, weights), is_entropy)
        for root, stop in pairwise(forest.roots.tolist()):
            splits = root + np.flatnonzero(gains[root:stop])
            if len(splits):
                tested = forest.branches.feature[splits + 1]  # A split's first child follows it.
                own = np.bincount(tested, gains[splits], len(features))
                totals += own if is_boosted else own / gains[splits].sum()
    result = pd.Series(totals, index=list(model.features), name="importance")
    return (result / (result.sum() or 1)).sort_values(ascending=False, kind="stable")


def _counted_weights(model: Model, data: Any) -> Floats:
    table = bind(model, data)
    warn_of_values(table, model)
    counted = count_weights(model, [table], table.source)
    check_spread(model, counted, "Give a table of typical rows, such as the training rows.")
    return counted.of_leaves


def _known_weights(model: Model, forest: Forest) -> Floats:
    weights = training_weights(model, forest)
    if np.isnan(weights).any():
        raise ModelError(
            "importances need counts, rows or a weight in every leaf. Give a table to count with "
            "--data (in Python, data=). For a single tree, treespec update --counts-only adds them."
        )
    return weights


def _split_gains(forest: Forest, leaf_statistics: Floats, is_entropy: bool) -> Floats:
    """Shape (nodes,); each split's fall in impurity times its weight, and 0 at leaves.

    That fall is the sum, over the split's children, of how far each one's means lie from its own:
    in squared distance for Gini and variance, and in relative entropy for entropy.
    """
    statistics = _node_statistics(forest, leaf_statistics)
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


def _node_statistics(forest: Forest, of_leaves: Floats) -> Floats:
    """``_leaf_statistics`` for every node, summed a level at a time from the deepest."""
    statistics = np.zeros((len(of_leaves), len(forest.depth)))
    statistics[:, forest.is_leaf] = of_leaves
    by_depth = np.argsort(forest.depth.astype(np.int16), kind="stable")
    levels = np.split(by_depth, np.bincount(forest.depth).cumsum()[:-1])
    for level in reversed(levels[1:]):
        parents = forest.parent[level]
        first_children = np.flatnonzero(level == parents + 1)
        sums = np.add.reduceat(statistics[:, level], first_children, axis=1)
        statistics[:, parents[first_children]] = sums
    return statistics


def _leaf_statistics(model: Model, forest: Forest, weights: Floats) -> Floats:
    """Shape (1 + outputs, leaves); the weight, then each class's weight or the scores' sum."""
    leaves = forest.leaves
    sums = np.nan_to_num(leaf_values.scores(model, forest).table[:-1].T) * weights
    # Counts are taken as they are, also in a tree that only votes.
    totals = leaves.values.sum(axis=1)
    counted = np.flatnonzero((leaves.kind == COUNTS) & (totals > 0))
    if len(counted):
        sums[:, counted] = leaves.values[counted].T * (weights[counted] / totals[counted])
    return np.vstack([weights, sums])
