"""Running a model's trees over a table, a slice at a time, on a pool of threads."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from treespec.jit import in_parallel
from treespec.model import Model
from treespec.model.arrays import Floats, Ints
from treespec.prediction.buffers import Buffers, buffer_reader
from treespec.prediction.flat import LEAF, FlatTrees
from treespec.prediction.leaf_values import LeafValues, NodeValues
from treespec.prediction.row_walk import RowWalk
from treespec.prediction.sweeping import Sweep, plan_sweep
from treespec.prediction.walking import Walk, is_worth_compiling, plan_walk

if TYPE_CHECKING:
    from treespec.tables.table import Table

_SLICE_CELLS = 1 << 20
_STEPS_FOR_A_THREAD = 400_000
_TYPICAL_DEPTH = 8


class TreeSum:
    """Values to add up over the trees. Each kernel's form of them is made on first use."""

    def __init__(self, engine: "Engine", values: NodeValues) -> None:
        self._engine, self.values = engine, values

    @cached_property
    def row_walk(self) -> RowWalk:
        return RowWalk(self._engine.flat, self.values, len(self._engine.features))

    @cached_property
    def leaves(self) -> LeafValues:
        _, nodes, first_leaves = self._engine.planned
        return LeafValues.at_leaves(self.values, nodes, first_leaves)


class Engine:
    """The fastest of the three kernels for one model and table."""

    def __init__(self, model: Model, flat: FlatTrees) -> None:
        self.features, self._names, self.flat = model.used_features, list(model.features), flat
        self._steps_per_row = len(model.trees) * _TYPICAL_DEPTH

    @cached_property
    def planned(self) -> tuple[Sweep | Walk, Ints, Ints]:
        """The plan for batches, the node of each of its leaves, and each tree's first leaf."""
        flat = self.flat
        nodes = np.where(flat.column == LEAF, flat.onward, 0)
        if (sweep := plan_sweep(flat)) is None:
            return plan_walk(flat), nodes, flat.roots
        plan, leaf_steps, first_leaves = sweep
        return plan, nodes[leaf_steps], first_leaves

    def run(
        self,
        table: "Table",
        tree_sum: TreeSum,
        deliver: Callable[[slice, Floats], None],
        threads: int,
    ) -> None:
        """Call ``deliver`` with each slice of rows, and its totals as (outputs, rows)."""
        n_rows, base = len(table), tree_sum.values.base
        if not is_worth_compiling(n_rows * self.flat.plain_cost):
            cells = buffer_reader(table, self.features)(slice(0, n_rows)).rows()
            totals = np.array([*map(tree_sum.row_walk.totals, cells)]).reshape(n_rows, len(base))
            deliver(slice(0, n_rows), totals.T)
            return
        plan, read = self._reader(table)
        leaves = tree_sum.leaves
        threads = max(1, min(threads, n_rows * self._steps_per_row // _STEPS_FOR_A_THREAD))
        longest = max(64, _SLICE_CELLS // (max(len(self.features), plan.row_stride) + len(base)))
        n_slices = max(1, math.ceil(n_rows / (longest * threads))) * threads
        size = max(1, math.ceil(n_rows / n_slices))

        def score(start: int) -> None:
            rows = slice(start, min(start + size, n_rows))
            raw = np.empty((len(base), rows.stop - start))
            raw[:] = base[:, None]
            plan.run(leaves, read(rows), raw)
            deliver(rows, raw)

        in_parallel(score, range(0, n_rows, size), threads)

    def _reader(self, table: "Table") -> tuple[Sweep | Walk, Callable[[slice], Buffers]]:
        matrix = table.matrix
        if matrix is not None and matrix.flags.c_contiguous and (plan := self._plan_for_matrix):
            return plan, lambda rows: Buffers.of_matrix(matrix[rows].reshape(1, -1))
        return self.planned[0], buffer_reader(table, self.features)

    @cached_property
    def _plan_for_matrix(self) -> Sweep | Walk | None:
        """An array's rows can be read as they lie, if they need no change and are not too wide."""
        is_plain = all(f.is_plain_number for f in self.features)
        if not is_plain or not 1 < len(self._names) <= 8 * len(self.features):
            return None
        position_of = {name: position for position, name in enumerate(self._names)}
        positions = np.array([position_of[feature.name] for feature in self.features])
        return self.planned[0].for_rows_of(len(self._names), positions)
