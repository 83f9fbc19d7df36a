"""How much of what a category gains is chance.

A subset split is free to put each value on either side, so with enough values it fits noise better
than any real feature fits the signal. Pearson's chi-squared says how far the values' targets lie
apart, and noise alone adds about 1 to it for each degree of freedom. That fraction of the gain is
put down to chance, as in James and Stein's shrinkage.
"""

import math

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.criteria import sum_rows
from treespec.learning.grower.structures import ROWS, SUMS, WEIGHT, Ints, Params, Sample

MANY_VALUES = 32
# Standard deviations of chi-squared, for the values beyond MANY_VALUES.
_DEVIATIONS = 3
# Terms are summed as whole numbers up to this, so that the order of the rows changes nothing.
_PRECISION = float(1 << 36)


@subroutine
def chance_fraction(groups: Ints, total: Ints, noise: float) -> float:
    """The fraction of the differences among a category's values that chance would make, or 1.

    Any split needs two values, so only the values beyond two count as degrees of freedom.

    Args:
        groups: Shape (values, width); the stats of each value's rows in the node.
        noise: The node's ``noise_level``.
    """
    weight, by_weight, by_rows, n_terms = float(total[WEIGHT]), 0.0, 0.0, 0
    is_regression, rarity = len(total) == SUMS + 1, 0.0
    for slot in range(SUMS, len(total)):
        if is_regression or total[slot]:
            mean = total[slot] / weight
            scale = 1.0 if is_regression else 1 / mean
            for group in range(len(groups)):
                excess = groups[group, slot] - mean * groups[group, WEIGHT]
                by_weight += scale * excess * excess / groups[group, WEIGHT]
                by_rows += scale * excess * excess / groups[group, ROWS]
            n_terms += 1
            rarity += scale
    # Class weights make a value's weight depend on its targets, and oversampling its rows. Either
    # would inflate the statistic, so the lower one counts.
    chi_squared = min(by_weight, by_rows * total[ROWS] / weight)
    n_directions = max(n_terms - 1, 1)
    n_degrees = n_directions * (len(groups) - 2)
    # With many values, even a little luck beyond the average would outweigh a real feature.
    margin = 0.0
    if len(groups) > MANY_VALUES:
        # Haldane's term: a rare class among rare values makes chi-squared vary more.
        unevenness = -len(groups) * (len(groups) + 2.0)
        for group in range(len(groups)):
            unevenness += total[ROWS] / groups[group, ROWS]
        sparseness = max(unevenness, 0.0) * max(rarity - n_terms * (n_terms + 2), 0.0) / total[ROWS]
        variance = 2 * n_directions + sparseness / len(groups)
        margin = _DEVIATIONS * math.sqrt(variance * (len(groups) - MANY_VALUES))
    by_chance = noise * (n_degrees + margin)
    return by_chance / chi_squared if by_chance < chi_squared else 1.0


@Kernel
def noise_level_of_rows(sample: Sample, params: Params, total: Ints) -> float:
    """``noise_level`` for all of ``sample.order``, whose stats it leaves in ``total``."""
    sum_rows(total, sample.order, sample)
    return noise_level(sample.order, total, sample, params)


@subroutine
def noise_level(rows: Ints, total: Ints, sample: Sample, params: Params) -> float:
    """What noise adds for each degree of freedom: 1 for classes, or the node's variance.

    Rows that are heavy, or are copies of each other, act together and raise it in proportion.

    Args:
        rows, total: The node's row numbers and its stats.
    """
    has_weights_or_copies = len(sample.weights) > 0 or len(sample.copies) > 0
    if not params.n_classes:
        return float(_sum_of_squares(rows, total, sample, True) / total[WEIGHT])
    squares = _sum_of_squares(rows, total, sample, False) if has_weights_or_copies else 0.0
    return _sum_of_squares(rows, total, sample, True) / squares if squares else 1.0


@subroutine
def _sum_of_squares(rows: Ints, total: Ints, sample: Sample, with_copies: bool) -> float:
    """The sum of ``_square`` over the rows."""
    largest, whole_sum = 0.0, 0
    for row in rows:
        largest = max(largest, _square(row, total, sample, with_copies))
    if largest == 0:
        return 0.0
    for row in rows:
        whole_sum += int(_square(row, total, sample, with_copies) / largest * _PRECISION)
    return whole_sum / _PRECISION * largest


@inlined
def _square(row: int, total: Ints, sample: Sample, with_copies: bool) -> float:
    """A row's weighted squared error at the node. ``with_copies`` multiplies that by the weight of
    the row and its copies together."""
    if len(sample.labels):
        error = 1 - total[SUMS + int(sample.labels[row])] / total[WEIGHT]
    else:
        error = sample.targets[row] - total[SUMS] / total[WEIGHT]
    weight = float(sample.weights[row]) if len(sample.weights) else 1.0
    n_copies = sample.copies[row] if len(sample.copies) else 1
    factor = weight * n_copies if with_copies else 1.0
    return float(weight * factor * error * error)
