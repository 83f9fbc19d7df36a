"""One row's cells, as the values that a model sees."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from treespec.errors import DataError
from treespec.model import Model, Value
from treespec.tables.columns import read_column
from treespec.tables.sources import as_table, one_row_table


class TypedRow(dict[str, Value | None]):
    """Reads each cell as ``predict`` would, once it is asked for. So a row needs only the
    features on its path, and after a walk it holds just those."""

    def __init__(self, model: Model, row: Any) -> None:
        self._features = model.features
        if isinstance(row, Mapping | pd.Series):
            row = one_row_table(row)
        self._table = as_table(row, list(model.features))
        if len(self._table) != 1:
            raise DataError(f"expected one row, not {len(self._table)}. Pick one.")

    def given(self) -> dict[str, Value | None]:
        """Every feature that the row has a cell for."""
        return {name: self[name] for name in self._features if name in self._table.names}

    def __missing__(self, name: str) -> Value | None:
        feature = self._features[name]
        read = read_column(self._table, feature)[0]
        if not feature.is_category:
            self[name] = None if math.isnan(read) else float(read)
        elif read < 0:
            self[name] = None
        else:
            self[name] = (*feature.values, str(self._table.column(name).iloc[0]))[read]
        return self[name]
