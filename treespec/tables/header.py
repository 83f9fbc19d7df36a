"""Where a table starts and what its columns are named, judged by a file's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple

from treespec.errors import DataError, OptionError
from treespec.tables.cells import read_number
from treespec.tables.names import name_key
from treespec.tables.options import ReadOptions

MAX_COLUMNS = 100_000
SAMPLE_CHARACTERS, SAMPLE_ROWS = 1 << 15, 40
MOST_TITLE_ROWS = 30
_NUMBER_OR_DATE = re.compile(r"\d[-\d.,/: ]*")


@dataclass(frozen=True)
class Layout:
    """``header`` is the header's cells as written, and the rows start at ``first_line``."""

    header: list[str]
    header_line: int | None
    first_line: int


class Row(NamedTuple):
    """One of a file's first rows. A cell with a line break makes it span several lines."""

    line: int
    next_line: int
    cells: list[str]

    @property
    def n_filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def n_names(self) -> int:
        """The first cell does not count: above a column of row labels it is often empty."""
        return sum(bool(cell.strip()) for cell in self.cells[1:])


def find_layout(
    rows: list[Row], source: str, options: ReadOptions, expected: Sequence[str]
) -> Layout:
    """``rows`` are the first that are not empty, from any stated header line on. ``expected``
    names the columns that a model will ask for."""
    if not rows:
        where = f" from line {options.header_line} on" if options.header_line else ""
        raise DataError(f"{source} is empty{where}. It needs a header line and rows below it.")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DataError(f"{source} has over {MAX_COLUMNS:,} columns, the limit. Leave some out.")
    title, rows, has_header = _below_title(rows, options, expected)
    if title:
        options.tell(f"Skipped what stands above line {rows[0].line} of {source} as a title.")
    width = max(_used_width(row.cells) for row in rows if len(row.cells) <= len(rows[0].cells))
    if options.names is not None:
        if not width <= len(options.names) <= len(rows[0].cells):
            raise OptionError(f"{source} has {width} columns, but got {len(options.names)} names.")
        header = list(options.names)
        if has_header and options.header is None:
            options.tell(f"The given names replace the header in line {rows[0].line} of {source}.")
    elif has_header:
        header = rows[0].cells[:width]
    else:
        header = [f"x{position}" for position in range(width)]
        if options.header is None:
            options.tell(
                f"Line {rows[0].line} of {source} looks like data, not a header, so the columns "
                f"are x0 to x{width - 1}. Name them with --names, or if it is the header, say "
                "--header (in Python, read_table's names= and header=True)."
            )
    if has_header:
        return Layout(header, rows[0].line, rows[0].next_line)
    return Layout(header, None, rows[0].line)


def line_naming(rows: list[Row], options: ReadOptions, expected: Sequence[str]) -> int | None:
    """The line of the first row that has all the expected names, which is then the header."""
    if not expected or options.header is False or options.header_line is not None:
        return None
    wanted = {name_key(name, is_text=True) for name in expected}
    for index in _wide_rows(rows):
        if wanted <= {name_key(cell, is_text=True) for cell in rows[index].cells}:
            return rows[index].line
    return None


def text_columns(
    rows: list[Row], width: int, options: ReadOptions, decimal: str | None
) -> set[int]:
    """The columns that the first rows already show not to be all plain numbers."""
    missing_words = options.missing_words
    return {
        position
        for position, column in enumerate(_columns(rows[:SAMPLE_ROWS], width))
        if any(cell not in missing_words and read_number(cell, decimal) is None for cell in column)
    }


def _wide_rows(rows: list[Row]) -> list[int]:
    """The positions of the rows that are full enough to be the header."""
    top = rows[:MOST_TITLE_ROWS]
    fullest = max(row.n_filled for row in top)
    return [index for index, row in enumerate(top) if 2 * row.n_filled > fullest]


def _below_title(
    rows: list[Row], options: ReadOptions, expected: Sequence[str]
) -> tuple[list[Row], list[Row], bool]:
    """The title's rows, the table's, and whether the first of those is a header."""
    if options.header_line is not None:
        return [], rows, True
    if line := line_naming(rows, options, expected):
        start = [row.line for row in rows].index(line)
        return rows[:start], rows[start:], True
    top, missing_words = rows[:MOST_TITLE_ROWS], options.missing_words
    start = _wide_rows(rows)[0]
    if options.header is not False:
        while start + 1 < len(top) and _is_title(rows[start:], missing_words):
            start += 1
        kind = _first_row_kind(rows[start:], missing_words)
        if options.header or kind == "header" or (kind == "unclear" and options.names is None):
            return rows[:start], rows[start:], True
    # With no header to mark the table's start, a sparse row may be data: skip only lone cells.
    start = next(index for index, row in enumerate(top) if len(row.cells) > 1 or index == start)
    return rows[:start], rows[start:], False


def _is_title(rows: list[Row], missing_words: frozenset[str]) -> bool:
    """Whether the first row, though wide, stands above the header."""
    first, second, *others = rows
    # Group names and export details can be wide too, but the names below them are wider.
    if second.n_names > first.n_names:
        return _first_row_kind(rows[1:], missing_words) != "data"
    if len(others) < 2:
        return False
    usual_width = Counter(len(row.cells) for row in others).most_common(1)[0][0]
    if _used_width(first.cells) > usual_width:  # A sentence with separators in it.
        return (
            len(second.cells) == usual_width and _first_row_kind(rows[1:], missing_words) != "data"
        )
    return (
        not _are_plain_names(first.cells[: _used_width(first.cells)], missing_words)
        and _are_plain_names(second.cells, missing_words)
        and _first_row_kind(rows[1:], missing_words) == "header"
    )


def _are_plain_names(cells: list[str], missing_words: frozenset[str]) -> bool:
    """Whether the cells are all different, and words. The first may be empty."""
    names = [cell.strip() for cell in (cells if cells[0].strip() else cells[1:])]
    has_other = any(name in missing_words or _NUMBER_OR_DATE.fullmatch(name) for name in names)
    return not has_other and len(set(names)) == len(names)


def _first_row_kind(
    rows: list[Row], missing_words: frozenset[str]
) -> Literal["header", "data", "unclear"]:
    """A word over a column of numbers marks a header. Data is mostly like the rows below it."""
    first = [cell.strip() for cell in rows[0].cells]
    n_alike, numbers = 0, []
    for cell, column in zip(first, _columns(rows[1:], len(first)), strict=True):
        below = [other for other in column if other not in missing_words]
        if cell in missing_words or not below:
            continue
        number, nearest = _any_number(cell), below[:SAMPLE_ROWS]
        if 2 * sum(_any_number(other) is not None for other in nearest) <= len(nearest):
            n_alike += cell in below
        elif number is not None:
            numbers.append(number)
        elif cell not in below:
            return "header"
    # Names such as 0, 1, 2 or 2021, 2022, 2023 go up in even steps.
    steps = {after - before for before, after in pairwise(numbers)}
    are_names = len(steps) == 1 and min(steps) > 0 and (len(numbers) > 2 or steps == {1})
    return "data" if not are_names and 2 * (n_alike + len(numbers)) > len(first) else "unclear"


def _any_number(cell: str) -> float | None:
    number = read_number(cell, ".")
    return read_number(cell, ",") if number is None else number


def _columns(rows: list[Row], width: int) -> list[list[str]]:
    whole = [row.cells for row in rows if len(row.cells) >= width]
    return [[cells[position].strip() for cells in whole] for position in range(width)]


def _used_width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells) if cell.strip()) + 1
