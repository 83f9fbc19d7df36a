"""A column's type, and the conditions that its cells stand for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

from treespec.errors import DataError, ModelError, brief, suggest
from treespec.importers.sources.decision_table.layout import Column, Layout
from treespec.importers.sources.decision_table.numbers import Numbers
from treespec.importers.sources.decision_table.syntax import Bounds, CellError, Test, Word
from treespec.model import Condition, Feature, Interval, Membership, Value
from treespec.model.conditions import only_missing
from treespec.model.features import plain_value
from treespec.model.parsing import parse_condition
from treespec.model.spelling import BOOLEANS
from treespec.model.splits import with_else
from treespec.tables.cells import folded, tidy
from treespec.tables.grid import GridRow
from treespec.tables.options import MISSING_WORDS

_FLAGS = ("seen_missing", "ordered", "required", "listed_only")
_KEYS = ("type", "values", "range", "missing_range", "note", *_FLAGS)
_QUOTE = "or if it is a value, put it in double quotes"
_RANGE_REMEDY = "Write a range as [18..65), where [ includes the end and ) leaves it out"
_N = r"[-+]?[\d.,]*\d"
_MONTH = "(jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*"
# Words that would be read as a category's values, but were probably not meant as such.
_DOUBTS = [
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
        (r".*( or |[;|]).*", "may be a list. Part its values by commas"),
    )
]
_NEGATED_NAMES = ("applicable", "available", "known", "recorded", "specified", "stated", "sure")
_JOINERS = re.compile(r" and | ?[/&+] ?")
_UNIT = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")


class Cell(NamedTuple):
    row: GridRow
    test: Test


def spelled_alike(words: Sequence[Word], tell: Callable[[str, str], None]) -> dict[str, str]:
    """For words that differ only in case, as yes and Yes do, the commonest spelling."""
    counts = Counter(word.text for word in words if not word.is_quoted)
    groups = defaultdict(list)
    for text in counts:
        groups[folded(text)].append(text)
    spelling = {}
    for texts in groups.values():
        usual = max(texts, key=lambda text: (counts[text], text.isascii(), text.islower()))
        for text in texts:
            spelling[text] = usual
            if text != usual:
                tell(text, usual)
    return spelling


def declared_feature(name: str, keys: dict[str, Any]) -> Feature:
    for key, value in keys.items():
        if key not in _KEYS:
            raise ModelError(f"unknown key {brief(key)}. {suggest(key, _KEYS)}")
        if key in _FLAGS and not isinstance(value, bool):
            raise ModelError(f"{key} must be true or false.")
        if key == "note" and not isinstance(value, str):
            raise ModelError("the note must be text. Put it in quotes.")
        is_list = isinstance(value, list | tuple)
        if key == "values" and not is_list:
            raise ModelError("values must be a list, such as [a, b].")
        if key.endswith("range") and not (is_list and {*map(type, value)} <= {int, float}):
            raise ModelError(f"{key} must be two numbers, such as [0, 100].")
    return Feature(name, **keys)


class Values:
    """Reads the words of one column, as the values of a category or as classes."""

    def __init__(self, feature: Feature, numbers: Numbers, spelling: dict[str, str]) -> None:
        self._feature, self._numbers, self._spelling = feature, numbers, spelling
        self._by_folded = defaultdict(list)
        for value in feature.values:
            self._by_folded[folded(str(value))].append(value)

    def code(self, word: Word) -> int:
        feature = self._feature
        value: Value | None = word.text if word.is_quoted else self._spelling.get(word.text)
        if feature.kind == "number":
            value = self._numbers.read(word)
        elif feature.kind == "boolean":
            value = BOOLEANS.get(word.text.lower())
        elif value is None:
            value = word.text
        if value not in feature.codes and len(alike := self._by_folded[folded(word.text)]) == 1:
            value = alike[0]
        if value is None or value not in feature.codes:
            raise CellError(
                f"has {brief(word.text)}, which the row of types does not list. "
                f"{suggest(word.text, feature.values)} If it is new, add it there."
            )
        return feature.codes[value]


def implied_values(
    layout: Layout, column: Column, words: Sequence[tuple[GridRow, Word]], numbers: Numbers
) -> tuple[list[Value], dict[str, str]]:
    """The values that some words name, with the usual spelling of each word if they are text."""
    if all(not word.is_quoted and word.text.lower() in BOOLEANS for _, word in words):
        return [False, True], {}
    if all(numbers.is_number(word) for _, word in words):
        found = set()
        for row, word in words:
            with layout.at(row, column.position):
                found.add(plain_value(numbers.read(word)))
        return sorted(found), {}

    def tell(text: str, usual: str) -> None:
        row = next(row for row, word in words if word.text == text)
        where = layout.place(row, column.position)
        if len(usual) < 3 and usual.lower() not in ("no", "ok"):  # Such as aa, Aa and AA.
            raise DataError(
                f"{where}: {brief(text)} differs from {brief(usual)} only in case. Spell them "
                "alike, or if they are two values, put each in double quotes."
            )
        layout.grid.options.tell(f"{where}: read {brief(text)} as {brief(usual)}.")

    spelling = spelled_alike([word for _, word in words], tell)
    for row, word in words:
        if (
            not word.is_quoted
            and (bare := word.text.rstrip(".!:")) != word.text
            and bare in spelling
        ):
            raise DataError(
                f"{layout.place(row, column.position)}: {brief(word.text)} differs from "
                f"{brief(bare)} only in its last character. Spell them alike, {_QUOTE}."
            )
    texts = (word.text if word.is_quoted else spelling[word.text] for _, word in words)
    return list(dict.fromkeys(texts)), spelling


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
                            f"ordered: true and its values in a row of types; {_QUOTE}."
                        )
                    if word.is_quoted or is_number(word):
                        continue
                    self._check_is_value(word, test, named)
                    if a_number and not (has_codes and word.text.isdigit()):
                        raise CellError(
                            f"is text, but {layout.grid.unit} {a_number.number} has a number in "
                            f"this column. Write -, missing or a number, {_QUOTE}."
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
        for pattern, doubt in _DOUBTS:
            if len(word.text) < 200 and pattern.fullmatch(word.text):
                raise CellError(f"{doubt}, {_QUOTE}.")
        parts = _JOINERS.split(word.text)
        if len(parts) > 1 and all(folded(part) in named for part in parts):
            raise CellError(f"may be a list. Part its values by commas, {_QUOTE}.")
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
        found = Interval(self.feature)
        for operator, end in ((">", low), ("<", high)):
            if end is not None:
                text = f"x {operator}{'=' * end[1]} {self._number(end[0])!r}"
                found = found.intersect(parse_condition(text, {"x": self.feature}))
        if not found.takes_values:
            raise CellError("takes no number at all. Write the lower end first.")
        return found

    def _mask(self, item: Word | Bounds) -> int:
        if isinstance(item, Word):
            return 1 << self._values.code(item)
        if not self.feature.ordered:
            raise CellError(
                f"compares a category. Add ordered: true to its type, or list values; {_QUOTE}."
            )
        mask = self.feature.all_values_mask
        if item.low is not None:
            mask &= -1 << (self._values.code(item.low[0]) + (not item.low[1]))
        if item.high is not None:
            mask &= (1 << (self._values.code(item.high[0]) + item.high[1])) - 1
        if not mask:
            raise CellError("takes no value at all. See the order in the row of types.")
        return mask
