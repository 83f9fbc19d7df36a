"""What a picture says, whatever format draws it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from treespec.model import (
    ClassLeaf,
    Condition,
    Interval,
    Model,
    NoPrediction,
    ScoreLeaf,
    Split,
    Value,
)
from treespec.model.guards import admitted, is_guarded
from treespec.model.spelling import value_text
from treespec.model.traversal import ancestry, end_node
from treespec.pictures.colours import NEUTRAL, TRACK, class_colour, scale_colour
from treespec.rule_lists.outline import Entry, outline
from treespec.text.phrases import label_text, phrases_for
from treespec.text.wording import Wording

_DIGITS = 4
_SUMMING_NOISE = 1e-12
_SHORTEST_BAR = 0.04


class Card(NamedTuple):
    """One node. ``answer`` labels the edge into it, and ``hint`` says all with nothing rounded.

    ``bar`` holds shares of its length, each with a colour. ``weight`` is the node's share of the
    root's rows. ``is_lit`` marks the highlighted path.
    """

    entry: Entry
    answer: str
    title: str
    detail: str
    hint: str
    colour: str
    bar: Sequence[tuple[float, str]]
    weight: float | None
    is_lit: bool


class Picture(NamedTuple):
    """``cards`` are in pre-order; ``legend`` holds names with their colours."""

    title: str
    legend: list[tuple[str, str]]
    cards: list[Card]
    notes: list[str]
    is_sideways: bool = False


def picture_of(
    model: Model, number: int, max_depth: int | None, row: Mapping[str, Any] | None
) -> Picture:
    """The picture of tree ``number``, with the path of a row of typed values lit."""
    tree = model.trees[number - 1]
    entries = outline(model, tree, max_depth)
    wording = Wording(model)
    words = phrases_for(model, "pictures/phrases.j2")
    palette = (
        _ClassPalette(model) if model.outputs.leaf_type is ClassLeaf else _Scale(model, entries)
    )
    is_refused = row is not None and not all(
        admitted(f).takes(row[f.name]) for f in model.used_features if is_guarded(f)
    )
    path = [] if row is None or is_refused else ancestry(tree, end_node(tree, row))
    lit, all_rows = set(path), entries[0].rows

    @cache
    def answer(condition: Condition, is_lit: bool) -> str:
        expected = wording.expected(condition.feature)
        # The edge that a row takes must say why, even if its value is not one that is expected.
        if row and is_lit and not expected.takes(row[condition.feature.name]):
            return _answer(words, condition, is_exact=True)
        return _answer(words, wording.plain(condition), is_exact=expected.takes_all_values)

    heading = words.title(number)
    written = {to: text for _, split in tree.splits() for text, to in zip(*split, strict=True)}
    cards = []
    for entry in entries:
        title, detail = palette.texts(words, entry)
        cards.append(
            Card(
                entry,
                answer(entry.condition, entry.node in lit) if entry.condition else "",
                label_text(entry.feature.name) if entry.feature else title,
                detail,
                f"{written.get(entry.node, heading)}{words.hint(entry.outcome, entry.note)}",
                *palette.paint(entry),
                entry.rows / all_rows if all_rows and entry.rows is not None else None,
                entry.node in lit,
            )
        )
    notes = words.notes(
        len(cards) > 1 and bool(all_rows),
        any(entry.is_weighted and entry.shares for entry in entries),
        wording.assumption,
        None if row is None else tuple(row.items()),
        is_refused or (bool(path) and isinstance(tree.nodes[path[-1]], Split | NoPrediction)),
    )
    return Picture(heading, palette.legend(), cards, notes.splitlines())


def _answer(words: Any, condition: Condition | None, is_exact: bool) -> str:
    """The condition without its feature, which the card above it names. Unless ``is_exact``, a
    negated set is the rest of what the edges beside it name."""
    if condition is None or not condition.takes_values or condition.takes_all_values:
        return str(words.presence(condition))
    if isinstance(condition, Interval):
        return str(words.bounds(condition.low, condition.high, condition.missing))
    if bounds := condition.bounds:
        low, high = (None if end is None else _value_text(end) for end in bounds)
        return str(words.run(low, high, condition.missing))
    named = condition.excluded if condition.unlisted else condition.values
    values = tuple(map(_value_text, named))
    return str(words.members(values, condition.unlisted, condition.missing, is_exact))


def _value_text(value: Value) -> str:
    """As in a spec, except that a quote within a value, as in 5", is no reason to quote it."""
    if isinstance(value, str):
        unquoted = value[:1] + value[1:].replace('"', "'")
        if value_text(unquoted) == unquoted:
            return value
    return value_text(value)


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}") if abs(number) < 10**_DIGITS else round(number, 0)


class _ClassPalette:
    """Each class has a colour, and a card's bar shows their shares."""

    def __init__(self, model: Model) -> None:
        self.classes, self.codes = model.classes or (), model.outputs.class_codes

    def legend(self) -> list[tuple[str, str]]:
        return [(label_text(label), class_colour(code)) for label, code in self.codes.items()]

    def texts(self, words: Any, entry: Entry) -> tuple[str, str]:
        code = self._code(entry)
        if entry.feature or code is None:
            return words.number_title(None), words.split_detail(entry.rows, None, entry.hidden)
        share = entry.shares and entry.shares[code]
        detail = words.leaf_detail(entry.rows, share, entry.is_weighted)
        return words.class_title(self.classes[code]), detail

    def paint(self, entry: Entry) -> tuple[str, list[tuple[float, str]]]:
        code = self._code(entry)
        bar = [(share, class_colour(k)) for k, share in enumerate(entry.shares or ()) if share]
        return NEUTRAL if code is None else class_colour(code), bar

    def _code(self, entry: Entry) -> int | None:
        """The class that a leaf decides, or else the most frequent."""
        if entry.outcome is not None and not isinstance(entry.outcome, tuple):
            return self.codes[entry.outcome]
        shares = entry.outcome or entry.shares
        return shares.index(max(shares)) if shares else None


class _Scale:
    """Numbers lie on a scale of colour and bar length. Scores have 0 in its middle."""

    def __init__(self, model: Model, entries: list[Entry]) -> None:
        numbers = [entry.number for entry in entries if entry.number is not None]
        self.low, self.high = min(numbers, default=0), max(numbers, default=0)
        if model.outputs.leaf_type is ScoreLeaf:
            self.high = max(self.high, -self.low)
            self.low = -self.high

    def legend(self) -> list[tuple[str, str]]:
        marks = (self.low, self.low / 2 + self.high / 2, self.high) if self.low < self.high else ()
        return [(label_text(_rounded(n)), scale_colour(self._position(n))) for n in marks]

    def texts(self, words: Any, entry: Entry) -> tuple[str, str]:
        number = None if entry.number is None else _rounded(entry.number)
        if entry.feature:
            if number and abs(number) < _SUMMING_NOISE * max(-self.low, self.high):
                number = 0.0
            return "", words.split_detail(entry.rows, number, entry.hidden, entry.is_weighted)
        shown = tuple(map(_rounded, entry.outcome)) if isinstance(entry.outcome, tuple) else number
        return words.number_title(shown), words.leaf_detail(entry.rows, None)

    def paint(self, entry: Entry) -> tuple[str, list[tuple[float, str]]]:
        if entry.number is None or self.low == self.high:
            return NEUTRAL, []
        position = self._position(entry.number)
        colour, length = scale_colour(position), max(position, _SHORTEST_BAR)
        return colour, [(length, colour), (1 - length, TRACK)]

    def _position(self, number: float) -> float:
        return (number / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
