"""What a category gains by chance alone.

A subset split is free to put each value on either side, so with enough values it fits noise better
than any real feature fits the signal. Each value beyond the two that any split needs is therefore
charged by what one free parameter gains on pure noise.
"""

import math

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.criteria import sum_rows
from treespec.learning.grower.structures import ENTROPY, SUMS, WEIGHT, Ints, Params, Sample

# Terms are summed as whole numbers up to this, so that the order of the rows changes nothing.
_PRECISION = float(1 << 36)


@Kernel
def chance_gain_of_rows(sample: Sample, params: Params, total: Ints) -> float:
    """``chance_gain`` for all of ``sample.order``, whose stats it leaves in ``total``."""
    sum_rows(total, sample.order, sample)
    return chance_gain(sample.order, total, sample, params)


@subroutine
def chance_gain(rows: Ints, total: Ints, sample: Sample, params: Params) -> float:
    """What one more free value adds to a node's gain, on average, if it tells nothing.

    For variance that is the variance, and for Gini that of the classes along one direction. For
    entropy it is half a nat. Rows that are heavy, or are copies of each other, act together, and
    raise it in proportion.

    Args:
        rows, total: The node's row numbers and its stats.
    """
    weight, squares, clumping = float(total[WEIGHT]), 0.0, 1.0
    if not params.n_classes or len(sample.weights) or len(sample.copies):
        squares = _sum_of_squares(rows, total, sample, False)
        if squares > 0 and (len(sample.weights) or len(sample.copies)):
            clumping = _sum_of_squares(rows, total, sample, True) / squares
    if not params.n_classes:
        return clumping * squares / weight
    if params.criterion == ENTROPY:
        return clumping / (2 * math.log(2))
    gini, largest = 1.0, 0.0
    for slot in range(SUMS, len(total)):
        probability = total[slot] / weight
        gini, largest = gini - probability * probability, max(largest, probability)
    return clumping * min(gini, largest)


@subroutine
def _sum_of_squares(rows: Ints, total: Ints, sample: Sample, by_clump: bool) -> float:
    """The sum of ``_square`` over the rows."""
    largest, whole_sum = 0.0, 0
    for row in rows:
        largest = max(largest, _square(row, total, sample, by_clump))
    if largest == 0:
        return 0.0
    for row in rows:
        whole_sum += int(_square(row, total, sample, by_clump) / largest * _PRECISION)
    return whole_sum / _PRECISION * largest


@inlined
def _square(row: int, total: Ints, sample: Sample, by_clump: bool) -> float:
    """A row's weighted squared error at the node. ``by_clump`` multiplies that by the weight of
    the row and its copies together."""
    if len(sample.labels):
        error = 1 - total[SUMS + int(sample.labels[row])] / total[WEIGHT]
    else:
        error = sample.targets[row] - total[SUMS] / total[WEIGHT]
    weight = float(sample.weights[row]) if len(sample.weights) else 1.0
    clump = weight * (sample.copies[row] if len(sample.copies) else 1) if by_clump else 1.0
    return float(weight * clump * error * error)
