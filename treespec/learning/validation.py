"""Cross-validation: what each pruning of a tree loses on rows that it has not seen."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from treespec.errors import DataError
from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Dataset
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.grower.nodes import grow_subtree
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.growing import grow, steps_to_grow
from treespec.learning.held_out import HeldOut
from treespec.learning.pruning import split_alphas, within_limits
from treespec.learning.selection import (
    bic_alpha,
    nearest_to_bic,
    smallest_near_best,
    standard_errors,
)
from treespec.learning.settings import FEWEST_CASES_TO_PRUNE, Settings

_ALPHA_STEP = 2**0.25
# The smallest alpha that is tried asks a leaf to save this fraction of one row's loss.
_SMALLEST_ALPHA = 0.4
# Up to this size the folds run side by side; beyond it, memory matters more.
_CELLS_FOR_PARALLEL_FOLDS = 10 * PARALLEL_CELLS

_Result = TypeVar("_Result")


class Score(NamedTuple):
    """A metric as users know it, and its standard error over the folds."""

    value: float
    error: float


class Trial(NamedTuple):
    """How some prunings of one fold's tree scored. Each array has shape (prunings,).

    Attributes:
        losses: For each metric, as ``HeldOut.losses`` gives them.
    """

    leaves: Floats
    losses: Mapping[str, tuple[Floats, float]]


@dataclass(frozen=True)
class CrossValidation:
    """The outcome of cross-validating one choice of settings.

    Attributes:
        loss: By the settings' metric, as ``HeldOut`` has it. Less is better.
        scores: That metric's score, and then those of any others that were asked for.
        ccp_alpha: For ``prune_at_alpha``, where the settings prune by cost-complexity.
        leaves: The mean over the folds.
    """

    loss: float
    scores: Mapping[str, Score]
    ccp_alpha: float | None
    leaves: float
    n_folds: int


def default_folds(data: Dataset) -> int:
    """Large tables need fewer folds for the same precision."""
    return min(data.n_groups, 10 if len(data) <= 10_000 else 5 if len(data) <= 100_000 else 3)


def cross_validate(
    data: Dataset, settings: Settings, threads: int = 1, also: Sequence[str] = ()
) -> CrossValidation:
    """Score the settings, and choose their ``ccp_alpha``. The data needs two ``n_groups``.

    Args:
        also: More metrics, by which to score the chosen pruning.
    """
    rows, metric = shuffled(data, settings.seed), metric_of(data, settings)
    alphas = alphas_to_try(data, settings, rows)

    def try_fold(fold: HeldOut) -> tuple[Trial, HeldOut | None]:
        return score_prunings(fold, settings, alphas, [metric]), fold if also else None

    results = over_folds(data, settings, rows, try_fold, threads)
    found = select_alpha(data, settings, alphas, [trial for trial, _ in results])
    chosen = None if found.ccp_alpha is None else np.array([found.ccp_alpha])
    trials = [score_prunings(fold, settings, chosen, also) for _, fold in results if fold]
    more = {name: scores(data, trials, name)[0] for name in also}
    return dataclasses.replace(found, scores={**found.scores, **more})


def over_folds(
    data: Dataset, settings: Settings, rows: Ints, work: Callable[[HeldOut], _Result], threads: int
) -> list[_Result]:
    """Grow a tree for each of the default folds of the ``shuffled`` rows, and do ``work`` on it."""
    n_folds = default_folds(data)
    expect_folds(data, n_folds)
    outer = threads if len(data) * len(data.columns) <= _CELLS_FOR_PARALLEL_FOLDS else 1

    def one_fold(fold: int) -> _Result:
        training, held_out = k_fold_split(rows, n_folds, fold, data.fold_groups)
        return work(HeldOut(grow(data, settings, training, threads // outer), held_out))

    return in_parallel(one_fold, range(n_folds), outer)


def expect_folds(data: Dataset, n_trees: int) -> None:
    """Announce that many trees, so that the first already runs compiled if the rest will."""
    grow_subtree.expect(n_trees * steps_to_grow(data, len(data)))


def metric_of(data: Dataset, settings: Settings) -> str:
    """The metric to select by. With a cost, the mean cost takes the place of accuracy."""
    if data.classes is None:
        return settings.metric or "rmse"
    return settings.metric or ("cost" if settings.cost else "accuracy")


def with_accuracy(data: Dataset, settings: Settings) -> list[str]:
    """The settings' metric and, for classes, accuracy."""
    metric = metric_of(data, settings)
    return [metric] if data.classes is None or metric == "accuracy" else [metric, "accuracy"]


def given_alpha(data: Dataset, settings: Settings) -> float | None:
    """A numeric ``prune``, in the units of the scaled targets."""
    if isinstance(settings.prune, str):
        return None
    return data.scaled_loss(settings.prune)


