"""What text files and Excel sheets share: which of their lines are the table's rows."""

import copy
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.tables.cells import read_number, tidy
from treespec.tables.decimal_mark import DecimalMark
from treespec.tables.header import Row, find_layout, line_naming, text_columns
from treespec.tables.names import matched_names
from treespec.tables.options import ReadOptions
from treespec.tables.records import Records
from treespec.tables.table import Table

Columns = dict[int, NDArray[Any]]  # By position in the file.

_COLUMNS_FOR_A_BLOCK = 100
_TOTAL = re.compile(
    r"\W*((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|[合总][计計])\b", re.I
)


class Block(NamedTuple):
    """Some of the table's rows. ``content`` is as ``_pack`` gives it."""

    content: Any
    lines: NDArray[np.int64]
    columns: Columns
    n_empty_rows: int


class RowFile(ABC):
    """A table that is stored row by row, to be read once: whole, or in parts.

    In its tables a column is either numbers or raw text. It is numbers only if each cell is a
    plain number or missing; ``Table.spelled`` still gives the text.

    A model's names settle two things that the file leaves open: which line is the header below a
    title that looks like one, and whether empty rows at the end are cases. A table that was read
    without those names keeps what it needs to settle both later, in ``Table.for_model``.

    Args:
        top: The first rows that are not empty.
        records: All the rows, from the first line on.
        expected: The columns that a model will ask for.
    """

    separator = ","
    nominal: frozenset[int] = frozenset()
    reopen: Callable[[], AbstractContextManager[Any]] | None = None  # Opens the file once more.

    def __init__(
        self,
        top: list[Row],
        records: Iterator[Records],
        source: str,
        options: ReadOptions,
        expected: Sequence[str],
    ) -> None:
        self._top, self._source, self._options = top, source, options
        self._start(records, expected)

    def _start(self, records: Iterator[Records], expected: Sequence[str]) -> None:
        self._records, self._expected = records, expected
        self._layout = layout = find_layout(self._top, self._source, self._options, expected)
        self.header, self.names = layout.header, self._names_for(expected)
        body = [row for row in self._top if row.line >= layout.first_line]
        self._mark = DecimalMark(self.separator, self._source, self._options)
        self._mark.learn((row.line, row.cells) for row in body)
        self._as_text = text_columns(body, len(self.names), self._options, self.decimal)
        self._sums: dict[int, float] = {}
        self._n_rows, self._has_totals, self._has_empty_end = 0, False, False
        self._above: list[Records] = []  # The title and the header.
        self._below: list[Records] = []  # Totals and empty rows, or what may yet prove to be rows.

    @property
    def decimal(self) -> str | None:
        return self._mark.mark

    def whole(self) -> Table:
        positions = range(len(self.names))
        # Parsing has a cost for each column and block, so a wide table's blocks are joined.
        n_joined = 1 + len(positions) // _COLUMNS_FOR_A_BLOCK
        blocks = [block for _, block in self._blocks(positions, n_joined)]
        table = replace(self._table(blocks, positions), nominal=self.nominal)
        if self._expected:
            return table
        return replace(table, for_model=lambda names: self._for_model(blocks, names))

    def parts(self, names: Collection[str]) -> Iterator[tuple[Table, list[Any]]]:
        """Tables that have the named columns, each with its rows as the file has them."""
        positions = [position for position, name in enumerate(self.names) if name in names]
        # A row of totals may add up any column, and a pipe cannot be read again to see.
        parsed = positions if self.reopen else range(len(self.names))
        first_row = 0
        for records, block in self._blocks(parsed):
            yield self._table([block], positions, first_row), self._as_written(records)
            first_row += len(block.lines)

    def _names_for(self, expected: Sequence[str]) -> list[str]:
        wanted = set(expected)
        names = [
            cell if cell in wanted else tidy(cell) or (f"x{position}" if position else "")
            for position, cell in enumerate(self._layout.header)
        ]
        return matched_names(names, expected, is_text=True)

    def _for_model(self, blocks: list[Block], expected: Sequence[str]) -> Table | None:
        """The table as it is read for a model, or None if it has the same rows as without."""
        header_line = line_naming(self._top, self._options, expected)
        has_other_header = header_line not in (None, self._layout.header_line)
        has_more_rows = self._has_empty_end and set(self._names_for(expected)) <= set(expected)
        if not (has_other_header or has_more_rows):
            return None
        self._options.tell(f"Read {self._source} again, by the names of the model's columns.")
        rows = (self._unpack(block.content, block.lines) for block in blocks)
        again = copy.copy(self)
        again._start(chain(self._above, rows, self._below), expected)
        return again.whole()

    def _blocks(
        self, positions: Sequence[int], n_joined: int = 1
    ) -> Iterator[tuple[Records, Block]]:
        for records, n_empty_rows in self._rows(n_joined):
            records = self._of_width(records)
            content = self._pack(records)
            columns = self._parse(content, positions)
            with np.errstate(all="ignore"):
                for position, cells in columns.items():
                    self._sums[position] = self._sums.get(position, 0.0) + _sum(cells)
            self._n_rows += len(records.rows)
            yield records, Block(content, records.lines, columns, n_empty_rows)

    def _rows(self, n_joined: int) -> Iterator[tuple[Records, int]]:
        """The table's rows, with how many of them are empty.

        A blank line is no row. A row of empty cells is one, or later rows would shift. Those, and
        one that is labelled as totals, are held back until it is known that more rows follow.
        """
        while batch := list(islice(self._records, n_joined)):
            records = Records.joined(batch)
            if (is_above := records.lines < self._layout.first_line).any():
                self._above.append(records.where(is_above))
                records = records.where(~is_above)
            if not self._mark.is_settled:
                self._mark.learn(self._rows_with_marks(records))
                self._mark.end_block()
            records = records.where(records.is_filled | (records.widths == len(self.names)))
            self._below.append(records)
            if records.is_filled.any():
                records = Records.joined(self._below)
                filled = np.flatnonzero(records.is_filled)
                if self._is_labelled_total(records.rows[filled[-1]]):
                    filled = filled[:-1]
                yield from self._release(records, filled[-1] + 1 if len(filled) else 0)
        yield from self._last_rows()

    def _last_rows(self) -> Iterator[tuple[Records, int]]:
        if not self._below:
            return
        records, source, tell = Records.joined(self._below), self._source, self._options.tell
        if records.is_filled.any():
            row = int(records.is_filled.argmax())
            if self._n_rows > 1 and self._adds_up(records.rows[row]):
                self._has_totals = True
                tell(f"Skipped the totals in line {records.lines[row]} of {source}.")
                return
            if self._n_rows > 1:
                tell(
                    f"Line {records.lines[row]} of {source} looks like totals, but does not add up "
                    "the rows above, so it was taken as a row. If it is not one, delete it."
                )
            yield from self._release(records, row + 1)
            records = self._below[0]
        # Under other columns than the model's, empty rows are what a spreadsheet leaves behind.
        if set(self.names) <= set(self._expected):
            yield from self._release(records, len(records.rows))
        elif records.rows:
            self._has_empty_end = True
            tell(f"Skipped the empty rows from line {records.lines[0]} of {source} on.")

    def _release(self, records: Records, n_rows: int) -> Iterator[tuple[Records, int]]:
        """Pass on the first ``n_rows``, and hold back the rest."""
        self._below = [records.between(n_rows, None)]
        if n_rows:
            rows = records.between(0, n_rows)
            yield rows, int(np.count_nonzero(~rows.is_filled))

    def _is_labelled_total(self, row: Any) -> bool:
        label = next((cell for cell in self._cells(row) if cell.strip()), "")
        return bool(_TOTAL.match(label))

    def _adds_up(self, row: Any) -> bool:
        """Whether a number in the row is the sum of its column."""
        if self.reopen and len(self._sums) < len(self.names):
            with self.reopen() as opened:
                for _ in opened.file.parts(opened.file.names):
                    pass
                return bool(opened.file._has_totals)
        totals = (read_number(cell.strip(), self.decimal) for cell in self._cells(row))
        return any(
            total and np.isclose(self._sums.get(position, np.nan), float(total), rtol=1e-4)
            for position, total in enumerate(totals)
        )

    def _table(self, blocks: list[Block], positions: Sequence[int], first_row: int = 0) -> Table:
        contents = [block.content for block in blocks]
        for block in blocks:
            # One block's words make the whole column text.
            late = [p for p in positions if p in self._as_text and block.columns[p].dtype != object]
            if late:
                block.columns.update(self._spell(block.content, late))
        columns = {}
        for position in positions:
            cells = _end_to_end([block.columns.pop(position) for block in blocks])
            columns[position] = pd.Series(cells, dtype=cells.dtype, copy=False)
        lines = _end_to_end([block.lines for block in blocks])
        frame = pd.DataFrame(columns, pd.RangeIndex(len(lines)), copy=False)
        frame.columns = pd.Index([self.names[position] for position in positions], dtype=object)

        def spell(column: int) -> NDArray[Any]:
            position = positions[column]
            return _end_to_end([self._spell(content, [position])[position] for content in contents])

        return Table(
            frame,
            self._source,
            is_text=True,
            missing_words=self._options.missing_words,
            first_row=first_row,
            decimal=self.decimal,
            lines=lines,
            spell=spell,
            n_empty_rows=sum(block.n_empty_rows for block in blocks),
            top=[row for row in self._top[:5] if row.line != self._layout.header_line],
        )

    @abstractmethod
    def _cells(self, row: Any) -> list[str]:
        """One row's cells as text."""

    @abstractmethod
    def _rows_with_marks(self, records: Records) -> Iterable[tuple[int, list[str]]]:
        """The line and the cells of each row that may tell the decimal mark."""

    @abstractmethod
    def _of_width(self, records: Records) -> Records:
        """The rows, each with as many cells as the table has columns."""

    @abstractmethod
    def _as_written(self, records: Records) -> list[Any]:
        """The rows for ``parts``: a text file's own text, or else lists of cells as text."""

    @abstractmethod
    def _pack(self, records: Records) -> Any:
        """The rows in the form in which they are parsed and kept."""

    @abstractmethod
    def _unpack(self, content: Any, lines: NDArray[np.int64]) -> Records:
        """The reverse of ``_pack``."""

    @abstractmethod
    def _parse(self, content: Any, positions: Sequence[int]) -> Columns:
        """Columns of plain numbers or of text. The latter are added to ``_as_text``."""

    @abstractmethod
    def _spell(self, content: Any, positions: Sequence[int]) -> Columns:
        """Those columns as text."""


def _sum(cells: NDArray[Any]) -> float:
    """The sum of the numbers that are present, or NaN for a column of text."""
    if cells.dtype == object:
        return np.nan
    total = cells.sum(dtype=float)
    return float(np.nansum(cells) if np.isnan(total) else total)


def _end_to_end(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    if not pieces:
        return np.zeros(0)
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
