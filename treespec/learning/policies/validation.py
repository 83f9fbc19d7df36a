"""Cross-validating the growth that keeps a policy. Every fold's tree keeps it too."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Dataset
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.held_out import grouped_auc
from treespec.learning.policies.draft import Node
from treespec.learning.policies.growing import Growth, predictions_after
from treespec.learning.policies.limits import Prediction
from treespec.learning.policies.policy import Policy
from treespec.learning.policies.policy_splits import inputs_taken
from treespec.learning.policies.starting import NoRoom, started
from treespec.learning.row_losses import class_losses, number_losses
from treespec.learning.settings import Settings
from treespec.learning.validation import (
    CrossValidation,
    Trial,
    alphas_to_try,
    default_folds,
    expect_folds,
    metric_of,
    select_alpha,
    with_accuracy,
)
from treespec.prediction.routing import passing

# Ever smaller alphas are tried, until the folds' trees have this many more leaves than the best.
_MORE_LEAVES = 8
# They must also have grown by this factor, or have changed size this many times.
_MORE_GROWTH, _MORE_CHANGES = 1.25, 3
# A loss is a new best if it is lower by this fraction.
_PROGRESS = 5e-3


class Fold:
    """A tree that grows on demand, and the rows that are held out from it."""

    def __init__(self, growth: Growth, held_out: Ints) -> None:
        self._growth, self._data = growth, growth.draft.data
        self._rows = {growth.draft.root: held_out}
        self._counts: dict[Node, Floats] = {}
        self._known: dict[tuple[int, str], tuple[float, float]] = {}
        pending = [growth.draft.root]
        for node in pending:
            self._route(node)
            pending += node.children

    def trial(self, settings: Settings, alphas: Floats | None, metrics: Sequence[str]) -> Trial:
        """As ``score_prunings``. Of the settings, only ``max_leaves`` may differ from growth's."""
        growth = self._growth
        penalties = [None] if alphas is None else alphas.tolist()
        stops = [growth.n_steps(alpha, settings.max_leaves) for alpha in penalties]
        losses = {}
        for metric in metrics:
            sums, weights = zip(*(self._loss(stop, metric) for stop in stops), strict=True)
            losses[metric] = np.array(sums), weights[0]
        return Trial(np.array([float(growth.n_leaves_after(stop)) for stop in stops]), losses)

    def leaves(self, n_steps: int) -> list[tuple[Ints, Prediction]]:
        """After so many steps, the held-out rows of each leaf, and what it predicts."""
        return [(self._rows[node], own) for node, own in self._predictions(n_steps).items()]

    def _predictions(self, n_steps: int) -> dict[Node, Prediction]:
        for step in self._growth.steps[:n_steps]:
            self._route(step.node)
        return predictions_after(self._growth, n_steps)

    def _route(self, node: Node) -> None:
        if node.children and node.children[0] not in self._rows:
            rows = self._rows[node]
            cells = self._growth.draft.cells[node.conditions[0].feature.name][rows]
            for taken, child in zip(inputs_taken(node.conditions), node.children, strict=True):
                self._rows[child] = rows[passing(taken, cells)]

    def _loss(self, n_steps: int, metric: str) -> tuple[float, float]:
        """As ``HeldOut.losses``, for one pruning."""
        if (n_steps, metric) not in self._known:
            self._known[n_steps, metric] = self._find_loss(self._predictions(n_steps), metric)
        return self._known[n_steps, metric]

    def _find_loss(self, leaves: dict[Node, Prediction], metric: str) -> tuple[float, float]:
        data = self._data
        values = np.array([prediction.values for prediction in leaves.values()])
        if data.classes is None:
            by_leaf = [self._rows[node] for node in leaves]
            rows = np.concatenate(by_leaf)
            numbers = np.repeat(values[:, 0], [len(own) for own in by_leaf])
            weights = np.ones(len(rows)) if data.weights is None else data.weights[rows]
            losses = weights * number_losses(data, metric, numbers, rows)
            return float(losses.sum()), float(weights.sum())
        counts = np.array([self._class_weights(node) for node in leaves])
        if metric == "auc":
            present, totals = np.flatnonzero(counts.any(axis=0)), counts.sum(axis=1)
            if len(present) < 2:
                return 0.0, 0.0
            areas = [grouped_auc(values[:, label], counts[:, label], totals) for label in present]
            return len(areas) - sum(areas), float(len(areas))
        labels = np.array([prediction.label for prediction in leaves.values()])
        losses = class_losses(metric, labels, values, self._growth.draft.costs)
        return float((counts * losses).sum()), float(counts.sum())

    def _class_weights(self, node: Node) -> Floats:
        if node not in self._counts:
            data, rows = self._data, self._rows[node]
            weights = None if data.weights is None else data.weights[rows]
            counts = np.bincount(data.targets[rows], weights, len(data.classes or ()))
            self._counts[node] = counts.astype(np.float64)
        return self._counts[node]


