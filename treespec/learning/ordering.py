"""Ordered categories: those that ``ordered=`` names, and pandas' own."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError, ModelError, OptionError, brief
from treespec.model import Feature, Value
from treespec.model.parsing import typed_value
from treespec.tables.cells import MISSING
from treespec.tables.columns import read_column
from treespec.tables.inference import TypedColumn, infer_column
from treespec.tables.table import Table

SORTED = "sorted"


def read_orders(table: Table, given: Any) -> dict[str, Any]:
    """For each ordered column's name, its values from the lowest up, or SORTED."""
    orders: dict[str, Any] = {
        name: dtype.categories
        for name, dtype in zip(table.names, table.frame.dtypes.tolist(), strict=True)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered
    }
    if given is None:
        return orders
    if not isinstance(given, Mapping):
        raise OptionError(
            f"ordered is {brief(given)}, but must give each column's values from the lowest up, "
            "such as {'size': ['low', 'medium', 'high']}, or {'grade': 'sorted'}."
        )
    for word, order in given.items():
        name = table.names[table.position(str(word), "ordered column")]
        is_list = isinstance(order, Iterable) and not isinstance(order, str | set | frozenset)
        if not is_list and order != SORTED:
            raise OptionError(
                f"the order of {brief(name)} is {brief(order)}. List its values from the lowest "
                f"up, or say {SORTED} if they sort that way."
            )
        orders[name] = list(order) if is_list else SORTED
    return orders


def ordered_column(table: Table, name: str, order: Any) -> TypedColumn:
    """The column as a category in that order. Values that no row has keep their place in it."""
    found = infer_column(table, name, as_category=True)
    if not found.feature.is_category:  # It is empty.
        return found
    try:
        values = tuple(_typed_order(order, found.feature))
        feature = Feature(name, "category", values, ordered=True)
    except ModelError as error:
        raise OptionError(f"in the order of {brief(name)}: {error}") from None
    cells = read_column(table, feature)
    if (is_unlisted := cells == len(values)).any():
        row = int(is_unlisted.argmax())
        raise DataError(
            f"{table.place(name, row)}: {brief(table.column(name).iloc[row])} has no place in the "
            "column's order. Add it to --ordered (in Python, ordered=)."
        )
    n_missing = int(np.count_nonzero(cells == MISSING))
    feature = replace(feature, seen_missing=n_missing > table.n_empty_rows)
    return TypedColumn(feature, cells.astype(np.min_scalar_type(-len(values) - 1)), n_missing)


def _typed_order(order: Any, found: Feature) -> list[Value]:
    """The order's values, as the kind of value that the column holds."""
    if isinstance(order, str):
        return sorted(found.values)
    values = order.tolist() if isinstance(order, pd.Index) else order
    if found.kind == "text":
        return [str(value) for value in values]
    typed = [typed_value(v, found) if isinstance(v, str) else v for v in values]
    # The rows may lack the one value, such as 5+, that makes them all text.
    has_text = any(isinstance(value, str) for value in typed)
    return [str(value) for value in values] if has_text else typed
