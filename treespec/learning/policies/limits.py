"""What a leaf predicts, and what it may predict.

A regression has the one label 0 and one value, so that both tasks take the same path.
"""

import math
from collections.abc import Sequence
from operator import gt
from typing import NamedTuple

# Probabilities add up to 1 within this. Those that have to be worked out keep this many digits.
_SUM_SLACK, _DIGITS = 1e-13, 15


class Prediction(NamedTuple):
    """The position of a class, with each class's probability; or 0, with one number."""

    label: int
    values: tuple[float, ...]


class Limits(NamedTuple):
    """A set of predictions: a bit for each label, and the least and most of each value."""

    labels: int
    least: tuple[float, ...]
    most: tuple[float, ...]
    are_probabilities: bool

    @classmethod
    def none(cls, n_classes: int) -> "Limits":
        """Every prediction. A regression has 0 classes."""
        if not n_classes:
            return cls(1, (-math.inf,), (math.inf,), False)
        return cls((1 << n_classes) - 1, (0.0,) * n_classes, (1.0,) * n_classes, True)

    @property
    def is_empty(self) -> bool:
        if not self.labels or any(map(gt, self.least, self.most)):
            return True
        return self.are_probabilities and (
            sum(self.least) > 1 + _SUM_SLACK or sum(self.most) < 1 - _SUM_SLACK
        )

    def only(self, prediction: Prediction) -> "Limits":
        label, values = prediction
        return Limits(1 << label, values, values, self.are_probabilities)

    def intersect(self, other: "Limits") -> "Limits":
        return Limits(
            self.labels & other.labels,
            tuple(map(max, self.least, other.least)),
            tuple(map(min, self.most, other.most)),
            self.are_probabilities,
        )

    def allows(self, prediction: Prediction) -> bool:
        return bool(self.labels >> prediction.label & 1) and self.allows_values(prediction.values)

    def allows_values(self, values: Sequence[float]) -> bool:
        return not (any(map(gt, self.least, values)) or any(map(gt, values, self.most)))

    def tightened(self) -> "Limits":
        """With what follows for each probability from the limits on the others."""
        if not self.are_probabilities or self.is_empty:
            return self
        least, most = list(self.least), list(self.most)
        spare, excess = 1 - sum(least), sum(most) - 1
        for position, (low, high) in enumerate(zip(self.least, self.most, strict=True)):
            if low + spare < high - _SUM_SLACK:
                most[position] = max(low, round(low + spare, _DIGITS))
            if high - excess > low + _SUM_SLACK:
                least[position] = min(most[position], round(high - excess, _DIGITS))
        return Limits(self.labels, tuple(least), tuple(most), True)

    def nearest_values(self, wanted: tuple[float, ...]) -> tuple[float, ...]:
        """The allowed values that are closest to ``wanted``. There must be some."""
        if self.allows_values(wanted):
            return wanted
        values = self._clipped(wanted)
        if not self.are_probabilities:
            return values
        # What clipping took or added is shared among the classes that still have room.
        for _ in values:
            excess = sum(values) - 1
            ends = self.least if excess > 0 else self.most
            has_room = [value != end for value, end in zip(values, ends, strict=True)]
            if abs(excess) <= _SUM_SLACK or not any(has_room):
                break
            share = excess / sum(has_room)
            values = self._clipped(
                [
                    round(value - share, _DIGITS) if is_free else value
                    for value, is_free in zip(values, has_room, strict=True)
                ]
            )
        return values

    def _clipped(self, values: Sequence[float]) -> tuple[float, ...]:
        return tuple(map(min, map(max, values, self.least), self.most))