def cross_validate_keeping(
    policy: Policy, data: Dataset, settings: Settings, threads: int, also: Sequence[str] = ()
) -> CrossValidation:
    """As ``cross_validate``."""
    rows = shuffled(data, settings.seed)
    folds = _folds(policy, data, settings, rows, default_folds(data), threads)
    metrics = list(dict.fromkeys([metric_of(data, settings), *also]))
    return _validated(folds, data, settings, rows, metrics, threads)


def search_keeping(
    policy: Policy,
    by_bins: Mapping[int | None, Dataset],
    variants: Sequence[Settings],
    n_folds: int,
    threads: int,
    progress: Callable[[int, int], None] | None,
) -> dict[int, CrossValidation]:
    """Cross-validate each of ``tune``'s variants, on the dataset for its ``bins``.

    Variants that differ only in the step at which they stop form a family, and share their trees.

    Returns:
        By the variant's position. Those too small for the splits that the policy forces are left
            out.
    """
    families: dict[tuple[object, ...], list[int]] = {}
    for position, variant in enumerate(variants):
        try:
            start = started(by_bins[variant.bins], np.arange(0), policy.constraints, variant)
        except NoRoom:
            if families or position < len(variants) - 1:
                continue
            raise
        # A split with many branches may be passed over for want of room, and a later one made.
        leaves = None if variant.algorithm == "cart" else variant.max_leaves
        shared = dataclasses.replace(variant, max_leaves=leaves, prune="none", cost=None)
        families.setdefault((shared, len(start.leaves)), []).append(position)
    data = by_bins[variants[0].bins]
    rows, metrics = shuffled(data, variants[0].seed), with_accuracy(data, variants[0])
    found: dict[int, CrossValidation] = {}
    for done, family in enumerate(families.values(), 1):
        loosest = max((variants[i] for i in family), key=lambda one: one.max_leaves or np.inf)
        data = by_bins[loosest.bins]
        folds = _folds(policy, data, loosest, rows, n_folds, threads)
        found |= {i: _validated(folds, data, variants[i], rows, metrics, threads) for i in family}
        if progress:
            progress(done * n_folds, len(families) * n_folds)
    return dict(sorted(found.items()))


def _folds(
    policy: Policy, data: Dataset, settings: Settings, rows: Ints, n_folds: int, threads: int
) -> list[Fold]:
    def one_fold(fold: int) -> Fold:
        training, held_out = k_fold_split(rows, n_folds, fold, data.fold_groups)
        draft = started(data, training, policy.constraints, settings)
        return Fold(Growth(draft, settings), held_out)

    expect_folds(data, n_folds)
    return in_parallel(one_fold, range(n_folds), _threads_for(data, threads))


def _validated(
    folds: Sequence[Fold],
    data: Dataset,
    settings: Settings,
    rows: Ints,
    metrics: Sequence[str],
    threads: int,
) -> CrossValidation:
    """Choose alpha. Growth is costly, so it stops once the held-out loss no longer falls."""

    def trials(alphas: Floats | None, names: Sequence[str]) -> list[Trial]:
        return in_parallel(
            lambda fold: fold.trial(settings, alphas, names), folds, _threads_for(data, threads)
        )

    alphas = alphas_to_try(data, settings, rows)
    if alphas is None:
        return select_alpha(data, settings, None, trials(None, metrics))
    least_loss = np.inf
    sizes: list[float] = []  # The mean leaves at each alpha, from the best one on.
    for position in reversed(range(len(alphas))):
        tried = trials(alphas[position : position + 1], metrics[:1])
        loss = sum(float(trial.losses[metrics[0]][0][0]) for trial in tried)
        leaves = float(np.mean([trial.leaves[0] for trial in tried]))
        if loss < least_loss * (1 - _PROGRESS) or not sizes:
            least_loss, sizes = loss, []
        sizes.append(leaves)
        has_stalled = (
            len(set(sizes)) > _MORE_CHANGES or leaves >= _MORE_GROWTH * sizes[0] + _MORE_LEAVES
        )
        if has_stalled and leaves >= sizes[0] + _MORE_LEAVES:
            alphas = alphas[position:]
            break
    return select_alpha(data, settings, alphas, trials(alphas, metrics))


def _threads_for(data: Dataset, threads: int) -> int:
    """On a small table nearly all the time goes to Python, which threads only slow down."""
    return threads if len(data) * len(data.columns) >= 5 * PARALLEL_CELLS else 1
