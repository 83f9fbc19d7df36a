"""How well predictions match the truth."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, OptionError, brief
from treespec.model import Feature, Model
from treespec.tables import Table, read_column
from treespec.tables.cells import MISSING


def read_truth(
    model: Model, table: Table, target: str | None = None
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The target column, and which rows have a value in it. For classes, the column holds their
    positions, with one past the last for a label that the model does not know."""
    name = model.target if target is None else target
    if name is None:
        raise OptionError("the model does not name its target. Name the column with --target.")
    table.position(name, "target column")
    feature = Feature(name) if model.classes is None else Feature(name, "category", model.classes)
    truth = read_column(table, feature)
    is_known = ~np.isnan(truth) if model.classes is None else truth != MISSING
    if not is_known.any():
        raise DataError(f"{table.source} has no row with a value for the target {brief(name)}.")
    return truth, is_known


def headline(model: Model, table: Table, target: str | None = None) -> tuple[str, float]:
    """``("accuracy", share)`` or ``("RMSE", error)`` over the rows that have a target. A row
    with no prediction counts as wrong among classes, and is left out of the RMSE."""
    truth, is_known = read_truth(model, table, target)
    if model.classes is not None:
        return "accuracy", float((model.scorer.class_codes(table) == truth)[is_known].mean())
    errors = model.predict(table) - truth
    errors = errors[~np.isnan(errors)]
    return "RMSE", float(np.sqrt(np.mean(errors**2))) if len(errors) else np.nan


def area_under_curve(scores: NDArray[np.float64], is_positive: NDArray[np.bool_]) -> float:
    """The chance that a positive row outscores a negative one, a tie counting half."""
    negatives = np.sort(scores[~is_positive])
    positives = np.sort(scores[is_positive])
    if not len(negatives) or not len(positives):
        return np.nan
    beaten = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(beaten.sum() / (2 * len(negatives) * len(positives)))
