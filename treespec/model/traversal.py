"""Where a tree sends every input, and the walks down one tree."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property, reduce
from itertools import compress
from typing import Any, TypeAlias

from treespec.model import Condition, Interval, Membership, Region, Tree
from treespec.model.columns import TAKES_MISSING
from treespec.model.conditions import takes_unlisted

# A node's index, or None for no prediction.
Destination: TypeAlias = int | None
Branch: TypeAlias = tuple[Condition, Destination]
# Where each split sends every input. A destination that is not a key is a leaf, or None.
BranchMap: TypeAlias = Mapping[Destination, list[Branch]]

_MOST_PLAIN_BRANCHES = 8
_GROUPS_PER_LEVEL = 4


class WideSplit(list[Branch]):
    """The branches of a split that has many, with indexes to find the few that a region meets."""

    def candidates(self, allowed: Condition) -> list[Branch]:
        """The branches that may share an input with ``allowed``, in their order."""
        positions = set(self._special)
        if isinstance(allowed, Interval):
            spans = self._spans
            at = bisect_left(spans, (allowed.first,))
            while at < len(spans) and spans[at][1] <= allowed.last:
                positions.add(spans[at][2])
                at += 1
        elif allowed.mask.bit_count() > len(self):
            return self
        else:
            position_of = self._position_of_code
            positions.update(position_of[code] for code in allowed.codes if code in position_of)
        return [self[position] for position in sorted(positions)]

    @cached_property
    def _special(self) -> list[int]:
        """The positions of the branches that take missing or unlisted values."""
        return [at for at, (c, _) in enumerate(self) if c.missing or takes_unlisted(c)]

    @cached_property
    def _spans(self) -> list[tuple[float, float, int]]:
        """Each branch's last number, first number and position, in rising order."""
        return sorted(
            (c.last, c.first, at)
            for at, (c, _) in enumerate(self)
            if isinstance(c, Interval) and c.takes_values
        )

    @cached_property
    def _position_of_code(self) -> dict[int, int]:
        return {
            code: at
            for at, (c, _) in enumerate(self)
            if isinstance(c, Membership)
            for code in c.codes
        }

    @cached_property
    def groups(self) -> list[tuple[Condition, list[Branch]]]:
        """Runs of the branches, in order, each with a condition that takes all their inputs."""
        size = math.ceil(len(self) / _GROUPS_PER_LEVEL)
        runs = [self[start : start + size] for start in range(0, len(self), size)]
        return [(reduce(_hull, (branch[0] for branch in run)), indexed(run)) for run in runs]


def indexed(branches: list[Branch]) -> list[Branch]:
    """One split's branches, in the form that is quickest to search."""
    return WideSplit(branches) if len(branches) > _MOST_PLAIN_BRANCHES else branches


def _hull(one: Condition, other: Condition) -> Condition:
    if isinstance(one, Interval) and isinstance(other, Interval):
        first, last = min(one.first, other.first), max(one.last, other.last)
        return Interval(one.feature, first, last, one.missing or other.missing)
    return one.join(other) or one


def branches_of(tree: Tree) -> dict[Destination, list[Branch]]:
    """The branches of every split, for a walk that visits most of the tree."""
    return {index: indexed(split.destinations()) for index, split in tree.splits()}


class LazyBranches(BranchMap):
    """As ``branches_of``, for a walk that visits few nodes: each split is read on first use.

    Args:
        restate: Turns a condition into the disjoint conditions that are to stand for it.
    """

    def __init__(
        self, tree: Tree, restate: Callable[[Condition], list[Condition]] | None = None
    ) -> None:
        self._tree, self._stops, self._restate = tree, tree.stops, restate
        self._known: dict[Destination, list[Branch]] = {}

    def get(self, node: Destination, default: Any = None) -> Any:
        if node is None or self._stops[node] == node + 1:
            return default
        if (branches := self._known.get(node)) is None:
            branches = self._tree.split(node).destinations()
            if self._restate is not None:
                branches = [(part, to) for whole, to in branches for part in self._restate(whole)]
            branches = self._known[node] = indexed(branches)
        return branches

    def __getitem__(self, node: Destination) -> list[Branch]:
        branches: list[Branch] | None = self.get(node)
        if branches is None:
            raise KeyError(node)
        return branches

    def __setitem__(self, node: int, branches: list[Branch]) -> None:
        """Give a split other branches. The tree itself stays as it is."""
        self._known[node] = indexed(branches)

    def __contains__(self, node: Any) -> bool:
        return node is not None and self._stops[node] != node + 1

    def __iter__(self) -> Iterator[int]:
        return self._tree.split_indexes()

    def __len__(self) -> int:
        return self._tree.n_nodes - self._tree.n_leaves


def next_split(
    branches: BranchMap, node: Destination, region: Region
) -> tuple[Destination, list[Branch]]:
    """The first split from ``node`` down that parts the region's rows, with the branches that they
    take; or else the leaf that they all reach, with no branches."""
    while (written := branches.get(node)) is not None:
        taken = open_branches(written, region)
        if len(taken) > 1:
            return node, taken
        node = taken[0][1]
    return node, []


