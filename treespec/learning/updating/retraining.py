"""``update``: retraining that keeps what still holds."""

import logging
from dataclasses import replace
from typing import Any

from treespec.errors import ModelError, OptionError, brief
from treespec.jit import thread_count
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import dataset_for, restated, widened, widened_classes
from treespec.learning.updating.leaves import recounted
from treespec.learning.updating.needless import without_needless
from treespec.learning.updating.splits import Revision
from treespec.model import ClassLeaf, Model, Tree, Value
from treespec.model.model import check_model
from treespec.prediction.truth import with_target
from treespec.review.notes import with_lost_notes
from treespec.tables import as_table

logger = logging.getLogger("treespec")


def update(
    model: Model,
    data: Any,
    *,
    target: str | None = None,
    counts_only: bool = False,
    threads: int | None = None,
) -> Model:
    """Retrain a tree on ``data``, which is all the rows to learn from and not just the new ones.

    Every leaf is recounted, and takes its majority or mean. A split changes only where another
    predicts these rows better by more than chance would explain. Notes are kept, and so is a
    label that goes against its counts and has a note to say why.

    Args:
        target: The target's column, by default the model's own.
        counts_only: Recount the leaves and change no decision, as after editing a tree by hand.
        threads: By default, every core.
    """
    check_model(model)
    if model.combine is not None:
        raise ModelError("update takes a single tree. Retrain an ensemble in its own library.")
    settings, n_threads = Settings.from_training(model.training), thread_count(threads)
    target = model.target if target is None else target
    table = with_target(as_table(data, list(model.features)), model, target)
    if target is None:
        raise OptionError("the model does not name its target. Name the column with --target.")
    if target in model.features:
        raise OptionError(f"the target {brief(target)} is a feature. Name another column.")
    classes = widened_classes(model, table, target)
    features = {feature.name: feature for feature in model.used_features}
    if not counts_only:
        present = {*features, *table.names}
        features = {n: widened(f, table) for n, f in model.features.items() if n in present}
    reader = Model(model.trees, features, classes, target, training=model.training, check=False)
    rows = dataset_for(reader, table, target, settings)
    if counts_only:
        tree = recounted(model.tree, rows, fixed=range(len(model.tree.nodes)))
    else:
        tree = restated(model.tree, rows)
        if len(rows) > 1 and features:
            tree = Revision(tree, rows, settings, _pinned(tree, model.classes), n_threads).tree()
        tree = recounted(tree, rows, _pinned(tree, model.classes))
        # A tree that had such splits has them for their probabilities.
        if without_needless(model.tree) == model.tree:
            trimmed = without_needless(tree)
            tree = recounted(trimmed, rows, fixed=range(len(trimmed.nodes)))
    if left_out := len(table) - round(sum(leaf.n_rows or 0 for _, leaf in tree.leaves())):
        logger.warning(
            f"Left out {left_out:,} of {len(table):,} rows with no target, no weight or no branch."
        )
    features = {**model.features, **features}
    updated = replace(model, trees=(tree,), features=features, classes=classes, target=target)
    return with_lost_notes(model, updated)


def _pinned(tree: Tree, classes: tuple[Value, ...] | None) -> set[int]:
    """The leaves whose label a person has set: they have a note, and no counts that back it."""
    pinned = set()
    for index, leaf in tree.leaves():
        if isinstance(leaf, ClassLeaf) and leaf.note:
            shares = leaf.counts or leaf.proba or ()
            if not any(shares) or shares[(classes or ()).index(leaf.predict)] < max(shares):
                pinned.add(index)
    return pinned
