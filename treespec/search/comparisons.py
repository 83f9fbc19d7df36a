"""Goals on two results for one point: two models' for one row, or one model's for two rows."""

import copy
import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from treespec.model.arrays import Floats, Ints
from treespec.model.floats import first_float
from treespec.search.boxes import Boxes, TreeBoxes, overlay
from treespec.search.questions import Goal
from treespec.search.scores import EPSILON, Curve, Inequality, Scores
from treespec.search.space import Point, Space
from treespec.search.sums import Sum

# A tree of the first model and one of the second, by position. Either may stand alone.
Pairing: TypeAlias = Sequence[tuple[int | None, int | None]]

# Two trees become one unless that has over this many times their boxes.
_MOST_GROWTH = 4
# Less than a vote, yet more than the kernel's unit.
_PART_OF_A_VOTE = 2.0**-20


class Comparison:
    """Makes goals on a first and a second result.

    Besides the sums that each result must meet, a goal has their difference. That adds no demand,
    but it gives far tighter bounds: its trees are laid over each other in pairs, so that what they
    share cancels.

    Args:
        pairing: Has each tree of either side once.
    """

    def __init__(self, space: Space, first: Scores, second: Scores, pairing: Pairing) -> None:
        self.space, self.first, self.second = space, first, second
        trees: list[TreeBoxes] = []
        sources: list[tuple[Ints, Ints]] = []
        for one, other in pairing:
            for tree, *positions in self._overlaid(one, other):
                trees.append(tree)
                sources.append((positions[0], positions[1]))
        self._boxes = Boxes.of(trees)
        # For each box, the box of either side that it lies in, or -1.
        self._left, self._right = (np.concatenate(side) for side in zip(*sources, strict=True))
        orders = (
            [tree for tree in side if tree is not None] for side in zip(*pairing, strict=True)
        )
        self.is_in_order = all(order == sorted(order) for order in orders)

    def reversed(self) -> "Comparison":
        """The same, with the first result and the second exchanged."""
        turned = copy.copy(self)
        turned.first, turned.second = self.second, self.first
        turned._left, turned._right = self._right, self._left
        return turned

    def _overlaid(self, one: int | None, other: int | None) -> list[tuple[TreeBoxes, Ints, Ints]]:
        first, second = self.first.boxes, self.second.boxes
        if one is not None and other is not None:
            trees = first.tree(one), second.tree(other)
            most = _MOST_GROWTH * (len(trees[0].limits) + len(trees[1].limits))
            if (laid := overlay(self.space, *trees, most)) is not None and len(laid[1]):
                return [(laid[0], laid[1] + first.starts[one], laid[2] + second.starts[other])]
        apart = []
        if one is not None:
            own = np.arange(first.starts[one], first.starts[one + 1])
            apart.append((first.tree(one), own, np.full(len(own), -1)))
        if other is not None:
            own = np.arange(second.starts[other], second.starts[other + 1])
            apart.append((second.tree(other), np.full(len(own), -1), own))
        return apart

    def _added(self, on_first: Floats, on_second: Floats) -> Floats:
        """Values for the boxes of either side -> their total in each overlaid box."""
        return np.asarray(np.append(on_first, 0)[self._left] + np.append(on_second, 0)[self._right])

    def difference(self, one: Inequality, other: Inequality) -> Sum:
        """Met where the first result meets ``one`` and the second ``other``."""
        first, second = self.first, self.second
        values = self._added(first.values(one), second.values(other))
        floor = first.floor(one, second) + second.floor(other, first)
        return Sum(self._boxes, values, floor, one.is_strict or other.is_strict)

    def excess(self, inequality: Inequality, allows_for_order: bool = True) -> Sum:
        """Met where the left side of the inequality is greater for the first result.

        Rounded addition never reverses an order, so that takes some tree that favours the first.
        Only such trees get a margin for rounding, and equal sums stay equal. Trees that are added
        in another order get it anyway, if the caller ``allows_for_order``.
        """
        first, second = self.first, self.second
        opposite = inequality.negated()
        values = self._added(first.values(inequality), second.values(opposite))
        weights = np.array(inequality.weights)
        margin = first.error(weights, second) + second.error(weights, first)
        if inequality.on_votes and first.model.outputs.has_ordered_votes:
            margin = _PART_OF_A_VOTE
        bases = zip(inequality.weights, first.base.tolist(), second.base.tolist(), strict=True)
        leads = [
            Fraction(weight) * (Fraction(one) - Fraction(other)) for weight, one, other in bases
        ]
        floor = -sum(leads, Fraction(0))
        if max(leads) > 0 or (allows_for_order and not self.is_in_order):
            return Sum(self._boxes, values, floor - Fraction(margin), is_strict=True)
        tables = [side.votes if inequality.on_votes else side.table for side in (first, second)]
        favours_first = np.zeros(len(values), bool)
        for output in np.flatnonzero(weights):
            gains = self._added(tables[0][:, output], -tables[1][:, output])
            favours_first |= gains * np.sign(weights[output]) > 0
        return Sum(self._boxes, values + margin * favours_first, floor, is_strict=True)

    def refusals(self, code: int | None = None) -> list[Goal]:
        """The first result is a prediction, or the class at this position. The second is none."""
        first, second = self.first, self.second
        if not second.refuses.any():
            return []
        gained = self._added(-1.0 * first.refuses, 1.0 * second.refuses)
        wins = [] if code is None else map(first.sum, first.wins(code))
        sums = [Sum(self._boxes, gained, Fraction(1)), first.predicting(), second.refusing()]
        return [Goal([*sums, *wins])]

    def class_changes(
        self, code: int, to: Iterable[int] | None = None, allows_for_order: bool = True
    ) -> list[Goal]:
        """The first result is the class at this position. The second is any other class, or else
        one of those at the positions ``to``."""
        first, second, goals = self.first, self.second, []
        wins = [*map(first.sum, first.wins(code))] or [first.predicting()]
        own = second.model.outputs.class_codes.get((first.model.classes or ())[code])
        if own is None:
            return [Goal([*wins, second.predicting()])]
        for rival in second.rivals(own) if to is None else to:
            loses = second.beats(rival, own)
            sums = [*wins, *map(second.sum, [loses] if to is None else second.wins(rival))]
            same_rival = first.model.outputs.class_codes.get((second.model.classes or ())[rival])
            if same_rival is not None:
                sums.insert(
                    0, self._lost_lead(first.beats(code, same_rival), loses, allows_for_order)
                )
            goals.append(Goal(sums))
        return goals

    def _lost_lead(self, beats: Inequality, loses: Inequality, allows_for_order: bool) -> Sum:
        """Met where a class beats a rival in the first result, and loses to it in the second."""
        models = self.first.model, self.second.model
        is_ordered = [model.outputs.has_ordered_votes for model in models]
        if all(is_ordered) and beats.weights == loses.negated().weights:
            return self.excess(beats) if self.is_in_order else self.difference(beats, loses)
        is_same_rule = beats == loses.negated() and models[0].divisors == models[1].divisors
        if is_same_rule and not any(is_ordered):
            return self.excess(beats, allows_for_order)
        return self.difference(beats, loses)

    def falls(
        self, one: int | None, other: int | None, by: float = 0.0, allows_for_order: bool = True
    ) -> list[Goal]:
        """The first result is above the second by more than ``by``. They are the predicted
        numbers, or else the probabilities of the classes at these positions."""
        curves = self.first.curve(one), self.second.curve(other)
        return [_Fall(self, *curves, by, allows_for_order).goal(-math.inf, math.inf)]

    def softmax_falls(self, code: int) -> list[Goal]:
        """For one model: the class's probability is lower in the second result. Its lead on some
        rival is then lower too. The first goal asks that of them all, which is enough."""
        first = self.first
        leads = [self.excess(first.beats(code, rival)) for rival in first.rivals(code)]
        goals = [Goal([lead]) for lead in leads]
        if len(leads) > 1:
            goals.insert(0, Goal([lead._replace(is_strict=lead is leads[0]) for lead in leads]))
        return goals


