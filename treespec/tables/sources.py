"""Whatever a user passes as rows -> a Table."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError
from treespec.files import PathLike
from treespec.tables.delimited import read_delimited
from treespec.tables.options import ReadOptions
from treespec.tables.table import Table


def read_table(path: PathLike, **options: Any) -> Table:
    """Read a file, with the keywords of ``ReadOptions``."""
    return read_whole(path, ReadOptions(**options))


def read_whole(path: PathLike, options: ReadOptions) -> Table:
    return read_delimited(path, options)


def as_table(data: Any, names: Sequence[str] | None = None) -> Table:
    """Take a path, a frame, a dict of columns, a list of dicts, or an array of rows.

    An array's columns get ``names``, or else x0, x1 and so on.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, pd.DataFrame):
        return Table(data)
    if isinstance(data, str | os.PathLike):
        return read_table(data)
    if isinstance(data, Mapping):
        try:
            return Table(pd.DataFrame(dict(data)))
        except ValueError as error:
            raise DataError(f"the dict is not a table: {error}. Give each column a list.") from None
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        return Table(pd.DataFrame(list(data), dtype=object))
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
    frame = pd.DataFrame(rows, columns=columns, copy=False)
    return Table(frame, "the array", matrix=np.asarray(rows) if rows.dtype.kind in "fiu" else None)
