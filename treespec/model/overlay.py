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
    """Cut a region into cells whose rows share a leaf in each tree, and give those two leaves.

    Both trees are descended together, so leaves that share no row never meet.

    Args:
        start: The region and the two nodes to start from; by default every row, and the roots.
        skip: Given a node of each tree, whether to leave out all the cells below them.
    """
    pending = [start or (Region(), 0, 0)]
    while pending:
        region, one, other = pending.pop()
        one, left_branches = next_split(left, one, region)
        other, right_branches = next_split(right, other, region)
        if skip is not None and skip(one, other):
            continue
        if left_branches:
            pending += [(region.replace(part), to, other) for part, to in reversed(left_branches)]
        elif right_branches:
            pending += [(region.replace(part), one, to) for part, to in reversed(right_branches)]
        else:
            yield region, one, other
