"""Probing without the user's rows, or without their types.

scikit-learn's own monotone steps need no rows to vouch for them, so rows are made up from what the
steps record. But they round float32 otherwise than float64, and few record which they were given.
"""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.columns import Categories, Numbers, asking_about_none
from treespec.importers.context import Inputs
from treespec.importers.errors import PASS_DATA, SourceError
from treespec.importers.sources.scikit_learn.float_types import asking_for_types
from treespec.importers.sources.scikit_learn.probing.pieces import Pieces
from treespec.importers.sources.scikit_learn.probing.prober import REFUSED, Prober
from treespec.importers.sources.scikit_learn.probing.rows import Rows, RowWriter, array_rows
from treespec.importers.sources.scikit_learn.probing.survey import Folded, first_misfit
from treespec.importers.sources.scikit_learn.steps import StepFailure

_ORDINARY_NUMBERS = [1.0, 2.0, 3.0]
# A training value with so few digits may lie on a midpoint, as 3 does in log1p between 1 and 7.
_FEW_DIGITS = 3


def made_up_rows(outline: Inputs) -> Rows:
    """Rows with every category that the steps know. ``outline`` is what ``through`` gives."""
    columns = {column.name: column for column in (*outline.idle, *outline.columns)}
    float32_names = outline.float32_names()
    listed = [len(c.values) for c in columns.values() if isinstance(c, Categories)]
    n_rows, cells = max([len(_ORDINARY_NUMBERS), *listed]), {}
    for name in outline.names:
        column = columns.get(name, Numbers(name))
        if column.none_risk or column.blank is None:
            raise asking_about_none(name)
        values: Sequence[Any] = _ORDINARY_NUMBERS
        if isinstance(column, Categories) and column.values:
            values = column.values
        repeated = pd.Series([values[row % len(values)] for row in range(n_rows)])
        is_float32 = name in float32_names and repeated.dtype.kind == "f"
        cells[name] = repeated.astype(np.float32) if is_float32 else repeated
    frame = pd.DataFrame(cells)
    return Rows(frame, outline.names, True) if outline.by_name else array_rows(frame, outline.names)


def check_edges(
    prober: Prober, folded: Sequence[Folded], outline: Inputs, cuts_on_values: bool
) -> None:
    """Stop and ask, if a float32 training row might take another branch than the spec gives it.

    Args:
        outline: Shows the raw columns whose float type no step has recorded.
        cuts_on_values: Whether the estimator cuts on training values, and not between them.
    """
    doubtful = set().union(*outline.untyped_scalers)
    if doubtful and not outline.by_name:
        doubtful = set(outline.names)  # An array has one type.
    questions: dict[str, Any] = {}
    for name, function in folded:
        if name in doubtful and isinstance(function, Pieces):
            edges = function.edges[np.abs(function.edges) < 1e38].astype(np.float32)
            numbers = np.array([float(f"{edge:.{_FEW_DIGITS}g}") for edge in edges], np.float32)
            if cuts_on_values:
                steps = np.arange(-4, 5, dtype=np.float32)
                numbers = (edges[:, None] + np.spacing(edges)[:, None] * steps).ravel()
            numbers = numbers[function.at(numbers) != REFUSED]
            questions[name] = np.append(questions.get(name, ()), numbers)
    if (misfit := first_misfit(_in_float32(prober, doubtful), folded, questions)) is not None:
        raise SourceError(
            f"the pipeline does not record whether {brief(misfit)} was float32 or float64, and "
            f"rows that lie on a threshold take another branch in each. {PASS_DATA}"
        )


def check_file(prober: Prober, given: Any) -> None:
    """Stop and ask, if a text file's numbers fit the estimator's cuts better as float32.

    Args:
        given: The tested columns' cells for the file's rows as float64, shape (tested, rows).
    """
    single = _in_float32(prober, prober.columns)
    try:
        rounded = single.ask({name: column.cells for name, column in prober.columns.items()})
    except StepFailure:
        return
    votes, is_disputed = 0, False
    for tested, double, cells in zip(prober.tested, given, rounded, strict=True):
        if tested.feature.is_float32:
            votes += _n_cuts_from(cells, tested.cuts) - _n_cuts_from(double, tested.cuts)
        is_disputed |= (tested.buckets(double) != tested.buckets(cells[: len(double)])).any()
    if is_disputed and votes > 0:
        raise asking_for_types("the pipeline seems to have been trained on float32")


def _n_cuts_from(cells: Any, cuts: Any) -> int:
    """How many cuts lie just below one of the cells, or halfway between two that are neighbours."""
    with np.errstate(over="ignore"):
        values = np.unique(cells[np.isfinite(cells)].astype(np.float32))
        last_below = cuts.astype(np.float32)
    first_above = np.nextafter(last_below, np.float32(np.inf))
    halfway = values[:-1].astype(float) / 2 + values[1:].astype(float) / 2
    n_halfway = np.searchsorted(halfway, first_above) - np.searchsorted(halfway, last_below)
    return int(np.count_nonzero(np.isin(first_above, values) | (n_halfway > 0)))


def _in_float32(prober: Prober, names: Collection[str]) -> Prober:
    columns = {
        name: replace(column, dtype="float32") if name in names and column.is_number else column
        for name, column in prober.columns.items()
    }
    single = copy(prober)
    single.writer = RowWriter(prober.rows, columns)
    return single
