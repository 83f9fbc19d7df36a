"""A column that a caller names, or passes beside the table."""

from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError
from treespec.tables.table import Table, frame_of


def column_of(table: Table, given: Any, role: str) -> tuple[Table, str]:
    """A column that is given by its name, or as one value for each row."""
    if isinstance(given, str | int):
        return table, table.names[table.position(str(given), f"{role} column")]
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    values = given if isinstance(given, pd.Series) else np.asarray(given)
    if values.dtype.kind == "U":  # numpy would have made a word of any NaN among the text.
        values = np.array(given, dtype=object)
    if values.shape not in ((len(table),), (len(table), 1)):
        raise DataError(
            f"the {role} has shape {values.shape}, but {table.source} has {len(table):,} rows. "
            "Pass a column's name, or one value for each row."
        )
    name = role if getattr(given, "name", None) is None else str(given.name)
    cells = values.array if isinstance(values, pd.Series) else values.reshape(-1)
    return Table(frame_of({name: cells}, copy=False), f"the {role}"), name
