"""What a picture says, whatever format draws it."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from treespec.model import ClassLeaf, Model, NoPrediction, ScoreLeaf, Split
from treespec.model.condition_texts import condition_texts
from treespec.model.costs import best_class, stored_costs
from treespec.model.floats import number_text
from treespec.model.guards import admitted, is_guarded
from treespec.model.traversal import ancestry, end_node
from treespec.pictures.colours import NEUTRAL, TRACK, class_colour, scale_colour
from treespec.rule_lists.outline import Entry, outline
from treespec.text.environment import environment
from treespec.text.phrases import Phrases, label_text
from treespec.text.wording import Wording

_DIGITS = 4
_SUMMING_NOISE = 1e-12
_SHORTEST_BAR = 0.04


class Card(NamedTuple):
    """One node. ``answer`` labels the edge into it, and ``hint`` says all with nothing rounded.

    ``bar`` holds fractions of its length, each with a colour. ``weight`` is the node's fraction of
    the root's rows. ``is_lit`` marks the highlighted path.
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
    wording, words = Wording(model), _words_for(model)
    palette = (
        _ClassPalette(model) if model.outputs.leaf_type is ClassLeaf else _Scale(model, entries)
    )
    is_refused = row is not None and not all(
        admitted(f).takes(row[f.name]) for f in model.used_features if is_guarded(f)
    )
    path = [] if row is None or is_refused else ancestry(tree, end_node(tree, row))
    lit, all_rows = set(path), entries[0].rows

    def edge_label(entry: Entry) -> str:
        if entry.condition is None:
            return ""
        feature = entry.condition.feature
        # The edge that a row takes must say why, even if its value is not one that is expected.
        is_unexpected = False
        if row is not None and entry.node in lit:
            is_unexpected = not wording.expected(feature).takes(row[feature.name])
        return wording.edge_label(entry.condition, is_exact=is_unexpected)

    heading = words.title(number)
    written = [heading, *condition_texts([tree.condition(entry.node) for entry in entries[1:]])]
    cards = []
    for entry, condition in zip(entries, written, strict=True):
        title, detail = palette.texts(words, entry)
        colour, bar = palette.paint(entry)
        cards.append(
            Card(
                entry,
                answer=edge_label(entry),
                title=label_text(entry.feature.name) if entry.feature else title,
                detail=detail,
                hint=condition + words.hint(entry.outcome, entry.note),
                colour=colour,
                bar=bar,
                weight=entry.rows / all_rows if all_rows and entry.rows is not None else None,
                is_lit=entry.node in lit,
            )
        )
    stops_short = bool(path) and isinstance(tree.nodes[path[-1]], Split | NoPrediction)
    notes = words.notes(
        has_widths=len(cards) > 1 and bool(all_rows),
        has_weighted_bars=any(entry.is_weighted and entry.probabilities for entry in entries),
        assumption=wording.assumption,
        cells=None if row is None else tuple(row.items()),
        has_no_prediction=is_refused or stops_short,
    )
    return Picture(heading, palette.legend(), cards, notes.splitlines())


def _words_for(model: Model) -> Any:
    """The macros of the pictures' phrases, speaking of ``model``."""
    context = {"model": model, "label": label_text, "number": number_text, "say": Phrases(model)}
    macros = vars(environment().get_template("pictures/phrases.j2").make_module(context))
    # Calling a macro is slow, and large trees say the same few things again and again.
    remembered = lru_cache(maxsize=None, typed=True)
    return SimpleNamespace(
        **{name: remembered(macro) for name, macro in macros.items() if callable(macro)}
    )


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}") if abs(number) < 10**_DIGITS else round(number, 0)


class _ClassPalette:
    """Each class has a colour, and a card's bar shows their probabilities."""

    def __init__(self, model: Model) -> None:
        self.classes, self.codes = model.classes or (), model.outputs.class_codes
        self.costs = stored_costs(model)

    def legend(self) -> list[tuple[str, str]]:
        return [(label_text(label), class_colour(code)) for label, code in self.codes.items()]

    def texts(self, words: Any, entry: Entry) -> tuple[str, str]:
        code = self._code(entry)
        if entry.feature or code is None:
            return words.number_title(None), words.split_detail(entry.rows, None, entry.hidden)
        probability = entry.probabilities and entry.probabilities[code]
        detail = words.leaf_detail(entry.rows, probability, entry.is_weighted)
        return words.class_title(self.classes[code]), detail

    def paint(self, entry: Entry) -> tuple[str, list[tuple[float, str]]]:
        code = self._code(entry)
        bar = [(p, class_colour(k)) for k, p in enumerate(entry.probabilities or ()) if p]
        return NEUTRAL if code is None else class_colour(code), bar

    def _code(self, entry: Entry) -> int | None:
        """The class that a leaf decides, or else the one that the node would as a leaf."""
        if entry.outcome is not None and not isinstance(entry.outcome, tuple):
            return self.codes[entry.outcome]
        probabilities = entry.outcome or entry.probabilities
        return best_class(probabilities, self.costs) if probabilities else None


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
