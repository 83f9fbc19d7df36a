"""What a column of training data is: a number or a category."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, ModelError, brief
from treespec.model import Feature, Value
from treespec.model.features import plain_value
from treespec.tables.cells import (
    LEADING_ZERO,
    MISSING,
    doubtful_number,
    is_duration,
    is_missing_cell,
    is_missing_word,
    is_too_large,
    read_word,
    seconds,
    tidy,
    wrong_type,
)
from treespec.tables.columns import distinct_cells, in_seconds, is_plain_number
from treespec.tables.options import option
from treespec.tables.table import Table

# A column is of numbers with stray words when numbers fill most of it, and either it has many
# different ones or the words are rare. So 2, 3, 4 and "more" make a category.
_NUMBER_SHARE, _MANY_NUMBERS, _RARE_SHARE = 0.8, 10, 0.01
_UNITS = frozenset("$€£¥₹元%")
_FORMATTED_NUMBER = re.compile(r"[-+($€£¥₹ ]{0,4}\d[\d.,'’ \u202f]*[)$€£¥₹元%]?")


class TypedColumn(NamedTuple):
    """``cells`` are numbers, with NaN for missing values, or positions in the feature's values."""

    feature: Feature
    cells: NDArray[Any]
    n_missing: int


def infer_column(table: Table, name: str, as_category: bool = False) -> TypedColumn:
    """Text and booleans are categories, in sorted order. So is a frame's categorical column, in
    its own order, and text such as 007 whose leading zeros a number would lose. Durations are
    numbers of seconds."""
    typed = _typed_column(table, name, as_category)
    # Wholly empty rows are left out of training, so their cells are not missing values.
    if 0 < typed.n_missing <= table.n_empty_rows:
        return typed._replace(feature=replace(typed.feature, seen_missing=False))
    return typed


def _typed_column(table: Table, name: str, as_category: bool) -> TypedColumn:
    column = table.column(name)
    as_category = as_category or table.position(name) in table.nominal
    if not as_category and column.dtype.kind == "m":
        return _number_column(name, in_seconds(column))
    if not as_category and column.dtype.kind in "fiu":
        if is_plain_number(column):
            return _number_column(name, column.to_numpy())
        return _number_column(name, column.to_numpy(dtype=np.float64, na_value=np.nan))
    if isinstance(cells := column.array, pd.Categorical):
        values, codes = _one_kind(list(cells.categories.tolist())), cells.codes
        # Nearly always the first rows show that every category is in use.
        if len(used := set(codes[:2048].tolist()) - {MISSING}) < len(values):
            used = set(pd.unique(codes).tolist())
        read = [value if code in used else None for code, value in enumerate(values)]
        return _category_column(table, name, read, codes, sort=False)
    # Only a file's own spelling tells the code 250.1 from 250.10.
    indexes, distinct = distinct_cells(
        table, name, table.spelled(name) if column.dtype.kind == "f" else cells
    )
    if too_large := [code for code, cell in enumerate(distinct) if is_too_large(cell)]:
        place = table.place(name, int((indexes == too_large[0]).argmax()))
        raise DataError(f"{place}: {wrong_type(distinct[too_large[0]], Feature(name))}")
    words = [_word(cell, table) for cell in distinct]
    read = [_typed(word, table.decimal) for word in words]
    if any(type(value) is float and value % 1 > 0 for value in read):
        # Among fractions, 05 is a padded number and no code.
        padded = [int(v) if isinstance(v, str) and LEADING_ZERO.fullmatch(v) else v for v in read]
        read = read if any(isinstance(value, str) for value in padded) else padded
    kinds = {type(value) for value in read if value is not None}
    if kinds <= {int, float} and not as_category:
        numbers = np.array([np.nan if value is None else value for value in [*read, None]], float)
        return _number_column(name, numbers[indexes])
    if str in kinds and not as_category:
        _check_not_numbers(table, name, read, indexes)
    if table.is_text:
        are_numbers = kinds <= {int, float} and len(set(read)) == len(set(words))
        values = read if are_numbers or kinds == {bool} else words
        return _category_column(table, name, values, indexes)
    return _category_column(table, name, _one_kind(distinct), indexes)


