"""How a text table is laid out, judged by its first lines: separator, header and decimal mark."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from treespec.errors import DataError, OptionError, brief
from treespec.tables.cells import read_number
from treespec.tables.decoding import ENCODING_REMEDY
from treespec.tables.names import name_key
from treespec.tables.options import ReadOptions, option
from treespec.tables.records import Dialect, check_length

MAX_COLUMNS = 100_000
_SEPARATORS = "\t;|,"  # The first wins a tie: commas also stand within numbers and text.
_SAMPLE_CHARACTERS, _SAMPLE_LINES, _MOST_TITLE_ROWS = 1 << 15, 40, 30
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")


@dataclass(frozen=True)
class Layout:
    """``header`` is the header's cells as written, and the rows start at ``first_line``.
    ``has_words`` says for each column whether it is already known not to be all plain numbers."""

    dialect: Dialect
    header: list[str]
    first_line: int
    decimal: str | None
    has_words: list[bool]


class _Row(NamedTuple):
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


def find_layout(text: str, source: str, options: ReadOptions, expected: Sequence[str]) -> Layout:
    """``expected`` names the columns that a model will ask for."""
    skipped = (options.header_line or 1) - 1
    lines = _first_lines(text, skipped, source)
    dialects = [_dialect(separator, lines) for separator in options.separator or _separators(lines)]
    dialect, rows = _best_reading(dialects, lines, skipped)
    if not rows:
        where = f" from line {options.header_line} on" if options.header_line else ""
        raise DataError(f"{source} is empty{where}. It needs a header line and rows below it.")
    if max(len(row.cells) for row in rows) > MAX_COLUMNS:
        raise DataError(f"{source} has over {MAX_COLUMNS:,} columns, the limit. Leave some out.")
    title, rows, has_header = _below_title(rows, options, expected)
    if title:
        options.tell(f"Skipped what stands above line {rows[0].line} of {source} as a title.")
    body = rows[has_header:]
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
    decimal = options.decimal or _decimal_mark(body, dialect.separator, source, options)
    gaps = options.missing_words
    has_words = [
        any(cell not in gaps and read_number(cell, decimal) is None for cell in column)
        for column in _columns(body[:_SAMPLE_LINES], len(header))
    ]
    first_line = rows[0].next_line if has_header else rows[0].line
    return Layout(dialect, header, first_line, decimal, has_words)


def _first_lines(text: str, skipped: int, source: str) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.StringIO(text, newline=""), skipped, None):
        if size > _SAMPLE_CHARACTERS and len(lines) >= _SAMPLE_LINES:
            break
        lines.append(line)
        size += len(line)
    if lines and _CONTROL_CHARACTER.search(lines[0]):
        raise DataError(f"{source} does not start as text does. {ENCODING_REMEDY}")
    check_length(lines, range(skipped + 1, skipped + 1 + len(lines)), source)
    return [line.replace("\0", "") for line in lines]


def _separators(lines: list[str]) -> str:
    """The candidates. Spaces separate only columns that are evenly filled, some with numbers."""
    rows = [words for line in lines if (words := line.split())]
    is_spaced = (
        not any(separator in line for line in lines for separator in _SEPARATORS)
        and set(map(len, rows[:_SAMPLE_LINES])) == {len(rows[0]) if rows else 0} != {1}
        and any(read_number(word) is not None for row in rows[:2] for word in row)
    )
    return " " if is_spaced else _SEPARATORS


def _dialect(separator: str, lines: list[str]) -> Dialect:
    start = f"(?:^|(?<={re.escape(separator)}))"
    quoted, spaced = re.compile(start + '"(?:[^"]++|"")*+"'), re.compile(start + ' ++"')
    is_spaced = (spaced.search(quoted.sub("", line)) for line in lines if ' "' in line)
    return Dialect(separator, separator == " " or any(is_spaced))


def _best_reading(
    dialects: list[Dialect], lines: list[str], skipped: int
) -> tuple[Dialect, list[_Row]]:
    """The dialect under which most rows have the same number of cells, or else the last."""
    readings = []
    for dialect in dialects:
        reader, rows, line = dialect.reader(lines), [], skipped + 1
        for cells in reader:
            row = _Row(line, skipped + reader.line_num + 1, cells)
            if "".join(cells).strip():
                rows.append(row)
            line = row.next_line
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        n_alike = max(widths.values(), default=0)
        score = n_alike if 3 * n_alike >= len(rows) else 0
        readings.append((score or 0.5 * (dialect is dialects[-1]), dialect, rows))
    return max(readings, key=lambda reading: reading[0])[1:]


def _below_title(
    rows: list[_Row], options: ReadOptions, expected: Sequence[str]
) -> tuple[list[_Row], list[_Row], bool]:
    """The title's rows, the table's, and whether the first of those is a header."""
    if options.header_line is not None:
        return [], rows, True
    top, gaps = rows[:_MOST_TITLE_ROWS], options.missing_words
    fullest = max(row.n_filled for row in top)
    wide = [index for index, row in enumerate(top) if 2 * row.n_filled > fullest]
    start = wide[0]
    if options.header is not False:
        wanted = {name_key(name, is_text=True) for name in expected}
        for index in wide if wanted else ():
            if wanted <= {name_key(cell, is_text=True) for cell in top[index].cells}:
                return rows[:index], rows[index:], True
        # Group names and export details can be wide too, but the names below them are wider.
        while (
            start + 1 < len(top)
            and top[start + 1].n_names > top[start].n_names
            and _first_row_kind(rows[start + 1 :], gaps) != "data"
        ):
            start += 1
        kind = _first_row_kind(rows[start:], gaps)
        if options.header or kind == "header" or (kind == "unclear" and options.names is None):
            return rows[:start], rows[start:], True
    # With no header to mark the table's start, a sparse row may be data: skip only lone cells.
    start = next(index for index, row in enumerate(top) if len(row.cells) > 1 or index == start)
    return rows[:start], rows[start:], False


def _first_row_kind(rows: list[_Row], gaps: frozenset[str]) -> Literal["header", "data", "unclear"]:
    """A word over a column of numbers marks a header. Data is mostly like the rows below it."""
    first = [cell.strip() for cell in rows[0].cells]
    n_alike, numbers = 0, []
    for cell, column in zip(first, _columns(rows[1:], len(first)), strict=True):
        below = [other for other in column if other not in gaps]
        if cell in gaps or not below:
            continue
        number, nearest = _any_number(cell), below[:_SAMPLE_LINES]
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


def _decimal_mark(
    rows: list[_Row], separator: str, source: str, options: ReadOptions
) -> str | None:
    """The mark that the numbers prove, or None, which admits only plain numbers."""
    cells = {cell.strip(): row.line for row in reversed(rows) for cell in row.cells}
    proofs: dict[str, str] = {}
    doubtful = None
    for cell in cells:
        if "," in cell or ("." in cell and "." not in proofs):
            point, comma = read_number(cell, "."), read_number(cell, ",")
            if (point is None) != (comma is None):
                proofs["." if comma is None else ","] = cell
            elif point is not None and "." in cell:
                doubtful = cell
    if list(proofs) == [","] and separator != ",":
        options.tell(f"Read {source} with decimal commas, as in {proofs[',']}.")
        return ","
    if doubtful and not proofs and separator == ";":
        raise DataError(
            f"{source}, line {cells[doubtful]}: the point in {brief(doubtful)} may mark decimals "
            f"or thousands. Give the decimal mark, . or , with {option('decimal')}."
        )
    return "." if list(proofs) == ["."] else None


def _any_number(cell: str) -> float | None:
    number = read_number(cell, ".")
    return read_number(cell, ",") if number is None else number


def _columns(rows: list[_Row], width: int) -> list[list[str]]:
    whole = [row.cells for row in rows if len(row.cells) >= width]
    return [[cells[position].strip() for cells in whole] for position in range(width)]


def _used_width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells) if cell.strip()) + 1
