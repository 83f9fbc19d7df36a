"""The best threshold on a sorted column."""

import math
from typing import Any

from treespec.jit import inlined, subroutine
from treespec.learning.grower.bounds import block_size, entropy_bound, gain_bound
from treespec.learning.grower.criteria import (
    add,
    clear,
    count_log,
    gain_of,
    split_entropy,
    sum_rows,
    to_beat,
)
from treespec.learning.grower.structures import (
    ENTROPY,
    LABEL_MASK,
    MISSING_RANK,
    NO_SPLIT,
    RANK_SHIFT,
    ROW_BITS,
    ROW_MASK,
    ROWS,
    SUMS,
    WEIGHT,
    Floats,
    Ints,
    Params,
    Sample,
    Scratch,
)


@inlined
def find_sorted_split(
    candidate: Any,
    entries: Ints,
    sample: Sample,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    min_leaf: int,
    must_exceed: float,
) -> None:
    """Fill ``candidate`` with the column's best split if it gains more than ``must_exceed``.

    The thresholds are scanned with missing values on the right and, if the node has any, again with
    them on the left. Last comes the split of present values from missing ones.

    Args:
        entries: Shape (node's rows,); the node's run of the column.
        node_impurity: Times the node's weight.
        min_leaf: The fewest rows on each side.
    """
    candidate["gain"] = NO_SPLIT
    n_rows = n_present = len(entries)
    if not _values_differ(entries[0], entries[n_rows - 1]):
        return
    total, missing, left = scratch.total, scratch.missing, scratch.left
    if entries[n_rows - 1] >> RANK_SHIFT == MISSING_RANK:
        while entries[n_present - 1] >> RANK_SHIFT == MISSING_RANK:
            n_present -= 1
        sum_rows(missing, entries[n_present:], sample)
    present, has_missing = entries[:n_present], n_present < n_rows
    left_weight = 0.0
    for missing_go_left in range(1 + has_missing):
        clear(left)
        if missing_go_left:
            add(left, missing, 1)
        lowest, highest = min_leaf - left[ROWS], n_rows - min_leaf - left[ROWS]
        gain, cut, weight = _scan(present, lowest, highest, sample, params, scratch, must_exceed)
        if cut:
            candidate["gain"], candidate["cut"], left_weight = gain, cut, weight
            right_is_larger = 2 * weight < total[WEIGHT]
            candidate["missing_branch"] = (
                1 - missing_go_left if has_missing else int(right_is_larger)
            )
            must_exceed = to_beat(gain, total)
    if has_missing and min_leaf <= n_present <= n_rows - min_leaf:
        gain = gain_of(missing, total, params, node_impurity)
        if gain > must_exceed:
            candidate["gain"], candidate["cut"], candidate["missing_branch"] = gain, n_present, 1
            left_weight = float(missing[WEIGHT])
    candidate["n_present"] = n_present
    if params.is_c45 and candidate["gain"] != NO_SPLIT:
        n_cuts = 0
        for cut in range(min_leaf, n_present - min_leaf + 1):
            n_cuts += _values_differ(present[cut - 1], present[cut])
        apply_c45_penalty(candidate, n_cuts, left_weight, total)


@inlined
def _values_differ(entry: int, other: int) -> bool:
    return (entry ^ other) >> RANK_SHIFT != 0


@subroutine
def apply_c45_penalty(candidate: Any, n_cuts: int, left_weight: float, total: Ints) -> None:
    """C4.5 takes from a threshold's gain the bits needed to name it among ``n_cuts``."""
    candidate["gain"] -= math.log2(max(n_cuts, 1)) * total[WEIGHT] / total[ROWS]
    candidate["split_entropy"] = split_entropy(left_weight, float(total[WEIGHT]))
    if candidate["gain"] <= 0:
        candidate["gain"] = NO_SPLIT


