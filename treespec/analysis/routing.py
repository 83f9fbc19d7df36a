"""Which rows of a table come to each node of a tree."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.analysis.overlay import Place, Ways
from treespec.analysis.passing import passing

Rows: TypeAlias = NDArray[np.int64]
Columns: TypeAlias = Mapping[str, NDArray[Any]]


def routed(
    ways: Ways, columns: Columns, rows: Rows, start: int = 0
) -> Iterator[tuple[Place, Rows]]:
    """Each node from ``start`` down that some of the rows reach, in pre-order, with those rows in
    their given order. A node that several ways lead to comes once for each."""
    pending: list[tuple[Place, Rows]] = [(start, rows)]
    while pending:
        place, rows = pending.pop()
        if len(rows):
            yield place, rows
            if place in ways:
                cells = columns[ways[place][0][0].feature.name][rows]
                pending += [(to, rows[passing(way, cells)]) for way, to in reversed(ways[place])]
