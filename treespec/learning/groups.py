"""``group=``: rows that belong together, such as one customer's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.learning.grower.structures import Floats, Ints
from treespec.tables.cells import MISSING
from treespec.tables.inference import infer_column
from treespec.tables.sources import column_of
from treespec.tables.table import Table


def read_groups(table: Table, given: Any) -> tuple[Ints | None, dict[str, Any]]:
    """A number for each row's group, and what a spec should record of them.

    ``given`` is a column's name, one value for each row, or None. A row that lacks a value is a
    group of its own.
    """
    if given is None:
        return None, {}
    source, name = column_of(table, given, "group")
    column = infer_column(source, name, as_category=True)
    groups = -1 - np.arange(len(table))
    if column.feature.is_category:
        groups = np.where(column.cells == MISSING, groups, column.cells)
    return groups, {"group": name} if source is table else {}


def design_effects(
    groups: Ints, targets: NDArray[Any], categories: Sequence[NDArray[Any] | None]
) -> Floats:
    """Moulton's factor for each category, and 1 for any other column.

    Rows of a group that tend to agree both in a category and in their target act together, so the
    category's values differ by chance this many times as much as on separate rows.

    Args:
        groups: Shape (rows,); numbers from 0 up, of which some repeat.
        targets: Shape (rows,); whole numbers for classes, and floats in regression.
        categories: Each column's codes, of shape (rows,), or None if it is no category.
    """
    n_pairs = _n_pairs(groups)

    def correlation(values: NDArray[Any]) -> float:
        """Between two rows of one group."""
        if values.dtype.kind == "f":
            errors = values - values.mean()
            products = (np.bincount(groups, errors) ** 2).sum() - (errors**2).sum()
            excess, most = products / n_pairs, errors.var()
        else:
            by_chance = (np.bincount(values) ** 2).sum() / len(values) ** 2
            cells = pd.factorize(groups * (int(values.max()) + 1) + values.astype(np.int64))[0]
            excess, most = _n_pairs(cells) / n_pairs - by_chance, 1 - by_chance
        return max(0.0, float(excess / most)) if most else 0.0

    alike_in_target = n_pairs / len(groups) * correlation(targets)
    shared = [0.0 if codes is None else correlation(codes) for codes in categories]
    return np.array([1 + alike_in_target * own for own in shared])


def _n_pairs(numbers: Ints) -> int:
    """The ordered pairs of rows that have the same number."""
    sizes = np.bincount(numbers)
    return int(sizes @ (sizes - 1))
