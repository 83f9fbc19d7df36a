"""A question for the search, and the three ways to ask it: any row, the cheapest, the highest.

The kernel's sums are rounded outwards, so it misses no row, but may offer one that falls just
short. Each is therefore put to ``predict``. If that refuses it, the search goes on without all the
rows that reach the same leaves.
"""

import copy
import math
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Region, Value
from treespec.prediction.cases import Row, example_value
from treespec.search.boxes import Boxes, TreeBoxes
from treespec.search.running import Budget, Run
from treespec.search.space import Box, Point, Space, hull
from treespec.search.sums import Packed, Sum

# Given the inputs of one cell of a feature: what it costs to take one of them. Never below 0, and
# infinite to rule the cell out.
Cost: TypeAlias = Callable[[Condition], float]

# What the steps in Python count for: in all, and for each box.
_STEP_WORK, _WORK_PER_BOX = 200_000, 20
_FIRST_ROUND, _ROUND_GROWTH = 20_000_000, 8
_WORK_PER_SAMPLED_WORK, _MOST_KEPT_GOALS = 8, 8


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


def find(question: Question, budget: Budget | None = None) -> Answer:
    """Any row that answers the question."""
    budget, work = budget or Budget(), _FIRST_ROUND
    search = _Search(question, is_maximising=False)
    sampler = copy.copy(search)  # They share the packed goals.
    while budget.left > 0 and search.has_tasks:
        is_complete = search.run(budget.part(work))
        if is_complete or search.found:
            return Answer(search.found, True)
        sampler.sample(budget.part(work // _WORK_PER_SAMPLED_WORK + 1))
        if sampler.found:
            return Answer(sampler.found, True)
        work *= 2
    return Answer(None, budget.left > 0 and search.run(budget))


def cheapest(question: Question, cost: Cost, budget: Budget | None = None) -> Answer:
    """The row whose cells cost the least in all, to within a part in 10**12 of the dearest row.

    ``cost`` is asked once about each cell that the question's boxes allow.
    """
    budget = budget or Budget()
    costs = _cost_sum(question, cost)
    search = _Search(question.requiring(costs), is_maximising=True)
    if search.run(budget.part(_FIRST_ROUND)):
        return Answer(search.found, True)
    # A low ceiling on the cost leaves little to search, and the first that has a row has the best.
    prices = -costs.values[costs.values < 0]
    ceiling = max(prices.min(), prices.max() / 64) if len(prices) else math.inf
    if search.found is None:
        search.is_maximising = False
        if search.run(budget) and search.found is None:
            return Answer(None, True)
        search.is_maximising = True
    first = search.found
    while first is not None and budget.left > 0:
        found, to_beat = search.found, search.to_beat
        assert to_beat is not None
        is_last = ceiling >= -to_beat
        search.restart(to_beat if is_last else Fraction(-ceiling))
        is_complete = search.run(budget)
        if is_last or search.found is not found or not is_complete:
            return Answer(search.found, is_complete)
        search.to_beat, ceiling = to_beat, ceiling * 1.5
    return Answer(first, False)


def highest(question: Question, budget: Budget) -> tuple[Found | None, Fraction | None]:
    """The best row found for the first sum of any goal, and a proven ceiling on that sum. The
    ceiling is None if there is no row at all."""
    search = _Search(question, is_maximising=True)
    work = budget.left // 8
    while True:
        if search.run(budget.part(work)):
            return search.found, search.to_beat
        if search.found or budget.left <= 0 or not search.has_tasks or not work:
            break
    search.improve_nearby(budget.part(budget.left // 3))
    ceiling, lowest = search.first_bounds()
    while budget.left > 0:
        best, found = search.to_beat, search.found
        floor = lowest if best is None else best
        # The higher a trial ceiling, the sooner it is proven, so they come down step by step.
        trial = floor + (ceiling - floor) * Fraction(4, 5)
        search.restart(trial)
        if not search.run(budget):
            break
        if search.found is not found:
            return search.found, search.to_beat
        search.to_beat, ceiling = best, trial
    return search.found, ceiling


class _Task:
    """One goal in one box."""

    def __init__(self, goal: Goal, box: Box, packed: Packed | None = None) -> None:
        self.goal, self.box, self.packed = goal, box, packed
        self.run: Run | None = None


class _Search:
    """Works through the tasks in rounds, so that a hard one does not starve an easy one.

    Attributes:
        to_beat: The first sum must be above this. It rises with each row that is found.
    """

    def __init__(self, question: Question, is_maximising: bool) -> None:
        self.question, self.is_maximising = question, is_maximising
        self.found: Found | None = None
        self._packed: dict[int, Packed] = {}
        self._boxes = [box for box in question.boxes if not question.space.is_empty(box)]
        self._random = random.Random(0)
        self.restart(None)

    def restart(self, to_beat: Fraction | None) -> None:
        self.to_beat = to_beat
        self._tasks = [_Task(goal, box) for goal in self.question.goals for box in self._boxes]
        self._has_given_up = False

    @property
    def has_tasks(self) -> bool:
        return bool(self._tasks)

    def sample(self, budget: Budget) -> None:
        """A depth-first search can spend long in a corner that has no row, while there are many
        elsewhere. So look briefly around random points of listed values."""
        while self.found is None and budget.left > 0:
            box, point = self._random.choice(self._boxes), []
            for variable in self.question.space.variables:
                cells = variable.cells_in(box[variable.columns])
                usual = cells[cells < (len(variable.feature.values) or variable.missing_cell)]
                point.append(
                    (usual if len(usual) else cells)[self._random.randrange(len(usual) or 1)]
                )
            self._search_around(np.array(point, np.int64), box, 1 / 2, budget)

    def improve_nearby(self, budget: Budget) -> None:
        """Likewise around the best row so far, for a better one."""
        while self.found is not None and budget.left > 0:
            self._search_around(self.found.point, self.found.box, 1 / 3, budget)

    def _search_around(self, point: Point, box: Box, free_share: float, budget: Budget) -> None:
        """Some features, drawn by lot, are free within the box. The others keep to the point."""
        space = self.question.space
        part = space.box_at(point)
        for variable in self._random.sample(space.variables, math.ceil(len(point) * free_share)):
            part[variable.columns] = box[variable.columns]
        self._tasks = [_Task(goal, part) for goal in self.question.goals]
        self._random.shuffle(self._tasks)
        self.run(budget.part(_FIRST_ROUND // 10))
        self.found = self.found and self.found._replace(box=box)

    def first_bounds(self) -> tuple[Fraction, Fraction]:
        """Bounds from above and from below on the first sum, which need no search."""
        packs = [Packed(self.question.space, goal.sums[:1]) for goal in self.question.goals]
        most = max(packed.highest[0] * packed.units[0] for packed in packs)
        return most, min(packed.floors[0] * packed.units[0] for packed in packs)

    def run(self, budget: Budget) -> bool:
        """Search on. True if the tasks are all done; it also stops at a row unless maximising."""
        work = _FIRST_ROUND
        while self._tasks and budget.left > 0:
            pending, self._tasks = self._tasks[::-1], []
            while pending and budget.left > 0:
                task = pending.pop()
                share = budget.part(work) if pending or self._tasks else budget
                successors = self._work_on(task, share)
                if successors is None:
                    self._tasks.append(task)
                else:
                    pending += successors[::-1]
                if self.found is not None and not self.is_maximising:
                    self._tasks += pending[::-1]
                    return False
            self._tasks += pending[::-1]
            work *= _ROUND_GROWTH
        return not (self._tasks or self._has_given_up)

    def _work_on(self, task: _Task, budget: Budget) -> list[_Task] | None:
        """The tasks that replace this one, or None if it is to go on later."""
        question, packed = self.question, self._pack(task, budget)
        if packed.is_hopeless:
            return []
        run = task.run = task.run or Run(packed, task.box)
        while True:
            if self.to_beat is not None:
                floor = min(math.floor(self.to_beat / packed.units[0]), packed.highest[0]) + 1
                run.floors[0] = max(int(run.floors[0]), floor)
            if (solution := run.next_solution(budget)) is None:
                if not run.is_exhausted and budget.left <= 0:
                    return None
                self._has_given_up |= not run.is_exhausted
                return []
            variables = question.space.variables
            point = np.array([v.cells_in(solution[v.columns])[0] for v in variables], np.int64)
            candidate = Found(question, point, task.box)
            budget.spend(_STEP_WORK)
            if not question.accepts(question.row_at(point)):
                return self._without(candidate, task, budget)
            self.found, self.to_beat = candidate, run.first_total * packed.units[0]
            if not self.is_maximising:
                return None

    def _pack(self, task: _Task, budget: Budget) -> Packed:
        goal = task.goal
        task.packed = task.packed or self._packed.get(id(goal))
        if task.packed is None:
            task.packed = Packed(self.question.space, goal.sums)
            budget.spend(_STEP_WORK + _WORK_PER_BOX * _n_boxes(one.boxes for one in goal.sums))
            # The question's own goals are met again, in other boxes and after restarts.
            is_own = any(goal is own for own in self.question.goals)
            if is_own and len(self._packed) < _MOST_KEPT_GOALS:
                self._packed[id(goal)] = task.packed
        if task.run is None:
            budget.spend(_STEP_WORK // 2)
        return task.packed

    def _without(self, refused: Found, task: _Task, budget: Budget) -> list[_Task]:
        budget.spend(5 * _STEP_WORK + _WORK_PER_BOX * _n_boxes(self.question.trees))
        if task.goal.refine and (finer := task.goal.refine(refused.point)) is not None:
            return [_Task(goal, task.box) for goal in finer]
        pieces = self.question.space.outside(task.box, refused.same_leaves())
        return [_Task(task.goal, piece, task.packed) for piece in pieces]


def _n_boxes(some: Iterable[Boxes]) -> int:
    return sum(len(boxes.limits) for boxes in some)


def _cost_sum(question: Question, cost: Cost) -> Sum:
    """Minus the cost, as a tree for each feature. Neighbours that cost the same share a box."""
    trees, values = [], []
    for variable in question.space.variables:
        cells = np.unique(
            [*(c for b in question.boxes for c in variable.cells_in(b[variable.columns]))]
        )
        cells = cells.astype(np.int64)
        prices = np.array([cost(variable.condition(cell)) for cell in cells.tolist()], np.float64)
        if not (prices >= 0).all():
            raise ValueError(f"a cell of {variable.feature.name} has a cost below 0, or NaN.")
        starts = np.flatnonzero(np.append(True, (prices[1:] != prices[:-1]) | (np.diff(cells) > 1)))
        columns = np.arange(variable.columns.start, variable.columns.stop)
        trees.append(TreeBoxes(columns, hull(variable.limits_of_cells(cells), starts)))
        values.append(np.where(prices[starts] < math.inf, -prices[starts], np.nan))
    lowest = -(Fraction(2) ** 2000)
    return Sum(Boxes.of(trees), np.concatenate([[], *values]), lowest)
