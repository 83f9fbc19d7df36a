"""How many rows a region is likely to hold, where there is no table to count."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from treespec.model import Condition, Interval, Region, Tree
from treespec.model.traversal import BranchMap, Destination, reachable

_SEEN_GAPS = 0.05
_NEVER_SEEN = 1e-9
_NARROWEST = 1e-3
_FARTHEST = 1e300


class Sizes:
    """Takes each leaf's training rows as spread evenly over its region. Only orders a report."""

    def __init__(
        self, trees: Iterable[Tree], ways: list[BranchMap], cuts: dict[str, list[float]]
    ) -> None:
        self._ranges = {name: _range(found) for name, found in cuts.items()}
        self._share = cache(self._share_of)
        self._old, self._new = map(self._densities, trees, ways)

    def of(self, region: Region, old: Destination, new: Destination) -> float:
        """The share of all rows in a region that lies within one end of each tree."""
        return self._volume(region) * min(self._old.get(old, 1.0), self._new.get(new, 1.0))

    def _densities(self, tree: Tree, ways: BranchMap) -> dict[Destination, float]:
        rows: dict[Destination, float] = {i: n for i, leaf in tree.leaves() if (n := leaf.n_rows)}
        volumes: dict[Destination, float] = defaultdict(float)
        for place, region in reachable(ways):
            if place in rows:
                volumes[place] += self._volume(region)
        total = sum(rows.values())
        return {end: rows[end] / total / volume for end, volume in volumes.items() if volume}

    def _volume(self, region: Region) -> float:
        return math.prod(map(self._share, region))

    def _share_of(self, condition: Condition) -> float:
        feature = condition.feature
        share = _SEEN_GAPS if condition.missing and feature.seen_missing else _NEVER_SEEN
        if not isinstance(condition, Interval):
            return share + condition.mask.bit_count() / len(feature.values)
        if not condition.takes_values:
            return share
        low, high = self._ranges.get(feature.name, (0.0, 1.0))
        width = min(condition.last, high) - max(condition.first, low)
        return share + max(_NARROWEST, width / (high - low))


def _range(cuts: list[float]) -> tuple[float, float]:
    """A range that takes in a number's thresholds with room on both sides."""
    low, high = (max(-_FARTHEST, min(_FARTHEST, cut)) for cut in (cuts[0], cuts[-1]))
    room = max((high - low) / 2, abs(high) / 50) or 1.0
    return low - room, high + room
