"""A table of rows, whatever it came from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, OptionError, brief, suggest
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.header import Row
from treespec.tables.names import matched_names, name_key
from treespec.tables.options import MISSING_WORDS as MISSING_WORDS
from treespec.tables.options import option


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, and how to read their cells.

    In a text file (``is_text``) padding does not count, and ``missing_words`` are missing values. A
    frame's text is taken as it is, unless it stands for numbers.
    """

    frame: pd.DataFrame
    source: str = "the table"
    is_text: bool = False
    missing_words: frozenset[str] = MISSING_WORDS
    first_row: int = 0
    matrix: NDArray[Any] | None = None  # The array of numbers that the frame wraps, if it does.
    decimal: str | None = None  # None admits only plain numbers, such as 1234.5.
    lines: NDArray[Any] | None = None  # The line of the file on which each row starts.
    spell: Callable[[int], NDArray[Any]] | None = None  # A file's column again, as raw text.
    warnings: DataWarnings | None = None  # Takes note of each category that is read.
    n_empty_rows: int = 0  # How many of a file's rows have nothing but separators.
    nominal: frozenset[int] = frozenset()  # The columns that a file declares to be categories.
    top: Sequence[Row] = ()  # A file's first rows, other than its header.
    # Given a model's names, the rows that the file has for that model, or None for the same.
    for_model: Callable[[Sequence[str]], "Table | None"] | None = None

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self._labels]

    def position(self, name: str, role: str = "column") -> int:
        """Where the column is; ``role`` says what it is wanted as, should it be absent."""
        found = self._positions.get(name, [])
        if len(found) > 1:
            raise DataError(
                f"{self.source} has {len(found)} columns named {brief(name)}. Rename all but one."
            )
        if not found:
            raise DataError(f"{self.source} has no {role} {brief(name)}. {self._hint(name)}")
        return found[0]

    def column(self, name: str, role: str = "column") -> "pd.Series[Any]":
        return self.frame[self._labels[self.position(name, role)]]

    def spelled(self, name: str) -> Any:
        """The column's cells as a file has them, where ``column`` would give them as numbers."""
        column = self.column(name)
        if self.spell is None or column.dtype == object:
            return column.array
        return self.spell(self.position(name))

    def rows(self, start: int, stop: int) -> "Table":
        """Those rows alone. Messages still give their places in the whole."""
        spell = self.spell
        return replace(
            self,
            frame=self.frame.iloc[start:stop],
            first_row=self.first_row + start,
            matrix=None,
            n_empty_rows=0,
            for_model=None,
            lines=None if self.lines is None else self.lines[start:stop],
            spell=spell and (lambda position: spell(position)[start:stop]),
        )

    def row(self, number: int) -> "Table":
        """One row alone, counted from 1 as in messages and in ``--row``."""
        if not 1 <= number <= len(self):
            raise OptionError(f"{self.source} has no row {number}. Choose from 1 to {len(self)}.")
        return self.rows(number - 1, number)

    def named_like(self, wanted: Sequence[str]) -> "Table":
        """With the columns under a model's names, where it is plain which is meant."""
        names = matched_names(self.names, wanted, self.is_text)
        if names == self.names:
            return self
        return replace(self, frame=self.frame.set_axis(names, axis="columns"))

    @property
    def is_numbered(self) -> bool:
        """Whether the columns are 0, 1, 2 and so on, as in a frame that was made from an array."""
        return self._labels == list(range(len(self._labels)))

    def place(self, name: str, row: int) -> str:
        """A cell's place for a message. Rows count from 1, below the header."""
        line = "" if self.lines is None else f" (line {self.lines[row]})"
        return f"{self.source}, row {self.first_row + row + 1}{line}, column {brief(name)}"

    def _hint(self, absent: str) -> str:
        for row in self.top:
            if name_key(absent, True) in (name_key(cell, True) for cell in row.cells):
                return (
                    f"Line {row.line} has that name. If it is the header, give its number with "
                    f"{option('header_line')}."
                )
        if self.lines is not None and len(self.names) == 1 and absent in self.names[0].split():
            return f"If spaces separate its columns, give 'space' with {option('separator')}."
        hint = suggest(absent, self.names)
        if self.lines is not None and not hint.endswith("?"):
            hint += f" If those are not its names, give them with {option('names')}."
        return hint

    def __repr__(self) -> str:
        return f"<Table from {self.source}: {len(self):,} rows, {len(self.names):,} columns>"

    @cached_property
    def _labels(self) -> list[Hashable]:
        return list(self.frame.columns.tolist())

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name, []).append(position)
        return positions


def frame_of(cells: Any, **keywords: Any) -> pd.DataFrame:
    """``pd.DataFrame``, also of cells on which its guess at a dtype fails, such as 10**400."""
    try:
        return pd.DataFrame(cells, **keywords)
    except ArithmeticError:
        return pd.DataFrame(cells, dtype=object, **keywords)
