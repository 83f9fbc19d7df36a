"""``distill``: one small tree that follows an ensemble.

The tree is grown on the ensemble's probabilities, which are far less noisy than the labels: each
row counts once for every class, with that class's probability as its weight.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError
from treespec.jit import thread_count
from treespec.learning.assembly import assemble
from treespec.learning.dataset import Dataset
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.growing import grow
from treespec.learning.policies.fitting import tree_keeping
from treespec.learning.policies.policy import Policy
from treespec.learning.pruning import within_limits
from treespec.learning.settings import Settings
from treespec.model import ClassLeaf, Feature, Leaf, Model, Value
from treespec.model.conditions import only_missing
from treespec.model.costs import best_class, class_costs
from treespec.prediction.routing import passing
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, warn_of_values
from treespec.tables.columns import read_column
from treespec.tables.table import Table

_FOLDS = 5
# From this many rows on, a single fold measures the fidelity well enough.
_MANY_ROWS = 10_000
# By default a leaf has at least this fraction of the rows of an average leaf.
_SMALLEST_LEAF = 0.1
_LEAST_WEIGHT = 1e-15  # The grower needs weights above 0.
_LEAST_GAIN = 1e-9  # Smaller gains come from rounding alone.
_DIGITS = 6


def distill(
    model: ModelLike,
    data: Any,
    *,
    max_leaves: int = 16,
    max_depth: int | None = None,
    min_samples_leaf: float | None = None,
    policy: Any = None,
    threads: int | None = None,
) -> Model:
    """A single tree that follows a model on rows like those of ``data``, which needs no target.

    Each leaf holds the model's mean probabilities, or its mean prediction, for that leaf's rows.
    ``training["fidelity"]`` says how closely it follows on rows that it was not grown on:
    ``same_class`` is the fraction that get the model's class, and ``r2`` the fraction of the
    variance in the model's probabilities or predictions that the tree explains.

    Args:
        model: A model, or its spec's path.
        data: A table of typical rows, such as the training rows.
        max_leaves, max_depth, min_samples_leaf: As in ``fit``. By default a leaf has at least a
            tenth of the rows of an average leaf.
        policy: Statements that the tree must keep, as in ``fit``, even where the model does not.
        threads: By default, every core.
    """
    teacher = as_model(model)
    settings = Settings(
        criterion="entropy" if teacher.classes else None,
        metric="brier" if teacher.classes else None,
        cost=_cost_of(teacher),
        max_leaves=max_leaves,
        max_depth=max_depth,
        min_samples_leaf=min_samples_leaf,
        prune="none",
    )
    table = bind(teacher, data)
    warn_of_values(table, teacher)
    distiller = _Distiller(teacher, table, settings, policy, thread_count(threads))
    student = distiller.student(np.arange(len(distiller.data)))
    training = {**student.training, "fidelity": distiller.fidelity()}
    if distiller.policy:
        distiller.policy.prove(student)
        training["policy"] = distiller.policy.texts
    return replace(student, training=training)


def _cost_of(teacher: Model) -> Any:
    """The costs under which the tree draws the line between classes where the teacher does."""
    if teacher.combine is None or teacher.classes is None or teacher.combine.threshold == 0.5:
        return teacher.training.get("cost")
    threshold = teacher.combine.threshold
    return {teacher.classes[1]: (1 - threshold) / threshold}


class _Distiller:
    """Grows student trees on the rows for which the teacher gives a prediction.

    Attributes:
        data: The rows, with the teacher's class or number as their target.
        soft_targets: Shape (rows, outputs); the teacher's probabilities, or its one number.
    """

    def __init__(
        self, teacher: Model, table: Table, settings: Settings, policy: Any, threads: int
    ) -> None:
        self._teacher, self._settings, self._threads = teacher, settings, threads
        if teacher.classes is None:
            targets = teacher.scorer.predict(table, threads)
            soft_targets = targets[:, None]
        else:
            targets = teacher.scorer.class_codes(table, threads)
            soft_targets = teacher.scorer.predict_proba(table, threads)
            with np.errstate(invalid="ignore"):  # One sigmoid for each class need not add up to 1.
                soft_targets /= soft_targets.sum(axis=1, keepdims=True)
        rows = np.flatnonzero(np.isfinite(soft_targets).all(axis=1))
        _check_enough(len(rows), table)
        features = teacher.used_features
        if policy is not None:  # It may name a feature that the teacher never tests.
            features = tuple(
                f for f in teacher.features.values() if f in features or f.name in table.names
            )
        cells = [_column(feature, read_column(table, feature)[rows]) for feature in features]
        self.data = Dataset.of(cells, targets[rows], teacher.classes, threads=threads)
        _check_enough(self.data.n_groups, table)
        self.soft_targets: Floats = soft_targets[rows]
        self.policy = None if policy is None else Policy.for_data(policy, self.data, teacher.target)

    def student(self, rows: Ints) -> Model:
        """The tree that is grown on these rows."""
        teacher, settings, n_outputs = self._teacher, self._settings, self.soft_targets.shape[1]
        cells = [(c.feature, np.tile(c.cells[rows], n_outputs)) for c in self.data.columns]
        soft_targets = self.soft_targets[rows].T.ravel()
        smallest = max(1, int(_SMALLEST_LEAF * len(rows) / (settings.max_leaves or 1)))
        if settings.min_samples_leaf is not None:
            smallest = settings.leaf_rows(len(rows))
        growing = replace(settings, min_samples_leaf=smallest * n_outputs)
        if teacher.classes is None:
            data = Dataset.of(cells, soft_targets, None, threads=self._threads)
        else:
            labels = np.arange(n_outputs).repeat(len(rows))
            weights = soft_targets.clip(_LEAST_WEIGHT)
            data = Dataset.of(cells, labels, teacher.classes, weights, threads=self._threads)
            growing = replace(growing, min_gain=_LEAST_GAIN)
        if self.policy:
            tree, _ = tree_keeping(self.policy, self.policy.usable(data), growing, ccp_alpha=None)
        else:
            grown = grow(data, growing, threads=self._threads)
            tree = assemble(grown, within_limits(grown, growing))
        if classes := teacher.classes:
            tree = tree.with_leaves(self._as_mean(leaf, classes) for _, leaf in tree.leaves())
        features = [column.feature for column in data.columns]
        return Model(tree, features, classes, teacher.target, training=settings.stated())

    def _as_mean(self, leaf: Leaf, classes: tuple[Value, ...]) -> Leaf:
        """The leaf with mean probabilities in place of their sums. It was grown on one copy of
        each row for each class, so its number of rows is divided too."""
        assert isinstance(leaf, ClassLeaf) and leaf.rows is not None
        label, proba = leaf.predict, leaf.probabilities(classes)
        if not self.policy:  # Rounding could carry a probability over a policy's bound.
            proba = tuple(round(probability, _DIGITS) for probability in proba)
            label = classes[best_class(proba, class_costs(self._settings.cost, classes))]
        return ClassLeaf(label, proba=proba, rows=leaf.rows // len(classes), note=leaf.note)

    def fidelity(self) -> dict[str, float]:
        """How closely trees that are grown on most of the rows follow the teacher on the rest."""
        order = shuffled(self.data, seed=0)
        held_out, predictions, codes = [], [], []
        for fold in range(_FOLDS if len(order) < _MANY_ROWS else 1):
            training, testing = k_fold_split(order, _FOLDS, fold, self.data.fold_groups)
            scorer, table = self.student(training).scorer, self.data.table(testing)
            held_out.append(testing)
            if self.data.classes is None:
                predictions.append(scorer.predict(table)[:, None])
            else:
                predictions.append(scorer.predict_proba(table))
                codes.append(scorer.class_codes(table))
        rows, fidelity = np.concatenate(held_out), {}
        if codes:
            fidelity["same_class"] = np.mean(np.concatenate(codes) == self.data.targets[rows])
        if variance := self.soft_targets[rows].var(axis=0).sum():
            errors = (np.concatenate(predictions) - self.soft_targets[rows]) ** 2
            fidelity["r2"] = 1 - errors.mean(axis=0).sum() / variance
        # Rounded down, so that only a perfect match reads as 1.
        return {name: float(np.floor(value * 1e4) / 1e4) for name, value in fidelity.items()}


def _check_enough(n_rows: int, table: Table) -> None:
    if n_rows < _FOLDS:
        raise DataError(
            f"the model predicts only {n_rows} different rows of {table.source}. Give at least "
            f"{_FOLDS}, and best all that it was trained on."
        )


def _column(feature: Feature, cells: NDArray[Any]) -> tuple[Feature, NDArray[Any]]:
    """A teacher's feature and its cells, as the grower takes them."""
    is_missing = passing(only_missing(feature), cells)
    if not feature.is_category:
        cells = np.where(is_missing, np.nan, cells.astype(np.float64))
        # The student's thresholds are float64. The spans give a float32 feature's ranges in
        # float64, so that they take the same rows.
        feature = replace(
            feature, type="number", range=feature.range_span, missing_range=feature.missing_span
        )
    return replace(feature, seen_missing=bool(is_missing.any())), cells
