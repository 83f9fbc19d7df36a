"""What ``update`` does to a tree, in order: recount it, revise its splits, and trim it."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from treespec.errors import OptionError
from treespec.learning.dataset import Dataset
from treespec.learning.policies.conforming import Conformer
from treespec.learning.policies.fitting import limits_values, remarks_on, without_idle_splits
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.writing import own_note
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import (
    columns_of,
    restated,
)
from treespec.learning.updating.kept_top import (
    below_top,
    has_same_top,
    top_nodes,
    with_null_leaves_in_top,
)
from treespec.learning.updating.leaves import recounted
from treespec.learning.updating.needless import without_needless
from treespec.learning.updating.splits import Revision
from treespec.model import ClassLeaf, Condition, Leaf, Model, NoPrediction, ScoreLeaf, Tree, Value
from treespec.model.costs import Costs, best_class, stored_costs
from treespec.model.traversal import branches_of
from treespec.prediction.routing import routed

# Once a new policy has cut or overridden a tree, no rows chose it as it stands. A change to it then
# needs only as much evidence as if it had been trained on this fraction of the rows.
_SEEN_IF_REPAIRED = 1 / 16


def only_recounted(model: Model, data: Dataset, settings: Settings, policy: Policy | None) -> Tree:
    """The model's tree with new counts, and the same decisions."""
    if policy and data.classes is not None and any(map(limits_values, policy.constraints)):
        return Conformer(policy, data, settings, ()).recounted(model.tree)
    return recounted(model.tree, data, range(model.tree.n_nodes), states_means=policy is not None)


def retrained(
    model: Model,
    data: Dataset,
    settings: Settings,
    policy: Policy | None,
    is_same_policy: bool,
    kept_levels: int,
    threads: int,
) -> Tree:
    """The model's tree, recounted on ``data`` and changed where the data shows a gain.

    Args:
        is_same_policy: Whether ``policy`` is the one that the model was trained with.
        kept_levels: How many levels of splits stay as they are.
    """
    if (start := with_null_leaves_in_top(model.tree, kept_levels, data)) is not model.tree:
        model = replace(model, trees=(start,))
    retraining = _Retraining(model, data, settings, policy, kept_levels, threads)
    if policy is not None and policy.constraints:
        tree = retraining.with_constraints(policy, is_same_policy)
    else:
        tree = retraining.without_constraints(has_policy=policy is not None)
    if kept_levels and policy is not None:
        return _with_top_restored(model, tree, kept_levels, data, settings, policy)
    return tree


class _Retraining:
    """Starts from the model's tree on the data's features, without any that the policy bans."""

    def __init__(
        self,
        model: Model,
        data: Dataset,
        settings: Settings,
        policy: Policy | None,
        kept_levels: int,
        threads: int,
    ) -> None:
        self._model, self._data, self._settings = model, data, settings
        self._kept_levels, self._threads, self._costs = kept_levels, threads, stored_costs(model)
        self._old = restated(model.tree, data)
        self._fraction_seen = _fraction_seen(model.tree, len(data))
        if policy is not None and policy.unused:
            if (smaller := _without_features(self._old, policy.unused, data)) is not self._old:
                self._old = smaller
                self._fraction_seen = min(self._fraction_seen, _SEEN_IF_REPAIRED)
            self._data = policy.usable(data)

    def with_constraints(self, policy: Policy, is_same_policy: bool) -> Tree:
        old = self._old
        pinned_leaves = map(old.leaf, filter(old.is_leaf, self._pinned(old)))
        pins = {
            (own_note(leaf), leaf.predict) for leaf in pinned_leaves if isinstance(leaf, ClassLeaf)
        }
        conformer = Conformer(policy, self._data, self._settings, pins)
        tree = conformer.conformed(old)
        # A subtree that is grown apart has more freedom than it had in the whole tree, so it may
        # win although the rows say nothing new.
        if is_same_policy and tree == self._model.tree:
            return tree
        if not is_same_policy and (tree.n_leaves < old.n_leaves or remarks_on(tree)):
            self._fraction_seen = min(self._fraction_seen, _SEEN_IF_REPAIRED)
        revised = self._revised(tree, tree, conformer)
        return tree if revised is tree else conformer.conformed(revised)

    def without_constraints(self, has_policy: bool) -> Tree:
        """With no policy, or one that only bans features."""
        original, data = self._model.tree, self._data
        old = without_policy_notes(self._old)
        tree = recounted(old, data, self._pinned(old), self._costs)
        if (revised := self._revised(old, tree, None)) is not old:
            tree = recounted(revised, data, self._pinned(revised), self._costs)

        def with_new_counts(tree: Tree) -> Tree:
            return recounted(tree, data, fixed=range(tree.n_nodes))

        is_unchanged = revised is original and _predictions(tree) == _predictions(original)
        if not (is_unchanged or self._settings.wants_probabilities):
            trimmed = _keeping_top(tree, without_needless(tree), self._kept_levels)
            # A tree that already had splits which change no decision is meant to have them.
            if trimmed.n_nodes < tree.n_nodes and without_needless(original) == original:
                return with_new_counts(trimmed)
        if not has_policy and (tree == original or not self._settings.wants_probabilities):
            return tree
        trimmed = without_idle_splits(tree, with_new_counts, data)
        return _keeping_top(tree, trimmed, self._kept_levels)

    def _pinned(self, tree: Tree) -> set[int]:
        """The nodes that must not change."""
        fixed = _hand_set_leaves(tree, self._model.classes, self._costs)
        return fixed.union(top_nodes(tree, self._kept_levels))

    def _revised(self, tree: Tree, counted: Tree, conformer: Conformer | None) -> Tree:
        if self._data.n_groups <= 1 or not self._data.columns:
            return tree
        return Revision(
            tree,
            counted,
            self._data,
            self._settings,
            self._pinned(tree),
            self._fraction_seen,
            conformer,
            self._threads,
        ).tree()


