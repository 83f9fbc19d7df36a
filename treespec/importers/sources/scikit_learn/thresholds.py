"""The thresholds of a pipeline's last estimator, and how its library places them."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

from treespec.importers.source import is_a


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
    """The estimator's thresholds; none if it is unfitted or foreign, which its reader will say."""
    if not hasattr(estimator, "n_features_in_"):
        return Thresholds({}, "midpoint")
    if is_a(estimator, "xgboost", "XGBModel"):
        found = _by_column(_xgboost(estimator))
        if estimator.tree_method != "exact":
            return Thresholds(found, "value")
        return Thresholds(found, "rounded midpoint", (estimator.subsample or 1) < 1)
    if is_a(estimator, "lightgbm", "LGBMModel"):
        return Thresholds(_by_column(_lightgbm(estimator)), "float64 midpoint")
    if is_a(estimator, "sklearn", "BaseHistGradientBoosting"):
        return Thresholds(_by_column(_histograms(estimator)), "float64 midpoint")
    if is_a(estimator, "catboost", "CatBoost"):
        borders = estimator.get_borders().items() if estimator.is_fitted() else ()
        pairs = (([column] * len(cuts), np.float32(cuts)) for column, cuts in borders)
        return Thresholds(_by_column(pairs), "rounded midpoint")
    members = getattr(estimator, "estimators_", [estimator])
    members = members.ravel() if isinstance(members, np.ndarray) else members
    trees = [member.tree_ for member in members if hasattr(member, "tree_")]
    skips_rows = (
        getattr(estimator, "bootstrap", False)
        or getattr(estimator, "subsample", 1) < 1
        or getattr(estimator, "n_iter_no_change", None) is not None
    )
    return Thresholds(_by_column((t.feature, t.threshold) for t in trees), "midpoint", skips_rows)


def _by_column(trees: Iterator[tuple[Any, Any]]) -> dict[int, Any]:
    """Gather each tree's tested columns and thresholds. A leaf has a negative column."""
    parts = [np.array([tested, cuts], float) for tested, cuts in trees]
    columns, cuts = np.concatenate([np.empty((2, 0)), *parts], axis=1)
    kept = np.flatnonzero((columns >= 0) & (np.abs(cuts) < 1e38))
    kept = kept[np.argsort(columns[kept])]
    tested, starts = np.unique(columns[kept], return_index=True)
    groups = np.split(cuts[kept], starts)[1:]
    return {int(column): np.unique(group) for column, group in zip(tested, groups, strict=True)}


def _xgboost(estimator: Any) -> Iterator[tuple[Any, Any]]:
    booster = json.loads(estimator.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    for tree in booster.get("gbtree", booster)["model"].get("trees", ()):
        is_split = np.array(tree["left_children"]) >= 0
        cuts = np.array(tree["split_conditions"], np.float32)
        yield np.where(is_split, tree["split_indices"], -1), cuts


def _lightgbm(estimator: Any) -> Iterator[tuple[Any, Any]]:
    text = estimator.booster_.model_to_string()
    tested = re.findall(r"^split_feature=(.*)", text, re.MULTILINE)
    thresholds = re.findall(r"^threshold=(.*)", text, re.MULTILINE)
    for columns, cuts in zip(tested, thresholds, strict=True):
        # LightGBM cuts one float64 above the midpoint.
        yield np.array(columns.split(), int), np.nextafter(np.array(cuts.split(), float), -np.inf)


def _histograms(estimator: Any) -> Iterator[tuple[Any, Any]]:
    # The trees number their columns with the categories first.
    order = np.arange(estimator.n_features_in_)
    if estimator.is_categorical_ is not None:
        order = (~estimator.is_categorical_).argsort(kind="stable")
    for predictors in estimator._predictors:
        for predictor in predictors:
            splits = predictor.nodes[predictor.nodes["is_leaf"] == 0]
            yield order[splits["feature_idx"]], splits["num_threshold"]
