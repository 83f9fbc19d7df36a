"""Where a decision table's header is, and what each of its columns is for."""

import datetime
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from treespec.errors import DataError, ModelError, OptionError, SpecError, brief, suggest
from treespec.importers.sources.decision_table.syntax import CellError, cell_text, whole_word
from treespec.rule_lists.table_format import (
    MAX_ROWS,
    NOTE_NAMES,
    REFUSED_NAMES,
    ROW_LABELS,
    TRAINING,
)
from treespec.spec.document import read_document
from treespec.spec.fields import setting_of
from treespec.tables.cells import folded, read_number
from treespec.tables.grid import Grid, GridRow
from treespec.tables.header import MOST_TITLE_ROWS
from treespec.tables.names import matched_names
from treespec.tables.options import option
from treespec.text.xlsx import column_letters

_TYPE_CELL = re.compile(r"type ?:", re.I)
_TARGET_TYPE = re.compile(r"type ?: *(?:classification|regression)\b", re.I)
_KNOWN_TYPE = re.compile(r"type ?: *(?:number|float32|category|classification|regression)\b", re.I)
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.I)
_ROW_NUMBER_NAMES = ("no", "no.", "nr", "nr.", "id", "row", "order", "priority", "index")


class Column(NamedTuple):
    """``declared`` is its cell in the row of types, if it has one."""

    name: str
    position: int
    declared: dict[str, Any]


