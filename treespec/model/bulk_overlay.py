"""``overlay`` on arrays, for two trees whose leaves overlap in millions of pairs.

A region has one condition for each feature, so two regions meet unless some feature keeps them
apart. The left tree's leaves are sent down the right tree together, level by level, and each step
need only compare one condition of a leaf with the narrowed condition of one branch. A pair is thus
two integers, and no region is made for it.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Interval, Membership, Region
from treespec.model.arrays import Floats, Ints, Mask
from treespec.model.conditions import anything
from treespec.model.floats import INF
from treespec.model.traversal import Branch, BranchMap, Destination, WideSplit, open_branches

# The most pairs that one batch can hold, and the most entries in its table of conditions.
_BATCH_SIZE = 2_000_000
_NOT_A_LEAF = -1


class ConditionArrays(NamedTuple):
    """Conditions as arrays of one length.

    Attributes:
        feature: A position in the overlay's features.
        first, last: The ends of an ``Interval``. On a category, ``first`` exceeds ``last``.
        values: Python integers, with a bit for each listed value of a category and one more for
            unlisted ones. None if no feature is a category.
    """

    feature: Ints
    first: Floats
    last: Floats
    missing: Mask
    values: NDArray[np.object_] | None

    def intersect(self, own: Ints, others: "ConditionArrays", theirs: Ints) -> "ConditionArrays":
        """Condition ``own[i]`` of these with condition ``theirs[i]`` of ``others``."""
        values = None
        if self.values is not None and others.values is not None:
            values = self.values[own] & others.values[theirs]
        return ConditionArrays(
            self.feature[own],
            np.maximum(self.first[own], others.first[theirs]),
            np.minimum(self.last[own], others.last[theirs]),
            self.missing[own] & others.missing[theirs],
            values,
        )


class UnfoldedTree:
    """A tree as the rows meet it: without unreachable nodes, and with narrowed conditions.

    Wide splits become nested groups. A node that several branches lead to comes once for each.

    Attributes:
        leaves: In pre-order, each leaf or None, as ``regions`` has the rows that reach it.
        conditions: For each node but the root, which has None, the branch to it.
        first_child, n_children: Shape (nodes,). A node's children are consecutive.
        leaf_number: Shape (nodes,); a position in ``leaves``, or -1.
    """

    def __init__(self, branches: BranchMap) -> None:
        self.leaves: list[Destination] = []
        self.regions: list[Region] = []
        self.conditions: list[Any] = [None]
        shapes: dict[int, tuple[int, int, int]] = {}
        pending: list[tuple[int, Destination | list[Branch], Region]] = [(0, 0, Region())]
        while pending:
            number, target, region = pending.pop()
            if not isinstance(target, list) and target not in branches:
                shapes[number] = 0, 0, len(self.leaves)
                self.leaves.append(target)
                self.regions.append(region)
                continue
            split = target if isinstance(target, list) else branches[target]
            children = list(zip(count(len(self.conditions)), _steps(split, region)))
            shapes[number] = len(self.conditions), len(children), _NOT_A_LEAF
            self.conditions += [condition for _, (condition, _, _) in children]
            pending += [(child, to, rows) for child, (_, to, rows) in reversed(children)]
        table = np.array([shapes[number] for number in range(len(shapes))])
        self.first_child, self.n_children, self.leaf_number = table.T.copy()


def _steps(split: list[Branch], region: Region) -> list[tuple[Condition, Any, Region]]:
    """One level down: each condition, the node or group that it leads to, and the rows there."""
    if not isinstance(split, WideSplit):
        return [(part, to, region.replace(part)) for part, to in open_branches(split, region)]
    allowed = region.on(split[0][0].feature)
    groups = ((allowed.intersect(hull), group) for hull, group in split.groups)
    return [(part, group, region) for part, group in groups if not part.is_empty]


class Pairs(NamedTuple):
    """Leaves that share a row, as positions in each ``UnfoldedTree``'s ``leaves``."""

    left: Ints
    right: Ints

    def take(self, positions: Any) -> "Pairs":
        return Pairs(self.left[positions], self.right[positions])


