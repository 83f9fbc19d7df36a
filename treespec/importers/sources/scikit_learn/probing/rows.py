"""The user's rows, and further rows that are written in the same types."""

import contextlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

MANY_VALUES = 100
# Replacing up to this many columns of a frame is quicker than building a new frame.
_FEW_COLUMNS = 16
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float")


@dataclass(frozen=True, eq=False)
class RawColumn:
    """One of the user's columns, and how to write other values for it.

    ``cells`` has shape (rows,): float64 with NaN for numbers, and else objects with None. They are
    written in ``dtype``, with ``blank`` for a missing value, and numbers as text if ``is_spelled``.
    If ``is_whole``, the steps take only whole numbers, and a fraction is written as the nearest.
    """

    cells: Any
    dtype: Any
    blank: Any = math.nan
    can_be_missing: bool = True
    is_spelled: bool = False
    is_whole: bool = False

    @property
    def is_number(self) -> bool:
        return bool(self.cells.dtype != object)

    @property
    def has_levels(self) -> bool:
        return isinstance(self.dtype, pd.CategoricalDtype)

    @cached_property
    def distinct(self) -> Any:
        """The values that the column holds: numbers in rising order, or a category's own levels."""
        if self.has_levels:
            return self.as_cells(self.dtype.categories.tolist())
        present = self.cells[pd.notna(self.cells)]
        return np.unique(present) if self.is_number else pd.unique(present)

    @cached_property
    def is_listable(self) -> bool:
        """Whether it holds only text, only numbers or only booleans."""
        kinds = ("string", "boolean", "empty", *_NUMBER_KINDS)
        return pd.api.types.infer_dtype(self.distinct) in kinds

    @property
    def is_free_text(self) -> bool:
        """Whether it holds many different texts, such as names, and declares no levels."""
        has_many = not self.has_levels and len(self.distinct) > MANY_VALUES
        return has_many and isinstance(self.distinct[0], str)

    def as_cells(self, values: Sequence[Any]) -> Any:
        """Values, with None for a missing one, as an array like ``cells``."""
        return np.array(values, float) if self.is_number else np.fromiter(values, object)

    def written(self, cells: Any) -> "pd.Series[Any]":
        is_missing, dtype = pd.isna(cells), self.dtype
        if self.is_whole:
            cells = np.round(cells)
        if self.has_levels:
            levels = pd.unique(np.concatenate([self.distinct, cells[~is_missing]]))
            if len(levels) > len(self.distinct):
                dtype = pd.CategoricalDtype(levels.tolist(), dtype.ordered)
        elif self.is_spelled or dtype == "object":
            listed = list(map(repr, cells.tolist())) if self.is_spelled else cells.astype(object)
            cells = np.where(is_missing, np.array(self.blank, object), np.array(listed, object))
        with np.errstate(over="ignore"):
            return pd.Series(cells, dtype=dtype)


def forms_of(column: "pd.Series[Any]") -> list[RawColumn]:
    """The forms in which a column can be written, the most general first.

    Whole numbers are best tried as floats, since those can also be fractions or missing. But a
    step may tell 1 from 1.0, as ``astype(str)`` does, and then they stay as they are.
    """
    dtype, is_missing = column.dtype, column.isna().to_numpy()
    objects = np.where(is_missing, None, column.to_numpy(object))  # type: ignore[call-overload]
    blank = column[is_missing].iloc[0] if dtype == "object" and is_missing.any() else math.nan
    is_plain = isinstance(dtype, np.dtype) and dtype.kind in "iub"
    as_given = [RawColumn(objects, dtype, blank, can_be_missing=not is_plain)]
    if is_plain:
        as_given.insert(0, RawColumn(objects, object))
    if isinstance(dtype, pd.CategoricalDtype):
        return as_given
    kind = pd.api.types.infer_dtype(column)
    if kind in _NUMBER_KINDS:
        numbers = np.where(is_missing, math.nan, objects).astype(float)
        if dtype.kind in "fO":
            return [RawColumn(numbers, dtype, blank), *as_given]
        floats = ("float64", "float32") if is_plain else ("float64", "Float64")
        return [*(RawColumn(numbers, name) for name in floats), *as_given]
    if kind == "string":
        # pandas reads a column of numbers as text if some cells hold only spaces.
        is_blank = (column.str.strip() == "").fillna(False).to_numpy(bool)
        with contextlib.suppress(ValueError):
            numbers = np.where(is_missing | is_blank, math.nan, objects).astype(float)
            blank = objects[is_blank][0] if is_blank.any() else blank
            return [RawColumn(numbers, dtype, blank, is_spelled=True), *as_given]
    return as_given


@dataclass(frozen=True, eq=False)
class Rows:
    """A ``frame`` of a pipeline's raw columns, which the spec calls ``names``.

    ``container`` turns such a frame into what the pipeline takes. ``by_name`` says that this is a
    table with column names, and not an array.
    """

    frame: pd.DataFrame
    names: Sequence[str]
    by_name: bool
    container: Callable[[pd.DataFrame], Any] = lambda frame: frame

    def passed(self, frame: pd.DataFrame) -> Any:
        """A frame as the pipeline takes it. It is a copy, since a step may write into it."""
        return self.container(frame.reset_index(drop=True).copy())

    def column(self, name: str) -> "pd.Series[Any]":
        return self.frame.iloc[:, self.names.index(name)]

    def with_columns(self, columns: Sequence["pd.Series[Any]"]) -> pd.DataFrame:
        """A frame of other cells, under the labels that the pipeline knows."""
        return pd.DataFrame(dict(zip(self.frame.columns, columns, strict=True)))


class RowWriter:
    """Writes rows with chosen cells in some columns, and an ordinary row's cells in the others."""

    def __init__(self, rows: Rows, columns: Mapping[str, RawColumn]) -> None:
        self.rows, self.columns = rows, columns
        self.ordinary_row = int(rows.frame.isna().sum(axis="columns").to_numpy().argmin())

    def frame_of(self, chosen: Mapping[str, Any]) -> pd.DataFrame:
        """Each column's cells start in the first row, and are repeated to fill the frame."""
        # Steps that squeeze their input fail on a single row.
        n_rows = max([2, *map(len, chosen.values())])
        written = {
            name: self.columns[name].written(
                np.tile(cells, math.ceil(n_rows / len(cells)))[:n_rows]
            )
            for name, cells in chosen.items()
            if len(cells)
        }
        frame = self._ordinary.take(np.zeros(n_rows, int)).reset_index(drop=True)
        labels = dict(zip(self.columns, frame.columns, strict=True))
        if len(written) > _FEW_COLUMNS:
            every = [written[n] if n in written else frame[label] for n, label in labels.items()]
            return self.rows.with_columns(every)
        for name, column in written.items():
            frame[labels[name]] = column
        return frame

    @cached_property
    def _ordinary(self) -> pd.DataFrame:
        own = [
            column.written(column.cells[[self.ordinary_row]]) for column in self.columns.values()
        ]
        return self.rows.with_columns(own)
