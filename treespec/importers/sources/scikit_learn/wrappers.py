"""The wrappers that change an estimator's answer: thresholds, calibration and target transforms."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.source import FLOAT64_TOLERANCE, Imported, is_a
from treespec.importers.sources.scikit_learn.estimators import scikit_learn_release
from treespec.importers.sources.scikit_learn.steps import StepFailure, trying
from treespec.importers.thresholding import widened, with_threshold
from treespec.model import ClassLeaf, Combine, Leaf, Model, NoPrediction, ScoreLeaf, ValueLeaf
from treespec.model.calibration import (
    PROBABILITY_ENDS,
    Calibration,
    PiecewiseCalibration,
    SigmoidCalibration,
)
from treespec.model.combine import Link

# Each link, and what undoes it.
_TARGET_LINKS: dict[Link, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "identity": (np.positive, np.positive),
    "exp": (np.exp, np.log),
    "expm1": (np.expm1, np.log1p),
    "signed_square": (lambda raw: raw * np.abs(raw), np.sqrt),
}


def held_by(wrapper: Any) -> Any:
    """The fitted estimator inside a wrapper."""
    if is_a(wrapper, "sklearn", "TransformedTargetRegressor"):
        check_fitted(wrapper, hasattr(wrapper, "regressor_"))
        return wrapper.regressor_
    if is_a(wrapper, "sklearn", "BaseThresholdClassifier"):
        is_tuned = is_a(wrapper, "sklearn", "TunedThresholdClassifierCV")
        check_fitted(wrapper, not is_tuned or hasattr(wrapper, "best_threshold_"))
        return getattr(wrapper, "estimator_", wrapper.estimator)
    check_fitted(wrapper, hasattr(wrapper, "calibrated_classifiers_"))
    if len(wrapper.classes_) != 2:
        raise unsupported(
            f"the calibration of {len(wrapper.classes_)} classes",
            "Import the classifier by itself, and calibrate the spec's probabilities.",
        )
    if (count := len(wrapper.calibrated_classifiers_)) > 1:
        raise unsupported(
            f"a CalibratedClassifierCV that averages {count} calibrated models",
            "Fit it with ensemble=False.",
        )
    if wrapper.method not in ("sigmoid", "isotonic"):
        raise unsupported(f"calibration by {wrapper.method!r}", 'Use "sigmoid" or "isotonic".')
    return wrapper.calibrated_classifiers_[0].estimator


def applied(wrapper: Any, imported: Imported) -> Imported:
    """The import of the estimator that a wrapper holds, made to answer as the wrapper does."""
    if is_a(wrapper, "sklearn", "TransformedTargetRegressor"):
        return _untransformed(wrapper, imported)
    if imported.model.classes is None:
        raise unsupported(f"a {type(wrapper).__name__} around a model that gives raw scores")
    if is_a(wrapper, "sklearn", "BaseThresholdClassifier"):
        return imported._replace(model=_thresholded(wrapper, imported.model))
    return _calibrated(wrapper, imported)


def _thresholded(wrapper: Any, model: Model) -> Model:
    if hasattr(wrapper, "best_threshold_"):
        threshold, positive = wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label()
    else:
        threshold, positive = wrapper.threshold, wrapper.pos_label
    assert model.classes is not None
    is_for_first = positive is not None and positive == model.classes[0]
    if wrapper.response_method != "decision_function":
        return with_threshold(model, 0.5 if threshold == "auto" else float(threshold), is_for_first)
    assert model.combine is not None
    score = 0.0 if threshold == "auto" else float(threshold) * model.combine.scale
    return with_threshold(model, (1 + math.tanh(score / 2)) / 2, is_for_first)


def _calibrated(wrapper: Any, imported: Imported) -> Imported:
    model, (calibrator,) = imported.model, wrapper.calibrated_classifiers_[0].calibrators
    # From 1.10, a sigmoid is fitted to log-odds, and an isotonic curve to probabilities. Before,
    # either was fitted to the decision function if there is one, and else to probabilities.
    takes_log_odds = scikit_learn_release() >= (1, 10) and wrapper.method == "sigmoid"
    takes_raw = scikit_learn_release() < (1, 10) and hasattr(held_by(wrapper), "decision_function")

    if model.combine is None:
        return imported._replace(model=_calibrated_tree(model, calibrator, takes_log_odds))
    if model.combine.calibration is not None or model.combine.link == "step":
        raise unsupported("the calibration of a model that is already calibrated or decided")
    combine = replace(model.combine, ties="first", threshold=0.5)
    is_forest, is_float32 = combine.link == "identity", imported.tolerance > FLOAT64_TOLERANCE
    if takes_raw or (takes_log_odds and not is_forest):
        combine = replace(combine, link="identity", scale=1.0 if takes_raw else combine.scale)
    calibration: Calibration
    if wrapper.method == "isotonic":
        levels = np.maximum.accumulate(calibrator.y_thresholds_.clip(0, 1))
        calibration = PiecewiseCalibration(tuple(calibrator.X_thresholds_), tuple(levels))
        calibration = calibration if is_forest else widened(calibration, is_float32)
    elif calibrator.a_ >= 0:
        raise unsupported(
            "a sigmoid calibration that falls as the model's score rises",
            "The model does no better than chance on the calibration rows. Train it again.",
        )
    else:
        calibration = SigmoidCalibration(
            -calibrator.a_, -calibrator.b_, takes_log_odds and is_forest
        )
    # The calibration magnifies whatever the source's own rounding does to a score, and so do the
    # log-odds of a float32 probability near 1.
    gain = max(_steepest_slope(calibration), 100 if takes_log_odds and is_float32 else 1)
    combine = replace(combine, calibration=calibration)
    changed = Model(model.trees, model.features, model.classes, model.target, combine, check=False)
    return imported._replace(model=changed, tolerance=min(imported.tolerance * gain, 0.01))


def _steepest_slope(calibration: Calibration) -> float:
    if isinstance(calibration, SigmoidCalibration):
        return calibration.slope / 4
    return float(
        np.max(np.diff(calibration.probabilities) / np.diff(calibration.scores), initial=0)
    )


def _calibrated_tree(model: Model, calibrator: Any, takes_log_odds: bool) -> Model:
    """A single tree needs no ``calibration``, since its leaves can hold the result."""
    assert model.classes is not None
    classes = model.classes
    leaves = (leaf for _, leaf in model.tree.leaves() if isinstance(leaf, ClassLeaf))
    before = [leaf.probabilities(classes)[1] for leaf in leaves]
    scores = np.array(before, float)
    if takes_log_odds:
        scores = scores.clip(*PROBABILITY_ENDS)
        scores = np.log(scores / (1 - scores))
    after = dict(zip(before, calibrator.predict(scores).clip(0, 1).tolist(), strict=True))

    def change(leaf: ClassLeaf) -> Leaf:
        second = after[leaf.probabilities(classes)[1]]
        label = classes[1] if second > 1 - second else classes[0]
        return leaf._replace(predict=label, proba=(1 - second, second))

    return _with_leaves(model, change)


def _untransformed(wrapper: Any, imported: Imported) -> Imported:
    """The model with the inverse of the target's transform in its leaves, or as its link."""
    model, combine = imported.model, imported.model.combine

    def inverse(raw: Any) -> Any:
        try:
            with trying():
                column = np.array(raw, float).reshape(-1, 1)
                return np.asarray(wrapper.transformer_.inverse_transform(column), float).ravel()
        except StepFailure:
            return np.full(len(raw), np.nan)

    scores = [
        [s for _, leaf in t.leaves() for s in model.outputs.scores(leaf)] for t in model.trees
    ]
    if combine is None:
        raw = sorted(set(scores[0]))
        results = dict(zip(raw, inverse(raw).tolist(), strict=True))
        changed = _with_leaves(model, lambda leaf: leaf._replace(predict=results[leaf.predict]))
        return imported._replace(model=changed)
    # The lowest and the highest raw score that the trees can add up to.
    ends = np.array([sum(map(min, scores)), sum(map(max, scores))])
    ends = (ends + sum(combine.base)) / model.divisors[0] * combine.scale
    found = _as_link(inverse, *ends) if combine.link == "identity" else None
    if found is None:
        transform = getattr(wrapper.inverse_func, "__name__", type(wrapper.transformer_).__name__)
        raise unsupported(
            f"the target's transform {transform} around this ensemble",
            "Use a logarithm or a linear scaler, with the usual loss for regression. Or import "
            "regressor_, and undo the transform on the spec's predictions.",
        )
    link, slope, intercept = found
    slope *= combine.scale
    is_sum = combine.method == "sum"
    holds_scores = is_sum or link != "identity"

    def change(leaf: ValueLeaf | ScoreLeaf) -> Leaf:
        value = slope * model.outputs.scores(leaf)[0] + (0 if is_sum else intercept)
        if holds_scores:
            return ScoreLeaf((value,), leaf.rows, leaf.weight)
        return ValueLeaf(value, leaf.rows, leaf.weight)

    base = (slope * sum(combine.base) + intercept,) if is_sum else ()
    linked = Combine(combine.method, base if any(base) else (), link)
    # An error in a logarithm is a relative error in the prediction.
    size = float(np.abs(slope * ends + intercept).min()) if link != "identity" else 1
    tolerance = imported.tolerance * max(1, size)
    return imported._replace(model=_with_leaves(model, change, linked), tolerance=tolerance)


