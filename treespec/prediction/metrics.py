"""How well predictions match the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Model
from treespec.tables.binding import Truth
from treespec.tables.table import Table

# Log loss takes a lower probability for this one, as scikit-learn does, so that it stays finite.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def headline(
    model: Model, table: Table, truth: Truth, weights: NDArray[np.float64] | None = None
) -> tuple[str, float]:
    """``("accuracy", fraction)`` or ``("RMSE", error)`` over the rows that have a target. A row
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


def kolmogorov_smirnov(scores: NDArray[np.float64], is_positive: NDArray[np.bool_]) -> float:
    """The largest difference between the fractions of positive and of negative rows that score at
    most some value."""
    negatives = np.sort(scores[~is_positive])
    positives = np.sort(scores[is_positive])
    if not len(negatives) or not len(positives):
        return np.nan
    cuts = np.unique(scores)
    below = [rows.searchsorted(cuts, "right") / len(rows) for rows in (negatives, positives)]
    return float(abs(below[0] - below[1]).max())


def probability_metrics(
    probabilities: NDArray[np.float64], truth: NDArray[Any]
) -> dict[str, float]:
    """``auc``, ``log_loss``, ``brier`` and, with two classes, ``ks``; NaN where rows are lacking.

    With two classes they are the second's. With more, the AUC is the mean of each class's against
    the rest, and the Brier score sums over the classes, as scikit-learn's does.

    Args:
        probabilities: Shape (rows, classes), without NaN.
        truth: Shape (rows,); each row's class code. Any other number is a class of probability 0.
    """
    n_classes = probabilities.shape[1]
    is_true = truth[:, None] == np.arange(n_classes)
    scored = slice(1 if n_classes == 2 else 0, None)
    areas = [*map(area_under_curve, probabilities.T[scored], is_true.T[scored])]
    found = dict.fromkeys(("auc", "log_loss", "brier"), np.nan)
    if not np.isnan(areas).all():
        found["auc"] = float(np.nanmean(areas))
    if len(truth):
        of_truth = (probabilities * is_true).sum(axis=1)
        found["log_loss"] = abs(float(np.log(of_truth.clip(LEAST_PROBABILITY)).mean()))
        found["brier"] = float(((probabilities - is_true)[:, scored] ** 2).sum(axis=1).mean())
    if n_classes == 2:
        found["ks"] = kolmogorov_smirnov(probabilities[:, 1], is_true[:, 1])
    return found
