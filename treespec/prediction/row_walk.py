"""The scorer for a few rows: each walks down each tree on its own.

The loop is quick even as plain Python, since it reads memoryviews and not numpy's scalars. So no
small job waits for the compiler.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treespec.jit import Kernel
from treespec.prediction.flat import END, FlatTrees
from treespec.prediction.leaf_values import NodeValues

# The fields of a step, and of a tree, among the whole numbers that the kernel reads.
_STEP_FIELDS, _TREE_FIELDS = 3, 3
# Below this many trees, calling compiled code costs as much as it saves.
_FEWEST_TREES_TO_COMPILE = 4


class RowWalk:
    """Adds up one kind of ``NodeValues`` for one row at a time."""

    def __init__(self, flat: FlatTrees, values: NodeValues) -> None:
        is_end = flat.column == END
        onward = flat.onward.copy()
        onward[is_end] = values.row_of_node[onward[is_end]] * values.table.shape[1]
        bits, set_starts = flat.packed_sets()
        steps = np.stack([flat.column, onward, set_starts[flat.code_set]], axis=1)
        trees = np.stack([flat.roots[:-1], values.first_outputs, values.widths], axis=1)
        bounds = np.stack([flat.low, flat.high], axis=1)
        self._arrays = trees.ravel(), steps.ravel(), bounds.ravel(), bits, values.table.ravel()
        self._views = [array.data for array in self._arrays]
        self._base: list[float] = values.base.tolist()
        self._may_compile = len(trees) >= _FEWEST_TREES_TO_COMPILE
        self._cost = flat.plain_cost

    def totals(self, cells: Sequence[float]) -> list[float]:
        """The row's outputs. ``cells`` are as for ``FlatTrees``."""
        totals = self._base.copy()
        trees, steps, bounds, bits, table = self._views
        _walk_row.plain(trees, steps, bounds, bits, table, cells, totals)
        return totals

    def totals_of_a_lone_row(self, cells: list[float]) -> list[float]:
        """The same, for a caller who may go on asking, and must never be kept waiting."""
        compiled = _walk_row.if_ready(self._cost, self._example) if self._may_compile else None
        if compiled is None:
            return self.totals(cells)
        # One array is quicker to make and to pass than two.
        both = np.array(self._base + cells, np.float64)
        compiled(*self._arrays, both[len(self._base) :], both)
        return both[: len(self._base)].tolist()  # type: ignore[no-any-return]

    def _example(self) -> tuple[Any, ...]:
        """Arguments of the kernel's types, with no tree to walk."""
        return self._arrays[0][:0], *self._arrays[1:], np.zeros(1), np.zeros(1)


@Kernel
def _walk_row(
    trees: Any, steps: Any, bounds: Any, bits: Any, table: Any, cells: Any, totals: Any
) -> None:
    """Add to ``totals`` what each tree gives the row of ``cells``.

    Args:
        trees: For each tree, its first step, its first output and its number of outputs.
        steps: For each step, its column, its ``onward`` and the start of its set in ``bits``, or
            0. An end has, as ``onward``, the start of its values in ``table``.
        bounds: For each step, ``low`` and ``high``.
    """
    for tree in range(0, len(trees), _TREE_FIELDS):
        step = trees[tree]
        column = steps[_STEP_FIELDS * step]
        while column != END:
            cell, at = cells[column], _STEP_FIELDS * step
            passes = (bounds[2 * step] <= cell) & (cell <= bounds[2 * step + 1])
            if steps[at + 2] and passes:
                code = int(cell)
                passes = bits[steps[at + 2] + (code >> 3)] >> (code & 7) & 1 == 1
            step = steps[at + 1] + passes
            column = steps[_STEP_FIELDS * step]
        start, output = steps[_STEP_FIELDS * step + 1], trees[tree + 1]
        for offset in range(trees[tree + 2]):
            totals[output + offset] += table[start + offset]
