"""A table's columns, read by the types that a model declares."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.model import Feature
from treespec.tables.cells import MISSING, code_in, number_in, wrong_type
from treespec.tables.table import Table

ColumnReader = Callable[[int, int], NDArray[Any]]


def column_reader(table: Table, feature: Feature) -> ColumnReader:
    """A function from ``start, stop`` to those rows' values, so that work can go by slices.

    Numbers keep their own numeric dtype where they have one, with NaN for gaps. Categories become
    positions in ``feature.values``, with MISSING for gaps and one past the last for unlisted.
    """
    column = table.column(feature.name)
    if not feature.is_category and is_plain_number(column):
        values = column.to_numpy()
        return lambda start, stop: values[start:stop]
    # Only a file's own spelling tells 007 from 7, and a listed value from a word for missing.
    needs_spelling = table.spell is not None and (feature.kind == "text" or column.hasnans)
    cells = table.spelled(feature.name) if needs_spelling else column.array
    return lambda start, stop: _read_cells(table, feature, cells[start:stop], start)


def read_column(table: Table, feature: Feature) -> NDArray[Any]:
    """The whole column, as ``column_reader`` gives it."""
    return column_reader(table, feature)(0, len(table))


def is_plain_number(column: "pd.Series[Any]") -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub"


def distinct_cells(table: Table, name: str, cells: Any) -> tuple[NDArray[Any], list[Any]]:
    """Each cell's index into a list of the distinct cells; -1 for a true gap."""
    if isinstance(cells, pd.Categorical) and len(cells.categories) <= len(cells):
        return cells.codes, _built_in(cells.categories)
    try:
        indexes, distinct = pd.factorize(cells)
    except (TypeError, NotImplementedError):
        raise DataError(
            f"{table.source}: column {brief(name)} holds lists or other compound values. "
            "Give each cell one number or one piece of text."
        ) from None
    return indexes, _built_in(distinct)


def _built_in(cells: Any) -> list[Any]:
    listed = cells.tolist() if isinstance(cells, pd.Index) else np.asarray(cells, object).tolist()
    return [cell.item() if isinstance(cell, np.number | np.bool_) else cell for cell in listed]


def _read_cells(table: Table, feature: Feature, cells: Any, start: int) -> NDArray[Any]:
    if not feature.is_category and cells.dtype.kind in "fiub":
        return np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
    indexes, distinct = distinct_cells(table, feature.name, cells)
    read: list[float | None]
    gaps, decimal = table.missing_words, table.decimal
    if feature.is_category:
        read = [code_in(cell, feature, table.is_text, gaps, decimal) for cell in distinct]
    else:
        read = [number_in(cell, gaps, decimal) for cell in distinct]
    if None in read:
        is_wrong = np.array([value is None for value in [*read, 0]])[indexes]
        if is_wrong.any():
            row = int(is_wrong.argmax())
            problem = wrong_type(distinct[indexes[row]], feature)
            raise DataError(f"{table.place(feature.name, start + row)}: {problem}")
    if table.warnings is not None and feature.is_category:
        table.warnings.note(feature, distinct, read, indexes)
    gap = MISSING if feature.is_category else np.nan
    return np.array([gap if value is None else value for value in [*read, None]]).take(indexes)
