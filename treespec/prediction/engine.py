"""Running a model's trees over a table, a slice at a time, on a pool of threads."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from treespec.jit import in_parallel
from treespec.model import Model
from treespec.prediction.flat import END, FlatTrees
from treespec.prediction.payloads import Floats, Payload, make_payload
from treespec.prediction.runs import Runs, runs_reader
from treespec.prediction.sweeping import Sweep, plan_sweep
from treespec.prediction.walking import Walk, plan_walk
from treespec.tables import Table

_SLICE_CELLS = 1 << 20
_STEPS_FOR_A_THREAD = 400_000
_TYPICAL_DEPTH = 8


class Engine:
    """The faster of the two kernels for one model."""

    def __init__(self, model: Model, flat: FlatTrees) -> None:
        self._features, self._names = model.used_features, list(model.features)
        self._steps_per_row = len(model.trees) * _TYPICAL_DEPTH
        nodes = np.array([step[4] if step[0] == END else 0 for step in flat.steps])
        self._plan: Sweep | Walk
        if planned := plan_sweep(flat):
            self._plan, self._ends = planned[0], [nodes[steps] for steps in planned[1]]
        else:
            self._plan, self._ends = plan_walk(flat), np.split(nodes, flat.roots[1:-1])

    def payload(self, node_values: Callable[[int], Floats], outputs: Sequence[int]) -> Payload:
        return make_payload(self._ends, node_values, outputs)

    def totals_of_one(self, payload: Payload, base: Floats, cells: Sequence[float]) -> Floats:
        """``base`` plus the payload, as (outputs, 1)."""
        raw = base[:, None].copy()
        runs = Runs.of_matrix(np.array(cells or [0], np.float64)[:, None])
        self._plan.run(payload, runs, raw, self._steps_per_row)
        return raw

    def run(
        self,
        table: Table,
        payload: Payload,
        base: Floats,
        deliver: Callable[[slice, Floats], None],
        threads: int,
    ) -> None:
        """Call ``deliver`` with each slice of rows, and its totals as (outputs, rows)."""
        n_rows, (plan, read) = len(table), self._reader(table)
        work = n_rows * self._steps_per_row
        threads = max(1, min(threads, work // _STEPS_FOR_A_THREAD))
        longest = max(64, _SLICE_CELLS // (max(len(self._features), plan.row_stride) + len(base)))
        n_slices = max(1, -(-n_rows // (longest * threads))) * threads
        size = max(1, -(-n_rows // n_slices))

        def score(start: int) -> None:
            rows = slice(start, min(start + size, n_rows))
            raw = np.empty((len(base), rows.stop - start))
            raw[:] = base[:, None]
            plan.run(payload, read(rows), raw, work)
            deliver(rows, raw)

        in_parallel(score, range(0, n_rows, size), threads)

    def _reader(self, table: Table) -> tuple[Sweep | Walk, Callable[[slice], Runs]]:
        matrix = table.matrix
        if matrix is not None and matrix.flags.c_contiguous and (plan := self._plan_for_matrix):
            return plan, lambda rows: Runs.of_matrix(matrix[rows].reshape(1, -1))
        return self._plan, runs_reader(table, self._features)

    @cached_property
    def _plan_for_matrix(self) -> Sweep | Walk | None:
        """An array's rows can be read as they lie, if they need no change and are not too wide."""
        is_plain = not any(f.is_category or f.missing_range for f in self._features)
        if not is_plain or not 1 < len(self._names) <= 8 * len(self._features):
            return None
        position_of = {name: position for position, name in enumerate(self._names)}
        positions = np.array([position_of[feature.name] for feature in self._features])
        return self._plan.for_rows_of(len(self._names), positions)
