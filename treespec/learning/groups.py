"""``group=``: rows that belong together, such as one customer's."""

from typing import Any

import numpy as np

from treespec.learning.grower.structures import Ints
from treespec.tables.cells import MISSING
from treespec.tables.given import column_of
from treespec.tables.inference import infer_column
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
