"""CSV and its relatives -> tables."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.tables.cells import read_number, tidy
from treespec.tables.layout import find_layout
from treespec.tables.options import ReadOptions
from treespec.tables.records import Records, of_width, split_records
from treespec.tables.table import Table, matched_names

# Before 3.1, pandas's default parser of floats can be off in the last digit.
_PANDAS_VERSION = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2]))
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
)
_TOTAL = re.compile(
    r"\W*((grand )?totals?|sum|summe|gesamt|totaal|totale|итого|[合总][计計])\b", re.I
)


class DelimitedFile:
    """A text table, to be read once: whole, or in parts.

    In its tables a column is either numbers or raw text. It is numbers only if each cell is a
    plain number or a gap; ``Table.spelled`` still gives the text.
    """

    def __init__(
        self, blocks: Iterator[str], source: str, options: ReadOptions, expected: Sequence[str]
    ) -> None:
        head = next(blocks, "")
        self._source, self._options = source, options
        self._layout = layout = find_layout(head, source, options, expected)
        self._blocks = chain([head], blocks)
        self.header, self.decimal = layout.header, layout.decimal
        self.separator = layout.dialect.separator
        names = [
            cell if cell in expected else tidy(cell) or (f"x{position}" if position else "")
            for position, cell in enumerate(layout.header)
        ]
        self.names = matched_names(names, expected)
        self._keeps_empty_rows = set(self.names) <= set(expected)
        self._as_text = {position for position, flag in enumerate(layout.has_words) if flag}
        edge = re.escape(self.separator) + r'\n "'
        self._leading_zero = re.compile(f"0(?<![^{edge}]0)[0-9]+(?![^{edge}])".encode())

    def whole(self) -> Table:
        texts, lines, last = [], [np.zeros(0, np.int64)], ""
        for records in self._records():
            texts.append(_joined(records.texts))
            lines.append(records.lines)
            last = records.texts[-1]
        all_lines, positions = np.concatenate(lines), range(len(self.names))
        if _TOTAL.match(last) and len(all_lines) > 2:
            above = filter(None, [*texts[:-1], texts[-1][: -len(_joined([last]))]])
            table = self._table(list(above), all_lines[:-1], positions)
            if self._adds_up(table, last):
                self._options.tell(f"Skipped the totals in line {all_lines[-1]} of {self._source}.")
                return table
        return self._table(texts, all_lines, positions)

    def parts(self, names: Collection[str]) -> Iterator[tuple[Table, list[str]]]:
        """Tables of the named columns, each with the raw text of its rows."""
        positions = [position for position, name in enumerate(self.names) if name in names]
        first_row = 0
        for records in self._records():
            table = self._table([_joined(records.texts)], records.lines, positions, first_row)
            yield table, records.texts
            first_row += len(table)

    def _records(self) -> Iterator[Records]:
        """An empty row is skipped, unless the table holds nothing but a model's features: there
        it is a case of which nothing is known."""
        dialect, width = self._layout.dialect, len(self.names)
        padding = self.separator + ' \t"\x1a'
        for records in split_records(self._blocks, dialect, self._source):
            filled = map(bool, map(str.strip, records.texts, repeat(padding)))
            is_kept = np.fromiter(filled, bool, len(records.texts))
            if self._keeps_empty_rows:
                is_kept |= records.widths == width
            records = records.where(is_kept & (records.lines >= self._layout.first_line))
            if records.texts:
                yield of_width(records, width, dialect, self._source)

    def _table(
        self,
        texts: list[bytes],
        lines: NDArray[np.int64],
        positions: Sequence[int],
        first_row: int = 0,
    ) -> Table:
        blocks = [self._typed(text, positions) for text in texts]
        for text, block in zip(texts, blocks, strict=True):
            late = [p for p in positions if p in self._as_text and block[p].dtype != object]
            block.update(self._parsed(text, late, late))
        columns = {
            position: pd.Series(cells, dtype=cells.dtype, copy=False)
            for position in positions
            for cells in [_end_to_end([block.pop(position) for block in blocks])]
        }
        frame = pd.DataFrame(columns, pd.RangeIndex(len(lines)), copy=False)
        frame.columns = pd.Index([self.names[position] for position in positions], dtype=object)

        def spell(column: int) -> NDArray[Any]:
            own = [positions[column]]
            return _end_to_end([self._parsed(text, own, own)[own[0]] for text in texts])

        gaps = self._options.missing_words
        return Table(frame, self._source, True, gaps, first_row, None, self.decimal, lines, spell)

    def _typed(self, text: bytes, positions: Sequence[int]) -> dict[int, NDArray[Any]]:
        """One block's columns. Those that turn out not to be plain numbers are noted as text."""
        block = self._parsed(text, positions, self._as_text)
        whole = []
        for position, cells in block.items():
            if position in self._as_text:
                continue
            if cells.dtype.kind not in "if" or (abs(cells) >= 2**53).any() & _is_whole(cells):
                self._as_text.add(position)
                block[position] = np.zeros(0)  # It is parsed again, as text.
            elif _is_whole(cells):
                whole.append(position)
        if whole and self._leading_zero.search(text):
            for position, cells in self._parsed(text, whole, whole).items():
                if self._leading_zero.search("\n".join(set(cells)).encode()):
                    self._as_text.add(position)
        return block

    def _parsed(
        self, text: bytes, positions: Sequence[int], as_text: Collection[int]
    ) -> dict[int, NDArray[Any]]:
        if not positions:
            return {}
        gaps, as_text = list(self._options.missing_words), set(as_text)
        gaps_by_column: Any = {position: gaps for position in positions if position not in as_text}
        frame: Any = pd.read_csv(
            io.BytesIO(text),
            sep=self.separator,
            skipinitialspace=self._layout.dialect.is_spaced,
            decimal=self.decimal or ".",
            header=None,
            names=range(len(self.names)),
            usecols=list(positions),
            dtype={position: object for position in positions if position in as_text},
            na_values=gaps_by_column,
            keep_default_na=False,
            skip_blank_lines=False,
            low_memory=False,
            **_EXACT_FLOATS,
        )
        return {int(position): column.to_numpy() for position, column in frame.items()}

    def _adds_up(self, table: Table, record: str) -> bool:
        cells = self._layout.dialect.cells(record)
        for cell, (_, column) in zip(cells, table.frame.items(), strict=True):
            total = read_number(cell.strip(), self.decimal)
            if total and column.dtype != object and np.isclose(column.sum(), total, 1e-4):
                return True
        return False


def _joined(records: list[str]) -> bytes:
    # NULs are padding, and pandas would cut a cell short at one.
    return ("\n".join(records) + "\n").encode(errors="replace").replace(b"\0", b"")


def _end_to_end(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(pieces) if len(pieces) > 1 else pieces[0] if pieces else np.zeros(0)


def _is_whole(cells: NDArray[Any]) -> bool:
    return cells.dtype.kind == "i" or not (np.floor(cells) < cells).any()
