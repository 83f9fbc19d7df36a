"""The scorer for many small trees: every test is put to every row, 32 rows to an instruction.

Each cell is first reduced to a byte, its rank among the cuts that the trees use. A row's state in
a tree, which stands for the node that it has come to, is a byte too. Passing a test moves it to a
new state and failing leaves it as it is, so a tree with n leaves takes n - 1 passes over bytes,
which compilers turn into vector code.
"""

from bisect import bisect_left
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, inlined
from treespec.model.arrays import Floats
from treespec.model.conditions import set_bits
from treespec.model.floats import INF, below
from treespec.prediction.buffers import Buffers
from treespec.prediction.flat import LEAF, FlatTrees
from treespec.prediction.leaf_values import LeafValues, add_leaves

_STATES, _MOST_CUTS, _MISSING_RANK = 256, 254, 255
_BATCH = 1024
# What one pass, one slot of ranks and one step of a walk cost for each row, in nanoseconds.
_PASS_COST, _SLOT_COST, _STEP_COST = 0.033, 4.0, 1.5

_PASS = np.dtype([("slot", "u4"), ("at", "u1"), ("to", "u1"), ("first", "u1"), ("last", "u1")])
_Span = tuple[int, float, float]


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


def plan_sweep(flat: FlatTrees) -> tuple[Sweep, list[list[int]]] | None:
    """The sweep, and for each tree the leaf step of each state; None if walking is faster."""
    if max(np.diff(flat.roots)) >= 2 * _STATES:
        return None
    passes: list[tuple[_Span, int, int]] = []
    first_passes, all_leaf_steps = [0], []
    columns = (flat.column, flat.low, flat.high, flat.code_set, flat.onward)
    steps = list(zip(*(column.tolist() for column in columns), strict=True))
    code_ranges = [_consecutive_ranges(set(set_bits(mask))) for mask in flat.code_sets]
    for root in flat.roots[:-1].tolist():
        leaf_steps, pending = [0], [(root, 0)]
        while pending:
            step, state = pending.pop()
            column, low, high, code_set, fails = steps[step]
            if column == LEAF:
                leaf_steps[state] = step
                continue
            spans = code_ranges[code_set] or [(low, high)]
            passes += [((column, *span), state, len(leaf_steps)) for span in spans]
            pending += [(fails, state), (fails + 1, len(leaf_steps))]
            leaf_steps.append(0)
        first_passes.append(len(passes))
        all_leaf_steps.append(leaf_steps)
    slots, slot_of = _slots({span for span, _, _ in passes})
    # A walk that looks up sets of values takes twice as long over each step.
    walked = flat.usual_depths.sum() * (2 if len(flat.code_sets) > 1 else 1)
    if _PASS_COST * len(passes) + _SLOT_COST * len(slots) >= _STEP_COST * walked:
        return None
    table = np.empty(len(passes), _PASS)
    for position, (span, at, to) in enumerate(passes):
        cuts = slots[slot_of[span]][1]
        first, last = bisect_left(cuts, span[1]), bisect_left(cuts, span[2])
        table[position] = slot_of[span], at, to, first, last
    padded = np.array([cuts + [INF] * (_STATES - len(cuts)) for _, cuts in slots])
    slot_columns, sizes = np.array([(column, len(cuts)) for column, cuts in slots]).T.copy()
    return Sweep(table, np.array(first_passes), slot_columns, sizes, padded), all_leaf_steps


def _consecutive_ranges(codes: set[int]) -> list[tuple[float, float]]:
    firsts = sorted(code for code in codes if code - 1 not in codes)
    return list(zip(firsts, sorted(code for code in codes if code + 1 not in codes), strict=True))


def _slots(spans: set[_Span]) -> tuple[list[tuple[int, list[float]]], dict[_Span, int]]:
    """Share the spans out among slots, so that both ends of each are cuts of its slot."""
    slots: list[tuple[int, set[float]]] = []
    slot_of = {}

    def cuts_of(span: _Span) -> list[float]:
        _, low, high = span
        cuts = [below(low)] if low > -INF else []
        return [*cuts, high] if high < INF else cuts

    for span in sorted(spans, key=lambda span: (span[0], cuts_of(span))):
        if not slots or slots[-1][0] != span[0] or len(slots[-1][1]) + 2 > _MOST_CUTS:
            slots.append((span[0], set()))
        slots[-1][1].update(cuts_of(span))
        slot_of[span] = len(slots) - 1
    return [(column, sorted(cuts)) for column, cuts in slots], slot_of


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
