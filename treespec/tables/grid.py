"""A small table's cells just as they were typed, for a reader that has its own grammar.

No word is a missing value here, and no row is taken for a header or for totals.
"""

import io
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from treespec.errors import DataError, OptionError
from treespec.tables.cells import is_missing_cell
from treespec.tables.decoding import decoded
from treespec.tables.dialect import find_dialect
from treespec.tables.opening import ZIP, check_kind
from treespec.tables.options import ReadOptions
from treespec.tables.records import split_records
from treespec.tables.table import Table
from treespec.tables.worksheet import Worksheet

MAX_BYTES = 32 << 20
MAX_CELLS = 4_000_000


class GridRow(NamedTuple):
    """``number`` is its line in a file, or its place in a frame from 1. An empty cell is ""."""

    number: int
    cells: list[Any]


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty.

    Attributes:
        separator: That of a text file. Other sources may have cells that are not text.
        unit: What messages call a row's number.
        has_header_first: Whether the first row is known to be the header.
    """

    rows: list[GridRow]
    source: str
    options: ReadOptions
    separator: str | None = None
    unit: str = "row"
    has_header_first: bool = False


def read_grid(content: bytes, source: str, options: ReadOptions) -> Grid:
    """Read the content of a delimited text file or of a workbook."""
    for name in ("na", "names", "header"):
        if getattr(options, name) not in (None, True, []):
            flag = "no-header" if name == "header" else name
            raise OptionError(f"--{flag} does not apply to a decision table. Leave it out.")
    if len(content) > MAX_BYTES:
        raise DataError(f"{source} is over {MAX_BYTES >> 20} MiB, the limit for a decision table.")
    check_kind(content, source, options)
    if content.startswith(ZIP):
        grid = Grid(_sheet_rows(content, source, options), source, options)
    else:
        text = "".join(decoded(io.BytesIO(content), source, options)).replace("\0", "")
        dialect, _ = find_dialect(text, source, options)
        rows = [
            GridRow(line, dialect.cells(row))
            for records in split_records([text.removesuffix("\x1a")], dialect, source)
            for line, row in zip(records.lines.tolist(), records.rows, strict=True)
        ]
        grid = Grid(rows, source, options, dialect.separator, "line")
    rows = [row for row in _filled(grid.rows) if row.number >= (options.header_line or 1)]
    return replace(grid, rows=rows, has_header_first=options.header_line is not None)


def grid_of(table: Table) -> Grid:
    """The cells of a frame, or of a file that ``read_table`` has read."""
    columns = [
        table.frame.iloc[:, position].tolist() if table.spell is None else table.spell(position)
        for position in range(len(table.names))
    ]
    numbers = range(1, len(table) + 1) if table.lines is None else table.lines.tolist()
    rows = [
        GridRow(number, ["" if is_missing_cell(cell) else cell for cell in cells])
        for number, *cells in zip(numbers, *columns, strict=True)
    ]
    return Grid(
        [GridRow(0, list(table.names)), *_filled(rows)],
        table.source,
        ReadOptions(decimal=table.decimal),
        unit="row" if table.lines is None else "line",
        has_header_first=True,
    )


def _filled(rows: list[GridRow]) -> list[GridRow]:
    return [row for row in rows if any(str(cell).strip() for cell in row.cells)]


def _sheet_rows(content: bytes, source: str, options: ReadOptions) -> list[GridRow]:
    """A merged cell's value stands in all the cells that it spans, as a reader sees it."""
    sheet = Worksheet(io.BytesIO(content), source, options)
    rows: list[list[Any]] = []
    width = 0
    for row in sheet.rows():
        rows.append(["" if cell is None else cell for cell in row])
        width = max(width, len(row))
        if len(rows) * width > MAX_CELLS:
            raise DataError(
                f"{source} has over {MAX_CELLS:,} cells, the limit for a decision table."
            )
    rows = [row + [""] * (width - len(row)) for row in rows]
    for left, top, right, bottom in sheet.merged_ranges():
        if top <= len(rows) and left <= width:
            value, right = rows[top - 1][left - 1], min(right, width)
            for row in rows[top - 1 : bottom]:
                row[left - 1 : right] = [value] * (right - left + 1)
    return [GridRow(number, row) for number, row in enumerate(rows, 1)]
