"""``update``: retraining that keeps what still holds."""

import logging
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treespec.errors import DataError, ModelError, OptionError, brief
from treespec.files import PathLike
from treespec.jit import thread_count
from treespec.learning.dataset import Dataset
from treespec.learning.groups import read_groups
from treespec.learning.policies.conforming import Conformer
from treespec.learning.policies.fitting import limits_values, remarks_on, without_idle_splits
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.writing import own_note
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import (
    columns_of,
    dataset_for,
    restated,
    widened,
    with_new_classes,
)
from treespec.learning.updating.kept_top import (
    below_top,
    checked_levels,
    has_same_top,
    top_nodes,
    with_stops_spelled_out,
)
from treespec.learning.updating.leaves import recounted
from treespec.learning.updating.needless import without_needless
from treespec.learning.updating.splits import Revision
from treespec.learning.weights import weights_as_trained
from treespec.model import ClassLeaf, Condition, Leaf, Model, NoPrediction, ScoreLeaf, Tree, Value
from treespec.model.costs import Costs, best_class, stored_costs
from treespec.model.traversal import branches_of
from treespec.prediction.routing import routed
from treespec.review.diff.comparing import compare
from treespec.review.diff_report import DiffReport
from treespec.review.notes import with_lost_notes
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.tables.table import Table

logger = logging.getLogger("treespec")

# A tree that a new policy has cut or overridden is not one that any rows chose. It is as easy to
# unseat as one that has seen this fraction of them.
_SEEN_IF_REPAIRED = 1 / 16


def update(
    model: ModelLike,
    data: Any,
    *,
    target: str | None = None,
    counts_only: bool = False,
    keep_top: int | None = None,
    policy: "PathLike | Iterable[str] | None" = None,
    group: Any = None,
    weights: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    threads: int | None = None,
) -> Model:
    """Retrain a tree on ``data``, which is all the rows to learn from and not just the new ones.

    Every leaf is recounted, and takes its best class or its mean. A split changes only where
    another predicts these rows better by more than chance would explain. Notes are kept, and so is
    a label that goes against its counts and has a note to say why.

    Args:
        target: The target's column, by default the model's own.
        counts_only: Recount the leaves and change no decision, as after editing a tree by hand.
        keep_top: How many levels of splits stay as they are, with those of their leaves that have
            a note. The spec records it, and that is the default. 0 keeps none.
        policy: As in ``fit``. It takes the place of the one that the spec records, which is the
            default.
        group: As in ``fit``, and by default the column that the spec records.
        weights, class_weight: As in ``fit``, and by default as the spec records them. A tree whose
            weights it does not record needs them again, or ``weights=False`` to do without.
        threads: By default, every core.
    """
    model = as_model(model)
    if model.combine is not None:
        raise ModelError("update takes a single tree. Retrain an ensemble in its own library.")
    settings, n_threads = Settings.from_training(model.training), thread_count(threads)
    table = bind(model, data, target, model.training.get("weights"), model.training.get("group"))
    target, _, has_target = read_truth(model, table, target)
    warn_of_values(table, model)
    if target in model.features:
        raise OptionError(f"the target {brief(target)} is a feature. Name another column.")
    model = with_new_classes(model, table, target)
    classes, training = model.classes, dict(model.training)
    levels = checked_levels(training.get("keep_top", 0) if keep_top is None else keep_top)
    if levels:
        training["keep_top"] = levels
    else:
        training.pop("keep_top", None)
    stored_costs(model)  # A mistake in the spec is reported as one.
    features = {feature.name: feature for feature in model.used_features}
    if not counts_only:
        present = {*features, *table.names}
        features = {
            n: widened(f, table, has_target) for n, f in model.features.items() if n in present
        }
    kept = None
    if policy is not None or "policy" in training:
        declared = {**model.features, **features}
        kept = Policy.read(
            policy, Model(model.trees, declared, classes, target, None, training, check=False)
        )
        training["policy"] = kept.texts
        features = {n: f for n, f in declared.items() if n in features or n in kept.named_features}
    reader = Model(model.trees, features, classes, target, training=model.training, check=False)
    truth = read_truth(reader, table)
    row_weights, stated = weights_as_trained(reader, table, truth, weights, class_weight)
    groups, stated_group = read_groups(table, _group_for(model, table, group, counts_only))
    rows = dataset_for(reader, table, truth, row_weights, settings, groups)
    if kept is not None:
        kept.check_is_consistent(rows)
    if counts_only:
        tree = _only_recounted(model, rows, settings, kept)
    else:
        is_same_policy = training.get("policy") == model.training.get("policy")
        start = with_stops_spelled_out(model.tree, levels, rows)
        current = model if start is model.tree else replace(model, trees=(start,))
        tree = _retrained(current, rows, settings, kept, is_same_policy, levels, n_threads)
        if levels and kept is not None:
            tree = _with_top_restored(current, tree, levels, rows, settings, kept)
    if left_out := len(table) - round(sum(leaf.n_rows or 0 for _, leaf in tree.leaves())):
        logger.warning(
            f"Left out {left_out:,} of {len(table):,} rows with no target, no weight or no branch."
        )
    features = {**model.features, **features}
    training |= stated | stated_group
    training.pop("fidelity", None)  # A distilled tree's leaves now count true outcomes.
    if "weights" not in stated:
        training.pop("weights", None)
    if group is not None and not stated_group:
        training.pop("group", None)
    updated = Model(tree, features, classes, target, training=training, note=model.note)
    if kept is not None:
        kept.prove(updated)
        for remark in remarks_on(tree):
            logger.warning(remark)
    return with_lost_notes(replace(model, trees=(_without_policy_notes(model.tree),)), updated)


