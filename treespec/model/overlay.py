"""Laying two trees over each other: the walk behind diffs, policies and simplifying."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

from treespec.model import Region
from treespec.model.traversal import BranchMap, Destination, next_split

Cell: TypeAlias = tuple[Region, Destination, Destination]


def overlay(
    left: BranchMap,
    right: BranchMap,
    start: Cell | None = None,
    skip: Callable[[Destination, Destination], bool] | None = None,
) -> Iterator[Cell]:
    """Cut a region into cells whose rows share an end in each tree, and give those two ends.

    Both trees are descended together, so ends that share no row never meet. ``start`` is the
    region and two nodes to start from; pairs of subtrees or ends that ``skip`` takes are left out.
    """
    pending = [start or (Region(), 0, 0)]
    while pending:
        region, one, other = pending.pop()
        one, left_ways = next_split(left, one, region)
        other, right_ways = next_split(right, other, region)
        if skip is not None and skip(one, other):
            continue
        if left_ways:
            pending += [(region.replace(part), to, other) for part, to in reversed(left_ways)]
        elif right_ways:
            pending += [(region.replace(part), one, to) for part, to in reversed(right_ways)]
        else:
            yield region, one, other
