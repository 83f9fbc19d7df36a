"""What ``floats`` does for one number, for many at once. Tests hold the two equal.

Numbers of ordinary size are worked on by numpy. The rare others go to ``floats`` itself.
"""

import numpy as np

from treespec.model import floats
from treespec.model.arrays import Floats, Mask

# Each is exact in float64. So is its product with a float32, up to the twelfth.
_POWERS = 10.0 ** np.arange(23)
_LEAST_EXPONENT = -4
_DECADES = np.array([float(f"1e{exponent}") for exponent in range(_LEAST_EXPONENT, 16)])


def above(numbers: Floats) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.nextafter(numbers, np.inf) + 0.0)


def below(numbers: Floats) -> Floats:
    return np.asarray(0.0 - above(-numbers))


def cuts_at(thresholds: Floats, inclusive: Mask | bool, float32: Mask) -> Floats:
    """``floats.cut_at`` for each threshold."""
    inclusive = np.broadcast_to(inclusive, thresholds.shape)
    cuts = np.where(inclusive, thresholds + 0.0, below(thresholds))
    is_ordinary = np.abs(thresholds) < 1e38
    rounded = np.flatnonzero(float32 & is_ordinary)
    with np.errstate(under="ignore"):
        last = cuts[rounded].astype(np.float32)
        last = np.where(last > cuts[rounded], np.nextafter(last, np.float32(-np.inf)), last)
        halfway = (last.astype(float) + np.nextafter(last, np.float32(np.inf))) / 2
        cuts[rounded] = np.where(halfway.astype(np.float32) == last, halfway, below(halfway))
    for at in np.flatnonzero(~is_ordinary).tolist():
        cuts[at] = floats.cut_at(float(thresholds[at]), bool(inclusive[at]), bool(float32[at]))
    return cuts


def written_thresholds(numbers: Floats, float32: Mask) -> Floats:
    """``floats.written_threshold`` for each number."""
    meant, is_ordinary = numbers.copy(), _is_ordinary(numbers)
    named = np.flatnonzero(float32 & is_ordinary)
    named = named[_to_digits(numbers[named], floats.FLOAT32_DIGITS) == numbers[named]]
    meant[named] = numbers[named].astype(np.float32)
    for at in np.flatnonzero(float32 & ~is_ordinary & (numbers != 0)).tolist():
        meant[at] = floats.written_threshold(float(numbers[at]), True)
    return meant


def shortest_thresholds(cuts: Floats, float32: bool | Mask) -> tuple[Floats, Mask]:
    """``floats.shortest_threshold`` for each cut: the thresholds, and whether each is inclusive.

    ``float32`` is one flag for all the cuts, or one for each.
    """
    float32 = np.broadcast_to(float32, cuts.shape)
    thresholds, inclusive = np.empty(len(cuts)), np.empty(len(cuts), bool)
    is_quick = float32 & (np.abs(cuts) > 2 * _DECADES[0]) & (np.abs(cuts) < _DECADES[-1] / 2)
    pending = np.flatnonzero(is_quick)
    last = cuts[pending].astype(np.float32)
    after = np.nextafter(last, np.float32(np.inf))
    for digits in range(6, floats.FLOAT32_DIGITS + 1):
        low, high = _to_digits(last.astype(float), digits), _to_digits(after.astype(float), digits)
        names_last, names_after = low.astype(np.float32) == last, high.astype(np.float32) == after
        thresholds[pending], inclusive[pending] = np.where(names_last, low, high), names_last
        is_left = ~(names_last | names_after)
        pending, last, after = pending[is_left], last[is_left], after[is_left]
    others = np.flatnonzero(~is_quick)
    for at, is_float32 in zip(others.tolist(), float32[others].tolist(), strict=True):
        thresholds[at], inclusive[at] = floats.shortest_threshold(float(cuts[at]), is_float32)
    return thresholds, inclusive


def _is_ordinary(numbers: Floats) -> Mask:
    sizes = np.abs(numbers)
    return np.asarray((sizes >= _DECADES[0]) & (sizes < _DECADES[-1]))


def _to_digits(numbers: Floats, digits: int) -> Floats:
    """Ordinary numbers, rounded to that many significant decimal digits."""
    exponents = _DECADES.searchsorted(np.abs(numbers), "right") - 1 + _LEAST_EXPONENT
    decimals = digits - 1 - exponents
    up, down = _POWERS[np.maximum(decimals, 0)], _POWERS[np.maximum(-decimals, 0)]
    return np.asarray(np.rint(numbers * up / down) * down / up)
