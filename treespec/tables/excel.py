"""A sheet of an Excel workbook -> tables."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.tables.cells import LEADING_ZERO, numbers_among, read_number
from treespec.tables.header import Row
from treespec.tables.options import ReadOptions, option
from treespec.tables.records import Records
from treespec.tables.row_file import Columns, RowFile
from treespec.tables.worksheet import Worksheet

_BLOCK_ROWS = 2000


class ExcelFile(RowFile):
    """A sheet. Its rows are lists of the cells' values, and formulas give their saved values."""

    def __init__(
        self, stream: IO[bytes], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        self._options = options
        blocks = _blocks_of(Worksheet(stream, source, options).rows())
        head, top = [], []
        for records in blocks:
            head.append(records)
            filled = records.where(
                records.is_filled & (records.lines >= (options.header_line or 1))
            )
            width = int(records.widths.max())
            for line, row in zip(filled.lines.tolist(), filled.rows, strict=True):
                top.append(Row(line, line + 1, self._cells(row) + [""] * (width - len(row))))
            if top:
                break
        super().__init__(top, chain(head, blocks), source, options, expected)

    def _cells(self, row: Sequence[Any]) -> list[str]:
        return [_text(value, self._options.decimal) for value in row]

    def _rows_with_marks(self, records: Records) -> Iterator[tuple[int, list[str]]]:
        for line, row in zip(records.lines.tolist(), records.rows, strict=True):
            yield line, [value for value in row if type(value) is str]

    def _of_width(self, records: Records) -> Records:
        width = len(self.names)
        for index in np.flatnonzero(records.widths != width).tolist():
            row = records.rows[index]
            if extra := next(filter(str.strip, self._cells(row[width:])), None):
                raise DataError(
                    f"{self._source}, line {records.lines[index]}: {brief(extra)} stands to the "
                    "right of the table. Name its column or clear it, or if the wrong line was "
                    f"taken for the header, set {option('header_line')}."
                )
            records.rows[index] = row[:width] + [None] * (width - len(row))
        return records

    def _as_written(self, records: Records) -> list[list[str]]:
        return list(map(self._cells, records.rows))

    def _pack(self, records: Records) -> list[list[Any]]:
        return records.rows

    def _unpack(self, content: list[list[Any]], lines: NDArray[np.int64]) -> Records:
        return _records(content, lines)

    def _parse(self, content: list[list[Any]], positions: Sequence[int]) -> Columns:
        columns, missing_words = {}, self._options.missing_words
        missing = {*missing_words, *numbers_among(missing_words), None}
        for position in set(positions) - self._as_text:
            values = [row[position] for row in content]
            if set(map(type, values)) != {float} or not missing.isdisjoint(values):
                values = [self._number(value, missing) for value in values]
            if None not in values:
                columns[position] = np.array(values)
        texts = [position for position in positions if position not in columns]
        self._as_text.update(texts)
        return columns | self._spell(content, texts)

    def _number(self, value: Any, missing: set[Any]) -> float | None:
        """The value as a plain number, NaN if it is missing, or None if it needs its text."""
        if type(value) is str and value not in missing and not LEADING_ZERO.match(value.strip()):
            value = read_number(value.strip(), self.decimal)  # A number that is stored as text.
            if value is None:
                return None
        if type(value) is not bool and value in missing:
            return np.nan
        is_exact = type(value) is float or (type(value) is int and abs(value) < 2**53)
        return value if is_exact else None

    def _spell(self, content: list[list[Any]], positions: Sequence[int]) -> Columns:
        return {p: np.array(self._cells([row[p] for row in content]), object) for p in positions}


def _records(rows: list[list[Any]], lines: NDArray[np.int64]) -> Records:
    is_filled = [any(v.strip() if type(v) is str else v is not None for v in row) for row in rows]
    return Records(rows, lines, np.array(list(map(len, rows))), np.array(is_filled))


def _blocks_of(rows: Iterator[list[Any]]) -> Iterator[Records]:
    line = 1
    while block := list(islice(rows, _BLOCK_ROWS)):
        yield _records(block, np.arange(len(block)) + line)
        line += len(block)


def _text(value: Any, decimal: str | None) -> str:
    if isinstance(value, float) and decimal:
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
