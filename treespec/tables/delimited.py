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
from treespec.tables.names import matched_names
from treespec.tables.options import ReadOptions
from treespec.tables.records import Records, of_width, split_records
from treespec.tables.table import Table

# Before 3.1, pandas's default parser of floats can be off in the last digit.
_PANDAS_VERSION = tuple(map(int, re.findall(r"\d+", pd.__version__)[:2]))
_EXACT_FLOATS: dict[str, Any] = (
    {"float_precision": "round_trip"} if _PANDAS_VERSION < (3, 1) else {}
)
_COLUMNS_FOR_A_BLOCK = 100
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
        wanted = set(expected)
        names = [
            cell if cell in wanted else tidy(cell) or (f"x{position}" if position else "")
            for position, cell in enumerate(layout.header)
        ]
        self.names = matched_names(names, expected, is_text=True)
        self._is_for_model, self._has_only_features = bool(wanted), set(self.names) <= wanted
        self._as_text = {position for position, flag in enumerate(layout.has_words) if flag}
        edge = re.escape(self.separator) + r'\n "'
        self._leading_zero = re.compile(f"0(?<![^{edge}]0)[0-9]+(?![^{edge}])".encode())

    def whole(self) -> Table:
        texts: list[bytes] = []
        lines, last = [np.zeros(0, np.int64)], ""
        for records in self._records():
            texts.append(_joined(records.texts))
            lines.append(records.lines)
            last = records.texts[-1]
        # Parsing has a cost for each column and block, so a wide table's blocks are joined.
        step = 1 + len(self.names) // _COLUMNS_FOR_A_BLOCK
        for start in range(-(-len(texts) // step)):
            texts[start : start + step] = [b"".join(texts[start : start + step])]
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
        first_row, records = 0, None
        for records in self._records():
            table = self._table([_joined(records.texts)], records.lines, positions, first_row)
            yield table, records.texts
            first_row += len(table)
        if records and first_row > 2 and _TOTAL.match(records.texts[-1]):
            self._options.tell(
                f"Line {records.lines[-1]} of {self._source} looks like totals, but was taken as a "
                "row like any other."
            )

    def _records(self) -> Iterator[Records]:
        """Empty lines are skipped. A row of empty cells teaches nothing, but to a model it is a
        case like any other, or later rows would shift. At the end of a table that has other
        columns than the model's, it is what a spreadsheet leaves behind."""
        dialect, width = self._layout.dialect, len(self.names)
        padding = self.separator + ' \t"\0\x1a'
        waiting: list[Records] = []
        for records in split_records(self._blocks, dialect, self._source):
            records = records.where(records.lines >= self._layout.first_line)
            stripped = map(str.strip, records.texts, repeat(padding))
            is_filled = np.fromiter(map(bool, stripped), bool, len(records.texts))
            is_row = is_filled | (records.widths == width) & self._is_for_model
            is_sure = np.logical_or.accumulate(is_filled[::-1])[::-1] | self._has_only_features
            if (is_row & is_sure).any():
                for sure in [*waiting, records.where(is_row & is_sure)]:
                    yield of_width(sure, width, dialect, self._source)
                waiting = []
            if (is_row & ~is_sure).any():
                waiting.append(records.where(is_row & ~is_sure))
        if waiting:
            line = waiting[0].lines[0]
            self._options.tell(f"Skipped the empty rows from line {line} of {self._source} on.")

    def _table(
        self,
        texts: list[bytes],
        lines: NDArray[np.int64],
        positions: Sequence[int],
        first_row: int = 0,
    ) -> Table:
        blocks = [self._typed(text, positions) for text in texts]
        for text, block in zip(texts, blocks, strict=True):
            done = {position for position, cells in block.items() if cells.dtype == object}
            late = sorted(self._as_text.intersection(positions) - done)
            block.update(self._parsed(text, late, late))
        columns = {}
        for position in positions:
            cells = _end_to_end([block.pop(position) for block in blocks])
            columns[position] = pd.Series(cells, dtype=cells.dtype, copy=False)
        frame = pd.DataFrame(columns, pd.RangeIndex(len(lines)), copy=False)
        frame.columns = pd.Index([self.names[position] for position in positions], dtype=object)

        def spell(column: int) -> NDArray[Any]:
            own = [positions[column]]
            return _end_to_end([self._parsed(text, own, own)[own[0]] for text in texts])

        gaps = self._options.missing_words
        return Table(frame, self._source, True, gaps, first_row, None, self.decimal, lines, spell)

    def _typed(self, text: bytes, positions: Sequence[int]) -> dict[int, NDArray[Any]]:
        """One block's columns of text and of plain numbers. Others are noted as text from now on,
        and left out."""
        block = self._parsed(text, positions, self._as_text)
        numbers = [position for position in positions if position not in self._as_text]
        whole = [p for p in numbers if block[p].dtype.kind in "if" and _is_whole(block[p])]
        others = {p for p in numbers if block[p].dtype.kind not in "if"}
        others.update(p for p in whole if (abs(block[p]) >= 2**53).any())
        if whole and self._leading_zero.search(text):
            for position, cells in self._parsed(text, whole, whole).items():
                if self._leading_zero.search("\n".join(set(cells)).encode()):
                    others.add(position)
        self._as_text |= others
        return {position: cells for position, cells in block.items() if position not in others}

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
