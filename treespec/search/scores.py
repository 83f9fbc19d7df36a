"""What a model decides, as inequalities on the totals of its trees."""

import math
import sys
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treespec.model import Model
from treespec.model.arrays import Floats, Forest, Ints
from treespec.model.floats import first_float
from treespec.prediction import leaf_values
from treespec.prediction.links import argmax, divided, linked
from treespec.search.boxes import Boxes
from treespec.search.space import Point, Space
from treespec.search.sums import BEYOND_ANY_TOTAL, SUM_BITS, Sum, unit_exponent

LARGEST = sys.float_info.max
EPSILON = sys.float_info.epsilon
# Under ties: earliest, this many first votes are marked with their order. Later ones may all tie.
_MARKED_VOTES = 30


class Inequality(NamedTuple):
    """``weights @ totals >= floor``, or ``>`` if it ``is_strict``.

    The totals are what ``predict`` gets by adding the base and the leaves, before it divides them.
    ``on_votes`` means the votes instead: the classes that the leaves name, where a single tree
    decides by those or ties go by their order.
    """

    weights: tuple[float, ...]
    floor: float = 0.0
    is_strict: bool = False
    on_votes: bool = False

    def negated(self) -> "Inequality":
        weights = tuple(-weight for weight in self.weights)
        return Inequality(weights, -self.floor, not self.is_strict, self.on_votes)


class Leaves(NamedTuple):
    """A model's trees as boxes, with what each adds to the totals.

    Attributes:
        table, votes: Shape (boxes, outputs); NaN where there is no prediction.
        cutoff: Where one total decides between two classes, the least at which the second wins.
    """

    boxes: Boxes
    table: Floats
    votes: Floats
    cutoff: float | None

    @classmethod
    def of(cls, model: Model, forest: Forest, boxes: Boxes, nodes: Ints) -> "Leaves":
        """``nodes`` has the node of ``forest`` at which each box's rows stop."""
        values = leaf_values.scores(model, forest)
        table = votes = values.table[values.row_of_node[nodes]]
        if model.outputs.has_class_trees:
            own, table = table, np.zeros((len(nodes), model.outputs.width))
            firsts, widths = (a[boxes.tree_of_box] for a in (values.first_outputs, values.widths))
            for offset in range(own.shape[1]):
                some = np.flatnonzero(widths > offset)
                table[some, firsts[some] + offset] = own[some, offset]
            table[np.isnan(own[:, 0])] = np.nan
            votes = table
        if model.combine is None and model.classes is not None:
            labels = leaf_values.labels(model, forest)
            votes = 0 * table + (
                labels.table[labels.row_of_node[nodes]] == np.arange(table.shape[1])
            )
        return cls(boxes, table, votes, _cutoff(model))

    def take(self, boxes: Boxes, positions: Ints) -> "Leaves":
        """The leaves at these positions, in other boxes."""
        table = self.table.take(positions, 0)
        votes = table if self.votes is self.table else self.votes.take(positions, 0)
        return Leaves(boxes, table, votes, self.cutoff)


