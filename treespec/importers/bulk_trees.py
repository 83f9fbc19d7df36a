"""``source_trees.read_by_node`` for many trees at once, by way of arrays.

It gives the same trees many times as fast, but takes only those that just cut numbers. They make
up nearly every large model.
"""

import sys
from collections.abc import Sequence
from functools import cache

import numpy as np

from treespec.importers.arithmetic import cut_before
from treespec.importers.builder import LEFT, RIGHT, Builder
from treespec.importers.columns import REFUSED, Numbers
from treespec.importers.source_trees import SourceTree
from treespec.jit import Kernel
from treespec.model import Tree
from treespec.model.arrays import Branches, Floats, Forest, Ints, Leaves
from treespec.model.float_arrays import above, cuts_at

_NEITHER = -1
_STEPS_FOR_A_NODE = 20
# Loading numba takes as long as plain Python needs for about this many nodes.
_NODES_WORTH_NUMBA = 300_000
# Turning fewer leaves than this into arrays costs more than it saves.
_FEWEST_LEAF_OBJECTS = 16


def read_in_bulk(builder: Builder, sources: Sequence[SourceTree]) -> list[Tree | None]:
    """None stands for a tree that is left to ``read_by_node``: one that tests a category, has a
    branch that no row can reach, or is too small to gain."""
    reader = _BulkReader(builder, sum(len(source.left) for source in sources))
    return [reader.tree(source) if _suits_bulk(source) else None for source in sources]


def _suits_bulk(source: SourceTree) -> bool:
    is_small = isinstance(source.leaves, list) and len(source.leaves) < _FEWEST_LEAF_OBJECTS
    return not (is_small or source.categories)


class _BulkReader:
    def __init__(self, builder: Builder, n_nodes: int) -> None:
        self._features, self._columns = list(builder.features.values()), builder.columns
        position_of = {name: position for position, name in enumerate(builder.features)}
        self._feature = np.array([position_of[column.name] for column in self._columns], np.int64)
        has_own_feature = np.bincount(self._feature, minlength=1)[self._feature] == 1
        self._is_plain = has_own_feature & [
            isinstance(column, Numbers)
            and not (column.holes or builder.features[column.name].missing_range)
            for column in self._columns
        ]
        self._is_float32 = np.array([column.float32 for column in self._columns], bool)
        self._is_changed = np.array(
            [
                isinstance(c, Numbers) and (bool(c.steps) or c.missing_cell is not None)
                for c in self._columns
            ]
        )
        self._cut_before = cache(cut_before)  # A model's trees share many of their cuts.
        self._may_compile = n_nodes >= _NODES_WORTH_NUMBA or "numba" in sys.modules
        if self._may_compile:
            _merge_chains.expect(_STEPS_FOR_A_NODE * n_nodes)

    def tree(self, source: SourceTree) -> Tree | None:
        links = np.array([source.left, source.right], np.int64)
        is_leaf = links[LEFT] < 0
        size, splits = len(is_leaf), np.flatnonzero(~is_leaf)
        columns = np.asarray(source.column)[splits]
        is_a_tree = np.array_equal(np.sort(links[:, splits], axis=None), np.arange(1, size))
        if not (is_a_tree and self._is_plain[columns].all()):
            return None
        feature, missing_side = np.full((2, size), _NEITHER)
        cut = np.zeros(size)
        feature[splits] = self._feature[columns]
        cut[splits], missing_side[splits] = self._in_raw_units(source, splits, columns)
        work, bounds = np.zeros((5, size), np.int64), np.zeros((2, size))
        merge = _merge_chains.plain
        if self._may_compile:
            merge = _merge_chains.sized(_STEPS_FOR_A_NODE * size)
        if (count := merge(links, feature, cut, missing_side, work, bounds)) < 0:
            return None
        parent, depth, takes_missing, order, _ = work
        order = order[:count]
        first = np.where(bounds[0] == -np.inf, -np.inf, above(bounds[0]))[order]
        tested, last = feature[parent[order]], bounds[1][order]
        tested[0], first[0], last[0] = -1, 0.0, 0.0
        branches = Branches.on_numbers(
            self._features, tested, first, last, takes_missing[order] > 0
        )
        leaves = Leaves.of(source.leaves) if isinstance(source.leaves, list) else source.leaves
        leaves = leaves.take((np.cumsum(is_leaf) - 1)[order[is_leaf[order]]])
        return Forest.from_depths(depth[order], branches, leaves).trees([source.output])[0]

    def _in_raw_units(self, source: SourceTree, splits: Ints, columns: Ints) -> tuple[Floats, Ints]:
        """Each split's cut on the raw column, and the side to which a missing value goes."""
        thresholds = np.asarray(source.threshold, float)[splits]
        cuts = cuts_at(thresholds, source.inclusive, self._is_float32[columns])
        sides = np.where(np.asarray(source.missing_goes_left)[splits], LEFT, RIGHT)
        for index in np.unique(columns[self._is_changed[columns]]).tolist():
            column, own = self._columns[index], columns == index
            assert isinstance(column, Numbers)
            if column.missing_cell is REFUSED:
                sides[own] = _NEITHER
            elif column.missing_cell is not None:
                sides[own] = np.where(column.missing_cell <= cuts[own], LEFT, RIGHT)
            if column.steps:
                distinct, choices = np.unique(cuts[own], return_inverse=True)
                raw = [self._cut_before(column.steps, cut) for cut in distinct.tolist()]
                cuts[own] = np.array(raw)[choices]
        return cuts, sides


