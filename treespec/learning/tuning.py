"""``tune``: search a grid of settings by cross-validation."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import joblib
import numpy as np

from treespec.errors import DataError, OptionError, brief
from treespec.jit import thread_count
from treespec.learning.dataset import Dataset
from treespec.learning.fitting import finished, logger, roles_and_settings
from treespec.learning.folds import k_fold_split, shuffled, train_test_split
from treespec.learning.preparing import prepare
from treespec.learning.settings import Settings, check_keywords
from treespec.learning.tuning_result import Tuning
from treespec.learning.validation import (
    CrossValidation,
    Trial,
    alphas_to_try,
    expect_folds,
    score_variants,
    select_alpha,
    with_accuracy,
)
from treespec.prediction.evaluation import evaluate

DEFAULT_GRID: Mapping[str, Sequence[Any]] = {
    "max_depth": (1, 2, 3, 4, 5, 6, 7, 8, 10, 12),
    "min_samples_split": (2, 5, 10, 20, 50, 100, 200, 500),
    "criterion": ("gini", "entropy"),
}
# With a policy, only trees that differ in their number of leaves are steps of one growth.
POLICY_GRID: Mapping[str, Sequence[Any]] = {
    "max_leaves": (2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64),
    "min_samples_leaf": (1, 5, 20, 50),
    "criterion": ("gini", "entropy"),
}
MAX_COMBINATIONS = 100_000
_SETTINGS = [field.name for field in dataclasses.fields(Settings)]
_SEARCHABLE = [name for name in _SETTINGS if name not in ("seed", "metric", "cost")]


def tune(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    grid: Mapping[str, Iterable[Any]] | None = None,
    folds: int = 5,
    test_size: float | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Any,
) -> Tuning:
    """Try every combination in ``grid`` by seeded, stratified cross-validation, and fit the best.

    Args:
        grid: Values to try for any of ``fit``'s algorithm, criterion, max_depth, max_leaves,
            min_samples_split, min_samples_leaf, min_gain, prune and bins.
        test_size: The fraction of rows to set aside. They guide neither the choice nor the final
            tree, and the result reports its score on them.
        progress: Called with the trees grown so far, and their total.
        keywords: Any other keyword of ``fit``. Here ``prune`` is "none" unless it is given, and
            ``metric`` ranks the combinations: by default the Brier score, the mean cost if there
            is a ``cost``, or the RMSE.

    The folds run through joblib, so ``joblib.parallel_config`` can send them to a cluster.
    """
    roles, _ = roles_and_settings(y, target, keywords)
    fixed: dict[str, Any] = {"prune": "none"}
    fixed |= {key: keywords[key] for key in _SETTINGS if key in keywords}
    n_threads = thread_count(threads)
    searched = None if grid is None else _checked(grid, keywords)
    first = Settings(**fixed | {name: values[0] for name, values in (searched or {}).items()})
    prepared = prepare(data, roles, first, n_threads)
    for remark in prepared.remarks:
        logger.warning(remark)
    whole = prepared.data
    policy = prepared.policy if prepared.policy and prepared.policy.constraints else None
    if searched is None:
        has_criterion = whole.classes is not None and first.algorithm != "c4.5"
        searched = {
            name: list(values)
            for name, values in (POLICY_GRID if policy else DEFAULT_GRID).items()
            if name not in keywords and (name != "criterion" or has_criterion)
        }
    choices = [
        dict(zip(searched, row, strict=True)) for row in itertools.product(*searched.values())
    ]
    variants = [
        Settings(**fixed | choice).for_data(whole, prepared.target, is_searched=True)
        for choice in choices
    ]
    training, test = train_test_split(whole, test_size, first.seed)
    if not isinstance(folds, int) or folds < 2:
        raise OptionError(f"folds is {brief(folds)}, but must be a whole number from 2 up.")
    groups = whole.fold_groups
    if (count := len(training if groups is None else np.unique(groups[training]))) < folds:
        units = "rows" if groups is None else "different rows" if whole.groups is None else "groups"
        raise DataError(f"{count} {units} are too few for {folds} folds. Use fewer folds.")
    by_bins = {
        bins: whole if test_size is None and bins == first.bins else whole.take(training, bins)
        for bins in {variant.bins for variant in variants}
    }
    if policy:
        from treespec.learning.policies.validation import search_keeping

        found = search_keeping(policy, by_bins, variants, folds, n_threads, progress)
        choices, variants = [choices[i] for i in found], [variants[i] for i in found]
        validations = list(found.values())
        searched = {name: list(dict.fromkeys(own[name] for own in choices)) for name in searched}
    else:
        n_jobs = -1 if threads is None else threads
        validations = _search(by_bins, variants, folds, n_jobs, progress)
    ranking = sorted(
        range(len(variants)),
        key=lambda i: (float(f"{validations[i].loss:.10g}"), validations[i].leaves),
    )
    best = variants[ranking[0]]
    trained_on = dataclasses.replace(prepared, data=by_bins[best.bins])
    fitted = finished(trained_on, best, validations[ranking[0]], n_threads)
    for remark in fitted.advice:
        logger.warning(remark)
    model = fitted.model
    on_test = None
    if len(test):
        truth = whole.targets[test]
        labels = truth if whole.classes is None else np.array(whole.classes, object)[truth]
        on_test = evaluate(model, whole.table(test), labels)
    return Tuning(model, searched, [(choices[i], validations[i]) for i in ranking], on_test)


def _checked(
    grid: Mapping[str, Iterable[Any]], keywords: Mapping[str, Any]
) -> dict[str, list[Any]]:
    searched = {}
    check_keywords(grid, _SEARCHABLE, "setting in the grid")
    for name, values in grid.items():
        if name in keywords:
            raise OptionError(f"{name} is both fixed and in the grid. Give it once.")
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        listed = itertools.islice(values, MAX_COMBINATIONS + 1) if is_list else [values]
        searched[name] = [v.item() if isinstance(v, np.generic) else v for v in listed]
    if not 0 < (count := math.prod(map(len, searched.values()))) <= MAX_COMBINATIONS:
        raise OptionError(
            f"the grid has {count:,} combinations, but needs from 1 to {MAX_COMBINATIONS:,}."
        )
    return searched


def _search(
    by_bins: Mapping[int | None, Dataset],
    variants: Sequence[Settings],
    n_folds: int,
    n_jobs: int,
    progress: Callable[[int, int], None] | None,
) -> list[CrossValidation]:
    """Cross-validate each variant, on the dataset for its ``bins``.

    Variants that differ only in where growth stops form a family, and share one tree for each fold.
    """
    families: dict[tuple[Any, ...], list[int]] = {}
    for position, variant in enumerate(variants):
        key = variant.algorithm, variant.criterion, variant.min_samples_leaf, variant.bins
        families.setdefault(key, []).append(position)
    data = by_bins[variants[0].bins]
    expect_folds(data, len(families) * n_folds)
    rows = shuffled(data, variants[0].seed)
    alphas = [alphas_to_try(data, variant, rows) for variant in variants]
    metrics = with_accuracy(data, variants[0])
    jobs = (
        joblib.delayed(score_variants)(
            by_bins[key[-1]],
            [(variants[i], alphas[i]) for i in family],
            metrics,
            *k_fold_split(rows, n_folds, fold, data.fold_groups),
        )
        for key, family in families.items()
        for fold in range(n_folds)
    )
    trials: list[list[Trial]] = [[] for _ in variants]
    owners = [family for family in families.values() for _ in range(n_folds)]
    results = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")(jobs)
    for done, outcomes in enumerate(results, 1):
        for position, outcome in zip(owners[done - 1], outcomes, strict=True):
            trials[position].append(outcome)
        if progress:
            progress(done, len(owners))
    return [select_alpha(data, *own) for own in zip(variants, alphas, trials, strict=True)]
