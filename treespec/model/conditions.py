"""Conditions: sets of one feature's values. Both kinds offer the same set operations."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import ModelError, brief, suggest
from treespec.model.features import Feature, Value
from treespec.model.floats import INF, above, below, cut_at, shortest_threshold, written_threshold
from treespec.model.spelling import spell_interval, spell_membership, spell_ordered, spell_presence


class Interval(NamedTuple):
    """Takes the float64 numbers ``first <= x <= last``, and a missing x if ``missing``.

    The ends are exact, whatever the feature's precision. No numbers at all is ``(inf, -inf)``.
    Where two conditions meet in an operation, they must be on the same feature.
    """

    feature: Feature
    first: float = -INF
    last: float = INF
    missing: bool = False

    @property
    def takes_values(self) -> bool:
        return self.first <= self.last

    @property
    def takes_all_values(self) -> bool:
        return self.first == -INF and self.last == INF

    @property
    def is_empty(self) -> bool:
        """Whether no input at all passes."""
        span = self.feature.missing_span
        only_missing_numbers = span is not None and span[0] <= self.first and self.last <= span[1]
        return not self.missing and (self.first > self.last or only_missing_numbers)

    @property
    def low(self) -> tuple[float, bool] | None:
        """The lower bound as it is written: ``(threshold, inclusive)``, or None if open."""
        if self.first == -INF:
            return None
        threshold, stays_below = shortest_threshold(below(self.first), self.feature.is_float32)
        return threshold, not stays_below

    @property
    def high(self) -> tuple[float, bool] | None:
        return None if self.last == INF else shortest_threshold(self.last, self.feature.is_float32)

    def takes(self, value: Any) -> bool:
        if is_missing(self.feature, value):
            return self.missing
        return self.first <= float(value) <= self.last

    def intersect(self, other: "Condition") -> "Interval":
        assert isinstance(other, Interval)
        first, last = max(self.first, other.first), min(self.last, other.last)
        return interval(self.feature, first, last, self.missing and other.missing)

    def join(self, other: "Condition") -> "Interval | None":
        """The union, or None where it is not one interval."""
        assert isinstance(other, Interval)
        is_apart = max(self.first, other.first) > above(min(self.last, other.last))
        if is_apart and self.takes_values and other.takes_values:
            return None
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Interval(self.feature, first, last, self.missing or other.missing)

    def complement(self) -> "tuple[Interval, ...]":
        """Every other input, in at most two pieces; missing goes with the first."""
        if not self.takes_values:
            return (Interval(self.feature, missing=not self.missing),)
        spans = [(-INF, below(self.first))] if self.first > -INF else []
        spans += [(above(self.last), INF)] if self.last < INF else []
        if not spans and not self.missing:
            spans = [(INF, -INF)]
        return tuple(
            Interval(self.feature, first, last, not self.missing and position == 0)
            for position, (first, last) in enumerate(spans)
        )

    def with_missing(self, missing: bool = True) -> "Interval":
        return Interval(self.feature, self.first, self.last, missing)

    def __str__(self) -> str:
        if not self.takes_values or self.takes_all_values:
            return spell_presence(self.feature.name, self.takes_values, self.missing)
        return spell_interval(self.feature.name, self.low, self.high, self.missing)

    def __repr__(self) -> str:
        return f"<Interval {self}>"


class Membership(NamedTuple):
    """Takes ``feature.values[i]`` for each bit i of ``mask``.

    It takes values that the feature does not list if ``unlisted``, which is what ``is not`` and
    ``not in`` say, and a missing value if ``missing``.
    """

    feature: Feature
    mask: int
    unlisted: bool = False
    missing: bool = False

    @property
    def takes_values(self) -> bool:
        return bool(self.mask) or self.unlisted

    @property
    def takes_all_values(self) -> bool:
        return self.unlisted and self.mask == self.feature.all_values_mask

    @property
    def is_empty(self) -> bool:
        """Whether no input at all passes."""
        return not (self.mask or self.missing or (self.unlisted and self.feature.has_unlisted))

    @property
    def codes(self) -> list[int]:
        """The positions, in ``feature.values``, of the listed values that it takes."""
        return set_bits(self.mask)

    @property
    def values(self) -> tuple[Value, ...]:
        """The listed values that it takes."""
        return tuple(self.feature.values[code] for code in self.codes)

    @property
    def excluded(self) -> tuple[Value, ...]:
        """The listed values that it leaves."""
        return Membership(self.feature, self.feature.all_values_mask ^ self.mask).values

    @property
    def bounds(self) -> tuple[Value | None, Value | None] | None:
        """Where it takes a run of an ordered category's values: the value below the run, and the
        last in it. Each is None where the run reaches that end of the order."""
        if not self.feature.ordered or self.unlisted or self.mask == self.feature.all_values_mask:
            return None
        first, stop = (self.mask & -self.mask).bit_length() - 1, self.mask.bit_length()
        if stop - first != self.mask.bit_count() or stop - first < 2:
            return None
        values = self.feature.values
        below_run = values[first - 1] if first else None
        last_in_run = values[stop - 1] if stop < len(values) else None
        return below_run, last_in_run

    def takes(self, value: Any) -> bool:
        if is_missing(self.feature, value):
            return self.missing
        code = self.feature.codes.get(value)
        return self.unlisted if code is None else bool(self.mask >> code & 1)

    def intersect(self, other: "Condition") -> "Membership":
        assert isinstance(other, Membership)
        unlisted, missing = self.unlisted and other.unlisted, self.missing and other.missing
        return Membership(self.feature, self.mask & other.mask, unlisted, missing)

    def join(self, other: "Condition") -> "Membership":
        assert isinstance(other, Membership)
        unlisted, missing = self.unlisted or other.unlisted, self.missing or other.missing
        return Membership(self.feature, self.mask | other.mask, unlisted, missing)

    def complement(self) -> "tuple[Membership, ...]":
        mask = self.feature.all_values_mask ^ self.mask
        rest = Membership(self.feature, mask, not self.unlisted, not self.missing)
        return (rest,) if rest.takes_values or rest.missing else ()

    def with_missing(self, missing: bool = True) -> "Membership":
        return Membership(self.feature, self.mask, self.unlisted, missing)

    def __str__(self) -> str:
        if not self.takes_values or self.takes_all_values:
            return spell_presence(self.feature.name, self.takes_values, self.missing)
        if bounds := self.bounds:
            return spell_ordered(self.feature.name, *bounds, self.missing)
        named = self.excluded if self.unlisted else self.values
        return spell_membership(self.feature.name, named, self.unlisted, self.missing)

    def __hash__(self) -> int:
        # Python has only 61 different hashes for all the masks of one bit.
        _, mask, unlisted, missing = self
        return hash((self.feature.name, mask, mask.bit_length(), unlisted, missing))

    def __repr__(self) -> str:
        return f"<Membership {self}>"


Condition: TypeAlias = Interval | Membership


def takes_unlisted(condition: Condition) -> bool:
    return isinstance(condition, Membership) and condition.unlisted


def set_bits(mask: int) -> list[int]:
    """The positions of a number's 1 bits, rising."""
    if mask.bit_count() == 1:  # Spelling out a large category's mask would take far longer.
        return [mask.bit_length() - 1]
    digits = format(mask, "b")[::-1]
    found = []
    position = digits.find("1")
    while position >= 0:
        found.append(position)
        position = digits.find("1", position + 1)
    return found