def _as_link(
    inverse: Callable[[Any], Any], low: float, high: float
) -> tuple[Link, float, float] | None:
    """The link, slope and intercept with which ``link(slope * raw + intercept)`` is ``inverse``,
    for every raw score from ``low`` to ``high``."""
    raw = np.linspace(low, high, 1001)
    results, anchors = inverse(raw), inverse([1.0, 2.0])
    with np.errstate(all="ignore"):
        for link, (forward, backward) in _TARGET_LINKS.items():
            at_one, at_two = backward(anchors).tolist()
            slope, intercept = _tidy(at_two - at_one), _tidy(2 * at_one - at_two)
            noise = 1e-12 * np.abs(anchors).max()
            if np.allclose(forward(slope * raw + intercept), results, 1e-10, noise):
                return link, slope, intercept
    return None


def _tidy(number: float) -> float:
    """The number, or 0 or 1 if it differs from that only by rounding."""
    return next((whole for whole in (0.0, 1.0) if abs(number - whole) < 1e-14), number)


def _with_leaves(
    model: Model, change: Callable[[Any], Leaf], combine: Combine | None = None
) -> Model:
    trees = [
        tree.with_leaves(
            leaf if isinstance(leaf, NoPrediction) else change(leaf) for _, leaf in tree.leaves()
        )
        for tree in model.trees
    ]
    return Model(trees, model.features, model.classes, model.target, combine)
