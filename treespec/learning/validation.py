"""Cross-validation: what each pruning of a tree loses on rows that it has not seen."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Dataset
from treespec.learning.folds import has_distinct_rows, k_fold_split, shuffled
from treespec.learning.grower import structures
from treespec.learning.grower.nodes import grow_subtree
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.grower.walks import Mask, follow_rows, predict_rows
from treespec.learning.growing import GrownTree, grow, split_kind, steps_to_grow
from treespec.learning.pruning import prune_at_alpha, within_limits
from treespec.learning.settings import Settings

# The smallest tree wins among those within this many standard errors of the best.
STANDARD_ERRORS = 1.5
_ALPHA_STEP = 2**0.25
_SMALLEST_ALPHA = 0.4  # In rows of average loss.
# With fewer different rows, folds are mere noise: only splits that change nothing are pruned.
_FEWEST_ROWS_TO_PRUNE = 20
# Up to this size the folds run side by side; beyond it, memory matters more.
_CELLS_FOR_PARALLEL_FOLDS = 10 * PARALLEL_CELLS


@dataclass(frozen=True)
class CrossValidation:
    """The outcome of cross-validating one choice of settings.

    Attributes:
        loss: The fraction misclassified, or the mean squared error.
        error: The standard error of ``loss`` over the folds.
        ccp_alpha: For ``prune_at_alpha``, where the settings prune by folds.
        leaves: The mean over the folds.
    """

    loss: float
    error: float
    ccp_alpha: float | None
    leaves: float
    n_folds: int


def default_folds(n_rows: int) -> int:
    """Large tables need fewer folds for the same precision."""
    return min(n_rows, 10 if n_rows <= 10_000 else 5 if n_rows <= 100_000 else 3)


def cross_validate(data: Dataset, settings: Settings, threads: int = 1) -> CrossValidation:
    n_folds = default_folds(len(data))
    expect_folds(data, n_folds)
    rows = shuffled(data, settings.seed)
    alphas = alpha_grid(data, rows)
    outer = threads if len(data) * len(data.columns) <= _CELLS_FOR_PARALLEL_FOLDS else 1
    trials = in_parallel(
        lambda fold: score_fold(
            data, [settings], alphas, *k_fold_split(rows, n_folds, fold), threads // outer
        ),
        range(n_folds),
        outer,
    )
    return select_alpha(data, settings, alphas, [trial[0] for trial in trials])


def expect_folds(data: Dataset, n_trees: int) -> None:
    grow_subtree.expect(n_trees * steps_to_grow(data, len(data)))


def alpha_grid(data: Dataset, rows: Ints) -> Floats:
    """The values of ``ccp_alpha`` to try, rising from one that prunes next to nothing to one
    that leaves only the root."""
    if not has_distinct_rows(data, _FEWEST_ROWS_TO_PRUNE):
        return np.zeros(1)
    row_loss = 1.0 if data.classes is not None else float(data.scaled_targets[rows].var())
    smallest = _SMALLEST_ALPHA / len(rows) * (1 if data.classes is not None else 0.01)
    count = int(np.ceil(np.log(1 / smallest) / np.log(_ALPHA_STEP))) + 1
    return np.asarray(row_loss * smallest * _ALPHA_STEP ** np.arange(count))


def score_fold(
    data: Dataset,
    variants: Sequence[Settings],
    alphas: Floats,
    training: Ints,
    held_out: Ints,
    threads: int = 1,
) -> list[Floats]:
    """Grow one tree, and score each of its prunings on the held-out rows.

    Args:
        variants: Settings that differ only in the limits that ``within_limits`` applies.
        training, held_out: Row numbers.

    Returns:
        For each variant, an array of shape (prunings, 3): held-out loss, held-out weight and
            leaves. There is a pruning for each of ``alphas``, or one if the variant does not prune
            by folds.
    """
    loosest = dataclasses.replace(
        variants[0],
        max_depth=max(variant.depth_limit for variant in variants),
        max_leaves=None,
        min_samples_split=min(variant.split_rows(len(data)) for variant in variants),
        min_gain=min(variant.min_gain or 0 for variant in variants),
    )
    tree = grow(data, loosest, training, threads)
    weights = np.ones(len(held_out)) if data.weights is None else data.weights[held_out]
    root_loss, changes = _follow(tree, loosest, held_out, weights)
    added_leaves, weight = tree.n_branches - 1, weights.sum()
    results = []
    for variant in variants:
        splits = within_limits(tree, variant)
        outcomes, n_kept = [], -1
        for ccp_alpha in alphas if variant.prunes_by_folds else [None]:
            if ccp_alpha is not None and splits[0]:
                splits = prune_at_alpha(tree, splits, ccp_alpha)
            # Each pruning lies within the one before, and many are the same.
            if np.count_nonzero(splits) != n_kept:
                kept = np.flatnonzero(splits)
                n_kept = len(kept)
                outcome = root_loss + changes[kept].sum(), weight, 1 + added_leaves[kept].sum()
            outcomes.append(outcome)
        results.append(np.array(outcomes))
    return results


def select_alpha(
    data: Dataset, settings: Settings, alphas: Floats, trials: Sequence[Floats]
) -> CrossValidation:
    """Choose the ``ccp_alpha`` of the smallest tree that scores nearly as well as the best.

    ``trials`` has one variant's result from ``score_fold`` for each fold.
    """
    losses, weights, leaves = np.stack(trials).transpose(2, 0, 1)
    means = losses.sum(axis=0) / weights.sum(axis=0)
    errors = (losses / weights).std(axis=0, ddof=1) / np.sqrt(len(trials))
    best = int(means.argmin())
    good_enough = means[best] * (1 + 1e-9) + STANDARD_ERRORS * errors[best]
    last = int(np.flatnonzero(means <= good_enough)[-1])
    # Many alphas in a row may give the folds the same trees; the middle one is the safest.
    same = np.flatnonzero((leaves == leaves[:, [last]]).all(axis=0))
    chosen = int(same[len(same) // 2])
    squared_unit = data.target_scale[1] ** 2
    return CrossValidation(
        max(0.0, float(means[chosen])) * squared_unit,
        float(errors[chosen]) * squared_unit,
        float(alphas[chosen]) if settings.prunes_by_folds else None,
        float(leaves[:, chosen].mean()),
        len(trials),
    )


def pruned_predictions(tree: GrownTree, splits: Mask, settings: Settings, rows: Ints) -> Floats:
    """Shape (len(rows),); the class position or scaled target that a pruning predicts for each.

    This spares assembling a tree that may only be tried and thrown away.
    """
    cells, predictions = _cells(tree.data, settings, rows), np.empty(len(rows))
    kernel = predict_rows.sized(10 * len(rows))
    kernel(tree.nodes, tree.members, tree.cuts, splits, cells, predictions)
    return predictions


def _follow(
    tree: GrownTree, settings: Settings, rows: Ints, weights: Floats
) -> tuple[float, Floats]:
    """``follow_rows`` for these rows: their loss at the root, and each node's change to it."""
    data = tree.data
    cells, truths = _cells(data, settings, rows), data.scaled_targets[rows]
    changes = np.zeros(len(tree.nodes))
    root_loss = follow_rows.sized(10 * len(rows))(
        tree.nodes, tree.members, tree.cuts, cells, truths, weights, data.classes is None, changes
    )
    return root_loss, changes


def _cells(data: Dataset, settings: Settings, rows: Ints) -> Floats:
    """Shape (rows, columns), as ``follow_rows`` takes them."""
    cells = np.empty((len(rows), len(data.columns)))
    for position, column in enumerate(data.columns):
        has_threshold = split_kind(column, settings) <= structures.ORDERED
        if column.codes is None or (has_threshold and not column.feature.is_category):
            cells[:, position] = column.cells[rows]
        else:
            codes = column.codes[rows]
            cells[:, position] = np.where(codes == column.n_codes, np.nan, codes)
    return cells
