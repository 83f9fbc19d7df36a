"""The scorer for any model: rows walk down each tree in batches, without branching."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, inlined
from treespec.scoring.flat import END, FlatTrees
from treespec.scoring.payloads import Payload, add_leaves, strided

_STEP = np.dtype([("low", "f8"), ("high", "f8"), ("column", "u4"), ("next", "u4")])
_CODES = np.dtype([("start", "u4"), ("last", "f4")])
_STRIDE = 4  # Steps that a row takes before those that have arrived are set aside.


class Walk(NamedTuple):
    """An end is a step that no cell passes, and so leads to itself. ``codes`` says where in
    ``bits`` each step's set starts; it is empty if no step has one."""

    steps: NDArray[Any]
    codes: NDArray[Any]
    bits: NDArray[np.uint8]
    roots: NDArray[np.int64]


def plan_walk(flat: FlatTrees) -> Walk:
    columns, lows, highs, sets, nexts = zip(*flat.steps, strict=True)
    is_end = np.array(columns) == END
    steps = np.empty(len(columns), _STEP)
    steps["low"], steps["high"], steps["column"] = lows, highs, np.where(is_end, 0, columns)
    steps["next"] = np.where(is_end, np.arange(len(steps)), nexts)
    bits, starts = bytearray([1]), {}
    codes = np.zeros(len(steps) if any(sets) else 0, _CODES)
    for place, members in enumerate(sets if len(codes) else ()):
        if members:
            if members not in starts:
                starts[members] = len(bits)
                mask = sum(1 << code for code in members)
                bits += mask.to_bytes(max(members) // 8 + 1, "little")
            codes[place] = starts[members], highs[place]
    return Walk(steps, codes, np.frombuffer(bits, np.uint8), np.array(flat.roots))


def run_walk(
    walk: Walk, payload: Payload, cells: NDArray[np.float64], raw: NDArray[np.float64], work: int
) -> None:
    """Add to ``raw`` (outputs, rows) for ``cells`` (rows, columns), contiguous in either order."""
    # A large tree should serve many rows while it is in the cache; small ones leave it to the rows.
    batch = min(len(cells), 4096 if len(walk.steps) > 1000 * len(walk.roots) else 256)
    scratch = np.empty((3, batch), np.uint32)
    _walk.sized(work)(walk, payload, *strided(cells), raw, scratch)


@Kernel
def _walk(
    walk: Walk,
    payload: Payload,
    cells: NDArray[np.float64],
    row_stride: int,
    column_stride: int,
    raw: NDArray[np.float64],
    scratch: NDArray[np.uint32],
) -> None:
    steps, rows, places, ends = walk.steps, scratch[0], scratch[1], scratch[2]
    across, down = np.uint64(column_stride), np.uint64(row_stride)
    for start in range(0, raw.shape[1], len(ends)):
        size = min(len(ends), raw.shape[1] - start)
        batch = cells[start * row_stride :]
        for tree in range(len(walk.roots) - 1):
            root = walk.roots[tree]
            for row in range(size):
                rows[row], places[row] = row, root
            n_moving = size
            while n_moving:
                for _ in range(_STRIDE):
                    for slot in range(n_moving):
                        places[slot] = _step(walk, places[slot], batch, rows[slot] * down, across)
                n_left = 0
                for slot in range(n_moving):
                    row, place = rows[slot], places[slot]
                    ends[row] = place - root
                    rows[n_left], places[n_left] = row, place
                    n_left += steps[place]["next"] != place
                n_moving = n_left
            add_leaves(payload, tree, ends[:size], raw, start)


@inlined
def _step(walk: Walk, place: Any, cells: NDArray[np.float64], row_start: Any, across: Any) -> Any:
    step = walk.steps[place]
    cell = cells[row_start + step["column"] * across]
    passes = (step["low"] <= cell) & (cell <= step["high"])
    if len(walk.codes):
        members = walk.codes[place]
        code = int(min(cell if cell > 0 else 0.0, members["last"])) & 0xFFFFFFFF
        passes &= (walk.bits[members["start"] + (code >> 3)] >> (code & 7) & 1) != 0
    return step["next"] + np.uint32(passes)
