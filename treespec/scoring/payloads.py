"""What both kernels take and give: cells in, and what each end of a tree adds to the outputs."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import inlined, read_only


class Payload(NamedTuple):
    """Tree t adds ``values[k, first_ends[t] + end]`` to output ``first_outputs[t] + k``, for each
    k below ``widths[t]``."""

    values: NDArray[np.float64]
    first_ends: NDArray[np.int64]
    first_outputs: NDArray[np.int64]
    widths: NDArray[np.int64]


def make_payload(
    ends: Sequence[NDArray[np.int64]],
    node_values: Callable[[int], NDArray[np.float64]],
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


def strided(cells: NDArray[np.float64]) -> tuple[NDArray[np.float64], int, int]:
    """A matrix as flat cells with its row and column strides, so one kernel serves both orders."""
    if cells.flags.c_contiguous:
        return read_only(cells.reshape(-1)), cells.shape[1], 1
    return read_only(cells.T.reshape(-1)), 1, len(cells)


@inlined
def add_leaves(
    payload: Payload, tree: int, ends: NDArray[Any], raw: NDArray[np.float64], start: int
) -> None:
    """The rows from ``start`` on have stopped at these ``ends`` of one tree."""
    for output in range(payload.widths[tree]):
        values = payload.values[output][payload.first_ends[tree] :]
        totals = raw[payload.first_outputs[tree] + output][start:]
        for row in range(len(ends)):
            totals[row] += values[ends[row]]