def open_branches(branches: list[Branch], region: Region) -> list[Branch]:
    """The branches of one split that the region's rows take, each narrowed to those rows."""
    allowed = region.on(branches[0][0].feature)
    if isinstance(branches, WideSplit):
        branches = branches.candidates(allowed)
    if isinstance(allowed, Interval):
        # Most splits that a diff meets lie wholly to one side of its region.
        _, first, last, missing = allowed
        for condition, to in branches:
            if condition[1] <= first <= last <= condition[2] and missing <= condition.missing:
                return [(allowed, to)]
    return [(part, to) for whole, to in branches if not (part := allowed.intersect(whole)).is_empty]


def reachable(
    branches: BranchMap,
    region: Region | None = None,
    *,
    within: Container[Destination] | None = None,
) -> Iterator[tuple[Destination, Region]]:
    """Each node that the region's rows can reach, in pre-order, with the region of those rows.

    Args:
        within: If given, the walk keeps to these nodes. See ``with_ancestors``.
    """
    pending: list[tuple[Destination, Region]] = [(0, region or Region())]
    while pending:
        node, region = pending.pop()
        if within is not None and node not in within:
            continue
        yield node, region
        if (written := branches.get(node)) is not None:
            taken = open_branches(written, region)
            pending += [(to, region.replace(part)) for part, to in reversed(taken)]


def leaf_regions(tree: Tree) -> Iterator[tuple[Region, Destination]]:
    """Cut the space of rows into regions, each with the index of the leaf that it reaches, or None
    where a split has no branch for it. Leaves that no row can reach are left out."""
    branches = branches_of(tree)
    return ((region, node) for node, region in reachable(branches) if node not in branches)


def ancestry(tree: Tree, index: int) -> list[int]:
    """The nodes from the root down to this one."""
    upwards, parents = [index], tree.parents
    while upwards[-1]:
        upwards.append(parents[upwards[-1]])
    return upwards[::-1]


def with_ancestors(tree: Tree, nodes: Iterable[int]) -> set[int]:
    """These nodes, and all that lie on their paths from the root."""
    found, parents = set(), tree.parents
    for node in nodes:
        while node >= 0 and node not in found:
            found.add(node)
            node = parents[node]
    return found


def splits_on(tree: Tree, name: str) -> set[int]:
    """The splits that test a feature."""
    columns = tree.node_columns
    positions = {at for at, feature in enumerate(columns.features) if feature.name == name}
    return set(compress(columns.parent, map(positions.__contains__, columns.feature)))


def splits_without_missing(tree: Tree) -> set[int]:
    """The splits that have no branch for missing values, and so give some rows no prediction."""
    columns = tree.node_columns
    if columns.flags.count(TAKES_MISSING) == tree.n_nodes - tree.n_leaves:  # As in most trees.
        return set()
    takes_missing = map(TAKES_MISSING.__and__, columns.flags)
    return set(columns.parent[1:]).difference(compress(columns.parent, takes_missing))


def has_chain(tree: Tree) -> bool:
    """Whether some split tests the same feature as its parent."""
    feature, parents = tree.node_columns.feature, tree.parents
    # A split's first branch leads to the next node.
    return any(
        feature[node] == feature[node - 1]
        for node in range(1, tree.n_nodes)
        if parents[node] == node - 1
    )


def written_path(tree: Tree, index: int) -> list[Condition]:
    """The conditions that lead from the root to a node, as the spec has them."""
    return [*map(tree.condition, ancestry(tree, index)[1:])]


def inputs_taken(tree: Tree, index: int) -> Condition:
    """Every input that takes the branch to a node: its condition, and any unlisted values that
    follow missing ones."""
    condition = tree.condition(index)
    if not (condition.missing and condition.feature.is_category):
        return condition
    branches = tree.split(tree.parents[index]).destinations()
    return next(taken for taken, to in branches if to == index)


def region_of(tree: Tree, index: int) -> Region | None:
    """The rows that come to a node; None if there are none."""
    region: Region | None = Region()
    for node in ancestry(tree, index)[1:]:
        region = region and region.restrict(inputs_taken(tree, node))
    return region


def reached_node(tree: Tree, row: Mapping[str, Any]) -> int:
    """The leaf that a row of typed values reaches, or the split that has no branch for it.

    Only the features on its path are read.
    """
    index = 0
    while not tree.is_leaf(index):
        split = tree.split(index)
        value = row[split.feature.name]
        child = next(to for condition, to in split.destinations() if condition.takes(value))
        if child is None:
            break
        index = child
    return index


def cuts_of(trees: Iterable[BranchMap]) -> dict[str, list[float]]:
    """For each number that the trees test, its distinct finite cuts in rising order."""
    cuts: dict[str, set[float]] = defaultdict(set)
    for branches in (branches for tree in trees for branches in tree.values()):
        for condition, _ in branches:
            if isinstance(condition, Interval) and math.isfinite(condition.last):
                cuts[condition.feature.name].add(condition.last)
    return {name: sorted(found) for name, found in cuts.items()}
