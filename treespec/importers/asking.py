"""Getting a live source's own answers, to check its import against."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, TypeAlias

from treespec.importers.overrides import refuse_overrides
from treespec.model import Model

# Rows -> the source's predictions, and its probabilities where it has any.
Ask: TypeAlias = Callable[[Any], tuple[Any, Any]]


def asking(estimator: Any, has_probabilities: bool) -> Ask:
    """Ask an estimator that has scikit-learn's methods. One that overrides them is refused."""
    refuse_overrides(estimator)

    def ask(rows: Any) -> tuple[Any, Any]:
        # A step with copy=False writes into the rows that it is given.
        probabilities = estimator.predict_proba(deepcopy(rows)) if has_probabilities else None
        return estimator.predict(rows), probabilities

    return ask


def booster_answers(outputs: Any, model: Model) -> tuple[Any, Any]:
    """Predictions and probabilities, from a booster that gives one or the other."""
    if model.classes is None:
        return outputs, None
    probabilities = outputs[:, None] * [-1, 1] + [1, 0] if outputs.ndim == 1 else outputs
    return probabilities.argmax(axis=1), probabilities
