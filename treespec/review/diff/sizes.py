"""How many rows a region is likely to hold, where there is no table to count."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from treespec.model import Condition, Feature, Interval, Region, Tree
from treespec.model.traversal import BranchMap, Destination, reachable

# The fraction of rows taken to lack a value, where training had such rows and where it had none.
SEEN_MISSING, NEVER_SEEN = 0.05, 1e-9
_NARROWEST = 1e-3
_FARTHEST = 1e300


class Sizes:
    """Takes each leaf's training rows as spread evenly over its region. Only orders a report.

    Attributes:
        old_densities, new_densities: Each counted leaf's fraction of the rows, over its volume.
    """

    def __init__(
        self, trees: Iterable[Tree], branches: Iterable[BranchMap], cuts: dict[str, list[float]]
    ) -> None:
        self._ranges = {name: _range(found) for name, found in cuts.items()}
        self._fraction = cache(self._fraction_of)
        self.old_densities, self.new_densities = map(self._densities, trees, branches)

    def of(self, region: Region, old: Destination, new: Destination) -> float:
        """The fraction of all rows in a region that lies within one leaf of each tree."""
        density = min(self.old_densities.get(old, 1.0), self.new_densities.get(new, 1.0))
        return self.volume(region) * density

    def volume(self, region: Region) -> float:
        """The fraction of all rows in a region, if every feature were spread evenly."""
        return math.prod(map(self._fraction, region))

    def range_of(self, feature: Feature) -> tuple[float, float]:
        return self._ranges.get(feature.name, (0.0, 1.0))

    def _densities(self, tree: Tree, branches: BranchMap) -> dict[Destination, float]:
        rows: dict[Destination, float] = {i: n for i, leaf in tree.leaves() if (n := leaf.n_rows)}
        volumes: dict[Destination, float] = defaultdict(float)
        for node, region in reachable(branches) if rows else ():
            if node in rows:
                volumes[node] += self.volume(region)
        total = sum(rows.values())
        return {leaf: rows[leaf] / total / volume for leaf, volume in volumes.items() if volume}

    def _fraction_of(self, condition: Condition) -> float:
        feature = condition.feature
        missing = SEEN_MISSING if condition.missing and feature.seen_missing else NEVER_SEEN
        if not isinstance(condition, Interval):
            return missing + condition.mask.bit_count() / len(feature.values)
        if not condition.takes_values:
            return missing
        low, high = self.range_of(feature)
        width = min(condition.last, high) - max(condition.first, low)
        return missing + max(_NARROWEST, width / (high - low))


def _range(cuts: list[float]) -> tuple[float, float]:
    """A range that takes in a number's thresholds with room on both sides."""
    low, high = (max(-_FARTHEST, min(_FARTHEST, cut)) for cut in (cuts[0], cuts[-1]))
    room = max((high - low) / 2, abs(high) / 50) or 1.0
    return low - room, high + room
