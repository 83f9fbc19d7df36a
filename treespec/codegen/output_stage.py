"""From an ensemble's sums to its prediction: divide, scale, link, calibrate and break ties.

Every language and SQL dialect follows the decisions made here, and brings only its spelling.
The order of operations is that of ``prediction/links.py``, so that the roundings are too.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from string import Template
from typing import Any, Literal, NamedTuple, TypeAlias

from treespec.model import Combine, Model
from treespec.model.calibration import PROBABILITY_ENDS, PiecewiseCalibration, SigmoidCalibration
from treespec.model.combine import n_tie_breakers

# Where the prediction comes from: a single tree's leaf, a linked score, one score or probability
# against a cutoff, or the highest of several scores.
Decision: TypeAlias = Literal["leaf", "number", "cutoff", "argmax"]
# Where the probabilities come from: a single tree's leaf, the second class's and its complement,
# all scores together, or each score by itself. Regression has none.
Probabilities: TypeAlias = Literal["leaf", "pair", "softmax", "each"] | None

# Far more than the rounding error of interpolating between two probabilities.
_ROUNDING_MARGIN = 1e-9
_LARGEST_EXPONENT = 708


def filled(form: str, **values: object) -> str:
    """The form with each ``$name`` replaced. The values are not searched for names in turn."""
    return Template(form).substitute(values)


@dataclass(frozen=True, kw_only=True)
class Arithmetic:
    """How a language writes the links and numbers.

    A link's form has ``$x`` for its argument, or ``$compact_x`` for the same without spaces.
    ``product`` is a multiplication that is rounded before anything is added to it. ``number``
    writes an operand beside a float64, and ``constant`` a float64 that stands alone.
    """

    sigmoid: str = "1.0 / (1.0 + exp(-$x))"
    exp: str = "exp($x)"
    log: str = "log($x)"
    signed_square: str = "$x * abs($x)"
    step: str = "$x > 0 ? 1 : 0"
    product: str = "$x"
    floor: str = "floor($x)"
    number: Callable[[float], str] = repr
    constant: Callable[[float], str] = repr

    @classmethod
    def calling(cls, exp: str, log: str, absolute: str, floor: str, **others: Any) -> "Arithmetic":
        """From the names of four of the language's functions."""
        return cls(
            sigmoid=f"1.0 / (1.0 + {exp}(-$x))",
            exp=f"{exp}($x)",
            log=f"{log}($x)",
            signed_square=f"$x * {absolute}($x)",
            floor=f"{floor}($x)",
            **others,
        )

    def apply(self, name: str, x: str) -> str:
        """``x`` in the form of that name."""
        return filled(getattr(self, name), x=x, compact_x=x.replace(" ", ""))

    def plus(self, x: str, amount: float) -> str:
        if amount == 0:
            return x
        return f"{x} {'-' if amount < 0 else '+'} {self.number(abs(amount))}"

    def line(self, slope: float, x: str, intercept: float) -> str:
        product = f"{self.number(slope)} * {x}"
        return self.plus(self.apply("product", product), intercept) if intercept else product


class Piece(NamedTuple):
    """The first piece of a calibration whose ``test`` passes gives the ``probability``."""

    test: str
    probability: str


