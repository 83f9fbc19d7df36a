"""The scorer for many small trees: every test is put to every row, 32 rows to an instruction.

Each cell is first reduced to a byte, its rank among the cuts that the trees use. A row's state in
a tree, which stands for the node that it has come to, is a byte too. Passing a test moves it to a
new state and failing leaves it as it is, so a tree with n leaves takes n - 1 passes over bytes,
which compilers turn into vector code.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, inlined
from treespec.model.arrays import Floats, Ints
from treespec.model.conditions import set_bits
from treespec.model.float_arrays import below
from treespec.model.floats import INF
from treespec.prediction.buffers import Buffers
from treespec.prediction.flat import LEAF, FlatTrees
from treespec.prediction.leaf_values import LeafValues, add_leaves

_STATES, _MOST_CUTS, _MISSING_RANK = 256, 254, 255
_BATCH = 1024
# What one pass, one slot of ranks and one step of a walk cost for each row, in nanoseconds.
_PASS_COST, _SLOT_COST, _STEP_COST = 0.033, 4.0, 1.5

_PASS = np.dtype([("slot", "u4"), ("at", "u1"), ("to", "u1"), ("first", "u1"), ("last", "u1")])


class Sweep(NamedTuple):
    """The passes of all trees. A *slot* ranks one column's cells among up to 254 of its cuts.

    Attributes:
        passes: Each moves the rows in state ``at`` to state ``to``, if their rank in ``slot`` is
            from ``first`` to ``last``.
        first_passes: Each tree's first pass, and then the number of passes.
        slot_columns, slot_sizes: Shape (slots,); each slot's column, and its number of cuts.
        cuts: Shape (slots, 256), padded with infinity.
        row_stride: How far apart two rows' cells of one column lie in a buffer.
    """

    passes: NDArray[Any]
    first_passes: NDArray[np.int64]
    slot_columns: NDArray[np.int64]
    slot_sizes: NDArray[np.int64]
    cuts: Floats
    row_stride: int = 1

    def for_rows_of(self, width: int, positions: NDArray[np.int64]) -> "Sweep":
        """As for a ``Walk``."""
        return self._replace(slot_columns=positions[self.slot_columns], row_stride=width)

    def run(self, leaves: LeafValues, buffers: Buffers, raw: Floats) -> None:
        """As for a ``Walk``."""
        ranks = np.empty((len(self.cuts) + 1, min(raw.shape[1], _BATCH)), np.uint8)
        _sweep.compiled(self, leaves, buffers.cells, raw, ranks)


def plan_sweep(flat: FlatTrees) -> tuple[Sweep, Ints, Ints] | None:
    """None if walking is faster.

    Returns:
        The sweep; the leaf step of each state, tree after tree; and each tree's start among those.
    """
    tests, sizes = np.flatnonzero(flat.column != LEAF), np.diff(flat.roots)
    # Below a split with one branch, two steps can hold the same test, which then has no one state.
    repeats_a_test = 2 * len(tests) + len(sizes) != len(flat.column)
    if not len(tests) or repeats_a_test or sizes.max() >= 2 * _STATES:
        return None
    steps, low, high = _ranges(flat, tests)
    table = np.empty(len(steps), _PASS)
    slot_columns, slot_cuts = [], []
    for slot, (passes, cuts) in enumerate(_slots(flat.column[steps], low, high)):
        table["slot"][passes] = slot
        table["first"][passes] = np.searchsorted(cuts, low[passes])
        table["last"][passes] = np.searchsorted(cuts, high[passes])
        slot_columns.append(flat.column[steps[passes[0]]])
        slot_cuts.append(cuts)
    # A walk that looks up sets of values takes twice as long over each step.
    walked = flat.usual_depths.sum() * (2 if len(flat.code_sets) > 1 else 1)
    if _PASS_COST * len(table) + _SLOT_COST * len(slot_cuts) >= _STEP_COST * walked:
        return None
    tree_of = np.repeat(np.arange(len(sizes)), sizes)
    states = _states(flat, tests, tree_of)
    table["at"], table["to"] = states[steps], states[flat.onward[steps] + 1]
    sweep = Sweep(
        table,
        first_passes=np.searchsorted(steps, flat.roots),
        slot_columns=np.array(slot_columns, np.int64),
        slot_sizes=np.array([*map(len, slot_cuts)]),
        cuts=np.array([cuts + [INF] * (_STATES - len(cuts)) for cuts in slot_cuts]),
    )
    leaves = np.flatnonzero(flat.column == LEAF)
    by_state = np.lexsort((states[leaves], tree_of[leaves]))
    return sweep, leaves[by_state], np.searchsorted(leaves, flat.roots)


def _states(flat: FlatTrees, tests: Ints, tree_of: Ints) -> Ints:
    """The state of the rows at each step: 0 at a root, and n after passing a tree's nth test."""
    own = (np.arange(len(tree_of)) - flat.roots[tree_of]) // 2
    # Rows that fail a test keep their state. Each round doubles the failures that are traced back.
    origin = np.arange(len(tree_of))
    origin[flat.onward[tests]] = tests
    for _ in range(_STATES.bit_length()):
        origin = origin[origin]
    return np.asarray(own[origin])


