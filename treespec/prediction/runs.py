"""A slice of a table as the kernels read it, copied only where it has to change."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import read_only
from treespec.model import Feature
from treespec.model.arrays import Floats
from treespec.tables.cells import MISSING

if TYPE_CHECKING:
    from treespec.tables.table import Table

# numba compiles anew for each length of tuple, so all are padded to this one.
_TUPLE_LENGTH = 32


class Runs(NamedTuple):
    """``n_runs`` stretches of float64, with NaN for missing values: one for each column, or a
    single one that holds whole rows. ``cells[i]`` is the i-th, be it in a tuple or in a matrix."""

    cells: Any
    n_runs: int

    @classmethod
    def of_matrix(cls, matrix: NDArray[Any]) -> "Runs":
        return cls(read_only(np.ascontiguousarray(matrix, np.float64)), len(matrix))

    def rows(self) -> list[list[float]]:
        """Each row's cells, where there is a run for each column."""
        rows: list[list[float]] = np.transpose(self.cells[: self.n_runs]).tolist()
        return rows


def runs_reader(table: "Table", features: Sequence[Feature]) -> Callable[[slice], Runs]:
    from treespec.tables.columns import column_reader  # A single row need not wait for pandas.

    readers = [column_reader(table, feature) for feature in features]

    def read(rows: slice) -> Runs:
        columns = [
            _as_floats(reader(rows.start, rows.stop), feature)
            for reader, feature in zip(readers, features, strict=True)
        ]
        if not 0 < len(columns) <= _TUPLE_LENGTH:
            # A tree that is one leaf tests nothing, but its rows still take a look at a cell.
            return Runs.of_matrix(np.array(columns or [np.zeros(rows.stop - rows.start)]))
        return Runs((*columns, *columns[:1] * (_TUPLE_LENGTH - len(columns))), len(columns))

    return read


def _as_floats(cells: NDArray[Any], feature: Feature) -> Floats:
    numbers = np.ascontiguousarray(cells, np.float64)
    if feature.is_category:
        numbers = np.where(cells == MISSING, np.nan, numbers)
    elif span := feature.missing_span:
        numbers = np.where((span[0] <= numbers) & (numbers <= span[1]), np.nan, numbers)
    return read_only(numbers if numbers.flags.aligned else numbers.copy())
