"""Which rows of a table pass a condition, and come to each node of a tree."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Membership
from treespec.model.traversal import BranchMap, Destination

Rows: TypeAlias = NDArray[np.int64]
Columns: TypeAlias = Mapping[str, NDArray[Any]]


def passing(condition: Condition, column: NDArray[Any]) -> NDArray[np.bool_]:
    """``condition.takes`` for a whole column, as ``read_column`` gives it."""
    if isinstance(condition, Membership):
        # After the listed values comes "unlisted"; a gap is -1, which indexes the end.
        taken = np.zeros(len(condition.feature.values) + 2, dtype=bool)
        taken[condition.codes] = True
        taken[-2:] = condition.unlisted, condition.missing
        return np.asarray(taken[column])
    numbers = column.astype(np.float64, copy=False)
    gaps = np.isnan(numbers)
    if span := condition.feature.missing_span:
        gaps |= (span[0] <= numbers) & (numbers <= span[1])
    within = (condition.first <= numbers) & (numbers <= condition.last)
    return np.asarray(within | gaps if condition.missing else within & ~gaps)


def routed(
    ways: BranchMap, columns: Columns, rows: Rows, start: int = 0
) -> Iterator[tuple[Destination, Rows]]:
    """Each node from ``start`` down that some of the rows reach, in pre-order, with those rows in
    their given order. A node that several ways lead to comes once for each."""
    pending: list[tuple[Destination, Rows]] = [(start, rows)]
    while pending:
        place, rows = pending.pop()
        if len(rows):
            yield place, rows
            if place in ways:
                cells = columns[ways[place][0][0].feature.name][rows]
                pending += [(to, rows[passing(way, cells)]) for way, to in reversed(ways[place])]
