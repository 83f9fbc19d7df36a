"""The words and colours of a node's card: by class, by number, or by the rate of one class."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from treespec.model import Model, ScoreLeaf
from treespec.model.costs import best_class, stored_costs
from treespec.pictures.colours import NEUTRAL, TRACK, rate_colour, scale_colour
from treespec.pictures.statistics import CardStatistics
from treespec.rule_lists.outline import OutlineNode
from treespec.text.numbers import percent_text, rounded
from treespec.text.phrases import label_text

# How much of a card's colour its ground has. Dark text is easy to read on all of these.
LEAF_SHADE, _LIGHTEST_SHADE, _DEEPEST_SHADE = 0.2, 0.08, 0.6
_SUMMING_NOISE = 1e-12
_SHORTEST_BAR = 0.04


class Face(NamedTuple):
    """``shade`` is how much of ``colour`` the card's ground has. ``bar`` holds fractions of its
    length, each with a colour. A split's ``title`` is left to the caller."""

    title: str
    detail: str
    colour: str
    shade: float
    bar: Sequence[tuple[float, str]]


# Names, each with a colour and a shade.
Legend: TypeAlias = list[tuple[str, str, float]]


class ClassPalette:
    """Each class has a colour, and a card's bar shows their rates."""

    def __init__(self, model: Model, words: Any, colours: list[str]) -> None:
        self.classes, self.codes = model.classes or (), model.outputs.class_codes
        self.costs, self.words, self.colours = stored_costs(model), words, colours

    def legend(self) -> Legend:
        return [(label_text(label), self.colours[code], 1) for label, code in self.codes.items()]

    def face(self, entry: OutlineNode, statistics: CardStatistics) -> Face:
        words, code = self.words, self._code(entry, statistics)
        rows, rates, _, qualifier, with_target, stated = statistics
        bar = [(rate, self.colours[k]) for k, rate in enumerate(rates or ()) if rate]
        colour = NEUTRAL if code is None else self.colours[code]
        if entry.feature:
            return Face("", words.mean_detail(rows), colour, 0, bar)
        if code is None:
            return Face(words.number_title(None), words.mean_detail(rows), colour, LEAF_SHADE, bar)
        rate = rates and percent_text(rates[code], 0)
        detail = words.rate_detail(rows, rate, qualifier, with_target, stated and stated[code])
        return Face(words.class_title(self.classes[code]), detail, colour, LEAF_SHADE, bar)

    def _code(self, entry: OutlineNode, statistics: CardStatistics) -> int | None:
        """The class that a leaf decides, or else the one that the node would as a leaf."""
        if entry.outcome is not None and not isinstance(entry.outcome, tuple):
            return self.codes[entry.outcome]
        probabilities = statistics.rates if entry.feature else entry.outcome
        return best_class(probabilities, self.costs) if probabilities else None


class NumberPalette:
    """Numbers lie on a scale of colour and bar length. Scores have 0 in its middle."""

    def __init__(
        self,
        model: Model,
        words: Any,
        entries: Sequence[OutlineNode],
        statistics: Sequence[CardStatistics],
    ) -> None:
        numbers = [n for n in map(self._number, entries, statistics) if n is not None]
        self.low, self.high, self.words = min(numbers, default=0), max(numbers, default=0), words
        if model.outputs.leaf_type is ScoreLeaf:
            self.high = max(self.high, -self.low)
            self.low = -self.high

    def legend(self) -> Legend:
        marks = (self.low, self.low / 2 + self.high / 2, self.high) if self.low < self.high else ()
        return [(label_text(rounded(n)), scale_colour(self._position(n)), 1) for n in marks]

    def face(self, entry: OutlineNode, statistics: CardStatistics) -> Face:
        rows, _, mean, qualifier, with_target, _ = statistics
        if mean:
            is_noise = abs(mean) < _SUMMING_NOISE * max(-self.low, self.high)
            mean = 0.0 if is_noise else rounded(mean)
        detail = self.words.mean_detail(rows, mean, qualifier, with_target)
        number, title, shade = self._number(entry, statistics), "", 0.0
        if not entry.feature:
            shown: Any = None if number is None else rounded(number)
            if isinstance(entry.outcome, tuple):
                shown = tuple(map(rounded, entry.outcome))
            title, shade = self.words.number_title(shown), LEAF_SHADE
        if number is None or self.low == self.high:
            return Face(title, detail, NEUTRAL, shade, [])
        position = self._position(number)
        colour, length = scale_colour(position), max(position, _SHORTEST_BAR)
        return Face(title, detail, colour, shade, [(length, colour), (1 - length, TRACK)])

    @staticmethod
    def _number(entry: OutlineNode, statistics: CardStatistics) -> float | None:
        return statistics.mean if entry.feature else entry.number

    def _position(self, number: float) -> float:
        return (number / 2 - self.low / 2) / (self.high / 2 - self.low / 2)


class RatePalette:
    """Every card gives the rate of one class, and has more of its colour the higher that is.

    Args:
        usual: Gives the leaves' titles, and all of a card whose rate is not known.
    """

    def __init__(
        self,
        usual: ClassPalette | NumberPalette,
        name: str,
        code: int,
        colour: str,
        statistics: Sequence[CardStatistics],
    ) -> None:
        self.usual, self.name, self.code, self.colour = usual, name, code, colour
        rates = [own.rates[code] for own in statistics if own.rates]
        self.low, self.high = min(rates), max(rates)

    def legend(self) -> Legend:
        marks = dict.fromkeys((self.low, (self.low + self.high) / 2, self.high))
        return [(f"{self.name}: {percent_text(rate)}", *self._paint(rate)) for rate in marks]

    def face(self, entry: OutlineNode, statistics: CardStatistics) -> Face:
        usual = self.usual.face(entry, statistics)
        rows, rates, _, qualifier, with_target, stated = statistics
        if not rates:
            detail = self.usual.words.mean_detail(rows)
            return Face(usual.title, detail, NEUTRAL, 0, [])
        rate = rates[self.code]
        said = f"{self.name}: {percent_text(rate)}"
        probability = stated and stated[self.code]
        detail = self.usual.words.rate_detail(rows, said, qualifier, with_target, probability)
        bar = [(rate, self.colour), (1 - rate, TRACK)]
        return Face(usual.title, detail, *self._paint(rate), bar)

    def _paint(self, rate: float) -> tuple[str, float]:
        position = (rate - self.low) / (self.high - self.low) if self.low < self.high else rate
        shade = _LIGHTEST_SHADE + (_DEEPEST_SHADE - _LIGHTEST_SHADE) * position
        return rate_colour(self.colour, position**0.5), round(shade, 2)
