"""The scorer for a few rows: each walks down each tree on its own.

The loop is quick even as plain Python, since it reads memoryviews and not numpy's scalars. So no
small job waits for the compiler.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from treespec.jit import Kernel
from treespec.prediction.flat import LEAF, FlatTrees, pack_sets
from treespec.prediction.leaf_values import NodeValues

# A step takes this many entries of ``steps``, and as many of ``bounds``, so one index serves both.
_STEP_SIZE, _TREE_SIZE = 3, 3
_NO_COLUMN = 2**32 - 1
# Below this many trees, calling compiled code costs as much as it saves.
_FEWEST_TREES_TO_COMPILE = 4


class RowWalk:
    """Adds up one kind of ``NodeValues`` for one row of ``n_cells`` at a time."""

    def __init__(self, flat: FlatTrees, values: NodeValues, n_cells: int) -> None:
        is_leaf = flat.column == LEAF
        onward = flat.onward * _STEP_SIZE
        onward[is_leaf] = values.row_of_node[flat.onward[is_leaf]] * values.table.shape[1]
        bits, set_starts = pack_sets(flat.code_sets)
        steps = [np.where(is_leaf, _NO_COLUMN, flat.column), onward, set_starts[flat.code_set]]
        trees = [flat.roots[:-1] * _STEP_SIZE, n_cells + values.first_outputs, values.widths]
        # Unsigned indexes spare the compiled loop its checks for negative ones.
        self._arrays = (
            np.stack(trees, axis=1).astype(np.uint32).ravel(),
            np.stack(steps, axis=1).astype(np.uint32).ravel(),
            np.stack([flat.low, flat.high, flat.high], axis=1).ravel(),
            bits,
            values.table.ravel(),
        )
        self._views = [array.data for array in self._arrays]
        self._base: list[float] = values.base.tolist()
        self._n_cells, self._cost = n_cells, flat.plain_cost
        self._pack = struct.Struct(f"{n_cells + len(self._base)}d").pack
        self._unpack = struct.Struct(f"{8 * n_cells}x{len(self._base)}d").unpack
        self._may_compile = len(flat.full_depths) >= _FEWEST_TREES_TO_COMPILE

    def totals(self, cells: Sequence[float]) -> Sequence[float]:
        """The row's outputs. ``cells`` are as for ``FlatTrees``."""
        row = [*cells[: self._n_cells], *self._base]
        trees, steps, bounds, bits, table = self._views
        _walk_row.plain(trees, steps, bounds, bits, table, row)
        return row[self._n_cells :]

    def totals_of_a_lone_row(self, cells: Sequence[float]) -> Sequence[float]:
        """The same, for a caller who may go on asking, and must never be kept waiting."""
        compiled = _walk_row.if_ready(self._cost, self._example) if self._may_compile else None
        if compiled is None:
            return self.totals(cells)
        # struct makes and reads a few floats several times as fast as numpy does.
        row = bytearray(self._pack(*cells, *self._base))
        trees, steps, bounds, bits, table = self._arrays
        compiled(trees, steps, bounds, bits, table, np.frombuffer(row))
        return self._unpack(row)

    def _example(self) -> tuple[Any, ...]:
        """Arguments of the kernel's types, with no tree to walk."""
        return self._arrays[0][:0], *self._arrays[1:], np.zeros(1)


@Kernel
def _walk_row(trees: Any, steps: Any, bounds: Any, bits: Any, table: Any, row: Any) -> None:
    """Send one row down each tree, and add what its leaves give.

    Args:
        trees: For each tree, its first step, its first output in ``row``, and how many it has.
        steps: For each step, its column, its ``onward`` and the start of its set in ``bits``, or
            0. A leaf has, as ``onward``, the start of its values in ``table``.
        bounds: For each step, ``low``, ``high`` and a spare.
        row: The row's cells, and then its outputs.
    """
    for tree in range(0, len(trees), _TREE_SIZE):
        step = trees[tree] + 0  # The sum has the type that later steps have.
        column = steps[step]
        while column != _NO_COLUMN:
            cell = row[column]
            passes = (bounds[step] <= cell) & (cell <= bounds[step + 1])
            if steps[step + 2] and passes:
                code = int(cell)
                passes = bits[steps[step + 2] + (code >> 3)] >> (code & 7) & 1 == 1
            step = steps[step + 1] + _STEP_SIZE * passes
            column = steps[step]
        start, output = steps[step + 1], trees[tree + 1]
        for offset in range(trees[tree + 2]):
            row[output + offset] += table[start + offset]
