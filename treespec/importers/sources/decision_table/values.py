"""The values of a decision table's category or target: as declared, or as its cells imply."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from treespec.errors import DataError, ModelError, brief, suggest
from treespec.importers.sources.decision_table.layout import Column, Layout
from treespec.importers.sources.decision_table.numbers import Numbers
from treespec.importers.sources.decision_table.syntax import OR_QUOTE, CellError, Word
from treespec.model import Feature, Value
from treespec.model.features import plain_value
from treespec.model.spelling import BOOLEANS
from treespec.tables.cells import folded
from treespec.tables.grid import GridRow

_FLAGS = ("seen_missing", "ordered", "required", "listed_only")
_KEYS = ("type", "values", "range", "missing_range", "note", *_FLAGS)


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
    spelling = _usual_spellings(layout, column, words)
    texts = (word.text if word.is_quoted else spelling[word.text] for _, word in words)
    return list(dict.fromkeys(texts)), spelling


def _usual_spellings(
    layout: Layout, column: Column, words: Sequence[tuple[GridRow, Word]]
) -> dict[str, str]:
    """For each unquoted word, the commonest of those that differ from it only in case."""
    counts: Counter[str] = Counter()
    first_rows: dict[str, GridRow] = {}
    for row, word in words:
        if not word.is_quoted:
            counts[word.text] += 1
            first_rows.setdefault(word.text, row)
    groups = defaultdict(list)
    for text in counts:
        groups[folded(text)].append(text)
    spelling = {}
    for texts in groups.values():
        usual = max(texts, key=lambda text: (counts[text], text.isascii(), text.islower()))
        spelling.update(dict.fromkeys(texts, usual))
    for text, usual in spelling.items():
        bare = text.rstrip(".!:")
        if bare != text and bare in spelling:
            raise DataError(
                f"{layout.place(first_rows[text], column.position)}: {brief(text)} differs from "
                f"{brief(bare)} only in its last character. Spell them alike, {OR_QUOTE}."
            )
        if text == usual:
            continue
        where = layout.place(first_rows[text], column.position)
        if len(usual) < 3 and usual.lower() not in ("no", "ok"):  # Codes such as aa, Aa and AA.
            raise DataError(
                f"{where}: {brief(text)} differs from {brief(usual)} only in case. Spell them "
                "alike, or if they are two values, put each in double quotes."
            )
        layout.grid.options.tell(f"{where}: read {brief(text)} as {brief(usual)}.")
    return spelling