def _ranges(flat: FlatTrees, tests: Ints) -> tuple[Ints, Floats, Floats]:
    """Each pass's step, and the lowest and highest cell that passes.

    A test of a set of codes takes one pass for each run of consecutive codes.
    """
    runs = [_consecutive_ranges(set(set_bits(mask))) for mask in flat.code_sets]
    n_passes = np.array([len(own) or 1 for own in runs])[flat.code_set[tests]]
    steps = np.repeat(tests, n_passes)
    low, high = flat.low[steps], flat.high[steps]
    code_sets = flat.code_set[tests]
    if ends := [run for code_set in code_sets[code_sets > 0].tolist() for run in runs[code_set]]:
        has_set = flat.code_set[steps] > 0
        low[has_set], high[has_set] = np.array(ends).T
    return steps, low, high


def _consecutive_ranges(codes: set[int]) -> list[tuple[float, float]]:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    return list(zip(firsts, sorted(code for code in codes if code + 1 not in codes), strict=True))


def _slots(columns: Ints, low: Floats, high: Floats) -> Iterator[tuple[Ints, list[float]]]:
    """Each slot's passes and its cuts, which include both ends of every such pass's range."""
    # An open end needs no cut, so the other end stands in for it.
    lower = np.where(low > -INF, below(low), high)
    upper = np.where(high < INF, high, lower)
    order = np.lexsort((upper, lower, columns))
    for passes in np.split(order, np.flatnonzero(np.diff(columns[order])) + 1):
        start, cuts = 0, set[float]()
        ends = zip(lower[passes].tolist(), upper[passes].tolist(), strict=True)
        for position, pair in enumerate(ends):
            if len(cuts) + 2 > _MOST_CUTS and not cuts.issuperset(pair):
                yield passes[start:position], sorted(cuts - {INF})
                start, cuts = position, set()
            cuts.update(pair)
        yield passes[start:], sorted(cuts - {INF})


@Kernel
def _sweep(
    sweep: Sweep, leaves: LeafValues, buffers: Any, raw: Floats, ranks: NDArray[np.uint8]
) -> None:
    """Add each tree's leaves to ``raw``, for a batch of rows at a time.

    The batch's cells are ranked once, for all trees. Each tree then starts every row in state 0 and
    makes its passes, parents' tests before their children's, after which the state names a leaf.

    Args:
        buffers: The ``cells`` of ``Buffers``.
        raw: Shape (outputs, rows).
        ranks: Working memory of shape (slots + 1, a batch's rows). Its last row holds the states.
    """
    for start in range(0, raw.shape[1], ranks.shape[1]):
        size = min(ranks.shape[1], raw.shape[1] - start)
        for slot in range(len(sweep.cuts)):
            position = sweep.slot_columns[slot]
            buffer, first = (position, 0) if sweep.row_stride == 1 else (0, position)
            column = buffers[buffer][first + start * sweep.row_stride :]
            n_cuts = sweep.slot_sizes[slot]
            _rank(column, sweep.row_stride, sweep.cuts[slot], n_cuts, ranks[slot][:size])
        states = ranks[len(sweep.cuts)][:size]
        for tree in range(len(sweep.first_passes) - 1):
            for row in range(size):
                states[row] = 0
            for position in range(sweep.first_passes[tree], sweep.first_passes[tree + 1]):
                test = sweep.passes[position]
                _put_test(
                    ranks[test["slot"]], states, test["at"], test["to"], test["first"], test["last"]
                )
            add_leaves(leaves, tree, states, raw, start)


@inlined
def _rank(
    cells: Floats,
    stride: int,
    cuts: Floats,
    n_cuts: int,
    ranks: NDArray[np.uint8],
) -> None:
    """Count the cuts below each cell, by a binary search that has no branches."""
    for row in range(len(ranks)):
        cell = cells[np.uint64(row * stride)]
        rank = 0
        if n_cuts >= 16:
            for half in (128, 64, 32, 16):
                rank += half * int(cuts[(rank + half - 1) & 255] < cell)
        for half in (8, 4, 2, 1):
            rank += half * int(cuts[(rank + half - 1) & 255] < cell)
        ranks[row] = rank if cell == cell else _MISSING_RANK


@inlined
def _put_test(
    ranks: NDArray[np.uint8], states: NDArray[np.uint8], at: Any, to: Any, first: Any, last: Any
) -> None:
    change = np.uint8(at ^ to)
    for row in range(len(states)):
        moves = (states[row] == at) & (first <= ranks[row]) & (ranks[row] <= last)
        states[row] ^= change if moves else np.uint8(0)
