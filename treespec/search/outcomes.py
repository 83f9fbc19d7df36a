"""Questions about what one model gives one row."""

import math
from collections.abc import Callable, Collection, Sequence

import numpy as np

from treespec.model import Model, Region
from treespec.model.arrays import Floats
from treespec.model.outcomes import Decision, Effect
from treespec.search.layout import lay_out
from treespec.search.questions import Goal, Question
from treespec.search.scores import Inequality, Scores
from treespec.search.space import Point, Space

# Softmax and its logarithm are taken to be right to within this.
_SOFTMAX_ERROR = 1e-12


class Outcomes:
    """Makes questions about the rows that are in any of ``regions``. They suit a single tree as
    well as an ensemble.

    Example:
        question = Outcomes(model, [region]).decision_in(["yes"])
        found, is_complete = cheapest(question, cost)
    """

    def __init__(self, model: Model, regions: Sequence[Region] = (Region(),)) -> None:
        self._model = model
        named = [condition.feature for region in regions for condition in region]
        self._space, self._boxes, self._scores = lay_out(model, named, regions)

    def decision_in(self, labels: Collection[Decision]) -> Question:
        """Is one of these classes predicted? None among them stands for no prediction."""
        scores, classes = self._scores, self._model.classes or ()
        wanted = [code for code, label in enumerate(classes) if label in labels]
        if len(wanted) == len(classes) - 1:
            # It is enough that any class beats the one that is left, which takes one sum.
            (loser,) = set(range(len(classes))).difference(wanted)
            goals = [self._goal(scores.beats(code, loser)) for code in wanted]
        else:
            goals = [self._goal(*scores.wins(code)) for code in wanted]
        return self._question(goals, None in labels, lambda effect: effect[0] in labels)

    def measure_in(
        self,
        spans: Sequence[tuple[float, float]],
        label: Decision = None,
        or_no_prediction: bool = False,
    ) -> Question:
        """Is the predicted number, or else the probability of ``label``, in one of these spans?
        They include their ends."""
        model = self._model
        code = None if label is None else model.outputs.class_codes[label]
        goals = []
        for least, most in spans:
            if code is not None and self._scores.is_softmax:
                goals += _Softmax(self._space, self._scores, code, least, most).goals()
                continue
            curve, bounds = self._scores.curve(code), []
            if least > -math.inf:
                bounds.append(curve.passes(float(least).__le__))
            if most < math.inf:
                bounds.append(curve.passes(float(most).__lt__).negated())
            goals.append(self._goal(*bounds))

        def is_wanted(effect: Effect) -> bool:
            if effect[0] is None:
                return or_no_prediction
            measure = float(effect[0]) if code is None else effect[1][code]
            return any(least <= measure <= most for least, most in spans)

        return self._question(goals, or_no_prediction, is_wanted)

    def _goal(self, *inequalities: Inequality) -> Goal:
        return Goal([*map(self._scores.sum, inequalities)] or [self._scores.predicting()])

    def _question(
        self, goals: list[Goal], or_no_prediction: bool, is_wanted: Callable[[Effect], bool]
    ) -> Question:
        if or_no_prediction and self._scores.refuses.any():
            goals = [*goals, Goal([self._scores.refusing()])]
        trees, effect = [self._scores.boxes], self._model.scorer.effect
        return Question(self._space, self._boxes, goals, trees, lambda row: is_wanted(effect(row)))


class _Softmax:
    """A span for one probability under softmax, approached by straight bounds.

    A rival's *lead* is its scaled raw score less the class's own. The class's log-odds against are
    the log of the summed exp of the leads. A ceiling on that is convex, so tangents close in on it.
    A floor is not: from leads that fall short, some rival's must rise, and each is a case.
    """

    def __init__(self, space: Space, scores: Scores, code: int, least: float, most: float) -> None:
        self._space, self._scores = space, scores
        model, rivals = scores.model, scores.rivals(code)
        assert model.combine is not None
        factors = model.combine.scale / np.array(model.divisors)
        # Shape (rivals, outputs): the leads as weights on the totals.
        self._leads = np.diag(factors)[rivals] - np.diag(factors)[code]
        self._is_empty = least > 1 or most < 0
        self._ceiling = _log_odds_against(least * (1 - _SOFTMAX_ERROR) - 1e-300)
        self._floor = _log_odds_against(most * (1 + _SOFTMAX_ERROR) + 1e-300)

    def goals(self) -> list[Goal]:
        if self._is_empty:
            return []
        n_rivals = len(self._leads)
        tangents = [self._above(-lead, -self._ceiling) for lead in self._leads]
        tangents = tangents if self._ceiling < math.inf else []
        no_floors = np.full(n_rivals, -np.inf)
        if self._floor == -math.inf or not n_rivals:
            return [self._goal(tangents, no_floors)]
        return self._cases(tangents, no_floors, np.zeros(n_rivals))

    def _goal(self, tangents: list[Inequality], floors: Floats) -> Goal:
        def refine(point: Point) -> list[Goal] | None:
            leads = self._leads @ self._scores.totals_at(self._space, point)
            against = np.logaddexp.reduce(leads, initial=-np.inf)
            if against > self._ceiling + 1e-9:
                shares = np.exp(leads - against)
                height = float(shares @ (leads - against)) + self._ceiling
                return [
                    self._goal([*tangents, self._above(-shares @ self._leads, -height)], floors)
                ]
            return self._cases(tangents, floors, leads) if against < self._floor - 1e-9 else None

        pairs = zip(self._leads, floors.tolist(), strict=True)
        raised = [self._above(lead, floor) for lead, floor in pairs if floor > -math.inf]
        sums = [*map(self._scores.sum, [*tangents, *raised])]
        return Goal(sums or [self._scores.predicting()], refine)

    def _cases(self, tangents: list[Inequality], floors: Floats, leads: Floats) -> list[Goal]:
        """Raised alike, the leads meet the floor at a corner. One must reach its own part of it."""
        corner = leads + (self._floor - np.logaddexp.reduce(leads))
        return [
            self._goal(tangents, np.where(is_own, np.maximum(floors, corner), floors))
            for is_own in np.eye(len(leads), dtype=bool)
        ]

    def _above(self, weights: Floats, floor: float) -> Inequality:
        error = _SOFTMAX_ERROR * (1 + abs(floor) + float(abs(weights) @ self._scores.sizes))
        return Inequality(tuple(weights.tolist()), floor - error)


def _log_odds_against(probability: float) -> float:
    if 0 < probability < 1:
        return math.log1p(-probability) - math.log(probability)
    return math.inf if probability <= 0 else -math.inf
