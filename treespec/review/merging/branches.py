"""Merging the conditions of one split."""

from typing import Any, TypeAlias

from treespec.errors import BranchError
from treespec.model import Condition, Interval, Membership
from treespec.model.conditions import takes_unlisted
from treespec.model.floats import INF, above, below
from treespec.model.splits import branch_order
from treespec.review.merging.flow import lead_for
from treespec.review.merging.matching import pair_branches
from treespec.review.merging.nodes import TreeNode, remainder
from treespec.review.merging.three_way import (
    OURS,
    SIDE_PAIRS,
    THEIRS,
    Three,
    is_kept,
    merged_order,
    preferred,
    winner,
)
from treespec.spec.scalars import write_condition

# One branch, in each version that has it.
BranchVersions: TypeAlias = Three[TreeNode | None]
# The branches that a split has, each with its condition. None is as in ``TreeNode``.
BranchConditions: TypeAlias = dict[BranchVersions, Condition | None]


def matched_branches(splits: Three[TreeNode]) -> list[BranchVersions]:
    """Every branch of three splits on one feature, in the order in which to write them."""
    ours, theirs = (pair_branches(splits.base, splits[side]) for side in (OURS, THEIRS))
    paired = {*ours.values(), *theirs.values()}
    added = {node.condition: node for node in splits.theirs.branches if node not in paired}
    new = [node for node in splits.ours.branches if node not in paired]
    found: list[BranchVersions] = [
        Three(b, ours.get(b), theirs.get(b)) for b in splits.base.branches
    ]
    found += [Three(None, node, added.pop(node.condition, None)) for node in new]
    found += [Three(None, None, node) for node in added.values()]
    branch_of = {node: branch for branch in found for node in branch}
    written = splits.map(lambda split: [branch_of[node] for node in split.branches])
    order = merged_order(written, rank=_rank).keys
    order.sort(key=lambda branch: any(node and node.is_else for node in branch[OURS:]))
    return order + [branch for branch in found if not (branch.ours or branch.theirs)]


def own_conditions(branches: list[BranchVersions], side: int) -> BranchConditions:
    return {branch: node.condition for branch in branches if (node := branch[side])}


def merged_conditions(
    branches: list[BranchVersions], favoured: int | None = None
) -> BranchConditions | None:
    """The split with both sides' edits, or None if they conflict or make no valid split.

    Args:
        favoured: The side whose threshold to take where both moved one.
    """
    versions = Three(*(own_conditions(branches, side) for side in range(3)))
    if (side := winner(versions)) is not None:
        return versions[side]
    merged = _with_moved_cuts(versions) or _branch_by_branch(branches, versions, favoured)
    return merged if merged is not None and _is_valid(merged) else None


def leads(conditions: BranchConditions) -> dict[BranchVersions, str] | None:
    """Each condition as a key, spelled as a side spells it if one does. None if it cannot be."""
    found = {}
    for position, (branch, condition) in enumerate(conditions.items(), start=1):
        nodes = Three(*(node or branch.base for node in branch))
        says_else = preferred(nodes.map(lambda node: node and node.is_else))
        if says_else or condition is None:
            others = [c for other, c in conditions.items() if other is not branch and c]
            is_last = position == len(conditions) == len(others) + 1
            if is_last and (condition is None or remainder(others) == [condition]):
                found[branch] = "else:"
                continue
        if condition is None:
            return None
        spelled = nodes.map(lambda node: node and node.entry.lead)
        fitting = [n.entry.lead for n in branch if n and n.condition == condition and not n.is_else]
        if (lead := preferred(spelled)) not in fitting:
            lead = fitting[-1] if fitting else lead_for(write_condition(str(condition)))
        found[branch] = str(lead)
    return found


def _rank(branch: BranchVersions) -> tuple[float, str]:
    condition = next(node.condition for node in branch if node)
    return condition.first if isinstance(condition, Interval) else 0, str(condition)


def _intervals(conditions: BranchConditions) -> dict[BranchVersions, Interval]:
    return {branch: c for branch, c in conditions.items() if isinstance(c, Interval)}


def _with_moved_cuts(versions: Three[BranchConditions]) -> BranchConditions | None:
    """Where one side only moved thresholds, and the other only added or only removed others."""
    numbers = versions.map(_intervals)
    if numbers.map(len) != versions.map(len):
        return None
    cuts = numbers.map(lambda conditions: {c.last for c in conditions.values()})
    for mover, other in SIDE_PAIRS:
        old, new = numbers.base, numbers[mover]
        if old.keys() != new.keys() or any(old[b].missing != new[b].missing for b in old):
            continue
        moves = {old[b].last: new[b].last for b in old if old[b].last != new[b].last}
        is_resized = cuts[other] > cuts.base or cuts[other] < cuts.base
        if is_resized and cuts[other] >= moves.keys():
            return {
                branch: condition._replace(
                    first=above(moves[cut]) if cut in moves else condition.first,
                    last=moves.get(condition.last, condition.last),
                )
                for branch, condition in numbers[other].items()
                for cut in [below(condition.first)]
            }
    return None


def _branch_by_branch(
    branches: list[BranchVersions], versions: Three[BranchConditions], favoured: int | None
) -> BranchConditions | None:
    for takes in (lambda condition: condition.missing, takes_unlisted):
        takers = [[b for b, c in version.items() if c and takes(c)] for version in versions]
        if winner(Three(*takers)) is None:
            return None
    merged: BranchConditions = {}
    for branch in branches:
        nodes = [node for node in branch if node]
        known = [node.condition for node in nodes if node.condition]
        if not is_kept(branch.map(bool)):
            if any(node.condition != nodes[0].condition for node in nodes):
                return None
        elif branch.base is None:
            merged[branch] = nodes[0].condition
        elif len(known) < len(nodes):
            if not all(node.is_else for node in nodes):
                return None
            merged[branch] = None
        elif (condition := _merged_condition(Three(*known), favoured)) is not None:
            merged[branch] = condition
        else:
            return None
    return merged


def _merged_condition(conditions: Three[Any], favoured: int | None) -> Condition | None:
    """Each end of an interval, and each value of a category, is merged by itself."""
    base, ours, theirs = conditions
    missing = preferred(conditions.map(lambda condition: condition.missing))
    if isinstance(base, Membership):
        changed = (base.mask ^ ours.mask) | (base.mask ^ theirs.mask)
        unlisted = preferred(conditions.map(takes_unlisted))
        return Membership(base.feature, base.mask ^ changed, unlisted, missing)
    ends = []
    for end in (conditions.map(lambda c: c.first), conditions.map(lambda c: c.last)):
        if (side := winner(end) or favoured) is None:
            return None
        ends.append(end[side])
    return Interval(base.feature, ends[0], ends[1], missing)


def _is_valid(conditions: BranchConditions) -> bool:
    known = [condition for condition in conditions.values() if condition is not None]
    if len(known) < len(conditions):
        if len(known) < len(conditions) - 1 or not (left := remainder(known)):
            return False
        known += left
    if any(isinstance(c, Interval) and c.first > c.last > -INF for c in known):
        return False
    try:
        branch_order(known)
    except BranchError:
        return False
    return True
