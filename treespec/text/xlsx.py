"""Sheets of typed cells -> the bytes of an Excel workbook.

    content = xlsx_bytes([Sheet("Rules", [["rule", "if", "right"], [1, "age < 18", 0.95]],
                                columns={2: Column(number_format="0.0%")})])

Text is always text, whatever it starts with; only a ``Formula`` is calculated. The same sheets give
the same bytes.
"""

import datetime
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import OptionError, brief

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_TEXT = 32_767  # In UTF-16 code units.
MAX_DIGITS = 15

_CREATED = datetime.datetime(2000, 1, 1)
_NARROWEST, _WIDEST = 11, 90
_ROWS_MEASURED = 200
_LINE_HEIGHT, _TALLEST_ROW = 15, 409  # In points.
# XlsxWriter takes text in <r> tags for its own markup, and lets _x0041_x0042_ decode. Text is
# safe from both once it is parted at these places.
_MARKUP = re.compile(r"(?<=\A<)(?=r>)|(?<=_x)(?=[0-9a-fA-F]{4})")
# In parted text it would escape these twice.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class Formula(NamedTuple):
    """A formula, in English and without its ``=``. Never build one from users' text: put that in a
    cell, and refer to the cell. ``shown`` is what it gives until the spreadsheet calculates it."""

    text: str
    shown: str | float = ""


Cell: TypeAlias = str | int | float | bool | Formula | None


class Column(NamedTuple):
    """How a column looks.

    Attributes:
        width: In characters. By default it fits the first rows, and longer text wraps.
        number_format: In Excel's notation, such as ``0.0%`` or ``#,##0``.
        fill: A background colour, such as ``#F2F2F2``.
    """

    width: float | None = None
    number_format: str | None = None
    fill: str | None = None
    is_hidden: bool = False


@dataclass(frozen=True)
class Sheet:
    """One table, whose header is bold and stays in view.

    Attributes:
        name: The tab's name. It is ours, and keeps to Excel's rules.
        rows: The header, and then the other rows. None and NaN are empty. Infinities, and whole
            numbers of over 15 digits, become text. Text over 32,767 characters is cut, with "…".
        columns: By position from 0, for those that are not plain.
        notes: Lines of text below the table, after an empty row.
        alerts: For ranges such as ``A2:C9``, a formula that turns a cell red while it is true.
        frozen_columns: How many columns stay in view.
        cursor: The row and column, from 0, of the cell that is selected at first.
    """

    name: str
    rows: Sequence[Sequence[Cell]]
    columns: Mapping[int, Column] = field(default_factory=dict)
    notes: Sequence[str] = ()
    alerts: Sequence[tuple[str, str]] = ()
    frozen_columns: int = 0
    cursor: tuple[int, int] = (0, 0)
    is_hidden: bool = False


def xlsx_bytes(sheets: Iterable[Sheet], names: Mapping[str, str] | None = None) -> bytes:
    """The workbook. ``names`` are defined for its formulas, as in ``{"Cuts": "Tree!$B:$B"}``."""
    try:
        import xlsxwriter
    except ImportError:
        raise OptionError("writing .xlsx needs XlsxWriter: pip install xlsxwriter") from None
    stream = io.BytesIO()
    book = xlsxwriter.Workbook(stream, {"in_memory": True, "use_zip64": True})
    book.set_properties({"created": _CREATED})
    for sheet in sheets:
        _write_sheet(book, sheet)
    for name, reference in (names or {}).items():
        book.define_name(name, f"={reference}")
    book.close()
    return stream.getvalue()


def column_letters(position: int) -> str:
    """A for 0, and AA for 26."""
    letters = ""
    while position >= 0:
        position, letter = divmod(position, 26)
        letters, position = chr(ord("A") + letter) + letters, position - 1
    return letters


def is_kept(text: str) -> bool:
    """Whether a cell holds exactly this text."""
    return _fits_cell(text) and not (_MARKUP.search(text) and _CONTROL.search(text))


def _fits_cell(text: str) -> bool:
    return len(text) <= MAX_TEXT // 2 or len(text.encode("utf-16-le")) <= 2 * MAX_TEXT


