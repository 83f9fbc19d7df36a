"""Where a tree sends every input, and the walks down one tree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeAlias

from treespec.model import Condition, Interval, Region, Tree

# A node's index, or None for no prediction.
Place: TypeAlias = int | None
Way: TypeAlias = tuple[Condition, Place]
# Where each split sends every input. Any other place is an end.
Ways: TypeAlias = Mapping[Place, list[Way]]


def ways_of(tree: Tree) -> dict[Place, list[Way]]:
    return {index: split.destinations() for index, split in tree.splits()}


def next_fork(ways: Ways, place: Place, region: Region) -> tuple[Place, list[Way]]:
    """The first split from ``place`` down that parts the region's rows, with the ways that they
    take; or else the end that they all reach, with no ways."""
    while (written := ways.get(place)) is not None:
        taken = open_ways(written, region)
        if len(taken) > 1:
            return place, taken
        place = taken[0][1]
    return place, []


def open_ways(ways: list[Way], region: Region) -> list[Way]:
    """The ways of one split that the region's rows take, each narrowed to those rows."""
    allowed = region.on(ways[0][0].feature)
    if isinstance(allowed, Interval):
        # Most splits that a diff meets lie wholly to one side of its region.
        _, first, last, missing = allowed
        for way, to in ways:
            if way[1] <= first <= last <= way[2] and missing <= way.missing:
                return [(allowed, to)]
    return [(part, to) for way, to in ways if not (part := allowed.intersect(way)).is_empty]


def reachable(ways: Ways, region: Region | None = None) -> Iterator[tuple[Place, Region]]:
    """Each node that the region's rows can reach, in pre-order, with the region of those rows."""
    pending: list[tuple[Place, Region]] = [(0, region or Region())]
    while pending:
        place, region = pending.pop()
        yield place, region
        if place in ways:
            taken = open_ways(ways[place], region)
            pending += [(to, region.replace(part)) for part, to in reversed(taken)]


def paths(tree: Tree, indexes: Iterable[int]) -> dict[int, list[Condition]]:
    """For each of some nodes, the written conditions that lead to it from the root."""
    above = {
        child: (index, condition)
        for index, split in tree.splits()
        for condition, child in zip(*split, strict=True)
    }
    found = {}
    for index in indexes:
        upwards, node = [], index
        while node in above:
            node, condition = above[node]
            upwards.append(condition)
        found[index] = upwards[::-1]
    return found


def cuts_of(all_ways: Iterable[Ways]) -> dict[str, list[float]]:
    """For each number that the trees test, its distinct finite cuts in rising order."""
    cuts: dict[str, set[float]] = defaultdict(set)
    for condition, _ in (way for ways in all_ways for split in ways.values() for way in split):
        if isinstance(condition, Interval) and math.isfinite(condition.last):
            cuts[condition.feature.name].add(condition.last)
    return {name: sorted(found) for name, found in cuts.items()}


def subtree_stops(tree: Tree) -> list[int]:
    """For each node, the index after its subtree, which in pre-order is one run of nodes."""
    stops = list(range(1, len(tree.nodes) + 1))
    for index, split in reversed([*tree.splits()]):
        stops[index] = stops[split.children[-1]]
    return stops
