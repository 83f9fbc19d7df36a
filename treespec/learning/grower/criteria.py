"""Statistics of rows, their impurity, and how much a split of them gains."""

import math

from treespec.jit import inlined, subroutine
from treespec.learning.grower.structures import (
    ENTROPY,
    LABEL_MASK,
    ROW_MASK,
    ROWS,
    SUMS,
    WEIGHT,
    Floats,
    Ints,
    Params,
    Sample,
)

# Gains this close are tied, and the earlier column or lower threshold wins.
TIE = 1e-11


@inlined
def clear(stats: Ints) -> None:
    for slot in range(len(stats)):
        stats[slot] = 0


@inlined
def add(stats: Ints, other: Ints, times: int) -> None:
    for slot in range(len(stats)):
        stats[slot] += times * other[slot]


@inlined
def sum_rows(stats: Ints, rows: Ints, sample: Sample) -> None:
    """Set ``stats`` to those of ``rows``, which may also be a sorted column's entries."""
    clear(stats)
    total_weight = target_sum = 0
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        weight = sample.weights[row] if len(sample.weights) else 1
        total_weight += weight
        if len(sample.labels):
            stats[SUMS + (sample.labels[row] & LABEL_MASK)] += weight
        else:
            target_sum += sample.weighted_targets[row]
    stats[ROWS], stats[WEIGHT] = len(rows), total_weight
    stats[SUMS] += target_sum


@inlined
def x_log_x(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@inlined
def to_beat(gain: float, total: Ints) -> float:
    """The gain above which another split is better than, not tied with, one that has ``gain``."""
    is_regression = len(total) == SUMS + 1
    return gain + TIE * (abs(gain) if is_regression else float(total[WEIGHT]))


@subroutine
def impurity(stats: Ints, criterion: int) -> float:
    """The entropy in bits, or the Gini impurity, of class ``stats``, times their weight."""
    weight, terms = float(stats[WEIGHT]), 0.0
    for slot in range(SUMS, len(stats)):
        count = float(stats[slot])
        terms += x_log_x(count) if criterion == ENTROPY else count * count
    return x_log_x(weight) - terms if criterion == ENTROPY else weight - terms / weight


@inlined
def count_log(count: int, count_logs: Floats) -> float:
    """``x_log_x`` of a whole number, looked up in ``Params.count_logs`` unless that is empty."""
    # The mask shows the compiler that the index is not negative.
    return float(count_logs[count & ROW_MASK]) if len(count_logs) else x_log_x(float(count))


@inlined
def gain_of(left: Ints, total: Ints, params: Params, total_impurity: float) -> float:
    """The fall in impurity, times the node's weight, if ``left`` is split from the rest."""
    if params.criterion != ENTROPY:
        return variance_gain(left, total)
    logs, terms = params.count_logs, 0.0
    for slot in range(SUMS, len(total)):
        terms += count_log(left[slot], logs) + count_log(total[slot] - left[slot], logs)
    sizes = count_log(left[WEIGHT], logs) + count_log(total[WEIGHT] - left[WEIGHT], logs)
    return total_impurity + terms - sizes


@inlined
def variance_gain(left: Ints, total: Ints) -> float:
    """``gain_of`` for variance or Gini."""
    left_weight, right_weight = float(left[WEIGHT]), float(total[WEIGHT] - left[WEIGHT])
    terms = 0.0
    for slot in range(SUMS, len(total)):
        contrast = float(left[slot]) * right_weight - float(total[slot] - left[slot]) * left_weight
        terms += contrast * contrast
    return terms / (left_weight * right_weight * (left_weight + right_weight))


@subroutine
def split_entropy(left_weight: float, weight: float) -> float:
    """C4.5's split information for a split in two, times the node's weight."""
    return x_log_x(weight) - x_log_x(left_weight) - x_log_x(weight - left_weight)


@subroutine
def sort_by(items: Ints, keys: Floats, mask: int) -> None:
    """Shell-sort in place by ``keys[item & mask]``, then by item. No keys sorts by item alone."""
    step = 1
    while step < len(items) // 3:
        step = 3 * step + 1
    while step:
        for position in range(step, len(items)):
            item, hole = items[position], position
            while hole >= step:
                other = items[hole - step]
                if len(keys) and keys[other & mask] != keys[item & mask]:
                    if keys[other & mask] < keys[item & mask]:
                        break
                elif other <= item:
                    break
                items[hole] = other
                hole -= step
            items[hole] = item
        step //= 3
