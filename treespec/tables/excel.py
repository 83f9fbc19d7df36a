"""A sheet of an Excel workbook -> tables."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, OptionError, TreespecError, brief, suggest
from treespec.tables.cells import LEADING_ZERO, numbers_among, read_number
from treespec.tables.header import Row
from treespec.tables.options import ReadOptions, option
from treespec.tables.records import Records
from treespec.tables.row_file import Columns, RowFile

MAX_UNPACKED_BYTES = 1 << 30
_BLOCK_ROWS = 2000
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class ExcelFile(RowFile):
    """A sheet. Its rows are lists of the cells' values, and formulas give their saved values."""

    def __init__(
        self, stream: IO[bytes], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        self._options = options
        blocks = sheet_records(stream, source, options)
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


def sheet_records(stream: IO[bytes], source: str, options: ReadOptions) -> Iterator[Records]:
    try:
        import openpyxl
    except ImportError:
        raise DataError(f"reading {source} needs openpyxl: pip install openpyxl") from None
    try:
        archive = zipfile.ZipFile(stream)
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise DataError(
                f"{source} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit for a "
                "workbook. Save the sheet as CSV."
            )
        with warnings.catch_warnings(action="ignore"):  # They are about styles, which go unread.
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
        sheet = chosen_sheet(book, source, options)
        awaits_calculation = "xl/workbook.xml" in archive.namelist() and bool(
            _AWAITS_CALCULATION.search(archive.read("xl/workbook.xml"))
        )
        rows, line = _sheet_rows(book, sheet, awaits_calculation, source), 1
        while block := list(islice(rows, _BLOCK_ROWS)):
            yield _records(block, np.arange(len(block)) + line)
            line += len(block)
    except (TreespecError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
        raise DataError(
            f"{source} is not a readable Excel workbook: {brief(str(error))}. "
            "Unpack it if it is a zip archive, or save it again as .xlsx or CSV."
        ) from None


def _sheet_rows(
    book: Any, sheet: Any, awaits_calculation: bool, source: str
) -> Iterator[list[Any]]:
    """Each row's values, up to its last. A row without any is like a blank line of text.

    openpyxl's public reader gives a cell's formula or its value, and so cannot tell an empty cell
    from a formula that was never calculated. Its parser sees both.
    """
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

    def checked_row(row: Any) -> Any:
        line, cells = parse_row(row)
        if next(row.iter(FORMULA_TAG), None) is None:
            return line, cells
        for element, cell in zip(row, cells, strict=True):
            if element.find(FORMULA_TAG) is None:
                continue
            saved = element.findtext(VALUE_TAG)
            is_empty_text = saved == "" and element.get("t") == "str"
            # XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate them.
            is_placeholder = saved == "0" and awaits_calculation
            if is_placeholder or (cell["value"] is None and not is_empty_text):
                raise DataError(
                    f"{source}, cell {get_column_letter(cell['column'])}{line}: this formula has "
                    "never been calculated. Open the workbook in a spreadsheet and save it."
                )
        return line, cells

    with sheet._get_source() as xml:
        parser = WorkSheetParser(
            xml,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        parse_row, parser.parse_row = parser.parse_row, checked_row
        last_line = 0
        for line, cells in parser.parse():
            yield from ([None] for _ in range(last_line + 1, line))
            values = {c["column"]: c["value"] for c in cells if c["value"] not in (None, "")}
            yield list(map(values.get, range(1, max(values, default=1) + 1)))
            last_line = line


def chosen_sheet(book: Any, source: str, options: ReadOptions) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is not None:
        if options.sheet not in sheets:
            hint = suggest(options.sheet, sheets)
            raise OptionError(f"{source} has no sheet {brief(options.sheet)}. {hint}")
        return sheets[options.sheet]
    first, *others = (name for name, sheet in sheets.items() if sheet.sheet_state == "visible")
    if others:
        options.tell(
            f"Read the sheet {brief(first)} of {source}. For another, such as "
            f"{brief(others[0])}, use {option('sheet')}."
        )
    return sheets[first]


def _text(value: Any, decimal: str | None) -> str:
    if isinstance(value, float) and decimal:
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
