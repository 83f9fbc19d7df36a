"""A leaf's rows in groups along one column, and the groups that a condition touches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.structures import (
    LABEL_MASK,
    RANK_SHIFT,
    ROW_BITS,
    ROW_MASK,
    ROWS,
    SUBSET,
    SUMS,
    WEIGHT,
    Ints,
)
from treespec.learning.policies.scan.structures import MASK_BITS, N_QUANTILES, Scratch, Table

_MOST_VALUES_TO_SORT = 256


@subroutine
def group_sorted(
    candidate: Any, slot: int, start: int, stop: int, table: Table, scratch: Scratch
) -> int:
    """Fill the groups for a sorted column, and count them without that of missing values."""
    entries, n_present = table.entries[slot][start:stop], int(candidate["n_present"])
    size, n_groups, first = n_present // N_QUANTILES + 1, 0, 0
    while first < n_present:
        end = min(first + size, candidate["cut"] if first < candidate["cut"] else n_present)
        while end < n_present and entries[end] >> RANK_SHIFT == entries[end - 1] >> RANK_SHIFT:
            end += 1
        _sum_entries(scratch.groups[n_groups], entries[first:end], table)
        scratch.low[n_groups] = table.numbers[slot, entries[first] & ROW_MASK]
        scratch.high[n_groups] = table.numbers[slot, entries[end - 1] & ROW_MASK]
        scratch.ends[n_groups] = first = end
        n_groups += 1
    _sum_entries(scratch.groups[n_groups], entries[n_present:], table)
    return n_groups


@inlined
def _sum_entries(stats: Ints, entries: Ints, table: Table) -> None:
    for field in range(len(stats)):
        stats[field] = 0
    if len(stats) == SUMS + 2 and not len(table.weights):
        n_second = 0  # Two classes need just one sum, which the compiler vectorizes.
        for position in range(len(entries)):
            n_second += entries[position] >> ROW_BITS & LABEL_MASK
        stats[ROWS] = stats[WEIGHT] = len(entries)
        stats[SUMS], stats[SUMS + 1] = len(entries) - n_second, n_second
        return
    for position in range(len(entries)):
        _add_row(stats, entries[position] & ROW_MASK, table)


@inlined
def _add_row(stats: Ints, row: int, table: Table) -> None:
    weight = table.weights[row] if len(table.weights) else 1
    stats[ROWS] += 1
    stats[WEIGHT] += weight
    if len(table.labels):
        stats[SUMS + (table.labels[row] & LABEL_MASK)] += weight
    else:
        stats[SUMS] += table.weighted_targets[row]


@subroutine
def group_binned(
    candidate: Any, column: int, rows: Ints, codes: Ints, table: Table, scratch: Scratch
) -> int:
    """As ``group_sorted``, with a group for each bin.

    Args:
        codes: Shape (the column's bins,); those that are present first, in the candidate's order.
            An unordered category's are sorted by their mean target, on each side of its cut.
    """
    slot, n_groups, groups = table.slots[column], int(candidate["n_present"]), scratch.groups
    for group in range(n_groups + 1):
        code = codes[group] if group < n_groups else len(codes) - 1
        scratch.group_of[code], scratch.ends[group] = group, group + 1
        scratch.low[group] = scratch.high[group] = table.bin_values[table.offsets[slot] + code]
        for field in range(groups.shape[1]):
            groups[group, field] = 0
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        _add_row(groups[scratch.group_of[table.codes[row, slot]] & ROW_MASK], row, table)
    if table.kinds[column] == SUBSET and n_groups <= _MOST_VALUES_TO_SORT:
        _sort_by_mean(groups, codes, 0, int(candidate["cut"]))
        _sort_by_mean(groups, codes, int(candidate["cut"]), n_groups)
    return n_groups


@subroutine
def _sort_by_mean(groups: Ints, codes: Ints, start: int, stop: int) -> None:
    for position in range(start + 1, stop):
        for at in range(position, start, -1):
            before, after = groups[at - 1], groups[at]
            if before[SUMS] / before[WEIGHT] <= after[SUMS] / after[WEIGHT]:
                break
            codes[at - 1], codes[at] = codes[at], codes[at - 1]
            for field in range(len(before)):
                before[field], after[field] = after[field], before[field]


@inlined
def touched_groups(
    one: Any, other: Any, own: Any, codes: Ints, n_groups: int, scratch: Scratch
) -> tuple[int, int, bool]:
    """The first and last group with inputs that pass two conditions, and whether any go with the
    missing values. With no such group, they are ``n_groups`` and -1.

    Args:
        one, other, own: Of CONDITION. The last is the leaf's.
        codes: Each group's code for an unordered category, and otherwise empty.
    """
    first_group, last_group, missing = n_groups, -1, one["missing"] and other["missing"]
    if len(codes):
        mask = one["mask"] & other["mask"] & own["mask"]
        for group in range(n_groups):
            if codes[group] >= MASK_BITS or mask >> codes[group] & 1:
                first_group, last_group = min(first_group, group), group
                mask &= ~(1 << min(codes[group], MASK_BITS))
        # Values that the leaf never saw go with the missing ones.
        return first_group, last_group, bool((missing and own["missing"]) or mask != 0)
    first, last = max(one["first"], other["first"]), min(one["last"], other["last"])
    if first <= last:
        first_group, last_group = 0, n_groups - 1
        while first_group < n_groups - 1 and scratch.high[first_group] < first:
            first_group += 1
        while last_group > 0 and scratch.low[last_group] > last:
            last_group -= 1
    return first_group, last_group, bool(missing and own["missing"])


@Kernel
def partition(
    entries: Ints, start: int, stop: int, branch_of_row: NDArray[np.uint16], runs: Ints, spare: Ints
) -> None:
    """Stably sort each column's entries from ``start`` to ``stop`` by their rows' branches.

    Args:
        entries: Shape (sorted columns, training rows).
        runs: Shape (2, branches). The first row says where each branch begins, counted from
            ``start``, and the second is working memory.
    """
    next_free = runs[1]
    for column in range(len(entries)):
        items = entries[column][start:stop]
        for branch in range(len(next_free)):
            next_free[branch] = runs[0, branch]
        for position in range(len(items)):
            branch = branch_of_row[items[position] & ROW_MASK]
            spare[next_free[branch] & ROW_MASK] = items[position]
            next_free[branch] += 1
        for position in range(len(items)):
            items[position] = spare[position]
