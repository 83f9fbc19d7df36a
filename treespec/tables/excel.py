"""A sheet of an Excel workbook -> CSV text, which is then read as any other."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from treespec.errors import DataError, OptionError, TreespecError, brief, suggest
from treespec.tables.options import ReadOptions, option

MAX_UNPACKED_BYTES = 1 << 30
_BLOCK_ROWS = 2000
# As programs write a formula. It would read as an empty cell.
_UNCALCULATED = re.compile(rb'<c r="(\w+)"(?: s="\d+")?><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def sheet_as_csv(stream: IO[bytes], source: str, options: ReadOptions) -> Iterator[str]:
    """Blocks of lines, one line for each row of the sheet. Formulas give their saved values."""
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
        sheet = _chosen_sheet(book, source, options)
        if found := _UNCALCULATED.search(archive.open(sheet._worksheet_path).read(1 << 20)):
            raise DataError(
                f"{source}, cell {found[1].decode()}: this formula has never been calculated. "
                "Open the workbook in a spreadsheet and save it."
            )
        sheet.reset_dimensions()  # Some programs state them wrongly, and rows would be lost.
        rows, width = sheet.iter_rows(values_only=True), 0
        while block := list(islice(rows, _BLOCK_ROWS)):
            width = max(width, *map(len, block))
            text = io.StringIO()
            writer = csv.writer(text)
            for row in block:
                cells = [_cell(value, options.decimal) for value in row]
                # Formatting alone makes rows, and those must not count as rows of gaps.
                writer.writerow(cells + [""] * (width - len(row)) if any(cells) else [])
            yield text.getvalue()
    except (TreespecError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
        raise DataError(
            f"{source} is not a readable Excel workbook: {brief(str(error))}. "
            "Unpack it if it is a zip archive, or save it again as .xlsx or CSV."
        ) from None


def _chosen_sheet(book: Any, source: str, options: ReadOptions) -> Any:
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


def _cell(value: Any, decimal: str | None) -> str:
    if isinstance(value, float) and decimal:
        return str(value).replace(".", decimal)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return "" if value is None else str(value)