def _keeping_top(tree: Tree, trimmed: Tree, levels: int) -> Tree:
    return trimmed if has_same_top(tree, trimmed, levels) else tree


def _with_top_restored(
    model: Model, tree: Tree, levels: int, data: Dataset, settings: Settings, policy: Policy
) -> Tree:
    """Keeping a policy takes out idle splits and may add others, also in the model's top."""
    top = restated(model.tree, data)
    if not has_same_top(top, tree, levels):
        restored = below_top(top, tree, levels)
        if set(policy.unused).isdisjoint(restored.features):
            features = [column.feature for column in data.columns]
            uncounted = Model(restored, features, model.classes, check=False)
            # Recounting under a policy may respell the top's conditions, though it moves no row.
            tree = below_top(top, only_recounted(uncounted, data, settings, policy), levels)
    if not has_same_top(top, tree, levels):
        raise OptionError(
            "the policy cannot be kept without a change to the top of the tree. Edit the top so "
            "that it keeps the policy, or lower --keep-top (in Python, keep_top=)."
        )
    return tree


def _predictions(tree: Tree) -> list[Value | None]:
    return [leaf.predict for _, leaf in tree.leaves() if not isinstance(leaf, ScoreLeaf)]


def _fraction_seen(tree: Tree, n_rows: int) -> float:
    """The tree's training rows as a fraction of the new ones; 1 if it has no counts."""
    counts = [leaf.n_rows for _, leaf in tree.leaves()]
    return 1.0 if None in counts else min(1.0, sum(filter(None, counts)) / n_rows or 1.0)


def without_policy_notes(tree: Tree) -> Tree:
    """Drop the notes that say a policy overrode a leaf. They are written again if it still does."""
    leaves = [leaf for _, leaf in tree.leaves()] if tree.has_notes else []
    if all(leaf.note == own_note(leaf) for leaf in leaves):
        return tree
    return tree.with_leaves(leaf._replace(note=own_note(leaf)) for leaf in leaves)


def _without_features(tree: Tree, names: Collection[str], data: Dataset) -> Tree:
    """Each split on one of the features gives way to its branch with the most rows."""
    if not any(name in tree.features for name in names):
        return tree
    reached = routed(branches_of(tree), columns_of(data), np.arange(len(data)))
    sizes = {node: len(rows) for node, rows in reached}

    def expand(index: int) -> Leaf | list[tuple[Condition, int]]:
        while not tree.is_leaf(index) and tree.split(index).feature.name in names:
            index = max(tree.children(index), key=lambda child: sizes.get(child, 0))
        if tree.is_leaf(index):
            return tree.leaf(index)
        return list(zip(*tree.split(index), strict=True))

    return Tree.build(0, expand)


def _hand_set_leaves(tree: Tree, classes: tuple[Value, ...] | None, costs: Costs) -> set[int]:
    """The leaves whose label a person has set: they have a note, and no counts that back it.
    Those that give no prediction stay too."""
    pinned: set[int] = set()
    if not (tree.has_notes or tree.has_null_leaves):
        return pinned
    for index, leaf in tree.leaves():
        if isinstance(leaf, NoPrediction):
            pinned.add(index)
        elif isinstance(leaf, ClassLeaf) and own_note(leaf):
            support, label = leaf.counts or leaf.proba or (), (classes or ()).index(leaf.predict)
            if not any(support) or best_class(support, costs, label) != label:
                pinned.add(index)
    return pinned
