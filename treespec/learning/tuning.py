"""``tune``: search a grid of settings by cross-validation."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import joblib
import numpy as np

from treespec.errors import DataError, OptionError, brief
from treespec.jit import thread_count
from treespec.learning.dataset import Dataset
from treespec.learning.fitting import grow_and_prune, log_remarks, roles_and_settings
from treespec.learning.folds import count_groups, k_fold_split, shuffled, train_test_split
from treespec.learning.grower.structures import Ints
from treespec.learning.preparing import prepare
from treespec.learning.settings import Settings, check_keywords, whole_number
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
from treespec.model import Model
from treespec.prediction.evaluation import Evaluation, evaluate

DEFAULT_GRID: Mapping[str, Sequence[Any]] = {
    "max_depth": (1, 2, 3, 4, 5, 6, 7, 8, 10, 12),
    "min_samples_split": (2, 5, 10, 20, 50, 100, 200, 500),
    "criterion": ("gini", "entropy"),
}
# With a policy, trees are grown best first, so max_leaves is cheap to search and max_depth is not.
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
    test_size: float | str | None = None,
    threads: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **keywords: Any,
) -> Tuning:
    """Try every combination in ``grid`` by seeded, stratified cross-validation, and fit the best.

    The folds run through joblib, so ``joblib.parallel_config`` can send them to a cluster.

    Args:
        data, y, target: The table and what to predict, as in ``fit``.
        grid: Values to try for any of ``fit``'s algorithm, criterion, max_depth, max_leaves,
            min_samples_split, min_samples_leaf, min_gain, prune and bins, such as
            ``{"max_depth": [2, 4, 8]}``. By default: depth, min_samples_split and criterion.
        folds: How many folds to cross-validate on.
        test_size: The fraction of rows to set aside, such as 0.2 or "20%". They guide neither the
            choice nor the final tree, and the result reports its score on them.
        threads: By default, every core.
        progress: Called with the trees grown so far, and their total.
        keywords: Any other keyword of ``fit``. Here ``prune`` is "none" unless it is given, and
            ``metric`` ranks the combinations: by default the Brier score, the mean cost if there
            is a ``cost``, or the RMSE.

    Returns:
        A report with ``.model``, ``.best``, ``.test``, ``.to_frame()`` and ``.plot()``.
    """
    for name in _SEARCHABLE:
        if isinstance(values := keywords.get(name), list | tuple | range):
            raise OptionError(
                f"{name} takes one value. To try several, pass grid={{{name!r}: {brief(values)}}}."
            )
    roles, _ = roles_and_settings(y, target, keywords, tune)
    fixed: dict[str, Any] = {"prune": "none"}
    fixed |= {name: keywords[name] for name in _SETTINGS if name in keywords}
    n_threads, n_folds = thread_count(threads), whole_number("folds", folds, least=2)
    searched = {} if grid is None else _checked(grid, keywords)
    first = Settings(**fixed | {name: values[0] for name, values in searched.items()})
    prepared = prepare(data, roles, first, n_threads)
    log_remarks(prepared.remarks)
    whole = prepared.data
    policy = prepared.policy if prepared.policy and prepared.policy.constraints else None
    if grid is None:
        searched = _default_grid(whole, first, keywords, has_policy=policy is not None)
    choices = [
        dict(zip(searched, row, strict=True)) for row in itertools.product(*searched.values())
    ]
    variants = [
        Settings(**fixed | choice).for_data(whole, prepared.target, is_searched=True)
        for choice in choices
    ]

    training, test = train_test_split(whole, test_size, first.seed)
    _check_enough_rows(whole, training, n_folds)
    by_bins = {
        bins: whole if test_size is None and bins == first.bins else whole.take(training, bins)
        for bins in {variant.bins for variant in variants}
    }
    if policy:
        from treespec.learning.policies.validation import search_keeping

        # Combinations that cannot keep the policy drop out.
        found = search_keeping(policy, by_bins, variants, n_folds, n_threads, progress)
        choices, variants = [choices[i] for i in found], [variants[i] for i in found]
        validations = list(found.values())
        searched = {name: list(dict.fromkeys(own[name] for own in choices)) for name in searched}
    else:
        # On a cluster, -1 is all of its cores.
        n_jobs = -1 if threads is None else min(threads, len(variants) * n_folds)
        validations = _search(by_bins, variants, n_folds, n_jobs, progress)

    ranking = sorted(range(len(variants)), key=lambda i: _rank(validations[i]))
    best = variants[ranking[0]]
    trained_on = dataclasses.replace(prepared, data=by_bins[best.bins])
    fitted = grow_and_prune(trained_on, best, validations[ranking[0]], n_threads)
    log_remarks(fitted.advice)
    ranked = [(choices[i], validations[i]) for i in ranking]
    on_test = _evaluate_on(fitted.model, whole, test) if len(test) else None
    return Tuning(fitted.model, searched, ranked, on_test)


def _checked(
    grid: Mapping[str, Iterable[Any]], keywords: Mapping[str, Any]
) -> dict[str, list[Any]]:
    """The user's grid, with a list of distinct values for each setting."""
    if not isinstance(grid, Mapping):
        raise OptionError(
            f"grid is {brief(grid)}, but must be a dict of the values to try for each setting, "
            "such as {'max_depth': [2, 4, 8]}."
        )
    check_keywords(grid, _SEARCHABLE, "setting in the grid")
    searched = {}
    for name, values in grid.items():
        if name in keywords:
            raise OptionError(f"{name} is both fixed and in the grid. Give it once.")
        is_list = isinstance(values, Iterable) and not isinstance(values, str)
        listed = itertools.islice(values, MAX_COMBINATIONS + 1) if is_list else [values]
        plain = [value.item() if isinstance(value, np.generic) else value for value in listed]
        # By their text, since a wrong value may be unhashable, and is refused only later.
        searched[name] = list({repr(value): value for value in plain}.values())
    count = math.prod(map(len, searched.values()))
    if not 0 < count <= MAX_COMBINATIONS:
        counted = f"over {MAX_COMBINATIONS:,}" if count else "0"
        raise OptionError(
            f"the grid has {counted} combinations, but needs from 1 to {MAX_COMBINATIONS:,}."
        )
    return searched


