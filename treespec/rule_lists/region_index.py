"""Which of many regions meet a condition. A set of regions is an int, with one bit for each."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import accumulate
from operator import or_

from treespec.model import Condition, Feature, Interval, Membership, Region
from treespec.model.floats import INF, above, below

_REMEMBERED = 1 << 12


def positions(bits: int) -> Iterator[int]:
    """The positions of the 1 bits, rising. Unlike ``set_bits``, it finds each only on demand."""
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


class RegionIndex:
    """Bit i of a set stands for ``regions[i]``. Each feature is indexed on first use."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self.everything = (1 << len(regions)) - 1
        self._holders: dict[str, dict[Condition, int]] = defaultdict(lambda: defaultdict(int))
        for position, region in enumerate(regions):
            for condition in region:
                self._holders[condition.feature.name][condition] |= 1 << position
        self._axes: dict[str, _Numbers | _Categories] = {}
        self.meeting = lru_cache(_REMEMBERED)(self._meeting)

    def _meeting(self, condition: Condition) -> int:
        """The regions that allow some input that ``condition`` takes."""
        axis = self._axis(condition.feature)
        return axis.free | axis.meeting(condition) | (axis.missing if condition.missing else 0)

    def meeting_all(self, conditions: Iterable[Condition], among: int) -> int:
        for condition in conditions:
            among &= self.meeting(condition)
        return among

    def widest(self, condition: Condition, avoided: int) -> Condition:
        """``condition``, grown until it touches the ``avoided`` regions, which it does not meet."""
        axis = self._axis(condition.feature)
        grown = axis.widest(condition, avoided) if condition.takes_values else condition
        return grown.with_missing(not avoided & axis.missing)

    def _axis(self, feature: Feature) -> "_Numbers | _Categories":
        if feature.name not in self._axes:
            kind = _Categories if feature.is_category else _Numbers
            self._axes[feature.name] = kind(feature, self._holders[feature.name], self.everything)
        return self._axes[feature.name]


class _Axis:
    """What the regions say of one feature: ``free`` ones say nothing, and ``missing`` ones take
    missing values."""

    def __init__(self, holders: dict[Condition, int], everything: int) -> None:
        self.free = everything ^ reduce(or_, holders.values(), 0)
        self.missing = reduce(or_, (bits for held, bits in holders.items() if held.missing), 0)


class _Numbers(_Axis):
    """``started[i]`` has the regions with the i lowest ``firsts``; ``unended[i]`` has all but
    those with the i lowest ``lasts``."""

    def __init__(self, feature: Feature, holders: dict[Condition, int], everything: int) -> None:
        super().__init__(holders, everything)
        starting: dict[float, int] = defaultdict(int)
        ending: dict[float, int] = defaultdict(int)
        for held, bits in holders.items():
            if isinstance(held, Interval) and held.takes_values:
                starting[held.first] |= bits
                ending[held.last] |= bits
        self.firsts, self.lasts = sorted(starting), sorted(ending)
        self.started = [0, *accumulate((starting[first] for first in self.firsts), or_)]
        self.unended = [0, *accumulate((ending[last] for last in self.lasts[::-1]), or_)][::-1]

    def meeting(self, condition: Condition) -> int:
        return self._started_by(condition) & self._unended_at(condition)

    def widest(self, condition: Condition, avoided: int) -> Condition:
        lower, higher = avoided & self._started_by(condition), avoided & self._unended_at(condition)
        first, last = -INF, INF
        if lower:
            clear = bisect_left(self.unended, True, key=lambda bits: not bits & lower)
            first = above(self.lasts[clear - 1])
        if higher:
            touched = bisect_left(self.started, True, key=lambda bits: bool(bits & higher))
            last = below(self.firsts[touched - 1])
        return Interval(condition.feature, first, last)

    def _started_by(self, condition: Condition) -> int:
        assert isinstance(condition, Interval)
        if not condition.takes_values:
            return 0
        return self.started[bisect_right(self.firsts, condition.last)]

    def _unended_at(self, condition: Condition) -> int:
        assert isinstance(condition, Interval)
        return self.unended[bisect_left(self.lasts, condition.first)]


class _Categories(_Axis):
    def __init__(self, feature: Feature, holders: dict[Condition, int], everything: int) -> None:
        super().__init__(holders, everything)
        self.by_code = [0] * len(feature.values)
        self.unlisted = 0
        for held, bits in holders.items():
            assert isinstance(held, Membership)
            for code in held.codes:
                self.by_code[code] |= bits
            if held.unlisted and feature.has_unlisted:
                self.unlisted |= bits

    def meeting(self, condition: Condition) -> int:
        assert isinstance(condition, Membership)
        listed = (self.by_code[code] for code in condition.codes)
        return reduce(or_, listed, self.unlisted if condition.unlisted else 0)

    def widest(self, condition: Condition, avoided: int) -> Condition:
        mask = sum(1 << code for code, bits in enumerate(self.by_code) if not bits & avoided)
        return Membership(condition.feature, mask, unlisted=not self.unlisted & avoided)
