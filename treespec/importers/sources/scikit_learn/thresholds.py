"""The thresholds of a pipeline's last estimator, and how its library places them."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from treespec.importers.source import is_a
from treespec.importers.sources import lightgbm, xgboost
from treespec.importers.sources.scikit_learn import histograms
from treespec.importers.sources.scikit_learn.members import TREE_MODELS, members_of


class Thresholds(NamedTuple):
    """``by_column`` has each column's distinct finite thresholds, in ascending order.

    ``placement`` says where they lie: on a training value rounded to float32, halfway between two
    such values (rounded again or not), or halfway between two values just as they were given.
    ``skips_rows`` says that a tree is grown on only some of the training rows, so that another
    may lie on one of its midpoints.
    """

    by_column: dict[int, Any]
    placement: Literal["value", "midpoint", "rounded midpoint", "float64 midpoint"]
    skips_rows: bool = False


def thresholds_of(estimator: Any) -> Thresholds:
    """The estimator's thresholds; none if it is unfitted or unsupported, as its reader will say."""
    if not hasattr(estimator, "n_features_in_"):
        return Thresholds({}, "midpoint")
    if is_a(estimator, "xgboost", "XGBModel"):
        splits = xgboost.split_arrays(estimator)
        found = _by_column((columns, np.array(cuts, np.float32)) for columns, cuts in splits)
        if estimator.tree_method != "exact":
            return Thresholds(found, "value")
        return Thresholds(found, "rounded midpoint", (estimator.subsample or 1) < 1)
    if is_a(estimator, "lightgbm", "LGBMModel"):
        # LightGBM cuts one float64 above the midpoint.
        splits = lightgbm.split_arrays(estimator)
        found = _by_column((columns, np.nextafter(cuts, -np.inf)) for columns, cuts in splits)
        return Thresholds(found, "float64 midpoint")
    if is_a(estimator, "sklearn", "BaseHistGradientBoosting"):
        return Thresholds(_by_column(_histogram_splits(estimator)), "float64 midpoint")
    if is_a(estimator, "catboost", "CatBoost"):
        borders = estimator.get_borders().items() if estimator.is_fitted() else ()
        pairs = (([column] * len(cuts), np.float32(cuts)) for column, cuts in borders)
        return Thresholds(_by_column(pairs), "rounded midpoint")
    members = members_of(estimator) if is_a(estimator, "sklearn", *TREE_MODELS) else []
    skips_rows = (
        getattr(estimator, "bootstrap", False)
        or getattr(estimator, "subsample", 1) < 1
        or is_a(estimator, "sklearn", "BaseBagging")
        or getattr(estimator, "n_iter_no_change", None) is not None
    )
    found = _by_column((member.columns, member.tree.threshold) for member in members)
    return Thresholds(found, "midpoint", skips_rows)


def _by_column(trees: Iterator[tuple[Any, Any]]) -> dict[int, Any]:
    """Gather each tree's tested columns and thresholds. A leaf has a negative column."""
    parts = [np.array([tested, cuts], float) for tested, cuts in trees]
    columns, cuts = np.concatenate([np.empty((2, 0)), *parts], axis=1)
    kept = np.flatnonzero((columns >= 0) & (np.abs(cuts) < 1e38))
    kept = kept[np.argsort(columns[kept])]
    tested, starts = np.unique(columns[kept], return_index=True)
    groups = np.split(cuts[kept], starts)[1:]
    return {int(column): np.unique(group) for column, group in zip(tested, groups, strict=True)}


def _histogram_splits(estimator: Any) -> Iterator[tuple[Any, Any]]:
    order = histograms.column_order(estimator)
    for predictors in estimator._predictors:
        for predictor in predictors:
            splits = predictor.nodes[predictor.nodes["is_leaf"] == 0]
            yield order[splits["feature_idx"]], splits["num_threshold"]
