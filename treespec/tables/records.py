"""Text -> records: the raw text of each row, checked against the header."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.tables.options import option

MAX_ROW_CHARACTERS = 4_000_000

# The csv module has one limit for the whole process, by default too low for a long text cell.
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARACTERS))


@dataclass(frozen=True)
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


class Records(NamedTuple):
    """Some rows without their line ends, with the line on which each starts and its cell count."""

    texts: list[str]
    lines: NDArray[np.int64]
    widths: NDArray[np.int64]

    def where(self, is_kept: NDArray[np.bool_]) -> "Records":
        if is_kept.all():
            return self
        texts = list(compress(self.texts, is_kept.tolist()))
        return Records(texts, self.lines[is_kept], self.widths[is_kept])


def split_records(blocks: Iterable[str], dialect: Dialect, source: str) -> Iterator[Records]:
    """Every record of the text, a block at a time."""
    rest, line = "", 1
    for block in chain(filter(None, blocks), [""]):
        text = rest + block
        if not block and rest:
            text += "" if rest.endswith("\n") else "\n"
        # A CR at the very end may be the first half of a CRLF.
        end = max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1
        if '"' in text or dialect.separator == " ":
            records, n_lines, end = _quoted(text[:end], line, dialect, source)
        else:
            records = _unquoted(text[:end], line, dialect.separator)
            n_lines = len(records.texts)
        rest, line = text[end:], line + n_lines
        check_length([*records.texts, rest], [*records.lines.tolist(), line], source)
        if records.texts:
            yield records
    if rest:
        raise _unclosed(source, line)


def check_length(texts: Sequence[str], lines: Sequence[int], source: str) -> None:
    if len(longest := max(texts, key=len, default="")) > MAX_ROW_CHARACTERS:
        raise DataError(
            f"{source}, line {lines[texts.index(longest)]}: this row is longer than "
            f"{MAX_ROW_CHARACTERS:,} characters, the limit. Check for a quote that is never closed."
        )


def of_width(records: Records, width: int, dialect: Dialect, source: str) -> Records:
    """The records, each with ``width`` cells. Only empty cells are added or cut off."""
    for row in np.flatnonzero(records.widths != width).tolist():
        text, found = records.texts[row], int(records.widths[row])
        cut, *extras = text.rsplit(dialect.separator, max(0, found - width))
        if not text.strip(dialect.separator + " \t"):
            records.texts[row] = dialect.separator * (width - 1)
        elif extras and all(extra.strip() in ("", '""') for extra in extras):
            records.texts[row] = cut
        else:
            remedy = (
                f"Put quotes round any cell that holds {dialect.separator!r}"
                if found > width
                else "Complete or delete the line"
            )
            raise DataError(
                f"{source}, line {records.lines[row]}: {brief(text)} has {found} "
                f"cell{'s' * (found != 1)}, but the table has {width}. {remedy}, or if the wrong "
                f"line was taken for the header, set {option('header_line')}."
            )
    return records


def _unquoted(text: str, first_line: int, separator: str) -> Records:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    texts = text.split("\n")[:-1]
    separators = np.fromiter(map(str.count, texts, repeat(separator)), np.int64, len(texts))
    return Records(texts, np.arange(len(texts)) + first_line, separators + 1)


def _quoted(text: str, first_line: int, dialect: Dialect, source: str) -> tuple[Records, int, int]:
    """The complete records, and how many lines and characters they take up."""
    lines = io.StringIO(text, newline="").readlines()
    # The added empty line is a record of its own unless a quote is still open.
    reader = dialect.reader([*lines, "\n"])
    texts, starts, widths, start = [], [], [], 0
    for cells in reader:
        if (stop := reader.line_num) > len(lines):
            break
        record = lines[start]
        if stop > start + 1:
            record = "".join(lines[start:stop])
            try:
                # A stray quote swallows lines up to the next one, where text goes on behind it.
                next(dialect.reader([record], strict=True))
            except csv.Error:
                raise _unclosed(source, first_line + start) from None
        texts.append(record.rstrip("\r\n"))
        starts.append(start)
        widths.append(len(cells) or 1)
        start = stop
    records = Records(texts, np.array(starts, np.int64) + first_line, np.array(widths, np.int64))
    return records, start, len(text) - sum(map(len, lines[start:]))


def _unclosed(source: str, line: int) -> DataError:
    return DataError(
        f"{source}, line {line}: a quote opens here and is not closed at the end of its cell. "
        'Close it, and write any quote within a quoted cell as "".'
    )
