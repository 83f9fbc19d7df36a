"""Seeded, stratified folds that do not depend on the order of the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import OptionError, brief
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Ints

_Hashes = NDArray[np.uint64]


def shuffled(data: Dataset, seed: int) -> Ints:
    """The rows in an order drawn from their contents and the seed, class by class.

    Any regular pick from it, such as every tenth row, is a stratified random sample.
    """
    hashes = _hashes(data, slice(None), seed)
    # Copies of a row are numbered, or they would sit together and be spread evenly over the folds.
    order = np.argsort(hashes)
    hashes, positions = hashes[order], np.arange(len(data))
    is_new = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    copy_numbers = positions - np.maximum.accumulate(np.where(is_new, positions, 0))
    order = order[np.argsort(_mixed(hashes + copy_numbers.astype(np.uint64)))]
    if data.classes is not None:
        order = order[np.argsort(data.targets[order], kind="stable")]
    return order


def k_fold_split(rows: Ints, n_folds: int, fold: int) -> tuple[Ints, Ints]:
    """The training rows and the held-out rows of one fold, from ``shuffled`` rows."""
    return np.sort(np.delete(rows, slice(fold, None, n_folds))), rows[fold::n_folds]


def train_test_split(data: Dataset, fraction: float | None, seed: int) -> tuple[Ints, Ints]:
    """The rows to train on, and a stratified ``fraction`` of them all to test on."""
    if fraction is None:
        return np.arange(len(data)), np.arange(0)
    if not isinstance(fraction, float) or not 0 < fraction < 1:
        raise OptionError(f"test_size is {brief(fraction)}, but must be a share such as 0.2.")
    rows = shuffled(data, seed + 1)
    is_test = np.diff(np.floor(np.arange(len(rows) + 1) * fraction + 0.5)) > 0
    return np.sort(rows[~is_test]), rows[is_test]


def has_distinct_rows(data: Dataset, count: int) -> bool:
    """Whether there are that many different rows; the first few nearly always show it."""
    first_rows, all_rows = slice(4 * count), slice(None)
    return any(len(np.unique(_hashes(data, rows, 0))) >= count for rows in (first_rows, all_rows))


def _hashes(data: Dataset, rows: slice, seed: int) -> _Hashes:
    hashes = np.full(len(data.targets[rows]), seed, np.uint64)
    parts = [column.cells for column in data.columns] + [data.targets]
    if data.weights is not None:
        parts.append(data.weights)
    for cells in parts:
        hashes = _mixed(hashes ^ _bits(cells[rows]))
    return hashes


def _bits(cells: NDArray[Any]) -> _Hashes:
    numbers = cells.astype(np.float64) + 0.0
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns.
    return numbers.view(np.uint64)


def _mixed(hashes: _Hashes) -> _Hashes:
    """Spread each bit over the whole word, with the constants of SplitMix64."""
    hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes ^ hashes >> np.uint64(31)