def _write_sheet(book: Any, sheet: Sheet) -> None:
    n_rows = len(sheet.rows) + (len(sheet.notes) + 1 if sheet.notes else 0)
    n_columns = max(map(len, sheet.rows), default=0)
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS:
        raise OptionError(
            f"the sheet {brief(sheet.name)} needs {n_rows:,} rows and {n_columns:,} columns, but "
            f"Excel has {MAX_ROWS:,} and {MAX_COLUMNS:,}. Write less, or choose another format."
        )
    page = book.add_worksheet(sheet.name)
    style = cache(lambda **looks: book.add_format({k: v for k, v in looks.items() if v}))
    styles, header, wrapped = [], [], []
    for position in range(n_columns):
        column = sheet.columns.get(position, Column())
        top = [row[position] for row in sheet.rows[:_ROWS_MEASURED] if position < len(row)]
        width = column.width or _fitting_width(top)
        if width == _WIDEST:
            wrapped.append(position)
        is_formatted = column.number_format not in (None, "@")  # That is the format Text.
        has_numbers = is_formatted or any(type(cell) in (int, float) for cell in top[1:])
        aligned = {"align": "right"} if has_numbers else {"align": "left", "indent": 1}
        looks = {"num_format": column.number_format, "bg_color": column.fill}
        styles.append(style(valign="top", text_wrap=width == _WIDEST, **aligned, **looks))
        header.append(style(bold=True, bottom=1, bg_color="#DDE6F0", **aligned))
        # Rows that a person adds get the column's number format, but not its colour.
        added = style(num_format=column.number_format)
        page.set_column(position, position, width, added, {"hidden": column.is_hidden})
    for number, row in enumerate(sheet.rows):
        for position, (cell, looks) in enumerate(
            zip(row, styles if number else header, strict=False)
        ):
            _write_cell(page, number, position, cell, looks)
        # LibreOffice does not fit the rows of every sheet to their wrapped text.
        longest = max((len(str(row[p])) for p in wrapped if p < len(row)), default=0)
        if longest > _WIDEST:
            page.set_row(number, min(_LINE_HEIGHT * math.ceil(longest / _WIDEST), _TALLEST_ROW))
    for number, note in enumerate(sheet.notes, len(sheet.rows) + 1):
        _write_cell(page, number, 0, note, style(italic=True))
    for cells, formula in sheet.alerts:
        red = style(bg_color="#FFC7CE", font_color="#9C0006")
        page.conditional_format(cells, {"type": "formula", "criteria": formula, "format": red})
    page.freeze_panes(1, sheet.frozen_columns)
    page.set_selection(*sheet.cursor, *sheet.cursor)
    if sheet.is_hidden:
        page.hide()
    page.set_landscape()
    page.fit_to_pages(1, 0)


def _fitting_width(cells: Iterable[Cell]) -> float:
    longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
    return min(max(longest + 4, _NARROWEST), _WIDEST)


class _AllDigits(float):
    """XlsxWriter formats numbers with 16 digits, and a float64 may need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self).removesuffix(".0")


def _write_cell(page: Any, row: int, column: int, cell: Cell, style: Any) -> None:
    if isinstance(cell, Formula):
        page.write_formula(row, column, cell.text, style, cell.shown)
    elif isinstance(cell, str):
        _write_text(page, row, column, cell, style)
    elif isinstance(cell, bool):
        page.write_boolean(row, column, cell, style)
    elif cell is None or cell != cell:
        page.write_blank(row, column, None, style)
    elif abs(cell) >= (10**MAX_DIGITS if isinstance(cell, int) else math.inf):
        _write_text(page, row, column, str(cell), style)
    else:
        page.write_number(row, column, _AllDigits(cell), style)


def _write_text(page: Any, row: int, column: int, text: str, style: Any) -> None:
    if not _fits_cell(text):
        kept = text.encode("utf-16-le")[: 2 * (MAX_TEXT - 1)]
        text = kept.decode("utf-16-le", errors="ignore") + "…"
    if _MARKUP.search(text):
        first, *others = _MARKUP.split(_CONTROL.sub("\ufffd", text))
        page.write_rich_string(row, column, first, style, *others, style)
    else:
        page.write_string(row, column, text, style)
