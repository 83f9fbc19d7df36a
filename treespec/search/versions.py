"""Questions about what two models give the same row."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from treespec.model import Feature, Model, Region
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row
from treespec.search.comparisons import Comparison, Pairing
from treespec.search.layout import leaves_within
from treespec.search.questions import Found, Goal, Question
from treespec.search.running import Budget
from treespec.search.scores import Inequality, Scores
from treespec.search.space import Space
from treespec.search.strategies import highest
from treespec.search.sums import BEYOND_ANY_TOTAL, Sum

# The rises and falls of each score share the work. With many classes it grows instead.
_MOST_SHARES = 6


class Largest(NamedTuple):
    """The largest change found in a raw score, after its scale, and a proven ceiling on all."""

    found: Found
    output: int
    old: float
    new: float
    ceiling: float


class Versions:
    """Two models on shared ``features``. ``pairing`` says which of their trees are most alike."""

    def __init__(
        self, old: Model, new: Model, features: Iterable[Feature], pairing: Pairing
    ) -> None:
        self._models = old, new
        self.space = space = Space.of(features, [m.scorer.forest.branches for m in (old, new)])
        sides = [Scores(m.guarded, leaves_within(m, space, space.whole)) for m in (old, new)]
        forward = Comparison(self.space, sides[0], sides[1], pairing)
        self._comparisons = forward, forward.reversed()
        self._sides = sides

    @property
    def order_may_matter(self) -> bool:
        """Whether trees have changed places, and their sum may round differently for it."""
        is_exact = all(side.adds_exactly() for side in self._sides)
        return not (self._comparisons[0].is_in_order or is_exact)

    def decision_changes(
        self,
        differ: Callable[[Decision, Decision], bool],
        tolerance: float,
        allows_for_order: bool = True,
    ) -> Question:
        """Does some row get another class, a number that moves by over ``tolerance``, or a
        prediction from only one model? ``differ`` says just that of two decisions."""
        (old, new), forward = self._models, self._comparisons[0]
        goals = [goal for comparison in self._comparisons for goal in comparison.refusals()]
        if old.classes is not None and new.classes is not None:
            for code in range(len(old.classes)):
                goals += forward.class_changes(code, allows_for_order=allows_for_order)
        elif old.classes is None and new.classes is None:
            for one in self._comparisons:
                goals += one.falls(None, None, tolerance, allows_for_order)
        else:
            goals.append(Goal([side.predicting() for side in self._sides]))

        def accepts(row: Row) -> bool:
            return differ(old.scorer.effect(row)[0], new.scorer.effect(row)[0])

        return self._question(goals, accepts)

    def probability_shifts(self, tolerance: float) -> Question:
        """For models of the same classes: does some probability move by over ``tolerance``?"""
        old, new = self._models
        codes, goals = range(len(old.classes or ())), list[Goal]()
        for one in self._comparisons:
            if not any(side.is_softmax for side in self._sides):
                goals += [goal for code in codes for goal in one.falls(code, code, tolerance)]
            elif all(side.is_softmax for side in self._sides):
                # Under softmax no probability moves by over half the largest move of a score.
                gains = (
                    self._gain(one, code, 2 * tolerance * (1 - 1e-9) - 1e-12) for code in codes
                )
                goals += [Goal([gain]) for gain in gains]
        goals = goals or [Goal([side.predicting() for side in self._sides])]

        def accepts(row: Row) -> bool:
            pairs = zip(old.scorer.effect(row)[1], new.scorer.effect(row)[1], strict=False)
            return any(abs(was - now) > tolerance for was, now in pairs)

        return self._question(goals, accepts)

    @staticmethod
    def _gain(comparison: Comparison, output: int, floor: float) -> Sum:
        """Met where a scaled raw score is higher in the first result by at least ``floor``."""
        one, other = _scaled(comparison.first, output), _scaled(comparison.second, output)
        return comparison.difference(
            one._replace(floor=floor), other.negated()._replace(is_strict=False)
        )

    def largest_change(self, work: float, within: Region | None = None) -> Largest | None:
        """Over the rows that both predict, or those of them ``within`` a region of whole cells.
        None if their scores are not of one kind, or the work is too little to find a row."""
        old, new = self._models
        if _kind_of_score(old) != _kind_of_score(new):
            return None
        # Two probabilities that add up to 1 change by the same amount.
        is_mirrored = _kind_of_score(old)[0] == "identity" and old.outputs.width == 2
        outputs = range(1 if is_mirrored else 0, old.outputs.width)
        predicting = [side.predicting() for side in self._sides if side.refuses.any()]
        cases = [(comparison, output) for output in outputs for comparison in self._comparisons]
        best: Largest | None = None
        ceiling = Fraction(0)
        for comparison, output in cases:
            gain = self._gain(comparison, output, 0.0)
            # The floor was minus the bases and the margin for rounding.
            goal = Goal([gain._replace(floor=-BEYOND_ANY_TOTAL), *predicting])
            share = Budget(work / min(len(cases), _MOST_SHARES))
            question = self._question([goal], lambda row: True)
            found, most = highest(question._replace(boxes=[self.space.box_of(within or ())]), share)
            if most is not None:
                ceiling = max(ceiling, most - gain.floor)
            if found is not None:
                was, now = (self._score(side, found, output) for side in self._sides)
                if best is None or abs(now - was) > abs(best.new - best.old):
                    best = Largest(found, output, was, now, 0.0)
        return best and best._replace(ceiling=max(float(ceiling), abs(best.new - best.old)))

    def _score(self, side: Scores, found: Found, output: int) -> float:
        total = side.totals_at(self.space, found.point)[output]
        combine = side.model.combine
        return total / side.model.divisors[output] * (combine.scale if combine else 1)

    def _question(self, goals: list[Goal], accepts: Callable[[Row], bool]) -> Question:
        trees = [side.boxes for side in self._sides]
        return Question(self.space, [self.space.whole], goals, trees, accepts)


def _kind_of_score(model: Model) -> tuple[object, ...]:
    outputs = model.outputs
    return model.combine.link if model.combine else "identity", model.classes, outputs.width


def _scaled(scores: Scores, output: int) -> Inequality:
    model = scores.model
    factor = (model.combine.scale if model.combine else 1) / model.divisors[output]
    return Inequality(tuple(factor * (own == output) for own in range(scores.width)))