@inlined
def _scan(
    entries: Ints,
    lowest: int,
    highest: int,
    sample: Sample,
    params: Params,
    scratch: Scratch,
    must_exceed: float,
) -> tuple[float, int, float]:
    """Find the best cut of ``entries``, a block at a time.

    A cut is a number of entries that go left, from ``lowest`` to ``highest``. A block is passed
    over if its bound shows that none of its cuts would be taken, so the result is that of trying
    them all. ``scratch.left`` starts as the stats of any other rows that go left.

    Returns:
        The gain, the cut and the weight on its left. The cut is 0 if none beats ``must_exceed``.
    """
    left, total, targets = scratch.left, scratch.total, sample.weighted_targets
    size, last_cut = block_size(len(entries), sample, params), min(highest, len(entries) - 1)
    best, best_cut, best_weight = NO_SPLIT, 0, 0.0
    stop = 0
    while stop < last_cut:
        start, stop = stop, min(stop + size, last_cut) if size else last_cut
        if size:
            if params.criterion == ENTROPY and params.n_classes == 2:
                bound = entropy_bound(
                    entries[start:stop], left, total, scratch.block, params.count_logs
                )
            else:
                bound = gain_bound(
                    entries[start:stop], targets, left, total, scratch.block, params.criterion
                )
            if to_beat(bound, total) < must_exceed:
                add(left, scratch.block, 1)
                continue
        block = entries[start : stop + 1]
        if params.n_classes > 2 and params.criterion != ENTROPY and not len(sample.weights):
            gain, cut, weight = _scan_counts(block, lowest - start, left, total, must_exceed)
        elif params.n_classes > 2 or params.criterion == ENTROPY:
            gain, cut, weight = _scan_classes(
                block, lowest - start, sample.weights, params, left, total, must_exceed
            )
        else:
            gain, cut, weight = _scan_means(
                block, lowest - start, sample.weights, targets, left, total, must_exceed
            )
        if cut:
            best, best_cut, best_weight = gain, start + cut, weight
            must_exceed = to_beat(gain, total)
        left[ROWS] += stop - start
    return best, best_cut, best_weight


@inlined
def _scan_means(
    entries: Ints,
    lowest: int,
    weights: Ints,
    weighted_targets: Ints,
    left: Ints,
    total: Ints,
    must_exceed: float,
) -> tuple[float, int, float]:
    """Try each cut between ``entries``, for regression or for Gini with two classes.

    This is ``gain_of`` kept up row by row, and compared without dividing. All entries but the last
    are added to the weight and sums in ``left``. The result is as in ``_scan``.
    """
    is_weighted, is_regression = len(weights) > 0, len(weighted_targets) > 0
    last = len(total) - 1
    left_weight, left_sum, total_sum = float(left[WEIGHT]), left[last], total[last]
    weight = float(total[WEIGHT])
    divisor = weight if is_regression else weight / 2
    needed = must_exceed * divisor
    best, best_cut, best_weight = NO_SPLIT, 0, 0.0
    for position in range(len(entries) - 1):
        entry = entries[position]
        row_weight = weights[entry & ROW_MASK] if is_weighted else 1
        left_weight += row_weight
        if is_regression:
            left_sum += weighted_targets[entry & ROW_MASK]
        else:
            left_sum += (entry >> ROW_BITS & 1) * row_weight
        right_weight = weight - left_weight
        contrast = float(left_sum) * right_weight - float(total_sum - left_sum) * left_weight
        if contrast * contrast <= needed * (left_weight * right_weight):
            continue
        if position + 1 >= lowest and _values_differ(entry, entries[position + 1]):
            best = contrast * contrast / (left_weight * right_weight * divisor)
            best_cut, best_weight = position + 1, left_weight
            needed = to_beat(best, total) * divisor
    left[WEIGHT], left[last] = int(left_weight), left_sum
    if not is_regression:
        left[SUMS] = left[WEIGHT] - left_sum
    return best, best_cut, best_weight