class _Fall:
    """Goals for one curve to be above another, each for a range of the second's position.

    Links bend and calibrations have level stretches, so the difference that it takes in the totals
    varies. A range asks for the least that will do anywhere in it, and is halved where that fails.
    """

    def __init__(
        self, comparison: Comparison, one: Curve, other: Curve, by: float, allows_for_order: bool
    ) -> None:
        self._comparison, self._one, self._other, self._by = comparison, one, other, by
        self._allows_for_order = allows_for_order
        shapes = [_shape(curve) for curve in (one, other)]
        self._has_same_shape = shapes[0] == shapes[1]
        self._is_straight = self._has_same_shape and shapes[0][:2] == ("identity", None)
        self._ratio = _factor(other) / _factor(one)
        self._reach = float(other.scores.sizes[other.output]) * 1.01

    def goal(self, low: float, high: float) -> Goal:
        """The second position is from ``low`` to just below ``high``."""
        first, second = self._comparison.first, self._comparison.second
        sums = [self._difference(low, high)] if self._has_same_shape else []
        if low > -math.inf:
            sums.append(first.sum(self._one.from_position(self._needed(low))))
            sums.append(second.sum(self._other.from_position(low)))
        if high < math.inf:
            sums.append(second.sum(self._other.from_position(high).negated()))

        def refine(point: Point) -> list[Goal] | None:
            totals = second.totals_at(self._comparison.space, point)
            level = self._other(self._other.sign * totals[self._other.output])
            cut = first_float(lambda position: self._other(position) >= level)
            cut = max(cut, -self._reach - 1)
            if not low < cut < high:
                return None
            middle = cut / 2 + min(high, self._reach) / 2
            cuts = (
                [low, cut, middle, high] if self._by and cut < middle < high else [low, cut, high]
            )
            return [self.goal(*ends) for ends in pairwise(cuts)]

        predicting = [side.predicting() for side in (first, second) if side.refuses.any()]
        sums = [*sums, *predicting] or [first.predicting()]
        return Goal(sums, None if self._is_straight else refine)

    def _needed(self, position: float) -> float:
        """The least first position that is far enough above this second one."""
        level = self._other(position)
        return first_float(lambda own: self._one(own) - level > self._by)

    def _difference(self, low: float, high: float) -> Sum:
        comparison, rises = self._comparison, self._one.from_position(0.0)
        if self._by == 0 and _divisor_and_scale(self._one) == _divisor_and_scale(self._other):
            return comparison.excess(rises, self._allows_for_order)
        sides = comparison.first, comparison.second
        is_exact = sides[0].adds_exactly(sides[1]) and sides[1].adds_exactly(sides[0])
        if is_exact and self._is_straight and self._ratio == 1 == _factor(self._one):
            gap, is_strict = self._by, True
        else:
            gap, is_strict = self._least_gap(max(low, -self._reach), min(high, self._reach)), False
        sinks = self._other.from_position(0.0).negated()
        weights = tuple(self._ratio * weight for weight in sinks.weights)
        return comparison.difference(
            rises._replace(floor=gap, is_strict=is_strict), Inequality(weights)
        )

    def _least_gap(self, low: float, high: float) -> float:
        """A lower bound on the first position less the scaled second, in a range of the second.

        The gap is least where the link is steepest. That is at an end of the range, or for the
        sigmoid where the two results lie either side of one half.
        """
        least_with_order = -8 * EPSILON * self._reach * self._ratio
        link, calibration, _ = _shape(self._one)
        if link == "step" or calibration is not None:  # These may be as steep as they like.
            return least_with_order
        centre = first_float(lambda position: self._other(position) >= 0.5 - self._by / 2)
        positions = low, high, min(max(centre, low), high)
        gap = min(self._needed(position) - self._ratio * position for position in positions)
        noise = 64 * EPSILON * (self._reach * self._ratio + min(abs(gap), 1e300))
        if not self._is_straight:
            # The link's own rounding, as a part of the fall that is asked for.
            size = max(1.0, abs(self._other(low)), abs(self._other(high)))
            part = 16 * EPSILON * size / self._by if self._by else 1.0
            gap = gap * (1 - part) if part < 1 else 0.0
        return max(gap - noise, least_with_order)


def _shape(curve: Curve) -> tuple[object, ...]:
    """Equal for curves that are the same function of the scaled raw score."""
    model = curve.scores.model
    return (
        model.combine.link if model.combine else "identity",
        model.outputs.calibration,
        curve.sign,
    )


def _divisor_and_scale(curve: Curve) -> tuple[int, float]:
    model = curve.scores.model
    return model.divisors[curve.output], model.combine.scale if model.combine else 1.0


def _factor(curve: Curve) -> float:
    divisor, scale = _divisor_and_scale(curve)
    return scale / divisor