def _default_grid(
    data: Dataset, settings: Settings, fixed: Container[str], has_policy: bool
) -> dict[str, list[Any]]:
    grid = dict(POLICY_GRID if has_policy else DEFAULT_GRID)
    if data.classes is None or settings.algorithm == "c4.5":
        del grid["criterion"]
    return {name: list(values) for name, values in grid.items() if name not in fixed}


def _check_enough_rows(data: Dataset, training: Ints, n_folds: int) -> None:
    groups = data.fold_groups
    count = len(training if groups is None else np.unique(groups[training]))
    if count < n_folds:
        raise DataError(
            f"there are too few rows for {n_folds} folds: {count_groups(data, count)} to train on. "
            "Use fewer folds, or set fewer rows aside."
        )


def _rank(validation: CrossValidation) -> tuple[float, float]:
    """The lowest loss comes first, and among losses that differ only by rounding, the fewest
    leaves."""
    return float(f"{validation.loss:.10g}"), validation.leaves


def _evaluate_on(model: Model, data: Dataset, rows: Ints) -> Evaluation:
    truth = data.targets[rows]
    labels = truth if data.classes is None else np.array(data.classes, object)[truth]
    return evaluate(model, data.table(rows), labels)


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
            by_bins[variants[family[0]].bins],
            [(variants[i], alphas[i]) for i in family],
            metrics,
            *k_fold_split(rows, n_folds, fold, data.fold_groups),
        )
        for family in families.values()
        for fold in range(n_folds)
    )
    trials: list[list[Trial]] = [[] for _ in variants]
    family_of_job = [family for family in families.values() for _ in range(n_folds)]
    results = joblib.Parallel(n_jobs, prefer="threads", return_as="generator")(jobs)
    for done, outcomes in enumerate(results, 1):
        for position, outcome in zip(family_of_job[done - 1], outcomes, strict=True):
            trials[position].append(outcome)
        if progress:
            progress(done, len(family_of_job))
    return [select_alpha(data, *own) for own in zip(variants, alphas, trials, strict=True)]