@Kernel
def _merge_chains(
    links: Ints, feature: Ints, cut: Floats, missing_side: Ints, work: Ints, bounds: Floats
) -> int:
    """List the nodes in pre-order, leaving out each split that tests its parent's feature: its
    branches become its parent's.

    Such a chain's branches take the numbers between neighbouring cuts. The rules for missing
    values are those of ``reshape``:

    - They go where the chain sends them. If none can arrive, they are put on its first branch,
      while a split that is in no chain keeps what its source says.
    - A cut beyond all the numbers that arrive, such as one at infinity, only separates them from
      missing values. In a chain, or at infinity, the branch for missing values then takes no
      numbers, and is the last of its split.

    Args:
        links: Shape (2, nodes): the left and right children.
        feature, cut, missing_side: Shape (nodes,). A leaf's feature is -1.
        work: Shape (5, nodes), filled with each node's parent, its new depth, and whether its
            branch takes missing values; then the list; then working memory.
        bounds: Shape (2, nodes), filled with the cuts below and above each node's branch.

    Returns:
        The number of nodes listed, or -1 if nothing can reach one side of some cut.
    """
    parent, depth, takes_missing, order, stack = work[0], work[1], work[2], work[3], work[4]
    n_listed, n_waiting = 0, 1
    while n_waiting:
        n_waiting -= 1
        node = stack[n_waiting]
        tested = feature[node]
        continues = node > 0 and tested == feature[parent[node]]
        if not continues:
            order[n_listed] = node
            n_listed += 1
        if tested < 0:
            continue
        floor, ceiling, missing_arrives, below = -np.inf, np.inf, True, node
        while below > 0:
            ancestor = parent[below]
            if feature[ancestor] == tested:
                side = LEFT if below == links[LEFT, ancestor] else RIGHT
                if side == LEFT:
                    ceiling = min(ceiling, cut[ancestor])
                else:
                    floor = max(floor, cut[ancestor])
                missing_arrives = missing_arrives and missing_side[ancestor] == side
            below = ancestor
        missing_alone = _NEITHER  # The side that only missing values reach.
        if not floor < cut[node] < ceiling:
            missing_alone = LEFT if cut[node] <= floor else RIGHT
            is_reached = missing_arrives and missing_side[node] == missing_alone
            if not (is_reached and floor < ceiling and cut[node] > -np.inf):
                return -1
        left, right = links[LEFT, node], links[RIGHT, node]
        missing_goes = missing_side[node]
        is_chain = continues or feature[left] == tested or feature[right] == tested
        if is_chain and not missing_arrives and missing_goes != _NEITHER:
            missing_goes = LEFT if not continues or takes_missing[node] else _NEITHER
        low = bounds[0, node] if continues else -np.inf
        high = bounds[1, node] if continues else np.inf
        bounds[0, left], bounds[1, left] = low, cut[node]
        bounds[0, right], bounds[1, right] = cut[node], high
        if not is_chain and cut[node] < np.inf:
            missing_alone = _NEITHER
        if missing_alone != _NEITHER:
            empty, whole_range = (left, right) if missing_alone == LEFT else (right, left)
            bounds[0, empty], bounds[1, empty] = np.inf, -np.inf
            bounds[0, whole_range], bounds[1, whole_range] = low, high
        for side in (RIGHT, LEFT):
            child = links[side, node]
            parent[child], takes_missing[child] = node, missing_goes == side
            depth[child] = depth[node] if continues else depth[node] + 1
            slot = n_waiting
            if side == missing_alone:
                # It waits beneath the other branches of its chain, which are at its own depth.
                while slot and depth[stack[slot - 1]] == depth[child]:
                    stack[slot] = stack[slot - 1]
                    slot -= 1
            stack[slot] = child
            n_waiting += 1
    return n_listed
