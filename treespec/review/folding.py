"""Folding a split's branches together where one of them can do the other's work."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import NamedTuple

from treespec.model import Condition, Leaf, Model, Region, Split, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.conditions import anything
from treespec.model.overlay import overlay
from treespec.model.reshape import reshape
from treespec.model.traversal import (
    Destination,
    LazyBranches,
    has_chain,
    open_branches,
    reachable,
    with_ancestors,
)
from treespec.review.admitted import admitted_rows
from treespec.review.leaf_effects import distinct_leaves, effect_of
from treespec.review.pooling import pooled_leaf, weight_of

# A missing branch is an oversight and a null leaf a decision, so neither stands in for the other.
_NO_BRANCH = object()
# Trying every pair of branches would be quadratic in the values of a large category.
_MOST_LOOKALIKES = 8


class _Branch(NamedTuple):
    """``taken`` is ``written``, plus any unlisted values that follow missing ones here."""

    written: Condition
    taken: Condition
    child: int


class Folding:
    """Folds one tree from the bottom up.

    A branch folds into a sibling, its heir, if the heir's subtree would give each of the branch's
    rows a leaf like the one that it gets now.

    Args:
        key: Leaves are alike where this is equal.
        pool: Adds a leaf's counts to its heir's. Without it, no leaf or condition is rewritten: a
            split goes only where a single child can take all its rows.
        region: The rows that come to the root.
        suspects: If given, all other splits are known to be sound.

    Attributes:
        needless: The splits whose branches have all folded into one.
        unreachable: The nodes that no row reaches, though some reach their parents.
    """

    def __init__(
        self,
        tree: Tree,
        key: Callable[[Leaf], Hashable],
        pool: Callable[[Leaf, Leaf], Leaf] | None = None,
        region: Region | None = None,
        suspects: Iterable[int] | None = None,
    ) -> None:
        self._tree, self._key, self._pool, self._region = tree, key, pool, region or Region()
        self._branches = LazyBranches(tree)
        self._keys: dict[Destination, Hashable] = {None: _NO_BRANCH}
        self._splits: dict[int, Split] = {}
        self._leaves: dict[int, Leaf] = {}
        self.needless: set[int] = set()
        self.unreachable: list[int] = []
        suspects = set(self._suspects() if suspects is None else suspects)
        visits = reachable(self._branches, region, within=with_ancestors(tree, suspects))
        above_a_fold: set[int] = set()
        for node, rows in reversed(list(visits)):
            if node is None or not (node in suspects or node in above_a_fold):
                continue
            if pool is None:
                self._replace_by_a_child(node, rows)
            else:
                self._fold(node, rows)
            if node in self._splits or node in above_a_fold:
                above_a_fold.add(tree.parents[node])

    def tree(self) -> Tree:
        """The folded tree."""
        tree = self._tree
        if self._pool is None:
            return Tree.build(0, self._expand_heir, tree.output) if self._splits else tree
        if not (self._splits or has_chain(tree)):
            return tree
        return reshape(0, self._expand, tree.output, region=self._region, keep_null_leaves=True)

    def _suspects(self) -> Iterable[int]:
        tree = self._tree
        if tree.n_nodes == 1 or not suits_arrays(tree.n_nodes):
            return tree.split_indexes()
        from treespec.review.screening import suspect_splits

        leaves, choices = distinct_leaves(tree)
        code_of: dict[Hashable, int] = {}
        codes = [code_of.setdefault(self._key(leaf), len(code_of)) for leaf in leaves]
        return suspect_splits(tree, self._region, [codes[choice] for choice in choices])

    def _replace_by_a_child(self, node: int, region: Region) -> None:
        split, taken = self._tree.split(node), open_branches(self._branches[node], region)
        for heir in split.children:
            others = ((region.replace(part), child) for part, child in taken if child != heir)
            if all(self._heirs(rows, child, heir) is not None for rows, child in others):
                self.needless.add(node)
                self._set_split(node, Split((anything(split.feature),), (heir,)))
                return

    def _fold(self, node: int, region: Region) -> None:
        split = self._tree.split(node)
        allowed = region.on(split.feature)
        reached: list[_Branch] = []
        unreached: list[_Branch] = []
        taken = (condition for condition, _ in self._branches[node])
        for branch in map(_Branch, split.conditions, taken, split.children):
            (unreached if allowed.intersect(branch.taken).is_empty else reached).append(branch)
        self.unreachable += [branch.child for branch in unreached]
        kept = self._united(reached, region)
        if len(kept) == 1 < len(reached):
            self.needless.add(node)
        if len(kept) < max(2, len(split.children)):
            conditions, _, children = zip(*kept, *unreached, strict=True)
            self._set_split(node, Split(conditions, children))

    def _united(self, branches: list[_Branch], region: Region) -> list[_Branch]:
        """The branches, with each folded into an earlier one where it can be."""
        kept: list[_Branch] = []
        lookalikes: dict[Hashable, list[int]] = defaultdict(list)
        for branch in branches:
            child = branch.child
            is_leaf = self._tree.is_leaf(child)
            look = self._key_of(child) if is_leaf else self._split(child).conditions
            partners: Iterable[int] = range(len(kept))
            if kept and branch.written.takes_values:
                partners = dict.fromkeys([*lookalikes[look][-_MOST_LOOKALIKES:], len(kept) - 1])
            for position in partners:
                if (union := self._union(kept[position], branch, region)) is not None:
                    kept[position] = union
                    break
            else:
                lookalikes[look].append(len(kept))
                kept.append(branch)
        return kept

    def _union(self, one: _Branch, other: _Branch, region: Region) -> _Branch | None:
        assert self._pool is not None
        written, taken = one.written.join(other.written), one.taken.join(other.taken)
        if written is None or taken is None:
            return None
        for source, heir in ((other, one), (one, other)):
            rows = region.restrict(source.taken)
            if (
                rows is not None
                and (heirs := self._heirs(rows, source.child, heir.child)) is not None
            ):
                for old, new in heirs.items():
                    self._leaves[new] = self._pool(self._leaf(new), self._leaf(old))
                return _Branch(written, taken, heir.child)
        return None

    def _heirs(self, rows: Region, source: Destination, heir: int) -> dict[int, int] | None:
        """For each leaf that the rows reach below ``source``, one that they would reach below
        ``heir``. None if the two subtrees do not treat the rows alike."""
        heirs: dict[int, int] = {}
        for _, old, new in overlay(self._branches, self._branches, (rows, source, heir)):
            if self._key_of(old) != self._key_of(new):
                return None
            if old is not None and new is not None:
                is_divided = heirs.setdefault(old, new) != new
                if is_divided and self._pool is not None and weight_of(self._leaf(old)):
                    return None  # Its counts would have to be divided between two leaves.
        return heirs

    def _key_of(self, leaf: Destination) -> Hashable:
        if leaf is not None and leaf not in self._keys:
            self._keys[leaf] = self._key(self._tree.leaf(leaf))
        return self._keys[leaf]

    def _leaf(self, index: int) -> Leaf:
        return self._leaves.get(index) or self._tree.leaf(index)

    def _split(self, index: int) -> Split:
        return self._splits.get(index) or self._tree.split(index)

    def _set_split(self, index: int, split: Split) -> None:
        self._splits[index] = split
        self._branches[index] = split.destinations()

    def _expand(self, index: int) -> Leaf | list[tuple[Condition, int]]:
        if self._tree.is_leaf(index):
            return self._leaf(index)
        return list(zip(*self._split(index), strict=True))

    def _expand_heir(self, index: int) -> Leaf | list[tuple[Condition, int]]:
        while index in self.needless:
            (index,) = self._splits[index].children
        return self._expand(index)


def fold(
    model: Model, tree: Tree, keep_probabilities: bool, suspects: Iterable[int] | None = None
) -> Folding:
    """Fold a model's tree where branches decide alike. With ``keep_probabilities``, and always in
    an ensemble, they must also give the same scores."""
    keep_scores = keep_probabilities or model.combine is not None

    def key(leaf: Leaf) -> Hashable:
        decision, scores = effect_of(model, leaf)
        return (decision, scores) if keep_scores else decision

    pool = partial(pooled_leaf, model, keep_scores=keep_scores)
    return Folding(tree, key, pool, admitted_rows(model), suspects)
