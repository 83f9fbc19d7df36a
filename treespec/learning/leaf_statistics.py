"""What leaves record of their rows. No statistic depends on the order of those rows.

``rows`` holds the leaves' row numbers, one leaf after another. ``sizes`` has shape (leaves,), and
says how many rows each leaf has.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats, Ints

_WEIGHT_DIGITS = 9
# Leaves with this many rows on average are quicker to sort one by one than all together.
_ROWS_TO_SORT_BY_LEAF = 200


def class_counts(data: Dataset, rows: Ints, sizes: Ints) -> NDArray[Any]:
    """(leaves, classes): whole numbers, or where rows have weights, their rounded sums."""
    width = len(data.classes or ())
    cells = np.repeat(np.arange(len(sizes)) * width, sizes) + data.targets[rows]
    counts: NDArray[Any] = np.bincount(cells, _weights(data, rows), len(sizes) * width)
    if data.weights is not None:
        counts = np.array(_in_users_units(data, counts))
    return counts.reshape(-1, width)


def total_weights(data: Dataset, rows: Ints, sizes: Ints) -> list[float]:
    """Each leaf's rounded weight, where rows have weights."""
    leaf_of_row = np.repeat(np.arange(len(sizes)), sizes)
    return _in_users_units(data, np.bincount(leaf_of_row, _weights(data, rows), len(sizes)))


def _in_users_units(data: Dataset, whole_weights: NDArray[Any]) -> list[float]:
    weights = (whole_weights * data.weight_unit).tolist()
    return [float(f"{weight:.{_WEIGHT_DIGITS}g}") for weight in weights]


def means(data: Dataset, rows: Ints, sizes: Ints) -> Floats:
    """Each leaf's mean, which is exact where its rows all agree. No leaf may be empty."""
    targets, weights = data.targets[rows], _weights(data, rows)
    leaf_of_row = np.repeat(np.arange(len(sizes)), sizes)
    lowest = np.minimum.reduceat(targets, sizes.cumsum() - sizes)
    excess = (targets - lowest[leaf_of_row]) * (1 if weights is None else weights)
    # Floats are added in sorted order, since their sum depends on the order.
    if len(rows) >= _ROWS_TO_SORT_BY_LEAF * len(sizes):
        for own in np.split(excess, sizes.cumsum()[:-1]):
            own.sort()
        sums = np.bincount(leaf_of_row, excess, len(sizes))
    else:
        order = np.flatnonzero(excess)
        order = order[np.argsort(excess[order])]
        sums = np.bincount(leaf_of_row[order], excess[order], len(sizes))
    return np.asarray(lowest + sums / np.bincount(leaf_of_row, weights) + 0.0)


def _weights(data: Dataset, rows: Ints) -> Floats | None:
    return None if data.weights is None else data.whole_weights[rows].astype(np.float64)
