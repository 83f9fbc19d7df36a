"""A column's type, and the conditions that its cells stand for."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from treespec.errors import DataError, brief
from treespec.importers.sources.decision_table.layout import Column, Layout
from treespec.importers.sources.decision_table.numbers import Numbers
from treespec.importers.sources.decision_table.syntax import OR_QUOTE, Bounds, CellError, Test, Word
from treespec.importers.sources.decision_table.values import (
    Values,
    declared_feature,
    implied_values,
)
from treespec.model import Condition, Interval, Membership
from treespec.model.conditions import numbers_between, only_missing, values_between
from treespec.model.splits import with_else
from treespec.tables.cells import folded, tidy
from treespec.tables.grid import GridRow
from treespec.tables.options import MISSING_WORDS

_RANGE_REMEDY = "Write a range as [18..65), where [ includes the end and ) leaves it out"
_N = r"[-+]?[\d.,]*\d"
_MONTH = "(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
# Words that would be read as a category's values, but were probably not meant as such.
_NOT_VALUES = [
    (re.compile(pattern, re.I), doubt)
    for pattern, doubt in (
        (
            r"\*|-+|any|anything|any value|all|either|both|else|otherwise|don.?t care|whatever"
            r"|(all|any|anything|everything) (others?|else)",
            "may mean anything. Write - for that",
        ),
        (
            r"((all|any|anything|everything) )?(except|other than) .+"
            r"|(all|any|anything|everything) but .+",
            "may leave values out. Write not a, or not (a, b)",
        ),
        (r"#[A-Z/0]+[!?]|Err:\d+", "is a spreadsheet's error. Type the cell again as text"),
        (
            rf"\d+[-/.]\d+[-/.]\d+( .*)?|\d+/\d+|\d+[-/. ]+{_MONTH}([-/ ]\d+)?|{_MONTH}[-/ ]\d+",
            f"looks like a date, which spreadsheets make of text such as 1-5. {_RANGE_REMEDY}",
        ),
        (
            rf"(from |between )?{_N} ?([-–—~]|\.\.+|to|and) ?{_N}.*|[\[(].*|[^(]*\)|.*]",
            f"looks like a range, but its ends are not clear. {_RANGE_REMEDY}",
        ),
        (
            rf".*[<>=].*|{_N} ?\+|{_N}.* (or|and) (more|less|over|under|above|below|\w+er)"
            rf"|(over|under|above|below|up to|at least|at most|\w+ than) {_N}.*",
            "looks like a comparison. Write one as >= 65",
        ),
        (rf"[$€£] ?{_N}|{_N} ?(%|°.?|[$€£]| \w+)", "may be a number. Write it without its unit"),
        (r".*( or |[;|]).*", "may be a list. Separate its values by commas"),
    )
]
_NEGATED_NAMES = ("applicable", "available", "known", "recorded", "specified", "stated", "sure")
_MANY_NUMBERS = 30
_JOINERS = re.compile(r" and | ?[/&+] ?")
_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")


class Cell(NamedTuple):
    row: GridRow
    test: Test


class FeatureColumn:
    """A column's ``feature``, as it is declared or else as all its ``cells`` show."""

    def __init__(
        self, layout: Layout, column: Column, cells: Sequence[Cell], numbers: Numbers
    ) -> None:
        self._layout, self._column, self._numbers = layout, column, numbers
        self._words = [(row, word) for row, test in cells for word in test.words]
        keys = dict(column.declared) or {"type": self._implied_type(cells)}
        spelling: dict[str, str] = {}
        if keys["type"] == "category" and "values" not in keys and self._words:
            if keys.get("ordered") and layout.types:
                where = layout.place(layout.types, column.position)
                raise DataError(f"{where}: list the values in order, as in values: [low, high].")
            keys["values"], spelling = implied_values(layout, column, self._words, numbers)
        with layout.at(layout.types or layout.header, column.position):
            self.feature = declared_feature(column.name, keys)
        self._values = Values(self.feature, numbers, spelling)

    def conditions(self, test: Test) -> list[Condition]:
        """An input passes the test if it passes one of these."""
        feature = self.feature
        if feature.is_category:
            mask = reduce(int.__or__, map(self._mask, test.items), 0)
            if test.is_negated:
                return [Membership(feature, feature.all_values_mask ^ mask, True, test.missing)]
            return [Membership(feature, mask, test.unlisted, test.missing)]
        if test.unlisted:
            raise CellError("speaks of unlisted values, but the column is a number. Correct it.")
        spans = sorted(set(map(self._interval, test.items)), key=lambda span: span.first)
        if any(low.last >= high.first for low, high in pairwise(spans)):
            raise CellError(f"lists ranges that overlap, and a comma means or. {_RANGE_REMEDY}.")
        found: list[Condition] = list(spans)
        if test.is_negated:
            rest = with_else([(own, False) for own in found or [only_missing(feature)]], True)
            found = [condition.with_missing(False) for condition, is_rest in rest if is_rest]
        return [*found, only_missing(feature)] if test.missing else found

    def _implied_type(self, cells: Sequence[Cell]) -> str:
        layout, position = self._layout, self._column.position
        is_number = self._numbers.is_number
        if cells and not self._words:
            layout.grid.options.tell(
                f"The column {brief(self._column.name)} names no value, and was taken for numbers. "
                "If it holds text, list its values in a row of types."
            )
        if not self._words or any(w.is_bound and self._is_amount(w) for _, w in self._words):
            return "number"
        named = {folded(word.text) for _, word in self._words}
        a_number = next((row for row, word in self._words if is_number(word)), None)
        has_codes = any(w.is_quoted or w.text.startswith("0") for _, w in self._words)
        for row, test in cells:
            with layout.at(row, position):
                for word in test.words:
                    if word.is_bound:
                        raise CellError(
                            "compares with what is not a number. Write the number alone, as the "
                            "data has it. To compare words, give the column type: category, "
                            f"ordered: true and its values in a row of types; {OR_QUOTE}."
                        )
                    if word.is_quoted or is_number(word):
                        continue
                    self._check_is_value(word, test, named)
                    if a_number and not (has_codes and word.text.isdigit()):
                        raise CellError(
                            f"is text, but {layout.grid.unit} {a_number.number} has a number in "
                            f"this column. Write -, missing or a number, {OR_QUOTE}."
                        )
        if a_number and len(named) >= _MANY_NUMBERS and all(len(t.items) == 1 for _, t in cells):
            layout.grid.options.tell(
                f"The column {brief(self._column.name)} names {len(named):,} single numbers, and "
                "none between them. If the table holds data and not rules, use fit."
            )
        for text in dict.fromkeys(w.text for _, w in self._words if not w.is_quoted):
            if text in MISSING_WORDS:
                layout.grid.options.tell(
                    f"In the column {brief(self._column.name)}, {brief(text)} was read as a value. "
                    "Write missing for a missing value, and - for anything."
                )
        return "category"

    def _check_is_value(self, word: Word, test: Test, named: set[str]) -> None:
        """``named`` has all the column's words, folded."""
        for pattern, doubt in _NOT_VALUES:
            if len(word.text) < 200 and pattern.fullmatch(word.text):
                raise CellError(f"{doubt}, {OR_QUOTE}.")
        parts = _JOINERS.split(word.text)
        if len(parts) > 1 and all(folded(part) in named for part in parts):
            raise CellError(f"may be a list. Separate its values by commas, {OR_QUOTE}.")
        if test.is_negated and word.text.lower() in _NEGATED_NAMES:
            raise CellError(
                f'may be one value, or any but {word.text}. Write "not {word.text}" with its '
                f'quotes, or not "{word.text}".'
            )

    def _is_amount(self, word: Word) -> bool:
        return self._numbers.is_number(self._without_unit(word)._replace(is_quoted=False))

    def _without_unit(self, word: Word) -> Word:
        """A unit says nothing new if the column's name ends in it, as in temp (°C)."""
        if unit := _UNIT.search(self._column.name):
            return word._replace(text=tidy(word.text.removesuffix(unit[1]).removeprefix(unit[1])))
        return word

    def _number(self, word: Word) -> float:
        if (number := self._numbers.read(self._without_unit(word))) is None:
            remedy = "Write numbers alone, in the data's units; - for anything; or missing."
            if not word.is_bound:
                remedy += f" {_RANGE_REMEDY}."
            raise CellError(f"is not a test of numbers, and this column has numbers. {remedy}")
        return float(number)

    def _interval(self, item: Word | Bounds) -> Interval:
        low, high = Bounds((item, True), (item, True)) if isinstance(item, Word) else item
        found = numbers_between(
            self.feature,
            low and (self._number(low[0]), low[1]),
            high and (self._number(high[0]), high[1]),
        )
        if not found.takes_values:
            raise CellError("takes no number at all. Write the lower end first.")
        return found

    def _mask(self, item: Word | Bounds) -> int:
        if isinstance(item, Word):
            return 1 << self._values.code(item)
        if not self.feature.ordered:
            raise CellError(
                f"compares a category. Add ordered: true to its type, or list values; {OR_QUOTE}."
            )
        low, high = (end and (self._values.code(end[0]), end[1]) for end in item)
        mask = values_between(self.feature, low, high).mask
        if not mask:
            raise CellError("takes no value at all. See the order in the row of types.")
        return mask
