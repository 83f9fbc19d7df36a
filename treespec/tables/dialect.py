"""What separates the cells of a text table, judged by its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from treespec.errors import DataError
from treespec.tables.cells import read_number
from treespec.tables.decoding import ENCODING_REMEDY
from treespec.tables.header import SAMPLE_CHARACTERS, SAMPLE_ROWS, Row
from treespec.tables.options import ReadOptions

MAX_ROW_CHARACTERS = 4_000_000
_SEPARATORS = "\t;|,"  # The first wins a tie: commas also stand within numbers and text.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")

# The csv module has one limit for the whole process, by default too low for a long text cell.
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))


@dataclass
class Dialect:
    """``is_spaced`` says that spaces follow the separator, perhaps before an opening quote."""

    separator: str
    is_spaced: bool = False

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            lines, delimiter=self.separator, skipinitialspace=self.is_spaced, strict=strict
        )

    def cells(self, record: str) -> list[str]:
        return next(self.reader([record])) or [""]

    def notice_spaces(self, text: str) -> None:
        """Set ``is_spaced`` if a cell of ``text``, which starts with a row, has them."""
        if self.is_spaced or " " not in text or ' "' not in text:  # One character is found faster.
            return
        start = f"(?<![^{re.escape(self.separator)}\r\n])"
        unquoted = re.sub(f'"(?<={start}")(?:[^"]++|"")*+"?', "x", text)
        self.is_spaced = bool(re.search(f' (?<={start} ) *+"', unquoted))


def find_dialect(text: str, source: str, options: ReadOptions) -> tuple[Dialect, list[Row]]:
    """The dialect under which most rows have the same number of cells, with the first rows."""
    skipped = (options.header_line or 1) - 1
    lines = _first_lines(text, skipped, source)
    separators = options.separator or (" " if _is_spaced_out(lines) else _SEPARATORS)
    readings = []
    for separator in separators:
        dialect = Dialect(separator, is_spaced=separator == " ")
        dialect.notice_spaces("".join(lines))
        rows = _filled_rows(dialect, lines, skipped)
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        n_alike = max(widths.values(), default=0)
        if n_alike and 3 * n_alike >= len(rows):
            readings.append((n_alike, dialect, rows))
    if not readings:  # A single column, which is read by the last separator.
        return dialect, rows
    return max(readings, key=lambda reading: reading[0])[1:]


def check_length(texts: Sequence[str], lines: Any, source: str) -> None:
    """Refuse a row that is too long. ``lines`` has each text's line number."""
    if len(longest := max(texts, key=len, default="")) > MAX_ROW_CHARACTERS:
        raise DataError(
            f"{source}, line {lines[texts.index(longest)]}: this row is longer than "
            f"{MAX_ROW_CHARACTERS:,} characters, the limit. Check for a quote that is never closed."
        )


def _first_lines(text: str, skipped: int, source: str) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.StringIO(text, newline=""), skipped, None):
        if size > SAMPLE_CHARACTERS and len(lines) >= SAMPLE_ROWS:
            break
        lines.append(line)
        size += len(line)
    if lines and _CONTROL_CHARACTER.search(lines[0]):
        raise DataError(f"{source} does not start as text does. {ENCODING_REMEDY}")
    check_length(lines, range(skipped + 1, skipped + 1 + len(lines)), source)
    return [line.replace("\0", "") for line in lines]


def _is_spaced_out(lines: list[str]) -> bool:
    """Whether spaces separate columns, as opposed to the words of a single column."""
    if any(separator in line for line in lines for separator in _SEPARATORS):
        return False
    rows = [words for line in lines if (words := line.split())]
    widths = set(map(len, rows[:SAMPLE_ROWS]))
    if len(widths) != 1 or widths == {1}:
        return False
    if any(read_number(word) is not None for row in rows[:2] for word in row):
        return True
    if widths != {2}:
        return len(rows) > 2
    # In names such as New York, one word nearly always settles the other. In columns it does not.
    pairs = {(row[0], row[-1]) for row in rows[1:]}
    return all(len(set(words)) < len(pairs) for words in zip(*pairs, strict=True)) and bool(pairs)


def _filled_rows(dialect: Dialect, lines: list[str], skipped: int) -> list[Row]:
    reader, rows, line = dialect.reader(lines), [], skipped + 1
    for cells in reader:
        row = Row(line, skipped + reader.line_num + 1, cells)
        if row.n_filled:
            rows.append(row)
        line = row.next_line
    return rows
