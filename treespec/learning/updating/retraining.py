"""``update``: retraining that keeps what still holds."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from treespec.errors import DataError, ModelError, OptionError, brief
from treespec.files import PathLike
from treespec.jit import thread_count
from treespec.learning.groups import read_groups
from treespec.learning.policies.fitting import remarks_on
from treespec.learning.policies.policy import Policy
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import (
    dataset_for,
    widened,
    with_new_classes,
)
from treespec.learning.updating.kept_top import (
    checked_levels,
)
from treespec.learning.updating.steps import only_recounted, retrained, without_policy_notes
from treespec.learning.weights import weights_as_trained
from treespec.model import Model
from treespec.model.costs import stored_costs
from treespec.review.diff.comparing import compare
from treespec.review.diff_report import DiffReport
from treespec.review.notes import with_lost_notes
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.tables.table import Table

logger = logging.getLogger("treespec")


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
        model: A model, or its spec's path.
        data: A table with the features and the target.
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
    stored_costs(model)  # Raises now if the spec's cost is invalid, so the message blames the spec.
    features = {feature.name: feature for feature in model.used_features}
    if not counts_only:
        present = {*features, *table.names}
        features = {
            n: widened(f, table, has_target) for n, f in model.features.items() if n in present
        }
    parsed_policy = None
    if policy is not None or "policy" in training:
        declared = {**model.features, **features}
        parsed_policy = Policy.read(
            policy, Model(model.trees, declared, classes, target, None, training, check=False)
        )
        training["policy"] = parsed_policy.texts
        features = {
            n: f for n, f in declared.items() if n in features or n in parsed_policy.named_features
        }
    reader = Model(model.trees, features, classes, target, training=model.training, check=False)
    truth = read_truth(reader, table)
    row_weights, stated = weights_as_trained(reader, table, truth, weights, class_weight)
    groups, stated_group = read_groups(table, _group_for(model, table, group, counts_only))
    rows = dataset_for(reader, table, truth, row_weights, settings, groups)
    if parsed_policy is not None:
        parsed_policy.check_is_consistent(rows)
    if counts_only:
        tree = only_recounted(model, rows, settings, parsed_policy)
    else:
        is_same_policy = training.get("policy") == model.training.get("policy")
        tree = retrained(model, rows, settings, parsed_policy, is_same_policy, levels, n_threads)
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
    if parsed_policy is not None:
        parsed_policy.prove(updated)
        for remark in remarks_on(tree):
            logger.warning(remark)
    return with_lost_notes(replace(model, trees=(without_policy_notes(model.tree),)), updated)


def update_report(old: Model, new: Model, data: Any) -> DiffReport:
    """What an update changed, measured with the weights that it learned with."""
    table = bind(new, data, new.training.get("weights"))
    weights, _ = weights_as_trained(new, table, read_truth(new, table))
    return DiffReport.of(compare(old, new, table, weights=weights))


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
