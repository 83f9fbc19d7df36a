"""Telling copies of a row from rows that are equal by chance.

A copy, as a join or oversampling makes, must stay in its original's fold, or a tree is rewarded for
memorising rows. Chance repeats are separate cases that agree because the columns have few values.
New rows will repeat them too, so they must be spread over the folds like any others.

A *pattern* is one combination of the features' values.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.learning.grower.structures import Ints
from treespec.learning.hashing import Hashes, hashed_with

if TYPE_CHECKING:
    from treespec.learning.dataset import Column, Dataset

# A pattern repeats by chance if its neighbours predict at least this fraction of them.
_EXPLAINED = 0.25
# A pattern with over 100 rows, and over 2% of them all, is a common case and no copy.
_COMMON_ROWS, _COMMON_FRACTION = 100, 0.02
# Copies are ignored if they make up at most this fraction of each class.
_NEGLIGIBLE = 0.02
# An oversampled class has at least 10 patterns, under 5% of which have just one row of it, and is
# absent from at least 25% of all the patterns.
_FEWEST_PATTERNS, _MOST_SINGLE, _LEAST_ABSENT = 10, 0.05, 0.25


class Copies(NamedTuple):
    """Both have shape (rows,).

    Attributes:
        groups: A number from 0 up that a row shares with its copies alone.
        counts: How many times the row has been copied in all, or 1 if it repeats by chance.
    """

    groups: Ints
    counts: Ints


def find_copies(data: "Dataset") -> Copies | None:
    """The copies among the rows, or None if there are none to speak of."""
    hashes = _pattern_hashes(data.columns, len(data))
    if hashes is None:
        return None
    patterns, distinct = pd.factorize(hashes)
    sizes = np.bincount(patterns)
    # A case is a pattern with one of its targets.
    cases = pd.factorize(hashed_with(hashes, data.targets))[0]
    case_rows, case_sizes = _one_row_of_each(cases), np.bincount(cases)
    n_targets = np.bincount(patterns[case_rows])
    if _are_negligible(data, case_rows, case_sizes, case_sizes):
        return None
    is_copied = (sizes > 1) & (sizes <= max(_COMMON_ROWS, _COMMON_FRACTION * len(data)))
    is_shared = n_targets[patterns[case_rows]] > 1
    oversampled: list[int] = []
    if data.classes is not None:
        labels = data.targets[case_rows]
        oversampled = _oversampled_classes(labels, case_sizes, is_shared, len(sizes))
    if oversampled:
        # The typical case had one row before it was copied, so its size is the class's factor. A
        # case of twice that size or more also has chance repeats.
        factors = np.ones(labels.max() + 1, np.int64)
        factors[oversampled] = [np.median(case_sizes[labels == label]) for label in oversampled]
        counts = np.where(case_sizes < 2 * factors[labels], case_sizes, factors[labels])
    else:
        is_copied &= n_targets == 1
        _clear_explained(is_copied, data.columns, _one_row_of_each(patterns), distinct, sizes)
        counts = np.where(is_copied[patterns[case_rows]], case_sizes, 1)
    if _are_negligible(data, case_rows, case_sizes, counts):
        return None
    in_copies = is_copied[patterns]
    groups = pd.factorize(np.where(in_copies, patterns, len(sizes) + np.arange(len(data))))[0]
    if not groups.any():  # One pattern alone leaves nothing to memorise.
        return None
    return Copies(groups, counts[cases])


def _pattern_hashes(columns: Sequence["Column"], n_rows: int) -> Hashes | None:
    """Shape (rows,); the sum of the hashes of each row's cells. None if no two rows are alike,
    which the columns with the most values usually show at once."""
    hashes = np.zeros(n_rows, np.uint64)
    by_variety = sorted(range(len(columns)), key=lambda i: -(columns[i].n_codes or n_rows))
    for n_hashed, position in enumerate(by_variety, 1):
        hashes += _cell_hashes(columns[position].cells, position)
        if n_hashed in (2, 8, len(columns)):
            in_order = np.sort(hashes)
            if (in_order[1:] != in_order[:-1]).all():
                return None
    return hashes


def _cell_hashes(cells: NDArray[Any], position: int) -> Hashes:
    return hashed_with(np.full(len(cells), position * 0x9E3779B1, np.uint64), cells)


def _are_negligible(data: "Dataset", rows: Ints, sizes: Ints, counts: Ints) -> bool:
    """Whether even the class with the most copies has too few to sway a choice.

    Args:
        rows, sizes, counts: Shape (cases,); one row of each, its number of rows, and how many
            times those were copied.
    """
    labels = np.zeros(len(rows), np.int16) if data.classes is None else data.targets[rows]
    n_copies = np.bincount(labels, sizes - sizes // counts)
    return bool((n_copies <= _NEGLIGIBLE * np.bincount(labels, sizes)).all())


def _one_row_of_each(numbers: Ints) -> Ints:
    rows = np.empty(numbers.max() + 1, np.int64)
    rows[numbers] = np.arange(len(numbers))
    return rows


def _oversampled_classes(
    labels: NDArray[Any], sizes: Ints, is_shared: NDArray[np.bool_], n_patterns: int
) -> list[int]:
    """The classes that look oversampled: many patterns lack the class, yet hardly any has just
    one row of it.

    Chance does not do that, but a class that the features fully determine does. So a class counts
    only if it mostly shares its patterns with others, or if another class mostly has no repeats.

    Args:
        labels, sizes, is_shared: Shape (cases,); each case's class, its rows, and whether its
            pattern has other classes too.
    """
    n_cases = np.bincount(labels)
    single = np.bincount(labels, sizes == 1) / np.maximum(n_cases, 1)
    shared = np.bincount(labels, is_shared) / np.maximum(n_cases, 1)
    has_enough = n_cases >= _FEWEST_PATTERNS
    is_often_absent = n_cases <= (1 - _LEAST_ABSENT) * n_patterns
    is_oversampled = has_enough & is_often_absent & (single < _MOST_SINGLE)
    is_oversampled &= (shared > 0.5) | (single[has_enough] > 0.5).any()
    return np.flatnonzero(is_oversampled).tolist()


def _clear_explained(
    is_copied: NDArray[np.bool_], columns: Sequence["Column"], rows: Ints, hashes: Any, sizes: Ints
) -> None:
    """Clear, in ``is_copied``, the patterns whose repeats their neighbours explain.

    A neighbour differs in one column alone. Where rows can agree on all the other columns by
    chance, they can agree on that one too, as often as its values' frequencies say. Among
    many numbers, only a missing value is expected to recur.

    Args:
        is_copied, rows, hashes, sizes: Shape (patterns,). ``rows`` has one row of each pattern.
    """
    for position, column in enumerate(columns):
        suspects = np.flatnonzero(is_copied)
        exact = column.codes if column.edges is None else None
        if exact is None:
            suspects = suspects[np.isnan(column.cells[rows[suspects]])]
        if not len(suspects):
            continue
        codes = np.isnan(column.cells[rows]).astype(np.int64) if exact is None else exact[rows]
        families = pd.factorize(hashes - _cell_hashes(column.cells[rows], position))[0]
        n_neighbours = np.bincount(families, sizes)[families[suspects]] - sizes[suspects]
        n_agreeing = np.bincount(codes, sizes)[codes[suspects]]
        expected = n_neighbours * n_agreeing / np.maximum(sizes.sum() - n_agreeing, 1)
        is_copied[suspects] = expected < _EXPLAINED * (sizes[suspects] - 1)
