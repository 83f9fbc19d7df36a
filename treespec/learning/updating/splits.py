"""Changing a tree's splits only where the data shows a real gain.

From the leaves up, each subtree meets two challengers: itself with its threshold moved, and a
subtree newly grown on its rows. Small repairs come first, so a large one must beat them all.
"""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from treespec.learning.assembly import assemble
from treespec.learning.dataset import Dataset
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.structures import Floats
from treespec.learning.grower.walks import Mask
from treespec.learning.growing import GrownTree, grow
from treespec.learning.pruning import prune_at_alpha, within_limits
from treespec.learning.settings import Settings
from treespec.learning.thresholds import between
from treespec.learning.updating.adapting import columns_of
from treespec.learning.validation import cross_validate, pruned_predictions
from treespec.model import ClassLeaf, Condition, Feature, Interval, Leaf, Split, Tree, ValueLeaf
from treespec.model.floats import INF, cut_at
from treespec.model.traversal import Destination, branches_of, cuts_of
from treespec.model.tree import Node
from treespec.prediction.routing import Rows, routed
from treespec.review.rounding import moved_branches

# How many standard errors a gain must exceed. On rows that the challenger has not seen, this is
# a one-sided test at 5%; on the very rows that chose a threshold, it takes more.
_HELD_OUT_ERRORS, _SEEN_ERRORS = 1.645, 3.0
_FOLDS = 5

_Handle = tuple[list[Node], int]


