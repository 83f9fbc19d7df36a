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


class Buffers(NamedTuple):
    """Contiguous float64 arrays, with NaN for missing values.

    There is one for each column, or a single one that holds whole rows.

    Attributes:
        cells: The arrays, as a tuple or as the rows of a matrix. A tuple has padding at its end.
        n_buffers: How many of them are real.
    """

    cells: Any
    n_buffers: int

    @classmethod
    def of_matrix(cls, matrix: NDArray[Any]) -> "Buffers":
        return cls(read_only(np.ascontiguousarray(matrix, np.float64)), len(matrix))

    def rows(self) -> list[list[float]]:
        """Each row's cells, where there is a buffer for each column."""
        rows: list[list[float]] = np.transpose(self.cells[: self.n_buffers]).tolist()
        return rows


def buffer_reader(table: "Table", features: Sequence[Feature]) -> Callable[[slice], Buffers]:
    """A function from a slice of the table's rows to a buffer for each of ``features``."""
    from treespec.tables.columns import column_reader  # A single row need not wait for pandas.

    readers = [column_reader(table, feature) for feature in features]

    def read(rows: slice) -> Buffers:
        columns = [
            _as_floats(reader(rows.start, rows.stop), feature)
            for reader, feature in zip(readers, features, strict=True)
        ]
        if not 0 < len(columns) <= _TUPLE_LENGTH:
            # A tree that is one leaf tests nothing, but its rows still take a look at a cell.
            return Buffers.of_matrix(np.array(columns or [np.zeros(rows.stop - rows.start)]))
        return Buffers((*columns, *columns[:1] * (_TUPLE_LENGTH - len(columns))), len(columns))

    return read


def _as_floats(cells: NDArray[Any], feature: Feature) -> Floats:
    numbers = np.ascontiguousarray(cells, np.float64)
    if feature.is_category:
        numbers = np.where(cells == MISSING, np.nan, numbers)
    elif span := feature.missing_span:
        numbers = np.where((span[0] <= numbers) & (numbers <= span[1]), np.nan, numbers)
    return read_only(numbers if numbers.flags.aligned else numbers.copy())