def _word(cell: Any, table: Table) -> Any:
    """The cell without padding, or None if it is missing."""
    if not isinstance(cell, str):
        return None if is_missing_cell(cell) else cell
    word = tidy(cell)
    return None if is_missing_word(word, table.missing_words, table.decimal) else word


def _typed(word: Any, decimal: str | None) -> Any:
    if not isinstance(word, str):
        if is_duration(word):
            return float(seconds(word))
        return float(word) if isinstance(word, Decimal) else word
    value = None if LEADING_ZERO.fullmatch(word) else read_word(word, decimal)
    return word if value is None else value


def _one_kind(values: list[Any]) -> list[Any]:
    kinds = {float if type(value) is int else type(value) for value in values}
    is_plain = len(kinds) <= 1 and kinds <= {str, bool, float}
    return values if is_plain else [str(value) for value in values]


def _number_column(name: str, cells: NDArray[Any]) -> TypedColumn:
    has_missing = cells.dtype.kind == "f" and len(cells) and np.isnan(cells.min())
    n_missing = int(np.count_nonzero(np.isnan(cells))) if has_missing else 0
    return TypedColumn(Feature(name, seen_missing=n_missing > 0), cells, n_missing)


def _category_column(
    table: Table, name: str, read: list[Any], indexes: NDArray[Any], sort: bool = True
) -> TypedColumn:
    """``read`` has each distinct cell's value, or None for a missing one."""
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
    n_missing = int(np.count_nonzero(cells == MISSING))
    return TypedColumn(Feature(name, "category", tuple(values), n_missing > 0), cells, n_missing)


def _check_not_numbers(table: Table, name: str, read: list[Any], indexes: NDArray[Any]) -> None:
    """Refuse a column that is meant as numbers, and would quietly become a category."""
    words = {code: value for code, value in enumerate(read) if isinstance(value, str)}
    numbers = [code for code, value in enumerate(read) if type(value) in (int, float)]
    formatted = [code for code, word in words.items() if _FORMATTED_NUMBER.fullmatch(word)]
    if not (numbers or formatted) or any(LEADING_ZERO.fullmatch(words[code]) for code in formatted):
        return
    counts = np.bincount(indexes + 1)[1:]
    n_numbers, n_words = counts[numbers].sum(), counts[list(words)].sum()
    n_lacking = _NUMBER_SHARE * (n_numbers + n_words) - n_numbers
    doubtful = [code for code in formatted if doubtful_number(words[code])]
    amounts = [code for code in formatted if not _UNITS.isdisjoint(words[code])]

    def first(codes: list[int]) -> tuple[str, str]:
        row = int(np.isin(indexes, codes).argmax())
        return table.place(name, row), words[indexes[row]]

    if doubtful and counts[doubtful].sum() >= n_lacking:
        place, word = first(doubtful)
        problem = doubtful_number(word)
    elif len(amounts) >= _MANY_NUMBERS and counts[amounts].sum() >= n_lacking:
        place, word = first(amounts)
        problem = f"{brief(word)} is a number with a unit. Take the unit off the column's cells."
    elif n_words <= max(1, _RARE_SHARE * n_numbers) < n_numbers or (
        len(numbers) >= _MANY_NUMBERS and n_lacking <= 0
    ):
        place, word = first(list(words))
        problem = (
            f"{brief(word)} stands in a column of numbers. Correct it, or if it means missing, "
            f"name it with {option('na')}."
        )
    else:
        return
    raise DataError(
        f"{place}: {problem} If the column is a category, say so with --categorical "
        "(in Python, fit's categorical=)."
    )
