"""Columns of numbers -> small codes where they have few values, or else sorted entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, read_only
from treespec.learning.grower.layout import GAP_RANK, RANK_SHIFT, ROW_BITS, ROW_MASK, Floats, Ints
from treespec.learning.grower.tallies import sort_by

# With more values than this, tallying them all at each small node costs more than sorting.
FEW_VALUES = 64
_SLOTS = 1 << 12
_MAGNITUDE = (1 << 63) - 1
_INFINITY_BITS = 0x7FF << 52


def few_values(column: NDArray[Any]) -> tuple[NDArray[np.uint8], Floats] | None:
    """``(codes, sorted values)`` with gaps coded last, or None if there are too many values."""
    for numbers in (column[: 4 * FEW_VALUES], column)[len(column) < 4096 :]:
        bits = read_only(np.ascontiguousarray(numbers, dtype=np.float64).view(np.int64))
        codes, seen = np.empty(len(bits), np.uint8), np.empty(FEW_VALUES, np.int64)
        slots = np.full(_SLOTS, -1, np.int8)
        count = _number_as_met.sized(len(bits))(bits, codes, seen, slots)
        if count < 0:
            return None
    met = seen[:count].view(np.float64) + 0.0
    values = np.array(sorted(set(met[met == met].tolist())))
    _renumber.sized(len(codes))(codes, values.searchsorted(met).astype(np.uint8))
    return codes, values


def sort_entries(
    entries: Ints, column: NDArray[Any], rows: Ints, labels: NDArray[np.int16]
) -> None:
    """Fill ``entries`` for these rows of one column.

    numpy sorts plain integers several times faster than it finds an order, so each key holds a
    value's leading bits and its row. The rare values that differ only further on are mended.
    """
    values = read_only(np.ascontiguousarray(column, dtype=np.float64))
    row_bits = len(values).bit_length()
    lost_bits = _make_keys.sized(len(rows))(entries, values.view(np.int64), rows, row_bits)
    entries.sort()
    _rank.sized(len(rows))(entries, values, labels, row_bits, lost_bits)


@Kernel
def _number_as_met(
    bits: Ints, codes: NDArray[np.uint8], seen: Ints, slots: NDArray[np.int8]
) -> int:
    count = 0
    for row in range(len(bits)):
        value = int(bits[row])
        slot = ((value >> 32 ^ value) & 0xFFFFFFFF) * 0x61C88647 >> 20 & (_SLOTS - 1)
        while slots[slot] >= 0 and seen[slots[slot] & 0x7F] != value:
            slot = (slot + 1) & (_SLOTS - 1)
        if slots[slot] < 0:
            if count == FEW_VALUES:
                return -1
            slots[slot], seen[count] = count, value
            count += 1
        codes[row] = slots[slot]
    return count


@Kernel
def _renumber(codes: NDArray[np.uint8], new_codes: NDArray[np.uint8]) -> None:
    for row in range(len(codes)):
        codes[row] = new_codes[codes[row]]


@Kernel
def _make_keys(keys: Ints, bits: Ints, rows: Ints, row_bits: int) -> bool:
    """Gives whether any value lost bits to make room for its row."""
    row_mask, all_bits = (1 << row_bits) - 1, 0
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        magnitude = bits[row] & _MAGNITUDE
        key = -magnitude if bits[row] < 0 else magnitude
        is_gap = magnitude > _INFINITY_BITS
        all_bits |= 0 if is_gap else key
        keys[position] = (_MAGNITUDE if is_gap else key) & ~row_mask | row
    return bool(all_bits & row_mask)


@Kernel
def _rank(
    keys: Ints, values: Floats, labels: NDArray[np.int16], row_bits: int, lost_bits: bool
) -> None:
    """Turn sorted keys into entries."""
    row_mask, gap_head = (1 << row_bits) - 1, _MAGNITUDE >> row_bits
    rank = start = 0
    while start < len(keys):
        head, stop = keys[start] >> row_bits, start + 1
        while stop < len(keys) and keys[stop] >> row_bits == head:
            stop += 1
        is_mixed = False
        if lost_bits and head != gap_head:
            for position in range(start + 1, stop):
                is_mixed |= values[keys[position] & row_mask] != values[keys[start] & row_mask]
        if is_mixed:
            sort_by(keys[start:stop], values, row_mask)
        rank = GAP_RANK if head == gap_head else rank + 1
        for position in range(start, stop):
            row = keys[position] & row_mask
            if is_mixed and position > start:
                rank += values[row] != values[keys[position - 1] & ROW_MASK]
            label = int(labels[row]) if len(labels) else 0
            keys[position] = int(rank) << RANK_SHIFT | label << ROW_BITS | row
        start = stop
