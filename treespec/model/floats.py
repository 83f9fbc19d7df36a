"""Exact cuts on the float64 line, and their shortest spelling.

A *cut* is the greatest float64 on the low side of a threshold, so every threshold test, whatever
its operator and precision, is ``x <= cut`` on the untouched input.
"""

import math
import struct
from collections.abc import Callable
from functools import lru_cache

INF = math.inf
_FLOAT32 = struct.Struct("<f")
_BITS32 = struct.Struct("<I")
_FLOAT64 = struct.Struct("<d")
_BITS64 = struct.Struct("<q")
FLOAT32_DIGITS = 9
_FORMS = [f"%.{digits}g" for digits in range(1, FLOAT32_DIGITS + 1)]
_LEAST_NORMAL32 = 2.0**-126
# Where the float32 after the largest finite one would lie; rounding overflows halfway to it.
_FLOAT32_END = 2.0**128


def above(number: float) -> float:
    return math.nextafter(number, INF) + 0.0


def below(number: float) -> float:
    return math.nextafter(number, -INF) + 0.0


def rank_of(number: float) -> int:
    """The number's position among all float64s, counted from zero."""
    rank: int = _BITS64.unpack(_FLOAT64.pack(abs(number)))[0]
    return rank if number >= 0 else -rank


def float_at_rank(rank: int) -> float:
    number: float = _FLOAT64.unpack(_BITS64.pack(abs(rank)))[0]
    return number if rank >= 0 else -number


def last_float(test: Callable[[float], bool], low: float = -INF, high: float = INF) -> float:
    """The greatest float64 that passes a test which, once failed, stays so.

    ``low`` is taken to pass and ``high`` to fail. Bisection over the floats themselves finds just
    where the answer changes, whatever rounding lies within the test.
    """
    passing, failing = rank_of(low), rank_of(high)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        if test(float_at_rank(middle)):
            passing = middle
        else:
            failing = middle
    return float_at_rank(passing)


def first_float(test: Callable[[float], bool]) -> float:
    """The least finite float64 that passes a test which, once passed, stays so; or infinity."""
    return above(last_float(lambda number: not test(number)))


def to_float32(number: float) -> float:
    """Round to the nearest float32, ties to even, overflowing to infinity."""
    try:
        return float(_FLOAT32.unpack(_FLOAT32.pack(number))[0]) + 0.0
    except OverflowError:
        return math.copysign(INF, number)


def float32_above(single: float) -> float:
    """The next float32 after ``single``, which must be a float32 below infinity."""
    bits = _BITS32.unpack(_FLOAT32.pack(single + 0.0))[0]
    return float(_FLOAT32.unpack(_BITS32.pack(bits + 1 if single >= 0 else bits - 1))[0]) + 0.0


def float32_below(single: float) -> float:
    return -float32_above(-single) + 0.0


def cut_at(threshold: float, inclusive: bool, float32: bool = False) -> float:
    """The cut for ``x <= threshold`` (inclusive) or ``x < threshold``; NaN if no x passes.

    With ``float32``, x is rounded to float32 first. The threshold is taken exactly as it is.
    """
    if not inclusive:
        if threshold == -INF:
            return math.nan
        threshold = below(threshold)
    if not float32 or threshold == INF:
        return threshold + 0.0
    last = to_float32(threshold)
    if last > threshold:
        last = float32_below(last)
    halfway = (max(last, -_FLOAT32_END) + min(float32_above(last), _FLOAT32_END)) / 2
    return halfway if to_float32(halfway) == last else below(halfway)


def written_threshold(number: float, float32: bool) -> float:
    """What a number written in a condition stands for.

    Beside a float32 feature, up to nine digits name the nearest float32, so the input 0.7 fails
    ``x < 0.7``. A longer number is no float32's name and stands for itself.
    """
    if float32 and float(f"{number:.{FLOAT32_DIGITS}g}") == number:
        return to_float32(number)
    return number


@lru_cache(maxsize=1 << 16)
def shortest_threshold(cut: float, float32: bool = False) -> tuple[float, bool]:
    """The ``(threshold, inclusive)`` with the fewest digits that reads back as ``cut``."""
    if float32:
        last = to_float32(cut)
        after = float32_above(last)
        # Six digits survive a normal float32, so a shorter name is the six-digit one without zeros.
        for form in _FORMS[5:] if abs(last) > _LEAST_NORMAL32 else _FORMS:
            low, high = float(form % last), float(form % after)
            names_last, names_after = to_float32(low) == last, to_float32(high) == after
            if names_last != names_after:
                return (low, True) if names_last else (high, False)
            if names_last:
                break
    else:
        low, high = cut, above(cut)
    return (high, False) if _digits(high) < _digits(low) and low != 0 else (low, True)


def number_text(number: float) -> str:
    """The shortest text that reads back as ``number``, with no ``.0``. Adding 0 turns -0 to 0."""
    return repr(number + 0).removesuffix(".0")


def _digits(number: float) -> int:
    if number == 0 or math.isinf(number):
        return 0
    return len(repr(abs(number)).partition("e")[0].replace(".", "").strip("0"))
