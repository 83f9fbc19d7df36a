"""An ensemble's raw scores -> probabilities, numbers and classes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from treespec.model import Combine, Model
from treespec.model.calibration import Calibration, SigmoidCalibration
from treespec.model.combine import Link
from treespec.prediction.payloads import Floats


def _softmax(raw: Floats) -> Floats:
    powers = np.exp(raw - raw.max(axis=0))
    return np.asarray(powers / powers.sum(axis=0))


_LINKS: dict[Link, Callable[[Floats], Floats]] = {
    "identity": lambda raw: raw,
    "sigmoid": lambda raw: 1 / (1 + np.exp(-raw)),
    "softmax": _softmax,
    "exp": np.exp,
    "signed_square": lambda raw: raw * np.abs(raw),
    "step": lambda raw: np.heaviside(raw, 0.0),
}


def linked(model: Model, combine: Combine, raw: Floats) -> Floats:
    """Raw scores (outputs, rows) -> probabilities (classes, rows), or numbers (1, rows)."""
    link = _LINKS[combine.link]
    with np.errstate(over="ignore"):
        result = link(raw if combine.scale == 1 else raw * combine.scale)
        if combine.calibration is not None:
            result = _calibrated(combine.calibration, result[-1])
    if model.outputs.is_binary_score or combine.calibration is not None:
        return np.vstack([1 - result, result])
    if model.outputs.has_class_trees:
        result[:, np.isnan(raw).any(axis=0)] = np.nan  # One tree's refusal is the whole row's.
    return result


def _calibrated(calibration: Calibration, scores: Floats) -> Floats:
    if isinstance(calibration, SigmoidCalibration):
        return _LINKS["sigmoid"](calibration.slope * scores + calibration.intercept)
    mapped = np.interp(scores, calibration.scores, calibration.probabilities)
    return np.where(np.isnan(scores), np.nan, mapped)  # A lone point would hide "no prediction".


def winners(model: Model, combine: Combine, raw: Floats) -> NDArray[np.intp]:
    """Each row's class position, or -1 where it has no prediction."""
    beats = np.greater_equal if combine.ties == "last" else np.greater
    if combine.calibration is not None:
        best = beats(linked(model, combine, raw)[1], combine.threshold).astype(np.intp)
    elif model.outputs.is_binary_score:
        best = beats(raw[0], combine.cutoff).astype(np.intp)
    else:
        best, top = np.zeros(raw.shape[1], np.intp), raw[0]
        for position in range(1, len(raw)):
            best = np.maximum(best, beats(raw[position], top) * position)
            top = np.maximum(top, raw[position])
    best[np.isnan(raw).any(axis=0)] = -1
    return np.asarray(best)
