"""How well predictions match the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Model
from treespec.tables.binding import Truth
from treespec.tables.table import Table


def headline(
    model: Model, table: Table, truth: Truth, weights: NDArray[np.float64] | None = None
) -> tuple[str, float]:
    """``("accuracy", share)`` or ``("RMSE", error)`` over the rows that have a target. A row
    with no prediction counts as wrong among classes, and is left out of the RMSE."""
    by_row: NDArray[Any]
    if model.classes is None:
        by_row = (model.scorer.predict(table) - truth.values) ** 2
        is_counted = ~np.isnan(by_row)
    else:
        by_row, is_counted = model.scorer.class_codes(table) == truth.values, truth.is_known
    counted = np.ones(len(table))[is_counted] if weights is None else weights[is_counted]
    mean = float(np.average(by_row[is_counted], weights=counted)) if counted.any() else np.nan
    name, value = ("RMSE", mean**0.5) if model.classes is None else ("accuracy", mean)
    return name if weights is None else f"weighted {name}", value


def area_under_curve(scores: NDArray[np.float64], is_positive: NDArray[np.bool_]) -> float:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    negatives = np.sort(scores[~is_positive])
    positives = np.sort(scores[is_positive])
    if not len(negatives) or not len(positives):
        return np.nan
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.sum() / (2 * len(negatives) * len(positives)))
