"""Running a model's trees over a table, a slice at a time, on a pool of threads."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from treespec.jit import in_parallel
from treespec.model import Model
from treespec.model.arrays import Floats, Ints
from treespec.prediction.flat import END, FlatTrees
from treespec.prediction.leaf_values import LeafValues, NodeValues
from treespec.prediction.row_walk import RowWalk
from treespec.prediction.runs import Runs, runs_reader
from treespec.prediction.sweeping import Sweep, plan_sweep
from treespec.prediction.walking import Walk, is_worth_compiling, plan_walk

if TYPE_CHECKING:
    from treespec.tables.table import Table

_SLICE_CELLS = 1 << 20
_STEPS_FOR_A_THREAD = 400_000
_TYPICAL_DEPTH = 8


class Job:
    """Something to add up over the trees, in the form that each kernel needs, made on first use."""

    def __init__(self, engine: "Engine", values: NodeValues) -> None:
        self._engine, self.values = engine, values

    @cached_property
    def row_walk(self) -> RowWalk:
        return RowWalk(self._engine.flat, self.values, len(self._engine.features))

    @cached_property
    def leaves(self) -> LeafValues:
        _, nodes, first_ends = self._engine.planned
        return LeafValues.at_ends(self.values, nodes, first_ends)


class Engine:
    """The fastest of the three kernels for one model and table."""

    def __init__(self, model: Model, flat: FlatTrees) -> None:
        self.features, self._names, self.flat = model.used_features, list(model.features), flat
        self._steps_per_row = len(model.trees) * _TYPICAL_DEPTH

    @cached_property
    def planned(self) -> tuple[Sweep | Walk, Ints, Ints]:
        """The plan for batches, the node at each of its ends, and each tree's first end."""
        flat = self.flat
        nodes = np.where(flat.column == END, flat.onward, 0)
        if (sweep := plan_sweep(flat)) is None:
            return plan_walk(flat), nodes, flat.roots
        plan, ends = sweep
        return plan, nodes[np.concatenate(ends)], np.cumsum([0, *map(len, ends)])

    def run(
        self, table: "Table", job: Job, deliver: Callable[[slice, Floats], None], threads: int
    ) -> None:
        """Call ``deliver`` with each slice of rows, and its totals as (outputs, rows)."""
        n_rows, base = len(table), job.values.base
        if not is_worth_compiling(n_rows * self.flat.plain_cost):
            cells = runs_reader(table, self.features)(slice(0, n_rows)).rows()
            totals = np.array([*map(job.row_walk.totals, cells)]).reshape(n_rows, len(base))
            deliver(slice(0, n_rows), totals.T)
            return
        (plan, read), leaves = self._reader(table), job.leaves
        threads = max(1, min(threads, n_rows * self._steps_per_row // _STEPS_FOR_A_THREAD))
        longest = max(64, _SLICE_CELLS // (max(len(self.features), plan.row_stride) + len(base)))
        n_slices = max(1, -(-n_rows // (longest * threads))) * threads
        size = max(1, -(-n_rows // n_slices))

        def score(start: int) -> None:
            rows = slice(start, min(start + size, n_rows))
            raw = np.empty((len(base), rows.stop - start))
            raw[:] = base[:, None]
            plan.run(leaves, read(rows), raw)
            deliver(rows, raw)

        in_parallel(score, range(0, n_rows, size), threads)

    def _reader(self, table: "Table") -> tuple[Sweep | Walk, Callable[[slice], Runs]]:
        matrix = table.matrix
        if matrix is not None and matrix.flags.c_contiguous and (plan := self._plan_for_matrix):
            return plan, lambda rows: Runs.of_matrix(matrix[rows].reshape(1, -1))
        return self.planned[0], runs_reader(table, self.features)

    @cached_property
    def _plan_for_matrix(self) -> Sweep | Walk | None:
        """An array's rows can be read as they lie, if they need no change and are not too wide."""
        is_plain = all(f.is_plain_number for f in self.features)
        if not is_plain or not 1 < len(self._names) <= 8 * len(self.features):
            return None
        position_of = {name: position for position, name in enumerate(self._names)}
        positions = np.array([position_of[feature.name] for feature in self.features])
        return self.planned[0].for_rows_of(len(self._names), positions)