@inlined
def _scan_counts(
    entries: Ints, lowest: int, left: Ints, total: Ints, must_exceed: float
) -> tuple[float, int, float]:
    """As ``_scan_classes``, for Gini without weights, where whole numbers are quicker."""
    left_squares = right_squares = node_squares = 0
    for label in range(len(total) - SUMS):
        slot = SUMS + (label & LABEL_MASK)
        left_squares += left[slot] * left[slot]
        right_squares += (total[slot] - left[slot]) * (total[slot] - left[slot])
        node_squares += total[slot] * total[slot]
    left_size, right_size = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    unsplit = node_squares / total[WEIGHT]
    needed = must_exceed + unsplit
    best, best_cut, best_weight = NO_SPLIT, 0, 0.0
    for position in range(len(entries) - 1):
        entry = entries[position]
        slot = SUMS + (entry >> ROW_BITS & LABEL_MASK)
        before = left[slot]
        left[slot] = before + 1
        left_squares += 2 * before + 1
        right_squares -= 2 * (total[slot] - before) - 1
        left_size, right_size = left_size + 1, right_size - 1
        score = left_squares * right_size + right_squares * left_size
        if score <= needed * (left_size * right_size):
            continue
        if position + 1 >= lowest and _values_differ(entry, entries[position + 1]):
            best = score / (left_size * right_size) - unsplit
            best_cut, best_weight = position + 1, left_size
            needed = to_beat(best, total) + unsplit
    left[WEIGHT] += len(entries) - 1
    return best, best_cut, best_weight


@inlined
def _term(count: int, is_entropy: bool, count_logs: Floats) -> float:
    if not is_entropy:
        return float(count) * float(count)
    return count_log(count, count_logs)


@inlined
def _scan_classes(
    entries: Ints,
    lowest: int,
    weights: Ints,
    params: Params,
    left: Ints,
    total: Ints,
    must_exceed: float,
) -> tuple[float, int, float]:
    """As ``_scan_means``, for entropy or for any number of classes.

    A side's impurity follows from a sum of one term for each class: its count squared for Gini, or
    ``count log count`` for entropy. A row changes one class's term on each side, so a cut takes the
    same time however many classes there are.
    """
    is_weighted, is_entropy, logs = len(weights) > 0, params.criterion == ENTROPY, params.count_logs
    left_terms = right_terms = node_terms = 0.0
    for slot in range(SUMS, len(total)):
        left_terms += _term(left[slot], is_entropy, logs)
        right_terms += _term(total[slot] - left[slot], is_entropy, logs)
        node_terms += _term(total[slot], is_entropy, logs)
    left_weight, weight = left[WEIGHT], total[WEIGHT]
    unsplit = node_terms - _term(weight, True, logs) if is_entropy else node_terms / weight
    needed = must_exceed + unsplit
    best, best_cut, best_weight = NO_SPLIT, 0, 0.0
    for position in range(len(entries) - 1):
        entry = entries[position]
        row_weight = weights[entry & ROW_MASK] if is_weighted else 1
        slot = SUMS + (entry >> ROW_BITS & LABEL_MASK)
        before = left[slot]
        after, rest = before + row_weight, total[slot] - before
        left[slot] = after
        left_weight += row_weight
        if is_entropy:
            left_terms += _term(after, True, logs) - _term(before, True, logs)
            right_terms += _term(rest - row_weight, True, logs) - _term(rest, True, logs)
            sizes = _term(left_weight, True, logs) + _term(weight - left_weight, True, logs)
            score, divisor = left_terms + right_terms - sizes, 1.0
        else:
            left_terms += float(before + after) * row_weight
            right_terms -= float(2 * rest - row_weight) * row_weight
            left_size, right_size = float(left_weight), float(weight - left_weight)
            score = left_terms * right_size + right_terms * left_size
            divisor = left_size * right_size
        if score <= needed * divisor:
            continue
        if position + 1 >= lowest and _values_differ(entry, entries[position + 1]):
            best = score / divisor - unsplit
            best_cut, best_weight = position + 1, float(left_weight)
            needed = to_beat(best, total) + unsplit
    left[WEIGHT] = left_weight
    return best, best_cut, best_weight
