"""Where a tree sends every input, and the walks down one tree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from treespec.model import Condition, Interval, Region, Tree

# A node's index, or None for no prediction.
Destination: TypeAlias = int | None
Branch: TypeAlias = tuple[Condition, Destination]
# Where each split sends every input. Any other place is an end.
BranchMap: TypeAlias = Mapping[Destination, list[Branch]]


def branches_of(tree: Tree) -> dict[Destination, list[Branch]]:
    return {index: split.destinations() for index, split in tree.splits()}


def next_split(
    ways: BranchMap, place: Destination, region: Region
) -> tuple[Destination, list[Branch]]:
    """The first split from ``place`` down that parts the region's rows, with the ways that they
    take; or else the end that they all reach, with no ways."""
    while (written := ways.get(place)) is not None:
        taken = open_branches(written, region)
        if len(taken) > 1:
            return place, taken
        place = taken[0][1]
    return place, []


def open_branches(ways: list[Branch], region: Region) -> list[Branch]:
    """The ways of one split that the region's rows take, each narrowed to those rows."""
    allowed = region.on(ways[0][0].feature)
    if isinstance(allowed, Interval):
        # Most splits that a diff meets lie wholly to one side of its region.
        _, first, last, missing = allowed
        for way, to in ways:
            if way[1] <= first <= last <= way[2] and missing <= way.missing:
                return [(allowed, to)]
    return [(part, to) for way, to in ways if not (part := allowed.intersect(way)).is_empty]


def reachable(
    ways: BranchMap, region: Region | None = None
) -> Iterator[tuple[Destination, Region]]:
    """Each node that the region's rows can reach, in pre-order, with the region of those rows."""
    pending: list[tuple[Destination, Region]] = [(0, region or Region())]
    while pending:
        place, region = pending.pop()
        yield place, region
        if place in ways:
            taken = open_branches(ways[place], region)
            pending += [(to, region.replace(part)) for part, to in reversed(taken)]


def leaf_regions(tree: Tree) -> Iterator[tuple[Region, Destination]]:
    """Cut the space of rows into regions, each with the index of the leaf that it reaches, or None
    where a split has no branch for it. Leaves that no row can reach are left out."""
    ways = branches_of(tree)
    return ((region, place) for place, region in reachable(ways) if place not in ways)


def ancestry(tree: Tree, index: int) -> list[int]:
    """The nodes from the root down to this one."""
    upwards, parents = [index], tree.parents
    while upwards[-1]:
        upwards.append(parents[upwards[-1]])
    return upwards[::-1]


def written_path(tree: Tree, index: int) -> list[Condition]:
    """The conditions that lead from the root to a node, as the spec has them."""
    return [*map(tree.condition, ancestry(tree, index)[1:])]


def inputs_taken(tree: Tree, index: int) -> Condition:
    """Every input that takes the branch to a node: its condition, and any unlisted values that
    follow missing ones."""
    condition = tree.condition(index)
    if not (condition.missing and condition.feature.is_category):
        return condition
    return next(way for way, to in tree.split(tree.parents[index]).destinations() if to == index)


def region_of(tree: Tree, index: int) -> Region | None:
    """The rows that come to a node; None if there are none."""
    region: Region | None = Region()
    for node in ancestry(tree, index)[1:]:
        region = region and region.restrict(inputs_taken(tree, node))
    return region


def end_node(tree: Tree, row: Mapping[str, Any]) -> int:
    """Where a row of typed values stops: at its leaf, or at a split that has no branch for it.

    Only the features on its path are read.
    """
    index = 0
    while not tree.is_leaf(index):
        split = tree.split(index)
        value = row[split.feature.name]
        child = next(to for way, to in split.destinations() if way.takes(value))
        if child is None:
            break
        index = child
    return index


def cuts_of(all_ways: Iterable[BranchMap]) -> dict[str, list[float]]:
    """For each number that the trees test, its distinct finite cuts in rising order."""
    cuts: dict[str, set[float]] = defaultdict(set)
    for condition, _ in (way for ways in all_ways for split in ways.values() for way in split):
        if isinstance(condition, Interval) and math.isfinite(condition.last):
            cuts[condition.feature.name].add(condition.last)
    return {name: sorted(found) for name, found in cuts.items()}
