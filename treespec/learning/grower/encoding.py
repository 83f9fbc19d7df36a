"""Columns of numbers -> small codes where they have few values, or else sorted entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, read_only
from treespec.learning.grower.criteria import sort_by
from treespec.learning.grower.structures import (
    MISSING_RANK,
    RANK_SHIFT,
    ROW_BITS,
    ROW_MASK,
    Floats,
    Ints,
)

# With more values than this, a histogram at each small node costs more than sorting.
MAX_BINNED_VALUES = 64
_LONG_COLUMN = 4096
_SLOTS = 1 << 12
_MAGNITUDE = (1 << 63) - 1
_INFINITY_BITS = 0x7FF << 52


def bin_exactly(column: NDArray[Any]) -> tuple[NDArray[np.uint8], Floats] | None:
    """Give each distinct number a bin, or give None if there are over MAX_BINNED_VALUES.

    Returns:
        Each row's code, and the sorted numbers that the codes stand for. Missing values have the
        code after the last.
    """
    # The first rows of a long column usually show that it has too many values.
    if len(column) >= _LONG_COLUMN and _factorize(column[: 4 * MAX_BINNED_VALUES]) is None:
        return None
    if (factorized := _factorize(column)) is None:
        return None
    codes, seen = factorized
    values = np.array(sorted(set(seen[~np.isnan(seen)].tolist())))
    _renumber.sized(len(codes))(codes, values.searchsorted(seen).astype(np.uint8))
    return codes, values


def _factorize(column: NDArray[Any]) -> tuple[NDArray[np.uint8], Floats] | None:
    """As ``bin_exactly``, with the numbers in order of appearance and NaN among them."""
    bits = read_only(np.ascontiguousarray(column, dtype=np.float64).view(np.int64))
    codes, seen = np.empty(len(bits), np.uint8), np.empty(MAX_BINNED_VALUES, np.int64)
    slots = np.full(_SLOTS, -1, np.int8)
    count = _code_by_first_appearance.sized(len(bits))(bits, codes, seen, slots)
    return None if count < 0 else (codes, seen[:count].view(np.float64) + 0.0)


def sort_entries(
    entries: Ints, column: NDArray[Any], rows: Ints, labels: NDArray[np.int16]
) -> None:
    """Sort some rows of one column into the grower's entries.

    numpy sorts plain integers several times faster than it finds an order, so each key holds a
    value's leading bits and its row. The rare values that differ only in later bits are put right
    afterwards.

    Args:
        entries: Shape (len(rows),); filled in.
        column, labels: Shape (all rows,). ``labels`` is empty in regression.
    """
    values = read_only(np.ascontiguousarray(column, dtype=np.float64))
    row_bits = len(values).bit_length()
    lost_bits = _make_keys.sized(len(rows))(entries, values.view(np.int64), rows, row_bits)
    entries.sort()
    _rank.sized(len(rows))(entries, values, labels, row_bits, lost_bits)


@Kernel
def _code_by_first_appearance(
    bits: Ints, codes: NDArray[np.uint8], seen: Ints, slots: NDArray[np.int8]
) -> int:
    """Number the distinct values through a hash table, and give their count, or -1 for too many.

    Args:
        bits: Shape (rows,); the floats' bit patterns.
        codes: Shape (rows,); filled in.
        seen: Shape (MAX_BINNED_VALUES,); gets each code's bit pattern.
        slots: Shape (_SLOTS,), all -1; the table, which holds codes and is probed linearly.
    """
    count = 0
    for row in range(len(bits)):
        value = int(bits[row])
        slot = ((value >> 32 ^ value) & 0xFFFFFFFF) * 0x61C88647 >> 20 & (_SLOTS - 1)
        while slots[slot] >= 0 and seen[slots[slot] & 0x7F] != value:
            slot = (slot + 1) & (_SLOTS - 1)
        if slots[slot] < 0:
            if count == MAX_BINNED_VALUES:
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
    """Fill ``keys`` with integers that sort as the floats do, with missing values last.

    The lowest ``row_bits`` of each key are replaced by its row. Gives whether any value lost bits
    to that. ``bits`` has shape (all rows,), and holds the floats' bit patterns.
    """
    row_mask, all_bits = (1 << row_bits) - 1, 0
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        magnitude = bits[row] & _MAGNITUDE
        key = -magnitude if bits[row] < 0 else magnitude
        is_missing = magnitude > _INFINITY_BITS
        all_bits |= 0 if is_missing else key
        keys[position] = (_MAGNITUDE if is_missing else key) & ~row_mask | row
    return bool(all_bits & row_mask)


@Kernel
def _rank(
    keys: Ints, values: Floats, labels: NDArray[np.int16], row_bits: int, lost_bits: bool
) -> None:
    """Turn sorted keys into entries, in place.

    Keys that agree above their row bits form a run, which gets one rank. If values lost bits, a run
    may hide different ones, and is then sorted and ranked by the ``values`` themselves.
    """
    row_mask, missing_head = (1 << row_bits) - 1, _MAGNITUDE >> row_bits
    rank = start = 0
    while start < len(keys):
        head, stop = keys[start] >> row_bits, start + 1
        while stop < len(keys) and keys[stop] >> row_bits == head:
            stop += 1
        is_mixed = False
        if lost_bits and head != missing_head:
            for position in range(start + 1, stop):
                is_mixed |= values[keys[position] & row_mask] != values[keys[start] & row_mask]
        if is_mixed:
            sort_by(keys[start:stop], values, row_mask)
        rank = MISSING_RANK if head == missing_head else rank + 1
        for position in range(start, stop):
            row = keys[position] & row_mask
            if is_mixed and position > start:
                rank += values[row] != values[keys[position - 1] & ROW_MASK]
            label = int(labels[row]) if len(labels) else 0
            keys[position] = int(rank) << RANK_SHIFT | label << ROW_BITS | row
        start = stop