class Scores:
    """Turns what is asked of a model's totals into sums over its leaves."""

    def __init__(self, model: Model, leaves: Leaves) -> None:
        self.model = model
        self.boxes, self.table, self.votes, self._cutoff = leaves
        self.width = model.outputs.width
        self.base = np.array((model.combine and model.combine.base) or np.zeros(self.width))
        self.refuses = np.isnan(self.table[:, 0])

    def on(self, boxes: Boxes) -> "Scores":
        """The same leaves in other boxes."""
        return Scores(self.model, Leaves(boxes, self.table, self.votes, self._cutoff))

    @property
    def is_softmax(self) -> bool:
        return self.model.combine is not None and self.model.combine.link == "softmax"

    @cached_property
    def sizes(self) -> Floats:
        """Shape (outputs,): a bound on the size of each total, and of each step towards it."""
        sizes = np.maximum.reduceat(np.fmax(abs(self.table), 0), self.boxes.starts[:-1])
        with np.errstate(over="ignore"):
            return np.asarray(np.minimum(sizes.sum(axis=0) + abs(self.base), LARGEST))

    def adds_exactly(self, beside: "Scores | None" = None) -> bool:
        """Whether no addition ever rounds, as with votes, and the kernel can hold each number."""
        sizes = np.append(self.sizes, [] if beside is None else beside.sizes)
        exponent = unit_exponent(sizes, SUM_BITS - 2)
        with np.errstate(under="ignore"):
            return all(
                np.array_equal(np.ldexp(np.rint(np.ldexp(some, -exponent)), exponent), some, True)
                for some in (self.base, self.table[:64], self.table)
            )

    def error(self, weights: Iterable[float], beside: "Scores | None" = None) -> float:
        """A bound on how far rounding can move ``weights @ totals``."""
        sizes = abs(np.array([*weights]))
        if {*sizes.tolist()} <= {0, 1} and self.adds_exactly(beside):
            return 0.0
        return float((self.boxes.n_trees + 8) * EPSILON * self.sizes @ sizes) + math.ulp(0)

    def values(self, inequality: Inequality) -> Floats:
        """Shape (boxes,): what each box adds to the left side."""
        table = self.votes if inequality.on_votes else self.table
        values = 0 * table[:, 0]
        for output, weight in enumerate(inequality.weights):
            if weight:
                values += weight * table[:, output]
        return values

    def floor(self, inequality: Inequality, beside: "Scores | None" = None) -> Fraction:
        """What the boxes' values must add up to, or the inequality fails however sums round."""
        if inequality.on_votes:
            return Fraction(inequality.floor)
        pairs = zip(inequality.weights, self.base.tolist(), strict=True)
        base = sum(Fraction(weight) * Fraction(start) for weight, start in pairs)
        return _exact(inequality.floor) - base - Fraction(self.error(inequality.weights, beside))

    def sum(self, inequality: Inequality) -> Sum:
        """Met by every row that gets a prediction and meets the inequality."""
        values, is_strict = self.values(inequality), inequality.is_strict
        if inequality.on_votes and self.model.outputs.has_ordered_votes:
            # Each vote gains a fraction that outweighs all later ones, and so settles ties.
            trees = self.boxes.tree_of_box
            values *= 1 + np.where(trees < _MARKED_VOTES, np.ldexp(0.5, -trees.clip(0, 99)), 0)
            is_strict = self.boxes.n_trees <= _MARKED_VOTES
        return Sum(self.boxes, values, self.floor(inequality), is_strict)

    def predicting(self) -> Sum:
        """Met by the rows that get a prediction."""
        return Sum(self.boxes, 0 * self.table[:, 0])

    def refusing(self) -> Sum:
        """Met by the rows that get none."""
        return Sum(self.boxes, self.refuses.astype(np.float64), Fraction(1))

    def totals_at(self, space: Space, point: Point) -> list[float]:
        added = self.table[self.boxes.holding(space, space.box_at(point))]
        return list(np.cumsum(np.vstack([self.base, added]), axis=0)[-1].tolist())

    def beats(self, one: int, other: int) -> Inequality:
        """That the class at position ``one`` wins against the one at ``other``."""
        model = self.model
        if self._cutoff is not None:
            second_wins = self.at_least(self.width - 1, self._cutoff)
            return second_wins if one == 1 else second_wins.negated()
        weights = [0.0] * self.width
        # Where the classes have as many trees each, as they nearly always do, these are 1 and -1.
        weights[one], weights[other] = 1.0, -model.divisors[one] / model.divisors[other]
        if model.combine is None:
            return Inequality(tuple(weights), is_strict=True, on_votes=True)
        if model.outputs.has_ordered_votes:
            return Inequality(tuple(weights), on_votes=True)
        wins_ties = (one > other) == (model.combine.ties == "last")
        return Inequality(tuple(weights), is_strict=not wins_ties)

    def wins(self, code: int) -> list[Inequality]:
        """All of these hold where the class at this position is predicted."""
        return [self.beats(code, other) for other in self.rivals(code)]

    def rivals(self, code: int) -> list[int]:
        return [other for other in range(len(self.model.classes or ())) if other != code]

    def at_least(self, output: int, total: float) -> Inequality:
        return Inequality(tuple(float(own == output) for own in range(self.width)), total)

    def curve(self, code: int | None) -> "Curve":
        """How the predicted number, or the probability of a class, depends on one total. Under
        softmax it depends on all of them, and has no curve."""
        outputs = self.model.outputs
        has_one_total = outputs.is_binary_score or outputs.calibration is not None
        output = self.width - 1 if has_one_total or code is None else code

        def measure(total: float) -> float:
            totals = [total * (own == output) for own in range(self.width)]
            with np.errstate(all="ignore"):
                return float(linked(self.model, divided(self.model, totals))[code or 0])

        return Curve(self, output, -1 if has_one_total and code == 0 else 1, measure)


class Curve(NamedTuple):
    """A measure that never falls as its *position* rises: one total, times ``sign``."""

    scores: Scores
    output: int
    sign: int
    of_total: Callable[[float], float]

    def __call__(self, position: float) -> float:
        return self.of_total(self.sign * position)

    def from_position(self, position: float) -> Inequality:
        """That the position is at least this."""
        inequality = self.scores.at_least(self.output, position)
        return inequality._replace(weights=tuple(self.sign * w for w in inequality.weights))

    def passes(self, test: Callable[[float], bool]) -> Inequality:
        """That the measure passes a test which, once passed, all greater measures pass."""
        return self.from_position(first_float(lambda position: test(self(position))))


def _cutoff(model: Model) -> float | None:
    outputs = model.outputs
    if not outputs.is_binary_score and outputs.calibration is None:
        return None

    def second_wins(total: float) -> bool:
        raw = divided(model, [total] * outputs.width)
        with np.errstate(all="ignore"):
            return bool(argmax(model, raw, may_abstain=False) == 1)

    return first_float(second_wins)


def _exact(number: float) -> Fraction:
    if math.isfinite(number):
        return Fraction(number)
    return BEYOND_ANY_TOTAL if number > 0 else -BEYOND_ANY_TOTAL
