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
        # After the listed values comes "unlisted"; a missing value is -1, the last entry.
        taken = np.zeros(len(condition.feature.values) + 2, dtype=bool)
        taken[condition.codes] = True
        taken[-2:] = condition.unlisted, condition.missing
        return np.asarray(taken[column])
    numbers = column.astype(np.float64, copy=False)
    is_missing = np.isnan(numbers)
    if span := condition.feature.missing_span:
        is_missing |= (span[0] <= numbers) & (numbers <= span[1])
    within = (condition.first <= numbers) & (numbers <= condition.last)
    return np.asarray(within | is_missing if condition.missing else within & ~is_missing)


def routed(
    branches: BranchMap, columns: Columns, rows: Rows, start: int = 0
) -> Iterator[tuple[Destination, Rows]]:
    """Each node from ``start`` down that some of the rows reach, in pre-order, with those rows in
    their given order. A node that several branches lead to comes once for each."""
    pending: list[tuple[Destination, Rows]] = [(start, rows)]
    while pending:
        node, rows = pending.pop()
        if len(rows):
            yield node, rows
            if node in branches:
                cells = columns[branches[node][0][0].feature.name][rows]
                for condition, child in reversed(branches[node]):
                    pending.append((child, rows[passing(condition, cells)]))


class RowsByNode:
    """A table's rows, grouped by the node at which each stops.

    Args:
        nodes: Shape (rows,); each row's node, or any other whole number to group it by.
    """

    def __init__(self, nodes: NDArray[np.integer[Any]]) -> None:
        self._rows = np.argsort(nodes, kind="stable")
        # With another type than a Python int's, each search would convert the whole array.
        self._nodes = nodes[self._rows].astype(np.int64, copy=False)

    def at(self, node: int) -> Rows:
        """The rows that stop at the node, in the table's order."""
        return self.between(node, node + 1)

    def counts(self, nodes: NDArray[np.integer[Any]]) -> Rows:
        """How many rows stop at each of the nodes."""
        return np.asarray(
            self._nodes.searchsorted(nodes, "right") - self._nodes.searchsorted(nodes)
        )

    def between(self, start: int, stop: int) -> Rows:
        """The rows of the nodes from ``start`` to before ``stop``, node by node. Those that reach
        a split are ``between(index, tree.stops[index])``."""
        return self._rows[self._nodes.searchsorted(start) : self._nodes.searchsorted(stop)]
