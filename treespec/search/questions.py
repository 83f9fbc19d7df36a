"""A question for the search, and its answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Region, Value
from treespec.prediction.cases import Row, example_value
from treespec.search.boxes import Boxes, TreeBoxes
from treespec.search.space import Box, Point, Space
from treespec.search.sums import Sum


class Goal(NamedTuple):
    """One way for a row to be an answer: it then reaches the floor of each of ``sums``.

    Where the sums only approximate a curved condition, ``refine`` takes a point that was refused,
    and may give goals that together have every answer of this one, but not that point.
    """

    sums: Sequence[Sum]
    refine: "Callable[[Point], list[Goal] | None] | None" = None


class Question(NamedTuple):
    """Is there a row in one of ``boxes`` that ``accepts`` takes?

    Attributes:
        goals: Every such row meets at least one.
        trees: ``accepts`` answers alike for rows that reach the same boxes of these.
    """

    space: Space
    boxes: Sequence[Box]
    goals: Sequence[Goal]
    trees: Sequence[Boxes]
    accepts: Callable[[Row], bool]

    def row_at(self, point: Point) -> Row:
        cells = zip(self.space.variables, point.tolist(), strict=True)
        return {v.feature.name: example_value(v.condition(cell)) for v, cell in cells}

    def among(self, columns: Mapping[str, NDArray[Any]]) -> "Question":
        """The same question, of a table's rows alone. ``columns`` are as ``read_column`` gives
        them, and leave the other features free."""
        variables = [v for v in self.space.variables if v.feature.name in columns]
        limits = [v.limits_of_cells(v.cells_of(columns[v.feature.name])) for v in variables]
        tested = np.concatenate([np.r_[variable.columns] for variable in variables])
        rows = Boxes.of([TreeBoxes(tested, np.concatenate(limits, axis=1))])
        return self.requiring(Sum(rows, np.zeros(len(rows.limits)), is_partial=True))

    def requiring(self, extra: Sum) -> "Question":
        """The same question, with a further sum put first in every goal."""

        def extended(goal: Goal) -> Goal:
            def refine(point: Point) -> list[Goal] | None:
                finer = goal.refine(point) if goal.refine else None
                return finer and [*map(extended, finer)]

            return Goal([extra, *goal.sums], refine)

        return self._replace(goals=[*map(extended, self.goals)])


class Found(NamedTuple):
    """A point that ``accepts`` took, and the box that it was found in."""

    question: Question
    point: Point
    box: Box

    @property
    def cells(self) -> list[Condition]:
        """For each feature, the inputs of the point's cell. Any row within them is an answer."""
        pairs = zip(self.question.space.variables, self.point.tolist(), strict=True)
        return [variable.condition(cell) for variable, cell in pairs]

    @property
    def region(self) -> Region:
        """A wider region of answers: the rows that reach the same leaves."""
        return self.question.space.region_around(self.point, self.same_leaves())

    def same_leaves(self) -> Box:
        space, box = self.question.space, self.box.copy()
        point = space.box_at(self.point)
        for trees in self.question.trees:
            trees.narrow_to(box, trees.holding(space, point))
        return box

    def row(self, value: Callable[[Condition], Value | None] = example_value) -> Row:
        return {cell.feature.name: value(cell) for cell in self.cells}


class Answer(NamedTuple):
    """If it ``is_complete``, the search has proven that there is no row, where none was found, or
    that none is cheaper. Otherwise its budget ran out first."""

    found: Found | None
    is_complete: bool
