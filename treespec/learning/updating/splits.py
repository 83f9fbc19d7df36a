"""Changing a tree's splits only where the data shows a real gain.

From the leaves up, each subtree meets two challengers: itself with its threshold moved, and a
subtree newly grown on its rows. Small repairs come first, so a large one must beat them all.
"""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.policies.conforming import Conformer
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.starting import NoRoom
from treespec.learning.policies.validation import cross_validate_keeping
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import columns_of
from treespec.learning.updating.challengers import (
    Challenger,
    PolicyChallenger,
    UnconstrainedChallenger,
)
from treespec.learning.updating.losses import Predictor, RowLosses
from treespec.learning.updating.thresholds import Threshold, writable
from treespec.learning.validation import cross_validate, given_alpha
from treespec.model import Condition, Feature, Leaf, Split, Tree
from treespec.model.arrays import Mask
from treespec.model.traversal import cuts_of, region_of
from treespec.model.tree import Node
from treespec.prediction.routing import Rows, routed
from treespec.review.rounding import moved_branches

# How many standard errors a gain must exceed. On rows that the challenger has not seen, this is
# a one-sided test at 5%; on the very rows that chose a threshold, it takes more.
_HELD_OUT_Z, _IN_SAMPLE_Z = 1.645, 3.0
_FOLDS = 5

# A tree's nodes, the index of one of them, and the index of the old node that the tree replaces.
_Handle = tuple[list[Node], int, int]
# By an old node's index: a new subtree, or the same split with another threshold.
_Changes = Mapping[int, Tree | Split]


def ccp_alpha_for(data: Dataset, settings: Settings, policy: Policy | None, threads: int) -> float:
    """What a leaf must save in mean loss to be worth having, as ``fit`` would choose it."""
    if (given := given_alpha(data, settings)) is not None:
        return given
    pruning = replace(settings, algorithm="cart", prune="auto")
    if policy is None:
        return cross_validate(data, pruning, threads).ccp_alpha or 0.0
    return cross_validate_keeping(policy, data, pruning, threads).ccp_alpha or 0.0


