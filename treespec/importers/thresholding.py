"""Deciding between two classes at a chosen probability, or after a calibration."""

from dataclasses import replace

from treespec.errors import OptionError
from treespec.importers.arithmetic import cut_before
from treespec.model import ClassLeaf, Leaf, Model
from treespec.model.calibration import PiecewiseCalibration
from treespec.model.combine import Ties
from treespec.model.floats import INF, above, below

_OPTION = "--threshold (in Python, threshold=)"
# How far a source's score may lie from the spec's, if it sums in float32 and in float64.
_FLOAT32_ERROR, _FLOAT64_ERROR = 3e-7, 1e-14


def with_threshold(model: Model, threshold: float, is_for_first: bool = False) -> Model:
    """The model that predicts its second class where that has a probability of at least
    ``threshold``. With ``is_for_first``, the threshold is for the first class instead."""
    classes, combine = model.classes, model.combine
    if classes is None or len(classes) != 2:
        has = "predicts a number" if classes is None else f"has {len(classes)} classes"
        raise OptionError(f"a threshold is for two classes, but this model {has}. Leave it out.")
    if not 0 < threshold <= 1:
        raise OptionError(
            f"the threshold is {threshold}, but must be a probability above 0 and at most 1."
        )
    if combine is None:
        positive = 0 if is_for_first else 1

        def decided(leaf: Leaf) -> Leaf:
            if not isinstance(leaf, ClassLeaf):
                return leaf
            is_positive = leaf.probabilities(classes)[positive] >= threshold
            return leaf._replace(predict=classes[positive if is_positive else 1 - positive])

        tree = model.tree.with_leaves(decided(leaf) for _, leaf in model.tree.leaves())
        return replace(model, trees=(tree,))
    is_forest = model.outputs.leaf_type is ClassLeaf
    has_one_probability = is_forest or model.outputs.is_binary_score
    if not has_one_probability or combine.link == "step":
        raise OptionError(
            "a threshold needs a forest or one sigmoid, but this model has the link "
            f"{combine.link}. Train it with a logistic objective, or leave out {_OPTION}."
        )
    ties: Ties = "last"
    if is_for_first:
        threshold, ties = _for_second_class(model, threshold)
    # A spec's threshold lies strictly between 0 and 1, so the ends become their neighbours.
    if threshold >= 1:
        threshold, ties = below(1.0), "first"
    elif threshold <= 0:
        threshold, ties = above(0.0), "last"
    combine = replace(combine, threshold=threshold, ties=ties)
    if is_forest and threshold == 0.5 and combine.calibration is None:
        # At 0.5 a forest compares its two probabilities, whose rounded sum may not be 1. With a
        # calibration, even one that changes nothing, it compares the second with the threshold.
        combine = replace(combine, calibration=PiecewiseCalibration((0, 1), (0, 1)))
    parts = (model.features, classes, model.target, combine, model.training, model.note)
    return Model(model.trees, *parts, check=False)


def _for_second_class(model: Model, threshold: float) -> tuple[float, Ties]:
    """The first class's threshold as one for the second, with the side on which ties fall."""
    assert model.combine is not None
    if model.combine.calibration is not None:
        # The greatest p whose complement, as it is rounded, reaches the threshold.
        return cut_before([("-", 1.0)], -threshold), "first"
    n_trees = len(model.trees)
    votes = round(threshold * n_trees)
    if model.outputs.leaf_type is ClassLeaf and abs(votes / n_trees - threshold) < 1e-12:
        # Pure leaves give whole numbers of votes, so real rows lie on such a threshold.
        return (n_trees - votes) / n_trees, "first" if votes / n_trees >= threshold else "last"
    return round(1 - threshold, 15), "first"


def widened(calibration: PiecewiseCalibration, is_float32: bool) -> PiecewiseCalibration:
    """An isotonic calibration whose flat parts are wider by a sum's rounding error.

    Their ends are the scores of real rows. Those must not slide onto a slope, and perhaps across
    the threshold, because the source and the spec add their trees up differently.
    """
    error = _FLOAT32_ERROR if is_float32 else _FLOAT64_ERROR
    scores, levels = (-INF, *calibration.scores, INF), (-1, *calibration.probabilities, 2)
    points = {}
    for at in range(1, len(scores) - 1):
        reach = error * max(1, abs(scores[at]))
        for other in (at - 1, at + 1):
            if levels[other] != levels[at]:
                towards = (scores[other] - scores[at]) / 3
                points[scores[at] + min(max(towards, -reach), reach)] = levels[at]
    return PiecewiseCalibration(tuple(points), tuple(points.values()))
