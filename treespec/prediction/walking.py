"""The scorer for any model: rows walk down each tree in batches, without branching.

Cells are compared as *keys*: their bits, rearranged so that whole numbers sort as the floats do.
A test of a range is then one subtraction and one comparison, and every NaN fails it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, inlined
from treespec.model.arrays import Floats, Ints
from treespec.prediction.buffers import Buffers
from treespec.prediction.flat import LEAF, FlatTrees, pack_sets
from treespec.prediction.leaf_values import LeafValues, add_leaves

_STEP = np.dtype([("low", "i8"), ("span", "u8"), ("offset", "u4"), ("next", "u4")])
_CODES = np.dtype([("start", "u4"), ("last", "f4")])
_MAGNITUDE = (1 << 63) - 1
_BATCH = 1032  # Not a power of two, or the columns' keys would evict each other from the cache.
_LANES = 8  # Rows that walk side by side, which hides the wait for memory.
_STRIDE = 3  # Further steps that a row takes before those that have arrived are set aside.


class Walk(NamedTuple):
    """A leaf is a step that no cell passes, and so leads to itself. ``codes`` says where in
    ``bits`` each step's set starts; it is empty if no step has one. A batch's key for a row and
    a step is at ``row * row_stride + step["offset"]``."""

    steps: NDArray[Any]
    codes: NDArray[Any]
    bits: NDArray[np.uint8]
    roots: Ints
    usual_depths: Ints
    full_depths: Ints
    row_stride: int

    def for_rows_of(self, width: int, positions: NDArray[np.int64]) -> "Walk":
        """The same walk for cells stored row by row, with the model's at ``positions``."""
        steps = self.steps.copy()
        steps["offset"] = positions[steps["offset"] // _BATCH]
        return self._replace(steps=steps, row_stride=width)

    def run(self, leaves: LeafValues, buffers: Buffers, raw: Floats) -> None:
        """Add to ``raw``, which is (outputs, rows)."""
        keys = np.empty(buffers.n_buffers * _BATCH * self.row_stride, np.int64)
        scratch = np.empty((4, _BATCH + _LANES), np.uint32)
        _walk.compiled(self, leaves, *buffers, raw, keys, keys.view(np.float64), scratch)


def is_worth_compiling(steps: int) -> bool:
    """Whether a job that would cost plain Python that many steps should go to a batch kernel."""
    return _walk.is_worth_compiling(steps)


def plan_walk(flat: FlatTrees) -> Walk:
    is_leaf = flat.column == LEAF
    steps = np.empty(len(is_leaf), _STEP)
    low_keys = _key(np.where(flat.low == 0, -0.0, flat.low).view(np.int64))
    steps["low"] = low_keys
    spans = _key(flat.high.view(np.int64)) - low_keys + 1
    steps["span"] = np.where(is_leaf, 0, spans).view(np.uint64)
    steps["offset"] = np.where(is_leaf, 0, flat.column) * _BATCH
    steps["next"] = np.where(is_leaf, np.arange(len(steps)), flat.onward)
    bits, starts = pack_sets(flat.code_sets)
    codes = np.zeros(len(steps) if len(starts) > 1 else 0, _CODES)
    if len(codes):
        codes["start"], codes["last"] = starts[flat.code_set], np.where(flat.code_set, flat.high, 0)
    return Walk(steps, codes, bits, flat.roots, flat.usual_depths, flat.full_depths, 1)


@inlined
def _key(bits: Any) -> Any:
    return bits ^ (bits >> 63 & _MAGNITUDE)


@Kernel
def _walk(
    walk: Walk,
    leaves: LeafValues,
    buffers: Any,
    n_buffers: int,
    raw: Floats,
    keys: NDArray[np.int64],
    numbers: Floats,
    scratch: NDArray[np.uint32],
) -> None:
    """Add each tree's leaves to ``raw``, for a batch of rows at a time.

    Each row has a cursor, which is its current step. All rows first take the number of steps that
    is usual for the tree. Those that have not reached a leaf are then packed together and take a
    few more, until none is left. No step branches, so a deep tree costs only its rows' own paths.

    Args:
        buffers, n_buffers: The fields of ``Buffers``.
        raw: Shape (outputs, rows).
        keys: Working memory for one batch's keys.
        numbers: ``keys`` seen as floats: a category's key is still its position.
        scratch: Working memory of shape (4, a batch's rows and some spare).
    """
    rows, starts, cursors, reached = scratch[0], scratch[1], scratch[2], scratch[3]
    for start in range(0, raw.shape[1], _BATCH):
        size = min(_BATCH, raw.shape[1] - start)
        for buffer in range(n_buffers):
            source = buffers[buffer].view(np.int64)[start * walk.row_stride :]
            target = keys[buffer * _BATCH :]
            for cell in range(size * walk.row_stride):
                target[cell] = _key(source[cell])
        for tree in range(len(walk.roots) - 1):
            root = walk.roots[tree]
            for row in range(size):
                rows[row], starts[row], cursors[row] = row, row * walk.row_stride, root
            n_moving, stride = size, walk.usual_depths[tree]
            while n_moving:
                for slot in range(n_moving, n_moving + _LANES):
                    starts[slot], cursors[slot] = 0, root
                if len(walk.codes):
                    _advance(walk, keys, numbers, starts, cursors, n_moving, stride, True)
                else:
                    _advance(walk, keys, numbers, starts, cursors, n_moving, stride, False)
                if stride == walk.full_depths[tree] and n_moving == size:
                    for row in range(size):
                        reached[row] = cursors[row] - root
                    break
                n_left = 0
                for slot in range(n_moving):
                    row, cursor = rows[slot], cursors[slot]
                    reached[row] = cursor - root
                    rows[n_left], starts[n_left], cursors[n_left] = row, starts[slot], cursor
                    n_left += walk.steps[cursor]["span"] != 0
                n_moving, stride = n_left, _STRIDE
            add_leaves(leaves, tree, reached[:size], raw, start)


@inlined
def _advance(
    walk: Walk,
    keys: NDArray[np.int64],
    numbers: Floats,
    starts: NDArray[np.uint32],
    cursors: NDArray[np.uint32],
    count: int,
    stride: int,
    has_sets: bool,
) -> None:
    for group in range((count + _LANES - 1) // _LANES):
        at, to = starts[group * _LANES :], cursors[group * _LANES :]
        a, b, c, d, e, f, g, h = to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7]
        for _ in range(stride):
            a = _step(walk, keys, numbers, at[0], a, has_sets)
            b = _step(walk, keys, numbers, at[1], b, has_sets)
            c = _step(walk, keys, numbers, at[2], c, has_sets)
            d = _step(walk, keys, numbers, at[3], d, has_sets)
            e = _step(walk, keys, numbers, at[4], e, has_sets)
            f = _step(walk, keys, numbers, at[5], f, has_sets)
            g = _step(walk, keys, numbers, at[6], g, has_sets)
            h = _step(walk, keys, numbers, at[7], h, has_sets)
        to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = a, b, c, d, e, f, g, h


@inlined
def _step(
    walk: Walk, keys: NDArray[np.int64], numbers: Floats, start: Any, cursor: Any, has_sets: bool
) -> Any:
    step = walk.steps[cursor]
    cell = np.uint32(start + step["offset"])
    passes = np.subtract(np.uint64(keys[cell]), np.uint64(step["low"])) < step["span"]
    if has_sets:
        members, number = walk.codes[cursor], numbers[cell]
        code = int(min(number if number > 0 else 0.0, members["last"])) & 0xFFFFFFFF
        passes &= (walk.bits[members["start"] + (code >> 3)] >> (code & 7) & 1) != 0
    return np.uint32(step["next"] + np.uint32(passes))
