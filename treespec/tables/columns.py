"""A table's columns, read by the types that a model declares."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.model import Feature
from treespec.tables.cells import (
    MISSING,
    code_in,
    is_missing_cell,
    is_too_large,
    number_in,
    seconds,
    wrong_type,
)
from treespec.tables.table import Table

ColumnReader = Callable[[int, int], NDArray[Any]]


def column_reader(table: Table, feature: Feature) -> ColumnReader:
    """A function from ``start, stop`` to those rows' values, so that work can go by slices.

    Numbers keep their own numeric dtype where they have one, with NaN for missing values.
    Categories become positions in ``feature.values``: MISSING for a missing value, and one past the
    last for an unlisted one.
    """
    column = table.column(feature.name)
    if not feature.is_category and column.dtype.kind == "m":
        column = pd.Series(in_seconds(column))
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


def in_seconds(durations: "pd.Series[Any]") -> NDArray[np.float64]:
    if numpy_dtype := getattr(durations.dtype, "numpy_dtype", None):  # Arrow holds them.
        durations = durations.astype(numpy_dtype)
    return np.asarray(seconds(durations.to_numpy()))


def distinct_cells(table: Table, name: str, cells: Any) -> tuple[NDArray[Any], list[Any]]:
    """Each cell's index into a list of the distinct cells; -1 for None, NaN and the like."""
    if isinstance(cells, pd.Categorical) and len(cells.categories) <= len(cells):
        return cells.codes, _built_in(cells.categories)
    try:
        indexes, distinct = _factorized(cells)
    except (TypeError, NotImplementedError):
        raise DataError(
            f"{table.source}: column {brief(name)} holds lists or other compound values. "
            "Give each cell one number or one piece of text."
        ) from None
    return indexes, _built_in(distinct)


def _factorized(cells: Any) -> tuple[NDArray[Any], Any]:
    if type(cells) is pd.arrays.NumpyExtensionArray:
        cells = np.asarray(cells)  # pandas 2 warns of its own wrapper.
    try:
        return pd.factorize(cells)
    except (TypeError, ArithmeticError):  # A signalling NaN can be neither hashed nor compared.
        present = (None if is_missing_cell(cell) else cell for cell in cells)
        return pd.factorize(np.fromiter(present, object, len(cells)))


def _built_in(cells: Any) -> list[Any]:
    listed = cells.tolist() if isinstance(cells, pd.Index) else np.asarray(cells, object).tolist()
    # numpy counts its durations among the integers.
    return [
        cell.item() if isinstance(cell, np.number | np.bool_) and cell.dtype.kind != "m" else cell
        for cell in listed
    ]


def _read_cells(table: Table, feature: Feature, cells: Any, start: int) -> NDArray[Any]:
    if not feature.is_category and cells.dtype.kind in "fiub":
        return np.asarray(cells.to_numpy(dtype=np.float64, na_value=np.nan))
    indexes, distinct = distinct_cells(table, feature.name, cells)
    read: list[float | None]
    words, decimal = table.missing_words, table.decimal
    if feature.kind == "text" and not table.is_text:
        distinct = _spelled_among_text(distinct, feature)
    if feature.is_category:
        read = [code_in(cell, feature, table.is_text, words, decimal) for cell in distinct]
    else:
        read = [number_in(cell, words, decimal) for cell in distinct]
    if None in read:
        is_wrong = np.array([value is None for value in [*read, 0]])[indexes]
        if is_wrong.any():
            row = int(is_wrong.argmax())
            problem = wrong_type(distinct[indexes[row]], feature)
            raise DataError(f"{table.place(feature.name, start + row)}: {problem}")
    if table.warnings is not None and feature.is_category:
        table.warnings.note(feature, distinct, read, indexes)
    missing = MISSING if feature.is_category else np.nan
    return np.array([missing if code is None else code for code in [*read, None]]).take(indexes)


def _spelled_among_text(cells: list[Any], feature: Feature) -> list[Any]:
    """In a column that mixes text with numbers, no reader has turned 007 into 7. So a number
    there stands for its own spelling, as it does in training."""
    kinds = set(map(type, cells))
    if str not in kinds or len(kinds) == 1:
        return cells
    return [
        str(cell) if not is_too_large(cell) and str(cell) in feature.codes else cell
        for cell in cells
    ]
