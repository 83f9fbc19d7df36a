"""CSV and its relatives -> tables."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.tables.cells import LEADING_ZERO
from treespec.tables.dialect import find_dialect
from treespec.tables.options import ReadOptions
from treespec.tables.records import Records, of_width, split_records
from treespec.tables.row_file import Columns, RowFile

# Before 3.1, pandas's default parser of floats can be off in the last digit.
_PANDAS_VERSION = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2]))
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
)


class DelimitedFile(RowFile):
    """A text table. Its rows are text, and pandas parses a block of them as UTF-8 bytes."""

    def __init__(
        self, blocks: Iterator[str], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        head = next(blocks, "")
        self._dialect, top = find_dialect(head, source, options)
        self.separator = self._dialect.separator
        records = split_records(chain([head], blocks), self._dialect, source)
        super().__init__(top, records, source, options, expected)

    def _cells(self, row: str) -> list[str]:
        return self._dialect.cells(row)

    def _rows_with_marks(self, records: Records) -> Iterator[tuple[int, list[str]]]:
        # Each pattern finds the end of a number. It starts with the mark, which is quick to find.
        end = rf'\d++(?:[eE][-+]?\d++)?(?![^{re.escape(self.separator)}\s"])'
        if self.separator == ",":  # Here a mark matters only to a number in quotes.
            patterns = {'"': r',\d{3}[.\d]*+"'}
        elif self._mark.has_read_points:
            patterns = {",": "," + end}
        else:  # Dates such as 31.12.2024 are passed over.
            patterns = {",": "," + end, ".": r"\.(?<!\.\d\.)(?<!\.\d\d\.)" + end}
        text = "\n".join(records.rows)
        found = [each for sign, each in patterns.items() if sign in text and re.search(each, text)]
        if found:
            has_mark = re.compile("|".join(found)).search
            for line, row in zip(records.lines.tolist(), records.rows, strict=True):
                if has_mark(row):
                    yield line, self._cells(row)

    def _of_width(self, records: Records) -> Records:
        return of_width(records, len(self.names), self._dialect, self._source)

    def _as_written(self, records: Records) -> list[str]:
        return records.rows

    def _pack(self, records: Records) -> bytes:
        # NULs are padding, and pandas would cut a cell short at one.
        return ("\n".join(records.rows) + "\n").encode(errors="replace").replace(b"\0", b"")

    def _unpack(self, content: bytes, lines: NDArray[np.int64]) -> Records:
        records = split_records([content.decode()], self._dialect, self._source)
        return Records.joined(list(records))._replace(lines=lines)

    def _parse(self, content: bytes, positions: Sequence[int]) -> Columns:
        """One pass. A column is gone over again only where this block suggests that it is text."""
        columns = self._read_csv(content, positions, self._as_text)
        numbers = {p: cells for p, cells in columns.items() if p not in self._as_text}
        whole = [p for p, cells in numbers.items() if _are_whole_numbers(cells)]
        texts = {p for p, cells in numbers.items() if cells.dtype.kind not in "if"}
        texts.update(p for p in whole if (abs(numbers[p]) >= 2**53).any())
        if whole:
            texts.update(self._with_leading_zeros(content, whole))
        if texts:
            self._as_text |= texts
            columns.update(self._spell(content, sorted(texts)))
        return columns

    def _with_leading_zeros(self, content: bytes, positions: Sequence[int]) -> set[int]:
        """Those of the columns that have a cell such as 007."""
        characters = np.frombuffer(b"\n" + content, np.uint8)
        is_between = (characters == ord(self.separator)) | (characters == ord("\n"))
        is_edge = is_between | (characters == ord(" ")) | (characters == ord('"'))
        is_digit = (characters >= ord("0")) & (characters <= ord("9"))
        starts = np.flatnonzero(is_edge[:-2] & (characters[1:-1] == ord("0")) & is_digit[2:])
        if not len(starts):
            return set()
        if b'"' not in content and self.separator != " ":  # Then each separator ends a cell.
            cells = np.searchsorted(np.flatnonzero(is_between), starts, side="right") - 1
            positions = sorted(set((cells % len(self.names)).tolist()).intersection(positions))
        spelled = self._spell(content, positions).items()
        return {
            p for p, texts in spelled if any(LEADING_ZERO.fullmatch(t.strip()) for t in set(texts))
        }

    def _spell(self, content: bytes, positions: Sequence[int]) -> Columns:
        return self._read_csv(content, positions, as_text=set(positions))

    def _read_csv(self, text: bytes, positions: Sequence[int], as_text: Collection[int]) -> Columns:
        if not positions:
            return {}
        words = list(self._options.missing_words)
        missing_words: Any = {position: words for position in positions if position not in as_text}
        frame: Any = pd.read_csv(
            io.BytesIO(text),
            sep=self.separator,
            skipinitialspace=self._dialect.is_spaced,
            decimal=self.decimal or ".",
            header=None,
            names=range(len(self.names)),
            usecols=list(positions),
            dtype={position: object for position in positions if position in as_text},
            na_values=missing_words,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT_FLOATS,
        )
        return {int(position): column.to_numpy() for position, column in frame.items()}


def _are_whole_numbers(cells: NDArray[Any]) -> bool:
    if cells.dtype.kind == "f":
        return not (np.floor(cells) < cells).any()
    return cells.dtype.kind == "i"
