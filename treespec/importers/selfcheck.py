"""Comparing an imported model with its live source, on rows that try its splits."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.columns import REFUSED, Categories
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError
from treespec.importers.source import Imported
from treespec.model import Model, ScoreLeaf
from treespec.model.conditions import anything
from treespec.prediction.cases import edge_rows, example_value, unlisted_value

# Each row visits every tree, so a fixed number of rows keeps the check linear in the model.
_EDGE_ROWS = 2000
_MOST_CELLS = 2_000_000
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def check_against_source(imported: Imported, context: Context) -> None:
    """Raise SourceError, showing the row, unless the model answers as the source does."""
    model, inputs, ask, tolerance = imported
    assert inputs is not None and ask is not None
    rows = _trial_rows(model, inputs)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The rows hold unseen categories on purpose.
            theirs, their_shares = ask(_as_source_takes(rows, model, inputs))
    except Exception as error:
        raise SourceError(
            "the import cannot be checked, as the source fails on the test rows with "
            f"{type(error).__name__}: {str(error).strip()[:300]}"
        ) from error
    theirs, ours = np.asarray(theirs).reshape(len(rows)), model.predict(rows)
    if model.classes is None:
        # A sum that cancels is off by a share of its terms, not of its own small size.
        slack = tolerance * np.mean(np.abs(theirs))
        _compare(rows, theirs, ours, np.isclose(ours, theirs, tolerance, slack))
        return
    shares = model.predict_proba(rows)
    agrees = theirs.astype(object) == ours.astype(object)
    if model.outputs.leaf_type is ScoreLeaf:
        # A source that picks its class from rounded probabilities may call a near tie either way.
        runner_up, best = np.sort(shares, axis=1)[:, -2:].T
        agrees |= best - runner_up < tolerance
    _compare(rows, theirs, ours, agrees)
    if their_shares is not None:
        is_close = np.isclose(shares, their_shares, tolerance, tolerance).all(axis=1)
        _compare(rows, np.asarray(their_shares), shares, is_close)


def _compare(rows: pd.DataFrame, theirs: Any, ours: Any, agrees: Any) -> None:
    if agrees.all():
        return
    position = int(np.argmin(agrees))
    row = rows.iloc[position].astype(object)
    raise SourceError(
        f"the import differs from its source on {int((~agrees).sum())} of {len(rows)} test rows. "
        f"For {row.where(row.notna(), None).to_dict()} the source gives "
        f"{brief(theirs.tolist()[position])} and the import {brief(ours.tolist()[position])}. "
        "The model overrides its library's way of predicting, or that way has changed: please "
        "report this, with the library's version."
    )


def _trial_rows(model: Model, inputs: Inputs) -> pd.DataFrame:
    """Edge rows, then the same cells shuffled within their columns, to try them in company."""
    limit = min(_EDGE_ROWS, max(100, _MOST_CELLS // max(1, len(inputs.columns))))
    rows = edge_rows(model, limit)
    columns = (*inputs.columns, *inputs.idle)
    no_gaps = {column.name for column in columns if column.gap is REFUSED}
    no_unlisted = {column.name for column in columns if column.refuses_unlisted}
    narrow = inputs.narrow_names()
    rng, trial = np.random.default_rng(0), {}
    for name, feature in model.features.items():
        cells = np.array([row[name] for row in rows], object if feature.is_category else float)
        refused = pd.isna(cells) & (name in no_gaps)
        if not feature.is_category:
            refused |= np.abs(cells) > _LARGEST_FLOAT32
        elif name in no_unlisted and feature.has_unlisted:
            refused |= cells == unlisted_value(feature)
        cells[refused] = example_value(anything(feature))
        if name in narrow and not feature.is_category:
            cells = cells.astype(np.float32)
        trial[name] = pd.Series(np.concatenate([cells, rng.permutation(cells)]), dtype=cells.dtype)
    return pd.DataFrame(trial, index=range(2 * len(rows)))


def _as_source_takes(rows: pd.DataFrame, model: Model, inputs: Inputs) -> Any:
    columns = {column.name: column for column in (*inputs.idle, *inputs.columns)}
    narrow = inputs.narrow_names()
    cells: dict[str, Any] = {}
    for name in inputs.names:
        column = columns.get(name)
        if column is None:
            cells[name] = np.zeros(len(rows), np.float32 if narrow else float)
        elif isinstance(column, Categories) and column.levels_dtype is not None:
            codes = [model.features[name].codes.get(cell, -1) for cell in rows[name]]
            levels = pd.Index(column.values, dtype=column.levels_dtype)
            cells[name] = pd.Categorical.from_codes(codes, levels)
        elif model.features[name].kind == "number" and isinstance(column.blank, int | float):
            cells[name] = (
                rows[name].astype(np.float32 if name in narrow else float).fillna(column.blank)
            )
        else:
            gaps_marked = [column.blank if pd.isna(cell) else cell for cell in rows[name]]
            cells[name] = pd.Series(gaps_marked, dtype=object)
    frame = pd.DataFrame(cells)
    has_levels = any(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes)
    return frame if inputs.by_name or has_levels else frame.to_numpy()