class OutputStage:
    """What happens to a model's scores once its trees have been added up.

    Attributes:
        decision, probabilities: Where each comes from; see the types.
        divisors: By a score's position, what it is divided by, for those that are means.
        beats: The operator by which a later class takes the lead from an earlier one.
        cutoff: What the second class must beat: with its probability if the model is calibrated,
            and otherwise with its raw score.
        links: The links that the code needs, including the sigmoid of a calibration.
        bonuses: Under ``ties: earliest``, what each of the first trees adds to its vote if that
            is the class's first. They are below 1 and fall from tree to tree, so the highest
            score is the winner's, and a score's whole part still counts its votes.
    """

    def __init__(self, model: Model) -> None:
        combine = model.combine or Combine("sum")
        self.link, self.scale, self.ties = combine.link, combine.scale, combine.ties
        self.calibration = model.outputs.calibration
        self.divisors = {slot: count for slot, count in enumerate(model.divisors) if count > 1}
        self.bonuses, self._n_trees = _bonuses(model), len(model.trees)
        if self.bonuses:
            self.divisors = {}  # The division waits for ``linked``, which drops the bonus first.
        self.beats = ">=" if combine.ties == "last" else ">"
        self.cutoff = combine.threshold if self.calibration else combine.cutoff
        self.links: set[str] = {"exp" if self.link == "expm1" else self.link}
        if isinstance(self.calibration, SigmoidCalibration):
            self.links.add("sigmoid")

        self.decision: Decision
        self.probabilities: Probabilities
        if model.classes is None:
            self.decision, self.probabilities = "number", None
        elif model.combine is None:
            self.decision, self.probabilities = "leaf", "leaf"
        elif self.calibration or model.outputs.is_binary_score:
            self.decision, self.probabilities = "cutoff", "pair"
        else:
            self.decision = "argmax"
            self.probabilities = "softmax" if self.link == "softmax" else "each"

    @property
    def needs_math(self) -> bool:
        """Whether the code calls an exponential, an absolute value or a floor."""
        return bool(self.bonuses or self.links - {"identity", "step"})

    @property
    def is_identity(self) -> bool:
        """Whether the raw scores are the probabilities as they stand."""
        return self.link == "identity" and not self.bonuses

    def divided(self, total: str, slot: int) -> str:
        """The raw score at ``slot``, from the sum of its trees."""
        return f"{total} / {self.divisors[slot]}" if slot in self.divisors else total

    def scaled(self, score: str, arithmetic: Arithmetic) -> str:
        return score if self.scale == 1 else f"{arithmetic.number(self.scale)} * {score}"

    def linked(self, score: str, arithmetic: Arithmetic) -> str:
        """A raw score through the scale and any link but softmax."""
        if self.bonuses:
            return f"{arithmetic.apply('floor', score)} / {arithmetic.number(float(self._n_trees))}"
        if self.link == "step":
            return arithmetic.apply("step", score)  # A scale is positive, so it keeps the sign.
        scaled = self.scaled(score, arithmetic)
        if self.link == "expm1":
            return arithmetic.plus(arithmetic.apply("exp", scaled), -1.0)
        return scaled if self.link == "identity" else arithmetic.apply(self.link, scaled)

    def softmax_exponent(self, score: str, top: str, arithmetic: Arithmetic) -> str:
        """What softmax takes the exponential of. With the ``top`` score off, none overflows."""
        difference = f"{score} - {top}"
        return difference if self.scale == 1 else self.scaled(f"({difference})", arithmetic)

    def second_wins(self, score: str, rival: str) -> str:
        return f"{score} {self.beats} {rival}"


def _bonuses(model: Model) -> list[float]:
    if not model.outputs.has_ordered_votes:
        return []
    count = n_tie_breakers(len(model.trees), model.outputs.width)
    denominator = 2 ** count.bit_length()  # A power of two keeps every sum exact.
    return [rank / denominator for rank in range(count, 0, -1)]


def log_odds_ends(
    calibration: SigmoidCalibration, score: str, arithmetic: Arithmetic
) -> list[Piece]:
    """The pieces for a probability of 0 or 1, which has no log-odds."""
    if not calibration.log_odds:
        return []
    found = []
    for operator, end in zip(("<=", ">="), PROBABILITY_ENDS, strict=True):
        logit = calibration.slope * math.log(end / (1 - end)) + calibration.intercept
        probability = 1 / (1 + math.exp(min(-logit, _LARGEST_EXPONENT)))
        test = f"{score} {operator} {arithmetic.number(end)}"
        found.append(Piece(test, arithmetic.constant(probability)))
    return found


def logit_of(calibration: SigmoidCalibration, score: str, arithmetic: Arithmetic) -> str:
    """What the calibration takes the sigmoid of."""
    if calibration.log_odds:
        score = arithmetic.apply("log", f"{score} / ({arithmetic.number(1.0)} - {score})")
    return arithmetic.line(calibration.slope, score, calibration.intercept)


def pieces(calibration: PiecewiseCalibration, score: str, arithmetic: Arithmetic) -> list[Piece]:
    """The calibration of ``score``, from the lowest piece up. Any number passes some test."""
    number, constant = arithmetic.number, arithmetic.constant
    points = list(zip(calibration.scores, calibration.probabilities, strict=True))
    found = [Piece(f"{score} <= {number(points[0][0])}", constant(points[0][1]))]
    for ((start, low), (stop, _)), slope in zip(pairwise(points), calibration.slopes, strict=True):
        offset = f"({arithmetic.plus(score, -start)})" if start else score
        probability = arithmetic.line(slope, offset, low) if slope else constant(low)
        found.append(Piece(f"{score} < {number(stop)}", probability))
    return [*found, Piece(f"{score} >= {number(points[-1][0])}", constant(points[-1][1]))]


def near_threshold(calibration: PiecewiseCalibration, threshold: float) -> PiecewiseCalibration:
    """Only the points that decide the class: those near ``threshold``, and one to either side."""
    scores, probabilities = calibration.scores, calibration.probabilities
    start = max(0, bisect_left(probabilities, threshold - _ROUNDING_MARGIN) - 1)
    stop = bisect_right(probabilities, threshold + _ROUNDING_MARGIN) + 1
    return PiecewiseCalibration(scores[start:stop], probabilities[start:stop])
