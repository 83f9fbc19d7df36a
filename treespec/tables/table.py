"""A table of rows, whatever it came from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief, suggest
from treespec.tables.options import MISSING_WORDS as MISSING_WORDS


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns, and how to read their cells.

    The cells of a text file are still raw text (``is_text``): padding does not count, and
    ``missing_words`` are gaps. A frame's text is taken as it is, unless it stands for numbers.
    """

    frame: pd.DataFrame
    source: str = "the table"
    is_text: bool = False
    missing_words: frozenset[str] = MISSING_WORDS
    first_row: int = 0
    matrix: NDArray[Any] | None = None  # The array of numbers that the frame wraps, if it does.

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.frame.columns]

    def position(self, name: str, role: str = "column") -> int:
        """Where the column is; ``role`` says what it is wanted as, should it be absent."""
        found = self._positions.get(name, [])
        if len(found) > 1:
            raise DataError(
                f"{self.source} has {len(found)} columns named {brief(name)}. Rename all but one."
            )
        if not found:
            hint = suggest(name, self.names)
            raise DataError(f"{self.source} has no {role} {brief(name)}. {hint}")
        return found[0]

    def column(self, name: str, role: str = "column") -> "pd.Series[Any]":
        return self.frame[self.frame.columns[self.position(name, role)]]

    def rows(self, start: int, stop: int) -> "Table":
        """Those rows alone. Messages still give their places in the whole."""
        frame = self.frame.iloc[start:stop]
        return replace(self, frame=frame, first_row=self.first_row + start, matrix=None)

    def place(self, name: str, row: int) -> str:
        """A cell's place for a message. Rows count from 1, below the header."""
        return f"{self.source}, row {self.first_row + row + 1}, column {brief(name)}"

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name, []).append(position)
        return positions
