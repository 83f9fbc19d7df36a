"""A table's rows as starting points for examples, and how far other values lie from them."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Interval, Membership, Value
from treespec.model.arrays import Floats, Ints
from treespec.model.conditions import only_missing
from treespec.prediction.cases import Row, unlisted_value
from treespec.prediction.routing import passing
from treespec.review.examples.made_up import MadeUp
from treespec.review.examples.records import Example, Source
from treespec.tables.columns import read_column
from treespec.tables.table import Table

# Changing a category costs 1. Changing a number costs _ANY_CHANGE, plus the size of the change in
# standard deviations, up to _FARTHEST.
_ANY_CHANGE, _FARTHEST = 0.5, 1e6


class RealColumn:
    """One feature's cells in the table."""

    def __init__(self, table: Table, feature: Feature, made_up: MadeUp) -> None:
        self.feature, self._table, self._made_up = feature, table, made_up
        self.cells: NDArray[Any] = read_column(table, feature)
        self._is_missing = passing(only_missing(feature), self.cells)
        self._has_missing = bool(self._is_missing.any())
        if feature.is_category:
            self.cells = self.cells.astype(np.int64)
            counts = np.bincount(self.cells + 1, minlength=len(feature.values) + 1)[1:]
            self._counts: list[int] = counts.tolist()
        else:
            self.cells = self.cells.astype(np.float64)
            self._seen: list[float] = np.unique(self.cells[~self._is_missing]).tolist()
            finite = self.cells[np.isfinite(self.cells) & ~self._is_missing]
            with np.errstate(all="ignore"):
                spread = float(finite.std()) if len(finite) else 0.0
            self._spread = spread if 0 < spread < math.inf else 1.0

    def value(self, row: int) -> Value | None:
        cell = self.cells[row].item()
        if not self.feature.is_category:
            return _number(cell) if cell == cell else None
        if cell == len(self.feature.values):
            return self._unlisted(row)
        return None if cell < 0 else self.feature.values[cell]

    def _unlisted(self, row: int) -> Value:
        """The table's own word for it, where that reads back as unlisted."""
        if self.feature.kind == "text":
            word = str(self._table.column(self.feature.name).iloc[row])
            return unlisted_value(self.feature) if word in self.feature.codes else word
        return _number(float(read_column(self._table, Feature(self.feature.name))[row]))

    def distances(self, condition: Condition) -> Floats:
        """For each row, what it costs to meet the condition."""
        steps: Any = 1.0
        if isinstance(condition, Interval) and condition.takes_values:
            with np.errstate(all="ignore"):
                distances = np.maximum(condition.first - self.cells, self.cells - condition.last)
                sizes = np.minimum(distances / self._spread, _FARTHEST)
            steps = np.where(distances > 0, _ANY_CHANGE + sizes, 1.0)
        return np.where(passing(condition, self.cells), 0.0, steps + self.oddness(condition))

    def distance(self, condition: Condition, row: int) -> float:
        """One of ``distances``, without the cost of arrays."""
        value, step = self.value(row), 1.0
        if condition.takes(value):
            return 0.0
        if isinstance(condition, Interval) and condition.takes_values and value is not None:
            distance = max(condition.first - float(value), float(value) - condition.last)
            step = _ANY_CHANGE + min(distance / self._spread, _FARTHEST) if distance > 0 else 1.0
        return step + self.oddness(condition)

    def oddness(self, condition: Condition) -> float:
        """0 if some real row has a value that the condition takes."""
        if (condition.missing and self._has_missing) or self._seen_in(condition):
            return 0.0
        return 1.0 + self._made_up.oddness(condition)

    def moved(self, row: int, condition: Condition) -> Value | None:
        """The row's value if it meets the condition, and otherwise a like one that does: the
        nearest number in the table, or its commonest category."""
        if passing(condition, self.cells[row : row + 1])[0]:
            return self.value(row)
        if not (seen := self._seen_in(condition)):
            if condition.missing and self._has_missing:
                return None
            return self._made_up.value(condition)
        if isinstance(condition, Membership):
            return self.feature.values[max(seen, key=self._counts.__getitem__)]
        if self._is_missing[row]:
            return _number(self._seen[seen[len(seen) // 2]])
        return _number(self._seen[seen[0 if self.cells[row] < condition.first else -1]])

    def _seen_in(self, condition: Condition) -> Sequence[int]:
        """The codes, or the positions in the table's distinct numbers, that the condition takes."""
        if isinstance(condition, Membership):
            return [code for code in condition.codes if self._counts[code]]
        return range(
            bisect_left(self._seen, condition.first), bisect_right(self._seen, condition.last)
        )


class RealRows:
    def __init__(self, table: Table, made_up: MadeUp) -> None:
        self._table, self._made_up = table, made_up
        self._columns: dict[Feature, RealColumn] = {}

    def __len__(self) -> int:
        return len(self._table)

    def column(self, feature: Feature) -> RealColumn | None:
        """None for a feature that the table lacks, which only a policy can name."""
        if feature.name not in self._table.names:
            return None
        if feature not in self._columns:
            self._columns[feature] = RealColumn(self._table, feature, self._made_up)
        return self._columns[feature]

    def nearest(self, region: Iterable[Condition], count: int = 1) -> tuple[Ints, float]:
        """The rows that are nearest to the region, and the distance of the first."""
        distances = np.zeros(len(self))
        for condition in region:
            if column := self.column(condition.feature):
                distances += column.distances(condition)
        if count == 1:
            rows = np.array([distances.argmin()])
        else:
            rows = np.argsort(distances, kind="stable")[:count]
        return rows, float(distances[rows[0]])

    def moved(self, row: int, conditions: Iterable[Condition]) -> Example:
        """The row, changed as little as it takes to meet one condition on each feature."""
        values: Row = {}
        replaced: Row = {}
        for condition in conditions:
            name, column = condition.feature.name, self.column(condition.feature)
            values[name] = (
                column.moved(row, condition) if column else self._made_up.value(condition)
            )
            if column and values[name] != column.value(row):
                replaced[name] = column.value(row)
        return Example(values, Source(row + 1, replaced))


def _number(number: float) -> float:
    return int(number) if abs(number) < 2**53 and number.is_integer() else number
