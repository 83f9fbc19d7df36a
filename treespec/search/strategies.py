"""The three ways to ask a question: for any row, for the cheapest, and for the highest."""

import copy
import math
from collections import deque
from collections.abc import Callable
from fractions import Fraction
from typing import TypeAlias

import numpy as np

from treespec.model import Condition
from treespec.search.boxes import Boxes, TreeBoxes
from treespec.search.questions import Answer, Found, Goal, Question
from treespec.search.running import Budget
from treespec.search.space import hull
from treespec.search.sums import BEYOND_ANY_TOTAL, Sum
from treespec.search.tasks import FIRST_ROUND, Search

# Given the inputs of one cell of a feature: what it costs to take one of them. Never below 0, and
# infinite to rule the cell out.
Cost: TypeAlias = Callable[[Condition], float]

# For each unit of the search itself, this much goes to random samples, and this much to scouts.
_SAMPLED_FRACTION, _SCOUTED_FRACTION = 1 / 8, 1 / 2


def find(question: Question, budget: Budget | None = None) -> Answer:
    """Any row that answers the question."""
    budget, work = budget or Budget(), FIRST_ROUND
    search = Search(question, is_maximising=False)
    sampler = copy.copy(search)  # They share the packed goals.
    scouts = _Scouts(search, sampler)
    while budget.left > 0 and search.has_tasks:
        is_complete = search.run(budget.part(work))
        if is_complete or search.found:
            return Answer(search.found, True)
        scouts.run(budget.part(work * _SCOUTED_FRACTION))
        if search.has_tasks:
            sampler.sample(budget.part(work * _SAMPLED_FRACTION))
        if sampler.found:
            return Answer(sampler.found, True)
        work *= 2
    return Answer(None, budget.left > 0 and search.run(budget))


def cheapest(question: Question, cost: Cost, budget: Budget | None = None) -> Answer:
    """The row whose cells cost the least in all, to within a part in 10**12 of the costliest row.

    ``cost`` is asked once about each cell that the question's boxes allow.
    """
    budget = budget or Budget()
    cost_sum = _cost_sum(question, cost)
    search = Search(question.requiring(cost_sum), is_maximising=True)
    if search.run(budget.part(FIRST_ROUND)):
        return Answer(search.found, True)
    # A low ceiling on the cost leaves little to search. So raise one step by step: the first that
    # admits any row admits the cheapest.
    costs = -cost_sum.values[cost_sum.values < 0]
    ceiling = max(costs.min(), costs.max() / 64) if len(costs) else math.inf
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
    search = Search(question, is_maximising=True)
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


class _Scouts:
    """Searches for each sum of a goal by itself, which is often far easier than for all at once.

    A sum that no row meets settles its goals. Where few rows meet it, as with a rare class, an
    answer is likely to lie near the one that is found, so ``sampler`` looks there.
    """

    def __init__(self, search: Search, sampler: Search) -> None:
        self._search, self._sampler = search, sampler
        goals = [goal for goal in search.question.goals if len(goal.sums) > 1]
        sums = {id(one): one for goal in goals for one in goal.sums}
        self._waiting: deque[tuple[Sum, Search | None]] = deque(
            (one, None) for one in sums.values()
        )

    def run(self, budget: Budget) -> None:
        open_sums = self._search.open_sums()
        while self._waiting and budget.left > 0 and self._sampler.found is None:
            one, scout = self._waiting.popleft()
            if id(one) not in open_sums:
                continue
            alone = self._search.question._replace(goals=[Goal([one])], accepts=lambda row: True)
            scout = scout or Search(alone, is_maximising=False)
            if scout.run(budget):
                self._search.rule_out(one)
                open_sums = self._search.open_sums()
            elif scout.found:
                self._sampler.sample_near(scout.found, budget)
            elif scout.has_tasks:
                self._waiting.append((one, scout))


def _cost_sum(question: Question, cost: Cost) -> Sum:
    """Minus the cost, as a tree for each feature. Neighbours that cost the same share a box."""
    trees, values = [], []
    for variable in question.space.variables:
        cells = np.unique(
            [*(c for b in question.boxes for c in variable.cells_in(b[variable.columns]))]
        )
        cells = cells.astype(np.int64)
        costs = np.array([cost(variable.condition(cell)) for cell in cells.tolist()], np.float64)
        if not (costs >= 0).all():
            raise ValueError(f"a cell of {variable.feature.name} has a cost below 0, or NaN.")
        starts = np.flatnonzero(np.append(True, (costs[1:] != costs[:-1]) | (np.diff(cells) > 1)))
        columns = np.arange(variable.columns.start, variable.columns.stop)
        trees.append(TreeBoxes(columns, hull(variable.limits_of_cells(cells), starts)))
        values.append(np.where(costs[starts] < math.inf, -costs[starts], np.nan))
    return Sum(Boxes.of(trees), np.concatenate([[], *values]), -BEYOND_ANY_TOTAL)
