"""The trees inside scikit-learn's estimators, in the columns and classes of the whole."""

from typing import Any, NamedTuple

import numpy as np

from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.source import is_a
from treespec.importers.sources.scikit_learn.steps import active_steps

TREE_MODELS = (
    *("BaseDecisionTree", "ForestClassifier", "ForestRegressor"),
    *("BaseGradientBoosting", "BaseBagging", "BaseWeightBoosting"),
)


class Member(NamedTuple):
    """A fitted tree ``estimator``. ``columns`` has each node's column among those of the whole
    model, which is negative for a leaf. ``values`` has shape (nodes, the model's classes or 1)."""

    estimator: Any
    columns: Any
    values: Any

    @property
    def tree(self) -> Any:
        return self.estimator.tree_


def members_of(source: Any) -> list[Member]:
    is_single = is_a(source, "sklearn", "BaseDecisionTree")
    check_fitted(source, hasattr(source, "tree_" if is_single else "estimators_"))
    if is_a(source, "sklearn", "AdaBoostRegressor"):
        raise unsupported(
            "AdaBoostRegressor, which predicts the weighted median of its trees",
            "A spec holds a sum, a mean or a vote. Use gradient boosting or a forest.",
        )
    if is_a(source, "sklearn", "IsolationForest"):
        raise unsupported(
            "IsolationForest, which scores a row by the depths of its leaves",
            "Fit a tree to its scores, with treespec.fit.",
        )
    if is_a(source, "sklearn", "BaseBagging", "BaseWeightBoosting"):
        everything = [np.arange(source.n_features_in_)] * len(source.estimators_)
        drawn = getattr(source, "estimators_features_", everything)
        return [
            _ensemble_member(source, *pair) for pair in zip(source.estimators_, drawn, strict=True)
        ]
    found: Any = [source] if is_single else source.estimators_
    estimators = found.ravel() if isinstance(found, np.ndarray) else found
    return [Member(one, one.tree_.feature, one.tree_.value[:, 0]) for one in estimators]


def _ensemble_member(source: Any, estimator: Any, columns: Any) -> Member:
    """A member that may have seen only some of the columns and classes."""
    if is_a(estimator, "sklearn", "Pipeline") and len(active_steps(estimator.steps)) == 1:
        estimator = estimator.steps[-1][1]  # imbalanced-learn puts a sampler before each tree.
    has_categories = getattr(estimator, "is_categorical_", None) is not None
    if has_categories or not is_a(estimator, "sklearn", "BaseDecisionTree"):
        what = "trees with native categories" if has_categories else type(estimator).__name__
        raise unsupported(f"a {type(source).__name__} of {what}", "Use plain decision trees.")
    refuse_overrides(estimator)
    tested, values = estimator.tree_.feature, estimator.tree_.value[:, 0]
    if hasattr(source, "classes_") and values.shape[1] < len(source.classes_):
        # Bagging trains its members on the classes' positions, and AdaBoost on their labels.
        own = estimator.classes_
        is_bagged = is_a(source, "sklearn", "BaseBagging")
        widened = np.zeros((len(values), len(source.classes_)))
        widened[:, own.astype(int) if is_bagged else np.searchsorted(source.classes_, own)] = values
        values = widened
    return Member(estimator, np.where(tested < 0, tested, columns[tested.clip(0)]), values)
