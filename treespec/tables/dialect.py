"""What separates the cells of a text table, judged by its first lines."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import Any

from treespec.errors import DataError
from treespec.tables.cells import read_number
from treespec.tables.decoding import ENCODING_REMEDY
from treespec.tables.header import SAMPLE_CHARACTERS, SAMPLE_ROWS, Row
from treespec.tables.options import ReadOptions

MAX_ROW_CHARACTERS = 4_000_000
_SEPARATORS = "\t;|,"  # The first wins a tie: commas also stand within numbers and text.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x19]")
_WITHIN_QUOTES = '(?:[^"]++|"")*+'


@dataclass
class Dialect:
    """``is_spaced`` says that spaces follow the separator, perhaps before an opening quote."""

    separator: str
    is_spaced: bool = False

    def rows(self, lines: list[str]) -> Iterator[tuple[list[str], int]]:
        """Each row's cells, and the number of lines that have been read by its end."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.is_spaced)
        n_read = 0
        try:
            for cells in reader:
                n_read = reader.line_num
                yield cells or [""], n_read
        except csv.Error:
            # A cell is over csv's limit, which is the whole process's and so not ours to raise.
            yield from self._rows_with_long_cells(lines, n_read)

    def cells(self, record: str) -> list[str]:
        return next(self.rows([record]))[0]

    def quotes_end_cells(self, record: str) -> bool:
        """Whether each quote that opens a cell is closed at the very end of that cell."""
        separator, spaces = re.escape(self.separator), " *+" if self.is_spaced else ""
        cell = f'{spaces}(?:"{_WITHIN_QUOTES}"|(?!")[^{separator}]*+)'
        return bool(re.fullmatch(f"{cell}(?:{separator}{cell})*+", record))

    def notice_spaces(self, text: str) -> None:
        """Set ``is_spaced`` if a cell of ``text``, which starts with a row, has them."""
        if self.is_spaced or " " not in text or ' "' not in text:  # One character is found faster.
            return
        start = f"(?<![^{re.escape(self.separator)}\r\n])"
        unquoted = re.sub(f'"(?<={start}"){_WITHIN_QUOTES}"?', "x", text)
        self.is_spaced = bool(re.search(f' (?<={start} ) *+"', unquoted))

    def _rows_with_long_cells(
        self, lines: list[str], start: int
    ) -> Iterator[tuple[list[str], int]]:
        """As ``rows``, from ``lines[start]`` on. It is slower, but takes cells of any length."""
        separator, spaces = re.escape(self.separator), " *+" if self.is_spaced else ""
        cell_pattern = re.compile(
            f'{spaces}(?:"({_WITHIN_QUOTES})"?)?([^{separator}\r\n]*+)({separator}|\r\n?|\n|)'
        )
        text = "".join(lines[start:])
        line_ending_at = {
            end: number for number, end in enumerate(accumulate(map(len, lines[start:])), start + 1)
        }
        cells: list[str] = []
        for found in cell_pattern.finditer(text):
            quoted, bare, after = found.groups("")
            if not (found[0] or cells):  # The pattern also matches the nothing after the last row.
                return
            cells.append(quoted.replace('""', '"') + bare)
            if after != self.separator:
                yield cells, line_ending_at[found.end()]
                cells = []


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
    _, dialect, rows = max(readings, key=lambda reading: reading[0])
    return dialect, rows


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
    """Whether spaces separate columns, and not just the words in a single column."""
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
    # Two words a line may be one name, such as New York. Then one word nearly always determines
    # the other, whereas the values of two columns come in several combinations.
    pairs = {(row[0], row[-1]) for row in rows[1:]}
    return all(len(set(words)) < len(pairs) for words in zip(*pairs, strict=True)) and bool(pairs)


def _filled_rows(dialect: Dialect, lines: list[str], skipped: int) -> list[Row]:
    rows, line = [], skipped + 1
    for cells, n_read in dialect.rows(lines):
        row = Row(line, skipped + n_read + 1, cells)
        if row.n_filled:
            rows.append(row)
        line = row.next_line
    return rows
