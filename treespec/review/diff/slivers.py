"""Slivers: regions that exist only because a threshold was rounded, as to float32."""

import math
from collections.abc import Container, Iterator, Mapping
from itertools import pairwise, starmap

from treespec.model import Condition, Interval, Region
from treespec.model.conditions import only_missing

# Four float32 steps, and the digits of a number that float32 still tells from its neighbours.
FLOAT32_BLUR = 5e-7
SHORT_DIGITS = 7
_SMALLEST_NORMAL = 2.0**-126


def finely_cut(cuts: Mapping[str, list[float]]) -> set[str]:
    """The features with two cuts, among their sorted ones, that can have a sliver between them."""
    return {name for name, found in cuts.items() if any(starmap(_are_close, pairwise(found)))}


def separate_slivers(region: Region, suspects: Container[str]) -> Iterator[tuple[Region, bool]]:
    """The region in disjoint parts, each with whether it is a sliver. Only the features named in
    ``suspects`` are looked at."""
    for condition in region if suspects else ():
        if condition.feature.name in suspects and _is_thin(condition):
            yield region.replace(condition.with_missing(False)), True
            if not condition.missing:
                return
            region = region.replace(only_missing(condition.feature))
    yield region, False


def _is_thin(condition: Condition) -> bool:
    """Whether the condition takes only numbers within float32's precision of each other.

    It does not count if it holds a whole number, or the 2.45 by which ``x < 2.45`` differs from
    ``x <= 2.45``, since real rows have such values.
    """
    if not isinstance(condition, Interval) or not _are_close(condition.first, condition.last):
        return False
    feature, first, last, _ = condition
    shortest = float(f"{(first + last) / 2:.{SHORT_DIGITS}g}")
    is_short = first <= shortest <= last and abs(shortest) >= _SMALLEST_NORMAL
    is_edit = is_short and (first == last or feature.is_float32)
    return not (is_edit or math.ceil(first) <= last or condition.with_missing(False).is_empty)


def _are_close(low: float, high: float) -> bool:
    return 0 <= high - low <= max(FLOAT32_BLUR * abs(high), _SMALLEST_NORMAL) < math.inf
