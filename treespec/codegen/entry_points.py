"""The output stage as statements: the bodies of a language's predict and predict_proba."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from treespec.codegen.nodes import Result
from treespec.codegen.output_stage import Arithmetic, filled, log_odds_ends, logit_of, pieces
from treespec.codegen.program import Program
from treespec.errors import ModelError
from treespec.model import Value
from treespec.model.calibration import SigmoidCalibration


class EntryPoints(NamedTuple):
    """Function bodies, not indented. ``calibrate`` maps its argument ``score`` to a probability.
    A body that the model does not need is empty."""

    predict: str
    predict_proba: str
    calibrate: str


@dataclass(frozen=True, kw_only=True)
class OutputSyntax:
    """What a template declares of its language; docs/templates.md says what each form is."""

    label: Callable[[Value], str]
    read: Mapping[Result, str]
    abstain: Mapping[Result, str]
    leaf_label: str
    leaf_proba: str
    argmax: str
    pair: str
    softmax: str
    each: str
    let: str
    arithmetic: Arithmetic = field(default_factory=Arithmetic)
    number: Callable[[float], str] = repr
    result: str = "return $value;"
    either: str = "return $test ? $second : $first;"
    no_label: str = ""
    no_proba: str = ""
    element: str = "score"
    second_score: str = "scores[1]"
    calibrate: str = "calibrate($x)"
    early_return: str = "if ($test) return $value;"
    last_return: str = "return $value;"
    most_points: float = math.inf
    # Shorter ways to say a special case, for languages that have them.
    leaf_number: str | None = None
    last_argmax: str | None = None
    step_pair: str | None = None
    identity: str | None = None


def entry_points(program: Program, **syntax: Any) -> EntryPoints:
    writer = _Writer(program, OutputSyntax(**syntax))
    return EntryPoints(writer.predict(), writer.predict_proba(), writer.calibrate())


class _Writer:
    def __init__(self, program: Program, syntax: OutputSyntax) -> None:
        self.program, self.stage, self.syntax = program, program.output_stage, syntax

    def predict(self) -> str:
        stage, syntax, model = self.stage, self.syntax, self.program.model
        if stage.decision == "number" and model.combine is None and syntax.leaf_number:
            return syntax.leaf_number
        lines = self._opening(syntax.no_label)
        if stage.decision == "leaf":
            lines.append(syntax.leaf_label)
        elif stage.decision == "number":
            lines.append(filled(syntax.result, value=stage.linked("score", syntax.arithmetic)))
        elif stage.decision == "argmax":
            shorter = syntax.last_argmax if stage.ties == "last" else None
            lines.append(filled(shorter or syntax.argmax, beats=stage.beats))
        else:
            compared = "score"
            if stage.calibration:
                compared = "second"
                lines.append(filled(syntax.let, name=compared, value=self._second_probability()))
            test = stage.second_wins(compared, syntax.number(stage.cutoff))
            first, second = map(syntax.label, model.classes or ())
            lines.append(filled(syntax.either, test=test, first=first, second=second))
        return "\n".join(lines)

    def predict_proba(self) -> str:
        stage, syntax = self.stage, self.syntax
        if stage.probabilities is None:
            return ""
        if stage.probabilities == "leaf":
            ending = syntax.leaf_proba
        elif stage.probabilities == "pair":
            shorter = syntax.step_pair if stage.link == "step" else None
            ending = filled(shorter or syntax.pair, value=self._second_probability())
        elif stage.probabilities == "softmax":
            exponent = stage.softmax_exponent(syntax.element, "top", syntax.arithmetic)
            ending = filled(syntax.softmax, exponent=exponent, beats=stage.beats)
        else:
            shorter = syntax.identity if stage.is_identity else None
            ending = filled(
                shorter or syntax.each, value=stage.linked(syntax.element, syntax.arithmetic)
            )
        return "\n".join([*self._opening(syntax.no_proba), ending])

    def calibrate(self) -> str:
        calibration, syntax = self.stage.calibration, self.syntax
        arithmetic = syntax.arithmetic
        if calibration is None:
            return ""
        if isinstance(calibration, SigmoidCalibration):
            lower = log_odds_ends(calibration, "score", arithmetic)
            logit = logit_of(calibration, "score", arithmetic)
            steps = [filled(syntax.let, name="logit", value=logit)]
            value = arithmetic.apply("sigmoid", "logit")
        else:
            if len(calibration.scores) > syntax.most_points:
                raise ModelError(
                    f"the calibration has {len(calibration.scores)} points, and this language has "
                    f"room for {syntax.most_points}. Calibrate with fewer."
                )
            *lower, (_, value) = pieces(calibration, "score", arithmetic)
            steps = []
        lines = [filled(syntax.early_return, test=test, value=found) for test, found in lower]
        return "\n".join([*lines, *steps, filled(syntax.last_return, value=value)])

    def _opening(self, nothing: str) -> list[str]:
        """Run the trees, and return ``nothing`` if the row gets no prediction."""
        result: Result = "scores" if self.program.scored_classes else "number"
        if self.stage.decision == "leaf":
            result = "class"
        forms = [self.syntax.read.get(result)]
        if self.program.can_abstain:
            forms.append(self.syntax.abstain.get(result))
        return [filled(form, nothing=nothing) for form in forms if form]

    def _second_probability(self) -> str:
        score = self.syntax.second_score if self.program.scored_classes else "score"
        linked = self.stage.linked(score, self.syntax.arithmetic)
        return filled(self.syntax.calibrate, x=linked) if self.stage.calibration else linked
