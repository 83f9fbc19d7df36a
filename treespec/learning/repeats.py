"""Telling copies of a row from honest repeats.

A copy, as a join or oversampling makes, must stay in its original's fold, or a tree is rewarded for
learning rows by heart. Honest repeats are separate cases that agree because the columns have few
values. New rows will repeat them too, so they must be spread over the folds like any others.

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

# A pattern's repeats are honest if its neighbours predict at least this fraction of them.
_EXPLAINED = 0.25
# A pattern with over 100 rows, and over 2% of them all, is a common case and no copy.
_COMMON_ROWS, _COMMON_FRACTION = 100, 0.02
_NEGLIGIBLE = 0.01
_FEWEST_PATTERNS_TO_TELL, _HARDLY_ANY, _MANY = 10, 0.05, 0.25


class Copies(NamedTuple):
    """Both have shape (rows,).

    Attributes:
        groups: A number from 0 up that a row shares with its copies alone.
        counts: How many times the row stands in the table, or 1 if its repeats are honest.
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
    if _are_negligible(data, case_rows):
        return None
    is_copied = (sizes > 1) & (sizes <= max(_COMMON_ROWS, _COMMON_FRACTION * len(data)))
    is_shared = n_targets[patterns[case_rows]] > 1
    if data.classes is None or not _is_oversampled(
        data.targets[case_rows], case_sizes, is_shared, len(sizes)
    ):
        is_copied &= n_targets == 1
        _clear_explained(is_copied, data.columns, _one_row_of_each(patterns), distinct, sizes)
    if not is_copied.any():
        return None
    in_copies = is_copied[patterns]
    groups = pd.factorize(np.where(in_copies, patterns, len(sizes) + np.arange(len(data))))[0]
    if not groups.any():  # One pattern alone leaves nothing to learn by heart.
        return None
    return Copies(groups, np.where(in_copies, case_sizes[cases], 1))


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


def _are_negligible(data: "Dataset", case_rows: Ints) -> bool:
    """Whether even the class with the most repeats has too few to sway a choice."""
    labels = np.zeros(len(data), np.int16) if data.classes is None else data.targets
    return bool((np.bincount(labels[case_rows]) >= (1 - _NEGLIGIBLE) * np.bincount(labels)).all())


def _one_row_of_each(numbers: Ints) -> Ints:
    rows = np.empty(numbers.max() + 1, np.int64)
    rows[numbers] = np.arange(len(numbers))
    return rows


def _is_oversampled(
    labels: NDArray[Any], sizes: Ints, is_shared: NDArray[np.bool_], n_patterns: int
) -> bool:
    """Whether some class comes in clumps: many patterns lack it, yet hardly any has it just once.

    Chance does not do that, but a class that the features fully decide does. So it counts only if
    the class mostly shares its patterns with others, or if another class often stands alone.

    Args:
        labels, sizes, is_shared: Shape (cases,); each case's class, its rows, and whether its
            pattern has other classes too.
    """
    n_cases = np.bincount(labels)
    single, shared = (
        np.bincount(labels, flags) / np.maximum(n_cases, 1) for flags in (sizes == 1, is_shared)
    )
    is_telling = n_cases >= _FEWEST_PATTERNS_TO_TELL
    is_clumped = is_telling & (single < _HARDLY_ANY) & (n_cases <= (1 - _MANY) * n_patterns)
    return bool((is_clumped & ((shared > 0.5) | (single[is_telling] > _MANY).any())).any())


def _clear_explained(
    is_copied: NDArray[np.bool_], columns: Sequence["Column"], rows: Ints, hashes: Any, sizes: Ints
) -> None:
    """Clear, in ``is_copied``, the patterns whose repeats their neighbours explain.

    A neighbour differs in one column alone. Where rows can agree on all the other columns by
    chance, they can agree on that one too, as often as its values' frequencies say.

    Args:
        is_copied, rows, hashes, sizes: Shape (patterns,). ``rows`` has one row of each pattern.
    """
    for position, column in enumerate(columns):
        if column.codes is None or column.edges is not None or not is_copied.any():
            continue
        suspects, codes = np.flatnonzero(is_copied), column.codes[rows]
        families = pd.factorize(hashes - _cell_hashes(column.cells[rows], position))[0]
        n_neighbours = np.bincount(families, sizes)[families[suspects]] - sizes[suspects]
        n_agreeing = np.bincount(codes, sizes)[codes[suspects]]
        expected = n_neighbours * n_agreeing / np.maximum(sizes.sum() - n_agreeing, 1)
        is_copied[suspects] = expected < _EXPLAINED * (sizes[suspects] - 1)
