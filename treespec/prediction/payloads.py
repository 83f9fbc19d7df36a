"""What each end of each tree adds to a row's outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import inlined

Floats = NDArray[np.float64]


class Payload(NamedTuple):
    """Tree t adds ``values[k, first_ends[t] + end]`` to output ``first_outputs[t] + k``, for each
    k below ``widths[t]``."""

    values: Floats
    first_ends: NDArray[np.int64]
    first_outputs: NDArray[np.int64]
    widths: NDArray[np.int64]


def make_payload(
    ends: Sequence[NDArray[np.int64]],
    node_values: Callable[[int], Floats],
    first_outputs: Sequence[int],
) -> Payload:
    """``ends[t]`` are node indexes of tree t, and ``node_values(t)`` has shape (nodes, width)."""
    tables = [node_values(tree)[nodes] for tree, nodes in enumerate(ends)]
    first_ends = np.cumsum([0, *map(len, tables)])
    widths = np.array([table.shape[1] for table in tables])
    values = np.zeros((widths.max(), first_ends[-1]))
    for first, table in zip(first_ends, tables, strict=False):
        values[: table.shape[1], first : first + len(table)] = table.T
    return Payload(values, first_ends, np.array(first_outputs), widths)


@inlined
def add_leaves(payload: Payload, tree: int, ends: NDArray[Any], raw: Floats, start: int) -> None:
    """The rows from ``start`` on have stopped at these ``ends`` of one tree."""
    for output in range(payload.widths[tree]):
        values = payload.values[output][payload.first_ends[tree] :]
        totals = raw[payload.first_outputs[tree] + output][start:]
        for row in range(len(ends)):
            totals[row] += values[ends[row]]
