"""The work on one question: each of its goals in each of its boxes.

The kernel's sums are rounded outwards, so it misses no row, but may offer one that falls just
short. Each is therefore put to ``predict``. If that refuses it, the search goes on without all the
rows that reach the same leaves.
"""

import math
import random
from collections.abc import Iterable
from fractions import Fraction

import numpy as np

from treespec.search.boxes import Boxes
from treespec.search.questions import Found, Goal, Question
from treespec.search.running import Budget, Run
from treespec.search.space import Box, Point
from treespec.search.sums import Packed, Sum

# The work that a step in Python is charged, and what it is charged more for each box.
_STEP_WORK, _WORK_PER_BOX = 200_000, 20
FIRST_ROUND, _ROUND_GROWTH = 20_000_000, 8
_MOST_KEPT_GOALS, _N_SAMPLES_NEAR = 8, 16


class _Task:
    """One goal in one box."""

    def __init__(self, goal: Goal, box: Box, packed: Packed | None = None) -> None:
        self.goal, self.box, self.packed = goal, box, packed
        self.run: Run | None = None


class Search:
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

    def open_sums(self) -> set[int]:
        """The ``id`` of each sum in a goal that is not yet settled."""
        return {id(one) for task in self._tasks for one in task.goal.sums}

    def rule_out(self, one: Sum) -> None:
        """Drop the goals that have a sum which no row meets."""
        self._tasks = [task for task in self._tasks if id(one) not in map(id, task.goal.sums)]

    def sample(self, budget: Budget) -> None:
        """A depth-first search can spend long in a corner that has no row, while there are many
        elsewhere. So look briefly around random points of listed values."""
        while self.found is None and budget.left > 0:
            box, point = self._random.choice(self._boxes), []
            for variable in self.question.space.variables:
                cells = variable.cells_in(box[variable.columns])
                usual = cells[cells < (len(variable.feature.values) or variable.missing_cell)]
                point.append(self._random.choice((usual if len(usual) else cells[:1]).tolist()))
            self._search_around(np.array(point, np.int64), box, 1 / 2, budget)

    def sample_near(self, start: Found, budget: Budget) -> None:
        """Likewise, a few times, around a row that meets a part of some goal."""
        for _ in range(_N_SAMPLES_NEAR):
            if self.found is None and budget.left > 0:
                self._search_around(start.point, start.box, 1 / 2, budget)

    def improve_nearby(self, budget: Budget) -> None:
        """Likewise around the best row so far, for a better one."""
        while self.found is not None and budget.left > 0:
            self._search_around(self.found.point, self.found.box, 1 / 3, budget)

    def _search_around(self, point: Point, box: Box, free_fraction: float, budget: Budget) -> None:
        """Search with a random part of the features free within the box, and the rest fixed."""
        space = self.question.space
        part = space.box_at(point)
        for variable in self._random.sample(space.variables, math.ceil(len(point) * free_fraction)):
            part[variable.columns] = box[variable.columns]
        self._tasks = [_Task(goal, part) for goal in self.question.goals]
        self._random.shuffle(self._tasks)
        self.run(budget.part(FIRST_ROUND // 10))
        self.found = self.found and self.found._replace(box=box)

    def first_bounds(self) -> tuple[Fraction, Fraction]:
        """Bounds from above and from below on the first sum, which need no search."""
        packs = [Packed(self.question.space, goal.sums[:1]) for goal in self.question.goals]
        most = max(packed.highest[0] * packed.units[0] for packed in packs)
        return most, min(packed.floors[0] * packed.units[0] for packed in packs)

    def run(self, budget: Budget) -> bool:
        """Search on. True if the tasks are all done; it also stops at a row unless maximising."""
        work = FIRST_ROUND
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
            point = question.space.first_point(solution)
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
        """Tasks that cover this one, but for a row that ``predict`` has refused."""
        budget.spend(5 * _STEP_WORK + _WORK_PER_BOX * _n_boxes(self.question.trees))
        if task.goal.refine and (finer := task.goal.refine(refused.point)) is not None:
            return [_Task(goal, task.box) for goal in finer]
        pieces = self.question.space.outside(task.box, refused.same_leaves())
        return [_Task(task.goal, piece, task.packed) for piece in pieces]


def _n_boxes(some: Iterable[Boxes]) -> int:
    return sum(len(boxes.limits) for boxes in some)
