"""The self-check's rows for a probed pipeline, in the user's own types."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treespec.importers.check_rows import LARGEST_FLOAT32
from treespec.importers.columns import REFUSED, Categories
from treespec.importers.context import Inputs
from treespec.importers.sources.scikit_learn.probing.functions import Pieces, RawFunction
from treespec.importers.sources.scikit_learn.probing.prober import REFUSED_BUCKET, Prober
from treespec.importers.sources.scikit_learn.probing.rows import RowWriter
from treespec.importers.sources.scikit_learn.steps import output_columns, transformed
from treespec.importers.user_rows import is_sparse_matrix

_N_REPAIRS = 4


def answerable_rows(
    prober: Prober, folded: Sequence[RawFunction], inner: Inputs, rows: pd.DataFrame
) -> tuple[pd.DataFrame, Any]:
    """Rows like these that the source can answer: for the spec, and as the source takes them.

    A row that it would refuse gets some of the user's own cells instead, or is left out.

    Args:
        inner: The estimator's own inputs.
        rows: A column for each of the spec's features.
    """
    rng = np.random.default_rng(0)
    cells = {name: prober.columns[name].as_cells(rows[name].tolist()) for name, _ in folded}

    # An estimator may insist on the user's own integers and booleans, which cannot be missing.
    numbers = {name for name, function in folded if isinstance(function, Pieces)}
    forms = dict(prober.columns)
    for name in forms.keys() - numbers:
        dtype = prober.rows.column(name).dtype
        if isinstance(dtype, np.dtype) and dtype.kind in "iub":
            forms[name] = replace(forms[name], dtype=dtype, can_be_missing=False)
    writer = RowWriter(prober.rows, forms)

    def repair(name: str, is_replaced: Any) -> None:
        cells[name][is_replaced] = rng.choice(prober.columns[name].cells, is_replaced.sum())

    def passed() -> Any:
        return prober.rows.passed(writer.frame_of(cells))

    for name, function in folded:
        if isinstance(function, Pieces):
            repair(name, function.at(cells[name]) == REFUSED_BUCKET)
        elif not forms[name].can_be_missing:
            repair(name, pd.isna(cells[name]))
    for n_left in reversed(range(_N_REPAIRS + 1)):
        is_refused = _refused_by_estimator(transformed(prober.steps, passed()), inner)[: len(rows)]
        if not (n_left and is_refused.any()):
            break
        for name in cells:
            repair(name, is_refused & (rng.random(len(rows)) < 0.5))
    kept = np.flatnonzero(~is_refused)
    kept = np.resize(kept, max(2, len(kept)))
    cells = {name: own[kept] for name, own in cells.items()}
    series = {name: pd.Series(own, dtype=own.dtype) for name, own in cells.items()}
    return pd.DataFrame(series, index=range(len(kept) if cells else 2)), passed()


def _refused_by_estimator(output: Any, inner: Inputs) -> Any:
    """A mask of the rows of the steps' output on which the estimator may raise."""
    by_name = {column.name: column for column in inner.columns}
    own = [by_name[name] for name in inner.names]
    if is_sparse_matrix(output):
        # Infinity and NaN both survive a sum.
        own, output = own[:1], abs(output) @ np.ones(output.shape[1])
    is_refused = np.zeros(np.shape(output)[0], bool)
    for column, cells in zip(own, output_columns(output), strict=True):
        is_missing = pd.isna(cells)
        is_refused |= is_missing & (column.missing_cell is REFUSED)
        if not isinstance(column, Categories):
            numbers = pd.to_numeric(cells, errors="coerce").astype(float)
            is_refused |= ~is_missing & ~(np.abs(numbers) <= LARGEST_FLOAT32)
        elif column.levels_dtype is not None:
            # XGBoost raises on a level that it has not seen.
            is_refused |= ~is_missing & ~pd.Index(cells, dtype=object).isin(column.values)
    return is_refused
