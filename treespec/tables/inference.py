"""What a column of training data is: a number, a category, or an identifier."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, ModelError, brief
from treespec.model import Feature, Value
from treespec.model.features import plain_value
from treespec.tables.cells import MISSING, read_word
from treespec.tables.columns import distinct_cells, is_plain_number
from treespec.tables.table import Table

# A column is of numbers with a stray word when it has at least this many different numbers, and
# they fill this share of its cells. With fewer, such as 2, 3, 4 and "more", it is a category.
_MANY_NUMBERS, _NUMBER_SHARE = 10, 0.8
_LEADING_ZERO = re.compile(r"0[0-9]+")
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|no|nr|key|index|uuid)\.?|^(?:|#|row|unnamed: 0)|[编序]号)$|[a-z]I[dD]$"
)
_VARIABLE_NAME = re.compile(r"[a-zA-Z]?[0-9]*")
_FEWEST_ROWS_TO_TELL = 10


class TypedColumn(NamedTuple):
    """``cells`` are numbers with NaN for gaps, or positions in the feature's values."""

    feature: Feature
    cells: NDArray[Any]
    n_gaps: int


def infer_column(table: Table, name: str, as_category: bool = False) -> TypedColumn:
    """Text and booleans are categories, in sorted order. So is a frame's categorical column, in
    its own order, and text such as 007 whose leading zeros a number would lose."""
    column = table.column(name)
    if is_plain_number(column) and column.dtype.kind != "b" and not as_category:
        return _number_column(name, column.to_numpy())
    if isinstance(cells := column.array, pd.Categorical):
        values, codes = _one_kind(list(cells.categories.tolist())), cells.codes
        # Nearly always the first rows show that every category is in use.
        if len(used := set(codes[:2048].tolist()) - {MISSING}) < len(values):
            used = set(pd.unique(codes).tolist())
        read = [value if code in used else None for code, value in enumerate(values)]
        return _category_column(table, name, read, codes, sort=False)
    if column.dtype.kind in "fiu" and not as_category:
        return _number_column(name, column.to_numpy(dtype=np.float64, na_value=np.nan))
    indexes, distinct = distinct_cells(table, name, column.array)
    words = [cell.strip() if isinstance(cell, str) else cell for cell in distinct]
    words = [None if isinstance(w, str) and w in table.missing_words else w for w in words]
    read = [_typed(word) for word in words]
    kinds = {type(value) for value in read if value is not None}
    if kinds <= {int, float} and not as_category:
        numbers = np.array([np.nan if value is None else value for value in [*read, None]], float)
        return _number_column(name, numbers[indexes])
    if not as_category:
        _check_no_stray_word(table, name, read, indexes)
    if table.is_text:
        is_uniform = kinds == {bool} or kinds <= {int, float}
        return _category_column(table, name, read if is_uniform else words, indexes)
    return _category_column(table, name, _one_kind(distinct), indexes)


def is_identifier(column: TypedColumn, is_first: bool) -> bool:
    """Whether the column names its rows, and so can teach nothing about others.

    That is text with a different value in over half of its cells, or whole numbers that never
    repeat and either have a name such as ``customer_id`` or count the rows in the first column.
    """
    feature, cells = column.feature, column.cells
    n_present = len(cells) - column.n_gaps
    if n_present < _FEWEST_ROWS_TO_TELL:
        return False
    is_named_so = bool(_ID_NAME.search(feature.name))
    if feature.is_category:
        n_values = len(feature.values)
        return n_values == n_present or (2 * n_values > n_present and n_values > 25)
    if column.n_gaps or not (is_named_so or is_first):
        return False
    if not is_named_so:
        counts_rows = cells.min() in (0, 1) and cells.max() - cells.min() == len(cells) - 1
        if not counts_rows or _VARIABLE_NAME.fullmatch(feature.name):
            return False
    return bool((np.floor(cells) == cells).all()) and len(pd.unique(cells)) == len(cells)


def _typed(word: Any) -> Any:
    if not isinstance(word, str):
        return word.item() if isinstance(word, np.generic) else word
    value = None if _LEADING_ZERO.fullmatch(word) else read_word(word)
    return word if value is None else value


def _one_kind(values: list[Any]) -> list[Any]:
    kinds = {float if type(value) is int else type(value) for value in values}
    is_plain = len(kinds) <= 1 and kinds <= {str, bool, float}
    return values if is_plain else [str(value) for value in values]


def _number_column(name: str, cells: NDArray[Any]) -> TypedColumn:
    has_gaps = cells.dtype.kind == "f" and len(cells) and np.isnan(cells.min())
    n_gaps = int(np.count_nonzero(np.isnan(cells))) if has_gaps else 0
    return TypedColumn(Feature(name, seen_missing=n_gaps > 0), cells, n_gaps)


def _category_column(
    table: Table, name: str, read: list[Any], indexes: NDArray[Any], sort: bool = True
) -> TypedColumn:
    """``read`` has each distinct cell's value, or None for a gap."""
    try:
        plain: list[Value | None] = [
            None if value is None else plain_value(value) for value in read
        ]
    except ModelError as error:
        raise DataError(f"{table.source}, column {brief(name)}: {error}") from None
    values = list(dict.fromkeys(value for value in plain if value is not None))
    if not values:
        return _number_column(name, np.full(len(indexes), np.nan))
    if sort:
        values.sort()
    codes = {value: code for code, value in enumerate(values)}
    new_codes = [MISSING if value is None else codes[value] for value in plain]
    cells = indexes
    if new_codes != list(range(len(values))) or cells.itemsize > 4:
        cells = np.array([*new_codes, MISSING], np.min_scalar_type(-len(values) - 1)).take(indexes)
    n_gaps = int(np.count_nonzero(cells == MISSING))
    return TypedColumn(Feature(name, "category", tuple(values), n_gaps > 0), cells, n_gaps)


def _check_no_stray_word(table: Table, name: str, read: list[Any], indexes: NDArray[Any]) -> None:
    is_number = np.array([type(value) in (int, float) for value in [*read, None]])
    if is_number.sum() < _MANY_NUMBERS:
        return
    is_word = ~is_number & np.array([value is not None for value in [*read, None]])
    words = [word for word in read if isinstance(word, str)]
    if any(_LEADING_ZERO.fullmatch(word) for word in words):
        return
    n_numbers, word_cells = int(is_number[indexes].sum()), is_word[indexes]
    if n_numbers >= _NUMBER_SHARE * (n_numbers + int(word_cells.sum())):
        row = int(word_cells.argmax())
        raise DataError(
            f"{table.place(name, row)}: {brief(read[indexes[row]])} stands in a column of numbers. "
            "Correct it, name it as missing (--na), or make the column a category (--categorical)."
        )
