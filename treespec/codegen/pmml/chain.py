"""An ensemble's output stage, as the end of a modelChain.

The first segments give raw scores. A RegressionModel then gives the number or the probabilities,
and a small tree picks the class. PMML's own way, the highest probability, knows no threshold and
no rule for ties, and loses differences that the link rounds away.

The importer reads these chains back by writing them again and comparing. So a change here must
leave the files of earlier releases readable.
"""

from collections.abc import Collection, Sequence

from treespec.codegen.pmml.markup import block, mining_schema, segment, spelled, tag
from treespec.model import Value
from treespec.model.calibration import (
    PROBABILITY_ENDS,
    Calibration,
    PiecewiseCalibration,
    SigmoidCalibration,
)
from treespec.model.outputs import Outputs
from treespec.prediction.output_columns import distinct_columns

FOREST, PROBABILITIES, RESULT = "forest", "probabilities", "result"
BASE = "base"
# Votes are averaged as certain leaves. Within a chain, JPMML-Evaluator's majorityVote loses the
# probabilities of classes that are not text.
METHODS = {"sum": "sum", "mean": "average", "vote": "average"}


def probability_outputs(
    classes: Sequence[Value], taken: Collection[str], source: str | None = None
) -> str:
    """The Output of a classifier. ``source`` is the segment that has the probabilities."""
    fields = [
        _output(name, "probability", value=label, segmentId=source)
        for name, label in zip(_probability_names(classes, taken), classes, strict=True)
    ]
    return block("Output", *fields)


class Chain:
    """All of a modelChain but its trees.

    Args:
        taken: The names of the inputs and of the ``target``.
        is_forest: Whether one segment gives all the scores, as probabilities. Otherwise each
            score has a segment.

    Attributes:
        method: How the trees of one score are combined.
        score_segments: The id and the Output of each segment of trees.
    """

    def __init__(
        self, outputs: Outputs, target: str, taken: Collection[str], is_forest: bool
    ) -> None:
        assert outputs.combine is not None
        self._outputs, self._combine = outputs, outputs.combine
        self._classes, self._target, self._taken = outputs.classes or (), target, taken
        self.method = METHODS[self._combine.method]
        self.is_forest = is_forest
        self._is_pair = outputs.is_binary_score or outputs.calibration is not None
        self._is_softmax = self._combine.link == "softmax" and outputs.width > 1
        numbers = range(1, outputs.width + 1)
        self._scores = self._names([f"score({number})" for number in numbers])
        self._linked = self._names([f"linked({number})" for number in numbers])
        self._leads = self._names([f"lead({number})" for number in numbers])
        self._best, self._calibrated = self._names(["best", "calibrated"])
        self.score_segments = self._score_segments()

    @property
    def algorithm(self) -> str:
        """The settings in words. They guide the importer, and change no prediction."""
        combine = self._combine
        settings = {key: getattr(combine, key) for key in ("method", "link", "scale", "ties")}
        settings["threshold"] = combine.threshold
        if isinstance(combine.calibration, SigmoidCalibration):
            settings |= vars(combine.calibration)
        elif combine.calibration:
            settings["calibration"] = "piecewise"
        return ", ".join(f"{key} {spelled(value)}" for key, value in settings.items())

    def output(self) -> str:
        """The whole model's Output."""
        if not self._classes:
            return ""
        if self._is_pair or self._is_softmax:
            return probability_outputs(self._classes, self._taken, PROBABILITIES)
        if self.is_forest:
            return probability_outputs(self._classes, self._taken, FOREST)
        # Each class has a link of its own, so these need not add up to 1 as PMML's must.
        names = _probability_names(self._classes, self._taken)
        fields = [
            _output(name, "transformedValue", _field(linked), value=label)
            for name, linked, label in zip(names, self._linked, self._classes, strict=True)
        ]
        return block("Output", *fields)

    def last_segments(self) -> list[str]:
        if not self._classes:
            return [self._regression(RESULT, [(None, self._linked[0])])]
        decision = segment(RESULT, self._decision())
        if self._is_softmax:
            tables = list(zip(self._classes, self._scores, strict=True))
            return [self._regression(PROBABILITIES, tables), decision]
        if self._is_pair:
            second = self._calibrated if self._outputs.calibration else self._linked[-1]
            pair = [(self._classes[1], second), (self._classes[0], None)]
            return [self._regression(PROBABILITIES, pair), decision]
        return [decision]

    def _names(self, wanted: list[str]) -> list[str]:
        return distinct_columns(wanted, taken=self._taken)

    def _score_segments(self) -> list[tuple[str, str]]:
        calibration = self._outputs.calibration
        if self.is_forest:
            fields = [
                _output(name, "probability", value=label, isFinalResult=False)
                for name, label in zip(self._scores, self._classes, strict=True)
            ]
            if calibration:
                formula = _calibration(calibration, _field(self._scores[1]))
                fields.append(_step(self._calibrated, formula))
            return [(FOREST, block("Output", *fields))]
        segments = []
        for number, (score, linked) in enumerate(zip(self._scores, self._linked, strict=True), 1):
            fields = [_output(score, "predictedValue", isFinalResult=False)]
            if not self._is_softmax:
                fields.append(_step(linked, self._link(_field(score))))
            if calibration and number == len(self._scores):
                fields.append(_step(self._calibrated, _calibration(calibration, _field(linked))))
            segments.append((f"score {number}", block("Output", *fields)))
        return segments

    def _link(self, score: str) -> str:
        link, scale = self._combine.link, self._combine.scale
        x = score if scale == 1 else _apply("*", _constant(scale), score)
        is_positive = _apply("greaterThan", score, _constant(0))
        return {
            "identity": x,
            "sigmoid": _sigmoid(x),
            "softmax": _constant(1),  # Of a single class.
            "exp": _apply("exp", x),
            "expm1": _apply("-", _apply("exp", x), _constant(1)),
            "signed_square": _apply("*", x, _apply("abs", x)),
            "step": _apply("if", is_positive, _constant(1), _constant(0)),
        }[link]

    def _regression(self, name: str, tables: Sequence[tuple[Value | None, str | None]]) -> str:
        """A segment that passes on a field for each class, or for the one number."""
        factor = self._combine.scale if self._is_softmax else 1
        elements = []
        for label, field in tables:
            terms = [tag("NumericPredictor", name=field, coefficient=factor)] if field else []
            elements.append(tag("RegressionTable", *terms, intercept=0, targetCategory=label))
        model = block(
            "RegressionModel",
            mining_schema([field for _, field in tables if field], self._target, name == RESULT),
            *elements,
            functionName="classification" if self._classes else "regression",
            normalizationMethod="softmax" if self._is_softmax else "none",
        )
        return segment(name, model)

    def _decision(self) -> str:
        """A tree with a branch for each class. The first whose test passes wins."""
        combine, derived = self._combine, []
        if self._is_pair:
            is_calibrated = self._outputs.calibration is not None
            inputs = [self._calibrated if is_calibrated else self._scores[0]]
            cutoff = combine.threshold if is_calibrated else combine.cutoff
            beats = "greaterOrEqual" if combine.ties == "last" else "greaterThan"
            tests = [tag("SimplePredicate", field=inputs[0], operator=beats, value=cutoff)]
            order = list(reversed(self._classes))
        else:
            inputs = self._scores
            ranked = list(zip(self._classes, self._scores, self._leads, strict=True))
            ranked = ranked[::-1] if combine.ties == "last" else ranked
            order, tests = [label for label, _, _ in ranked], []
            for _, score, lead in ranked[:-1]:
                derived.append(_derived(lead, _apply("-", _field(score), _field(self._best))))
                tests.append(tag("SimplePredicate", field=lead, operator="greaterOrEqual", value=0))
            if derived:
                derived.insert(0, _derived(self._best, _apply("max", *map(_field, inputs))))
        branches = zip(order, [*tests, "<True/>"], strict=True)
        return block(
            "TreeModel",
            mining_schema(inputs, self._target, is_result=True),
            block("LocalTransformations", *derived) if derived else "",
            block("Node", "<True/>", *(tag("Node", test, score=label) for label, test in branches)),
            functionName="classification",
        )


