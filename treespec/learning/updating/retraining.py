"""``update``: retraining that keeps what still holds."""

import logging
from collections.abc import Mapping
from typing import Any

from treespec.errors import ModelError, OptionError, brief
from treespec.files import PathLike
from treespec.jit import thread_count
from treespec.learning.dataset import Dataset
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import dataset_for, restated, widened, with_new_classes
from treespec.learning.updating.leaves import recounted
from treespec.learning.updating.needless import without_needless
from treespec.learning.updating.splits import Revision
from treespec.learning.weights import weights_as_trained
from treespec.model import ClassLeaf, Model, NoPrediction, ScoreLeaf, Tree, Value
from treespec.review.diff.comparing import compare
from treespec.review.diff_report import DiffReport
from treespec.review.notes import with_lost_notes
from treespec.spec import as_model
from treespec.tables.binding import bind, read_truth, warn_of_values

logger = logging.getLogger("treespec")


def update(
    model: "Model | PathLike",
    data: Any,
    *,
    target: str | None = None,
    counts_only: bool = False,
    weights: Any = None,
    class_weight: Mapping[Any, float] | str | None = None,
    threads: int | None = None,
) -> Model:
    """Retrain a tree on ``data``, which is all the rows to learn from and not just the new ones.

    Every leaf is recounted, and takes its majority or mean. A split changes only where another
    predicts these rows better by more than chance would explain. Notes are kept, and so is a
    label that goes against its counts and has a note to say why.

    Args:
        target: The target's column, by default the model's own.
        counts_only: Recount the leaves and change no decision, as after editing a tree by hand.
        weights, class_weight: As in ``fit``, and by default as the spec records them. A tree whose
            weights it does not record needs them again, or ``weights=False`` to do without.
        threads: By default, every core.
    """
    model = as_model(model)
    if model.combine is not None:
        raise ModelError("update takes a single tree. Retrain an ensemble in its own library.")
    settings, n_threads = Settings.from_training(model.training), thread_count(threads)
    table = bind(model, data, target, model.training.get("weights"))
    target, _, has_target = read_truth(model, table, target)
    warn_of_values(table, model)
    if target in model.features:
        raise OptionError(f"the target {brief(target)} is a feature. Name another column.")
    model = with_new_classes(model, table, target)
    classes = model.classes
    features = {feature.name: feature for feature in model.used_features}
    if not counts_only:
        present = {*features, *table.names}
        features = {
            n: widened(f, table, has_target) for n, f in model.features.items() if n in present
        }
    reader = Model(model.trees, features, classes, target, training=model.training, check=False)
    truth = read_truth(reader, table)
    row_weights, stated = weights_as_trained(reader, table, truth, weights, class_weight)
    rows = dataset_for(reader, table, truth, row_weights, settings)
    if counts_only:
        tree = recounted(model.tree, rows, fixed=range(model.tree.n_nodes))
    else:
        tree = _retrained(model, rows, settings, n_threads)
    if left_out := len(table) - round(sum(leaf.n_rows or 0 for _, leaf in tree.leaves())):
        logger.warning(
            f"Left out {left_out:,} of {len(table):,} rows with no target, no weight or no branch."
        )
    features = {**model.features, **features}
    training = {**model.training, **stated}
    if "weights" not in stated:
        training.pop("weights", None)
    updated = Model(tree, features, classes, target, training=training, note=model.note)
    return with_lost_notes(model, updated)


def update_report(old: Model, new: Model, data: Any) -> DiffReport:
    """What an update changed, measured with the weights that it learned with."""
    table = bind(new, data, new.training.get("weights"))
    weights, _ = weights_as_trained(new, table, read_truth(new, table))
    return DiffReport(**vars(compare(old, new, table, weights=weights)))


def _retrained(model: Model, data: Dataset, settings: Settings, threads: int) -> Tree:
    old = restated(model.tree, data)
    pinned = _pinned(old, model.classes)
    tree = recounted(old, data, pinned)
    revised = old
    if len(data) > 1 and data.columns:
        revised = Revision(old, tree, data, settings, pinned, threads).tree()
    if revised is not old:
        tree = recounted(revised, data, _pinned(revised, model.classes))
    if revised is model.tree and _predictions(tree) == _predictions(model.tree):
        return tree
    trimmed = without_needless(tree)
    # A tree that already had needless splits keeps them, for their probabilities.
    if trimmed.n_nodes == tree.n_nodes or without_needless(model.tree) != model.tree:
        return tree
    return recounted(trimmed, data, fixed=range(trimmed.n_nodes))


def _predictions(tree: Tree) -> list[Value | None]:
    return [leaf.predict for _, leaf in tree.leaves() if not isinstance(leaf, ScoreLeaf)]


def _pinned(tree: Tree, classes: tuple[Value, ...] | None) -> set[int]:
    """The leaves whose label a person has set: they have a note, and no counts that back it.
    Those that give no prediction stay too."""
    pinned: set[int] = set()
    if not (tree.has_notes or tree.has_null_leaves):
        return pinned
    for index, leaf in tree.leaves():
        if isinstance(leaf, NoPrediction):
            pinned.add(index)
        elif isinstance(leaf, ClassLeaf) and leaf.note:
            support = leaf.counts or leaf.proba or ()
            if not any(support) or support[(classes or ()).index(leaf.predict)] < max(support):
                pinned.add(index)
    return pinned
