"""A split's one threshold, on a number or an ordered category, and how far it may move."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from treespec.learning.dataset import Column
from treespec.learning.grower.structures import Floats
from treespec.learning.thresholds import between
from treespec.model import Condition, Feature, Interval, Membership, Split
from treespec.model.conditions import set_bits
from treespec.model.floats import INF, cut_at
from treespec.prediction.routing import Rows
from treespec.review.rounding import moved_branches


class Threshold(NamedTuple):
    """A split that is one cut. An ordered category's values count as their positions.

    Attributes:
        cut: The last value that takes the first branch.
        floor, ceiling: The nearest cuts on the same feature further down. Past one of those, a
            branch would become unreachable.
    """

    split: Split
    cut: float
    floor: float
    ceiling: float

    @classmethod
    def of(cls, split: Split, below: Iterable[Condition]) -> "Threshold | None":
        """None unless the split is one cut. ``below`` are the conditions of its subtrees."""
        if len(split.conditions) != 2 or not all(c.takes_values for c in split.conditions):
            return None
        low, high = split.conditions
        cuts = _cuts_of(low)
        is_unordered = isinstance(low, Membership) and not (low.feature.ordered and low.mask & 1)
        if is_unordered or len(cuts) != 1 or _cuts_of(high) not in ([], cuts):
            return None
        (cut,) = cuts
        inner = [x for c in below if c.feature.name == low.feature.name for x in _cuts_of(c)]
        floor = max((x for x in inner if x < cut), default=-INF)
        ceiling = min((x for x in inner if x > cut), default=INF)
        return cls(split, cut, floor, ceiling)

    def values(self, column: Column, rows: Rows) -> Floats:
        """Shape (len(rows),); each row's value, or NaN if it is missing or unlisted."""
        cells = column.cells[rows].astype(np.float64)
        if column.feature.is_category:
            cells[(cells < 0) | (cells >= len(column.feature.values))] = np.nan
        return cells

    def moved(self, column: Column, low: float, high: float) -> Split:
        """The split with its cut between two values, written as ``fit`` would write it."""
        feature, (first, second) = column.feature, self.split.conditions
        if isinstance(first, Membership) and isinstance(second, Membership):
            mask = (2 << int(low + high - 1) // 2) - 1
            rest = second._replace(mask=feature.all_values_mask ^ mask)
            return Split((first._replace(mask=mask), rest), self.split.children)
        (middle,) = between(np.array([low]), np.array([high]), column.is_whole)
        cut = writable(feature, float(middle))
        branches = moved_branches(self.split, lambda _, old: cut if old == self.cut else old)
        return Split(*zip(*branches, strict=True))


def _cuts_of(condition: Condition) -> list[float]:
    """The cuts at which the condition stops taking values or, for a category, starts to."""
    if isinstance(condition, Interval):
        return [condition.last] if -INF < condition.last < INF else []
    changes = (condition.mask ^ condition.mask >> 1) & condition.feature.all_values_mask >> 1
    return [float(position) for position in set_bits(changes)]


def writable(feature: Feature, cut: float) -> float:
    """The cut as a spec can hold it, which for a float32 feature is between two float32s."""
    return cut_at(cut, True, feature.is_float32)
