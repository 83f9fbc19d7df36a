"""``fit`` as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
import pandas as pd

from treespec.errors import DataError, TreespecError
from treespec.explanations.importances import importances
from treespec.learning.fitting import fit

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.utils import check_array, check_consistent_length, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError:
    raise TreespecError(
        "TreeClassifier and TreeRegressor need scikit-learn 1.6 or later: pip install scikit-learn"
    ) from None


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters are ``treespec.fit``'s. A DataFrame may hold text and missing values."""

    def _fit(self, X: Any, y: Any, sample_weight: Any, task: str) -> Self:
        if sample_weight is not None and not np.any(np.asarray(sample_weight)):
            raise DataError("every sample weight is zero. Give some row a weight above zero.")
        self.model_ = fit(X, y, task=task, weights=sample_weight, **self.get_params())
        return self

    def _rows_and_target(self, X: Any, y: Any, dtype: Any) -> tuple[pd.DataFrame, Any]:
        rows = self._rows(X, y, reset=True)
        values = column_or_1d(
            check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True
        )
        check_consistent_length(rows, values)
        return rows, values

    def _rows(self, X: Any, y: Any = "no_validation", reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        rows = X
        if not isinstance(X, pd.DataFrame):
            has_text = np.asarray(X).dtype.kind in "OU" and any(
                isinstance(cell, str) for cell in np.asarray(X).flat
            )
            cells = check_array(X, dtype=object if has_text else "numeric", ensure_all_finite=False)
            rows = pd.DataFrame(cells, copy=False)
        validate_data(self, X, y, reset=reset, skip_check_array=True)
        return rows.set_axis(self._names(), axis="columns")  # type: ignore[no-any-return]

    def _names(self) -> list[str]:
        numbered = (f"x{position}" for position in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", numbered))

    @property
    def feature_importances_(self) -> Any:
        check_is_fitted(self)
        return importances(self.model_).reindex(self._names(), fill_value=0.0).to_numpy()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classification tree; after ``fit``, ``model_`` is the treespec model."""

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str | None = None,
        metric: str | None = None,
        cost: Any = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: float | None = None,
        min_gain: float | None = None,
        prune: str | float = "auto",
        bins: int | None = None,
        drop: Any = None,
        keep: Any = None,
        categorical: Any = None,
        ordered: Any = None,
        group: str | None = None,
        policy: Any = None,
        class_weight: Any = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, values = self._rows_and_target(X, y, None)
        check_classification_targets(values)
        self.classes_, codes = np.unique(values, return_inverse=True)
        labels = pd.Categorical.from_codes(codes, pd.Index(self.classes_.tolist()))
        target = pd.Series(labels, name=getattr(y, "name", None))
        return self._fit(rows, target, sample_weight, "classification")

    def predict(self, X: Any) -> Any:
        rows = self._rows(X)
        return self.classes_[self.model_.scorer.class_codes(rows, self.threads)]

    def predict_proba(self, X: Any) -> Any:
        rows = self._rows(X)
        return self.model_.predict_proba(rows, threads=self.threads)


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree; after ``fit``, ``model_`` is the treespec model."""

    def __init__(
        self,
        *,
        metric: str | None = None,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        min_samples_split: int | None = None,
        min_samples_leaf: float | None = None,
        min_gain: float | None = None,
        prune: str | float = "auto",
        bins: int | None = None,
        drop: Any = None,
        keep: Any = None,
        categorical: Any = None,
        ordered: Any = None,
        group: str | None = None,
        policy: Any = None,
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        _store(self, locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, values = self._rows_and_target(X, y, np.float64)
        target = pd.Series(values, name=getattr(y, "name", None))
        return self._fit(rows, target, sample_weight, "regression")

    def predict(self, X: Any) -> Any:
        rows = self._rows(X)
        return self.model_.predict(rows, threads=self.threads)


def _store(estimator: object, arguments: dict[str, Any]) -> None:
    """scikit-learn wants each parameter kept, untouched, under its own name."""
    vars(estimator).update({name: value for name, value in arguments.items() if name != "self"})
