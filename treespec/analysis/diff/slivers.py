"""Slivers: regions that exist only because a threshold was rounded, as to float32."""

import math
from collections.abc import Iterator

from treespec.model import Condition, Interval, Region
from treespec.model.conditions import only_missing

# Four float32 steps, and the digits of a number that float32 still tells from its neighbours.
FLOAT32_BLUR = 5e-7
_DIGITS = 7
_SMALLEST_NORMAL = 2.0**-126


def part_slivers(region: Region) -> Iterator[tuple[Region, bool]]:
    """The region in disjoint parts, each with whether it is a sliver."""
    for condition in region:
        if _is_thin(condition):
            yield region.replace(condition.with_missing(False)), True
            if not condition.missing:
                return
            region = region.replace(only_missing(condition.feature))
    yield region, False


def _is_thin(condition: Condition) -> bool:
    """Whether it takes numbers, but none that anyone would write: no whole and no short one."""
    if not isinstance(condition, Interval):
        return False
    first, last = condition.first, condition.last
    if not 0 <= last - first <= max(FLOAT32_BLUR * abs(last), _SMALLEST_NORMAL) < math.inf:
        return False
    shortest = float(f"{(first + last) / 2:.{_DIGITS}g}")
    is_written = first <= shortest <= last and abs(shortest) >= _SMALLEST_NORMAL
    is_whole = math.ceil(first) <= last
    return not (is_written or is_whole or condition.with_missing(False).is_empty)
