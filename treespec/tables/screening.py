"""Leaving dates and identifiers out of training data, with remarks on doubtful columns."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.tables.cells import loose_key
from treespec.tables.dates import lists_dates
from treespec.tables.inference import TypedColumn
from treespec.tables.table import Table

_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|no|nr|key|index|uuid)\.?|^(?:|#|row|unnamed: 0)|[编序]号)$|[a-z]I[dD]$"
)
_VARIABLE_NAME = re.compile(r"[a-zA-Z]?[0-9]*")
_NO_NAME = re.compile(r"|x[0-9]+")
_FEWEST_ROWS_TO_TELL = 10
_MOST_NAMED = 3


class Screened(NamedTuple):
    columns: list[TypedColumn]
    left_out: list[str]
    remarks: list[str]


def screen(
    table: Table, columns: list[TypedColumn], target: TypedColumn, kept: Collection[str]
) -> Screened:
    """Leave out dates and identifiers, except those named in ``kept``. Identifiers also stay
    if nothing else would."""
    if table.is_text:
        columns = [column for column in columns if not _is_margin(column)]
    doubted = [column for column in columns if column.feature.name not in kept]
    dates = [column.feature.name for column in doubted if lists_dates(column.feature)]
    identifiers = [
        name
        for column in doubted
        if (name := column.feature.name) not in dates
        and is_identifier(column, name == table.names[0], table.n_empty_rows)
    ]
    if len(dates) + len(identifiers) == len(columns):
        identifiers = []
    remarks = []
    if dates:
        remarks.append(
            f"Left out as dates: {', '.join(dates)}. A tree tests numbers and categories, so to "
            "use one, add a column such as its year, its weekday or an age in days. --keep (in "
            "Python, keep=) takes each date as a category."
        )
    if identifiers:
        remarks.append(
            f"Left out as identifiers: {', '.join(name or '(no name)' for name in identifiers)}. "
            "To use one, name it with --keep (in Python, keep=)."
        )
    left_out = [*dates, *identifiers]
    columns = [column for column in columns if column.feature.name not in left_out]
    numbers = (column.feature.name for column in columns if not column.feature.is_category)
    dtypes = table.frame.dtypes.tolist()  # Taking out every column would slow a small fit.
    names = (name for name in numbers if dtypes[table.position(name)].kind in "mO")
    if durations := [name for name in names if _holds_durations(table, name)]:
        remarks.append(f"Counted in seconds: {', '.join(durations)}.")
    if table.is_text:
        remarks += filter(None, map(_on_spellings, [target, *columns]))
    return Screened(columns, left_out, remarks)


def is_identifier(column: TypedColumn, is_first: bool, n_empty_rows: int) -> bool:
    """Whether the column names its rows, and so can teach nothing about others.

    That is text with a different value in over half of its cells, or whole numbers that never
    repeat and either have a name such as ``customer_id`` or count the rows in the first column.
    """
    feature, cells = column.feature, column.cells
    n_present = len(cells) - column.n_missing
    if n_present < _FEWEST_ROWS_TO_TELL:
        return False
    is_named_so = bool(_ID_NAME.search(feature.name))
    if feature.is_category:
        n_values = len(feature.values)
        return n_values == n_present or (2 * n_values > n_present and n_values > 25)
    if column.n_missing > n_empty_rows or not (is_named_so or is_first):
        return False
    cells = cells[~np.isnan(cells)]
    if not is_named_so:
        counts_rows = cells.min() in (0, 1) and cells.max() - cells.min() == len(cells) - 1
        if not counts_rows or _VARIABLE_NAME.fullmatch(feature.name):
            return False
    return bool((np.floor(cells) == cells).all()) and len(pd.unique(cells)) == len(cells)


def _holds_durations(table: Table, name: str) -> bool:
    column = table.column(name)
    if column.dtype == object and not table.is_text:
        return pd.api.types.infer_dtype(column) in ("timedelta", "timedelta64")
    return column.dtype.kind == "m"


def _is_margin(column: TypedColumn) -> bool:
    """A spreadsheet's column with neither a name nor a value."""
    return column.n_missing == len(column.cells) and bool(_NO_NAME.fullmatch(column.feature.name))


def _on_spellings(column: TypedColumn) -> str | None:
    spellings = defaultdict(list)
    for value in column.feature.values:
        spellings[loose_key(str(value).removesuffix("."))].append(brief(value))
    alike = [" and ".join(group) for group in spellings.values() if len(group) > 1]
    if not alike:
        return None
    return (
        f"Column {brief(column.feature.name)} has {'; '.join(alike[:_MOST_NAMED])}, which count "
        "as different values. If they mean the same, spell them alike."
    )
