"""Columns of numbers -> small codes where they have few values, or else sorted entries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, read_only, subroutine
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
# A long column with up to this many values is sorted by counting them.
_MOST_COUNTING_SORT_VALUES, _FEWEST_COUNTING_SORT_ROWS = 4096, 20_000
_SLOTS_PER_VALUE = 16  # A power of two, as both limits on values are.
_MAGNITUDE = (1 << 63) - 1
_INFINITY_BITS = 0x7FF << 52


def bin_exactly(column: NDArray[Any]) -> tuple[NDArray[np.uint8], Floats] | None:
    """Give each distinct number a bin, or give None if there are over MAX_BINNED_VALUES.

    Returns:
        Each row's code, and the sorted numbers that the codes stand for. Missing values have the
        code after the last.
    """
    # The first rows of a long column usually show that it has too many values.
    first_rows = column[: 4 * MAX_BINNED_VALUES]
    if len(column) >= _LONG_COLUMN and _factorize(first_rows, MAX_BINNED_VALUES) is None:
        return None
    if (factorized := _factorize(column, MAX_BINNED_VALUES)) is None:
        return None
    first_codes, values, ranks = factorized
    codes = np.empty(len(column), np.uint8)
    _renumber.sized(len(codes))(first_codes, ranks, codes)
    return codes, values


def _factorize(
    column: NDArray[Any], most_values: int
) -> tuple[NDArray[np.uint16], Floats, Ints] | None:
    """Code a column's values in order of appearance, or give None if there are too many.

    Returns:
        Each row's code, the sorted distinct numbers, and each code's position among those. For a
        missing value, that is the position after the last.
    """
    bits = read_only(np.ascontiguousarray(column, dtype=np.float64).view(np.int64))
    codes, seen = np.empty(len(bits), np.uint16), np.empty(most_values, np.int64)
    slots = np.full(_SLOTS_PER_VALUE * most_values, -1, np.int16)
    count = _code_by_first_appearance.sized(len(bits))(bits, codes, seen, slots)
    if count < 0:
        return None
    numbers = seen[:count].view(np.float64) + 0.0
    values = np.array(sorted(set(numbers[~np.isnan(numbers)].tolist())))
    return codes, values, values.searchsorted(numbers)


def sort_entries(
    entries: Ints, column: NDArray[Any], rows: Ints, labels: NDArray[np.int16]
) -> None:
    """Sort some rows of one column into the grower's entries.

    A long column that repeats its values gets a counting sort. Any other goes to numpy, which sorts
    plain integers several times faster than it finds an order, so each key holds a value's leading
    bits and its row. The rare values that differ only in later bits are put right afterwards.

    Args:
        entries: Shape (len(rows),); filled in.
        column, labels: Shape (all rows,). ``labels`` is empty in regression.
    """
    values = read_only(np.ascontiguousarray(column, dtype=np.float64))
    is_most_of_long_column = len(rows) >= max(_FEWEST_COUNTING_SORT_ROWS, len(values) // 2)
    if is_most_of_long_column and (factorized := _factorize(values, _MOST_COUNTING_SORT_VALUES)):
        codes, distinct, ranks = factorized
        next_free = np.zeros(len(distinct) + 1, np.int64)
        _counting_sort.sized(len(rows))(entries, codes, ranks, rows, labels, next_free)
        return
    row_bits = len(values).bit_length()
    lost_bits = _make_keys.sized(len(rows))(entries, values.view(np.int64), rows, row_bits)
    entries.sort()
    _rank.sized(len(rows))(entries, values, labels, row_bits, lost_bits)


@Kernel
def _code_by_first_appearance(
    bits: Ints, codes: NDArray[np.uint16], seen: Ints, slots: NDArray[np.int16]
) -> int:
    """Number the distinct values through a hash table, and give their count, or -1 for too many.

    Args:
        bits: Shape (rows,); the floats' bit patterns.
        codes: Shape (rows,); filled in.
        seen: Shape (most values,); gets each code's bit pattern.
        slots: All -1, and a power of two long; the table, which holds codes and is probed linearly.
    """
    count, slot_mask = 0, (len(slots) - 1) & ROW_MASK
    for row in range(len(bits)):
        value = int(bits[row])
        mixed = ((value >> 32 ^ value >> 11 ^ value) & 0xFFFFFFFF) * 0x61C88647
        slot = (mixed >> 32 ^ mixed >> 16) & slot_mask
        while slots[slot] >= 0 and seen[slots[slot] & 0x7FFF] != value:
            slot = (slot + 1) & slot_mask
        if slots[slot] < 0:
            if count == len(seen):
                return -1
            slots[slot], seen[count] = count, value
            count += 1
        codes[row] = slots[slot]
    return count


@Kernel
def _renumber(codes: NDArray[np.uint16], ranks: Ints, new_codes: NDArray[np.uint8]) -> None:
    for row in range(len(codes)):
        new_codes[row] = ranks[codes[row]]


@Kernel
def _counting_sort(
    entries: Ints,
    codes: NDArray[np.uint16],
    ranks: Ints,
    rows: Ints,
    labels: NDArray[np.int16],
    next_free: Ints,
) -> None:
    """Count the rows of each rank, which says where its run of ``entries`` starts, and fill them.

    ``codes`` and ``ranks`` are from ``_factorize``. ``next_free`` is all zero, with one cell for
    each rank; the last is that of missing values.
    """
    for position in range(len(rows)):
        next_free[ranks[codes[rows[position] & ROW_MASK]] & ROW_MASK] += 1
    start = 0
    for rank in range(len(next_free)):
        next_free[rank], start = start, start + next_free[rank]
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        rank = ranks[codes[row]] & ROW_MASK
        label = int(labels[row]) if len(labels) else 0
        stored_rank = MISSING_RANK if rank == len(next_free) - 1 else rank
        entries[next_free[rank] & ROW_MASK] = stored_rank << RANK_SHIFT | label << ROW_BITS | row
        next_free[rank] += 1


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
    """Turn sorted keys into entries, in place. Equal values get the same rank.

    A key's *head* is what lies above its row. If values lost bits, equal heads may hide different
    values, which are then compared themselves.
    """
    row_mask, missing_head = (1 << row_bits) - 1, _MAGNITUDE >> row_bits
    has_near_ties = lost_bits and _sort_near_ties(keys, values, row_bits)
    rank, previous_head, previous_row = 0, missing_head, 0
    for position in range(len(keys)):
        head, row = keys[position] >> row_bits, keys[position] & row_mask & ROW_MASK
        if head == missing_head:
            rank = MISSING_RANK
        elif has_near_ties and head == previous_head:
            rank += int(values[row] != values[previous_row])
        else:
            rank += int(head != previous_head)
        label = int(labels[row]) if len(labels) else 0
        keys[position] = rank << RANK_SHIFT | label << ROW_BITS | row
        previous_head, previous_row = head, row


@subroutine
def _sort_near_ties(keys: Ints, values: Floats, row_bits: int) -> bool:
    """Sort by value each run of keys whose heads agree but whose values differ, and say whether
    there was any."""
    row_mask, missing_head = (1 << row_bits) - 1 & ROW_MASK, _MAGNITUDE >> row_bits
    has_near_ties, start = False, 0
    while start < len(keys) - 1:
        head, stop = keys[start & ROW_MASK] >> row_bits, start + 1
        if head == missing_head:
            break
        is_mixed = False
        while stop < len(keys) and keys[stop & ROW_MASK] >> row_bits == head:
            is_mixed |= values[keys[stop & ROW_MASK] & row_mask] != values[keys[start] & row_mask]
            stop += 1
        if is_mixed:
            sort_by(keys[start:stop], values, row_mask)
            has_near_ties = True
        start = stop
    return has_near_ties
