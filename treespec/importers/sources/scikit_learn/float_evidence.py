"""Telling from a fitted pipeline whether a scaler worked in float32 or in float64.

A scaler rounds differently in the two types, and StandardScaler does not record which it was given.
But the estimator's thresholds were computed from scaled training values, to the last bit. So each
threshold that only one of the two kinds of arithmetic can produce is a vote for that kind.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treespec.importers.arithmetic import ArithmeticStep, apply_to_array, undo
from treespec.importers.sources.scikit_learn.thresholds import Thresholds

# A verdict needs a lead of three standard deviations of a fair coin: nine votes, if unopposed.
_DECISIVE = 9
_EPSILON32 = 2.0**-23


class Evidence(NamedTuple):
    """Votes for each type. ``n_disputed`` counts thresholds at which a float32 training row may
    take the wrong branch, if it is scaled in float64."""

    for_float32: float = 0
    for_float64: float = 0
    n_disputed: int = 0

    @property
    def verdict(self) -> str | None:
        fewer, more = sorted((self.for_float32, self.for_float64))
        if more <= 2 * fewer or (more - fewer) ** 2 < _DECISIVE * (more + fewer):
            return None
        return "float32" if more == self.for_float32 else "float64"


class Scaling(NamedTuple):
    """What a pipeline does to one raw column, if it is given ``float32`` and if ``float64``."""

    float32: Sequence[ArithmeticStep]
    float64: Sequence[ArithmeticStep]

    def in_float32(self, raw: Any) -> Any:
        return apply_to_array(self.float32, raw)

    def in_float64(self, raw: Any) -> Any:
        """Scaled in float64, and then rounded to float32 as the estimator does."""
        return _rounded(apply_to_array(self.float64, raw))


def threshold_evidence(thresholds: Thresholds, scalings: dict[int, Scaling]) -> Evidence:
    """The votes of the thresholds on the columns whose ``scalings`` are in doubt."""
    found = [Evidence()]
    for column in scalings.keys() & thresholds.by_column.keys():
        cuts, scaling = thresholds.by_column[column], scalings[column]
        if thresholds.placement == "float64 midpoint":
            found.append(_from_length(cuts))
        elif thresholds.placement == "value":
            found.append(_from_values(cuts, scaling))
        else:
            votes = _from_midpoints(cuts, scaling, thresholds.placement == "rounded midpoint")
            found.append(votes if thresholds.skips_rows else votes._replace(n_disputed=0))
    return Evidence(*map(sum, zip(*found, strict=True)))


def looks_like_float16(thresholds: Thresholds, scalings: dict[int, Scaling]) -> bool:
    """Whether most thresholds have as few bits as float16 values and their midpoints do."""
    most_bits, n_needed = (11, 1) if thresholds.placement == "value" else (16, 3)
    n_short = n_cuts = 0
    for column in scalings.keys() & thresholds.by_column.keys():
        cuts = thresholds.by_column[column]
        # Round statistics give short thresholds in any type, and so does cancellation near zero.
        if _significant_bits(undo(scalings[column].float64, np.ones(1)))[0] > 24:
            lengths = _significant_bits(cuts[np.abs(cuts) > 0.05])
            n_short, n_cuts = n_short + int((lengths <= most_bits).sum()), n_cuts + len(lengths)
    return n_short >= n_needed and n_short > n_cuts / 2


def type_of_sums(scaler: Any) -> str | None:
    """The type of the values that a StandardScaler summed for its means, where the sums show it.

    Decimals in float64 add up to a decimal, but float32 moves each by far more than the sum's own
    error. Fractions in float32 add up exactly, to a sum whose last bits are all zero.
    """
    if getattr(scaler, "mean_", None) is None or scaler.var_ is None:
        return None
    count = np.asarray(scaler.n_samples_seen_, float)
    sums, size = scaler.mean_ * count, np.sqrt(scaler.var_ + scaler.mean_**2)
    error = 2.0**-47 * count * size
    is_fraction = _distance(sums, 2.0**-8) > error
    decimal_step = 10 ** np.ceil(np.log10(error * 1e5 + 1e-300))
    if (is_fraction & (_distance(sums, decimal_step) <= error)).any():
        return "float64"
    last_bit = np.spacing(np.maximum(np.abs(sums), np.sqrt(count) * size))
    zero_bits = np.zeros(len(sums))
    for bits in range(1, 30):
        step = last_bit * 2.0**bits
        zero_bits[np.round(sums / step) * step / count == scaler.mean_] = bits
    # Chance gives each sum about two such bits.
    return "float32" if is_fraction.all() and (zero_bits - 3).sum() >= 16 else None


def _from_length(cuts: Any) -> Evidence:
    """The midpoint of two float32 has little more than their 24 bits; that of float64 has 53."""
    lengths = _significant_bits(cuts[np.abs(cuts) > 1e-6])
    n_float32, n_float64 = ((lengths > 16) & (lengths <= 32)).sum(), (lengths > 40).sum()
    return Evidence(_DECISIVE * n_float32, _DECISIVE * n_float64)


def _from_values(cuts: Any, scaling: Scaling) -> Evidence:
    """Each cut is a scaled training value, and rows below it go left."""
    raw, error = _unscaled(cuts, scaling)
    if (step := _decimal_step(raw, error, 1)) is not None:
        values = _nearest(raw, step)
        # Beside a float64 column, even float32 values are scaled in float64.
        widened = scaling.in_float64(_rounded(values))
        fits32 = scaling.in_float32(values) == cuts
        fits64 = (scaling.in_float64(values) == cuts) | (widened == cuts)
        n_float32, n_float64 = (fits32 & ~fits64).sum(), (fits64 & ~fits32).sum()
        n_disputed = (fits32 & (widened < cuts)).sum()
        return Evidence(_DECISIVE * n_float32, _DECISIVE * n_float64, n_disputed)
    # Scaling in float32 skips some results. A cut that it skips rules float32 out, and one that it
    # reaches counts for float32 by how many of its neighbours are skipped.
    nearby = _rounded(raw[:, None] + error[:, None] * np.linspace(-1, 1, 65))
    results = scaling.in_float32(nearby)
    is_hit = results == cuts[:, None]
    is_reached = is_hit.any(axis=1)
    n_reached = (np.diff(results, axis=1) > 0).sum(axis=1)
    n_possible = (results[:, -1] - results[:, 0]) / _spacing32(np.abs(results).max(axis=1))
    surprise = np.log2(np.maximum(n_possible, 1) / np.maximum(n_reached, 1)).clip(0, 8)
    # The outermost cuts may only part missing values from the rest, and then lie on no value.
    n_skipped = (~is_reached[1:-1]).sum()
    n_disputed = (is_hit & (scaling.in_float64(nearby) < cuts[:, None])).any(axis=1).sum()
    return Evidence(surprise[is_reached].sum() / 2, _DECISIVE * n_skipped, n_disputed)


def _from_midpoints(cuts: Any, scaling: Scaling, is_rounded: bool) -> Evidence:
    """Each cut is halfway between two scaled training values, which are often neighbours."""
    raw, error = _unscaled(cuts, scaling)
    scalers = (scaling.in_float32, scaling.in_float64)
    if (step := _decimal_step(raw, error, 0.5)) is not None:
        middle = _nearest(raw, step / 2)
        is_on_step = _distance(middle, step) < step / 4
        reach = np.where(is_on_step, step, step / 2)
        low, high = _nearest(middle - reach, step), _nearest(middle + reach, step)
        fits = []
        for scaled in scalers:
            halfway = scaled(low) / 2 + scaled(high) / 2
            fits.append((_rounded(halfway) if is_rounded else halfway) == cuts)
        n_float32, n_float64 = (fits[0] & ~fits[1]).sum(), (fits[1] & ~fits[0]).sum()
        may_be_value = (is_on_step | (middle % 1 == 0)) & (np.abs(raw - middle) <= error)
    else:
        # Far from zero, float32 values lie on a grid that is coarse enough to show in the cuts.
        spacing = _spacing32(raw)
        origin, unit = _origin_and_unit(scaling)
        noise = _EPSILON32 * (np.abs(raw - origin) + unit)
        is_visible = spacing > 16 * noise
        raw32 = undo(scaling.float32, cuts)
        fits32 = is_visible & (_distance(raw32, spacing / 2) <= noise)
        n_float32 = (fits32 & (_distance(raw, spacing / 2) > noise)).sum()
        n_float64 = (is_visible & ~fits32).sum()
        middle, may_be_value = raw32, fits32 & (_distance(raw32, spacing) <= noise)
    # A row on a rounded midpoint matters only to XGBoost, which sends it right.
    goes_left = np.less if is_rounded else np.less_equal
    sides = [goes_left(scaled(_rounded(middle)), cuts) for scaled in scalers]
    is_disputed = may_be_value & (sides[0] != sides[1])
    return Evidence(n_float32, n_float64, is_disputed.sum())


def _origin_and_unit(scaling: Scaling) -> tuple[float, float]:
    """The raw value that is scaled to 0, and how much more is scaled to 1."""
    origin, one = undo(scaling.float64, np.array([0.0, 1.0])).tolist()
    return origin, one - origin


def _unscaled(cuts: Any, scaling: Scaling) -> tuple[Any, Any]:
    """The cuts in raw units, and a bound on how far rounding to float32 has moved each."""
    raw = undo(scaling.float64, cuts)
    origin, unit = _origin_and_unit(scaling)
    sizes = np.abs(raw) + abs(origin) + 2 * np.abs(raw - origin)
    return raw, _EPSILON32 * np.maximum(sizes, unit / 1024)


def _decimal_step(raw: Any, error: Any, fraction: float) -> float | None:
    """The largest power of ten such that the numbers are multiples of ``fraction`` of it, if that
    cannot be chance. A few may stray, as a mean that stands in for missing values does."""
    for exponent in range(9, -9, -1):
        step = 10.0**exponent
        fits = _distance(raw, step * fraction) <= error
        chances = 2 * error[fits] / (step * fraction)
        if fits.mean() >= 0.75 and chances.max() < 0.25 and np.log10(chances).sum() < -3:
            return step
    return None


def _nearest(numbers: Any, step: float) -> Any:
    """The nearest multiples of a decimal step, as the float64 that reading their digits gives."""
    return np.round(np.round(numbers / step) * step, max(0, 1 - math.floor(math.log10(step))))


def _distance(numbers: Any, step: Any) -> Any:
    """How far each number is from a multiple of ``step``."""
    return np.abs(numbers - np.round(numbers / step) * step)


def _rounded(numbers: Any) -> Any:
    return numbers.astype(np.float32).astype(float)


def _spacing32(numbers: Any) -> Any:
    return np.spacing(np.abs(numbers).astype(np.float32)).astype(float)


def _significant_bits(numbers: Any) -> Any:
    """The length of each float64's significand, without its trailing zeros. None may be 0."""
    significands = (np.frexp(np.abs(numbers))[0] * 2.0**53).astype(np.int64)
    return 53 - np.log2(np.maximum(significands & -significands, 1))
