"""Running a model's trees over a table, a slice at a time, on a pool of threads."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import in_parallel
from treespec.model import Feature, Model
from treespec.scoring.flat import END, FlatTrees
from treespec.scoring.payloads import Payload, make_payload
from treespec.scoring.sweeping import plan_sweep, run_sweep
from treespec.scoring.walking import plan_walk, run_walk
from treespec.tables import Table
from treespec.tables.cells import MISSING
from treespec.tables.columns import column_reader

Floats = NDArray[np.float64]

_SLICE_CELLS = 1 << 19
_STEPS_FOR_A_THREAD = 400_000
_TYPICAL_DEPTH = 8


class Engine:
    """The faster of the two kernels for one model."""

    def __init__(self, model: Model, flat: FlatTrees) -> None:
        self._features = model.used_features
        self._steps_per_row = len(model.trees) * _TYPICAL_DEPTH
        nodes = np.array([step[4] if step[0] == END else 0 for step in flat.steps])
        self._kernel: Callable[[Payload, Floats, Floats, int], None]
        if planned := plan_sweep(flat):
            self._kernel = partial(run_sweep, planned[0])
            self._ends = [nodes[steps] for steps in planned[1]]
        else:
            self._kernel = partial(run_walk, plan_walk(flat))
            self._ends = np.split(nodes, flat.roots[1:-1])

    def payload(self, node_values: Callable[[int], Floats], outputs: Sequence[int]) -> Payload:
        return make_payload(self._ends, node_values, outputs)

    def totals(self, payload: Payload, base: Floats, cells: Floats, all_rows: int = 1) -> Floats:
        """``base`` plus the payload, as (outputs, rows), for a slice of ``all_rows``."""
        raw = np.empty((len(base), len(cells)))
        raw[:] = base[:, None]
        self._kernel(payload, cells, raw, all_rows * self._steps_per_row)
        return raw

    def run(
        self,
        table: Table,
        payload: Payload,
        base: Floats,
        deliver: Callable[[slice, Floats], None],
        threads: int,
    ) -> None:
        """Call ``deliver`` with each slice of rows and its ``totals``."""
        n_rows, read = len(table), _slice_reader(table, self._features)
        threads = max(1, min(threads, n_rows * self._steps_per_row // _STEPS_FOR_A_THREAD))
        longest = max(64, _SLICE_CELLS // (len(self._features) + len(base) + 4))
        n_slices = max(1, -(-n_rows // (longest * threads))) * threads
        size = max(1, -(-n_rows // n_slices))

        def score(start: int) -> None:
            rows = slice(start, min(start + size, n_rows))
            deliver(rows, self.totals(payload, base, read(rows), n_rows))

        in_parallel(score, range(0, n_rows, size), threads)


def _slice_reader(table: Table, features: Sequence[Feature]) -> Callable[[slice], Floats]:
    """A function from a slice of rows to their cells, (rows, features), with NaN for gaps."""
    matrix = table.matrix
    is_plain = not any(feature.is_category or feature.missing_range for feature in features)
    if matrix is not None and is_plain and len(features) == matrix.shape[1] > 0:
        layout: Any = "C" if matrix.flags.c_contiguous else "F"
        return lambda rows: np.asarray(matrix[rows], np.float64, order=layout)
    readers = [column_reader(table, feature) for feature in features]

    def read(rows: slice) -> Floats:
        # A tree that is one leaf tests nothing, but its rows still take a first look at a cell.
        cells = np.empty((max(1, len(features)), rows.stop - rows.start))
        for feature, reader, column in zip(features, readers, cells, strict=False):
            column[:] = reader(rows.start, rows.stop)
            if feature.is_category:
                column[column == MISSING] = np.nan
            elif span := feature.missing_span:
                column[(span[0] <= column) & (column <= span[1])] = np.nan
        return cells.T

    return read