class Revision:
    """The changes to ``tree`` that the data supports.

    Args:
        counted: The same tree with its leaves recounted on ``data``.
        pinned: The leaves that stay as they are, with the splits above them.
        fraction_seen: The rows that the tree was trained on, as a fraction of the data's.
        conformer: If there is a policy, which the tree already keeps. A change must then also
            gain once the whole tree has been made to keep it again.
    """

    def __init__(
        self,
        tree: Tree,
        counted: Tree,
        data: Dataset,
        settings: Settings,
        pinned: Collection[int],
        fraction_seen: float,
        conformer: Conformer | None,
        threads: int,
    ) -> None:
        self._old, self._nodes = tree, list(tree.nodes)
        self._predictor = Predictor(tree, data)
        self._branches = self._predictor.branches
        self._data, self._columns = data, {column.feature.name: column for column in data.columns}
        self._settings, self._conformer, self._threads = settings, conformer, threads
        self._losses = RowLosses(data, settings)
        policy = conformer.policy if conformer else None
        self._leaf_cost = (
            ccp_alpha_for(data, settings, policy, threads) * self._losses.weights.sum()
        )
        # A tree from a quarter of the rows has twice the standard errors, so a change to it needs
        # half the evidence.
        self._evidence_factor = math.sqrt(fraction_seen)
        # With recounted leaves, some moved threshold nearly always fits a little better. If the
        # counts show that these are the rows that the tree was grown on, none is tried.
        self._may_move = not settings.wants_probabilities or counted != tree or bool(conformer)
        # Each row's loss in the old tree, and then in the tree with the changes so far.
        self._unrevised = self._losses.of_tree(Predictor(counted, data), np.arange(len(data)))
        self._revised = self._unrevised.copy()
        self._n_conformed_leaves = counted.n_leaves
        self._changes: _Changes = {}
        self._revise(shuffled(data, settings.seed), set(pinned))

    def tree(self) -> Tree:
        """The revised tree, whose leaves need recounting; or the old one itself if nothing
        changes."""
        return self._with(self._changes) if self._changes else self._old

    def _with(self, changes: _Changes) -> Tree:
        def expand(handle: _Handle) -> Leaf | list[tuple[Condition, _Handle]]:
            nodes, index, replaced = handle
            node = nodes[index]
            change = changes.get(index) if nodes is self._nodes else None
            if isinstance(change, Tree):
                nodes, replaced = list(change.nodes), index
                node = nodes[0]
            elif change is not None:
                node = change
            if not isinstance(node, Split):
                return node
            branches = list(zip(*node, strict=True))
            if nodes is not self._nodes:
                branches = moved_branches(node, lambda f, cut: self._as_written(f, cut, replaced))
            return [(condition, (nodes, child, replaced)) for condition, child in branches]

        return Tree.build((self._nodes, 0, 0), expand)

    def _as_written(self, feature: Feature, cut: float, replaced: int) -> float:
        """How to write a new subtree's cut. On whole numbers, cuts at 2 and 2.5 split the rows
        alike, so the replaced subtree's spelling is kept, and the diff shows no change."""
        if self._conformer is None and cut.is_integer() and self._columns[feature.name].is_whole:
            below = range(replaced, self._old.stops[replaced])
            old = cuts_of([{i: self._branches[i] for i in below if i in self._branches}])
            cut = next((own for own in old.get(feature.name, ()) if cut <= own < cut + 1), cut)
        return writable(feature, cut)

    def _revise(self, order: Rows, pinned: set[int]) -> None:
        """Challenge each subtree, children before parents. ``order`` is all the rows, shuffled."""
        nodes, rows_at = self._nodes, dict(routed(self._branches, columns_of(self._data), order))
        old_leaves, new_leaves = [1] * len(nodes), [1] * len(nodes)  # Below each node.
        n_leaves = self._old.n_leaves
        for index, node in reversed([*enumerate(nodes)]):
            if isinstance(node, Split):
                old_leaves[index] = sum(old_leaves[child] for child in node.children)
                new_leaves[index] = sum(new_leaves[child] for child in node.children)
                if not pinned.isdisjoint(node.children):
                    pinned.add(index)
            rows, before = rows_at.get(index), new_leaves[index]
            if rows is None or index in pinned or not self._could_gain(self._unrevised, rows):
                continue
            if self._move_threshold(index, rows, new_leaves[index] - old_leaves[index]):
                new_leaves[index] = old_leaves[index]
            limit = self._settings.max_leaves
            room = None if limit is None else max(new_leaves[index], limit - n_leaves + before)
            if n_grown := self._regrow(index, rows, room, lost_splits=old_leaves[index] - 1):
                new_leaves[index] = n_grown
            n_leaves += new_leaves[index] - before

    def _could_gain(self, losses: Floats, rows: Rows) -> bool:
        """Even a flawless challenger needs enough losses to win back."""
        return self._losses.is_significant(losses[rows], rows, 0.0, _HELD_OUT_Z)

    def _move_threshold(self, index: int, rows: Rows, added_leaves: int) -> bool:
        """Move a split's one threshold, instead of the changes below it, if that does as well.

        Args:
            added_leaves: How many leaves the changes below it have added.
        """
        split, below = self._nodes[index], range(index + 1, self._old.stops[index])
        if not isinstance(split, Split) or not self._may_move:
            return False
        inner = (condition for i in below for condition, _ in self._branches.get(i, ()))
        if (threshold := Threshold.of(split, inner)) is None:
            return False
        column, tree = self._columns[split.feature.name], self._predictor
        values = threshold.values(column, rows)
        free = np.flatnonzero((threshold.floor < values) & (values <= threshold.ceiling))
        free = free[np.argsort(values[free], kind="stable")]
        values = values[free]
        if not len(steps := np.flatnonzero(values[:-1] < values[1:])):
            return False
        left_leaves, right_leaves = (tree.apply(rows[free], child) for child in split.children)
        left, right = (
            self._losses.of(tree.predictions, leaves, rows[free])
            for leaves in (left_leaves, right_leaves)
        )
        row_leaves = tree.apply(rows, index)
        steps = steps[self._leave_enough_rows(row_leaves, free, left_leaves, right_leaves, steps)]
        if not len(steps):
            return False
        best = steps[np.cumsum(left - right)[steps].argmin()]
        goes_left = values <= values[best]
        if self._settings.wants_probabilities:
            row_leaves[free] = np.where(goes_left, left_leaves, right_leaves)
            losses = self._losses.if_recounted(row_leaves, rows)
        else:
            losses = self._unrevised[rows]
            losses[free] = np.where(goes_left, left, right)
        gains = self._unrevised[rows] - losses
        is_better = losses.sum() <= self._revised[rows].sum() + self._leaf_cost * added_leaves
        if not (
            is_better and self._losses.is_significant(gains, rows, self._leaf_cost, _IN_SAMPLE_Z)
        ):
            return False
        changes = {i: change for i, change in self._changes.items() if i not in below}
        changes[index] = threshold.moved(column, values[best], values[best + 1])
        return self._adopt(changes, rows, losses, cost=0.0)

    def _leave_enough_rows(
        self, leaves: Ints, free: Ints, left_leaves: Ints, right_leaves: Ints, steps: Ints
    ) -> Mask:
        """Shape (steps,); whether a cut there leaves each leaf ``min_samples_leaf``, or else as
        many rows as it has now.

        Args:
            leaves: The present leaf of each of the split's rows.
            free: Which of those rows could change sides, in rising order of their values.
            left_leaves, right_leaves: The leaf that each of the free rows would reach on that side.
            steps: The positions among the free rows after which a cut could fall.
        """
        is_allowed = np.ones(len(steps), bool)
        if self._settings.min_samples_leaf is None:
            return is_allowed
        least = self._settings.leaf_rows(len(self._data))
        for leaf, n_free in zip(*np.unique(leaves[free], return_counts=True), strict=True):
            n_rows = int(np.count_nonzero(leaves == leaf))
            n_needed = min(least, n_rows) - (n_rows - int(n_free))
            if n_needed > 0 and len(own := np.flatnonzero(left_leaves == leaf)):
                is_allowed &= steps >= own[n_needed - 1]
            elif n_needed > 0:
                is_allowed &= steps < np.flatnonzero(right_leaves == leaf)[-n_needed]
        return is_allowed

    def _regrow(self, index: int, rows: Rows, room: int | None, lost_splits: int) -> int | None:
        """Put a new subtree here, and give its number of leaves, if it wins on held-out rows.

        Args:
            rows: The rows that reach the node, in shuffled order.
            room: The most leaves that the subtree may have.
            lost_splits: How many of the old tree's splits it would replace.
        """
        data, losses, revised = self._data, self._losses, self._revised
        depth = replace(self._settings, max_leaves=None).depth_limit - self._old.depths[index]
        if depth < 1 or room == 1 or not self._could_gain(revised, rows):
            return None
        settings = replace(self._settings, max_depth=depth, max_leaves=room)
        ccp_alpha = self._leaf_cost / losses.weights[rows].sum()

        def grown(training: Rows) -> Challenger:
            if self._conformer is None:
                return UnconstrainedChallenger(data, settings, training, ccp_alpha, self._threads)
            region = region_of(self._old, index)
            assert region is not None
            policy = self._conformer.policy
            return PolicyChallenger(data, settings, training, ccp_alpha, policy, region)

        def gains_of(challenger: Challenger, tested: Rows) -> Floats:
            return revised[tested] - losses.of(*challenger.predict(tested), tested)

        try:
            challenger = grown(np.sort(rows))
        except NoRoom:
            return None
        # People must review each split that goes and each that comes, so more need more proof.
        cost = self._leaf_cost * lost_splits * self._evidence_factor
        n_splits = max(1, challenger.n_leaves - 1)
        z = math.sqrt(_HELD_OUT_Z**2 + math.log(n_splits)) * self._evidence_factor
        if not losses.is_significant(gains := gains_of(challenger, rows), rows, cost, z):
            return None
        folds = [k_fold_split(rows, _FOLDS, fold, data.fold_groups) for fold in range(_FOLDS)]
        folds = [(training, tested) for training, tested in folds if len(training) and len(tested)]
        if not folds:
            return None
        held_out = np.concatenate([gains_of(grown(training), tested) for training, tested in folds])
        if not losses.is_significant(held_out, np.concatenate([own for _, own in folds]), cost, z):
            return None
        changes = {**self._changes, index: challenger.tree()}
        is_adopted = self._adopt(changes, rows, revised[rows] - gains, cost)
        return challenger.n_leaves if is_adopted else None

    def _adopt(self, changes: _Changes, rows: Rows, losses: Floats, cost: float) -> bool:
        """Take these in place of the changes so far, unless the policy undoes their gain.

        Args:
            rows, losses: The rows that the last change affects, and what they would then lose.
            cost: What that change must gain.
        """
        if self._conformer is None:
            self._changes, self._revised[rows] = changes, losses
            return True
        try:
            tree = self._conformer.conformed(self._with(changes))
        except NoRoom:
            return False
        every_row = np.arange(len(self._data))
        conformed = self._losses.of_tree(Predictor(tree, self._data), every_row)
        gains, z = self._revised - conformed, _HELD_OUT_Z * self._evidence_factor
        cost += self._leaf_cost * max(0, tree.n_leaves - self._n_conformed_leaves)
        # A change that is mostly overridden is better left to a larger one, further up.
        is_mostly_kept = 2 * gains.sum() >= (self._revised[rows] - losses).sum()
        if not (is_mostly_kept and self._losses.is_significant(gains, every_row, cost, z)):
            return False
        self._changes, self._revised, self._n_conformed_leaves = changes, conformed, tree.n_leaves
        return True