def _probability_names(classes: Sequence[Value], taken: Collection[str]) -> list[str]:
    texts = [str(label).lower() if isinstance(label, bool) else label for label in classes]
    return distinct_columns([f"probability({text})" for text in texts], taken=taken)


def _calibration(calibration: Calibration, score: str) -> str:
    if isinstance(calibration, SigmoidCalibration):
        if calibration.log_odds:
            score = _log_odds(score)
        product = _apply("*", _constant(calibration.slope), score)
        return _sigmoid(_apply("+", product, _constant(calibration.intercept)))
    return _piecewise(calibration, score)


def _log_odds(probability: str) -> str:
    """Not with min and max, which pass over a missing value."""
    low, high = map(_constant, PROBABILITY_ENDS)
    below_high = _apply("if", _apply("greaterThan", probability, high), high, probability)
    within = _apply("if", _apply("lessThan", probability, low), low, below_high)
    return _apply("ln", _apply("/", within, _apply("-", _constant(1), within)))


def _piecewise(calibration: PiecewiseCalibration, score: str) -> str:
    """A binary search for the score's piece. NormContinuous would round differently."""
    scores, probabilities = calibration.scores, calibration.probabilities
    pieces = [_constant(probabilities[0])]
    for start, low, slope in zip(scores, probabilities, calibration.slopes, strict=False):
        rise = _apply("*", _constant(slope), _apply("-", score, _constant(start)))
        pieces.append(_apply("+", rise, _constant(low)))
    pieces.append(_constant(probabilities[-1]))

    def search(first: int, last: int) -> str:
        if first == last:
            return pieces[first]
        middle = (first + last) // 2
        is_below = _apply("lessThan", score, _constant(scores[middle]))
        return _apply("if", is_below, search(first, middle), search(middle + 1, last))

    return search(0, len(scores))


def _sigmoid(x: str) -> str:
    one = _constant(1)
    return _apply("/", one, _apply("+", one, _apply("exp", _apply("*", _constant(-1), x))))


def _output(name: str, feature: str, /, *formula: str, **attributes: Value | None) -> str:
    kind = {"optype": "continuous", "dataType": "double"}
    return tag("OutputField", *formula, name=name, **kind, feature=feature, **attributes)


def _step(name: str, formula: str) -> str:
    return _output(name, "transformedValue", formula, isFinalResult=False)


def _derived(name: str, formula: str) -> str:
    return tag("DerivedField", formula, name=name, optype="continuous", dataType="double")


def _apply(function: str, *arguments: str) -> str:
    return tag("Apply", *arguments, function=function)


def _constant(number: float) -> str:
    return tag("Constant", spelled(number), dataType="double")


def _field(name: str) -> str:
    return tag("FieldRef", field=name)