class Layout:
    """The table's ``rows`` of rules, and its columns by their roles."""

    def __init__(self, grid: Grid, target: str | None) -> None:
        self.grid = grid
        start = self._header_position(target)
        self.header, *rows = grid.rows[start:]
        self._words = list(map(whole_word, self.header.cells))
        self.types = rows.pop(0) if rows and _is_types(rows[0]) else None
        if not 0 < len(rows) <= MAX_ROWS:
            raise DataError(
                f"{grid.source} has {len(rows):,} rows below its header, but a decision table has "
                f"1 to {MAX_ROWS:,}. To learn a tree from data, use fit."
            )
        self.rows = self._checked_rows(rows)
        columns = [Column(w.text, at, self._declared(at)) for at, w in enumerate(self._words)]
        self.target = self._target(columns, target)
        self.note: Column | None = None
        self.training: Column | None = None
        self.features: list[Column] = []
        for column in columns:
            if column is not self.target:
                self._assign(column)
        if start:
            above = f"{grid.unit} {self.header.number} of {grid.source}"
            grid.options.tell(f"Skipped what stands above {above} as a title.")

    def place(self, row: GridRow, position: int) -> str:
        grid, name = self.grid, brief(self._words[position].text)
        if grid.unit == "row" and self.header.number:
            return f"{grid.source}, cell {column_letters(position)}{row.number} (column {name})"
        return f"{grid.source}, {grid.unit} {row.number}, column {name}"

    @contextmanager
    def at(self, row: GridRow, position: int) -> Iterator[None]:
        """Name the cell in any error."""
        try:
            yield
        except CellError as error:
            cell = brief(str(row.cells[position]).strip())
            raise DataError(f"{self.place(row, position)}: {cell} {error}") from None
        except (ModelError, SpecError) as error:
            problem = error.problem if isinstance(error, SpecError) else error
            raise DataError(f"{self.place(row, position)}: {problem}") from None

    def _header_position(self, target: str | None) -> int:
        top = self.grid.rows[:MOST_TITLE_ROWS]
        if not top:
            raise DataError(f"{self.grid.source} is empty. It needs a header and rows below it.")
        if self.grid.has_header_first:
            return 0
        for position, row in enumerate(top[1:]):
            if _is_types(row) and (_n_filled(top[position]) >= _n_filled(row)):
                return position
        # A title may hold the target's name too, but has fewer cells than the header.
        naming = [
            position
            for position, row in enumerate(top)
            if target is not None and folded(target) in map(_folded_text, row.cells)
        ]
        return max(naming or range(len(top)), key=lambda position: _n_filled(top[position]))

    def _checked_rows(self, rows: list[GridRow]) -> list[GridRow]:
        """The rows at the header's width. Refuses what cannot be a rule: a row of another width,
        whose cells a stray comma may have shifted, a repeated header, a date, and totals."""
        width = len(self.header.cells)
        named = max(at for at, cell in enumerate(self.header.cells) if str(cell).strip()) + 1
        is_even = len({len(row.cells) for row in rows}) == 1
        names = list(map(_folded_text, self.header.cells[:named]))
        for row in rows:
            where, found = f"{self.grid.source}, {self.grid.unit} {row.number}", len(row.cells)
            is_padded = is_even and found >= named and not any(map(cell_text, row.cells[width:]))
            if found != width and not is_padded:
                remedy = "Write - in a cell that takes anything"
                if found > width:
                    remedy = f"Put quotes round any cell that holds {self.grid.separator!r}"
                raise DataError(
                    f"{where} has {found} cell{'s' * (found != 1)}, but the header has {width}. "
                    f"{remedy}, or if the wrong line was taken for the header, set "
                    f"{option('header_line')}."
                )
            if _folded_text(row.cells[0]) == names[0] and (
                list(map(_folded_text, row.cells[:named])) == names
            ):
                raise DataError(f"{where} repeats the header. Delete it.")
            for position, cell in enumerate(row.cells):
                if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
                    raise DataError(
                        f"{self.place(row, position)}: this is the date or time {cell}, which "
                        "spreadsheets make of text such as 1-5. Write a range as [1..5], and put "
                        "quotes round a value that looks like a date."
                    )
        label = next(filter(None, map(cell_text, rows[-1].cells)), "")
        if _TOTAL.fullmatch(label) and self.types is None:
            raise DataError(
                f"{self.grid.source}, {self.grid.unit} {rows[-1].number} looks like totals. Delete "
                f"it, or if {brief(label)} is a value, put it in double quotes."
            )
        return [GridRow(number, (cells + [""] * width)[:width]) for number, cells in rows]

    def _declared(self, position: int) -> dict[str, Any]:
        if self.types is None or not any(map(cell_text, self.types.cells[position : position + 1])):
            return {}
        if not _TYPE_CELL.match(cell_text(self.types.cells[position])):
            if folded(self._words[position].text) in (*NOTE_NAMES, *REFUSED_NAMES):
                return {}
            raise DataError(
                f"{self.place(self.types, position)}: this is the row of types. Start the cell "
                "with type:, or clear it."
            )
        with self.at(self.types, position):
            return keys_in(_TYPE_CELL.sub("type: ", cell_text(self.types.cells[position]), count=1))

    def _target(self, columns: list[Column], name: str | None) -> Column:
        typed = [c for c in columns if _TARGET_TYPE.match(f"type: {c.declared.get('type')}")]
        names = [column.name for column in columns]
        if len(typed) == 1 and (name is None or folded(name) == folded(typed[0].name)):
            return typed[0]
        if name is None:
            raise OptionError(
                f"name the column of {self.grid.source} that holds the decision, with --target "
                f"(in Python, target=). {suggest('', filter(None, names))}"
            )
        respelled = matched_names(names, [name], is_text=True)
        if respelled.count(name) != 1:
            if name in respelled:
                raise DataError(f"{self.grid.source} has two columns {brief(name)}. Rename one.")
            hint = suggest(name, filter(None, names))
            raise DataError(f"{self.grid.source} has no target column {brief(name)}. {hint}")
        return columns[respelled.index(name)]

    def _assign(self, column: Column) -> None:
        source, name = self.grid.source, brief(column.name)
        is_plain = not (column.declared or self._words[column.position].is_quoted)
        key = folded(column.name) if is_plain else None
        cells = [cell_text(row.cells[column.position]) for row in self.rows]
        if key in NOTE_NAMES and self.note is None:
            self.note = column
        elif key == TRAINING and any("id:" in cell for cell in cells):
            self.training = column
        elif key in ("", TRAINING) and not any(cells):
            pass
        elif key in ROW_LABELS or (_counts_up(cells) and key in ("", "unnamed: 0")):
            self.grid.options.tell(f"Skipped the column {name} of {source}, which labels its rows.")
        elif key == "":
            raise DataError(
                f"column {column_letters(column.position)} of {source} has no name. Name it or "
                f"clear it, or if the wrong line was taken for the header, set "
                f"{option('header_line')}."
            )
        elif key in REFUSED_NAMES or (key in _ROW_NUMBER_NAMES and _counts_up(cells)):
            raise DataError(
                f"the column {name} of {source} may be a feature, or only describe the rows. Name "
                f"it 'note' or delete it, or if it is a feature, put its name in double quotes."
            )
        elif key in NOTE_NAMES or any(column.name == other.name for other in self.features):
            raise DataError(
                f"{source} has two columns {name}. Rename one, or write both tests in one cell, "
                "as in [18..65)."
            )
        else:
            self.features.append(column)


def keys_in(text: str) -> dict[str, Any]:
    """A cell that holds keys and values, as a spec has them between braces."""
    spaced = text.replace("\xa0", " ")
    node = read_document(f"{{{spaced}}}".encode(errors="surrogatepass"))
    keys = None if node is None else setting_of(node)
    if not isinstance(keys, dict):
        raise CellError("is not a list of keys and values. Write it like type: number.")
    return keys


def _is_types(row: GridRow) -> bool:
    texts = list(filter(None, map(cell_text, row.cells)))
    return any(map(_KNOWN_TYPE.match, texts)) or all(map(_TYPE_CELL.match, texts))


def _n_filled(row: GridRow) -> int:
    return sum(bool(cell_text(cell)) for cell in row.cells)


def _folded_text(cell: object) -> str:
    return folded(whole_word(cell).text)


def _counts_up(cells: list[str]) -> bool:
    numbers = list(map(read_number, cells))
    return any(numbers == list(range(start, start + len(cells))) for start in (0, 1))
