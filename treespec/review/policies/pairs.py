"""Searching a tree for two rows that differ in one feature and come out in the wrong order."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate

from treespec.model import Condition, Membership, Tree
from treespec.model.overlay import Cell, overlay
from treespec.model.traversal import (
    Branch,
    Destination,
    LazyBranches,
    open_branches,
    reachable,
    splits_on,
    splits_without_missing,
    with_ancestors,
)
from treespec.model.twin import Twin
from treespec.review.policies.claims import PairScope


class _RankBounds:
    """The least and the greatest rank below each node of a tree."""

    def __init__(self, tree: Tree, ranks: Mapping[Destination, float]) -> None:
        nodes = [*range(tree.n_nodes), None]
        self.least = least = dict.fromkeys(nodes, math.inf) | dict(ranks)
        self.most = most = dict.fromkeys(nodes, -math.inf) | dict(ranks)
        for node in splits_without_missing(tree) if None in ranks else ():
            least[node] = most[node] = ranks[None]
        parents = tree.parents
        for node in range(tree.n_nodes - 1, 0, -1):
            parent = parents[node]
            if least[node] < least[parent]:
                least[parent] = least[node]
            if most[node] > most[parent]:
                most[parent] = most[node]

    def cannot_fall(self, first: Destination, second: Destination) -> bool:
        return self.most[first] <= self.least[second]


class PairSearch:
    """Two such rows part at a split on the feature. From there the second row reads a twin of
    the feature, so that the pairs of rows are again plain regions.

    If ``is_ordered``, the second row holds the greater number, or the later value of an ordered
    category; otherwise any other value.
    """

    def __init__(self, twin: Twin, is_ordered: bool) -> None:
        self.feature, self.twin, self.is_ordered = twin.original, twin.feature, is_ordered

    def falls(
        self, tree: Tree, scope: PairScope, ranks: Mapping[Destination, float]
    ) -> Iterator[Cell]:
        """Where the second row's leaf ranks below the first's. A leaf with no rank is ignored."""
        branches, twin_branches = LazyBranches(tree), LazyBranches(tree, self._as_read_by_twin)
        bounds, splits = _RankBounds(tree, ranks), splits_on(tree, self.feature.name)
        either = scope.first.join(scope.second)
        region = scope.shared if either is None else scope.shared.replace(either)
        for node, rows in reachable(branches, region, within=with_ancestors(tree, splits)):
            if node not in splits:
                continue
            taken = open_branches(branches[node], rows)
            for (one, first), (other, second) in self._pairs(taken, bounds):
                one, other = one.intersect(scope.first), other.intersect(scope.second)
                if one.is_empty or other.is_empty:
                    continue
                both = rows.replace(one).replace(other._replace(feature=self.twin))
                cells = overlay(branches, twin_branches, (both, first, second), bounds.cannot_fall)
                if self.is_ordered and self.feature.is_category:
                    cells = self._rising(cells)
                yield from cells

    def _pairs(
        self, branches: list[Branch], bounds: _RankBounds
    ) -> Iterator[tuple[Branch, Branch]]:
        """The branches that the first and the second row may take, where the rank can fall."""
        if self.is_ordered:
            with_values = [(condition.with_missing(False), to) for condition, to in branches]
            branches = [branch for branch in with_values if not branch[0].is_empty]
        # Branches on a number are in rising order. Those on a category may interleave.
        is_either_order = self.feature.is_category or not self.is_ordered
        backwards = [to for _, to in reversed(branches)]
        least_onward = [*accumulate((bounds.least[to] for to in backwards), min)][::-1]
        most_onward = [*accumulate((bounds.most[to] for to in backwards), max)][::-1]
        for position, one in enumerate(branches[:-1]):
            may_fall = bounds.most[one[1]] > least_onward[position + 1]
            may_rise = bounds.least[one[1]] < most_onward[position + 1]
            if not (may_fall or (may_rise and is_either_order)):
                continue
            for other in branches[position + 1 :]:
                if not bounds.cannot_fall(one[1], other[1]):
                    yield one, other
                if is_either_order and not bounds.cannot_fall(other[1], one[1]):
                    yield other, one

    def _rising(self, cells: Iterable[Cell]) -> Iterator[Cell]:
        """Each cell with the category's lowest value in the first row and its highest in the
        second, if that is a rise."""
        for region, first, second in cells:
            one, other = region.on(self.feature), region.on(self.twin)
            assert isinstance(one, Membership) and isinstance(other, Membership)
            if one.mask and other.mask and (low := one.codes[0]) < (high := other.codes[-1]):
                rows = region.replace(Membership(self.feature, 1 << low))
                yield rows.replace(Membership(self.twin, 1 << high)), first, second

    def _as_read_by_twin(self, condition: Condition) -> list[Condition]:
        is_twinned = condition.feature.name == self.feature.name
        return [condition._replace(feature=self.twin) if is_twinned else condition]
