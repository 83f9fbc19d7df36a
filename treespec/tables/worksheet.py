"""The cells of one sheet of an Excel workbook, as openpyxl reads them."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from treespec.errors import DataError, OptionError, TreespecError, brief, suggest
from treespec.tables.options import ReadOptions, option

MAX_UNPACKED_BYTES = 1 << 30
_AWAITS_CALCULATION = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_TAG = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
# The end of a formula, unless a saved value other than 0 follows. Its tags may have a prefix.
_DOUBTFUL_FORMULA = re.compile(
    rb"f(?:(?<=[/:]f)\s*>|(?<=[<:]f)(?:\s[^<]*)?/>)(?!<(?:\w+:)?v>(?!0<)[^<])"
)
_CHUNK_BYTES = 1 << 20


class Worksheet:
    """The sheet that the options name, or else the first that is visible."""

    def __init__(self, stream: IO[bytes], source: str, options: ReadOptions) -> None:
        try:
            import openpyxl.reader.excel
        except ImportError:
            raise DataError(f"reading {source} needs openpyxl: pip install openpyxl") from None
        self._source = source
        with self._reading():
            self._archive = zipfile.ZipFile(stream)
            if sum(part.file_size for part in self._archive.infolist()) > MAX_UNPACKED_BYTES:
                raise DataError(
                    f"{source} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit for a "
                    "workbook. Save the sheet as CSV."
                )
            reader = openpyxl.reader.excel.ExcelReader(
                stream, read_only=True, data_only=True, keep_links=False
            )
            with warnings.catch_warnings(action="ignore"):  # They are about styles.
                reader.read()
                parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
            self._sheet = _chosen_sheet(reader.wb, source, options)
            self._part = parts[self._sheet.title]
            if self._may_lack_results():
                workbook = self._archive.read(reader.parser.workbook_part_name)
                self._check_formulas(bool(_AWAITS_CALCULATION.search(workbook)))

    def rows(self) -> Iterator[list[Any]]:
        """Each row's values, up to its last. An empty cell is None, and an empty row [None]."""
        self._sheet.reset_dimensions()  # Some programs state a wrong size.
        with self._reading():
            for row in self._sheet.iter_rows(values_only=True):
                values = [None if value == "" else value for value in row]
                while values and values[-1] is None:
                    values.pop()
                yield values or [None]

    def merged_ranges(self) -> list[Any]:
        """Each range's first column and row, and its last column and row, counted from 1.

        openpyxl gives them only for a sheet that it has loaded with an object for every cell.
        """
        from openpyxl.utils import range_boundaries

        with self._reading():
            return [range_boundaries(merge.get("ref")) for merge in self._elements("mergeCell")]

    def _may_lack_results(self) -> bool:
        """A quick search of the XML, which spares most sheets a second parse."""
        with self._archive.open(self._part) as xml:
            rest = b""
            while chunk := xml.read(_CHUNK_BYTES):
                # A chunk without the end of a row is unusual, and is left to the parser.
                whole_rows, tag, rest = (rest + chunk).rpartition(b"row>")
                if not tag or _DOUBTFUL_FORMULA.search(whole_rows):
                    return True
        return False

    def _check_formulas(self, awaits_calculation: bool) -> None:
        """openpyxl gives a formula that was never calculated as an empty cell, or as 0."""
        from openpyxl.utils import get_column_letter

        for count, row in enumerate(self._elements("row"), 1):
            for column, cell in enumerate(row, 1):
                if cell.find(_TAG + "f") is None or cell.find(_TAG + "is") is not None:
                    continue
                saved = cell.findtext(_TAG + "v")
                is_empty_text = saved == "" and cell.get("t") == "str"
                # XlsxWriter saves 0 for every formula, and asks the spreadsheet to calculate them.
                is_placeholder = saved == "0" and awaits_calculation
                if is_placeholder or not (saved or is_empty_text):
                    place = cell.get("r") or f"{get_column_letter(column)}{row.get('r', count)}"
                    raise DataError(
                        f"{self._source}, cell {place}: this formula has never been calculated. "
                        "Open the workbook in a spreadsheet and save it."
                    )

    def _elements(self, tag: str) -> Iterator[Any]:
        from openpyxl.xml.functions import iterparse

        wanted, row_tag = _TAG + tag, _TAG + "row"
        with self._archive.open(self._part) as xml:
            for _, element in iterparse(xml):
                if element.tag == wanted:
                    yield element
                if element.tag == row_tag:
                    element.clear()

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (TreespecError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever its XML and zip readers raise.
            raise DataError(
                f"{self._source} is not a readable Excel workbook: {brief(str(error))}. "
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
