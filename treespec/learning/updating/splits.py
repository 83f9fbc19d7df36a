"""Changing a tree's splits only where the data shows a real gain.

From the leaves up, each subtree meets two challengers: itself with its threshold moved, and a
subtree newly grown on its rows. Small repairs come first, so a large one must beat them all.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.fitting import pruned_tree
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.structures import Floats
from treespec.learning.settings import Settings
from treespec.learning.thresholds import between
from treespec.learning.updating.adapting import columns_of
from treespec.learning.updating.leaves import recounted
from treespec.learning.validation import cross_validate
from treespec.model import ClassLeaf, Condition, Feature, Interval, Leaf, Split, Tree, ValueLeaf
from treespec.model.floats import INF, cut_at
from treespec.model.traversal import BranchMap, branches_of, cuts_of
from treespec.prediction.routing import Rows, routed
from treespec.review.rounding import moved_branches

# How many standard errors a gain must exceed. On rows that the challenger has not seen, this is
# a one-sided test at 5%; on the very rows that chose a threshold, it takes more.
_HELD_OUT_ERRORS, _SEEN_ERRORS = 1.645, 3.0
_FOLDS = 5

_Handle = tuple[Tree, int]


class Revision:
    """``pinned`` leaves, and the splits above them, stay as they are."""

    def __init__(
        self, tree: Tree, data: Dataset, settings: Settings, pinned: Collection[int], threads: int
    ) -> None:
        self._old, self._branches = tree, branches_of(tree)
        self._data, self._columns = data, columns_of(data)
        self._settings, self._threads = settings, threads
        self._weights = np.ones(len(data)) if data.weights is None else data.weights
        pruning = replace(settings, algorithm="cart", prune="auto")
        # What a leaf must save in loss to be worth having, as ``fit`` would choose it.
        self._ccp_alpha = (
            cross_validate(data, pruning, threads).ccp_alpha or 0.0
        ) * self._weights.sum()
        # A tree from few rows is that much less certain, and takes that much less proof to unseat.
        self._standing = math.sqrt(_fraction_seen(tree, len(data)))
        order = shuffled(data, settings.seed)
        self._unrevised = np.zeros(len(data))
        self._unrevised[order] = self._losses(
            recounted(tree, data, pinned), self._branches, 0, order
        )
        self._present = self._unrevised.copy()
        self._changes: dict[int, Tree | Split] = {}
        self._revise(order, set(pinned))

    def tree(self) -> Tree:
        def expand(handle: _Handle) -> Leaf | list[tuple[Condition, _Handle]]:
            tree, index = handle
            node = tree.nodes[index]
            if tree is self._old and (change := self._changes.get(index)) is not None:
                tree, node = (
                    (change, change.nodes[0]) if isinstance(change, Tree) else (tree, change)
                )
            if not isinstance(node, Split):
                return node
            branches = (
                zip(*node, strict=True) if tree is self._old else moved_branches(node, _writable)
            )
            return [(condition, (tree, child)) for condition, child in branches]

        return Tree.build((self._old, 0), expand)

    def _revise(self, order: Rows, pinned: set[int]) -> None:
        nodes, rows_at = self._old.nodes, dict(routed(self._branches, self._columns, order))
        stops = self._old.stops
        had, has = [1] * len(nodes), [1] * len(nodes)  # Its leaves before and now.
        n_leaves = self._old.n_leaves
        for index, node in reversed([*enumerate(nodes)]):
            if isinstance(node, Split):
                had[index], has[index] = (sum(n[c] for c in node.children) for n in (had, has))
                if not pinned.isdisjoint(node.children):
                    pinned.add(index)
            rows, before = rows_at.get(index), has[index]
            if rows is None or index in pinned or not _could_be_real(self._unrevised[rows]):
                continue
            if self._move_threshold(index, stops[index], rows, has[index] - had[index]):
                has[index] = had[index]
            limit = self._settings.max_leaves
            room = None if limit is None else max(has[index], limit - n_leaves + before)
            has[index] = self._regrow(index, rows, room, had[index] - 1) or has[index]
            n_leaves += has[index] - before

    def _move_threshold(self, index: int, stop: int, rows: Rows, added_leaves: int) -> bool:
        """Move a split's one threshold, in node of the changes below it, if that does as well."""
        split = self._old.nodes[index]
        if not isinstance(split, Split) or len(split.conditions) != 2:
            return False
        low, high = split.conditions
        if not isinstance(low, Interval) or not high.takes_values:
            return False
        # Past a threshold further down, a branch would become unreachable.
        name, below = low.feature.name, range(index, stop)
        inner = cuts_of([{i: self._branches[i] for i in below if i in self._branches}]).get(
            name, []
        )
        floor = max((cut for cut in inner if cut < low.last), default=-INF)
        ceiling = min((cut for cut in inner if cut > low.last), default=INF)
        cells = self._columns[name][rows].astype(np.float64)
        free = np.flatnonzero((floor < cells) & (cells <= ceiling))
        free = free[np.argsort(cells[free], kind="stable")]
        values = cells[free]
        if not len(steps := np.flatnonzero(values[:-1] < values[1:])):
            return False
        left, right = (
            self._losses(self._old, self._branches, c, rows[free]) for c in split.children
        )
        best = steps[np.cumsum(left - right)[steps].argmin()]
        losses = self._unrevised[rows]
        losses[free] = np.where(values <= values[best], left, right)
        is_better = losses.sum() <= self._present[rows].sum() + self._ccp_alpha * added_leaves
        if not is_better or not _is_real(
            self._unrevised[rows] - losses, self._ccp_alpha, _SEEN_ERRORS
        ):
            return False
        cut = _writable(low.feature, float(between(values[[best]], values[[best + 1]])[0]))
        branches = moved_branches(split, lambda _, old: cut if old == low.last else old)
        self._changes = {i: change for i, change in self._changes.items() if i not in below}
        self._changes[index] = Split(*zip(*branches, strict=True))
        self._present[rows] = losses
        return True

    def _regrow(self, index: int, rows: Rows, room: int | None, lost_splits: int) -> int | None:
        """Put a new subtree here, and give its number of leaves, if it wins on held-out rows."""
        present = self._present[rows]
        depth = replace(self._settings, max_leaves=None).depth_limit - self._old.depths[index]
        if depth < 1 or room == 1 or not _could_be_real(present):
            return None
        settings = replace(self._settings, max_depth=depth, max_leaves=room)
        ccp_alpha = self._ccp_alpha / self._weights[rows].sum()

        def grown(training: Rows, tested: Rows) -> tuple[Tree, Floats]:
            tree = pruned_tree(self._data, settings, ccp_alpha, np.sort(training), self._threads)
            return tree, self._losses(tree, branches_of(tree), 0, tested)

        challenger, losses = grown(rows, rows)
        # People must review each split that goes and each that comes, so more need more proof.
        cost = self._ccp_alpha * lost_splits * self._standing
        errors = math.sqrt(_HELD_OUT_ERRORS**2 + math.log(max(1, challenger.n_leaves - 1)))
        errors *= self._standing
        if not _is_real(present - losses, cost, errors):
            return None
        held_out = np.empty(len(rows))
        for fold in range(_FOLDS):
            held_out[fold::_FOLDS] = grown(*k_fold_split(rows, _FOLDS, fold))[1]
        if not _is_real(present - held_out, cost, errors):
            return None
        self._changes[index], self._present[rows] = challenger, losses
        return challenger.n_leaves

    def _losses(self, tree: Tree, branches: BranchMap, start: int, rows: Rows) -> Floats:
        """What each row costs in a subtree: its weight if it is wrong, or its squared error."""
        data, (centre, unit) = self._data, self._data.target_scale
        columns = {name: self._columns[name][rows] for name in tree.features}
        predictions = np.full(len(rows), np.nan)
        for node, positions in routed(branches, columns, np.arange(len(rows)), start):
            if node is not None and isinstance(leaf := tree.nodes[node], ClassLeaf | ValueLeaf):
                predictions[positions] = (
                    data.classes.index(leaf.predict) if data.classes else leaf.predict
                )
        if data.classes is not None:
            return np.asarray(self._weights[rows] * (predictions != data.targets[rows]), np.float64)
        errors = np.nan_to_num((predictions - centre) / unit) - data.scaled_targets[rows]
        return np.asarray(self._weights[rows] * errors**2)


def _fraction_seen(tree: Tree, n_rows: int) -> float:
    """The tree's training rows as a share of the new ones. A tree without counts has seen all."""
    counts = [leaf.n_rows for _, leaf in tree.leaves()]
    return 1.0 if None in counts else min(1.0, sum(filter(None, counts)) / n_rows or 1.0)


def _is_real(gains: Floats, cost: float, errors: float) -> bool:
    """A paired test: whether the rows' gains, less the cost, exceed so many standard errors."""
    return bool(gains.sum() - cost > errors * np.sqrt(np.square(gains).sum()))


def _could_be_real(losses: Floats) -> bool:
    """Even a flawless challenger needs enough losses to win back."""
    return _is_real(losses, 0.0, _HELD_OUT_ERRORS)


def _writable(feature: Feature, cut: float) -> float:
    """The cut as a spec can hold it, which for a float32 feature is between two float32s."""
    return cut_at(cut, True, feature.is_float32)
