"""What a counterfactual may do to one feature of a row, how far that is, and the value to write."""

import math
from typing import NamedTuple

import numpy as np

from treespec.model import Condition, Feature, Interval, Membership, Value
from treespec.model.arrays import Floats, Ints
from treespec.model.conditions import is_missing, only_missing

# Libraries use thresholds this large to split missing values from all real numbers.
LARGEST = 1e30
# Distances are capped here. Only a move far outside the feature's range reaches the cap.
MOST_DISTANCE = 4.0
_STEPS_IN_A_RANGE = 100
_MOST_DECIMALS = 340
# A small penalty for a number between two round steps, so that a round one wins a tie.
_OFF_STEP = 1e-6


class Move(NamedTuple):
    value: Value
    distance: float


class CategoryMoves:
    """Every other listed value is at distance 1. In an ordered category, the distance is the
    fraction of the order that lies between the two values.

    Args:
        seen: The codes in the user's data, if there is any.
    """

    def __init__(self, feature: Feature, value: Value | None, seen: Ints | None) -> None:
        self.feature, self._code = feature, None if value is None else feature.codes.get(value)
        self.present = Membership(feature, 0, value is not None, value is None)
        if self._code is not None:
            self.present = Membership(feature, 1 << self._code)
        self.allowed = self.present._replace(mask=feature.all_values_mask)
        self.commonest_first: list[Value] = []
        if seen is not None and not (feature.ordered and self._code is not None):
            size = len(feature.values)
            counts = np.bincount(seen[seen >= 0], minlength=size)[:size]
            self.commonest_first = [feature.values[c] for c in np.argsort(-counts, kind="stable")]

    def into(self, cell: Condition) -> Move | None:
        assert isinstance(cell, Membership)
        if not cell.mask:
            return None
        code, values = cell.mask.bit_length() - 1, self.feature.values
        if self.feature.ordered and self._code is not None:
            return Move(values[code], abs(code - self._code) / (len(values) - 1))
        return Move(values[code], 1.0)


class NumberMoves:
    """A number moves in round steps, and its distance is the fraction of its range crossed.

    Args:
        thresholds: The model's thresholds on the feature.
        seen: Its numbers in the user's data, if there is any. They give the range, the precision
            and whether it is whole. Otherwise the thresholds give the range.
        keeps_range: Whether it must stay within the range of ``seen``.
    """

    def __init__(
        self,
        feature: Feature,
        value: float | None,
        thresholds: Floats,
        seen: Floats | None,
        keeps_range: bool,
    ) -> None:
        self.feature = feature
        is_absent = value is None or is_missing(feature, value)
        number = math.nan if value is None or is_absent else value
        self.present = only_missing(feature) if is_absent else Interval(feature, number, number)
        own = _ordinary(feature, np.array([number]))
        thresholds = thresholds[np.abs(thresholds) < LARGEST]
        seen = _ordinary(feature, np.zeros(0) if seen is None else seen)
        has_data = len(seen) > 0 and seen.min() < seen.max()
        self.is_limited = has_data and keeps_range
        marks = np.concatenate(
            [own, seen if has_data else [], [] if self.is_limited else thresholds]
        )
        low, high = (float(marks.min()), float(marks.max())) if len(marks) else (0.0, 0.0)
        self.allowed: Condition = Interval(feature, missing=is_absent)
        if self.is_limited:
            ends = (low, high) if is_absent else (min(low, number), max(high, number))
            self.allowed = Interval(feature, *ends, is_absent)

        size = max(high - low, max(abs(low), abs(high)) / _STEPS_IN_A_RANGE) or 1.0
        self._decimals = max(0, math.ceil(math.log10(_STEPS_IN_A_RANGE) - math.log10(size)))
        self.is_whole = has_data and np.array_equal(seen, seen.round())
        if has_data:
            fewer = (d for d in range(min(self._decimals, 15)) if _has_decimals(seen, d))
            self._decimals = next(fewer, self._decimals)
        elif _has_decimals(own, 0) and _has_decimals(2 * thresholds, 0):
            self._decimals = 0  # Libraries split whole numbers on wholes or halves.
        self._range = max(high - low, 10.0**-self._decimals)
        # A number that is filled in counts 1, and then moves from a typical one.
        self._least = 0.0 if len(own) else 1.0
        typical = float(np.median(seen)) if has_data else low / 2 + high / 2
        self._origin = number if len(own) else typical

    def into(self, cell: Condition) -> Move | None:
        assert isinstance(cell, Interval)
        if not cell.takes_values:
            return None
        on_step = self._nearest(cell, self._decimals)
        distance = self._least + abs(on_step - self._origin) / self._range
        value, decimals = on_step, self._decimals
        if not cell.first <= value <= cell.last:
            if self.is_whole:
                return None
            distance += _OFF_STEP
            while not cell.first <= value <= cell.last:
                decimals += 1
                value = self._nearest(cell, decimals) if decimals < _MOST_DECIMALS else cell.first
        if not abs(value) < LARGEST:
            return None
        is_integer = self._decimals == 0 and value.is_integer() and abs(value) < 2**53
        return Move(int(value) if is_integer else value + 0.0, min(distance, MOST_DISTANCE))

    def _nearest(self, cell: Interval, decimals: int) -> float:
        """The first number with so many decimals that reaches the cell. It may overshoot."""
        edge = min(max(self._origin, cell.first), cell.last)
        value, step = round(edge, decimals), 10.0**-decimals
        if value < cell.first:
            return round(value + step, decimals)
        return round(value - step, decimals) if value > cell.last else value


def _ordinary(feature: Feature, numbers: Floats) -> Floats:
    """Without those that are missing or huge."""
    numbers = numbers.astype(np.float64)
    is_kept = np.abs(numbers) < LARGEST
    if span := feature.missing_span:
        is_kept &= (numbers < span[0]) | (numbers > span[1])
    return np.asarray(numbers[is_kept])


def _has_decimals(numbers: Floats, decimals: int) -> bool:
    """Whether no number has more decimals than that, apart from float32's rounding."""
    return bool(np.allclose(numbers, numbers.round(decimals), rtol=2e-7, atol=1e-30))
