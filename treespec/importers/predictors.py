"""A live source's own predictions, against which its import is checked."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeAlias

from treespec.importers.overrides import refuse_overrides
from treespec.importers.user_rows import is_sparse_matrix
from treespec.model import Model

# Rows -> the source's predictions, and its probabilities or None.
Predictor: TypeAlias = Callable[[Any], tuple[Any, Any]]


def estimator_predictor(estimator: Any, has_probabilities: bool) -> Predictor:
    """For an estimator with scikit-learn's methods. One that overrides them is refused."""
    refuse_overrides(estimator)

    def predict(rows: Any) -> tuple[Any, Any]:
        # A step with copy=False writes into the rows that it is given.
        probabilities = estimator.predict_proba(deepcopy(rows)) if has_probabilities else None
        return estimator.predict(rows), probabilities

    return predict


def on_sparse_rows(predict: Predictor, dtype: str | None = None) -> Predictor:
    """For a source that was trained on a sparse matrix: dense rows are converted to ``dtype``,
    and then lose their zeros."""
    import numpy as np
    from scipy.sparse import csr_matrix

    return lambda rows: predict(
        csr_matrix(rows if is_sparse_matrix(rows) else np.asarray(rows, dtype))
    )


def booster_answers(outputs: Any, model: Model) -> tuple[Any, Any]:
    """Predictions and probabilities, from a booster that gives one or the other."""
    if model.classes is None:
        return outputs, None
    probabilities = outputs[:, None] * [-1, 1] + [1, 0] if outputs.ndim == 1 else outputs
    return probabilities.argmax(axis=1), probabilities