def alphas_to_try(data: Dataset, settings: Settings, rows: Ints) -> Floats | None:
    """The values of ``ccp_alpha`` to try, or None if the settings do not prune that way.

    They rise from one that prunes next to nothing to one that leaves only the root.
    """
    if not settings.prunes_by_folds:
        alpha = given_alpha(data, settings)
        return None if alpha is None else np.array([alpha])
    if data.n_cases < FEWEST_CASES_TO_PRUNE:
        return np.zeros(1)
    if data.classes is None:
        row_loss, smallest = float(data.scaled_targets[rows].var()), 0.01 * _SMALLEST_ALPHA
    else:
        row_loss, smallest = 1.0, _SMALLEST_ALPHA
    if settings.cost and not settings.wants_probabilities:
        costs = [1.0, *settings.cost.values()]
        row_loss, smallest = max(costs), smallest * min(costs) / max(costs)
    smallest /= len(rows)
    count = int(np.ceil(np.log(1 / smallest) / np.log(_ALPHA_STEP))) + 1
    return np.asarray(row_loss * smallest * _ALPHA_STEP ** np.arange(count))


def score_variants(
    data: Dataset,
    variants: Sequence[tuple[Settings, Floats | None]],
    metrics: Sequence[str],
    training: Ints,
    held_out: Ints,
) -> list[Trial]:
    """Grow one tree on the rows ``training``, and score each variant of it on ``held_out``.

    Args:
        variants: Settings that differ only in the limits that ``within_limits`` applies and in
            their pruning, each with its ``alphas_to_try``.
    """
    all_settings = [settings for settings, _ in variants]
    loosest = dataclasses.replace(
        all_settings[0],
        max_depth=max(settings.depth_limit for settings in all_settings),
        max_leaves=None,
        min_samples_split=min(settings.split_rows(len(data)) for settings in all_settings),
        min_gain=min(settings.min_gain or 0 for settings in all_settings),
    )
    fold = HeldOut(grow(data, loosest, training), held_out)
    return [score_prunings(fold, settings, alphas, metrics) for settings, alphas in variants]


def score_prunings(
    fold: HeldOut, settings: Settings, alphas: Floats | None, metrics: Sequence[str]
) -> Trial:
    """Score the fold's tree, within the settings' limits: at each of ``alphas``, or just once."""
    tree = fold.tree
    splits = within_limits(tree, settings)
    if alphas is None:
        prunings, choices = [np.flatnonzero(splits)], np.zeros(1, np.int64)
    else:
        # With the splits sorted by the alpha that prunes them, highest first, every pruning is a
        # prefix. Many alphas give the same prefix, which is scored once.
        limits = split_alphas(tree, splits)
        ranked = np.flatnonzero(limits > alphas.min())
        ranked = ranked[np.argsort(-limits[ranked], kind="stable")]
        sizes, choices = np.unique((-limits[ranked]).searchsorted(-alphas), return_inverse=True)
        prunings = [ranked[:size] for size in sizes]
    leaves = np.array([1.0 + (tree.n_branches[kept] - 1).sum() for kept in prunings])
    losses = {}
    for metric in metrics:
        sums, weight = fold.losses(metric, prunings)
        losses[metric] = sums[choices], weight
    return Trial(leaves[choices], losses)


def select_alpha(
    data: Dataset, settings: Settings, alphas: Floats | None, trials: Sequence[Trial]
) -> CrossValidation:
    """Choose among ``alphas``, given each fold's trial of them."""
    metric = metric_of(data, settings)
    means, losses = _losses(trials, metric)
    if np.isnan(means).any():
        raise DataError(
            "no fold has rows of two classes, so there is no AUC to compare. Use another metric."
        )
    leaves = np.stack([trial.leaves for trial in trials])
    if alphas is None or len(alphas) == 1:
        chosen = 0
    elif settings.wants_probabilities:
        chosen = nearest_to_bic(means, losses, leaves, alphas, bic_alpha(data, settings))
    else:
        chosen = smallest_near_best(means, standard_errors(losses), leaves)
    return CrossValidation(
        max(0.0, float(means[chosen])) * _unit(data, metric),
        {name: scores(data, trials, name)[chosen] for name in trials[0].losses},
        None if alphas is None else float(alphas[chosen]),
        float(leaves[:, chosen].mean()),
        len(trials),
    )


def scores(data: Dataset, trials: Sequence[Trial], metric: str) -> list[Score]:
    """Each pruning's score, or NaN for an AUC where no fold has two classes."""
    means, losses = _losses(trials, metric)
    errors = standard_errors(losses)
    means, errors = np.maximum(means, 0) * _unit(data, metric), errors * _unit(data, metric)
    if metric == "rmse":
        means = np.sqrt(means)
        errors = errors / (2 * np.where(means > 0, means, np.inf))
    elif metric in ("auc", "accuracy"):
        means = 1 - means
    return list(map(Score, means.tolist(), errors.tolist()))


def _losses(trials: Sequence[Trial], metric: str) -> tuple[Floats, Floats]:
    """Each pruning's mean loss over all the folds, and in each, with shapes (prunings,) and
    (folds, prunings). Folds that have no score, as with the AUC of one class, are left out."""
    scored = [trial.losses[metric] for trial in trials if trial.losses[metric][1]]
    if not scored:
        scored = [(np.full(len(trials[0].leaves), np.nan), 1.0)]
    sums = np.stack([fold_sums for fold_sums, _ in scored])
    weights = np.array([weight for _, weight in scored])
    return sums.sum(axis=0) / weights.sum(), sums / weights[:, None]


def _unit(data: Dataset, metric: str) -> float:
    """What turns a loss on the scaled targets into one in the user's units."""
    return data.target_scale[1] ** (2 if metric == "rmse" else 1)
