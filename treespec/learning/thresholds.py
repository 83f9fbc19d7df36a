"""Thresholds that people can read."""

import numpy as np
from numpy.typing import NDArray

from treespec.learning.grower.structures import Floats

_EXACT_POWERS = 22  # Up to 1e22, powers of ten are exact floats, so one rounding makes a decimal.
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(_EXACT_POWERS + 1)])
_LARGEST = np.finfo(np.float64).max


def between(low: Floats, high: Floats, is_whole: NDArray[np.bool_] | bool = False) -> Floats:
    """For each ``low < high``, the shortest decimal in the middle half of the interval.

    Of several as short, it is the nearest to the middle. Always ``low <= threshold < high``.
    Where the column ``is_whole``, so is the threshold: between 2 and 3 it is 2.
    """
    with np.errstate(all="ignore"):
        # An infinite neighbour leaves no middle, so stay near the finite one.
        start = np.where(
            low == -np.inf, np.minimum(high, 1) - 2 * np.minimum(abs(high), _LARGEST) - 1, low
        )
        stop = np.where(high == np.inf, start + 2 * abs(start) + 2, high)
        middle, reach = start / 2 + stop / 2, stop / 4 - start / 4
        exponent = np.nan_to_num(np.floor(np.log10(2 * reach)), posinf=0, neginf=0).astype(int)
        coarse = _rounded(middle, exponent + 1)
        chosen = np.where(abs(coarse - middle) <= reach, coarse, _rounded(middle, exponent))
        chosen = np.where(is_whole, np.floor(chosen), chosen)
        return np.where((low <= chosen) & (chosen < high), chosen, low) + 0.0


def equal_width_edges(lowest: float, highest: float, bins: int) -> Floats:
    """The inner edges of ``bins`` equal intervals, rounded to hide floating-point error."""
    width = highest / bins - lowest / bins
    edges = np.array([lowest / bins * (bins - k) + highest / bins * k for k in range(1, bins)])
    exponent = np.full(bins - 1, int(np.floor(np.log10(max(width, 1e-300)))) - 8)
    return np.unique(_rounded(edges, exponent) + 0.0)


def _rounded(numbers: Floats, exponents: NDArray[np.int64]) -> Floats:
    """Each number as the nearest multiple of ten to its exponent."""
    power = _POWERS[np.minimum(abs(exponents), _EXACT_POWERS)]
    rounded: Floats = np.where(
        exponents < 0, np.rint(numbers * power) / power, np.rint(numbers / power) * power
    )
    for index in np.flatnonzero((abs(exponents) > _EXACT_POWERS) & (abs(numbers) < _LARGEST / 2)):
        rounded[index] = round(float(numbers[index]), -int(exponents[index]))
    return rounded
