"""Text -> records: the raw text of each row, checked against the header."""

import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, brief
from treespec.tables.dialect import Dialect, check_length
from treespec.tables.options import option


class Records(NamedTuple):
    """Some rows of a file: text without its line end, or lists of a sheet's cells.

    The arrays have shape (rows,): the line on which each row starts, its number of cells, and
    whether any of them has content.
    """

    rows: list[Any]
    lines: NDArray[np.int64]
    widths: NDArray[np.int64]
    is_filled: NDArray[np.bool_]

    @classmethod
    def joined(cls, parts: Sequence["Records"]) -> "Records":
        parts = [part for part in parts if part.rows] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        rows, *arrays = zip(*parts, strict=True)
        return cls(list(chain.from_iterable(rows)), *map(np.concatenate, arrays))

    def where(self, is_kept: NDArray[np.bool_]) -> "Records":
        if is_kept.all():
            return self
        rows = list(compress(self.rows, is_kept.tolist()))
        return Records(rows, self.lines[is_kept], self.widths[is_kept], self.is_filled[is_kept])

    def between(self, start: int, stop: int | None) -> "Records":
        part = slice(start, stop)
        return Records(self.rows[part], self.lines[part], self.widths[part], self.is_filled[part])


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
            dialect.notice_spaces(text)
            records, n_lines, end = _quoted(text[:end], line, dialect, source)
        else:
            records = _unquoted(text[:end], line, dialect.separator)
            n_lines = len(records.rows)
        rest, line = text[end:], line + n_lines
        check_length(records.rows, records.lines, source)
        check_length([rest], [line], source)
        if records.rows:
            yield records
    if rest:
        raise _unclosed(source, line)


def of_width(records: Records, width: int, dialect: Dialect, source: str) -> Records:
    """The records, each with ``width`` cells. Only empty cells are added or cut off."""
    for row in np.flatnonzero(records.widths != width).tolist():
        text, found = records.rows[row], int(records.widths[row])
        cut, *extras = text.rsplit(dialect.separator, max(0, found - width))
        is_spare = bool(extras) and all(extra.strip() in ("", '""') for extra in extras)
        if is_spare and dialect.separator == " ":  # A run of spaces is one separator.
            cut = cut.rstrip(" ")
            is_spare = len(dialect.cells(cut)) == width
        if not text.strip(dialect.separator + " \t"):
            records.rows[row] = dialect.separator * (width - 1)
        elif is_spare:
            records.rows[row] = cut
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
    lines = np.arange(len(texts)) + first_line
    return Records(texts, lines, separators + 1, _are_filled(texts, separator))


def _are_filled(texts: list[str], separator: str) -> NDArray[np.bool_]:
    contents = map(str.strip, texts, repeat(separator + ' \t"\0\x1a'))
    return np.fromiter(map(bool, contents), bool, len(texts))


def _quoted(text: str, first_line: int, dialect: Dialect, source: str) -> tuple[Records, int, int]:
    """The complete records, and how many lines and characters they take up."""
    lines = io.StringIO(text, newline="").readlines()
    texts, starts, widths, start = [], [], [], 0
    # The added empty line is a record of its own unless a quote is still open.
    for cells, stop in dialect.rows([*lines, "\n"]):
        if stop > len(lines):
            break
        if stop == start + 1:
            record = lines[start].rstrip("\r\n")
        else:
            record = "".join(lines[start:stop]).rstrip("\r\n")
            # A stray quote swallows lines up to the next quote, which is then in mid-cell.
            if not dialect.quotes_end_cells(record):
                raise _unclosed(source, first_line + start)
        texts.append(record)
        starts.append(start)
        widths.append(len(cells))
        start = stop
    first_lines = np.array(starts, np.int64) + first_line
    is_filled = _are_filled(texts, dialect.separator)
    records = Records(texts, first_lines, np.array(widths, np.int64), is_filled)
    return records, start, len(text) - sum(map(len, lines[start:]))


def _unclosed(source: str, line: int) -> DataError:
    return DataError(
        f"{source}, line {line}: a quote opens here and is not closed at the end of its cell. "
        'Close it, and write any quote within a quoted cell as "".'
    )