def update_report(old: Model, new: Model, data: Any) -> DiffReport:
    """What an update changed, measured with the weights that it learned with."""
    table = bind(new, data, new.training.get("weights"))
    weights, _ = weights_as_trained(new, table, read_truth(new, table))
    return DiffReport(**vars(compare(old, new, table, weights=weights)))


def _group_for(model: Model, table: Table, given: Any, counts_only: bool) -> Any:
    recorded = model.training.get("group")
    if given is not None or recorded is None or counts_only:
        return given
    if recorded not in table.names:
        raise DataError(
            f"{table.source} has no column {brief(recorded)}, by which the tree's rows were "
            "grouped. Add it, or name another with --group (in Python, group=)."
        )
    return recorded


def _only_recounted(model: Model, data: Dataset, settings: Settings, policy: Policy | None) -> Tree:
    if policy and data.classes is not None and any(map(limits_values, policy.constraints)):
        return Conformer(policy, data, settings, ()).recounted(model.tree)
    return recounted(model.tree, data, range(model.tree.n_nodes), states_means=policy is not None)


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
            tree = below_top(top, _only_recounted(uncounted, data, settings, policy), levels)
    if not has_same_top(top, tree, levels):
        raise OptionError(
            "the policy cannot be kept without a change to the top of the tree. Edit the top so "
            "that it keeps the policy, or lower --keep-top (in Python, keep_top=)."
        )
    return tree


def _retrained(
    model: Model,
    data: Dataset,
    settings: Settings,
    policy: Policy | None,
    is_same_policy: bool,
    kept_levels: int,
    threads: int,
) -> Tree:
    old, fraction_seen = restated(model.tree, data), _fraction_seen(model.tree, len(data))
    if policy is not None and policy.unused:
        if (smaller := _without_features(old, policy.unused, data)) is not old:
            old, fraction_seen = smaller, min(fraction_seen, _SEEN_IF_REPAIRED)
        data = policy.usable(data)
    costs, can_revise = stored_costs(model), data.n_groups > 1 and bool(data.columns)

    def pinned_in(tree: Tree) -> set[int]:
        return _pinned(tree, model.classes, costs).union(top_nodes(tree, kept_levels))

    if policy is not None and policy.constraints:
        pinned_leaves = map(old.leaf, filter(old.is_leaf, pinned_in(old)))
        pins = {
            (own_note(leaf), leaf.predict) for leaf in pinned_leaves if isinstance(leaf, ClassLeaf)
        }
        conformer = Conformer(policy, data, settings, pins)
        tree = conformer.conformed(old)
        # A subtree that is grown apart has more freedom than it had in the whole tree, so it may
        # win although the rows say nothing new.
        if not can_revise or (is_same_policy and tree == model.tree):
            return tree
        if not is_same_policy and (tree.n_leaves < old.n_leaves or remarks_on(tree)):
            fraction_seen = min(fraction_seen, _SEEN_IF_REPAIRED)
        pinned = pinned_in(tree)
        revision = Revision(tree, tree, data, settings, pinned, fraction_seen, conformer, threads)
        return tree if (revised := revision.tree()) is tree else conformer.conformed(revised)

    old = revised = _without_policy_notes(old)
    pinned = pinned_in(old)
    tree = recounted(old, data, pinned, costs)
    if can_revise:
        revised = Revision(old, tree, data, settings, pinned, fraction_seen, None, threads).tree()
    if revised is not old:
        tree = recounted(revised, data, pinned_in(revised), costs)
    is_unchanged = revised is model.tree and _predictions(tree) == _predictions(model.tree)
    # A tree that already had splits which change no decision keeps them, for their probabilities.
    if not (is_unchanged or settings.wants_probabilities):
        trimmed = without_needless(tree)
        is_smaller = trimmed.n_nodes < tree.n_nodes and has_same_top(tree, trimmed, kept_levels)
        if is_smaller and without_needless(model.tree) == model.tree:
            return recounted(trimmed, data, fixed=range(trimmed.n_nodes))
    if policy is None and (tree == model.tree or not settings.wants_probabilities):
        return tree
    trimmed = without_idle_splits(tree, lambda own: recounted(own, data, range(own.n_nodes)), data)
    return trimmed if has_same_top(tree, trimmed, kept_levels) else tree


def _predictions(tree: Tree) -> list[Value | None]:
    return [leaf.predict for _, leaf in tree.leaves() if not isinstance(leaf, ScoreLeaf)]


def _fraction_seen(tree: Tree, n_rows: int) -> float:
    """The tree's training rows as a fraction of the new ones; 1 if it has no counts."""
    counts = [leaf.n_rows for _, leaf in tree.leaves()]
    return 1.0 if None in counts else min(1.0, sum(filter(None, counts)) / n_rows or 1.0)


def _without_policy_notes(tree: Tree) -> Tree:
    """Those say why a leaf was overridden, and are written afresh if it still is."""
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


def _pinned(tree: Tree, classes: tuple[Value, ...] | None, costs: Costs) -> set[int]:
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
