"""Walks down one tree on arrays, for many nodes or rows at once.

They follow plain splits only: a few branches that each take some numbers, on a feature without a
``missing_range``. Whatever depends on another kind of split is left for ``traversal`` to settle.
"""

from collections.abc import Callable

import numpy as np

from treespec.model import Interval, Region, Tree
from treespec.model.arrays import Floats, Forest, Ints, Mask
from treespec.model.traversal import splits_without_missing

UNKNOWN = -1
# Rows try a split's branches one after another.
_MOST_BRANCHES = 16


class NumberBounds:
    """The numbers that can reach each node of a tree, starting from a region.

    The branch to a node bounds one feature, and the bound holds for the node's subtree, which is a
    run of indexes. So each feature's bound changes only where such a run starts or stops. These
    points are kept in one sorted array, which takes memory by the node and not by nodes x features.

    Attributes:
        forest: The tree as arrays.
        first, last, takes_missing: Shape (nodes,); the branch to each node, narrowed by its path.
        is_plain: Shape (nodes,); whether the node is a plain split.
    """

    def __init__(self, tree: Tree, region: Region) -> None:
        features = list(tree.features.values())
        self.forest = forest = Forest.of([tree], features)
        branches, self._is_leaf = forest.branches, forest.is_leaf
        allowed = [region.on(feature) for feature in features]
        self._least = np.array([c.first if isinstance(c, Interval) else 0.0 for c in allowed])
        most = np.array([c.last if isinstance(c, Interval) else 0.0 for c in allowed])
        self.first = np.maximum(branches.first, self._least[branches.feature])
        self.last = np.minimum(branches.last, most[branches.feature])
        allows_missing = np.array([condition.missing for condition in allowed])
        self.takes_missing = branches.takes_missing & allows_missing[branches.feature]
        previous = self._previous_on_feature()
        nodes = np.flatnonzero(previous > 0)
        above = previous[nodes]
        while len(nodes):
            self.first[nodes] = np.maximum(self.first[nodes], branches.first[above])
            self.last[nodes] = np.minimum(self.last[nodes], branches.last[above])
            self.takes_missing[nodes] &= branches.takes_missing[above]
            above = previous[above]
            nodes, above = nodes[above > 0], above[above > 0]
        self._index_changes(previous)

        is_number = np.array([f.is_plain_number for f in features])
        is_odd = ~is_number[branches.feature] | (branches.first > branches.last)
        n_branches = np.bincount(forest.parent[1:], minlength=tree.n_nodes)
        self.is_plain = (n_branches >= 2) & (n_branches <= _MOST_BRANCHES)
        self.is_plain[forest.parent[1:][is_odd[1:]]] = False

    def _previous_on_feature(self) -> Ints:
        """For each node, the nearest one above whose branch is on the same feature, or else 0."""
        parent, feature = self.forest.parent, self.forest.branches.feature
        previous = np.zeros(len(parent), np.int64)
        nodes = np.flatnonzero(parent > 0)
        above = parent[nodes]
        while len(nodes):
            is_same = feature[above] == feature[nodes]
            previous[nodes[is_same]] = above[is_same]
            above = parent[above]
            goes_on = ~is_same & (above > 0)
            nodes, above = nodes[goes_on], above[goes_on]
        return previous

    def _index_changes(self, previous: Ints) -> None:
        forest = self.forest
        nodes = np.arange(len(previous) - 1, 0, -1)
        feature = forest.branches.feature[nodes]
        # Where points coincide the last counts: runs stop from the deepest up, and then one starts.
        keys = np.concatenate([self._key(feature, forest.stop[nodes]), self._key(feature, nodes)])
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self._bounding = np.append(0, np.concatenate([previous[nodes], nodes])[order])

    def _key(self, feature: Ints, node: Ints) -> Ints:
        return np.asarray(feature.astype(np.int64) * (len(self._is_leaf) + 1) + node)

    def at_or_below(self, is_marked: Mask) -> Mask:
        """Shape (nodes,): whether each node, or one above it other than the root, is marked."""
        marked = np.flatnonzero(is_marked[1:]) + 1
        size = len(is_marked)
        entered = np.bincount(marked, minlength=size)
        left = np.bincount(self.forest.stop[marked], minlength=size + 1)[:size]
        return np.asarray(np.cumsum(entered - left) > 0)

    def lowest(self, nodes: Ints, features: Ints) -> Floats:
        """The lowest number that ``features[i]`` can have at ``nodes[i]``."""
        bounding = self._bounding[self._keys.searchsorted(self._key(features, nodes), "right")]
        return np.where(bounding > 0, self.first[bounding], self._least[features])

    def route(self, starts: Ints, values: Callable[[Ints, Ints], Floats]) -> Ints:
        """Send row i down from node ``starts[i]``.

        Args:
            values: Given some rows and a feature for each, their numbers. None may be missing.

        Returns:
            Each row's leaf, or UNKNOWN where it meets a split that is not plain.
        """
        branches, stop = self.forest.branches, self.forest.stop
        nodes = starts.copy()
        rows = np.flatnonzero(self.is_plain[nodes])
        while len(rows):
            child = nodes[rows] + 1
            numbers = values(rows, branches.feature[child])
            while len(beyond := np.flatnonzero(numbers > branches.last[child])):
                child[beyond] = stop[child[beyond]]
            nodes[rows] = child
            rows = rows[self.is_plain[child]]
        return np.where(self._is_leaf[nodes], nodes, UNKNOWN)


def reachable_nodes(tree: Tree, region: Region) -> list[int] | None:
    """The nodes that ``traversal.reachable`` gives; None unless every split is plain and has a
    branch for missing values."""
    if tree.n_nodes == 1 or splits_without_missing(tree):
        return None
    bounds = NumberBounds(tree, region)
    if not np.all(bounds.is_plain | bounds.forest.is_leaf):
        return None
    is_empty = (bounds.first > bounds.last) & ~bounds.takes_missing
    return [*np.flatnonzero(~bounds.at_or_below(is_empty)).tolist()]
