"""The target column, and the task that it implies."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief, check_choice
from treespec.learning.grower.encoding import bin_exactly
from treespec.learning.settings import Settings
from treespec.model import Feature
from treespec.tables.cells import MISSING
from treespec.tables.columns import read_column
from treespec.tables.inference import TypedColumn, infer_column
from treespec.tables.table import Table

_MOST_NUMBERED_CLASSES = 20


def read_target(
    table: Table, name: str, task: str | None, settings: Settings, categorical: list[str]
) -> TypedColumn:
    """A category for classification, or numbers for regression."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if task == "regression":
        cells = read_column(table, Feature(name))
        column = TypedColumn(Feature(name), cells, int(np.count_nonzero(np.isnan(cells))))
    else:
        is_text = not table.is_text and pd.api.types.is_string_dtype(table.column(name))
        as_category = task == "classification" or name in categorical or is_text
        column = infer_column(table, name, as_category)
        if not column.feature.is_category:
            column = _numbered_classes(column, settings) or column
    if column.feature.is_category:
        return column
    if column.n_missing == len(table):
        raise DataError(f"{table.source}: the target {brief(name)} is empty in every row.")
    settings.check_suits_regression(name)
    if (too_large := abs(column.cells) > 1e150).any():
        location = table.place(name, int(too_large.argmax()))
        raise DataError(
            f"{location}: the target is infinite or beyond 1e150. Correct or remove it."
        )
    return column


def rows_with_target(target: TypedColumn) -> NDArray[np.bool_]:
    """Shape (rows,); false where the target is missing."""
    cells = target.cells
    return np.asarray(cells != MISSING if target.feature.is_category else ~np.isnan(cells))


def _numbered_classes(column: TypedColumn, settings: Settings) -> TypedColumn | None:
    """A numeric target as classes, or None if it is a number to predict.

    It is classes if it has two values, or a few whole ones that recur. With a criterion, ID3 or
    C4.5, which only suit classes, any target with few enough values to be binned is classes too.
    """
    exact = bin_exactly(column.cells)
    if exact is None:
        return None
    bin_codes, values = exact
    if not len(values) or not np.isfinite(values).all():
        return None
    most = min(_MOST_NUMBERED_CLASSES, (len(column.cells) - column.n_missing) / 2)
    are_few = len(values) <= 2 or (len(values) <= most and (np.floor(values) == values).all())
    if not are_few and settings.algorithm == "cart" and settings.criterion is None:
        return None
    codes: Any = bin_codes.view(np.int8)
    codes[codes == len(values)] = MISSING
    if column.cells.dtype.kind in "iu" and abs(values).max() >= 2**53:
        values, codes = np.unique(column.cells, return_inverse=True)  # Floats would blur them.
    feature = Feature(column.feature.name, "category", tuple(values))
    return TypedColumn(feature, codes, column.n_missing)
