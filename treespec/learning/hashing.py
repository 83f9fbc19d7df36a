"""Hashes of rows' contents, which let a seeded choice of rows ignore their order."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.learning.grower.structures import Ints

Hashes: TypeAlias = NDArray[np.uint64]


def hashed_with(hashes: Hashes, cells: NDArray[Any]) -> Hashes:
    """Each row's hash, combined with one more cell. Both have shape (rows,)."""
    numbers = cells.astype(np.float64) + 0.0  # Adding 0 turns -0.0 into 0.0.
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns.
    return mixed(hashes ^ numbers.view(np.uint64))


def mixed(hashes: Hashes) -> Hashes:
    """Spread each bit over the whole word, with the constants of SplitMix64."""
    hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        hashes ^= hashes >> np.uint64(shift)
        hashes *= np.uint64(factor)
    return hashes ^ hashes >> np.uint64(31)


def random_order(hashes: Hashes) -> Ints:
    """The positions of ``hashes``, in an order that they alone decide."""
    # Equal hashes are numbered, or they would sit together and be spread evenly over the folds.
    order = np.argsort(hashes)
    hashes, positions = hashes[order], np.arange(len(hashes))
    is_new = np.concatenate([[True], hashes[1:] != hashes[:-1]])
    repeat_numbers = positions - np.maximum.accumulate(np.where(is_new, positions, 0))
    return order[np.argsort(mixed(hashes + repeat_numbers.astype(np.uint64)))]
