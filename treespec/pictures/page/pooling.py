"""Keeps the outcomes of a table's single rows off the page.

The mean of a leaf with one row is that row's target. Hiding it is not enough, since it follows
from the parent's figure and the sibling's. So a small leaf is pooled with its nearest neighbours,
and an outcome is given only for sets of leaves that take each pool whole or not at all.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from treespec.model import Tree
from treespec.rule_lists.leaf_totals import LeafTotals

# With only two rows, anyone who knows one's outcome could work out the other's.
FEWEST_ROWS = 3


class Pools:
    """Leaves go by their numbers, from 1.

    Attributes:
        groups: The leaves of each pool that has several, in order.
    """

    def __init__(self, tree: Tree, totals: LeafTotals) -> None:
        self._tree, self._known = tree, totals.known
        self._nodes = [-1, *tree.leaf_indexes()]
        self.groups = sorted(sorted(pool) for pool in self._all_pools() if len(pool) > 1)
        self._group_of = {leaf: k for k, group in enumerate(self.groups) for leaf in group}

    def may_show(self, leaves: Iterable[int]) -> bool:
        """Whether the outcomes of these leaves together give no row away."""
        leaves = list(leaves)
        taken = Counter(self._group_of[leaf] for leaf in leaves if leaf in self._group_of)
        is_whole = all(count == len(self.groups[group]) for group, count in taken.items())
        return is_whole and not 0 < self._size(leaves) < FEWEST_ROWS

    def withheld_nodes(self) -> set[int]:
        """The nodes that have only part of some pool below them, or too few rows."""
        tree, withheld = self._tree, set()
        if not self.may_show(range(1, tree.n_leaves + 1)):
            return set(range(tree.n_nodes))
        for group in self.groups:
            first, last = self._nodes[group[0]], self._nodes[group[-1]]
            for leaf in group:
                node = self._nodes[leaf]
                while node > first or tree.stops[node] <= last:
                    withheld.add(node)
                    node = tree.parents[node]
        return withheld

    def merged(self, totals: LeafTotals) -> LeafTotals:
        """The totals with all of each pool's in its first leaf."""
        rows, known = list(totals.rows), list(totals.known)
        sums: list[Any] = list(totals.sums or [()] * len(rows))
        for first, *others in self.groups:
            for leaf in others:
                rows[first] += rows[leaf]
                known[first] += known[leaf]
                sums[first] = [a + b for a, b in zip(sums[first], sums[leaf], strict=True)]
                rows[leaf], known[leaf], sums[leaf] = 0, 0, [0] * len(sums[leaf])
        return totals._replace(rows=rows, known=known, sums=totals.sums and sums)

    def _size(self, leaves: Iterable[int]) -> float:
        return sum(self._known[leaf] for leaf in leaves)

    def _all_pools(self) -> list[list[int]]:
        """From the leaves up, small leaves gather until they have enough rows, or meet a pool that
        has. They then join the smallest one below that split."""
        tree = self._tree
        pools: list[list[int]] = []
        waiting: list[list[int]] = [[] for _ in range(tree.n_nodes)]
        candidates: list[list[list[int]]] = [[] for _ in range(tree.n_nodes)]
        for leaf, node in enumerate(self._nodes):
            if leaf and self._known[leaf]:
                waiting[node].append(leaf)
        for node in reversed(range(tree.n_nodes)):
            if self._size(waiting[node]) >= FEWEST_ROWS:
                pools.append(waiting[node])
                candidates[node].append(waiting[node])
                waiting[node] = []
            smallest = min(candidates[node], key=self._size, default=None)
            if smallest is not None:
                smallest += waiting[node]
                if node:
                    candidates[tree.parents[node]].append(smallest)
            elif node:
                waiting[tree.parents[node]] += waiting[node]
            else:
                pools.append(waiting[node])
        return pools
