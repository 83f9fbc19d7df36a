"""An ensemble's raw scores -> probabilities, numbers and classes.

``raw`` has one entry for each output. That is a float for one row, or an array for many, and the
same code serves both.
"""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from treespec.errors import ModelError
from treespec.model import Model
from treespec.model.calibration import PROBABILITY_ENDS, Calibration, SigmoidCalibration
from treespec.model.combine import Link

Outputs: TypeAlias = Sequence[Any]

_OVERFLOW = 709.0


def _exp(score: Any) -> Any:
    """numpy's, for one row too, so that a row gets the same last digit alone as in a table."""
    if type(score) is float and score < _OVERFLOW:
        return float(np.exp(score))
    with np.errstate(over="ignore"):
        return np.exp(score)


def _sigmoid(score: Any) -> Any:
    return 1 / (1 + _exp(-score))


def _signed_square(score: Any) -> Any:
    with np.errstate(over="ignore"):
        return score * abs(score)


def _larger(like: Any) -> Any:
    return max if isinstance(like, float) else np.maximum


def _softmax(raw: Outputs) -> Outputs:
    top = reduce(_larger(raw[0]), raw)
    powers = [_exp(score - top) for score in raw]
    total = reduce(operator.add, powers)
    return [power / total for power in powers]


_LINKS: dict[Link, Callable[[Outputs], Outputs]] = {
    "identity": lambda raw: raw,
    "sigmoid": lambda raw: [*map(_sigmoid, raw)],
    "softmax": _softmax,
    "exp": lambda raw: [*map(_exp, raw)],
    "expm1": lambda raw: [_exp(score) - 1 for score in raw],
    "signed_square": lambda raw: [*map(_signed_square, raw)],
    "step": lambda raw: [np.heaviside(score, 0.0) for score in raw],
}


def divided(model: Model, totals: Outputs) -> Outputs:
    """The sums of the trees' scores -> the raw scores, which for a forest are their means."""
    if model.combine is None or model.combine.method == "sum":
        return totals
    return [*map(operator.truediv, totals, model.divisors)]


def linked(model: Model, raw: Outputs) -> Outputs:
    """Each class's probability, or the one predicted number; NaN for no prediction."""
    if (combine := model.combine) is None:
        return raw
    scaled = raw if combine.scale == 1 else [score * combine.scale for score in raw]
    result = _LINKS[combine.link](scaled)
    if (calibration := model.outputs.calibration) is not None:
        result = [_calibrated(calibration, result[-1])]
    if model.outputs.is_binary_score or calibration is not None:
        return [1 - result[0], result[0]]
    if model.outputs.has_class_trees and combine.link != "softmax":
        is_undecided = _is_undecided(raw)  # One tree's refusal is the whole row's.
        return [np.where(is_undecided, np.nan, probability) for probability in result]
    return result


def argmax(model: Model, raw: Outputs, may_abstain: bool = True) -> Any:
    """The position of the winning class, or -1 for no prediction.

    Choices are made by arithmetic on booleans, which is quick for one row and for arrays alike.
    Under ``ties: earliest`` any tied class may win, so a tie is refused; see ``ordered_votes``.
    """
    combine = model.combine
    assert combine is not None
    if combine.ties == "earliest" and (np.equal(raw, np.max(raw, axis=0)).sum(axis=0) > 1).any():
        raise ModelError(
            "the counts of votes alone cannot settle a tie under ties: earliest. Use first or last."
        )
    beats = operator.ge if combine.ties == "last" else operator.gt
    if model.outputs.calibration is not None:
        best = 1 * beats(linked(model, raw)[1], combine.threshold)
    elif model.outputs.is_binary_score:
        best = 1 * beats(raw[0], combine.cutoff)
    else:
        larger = _larger(raw[0])
        best, top = 1 * (raw[0] != raw[0]), raw[0]
        for position in range(1, len(raw)):
            best = larger(best, beats(raw[position], top) * position)
            top = larger(top, raw[position])
    if not may_abstain:
        return best
    return best - _is_undecided(raw) * (best + 1)


def _is_undecided(raw: Outputs) -> Any:
    return reduce(operator.or_, [score != score for score in raw])


def _calibrated(calibration: Calibration, score: Any) -> Any:
    if isinstance(calibration, SigmoidCalibration):
        if calibration.log_odds:
            probability = np.clip(score, *PROBABILITY_ENDS)
            score = np.log(probability / (1 - probability))
        return _sigmoid(calibration.slope * score + calibration.intercept)
    mapped = np.interp(score, calibration.scores, calibration.probabilities)
    return np.where(score != score, np.nan, mapped)  # A lone point would hide "no prediction".
