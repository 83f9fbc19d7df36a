"""Seeded, stratified folds that keep groups together, whatever the order of the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import OptionError, brief
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints
from treespec.learning.hashing import hashed_with, mixed, random_order
from treespec.learning.settings import as_fraction
from treespec.text.numbers import count_text


def shuffled(data: Dataset, seed: int) -> Ints:
    """The rows in an order drawn from their contents and the seed, class by class.

    Any regular pick from it, such as every tenth row, is a stratified random sample. Where the data
    has ``fold_groups``, each is one run of rows, and the same holds for a pick of groups.
    """
    hashes = np.full(len(data), seed, np.uint64)
    for cells in (*(column.cells for column in data.columns), data.targets, data.weights):
        if cells is not None:
            hashes = hashed_with(hashes, cells)
    if (groups := data.fold_groups) is None:
        return _stratified(random_order(hashes), None if data.classes is None else data.targets)
    sizes = np.bincount(groups)
    group_hashes = np.zeros(len(sizes), np.uint64)
    np.add.at(group_hashes, groups, hashes)
    strata = None if data.classes is None else np.bincount(groups, data.targets) / sizes
    ranks = np.empty(len(sizes), np.int64)
    ranks[_stratified(random_order(mixed(group_hashes)), strata)] = np.arange(len(sizes))
    return np.lexsort((hashes, ranks[groups]))


def k_fold_split(
    rows: Ints, n_folds: int, fold: int, groups: Ints | None = None
) -> tuple[Ints, Ints]:
    """The training rows and the held-out rows of one fold.

    Args:
        rows: What ``shuffled`` gives, or some of that in the same order.
        groups: The dataset's ``fold_groups``.
    """
    if groups is None:
        return np.sort(np.delete(rows, slice(fold, None, n_folds))), rows[fold::n_folds]
    is_held_out = _group_numbers(rows, groups) % n_folds == fold
    return np.sort(rows[~is_held_out]), rows[is_held_out]


def train_test_split(data: Dataset, test_size: Any, seed: int) -> tuple[Ints, Ints]:
    """The rows to train on, and a stratified sample of the rows, or of the groups, to test on.

    Args:
        test_size: A fraction such as 0.2 or "20%", or None for no test rows.
    """
    if test_size is None:
        return np.arange(len(data)), np.arange(0)
    fraction = as_fraction(test_size)
    if fraction is None:
        raise OptionError(
            f"test_size is {brief(test_size)}, but must be a fraction of the rows, such as 0.2 or "
            "20%."
        )
    # A group is taken wherever the running total of the fraction passes another half.
    is_test = np.diff(np.floor(np.arange(data.n_groups + 1) * fraction + 0.5)) > 0
    if not is_test.any():
        raise OptionError(
            f"test_size {fraction:g} of {count_groups(data, data.n_groups)} sets none aside. "
            "Raise it."
        )
    rows = shuffled(data, seed + 1)
    if data.fold_groups is not None:
        is_test = is_test[_group_numbers(rows, data.fold_groups)]
    return np.sort(rows[~is_test]), rows[is_test]


def count_groups(data: Dataset, count: int) -> str:
    """Such as "12 rows" or "12 groups", according to what the folds keep together."""
    if data.fold_groups is None:
        return count_text(count, "row")
    return count_text(count, "different row" if data.groups is None else "group")


def _stratified(order: Ints, strata: NDArray[Any] | None) -> Ints:
    return order if strata is None else order[np.argsort(strata[order], kind="stable")]


def _group_numbers(rows: Ints, groups: Ints) -> Ints:
    """Shape (len(rows),); how many other groups come before each row's."""
    own = groups[rows]
    return np.cumsum(np.diff(own, prepend=own[:1]) != 0)
