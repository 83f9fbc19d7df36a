"""Parquet files, and Arrow and Polars tables -> tables."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pandas as pd

from treespec.errors import DataError, brief
from treespec.tables.names import matched_names
from treespec.tables.options import ReadOptions
from treespec.tables.records import Dialect, split_records
from treespec.tables.table import Table

_PART_CELLS = 1 << 18


def arrow_table(data: Any) -> Table:
    """Take anything that offers Arrow's stream interface."""
    with _pyarrow(f"the {type(data).__name__}") as pyarrow:
        return Table(_frame(pyarrow.table(data), pyarrow))


class ParquetFile:
    """The counterpart of ``DelimitedFile``. Its cells are typed, and are taken as a frame's are."""

    separator, decimal = ",", None

    def __init__(
        self, stream: IO[bytes], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        self._source, self._gaps = source, options.missing_words
        with _pyarrow(source) as pyarrow:
            self._file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        self.header = _own_names(self._file.schema_arrow.names)
        self.names = matched_names(self.header, expected, is_text=False)

    def whole(self) -> Table:
        with _pyarrow(self._source) as pyarrow:
            return self._table(_frame(self._file.read(), pyarrow), 0)

    def parts(self, names: Collection[str]) -> Iterator[tuple[Table, list[str]]]:
        """Tables that have the named columns, each with its rows as CSV text."""
        first_row = 0
        with _pyarrow(self._source) as pyarrow:
            for batch in self._file.iter_batches(_PART_CELLS // (len(self.names) + 1) + 1):
                frame = _frame(batch, pyarrow)
                text = frame.to_csv(header=False, index=False, lineterminator="\r\n")
                records = split_records([text], Dialect(","), self._source)
                yield self._table(frame, first_row), [t for some in records for t in some.texts]
                first_row += len(frame)

    def _table(self, frame: pd.DataFrame, first_row: int) -> Table:
        frame.columns = pd.Index(self.names)
        return Table(frame, self._source, missing_words=self._gaps, first_row=first_row)


@contextmanager
def _pyarrow(source: str) -> Iterator[Any]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError(f"reading {source} needs pyarrow: pip install pyarrow") from None
    try:
        yield pyarrow
    except (pyarrow.ArrowException, OSError, UnicodeError) as error:
        raise DataError(
            f"{source} cannot be read as a table: {brief(str(error))}. Export it again."
        ) from None


def _own_names(names: list[str]) -> list[str]:
    """pandas saves an unnamed index as a column, which is not the user's."""
    return [name for name in names if not name.startswith("__index_level_")]


def _frame(table: Any, pyarrow: Any) -> pd.DataFrame:
    if (names := _own_names(table.schema.names)) != table.schema.names:
        table = table.select(names)
    # Whole numbers with gaps would otherwise become floats, and long ones would lose digits.
    with_gaps = {column.type for column in table.columns if column.null_count}
    exact = {kind: pd.ArrowDtype(kind) for kind in with_gaps if pyarrow.types.is_integer(kind)}
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, types_mapper=exact.get)
    for position, kind in enumerate(frame.dtypes):
        # A dictionary's order follows the rows', on which a model must not depend.
        if isinstance(kind, pd.CategoricalDtype) and not kind.ordered:
            column = frame.iloc[:, position].cat.reorder_categories(kind.categories.sort_values())
            frame.isetitem(position, column.array)
    return frame
