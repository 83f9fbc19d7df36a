"""A plain reading of a spec's text, sharing no code with treespec's lowering or scorer.

It takes the conditions as they are written, and follows the format's documented rules.
"""

import math
import operator
from functools import cache
from itertools import pairwise

import numpy as np

from treespec.model import ClassLeaf, Interval, NoPrediction, ScoreLeaf, Split


def _single(number):
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def _is_missing(feature, value):
    if value is None or value != value:
        return True
    if feature.missing_range is None:
        return False
    rounded = _single if feature.type == "float32" else float
    low, high = map(rounded, feature.missing_range)
    return low <= rounded(value) <= high


@cache
def _written_bounds(condition):
    return condition.low, condition.high


def _takes(condition, value):
    if not isinstance(condition, Interval):
        return value not in condition.excluded if condition.unlisted else value in condition.values
    if not condition.takes_values:
        return False
    rounded = _single if condition.feature.type == "float32" else float
    low, high = _written_bounds(condition)
    if low and not (operator.ge if low[1] else operator.gt)(rounded(value), rounded(low[0])):
        return False
    return not high or (operator.le if high[1] else operator.lt)(rounded(value), rounded(high[0]))


def leaf_index(tree, row):
    """The index of the leaf that the row reaches, or None."""
    index = 0
    while isinstance(split := tree.nodes[index], Split):
        value = row[split.feature.name]
        branches = list(zip(split.conditions, split.children, strict=True))
        taken = []
        if not _is_missing(split.feature, value):
            taken = [child for condition, child in branches if _takes(condition, value)]
        taken = taken or [child for condition, child in branches if condition.missing]
        if not taken:
            return None
        (index,) = taken
    return None if isinstance(tree.nodes[index], NoPrediction) else index


def is_admitted(feature, row):
    if not (feature.required or feature.listed_only or feature.range):
        return True
    value = row[feature.name]
    if _is_missing(feature, value):
        return not feature.required
    if feature.is_category:
        return value in feature.values
    rounded = _single if feature.type == "float32" else float
    low, high = feature.range or (-math.inf, math.inf)
    return rounded(low) <= rounded(value) <= rounded(high)


def _calibrated(calibration, score):
    if hasattr(calibration, "slope"):
        if calibration.log_odds:
            probability = min(max(score, 2**-52), 1 - 2**-52)
            score = math.log(probability) - math.log1p(-probability)
        return 1 / (1 + math.exp(-(calibration.slope * score + calibration.intercept)))
    points = list(zip(calibration.scores, calibration.probabilities, strict=True))
    for (x0, y0), (x1, y1) in pairwise(points):
        if x0 <= score < x1:
            return (y1 - y0) / (x1 - x0) * (score - x0) + y0
    return points[0][1] if score < points[0][0] else points[-1][1]


def _shares(leaf, classes):
    if leaf.proba is not None:
        return list(leaf.proba)
    if leaf.counts is not None and sum(leaf.counts):
        return [count / sum(leaf.counts) for count in leaf.counts]
    return [float(label == leaf.predict) for label in classes]


def _link(name, raw):
    if name == "softmax":
        powers = [math.exp(score - max(raw)) for score in raw]
        return [power / sum(powers) for power in powers]
    function = {
        "identity": float,
        "sigmoid": lambda x: 1 / (1 + math.exp(-x)),
        "exp": math.exp,
        "expm1": math.expm1,
        "signed_square": lambda x: x * abs(x),
        "step": lambda x: float(x > 0),
    }[name]
    return [function(score) for score in raw]


def decide(model, row):
    """``(prediction, probabilities)``. Regression has no probabilities."""
    indexes = [leaf_index(tree, row) for tree in model.trees]
    if None in indexes or not all(is_admitted(f, row) for f in model.features.values()):
        return None, None
    leaves = [tree.nodes[index] for tree, index in zip(model.trees, indexes, strict=True)]
    classes, combine = model.classes, model.combine
    if combine is None:
        return leaves[0].predict, classes and _shares(leaves[0], classes)
    totals, fed = dict(enumerate(combine.base)), {}
    for tree, leaf in zip(model.trees, leaves, strict=True):
        if isinstance(leaf, ClassLeaf):
            scores = _shares(ClassLeaf(leaf.predict) if combine.method == "vote" else leaf, classes)
        else:
            scores = leaf.score if isinstance(leaf, ScoreLeaf) else [leaf.predict]
        for slot, score in enumerate(
            scores, 0 if tree.output is None else classes.index(tree.output)
        ):
            totals[slot] = totals.get(slot, 0.0) + score
            fed[slot] = fed.get(slot, 0) + 1
    raw = [totals[slot] / (1 if combine.method == "sum" else fed[slot]) for slot in sorted(totals)]
    result = _link(combine.link, [combine.scale * score for score in raw])
    if classes is None:
        return result[0], None
    if combine.calibration:
        second = _calibrated(combine.calibration, result[-1])
        raw, result = [combine.threshold, second], [1 - second, second]
    elif combine.threshold != 0.5 and len(raw) == 2:
        raw = [combine.threshold, result[1]]
    elif len(raw) < len(classes):
        raw = [math.log(combine.threshold / (1 - combine.threshold)) / combine.scale, raw[0]]
        result = [1 - result[0], result[0]]
    best = [label for label, score in zip(classes, raw, strict=True) if score == max(raw)]
    if combine.ties == "earliest":
        return next(leaf.predict for leaf in leaves if leaf.predict in best), result
    return best[0 if combine.ties == "first" else -1], result