class BulkOverlay:
    """Lays two trees on the same ``features`` over each other.

    Attributes:
        left_conditions: For each feature the condition that takes everything, and then the
            conditions of the left tree's leaves.
    """

    def __init__(self, left: BranchMap, right: BranchMap, features: Sequence[Feature]) -> None:
        self.left, self.right, self.features = UnfoldedTree(left), UnfoldedTree(right), features
        self._position = {feature.name: position for position, feature in enumerate(features)}
        everything = [*map(anything, features)]
        self._branches = self._arrays([everything[0], *self.right.conditions[1:]])
        self.left_conditions = self._arrays(everything + _flattened(self.left.regions))
        self._left_starts = np.cumsum([len(features), *map(len, self.left.regions)])
        self._right_conditions = self._arrays(_flattened(self.right.regions))
        self._right_starts = np.cumsum([0, *map(len, self.right.regions)])
        self._missing_spans = np.array([f.missing_span or (INF, -INF) for f in features]).T
        self._has_missing_spans = any(feature.missing_span for feature in features)

    def batches(self) -> Iterator[Pairs]:
        """All the pairs, in the order of ``overlay``'s cells."""
        n_leaves = len(self.left.leaves)
        step = max(1, _BATCH_SIZE // max(len(self.right.leaves), len(self.features)))
        for start in range(0, n_leaves, step):
            yield self._pairs(start, min(start + step, n_leaves))

    def narrowings(self, pairs: Pairs) -> tuple[Ints, Ints, ConditionArrays]:
        """How the right leaves narrow the left ones, for some pairs of one batch, at least one.

        Returns:
            For each condition of each pair's right leaf: the position of the pair, the left leaf's
            condition on that feature as a position in ``left_conditions``, and what both allow.
        """
        start = int(pairs.left[0])
        table = self._condition_table(start, int(pairs.left[-1]) + 1)
        starts = self._right_starts[pairs.right]
        pair, theirs = _runs(starts, self._right_starts[pairs.right + 1] - starts)
        own = table[pairs.left[pair] - start, self._right_conditions.feature[theirs]]
        return pair, own, self.left_conditions.intersect(own, self._right_conditions, theirs)

    def _pairs(self, start: int, stop: int) -> Pairs:
        """The pairs of the left leaves from ``start`` up to ``stop``."""
        right, table = self.right, self._condition_table(start, stop)
        leaves: Ints = np.arange(stop - start)
        nodes: Ints = np.zeros(stop - start, np.int64)
        keys = []
        while len(nodes):
            has_arrived = right.leaf_number[nodes] != _NOT_A_LEAF
            keys.append(
                leaves[has_arrived] * len(right.leaves) + right.leaf_number[nodes[has_arrived]]
            )
            parent, nodes = _runs(right.first_child[nodes], right.n_children[nodes])
            leaves = leaves[parent]
            own = table[leaves, self._branches.feature[nodes]]
            meets = self._has_inputs(self.left_conditions.intersect(own, self._branches, nodes))
            leaves, nodes = leaves[meets], nodes[meets]
        leaves, right_leaves = np.divmod(np.sort(np.concatenate(keys)), len(right.leaves))
        return Pairs((leaves + start).astype(np.int32), right_leaves.astype(np.int32))

    def _condition_table(self, start: int, stop: int) -> Ints:
        """Shape (leaves, features): some left leaves' positions in ``left_conditions``."""
        table = np.tile(np.arange(len(self.features)), (stop - start, 1))
        starts = self._left_starts[start : stop + 1]
        leaf, own = _runs(starts[:-1], np.diff(starts))
        table[leaf, self.left_conditions.feature[own]] = own
        return table

    def _has_inputs(self, conditions: ConditionArrays) -> Mask:
        has_values = conditions.first <= conditions.last
        if self._has_missing_spans:
            low, high = self._missing_spans[:, conditions.feature]
            has_values &= (conditions.first < low) | (high < conditions.last)
        if conditions.values is not None:
            has_values |= conditions.values.astype(bool)
        return has_values | conditions.missing

    def _arrays(self, conditions: list[Condition]) -> ConditionArrays:
        values = None
        if any(feature.is_category for feature in self.features):
            values = np.array([*map(_value_bits, conditions)], object)
        return ConditionArrays(
            np.array([self._position[c.feature.name] for c in conditions], np.int64),
            np.array([c.first if isinstance(c, Interval) else INF for c in conditions], float),
            np.array([c.last if isinstance(c, Interval) else -INF for c in conditions], float),
            np.array([c.missing for c in conditions], bool),
            values,
        )


def _flattened(regions: list[Region]) -> list[Condition]:
    return [condition for region in regions for condition in region]


def _value_bits(condition: Condition) -> int:
    if not isinstance(condition, Membership):
        return 0
    if condition.unlisted and condition.feature.has_unlisted:
        return condition.mask | 1 << len(condition.feature.values)
    return condition.mask


def _runs(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Runs of consecutive integers, end to end: the run that each belongs to, and the integer."""
    run = np.repeat(np.arange(len(starts)), lengths)
    offsets = starts - (np.cumsum(lengths) - lengths)
    return run, offsets[run] + np.arange(len(run))
