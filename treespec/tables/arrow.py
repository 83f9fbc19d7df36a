"""Parquet files, and Arrow and Polars tables -> tables."""

import importlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.tables.names import matched_names
from treespec.tables.options import ReadOptions
from treespec.tables.table import Table

_PART_CELLS = 1 << 18


def arrow_table(data: Any) -> Table:
    """Take anything that offers Arrow's stream interface."""
    with _pyarrow(f"the {type(data).__name__}") as pyarrow:
        return Table(_frame(pyarrow.table(data), pyarrow))


class ParquetFile:
    """The counterpart of ``RowFile``. Its cells are typed, and are taken as a frame's are."""

    separator, decimal = ",", None

    def __init__(
        self, stream: IO[bytes], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        self._source, self._missing_words = source, options.missing_words
        with _pyarrow(source) as pyarrow:
            self._file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        self.header = _own_names(self._file.schema_arrow.names)
        self.names = matched_names(self.header, expected, is_text=False)

    def whole(self) -> Table:
        with _pyarrow(self._source) as pyarrow:
            return self._table(_frame(self._file.read(), pyarrow), 0)

    def parts(self, names: Collection[str]) -> Iterator[tuple[Table, list[Any]]]:
        """Tables that have the named columns, each with its rows as tuples of text."""
        first_row = 0
        with _pyarrow(self._source) as pyarrow:
            for batch in self._file.iter_batches(_PART_CELLS // (len(self.names) + 1) + 1):
                frame = _frame(batch, pyarrow)
                texts = [_as_text(column) for _, column in frame.items()]
                yield self._table(frame, first_row), list(zip(*texts, strict=True))
                first_row += len(frame)

    def _table(self, frame: pd.DataFrame, first_row: int) -> Table:
        frame.columns = pd.Index(self.names)
        return Table(frame, self._source, missing_words=self._missing_words, first_row=first_row)


@contextmanager
def _pyarrow(source: str) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError(f"reading {source} needs pyarrow: pip install pyarrow") from None
    # Until pandas has registered its types, pyarrow gives a period as a bare ordinal.
    importlib.import_module("pandas.core.arrays.arrow.extension_types")
    try:
        yield pyarrow
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise DataError(
            f"{source} cannot be read as a table: {brief(str(error))}. Export it again."
        ) from None


def _as_text(column: "pd.Series[Any]") -> list[str]:
    texts: list[str]
    if column.dtype.kind in "mM":  # pandas leaves out the time of day where all are midnight.
        texts = column.astype(str).tolist()
    elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        texts = _number_texts(column.to_numpy())
    else:
        texts = list(map(str, column.tolist()))
    for row in np.flatnonzero(column.isna()).tolist():
        texts[row] = ""
    return texts


def _number_texts(numbers: NDArray[Any]) -> list[str]:
    """Each different number is spelled once. Comparing their bits keeps -0.0 apart from 0.0."""
    indexes, bits = pd.factorize(numbers.view(f"i{numbers.itemsize}"))
    distinct = bits.view(numbers.dtype)
    # As a Python float, a float32 would show more digits than it holds.
    spelled = distinct.astype(str) if numbers.itemsize < 8 else list(map(str, distinct.tolist()))
    return list(np.array(spelled, object)[indexes].tolist())


def _own_names(names: list[str]) -> list[str]:
    """pandas saves an unnamed index as a column, which is not the user's."""
    return [name for name in names if not name.startswith("__index_level_")]


def _frame(table: Any, pyarrow: Any) -> pd.DataFrame:
    if (names := _own_names(table.schema.names)) != table.schema.names:
        table = table.select(names)
    for position, field in enumerate(table.schema):
        # Polars numbers its categories without a sign, which older pyarrow cannot convert.
        kind = field.type
        if pyarrow.types.is_dictionary(kind) and pyarrow.types.is_unsigned_integer(kind.index_type):
            signed = pyarrow.dictionary(pyarrow.int32(), kind.value_type, kind.ordered)
            table = table.set_column(position, field.name, table.column(position).cast(signed))
    # Whole numbers beside missing values would become floats, and long ones would lose digits.
    nullable = {column.type for column in table.columns if column.null_count}
    exact = {kind: pd.ArrowDtype(kind) for kind in nullable if pyarrow.types.is_integer(kind)}
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, types_mapper=exact.get)
    for position, kind in enumerate(frame.dtypes):
        # A dictionary's order follows the rows', on which a model must not depend.
        if isinstance(kind, pd.CategoricalDtype) and not kind.ordered:
            column = frame.iloc[:, position].cat.reorder_categories(kind.categories.sort_values())
            frame.isetitem(position, column.array)
    return frame