def is_missing(feature: Feature, value: Any) -> bool:
    span = feature.missing_span
    return value is None or value != value or (span is not None and span[0] <= value <= span[1])


def interval(feature: Feature, first: float, last: float, missing: bool = False) -> Interval:
    """An Interval whose ends may cross or be NaN, which leaves it no numbers."""
    if first <= last:
        return Interval(feature, first, last, missing)
    return Interval(feature, INF, -INF, missing)


def numbers_between(
    feature: Feature, low: tuple[float, bool] | None, high: tuple[float, bool] | None
) -> Interval:
    """The numbers within two bounds as they are written: ``(threshold, inclusive)``, or None."""
    is_float32 = feature.is_float32
    first, last = -INF, INF
    if high is not None:
        threshold, inclusive = high
        last = cut_at(written_threshold(threshold, is_float32), inclusive, is_float32)
    if low is not None:
        threshold, inclusive = low
        cut = cut_at(written_threshold(threshold, is_float32), not inclusive, is_float32)
        if cut == INF:
            return interval(feature, INF, -INF)
        if not math.isnan(cut):  # NaN says that no number is below the bound.
            first = above(cut)
    return interval(feature, first, last)


def values_between(
    feature: Feature, low: tuple[int, bool] | None, high: tuple[int, bool] | None
) -> Membership:
    """An ordered category's values within two bounds: ``(position, inclusive)``, or None."""
    mask = feature.all_values_mask
    if low is not None:
        position, inclusive = low
        mask &= -1 << (position if inclusive else position + 1)
    if high is not None:
        position, inclusive = high
        mask &= (1 << (position + 1 if inclusive else position)) - 1
    return Membership(feature, mask)


def anything(feature: Feature) -> Condition:
    """The condition that every input passes."""
    if feature.is_category:
        return Membership(feature, feature.all_values_mask, unlisted=True, missing=True)
    return Interval(feature, missing=True)


def only_missing(feature: Feature) -> Condition:
    """``x is missing``."""
    if feature.is_category:
        return Membership(feature, 0, missing=True)
    return Interval(feature, INF, -INF, missing=True)


def among(feature: Feature, values: Iterable[Value], missing: bool = False) -> Membership:
    """``x in values``; each must be one of the feature's."""
    mask = 0
    for value in values:
        if value not in feature.codes:
            raise ModelError(
                f"{brief(value)} is not among the values of {brief(feature.name)}. "
                + suggest(value, feature.values)
            )
        mask |= 1 << feature.codes[value]
    return Membership(feature, mask, missing=missing)
