"""Searching a tree for two rows that differ in one feature and come out in the wrong order."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from treespec.model import Condition, Feature, Region, Tree
from treespec.model.overlay import Cell, overlay
from treespec.model.traversal import Branch, Destination, branches_of, open_branches, reachable
from treespec.prediction.cases import Row


class PairSearch:
    """Two such rows part at a split on the feature. From there the second row reads a twin of
    the feature, so that the pairs of rows are again plain regions.

    If ``is_ordered``, the second row holds the greater number; otherwise any other value.
    """

    def __init__(self, feature: Feature, others: Iterable[str], is_ordered: bool) -> None:
        self.feature, self.is_ordered = feature, is_ordered
        self.twin = replace(feature, name=max([feature.name, *others], key=len) + "'")

    def falls(
        self, tree: Tree, region: Region, ranks: Mapping[Destination, float]
    ) -> Iterator[Cell]:
        """Where the second row's end ranks below the first's. Ends with no rank do not count."""
        ways = branches_of(tree)
        twin_ways = {place: [(self._twinned(c), to) for c, to in ws] for place, ws in ways.items()}
        least, most = dict(ranks), dict(ranks)
        for place in reversed(ways):
            least[place] = min(least.get(to, math.inf) for _, to in ways[place])
            most[place] = max(most.get(to, -math.inf) for _, to in ways[place])

        def cannot_fall(first: Destination, second: Destination) -> bool:
            return most.get(first, -math.inf) <= least.get(second, math.inf)

        for place, rows in reachable(ways, region):
            if place in ways and ways[place][0][0].feature.name == self.feature.name:
                for (one, first), (other, second) in self._pairs(open_branches(ways[place], rows)):
                    if not cannot_fall(first, second):
                        both = rows.replace(one).replace(self._twinned(other))
                        yield from overlay(ways, twin_ways, (both, first, second), cannot_fall)

    def rows(self, both: Row) -> tuple[Row, Row]:
        """The two rows that a row with the twin feature stands for."""
        first = {name: value for name, value in both.items() if name != self.twin.name}
        return first, first | {self.feature.name: both[self.twin.name]}

    def _pairs(self, ways: list[Branch]) -> Iterator[tuple[Branch, Branch]]:
        if self.is_ordered:
            numbers = [(way.with_missing(False), to) for way, to in ways]
            yield from combinations([entry for entry in numbers if not entry[0].is_empty], 2)
        else:
            for one, other in combinations(ways, 2):
                yield from ((one, other), (other, one))

    def _twinned(self, condition: Condition) -> Condition:
        is_ours = condition.feature.name == self.feature.name
        return condition._replace(feature=self.twin) if is_ours else condition