class Revision:
    """The changes to ``tree`` that the data supports.

    Args:
        counted: The same tree with its leaves recounted on ``data``.
        pinned: The leaves that stay as they are, with the splits above them.
    """

    def __init__(
        self,
        tree: Tree,
        counted: Tree,
        data: Dataset,
        settings: Settings,
        pinned: Collection[int],
        threads: int,
    ) -> None:
        self._old, self._nodes = tree, list(tree.nodes)
        self._predictor = _Predictor(tree, data)
        self._branches = self._predictor.branches
        self._data, self._columns = data, columns_of(data)
        self._settings, self._threads = settings, threads
        self._weights = np.ones(len(data)) if data.weights is None else data.weights
        pruning = replace(settings, algorithm="cart", prune="auto")
        # What a leaf must save in loss to be worth having, as ``fit`` would choose it.
        self._leaf_cost = (
            cross_validate(data, pruning, threads).ccp_alpha or 0.0
        ) * self._weights.sum()
        # A tree from few rows is that much less certain, and takes that much less proof to unseat.
        self._standing = math.sqrt(_fraction_seen(tree, len(data)))
        order = shuffled(data, settings.seed)
        # Each row's loss in the old tree, and then in the tree with the changes so far.
        self._unrevised = np.zeros(len(data))
        self._unrevised[order] = self._subtree_losses(_Predictor(counted, data), 0, order)
        self._present = self._unrevised.copy()
        self._changes: dict[int, Tree | Split] = {}
        self._revise(order, set(pinned))

    def tree(self) -> Tree:
        """The revised tree, whose leaves need recounting; or the old one itself if nothing
        changes."""
        if not self._changes:
            return self._old

        def expand(handle: _Handle) -> Leaf | list[tuple[Condition, _Handle]]:
            nodes, index = handle
            node = nodes[index]
            change = self._changes.get(index) if nodes is self._nodes else None
            if isinstance(change, Tree):
                nodes = list(change.nodes)
                node = nodes[0]
            elif change is not None:
                node = change
            if not isinstance(node, Split):
                return node
            is_old = nodes is self._nodes
            branches = zip(*node, strict=True) if is_old else moved_branches(node, _writable)
            return [(condition, (nodes, child)) for condition, child in branches]

        return Tree.build((self._nodes, 0), expand)

    def _revise(self, order: Rows, pinned: set[int]) -> None:
        """Challenge each subtree, children before parents. ``order`` is all the rows, shuffled."""
        nodes, rows_at = self._nodes, dict(routed(self._branches, self._columns, order))
        stops = self._old.stops
        old_leaves, new_leaves = [1] * len(nodes), [1] * len(nodes)  # Below each node.
        n_leaves = self._old.n_leaves
        for index, node in reversed([*enumerate(nodes)]):
            if isinstance(node, Split):
                old_leaves[index], new_leaves[index] = (
                    sum(n[c] for c in node.children) for n in (old_leaves, new_leaves)
                )
                if not pinned.isdisjoint(node.children):
                    pinned.add(index)
            rows, before = rows_at.get(index), new_leaves[index]
            if rows is None or index in pinned or not _could_be_real(self._unrevised[rows]):
                continue
            if self._move_threshold(
                index, stops[index], rows, new_leaves[index] - old_leaves[index]
            ):
                new_leaves[index] = old_leaves[index]
            limit = self._settings.max_leaves
            room = None if limit is None else max(new_leaves[index], limit - n_leaves + before)
            new_leaves[index] = (
                self._regrow(index, rows, room, old_leaves[index] - 1) or new_leaves[index]
            )
            n_leaves += new_leaves[index] - before

    def _move_threshold(self, index: int, stop: int, rows: Rows, added_leaves: int) -> bool:
        """Move a split's one threshold, instead of the changes below it, if that does as well.

        Args:
            index, stop: The split, and the node after its subtree.
            added_leaves: How many leaves the changes below it have added.
        """
        split = self._nodes[index]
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
        left, right = (self._subtree_losses(self._predictor, c, rows[free]) for c in split.children)
        best = steps[np.cumsum(left - right)[steps].argmin()]
        losses = self._unrevised[rows]
        losses[free] = np.where(values <= values[best], left, right)
        is_better = losses.sum() <= self._present[rows].sum() + self._leaf_cost * added_leaves
        if not is_better or not _is_real(
            self._unrevised[rows] - losses, self._leaf_cost, _SEEN_ERRORS
        ):
            return False
        cut = _writable(low.feature, float(between(values[[best]], values[[best + 1]])[0]))
        branches = moved_branches(split, lambda _, old: cut if old == low.last else old)
        self._changes = {i: change for i, change in self._changes.items() if i not in below}
        self._changes[index] = Split(*zip(*branches, strict=True))
        self._present[rows] = losses
        return True

    def _regrow(self, index: int, rows: Rows, room: int | None, lost_splits: int) -> int | None:
        """Put a new subtree here, and give its number of leaves, if it wins on held-out rows.

        Args:
            rows: The rows that reach the node, in shuffled order.
            room: The most leaves that the subtree may have.
            lost_splits: How many of the old tree's splits it would replace.
        """
        data, present = self._data, self._present[rows]
        depth = replace(self._settings, max_leaves=None).depth_limit - self._old.depths[index]
        if depth < 1 or room == 1 or not _could_be_real(present):
            return None
        settings = replace(self._settings, max_depth=depth, max_leaves=room)
        ccp_alpha = self._leaf_cost / self._weights[rows].sum()

        def grown(training: Rows) -> tuple[GrownTree, Mask]:
            tree = grow(data, settings, training, self._threads)
            return tree, prune_at_alpha(tree, within_limits(tree, settings), ccp_alpha)

        tree, splits = grown(np.sort(rows))
        n_leaves = 1 + int((tree.n_branches[splits] - 1).sum())
        # People must review each split that goes and each that comes, so more need more proof.
        cost = self._leaf_cost * lost_splits * self._standing
        errors = math.sqrt(_HELD_OUT_ERRORS**2 + math.log(max(1, n_leaves - 1))) * self._standing
        predictions = pruned_predictions(tree, splits, settings, rows)
        if not _is_real(present - self._losses(predictions, rows), cost, errors):
            return None
        for fold in range(_FOLDS):
            training, held_out = k_fold_split(rows, _FOLDS, fold)
            predictions[fold::_FOLDS] = pruned_predictions(*grown(training), settings, held_out)
        if not _is_real(present - self._losses(predictions, rows), cost, errors):
            return None
        challenger = self._changes[index] = assemble(tree, splits)
        self._present[rows] = self._subtree_losses(_Predictor(challenger, data), 0, rows)
        return n_leaves

    def _subtree_losses(self, tree: "_Predictor", start: int, rows: Rows) -> Floats:
        """``_losses`` for rows that go down a tree from its node ``start``."""
        columns = {name: self._columns[name][rows] for name in tree.feature_names}
        predictions = np.full(len(rows), np.nan)
        for node, positions in routed(tree.branches, columns, np.arange(len(rows)), start):
            if node in tree.predictions:
                predictions[positions] = tree.predictions[node]
        return self._losses(predictions, rows)

    def _losses(self, predictions: Floats, rows: Rows) -> Floats:
        """What each row costs: its weight if it is wrong, or its weighted squared error.

        ``predictions`` are class positions or scaled targets, with NaN for no prediction.
        """
        data = self._data
        if data.classes is not None:
            return np.asarray(self._weights[rows] * (predictions != data.targets[rows]), np.float64)
        errors = np.nan_to_num(predictions) - data.scaled_targets[rows]
        return np.asarray(self._weights[rows] * errors**2)


class _Predictor:
    """A tree's branches, and its leaves' predictions as class positions or scaled targets."""

    def __init__(self, tree: Tree, data: Dataset) -> None:
        self.branches, self.feature_names = branches_of(tree), list(tree.features)
        self.predictions: dict[Destination, float] = {}
        centre, unit = data.target_scale
        for index, leaf in tree.leaves():
            if isinstance(leaf, ClassLeaf):
                self.predictions[index] = (data.classes or ()).index(leaf.predict)
            elif isinstance(leaf, ValueLeaf):
                self.predictions[index] = (leaf.predict - centre) / unit


def _fraction_seen(tree: Tree, n_rows: int) -> float:
    """The tree's training rows as a fraction of the new ones; 1 if it has no counts."""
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
