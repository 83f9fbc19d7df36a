"""One search of one box: the kernel's memory, and the budget that it draws on."""

from typing import Any

import numpy as np

from treespec.search.kernel.loop import advance
from treespec.search.kernel.state import (
    ALL_VARIABLES,
    BIT_SLOTS,
    DEPTH,
    EXHAUSTED,
    FOUND,
    FULL,
    WORK,
    Scratch,
    Stack,
)
from treespec.search.space import Box, tidied
from treespec.search.sums import Packed

# A unit of work is about one box looked at. This many take some ten seconds.
USUAL_WORK = 5_000_000_000
# In plain Python, this many units take about one of jit's steps.
WORK_PER_STEP = 4
_PLAIN_SLICE, _COMPILED_SLICE = 40_000, 50_000_000
_FIRST_DEPTH = 32
# The stack may take 1 GiB.
_MOST_STACK_NUMBERS = 2**28


class Budget:
    """The work that is left. It is counted, not timed, so that every machine answers alike."""

    def __init__(self, work: float = USUAL_WORK, whole: "Budget | None" = None) -> None:
        self.left, self._whole = int(min(work, 2**62)), whole

    @classmethod
    def for_effort(cls, effort: float) -> "Budget":
        """A multiple of the usual budget."""
        return cls(effort * USUAL_WORK)

    def part(self, work: float) -> "Budget":
        """At most ``work`` of what is left. What that spends is spent here too."""
        return Budget(min(work, self.left), self)

    def spend(self, work: int) -> None:
        self.left -= work
        if self._whole is not None:
            self._whole.spend(work)


class Run:
    """Looks in a box for points that reach the floors.

    Attributes:
        floors: Shape (sums,). They may be raised between calls of ``next_solution``.
        is_exhausted: Whether it is proven that no further point reaches them.
    """

    def __init__(self, packed: Packed, box: Box) -> None:
        self._problem = packed.problem
        n_sums, n_columns, size = len(packed.floors), len(box), len(packed.pool)
        n_variables = len(packed.problem.first_columns) - 1
        self.floors = np.array(packed.floors, np.int64)
        self.is_exhausted = False
        self._stack = stack = Stack(
            nodes=np.zeros((_FIRST_DEPTH, 4), np.int64),
            domains=np.zeros((_FIRST_DEPTH, n_columns, 3), np.int32),
            settled=np.zeros((_FIRST_DEPTH, n_sums), np.int64),
            pool=np.empty(4 * size, np.int32),
            floors=self.floors,
            counters=np.zeros(7, np.int64),
        )
        stack.nodes[0] = 0, size, 0, ALL_VARIABLES
        stack.domains[0], stack.settled[0], stack.pool[:size] = box, packed.constants, packed.pool
        self._scratch = Scratch(
            solution=np.zeros((n_columns, 3), np.int32),
            slack=np.zeros(n_sums, np.int64),
            weights=np.zeros(n_sums),
            upward=np.zeros(n_sums, np.int64),
            downward=np.zeros(n_sums, np.int64),
            rises=np.zeros((packed.n_edges, n_sums), np.int64),
            falls=np.zeros((packed.n_edges, n_sums), np.int64),
            is_edge=np.zeros(packed.n_edges, bool),
            all_falls=np.zeros((n_columns, n_sums), np.int64),
            bit_losses=np.zeros((n_columns * BIT_SLOTS, n_sums), np.int64),
            has_loss=np.zeros(n_variables, bool),
            changed=np.zeros(n_variables, np.int32),
        )
        self._node_work = 4 * size

    def next_solution(self, budget: Budget) -> Box | None:
        """A box of points that reach the floors. None once the box or the budget is exhausted."""
        counters = self._stack.counters
        while budget.left > 0:
            before = int(counters[WORK])
            status = self._advance(before, budget.left)
            budget.spend(int(counters[WORK]) - before)
            if status == FOUND:
                return tidied(self._scratch.solution.copy())
            if status == EXHAUSTED or (status == FULL and not self._enlarge()):
                self.is_exhausted = status == EXHAUSTED
                break
        return None

    @property
    def first_total(self) -> int:
        """What the first sum comes to in the latest solution."""
        return int(self.floors[0] + self._scratch.slack[0])

    def _advance(self, done: int, left: int) -> int:
        """A slice of the work. Slices let Ctrl-C through, and a small search end uncompiled."""
        parts: tuple[Any, Any, Any] = self._problem, self._stack, self._scratch
        # The first node alone may be too much for plain Python.
        advance.expect(self._node_work // WORK_PER_STEP)
        if advance.is_worth_compiling(0):
            return advance.compiled(*parts, done + min(left, _COMPILED_SLICE))
        views = [part._make(array.data for array in part) for part in parts]
        status = advance.plain(views[0], views[1], views[2], done + min(left, _PLAIN_SLICE))
        advance.is_worth_compiling((int(self._stack.counters[WORK]) - done) // WORK_PER_STEP)
        return status

    def _enlarge(self) -> bool:
        """Double whatever is full. False if that would take too much memory."""
        stack = self._stack
        is_too_deep = stack.counters[DEPTH] + 1 == len(stack.nodes)
        names = ("nodes", "domains", "settled") if is_too_deep else ("pool",)
        if 2 * max(getattr(stack, name).size for name in names) > _MOST_STACK_NUMBERS:
            return False
        for name in names:
            old = getattr(stack, name)
            new = np.empty((2 * len(old), *old.shape[1:]), old.dtype)
            new[: len(old)] = old
            self._stack = self._stack._replace(**{name: new})
        return True
