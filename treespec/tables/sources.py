"""Whatever a user passes as rows -> a Table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError
from treespec.files import PathLike
from treespec.tables.options import ReadOptions
from treespec.tables.table import Table, frame_of


def read_table(
    path: PathLike,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    na: Sequence[str] | str | None = None,
    header: bool | None = None,
    header_line: int | None = None,
    names: Sequence[str] | None = None,
    sheet: str | None = None,
) -> Table:
    """Read a CSV, TSV, ARFF, Parquet or Excel file, to pass wherever a table is taken.

    What is not given here is worked out from the file; anything unusual about it is logged.

    Args:
        path: The file, or "-" for stdin.
        encoding: Such as "cp1252" or "gbk".
        separator: The character between cells.
        decimal: The decimal mark, "." or ",". The other may then group thousands.
        na: The words that mean missing, in place of NA, NULL, ? and the like.
        header: Whether there is a header. Without one, the columns are x0, x1 and so on.
        header_line: The header's line, from 1. What stands above it is skipped.
        names: The columns' names, for a file without a header.
        sheet: The sheet of a workbook; by default the first.
    """
    options = ReadOptions(encoding, separator, decimal, na, header, header_line, names, sheet)
    return read_whole(path, options)


def read_whole(path: PathLike, options: ReadOptions, expected: Sequence[str] = ()) -> Table:
    from treespec.tables.opening import open_table

    with open_table(path, options, expected) as opened:
        return opened.file.whole()


def as_table(data: Any, names: Sequence[str] | None = None) -> Table:
    """Take a path, a pandas, Polars or Arrow table, a dict of columns, a list of dicts, or an
    array of rows.

    ``names`` are the features of the model that is to be applied. An array's columns get them, or
    else x0, x1 and so on. Named columns are matched to them.
    """
    table = _table_of(data, names)
    if table.for_model is not None:
        # The rows are settled here once, and stay the same for the rest of the job.
        again = table.for_model(names) if names else None
        table = replace(table, for_model=None) if again is None else again
    if not names:
        return table
    if table.is_numbered and len(table.names) == len(names) and set(names).isdisjoint(table.names):
        return replace(table, frame=table.frame.set_axis(list(names), axis="columns"))
    return table.named_like(names)


def one_row_table(row: "Mapping[str, Any] | pd.Series[Any]") -> Table:
    """A dict, or a frame's row, as a table in which each cell keeps its own type."""
    label = row.name if isinstance(row, pd.Series) else None
    index = None if label is None else [label]
    return Table(pd.DataFrame([dict(row)], index, dtype=object), "the row")


def column_of(table: Table, given: Any, role: str) -> tuple[Table, str]:
    """Find a column that the caller names, or passes beside the table as one value for each row.

    Args:
        role: What the column is for, such as "target". Messages call it that.

    Returns:
        The table that holds the column, and its name there.
    """
    if isinstance(given, str | int):
        return table, table.names[table.position(str(given), f"{role} column")]
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    values = given if isinstance(given, pd.Series) else np.asarray(given)
    if values.dtype.kind == "U":  # numpy would have made a word of any NaN among the text.
        values = np.array(given, dtype=object)
    if values.shape not in ((len(table),), (len(table), 1)):
        raise DataError(
            f"the {role} has shape {values.shape}, but {table.source} has {len(table):,} rows. "
            "Pass a column's name, or one value for each row."
        )
    name = role if getattr(given, "name", None) is None else str(given.name)
    cells = values.array if isinstance(values, pd.Series) else values.reshape(-1)
    return Table(frame_of({name: cells}, copy=False), f"the {role}"), name


def _table_of(data: Any, names: Sequence[str] | None) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if isinstance(data, str | os.PathLike):
        return read_whole(data, ReadOptions(), names or ())
    if hasattr(data, "__arrow_c_stream__") and not isinstance(data, pd.Series):
        from treespec.tables.arrow import arrow_table

        return arrow_table(data)
    if isinstance(data, Mapping):
        try:
            return Table(frame_of(dict(data)))
        except ValueError as error:
            raise DataError(f"the dict is not a table: {error}. Give each column a list.") from None
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        return Table(pd.DataFrame(list(data), dtype=object))
    if hasattr(data, "toarray"):
        raise DataError(
            "a sparse matrix's absent cells are zeros to some libraries and missing to others. "
            "Pass .toarray(), with NaN for what is missing."
        )
    rows = data if isinstance(data, np.ndarray) else np.array(data, dtype=object)
    if rows.ndim != 2:
        raise DataError(
            f"expected a table, not {type(data).__name__} of shape {rows.shape}. "
            "Pass a DataFrame, a file's path, or an array with one row for each case."
        )
    if names is not None and rows.shape[1] != len(names):
        raise DataError(
            f"the array has {rows.shape[1]} columns, but the model has {len(names)} features. "
            "Pass them all in the model's order, or pass a DataFrame."
        )
    columns = list(names or (f"x{position}" for position in range(rows.shape[1])))
    frame = frame_of(rows, columns=pd.Index(columns, dtype=object), copy=False)
    return Table(frame, "the array", matrix=np.asarray(rows) if rows.dtype.kind in "fiu" else None)
