"""Getting a live source's own answers, to check its import against."""

from collections.abc import Callable
from typing import Any, TypeAlias

from treespec.model import Model

# Rows -> the source's predictions, and its probabilities where it has any.
Ask: TypeAlias = Callable[[Any], tuple[Any, Any]]


def asking(estimator: Any, has_probabilities: bool) -> Ask:
    """Ask an estimator that has scikit-learn's methods."""
    return lambda rows: (
        estimator.predict(rows),
        estimator.predict_proba(rows) if has_probabilities else None,
    )


def booster_answers(outputs: Any, model: Model) -> tuple[Any, Any]:
    """Predictions and probabilities, from a booster that gives one or the other."""
    if model.classes is None:
        return outputs, None
    shares = outputs[:, None] * [-1, 1] + [1, 0] if outputs.ndim == 1 else outputs
    return shares.argmax(axis=1), shares
