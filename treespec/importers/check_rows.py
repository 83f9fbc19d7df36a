"""Rows for the self-check, in the types that the source is inferred to take."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from treespec.importers.columns import REFUSED, Categories
from treespec.importers.context import Inputs
from treespec.model import Model
from treespec.model.conditions import anything
from treespec.prediction.cases import edge_rows, example_value, unlisted_value
from treespec.tables.columns import read_column

if TYPE_CHECKING:
    from treespec.tables.table import Table

# Each row visits every tree, so a fixed number of rows keeps the check linear in the model.
_EDGE_ROWS = 2000
_MOST_CELLS = 2_000_000
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def generated_rows(model: Model, inputs: Inputs) -> pd.DataFrame:
    """Edge rows, and then those rows with each column shuffled, which combines edge values."""
    limit = min(_EDGE_ROWS, max(100, _MOST_CELLS // max(1, len(inputs.columns))))
    rows = edge_rows(model, limit)
    columns = {
        name: np.array([row[name] for row in rows], object if feature.is_category else float)
        for name, feature in model.features.items()
    }
    rng = np.random.default_rng(0)
    for name, is_refused in _refused_cells(columns, model, inputs).items():
        cells = columns[name]
        cells[is_refused] = example_value(anything(model.features[name]))
        columns[name] = np.concatenate([cells, rng.permutation(cells)])
    return _frame(columns, inputs, 2 * len(rows))


def rebuilt_rows(table: "Table", model: Model, inputs: Inputs) -> pd.DataFrame:
    """A table's rows as the model reads them, without those on which the source would raise."""
    # An array's dropped columns are features too, but may hold anything.
    read_names = {column.name for column in (*inputs.columns, *inputs.idle)}
    columns = {}
    for name, feature in model.features.items():
        cells = read_column(table, feature) if name in read_names else np.zeros(len(table), int)
        if feature.is_category:
            # The code of a missing value is -1, and so picks the last entry.
            cells = np.array([*feature.values, unlisted_value(feature), None], object)[cells]
        columns[name] = cells if feature.is_category else cells.astype(float)
    is_kept = np.ones(len(table), bool)
    for is_refused in _refused_cells(columns, model, inputs).values():
        is_kept &= ~is_refused
    kept = {name: cells[is_kept] for name, cells in columns.items()}
    return _frame(kept, inputs, int(is_kept.sum()))


def _refused_cells(columns: dict[str, Any], model: Model, inputs: Inputs) -> dict[str, Any]:
    """For each column, a mask of the cells on which the source would raise."""
    uses = (*inputs.columns, *inputs.idle)
    no_missing = {column.name for column in uses if column.missing_cell is REFUSED}
    no_unlisted = {column.name for column in uses if column.refuses_unlisted}
    masks = {}
    for name, cells in columns.items():
        feature = model.features[name]
        masks[name] = pd.isna(cells) & (name in no_missing)
        if not feature.is_category:
            masks[name] |= np.abs(cells) > LARGEST_FLOAT32
        elif name in no_unlisted and feature.has_unlisted:
            masks[name] |= cells == unlisted_value(feature)
    return masks


def _frame(columns: dict[str, Any], inputs: Inputs, n_rows: int) -> pd.DataFrame:
    float32_names = inputs.float32_names()
    series = {}
    for name, cells in columns.items():
        is_float32 = name in float32_names and cells.dtype != object
        series[name] = pd.Series(cells, dtype=np.float32 if is_float32 else cells.dtype)
    return pd.DataFrame(series, index=range(n_rows))


def as_source_takes(rows: pd.DataFrame, model: Model, inputs: Inputs) -> Any:
    """The rows as a frame or an array, with the source's own categories and missing values."""
    columns = {column.name: column for column in (*inputs.idle, *inputs.columns)}
    float32_names = inputs.float32_names()
    cells: dict[str, Any] = {}
    for name in inputs.names:
        column = columns.get(name)
        if column is None:
            cells[name] = np.zeros(len(rows), np.float32 if float32_names else float)
        elif isinstance(column, Categories) and column.levels_dtype is not None:
            codes = [model.features[name].codes.get(cell, -1) for cell in rows[name]]
            levels = pd.Index(column.values, dtype=column.levels_dtype)
            cells[name] = pd.Categorical.from_codes(codes, levels)
        elif model.features[name].kind == "number" and isinstance(column.blank, int | float):
            dtype = np.float32 if name in float32_names else float
            cells[name] = rows[name].astype(dtype).fillna(column.blank)
        else:
            marked = [column.blank if pd.isna(cell) else cell for cell in rows[name]]
            cells[name] = pd.Series(marked, dtype=object)
    frame = pd.DataFrame(cells)
    has_levels = any(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes)
    return frame if inputs.by_name or has_levels else frame.to_numpy(copy=True)
