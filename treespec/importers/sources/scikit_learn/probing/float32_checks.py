"""Stopping where a probed pipeline may have been trained on float32, and that would matter.

Steps round float32 otherwise than float64, and few record which they were given. Without rows, or
with rows from a text file, probing has to assume float64.
"""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from treespec.errors import brief
from treespec.importers.context import Inputs
from treespec.importers.errors import PASS_DATA, SourceError
from treespec.importers.sources.scikit_learn.float_types import float_type_error
from treespec.importers.sources.scikit_learn.probing.functions import (
    Pieces,
    RawFunction,
    first_mismatch,
)
from treespec.importers.sources.scikit_learn.probing.prober import REFUSED_BUCKET, Prober
from treespec.importers.sources.scikit_learn.probing.rows import RowWriter
from treespec.importers.sources.scikit_learn.steps import StepFailure

# A training value with so few digits may lie on a midpoint, as 3 does in log1p between 1 and 7.
_FEW_DIGITS = 3


def check_without_rows(
    prober: Prober, folded: Sequence[RawFunction], outline: Inputs, cuts_on_values: bool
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
            numbers = numbers[function.at(numbers) != REFUSED_BUCKET]
            questions[name] = np.append(questions.get(name, ()), numbers)
    if (found := first_mismatch(_in_float32(prober, doubtful), folded, questions)) is not None:
        raise SourceError(
            f"the pipeline does not record whether {brief(found)} was float32 or float64, and "
            f"rows that lie on a threshold take another branch in each. {PASS_DATA}"
        )


def check_text_file(prober: Prober, given: Any) -> None:
    """Stop and ask, if a text file's numbers fit the estimator's cuts better as float32.

    Args:
        given: The tested columns' cells for the file's rows as float64, shape (tested, rows).
    """
    in_float32 = _in_float32(prober, prober.columns)
    try:
        rounded = in_float32.ask({name: column.cells for name, column in prober.columns.items()})
    except StepFailure:
        return
    votes, is_disputed = 0, False
    for tested, as_float64, cells in zip(prober.tested, given, rounded, strict=True):
        if tested.feature.is_float32:
            votes += _n_cuts_from(cells, tested.cuts) - _n_cuts_from(as_float64, tested.cuts)
        is_disputed |= (
            tested.buckets(as_float64) != tested.buckets(cells[: len(as_float64)])
        ).any()
    if is_disputed and votes > 0:
        raise float_type_error("the pipeline seems to have been trained on float32")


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
    in_float32 = copy(prober)
    in_float32.writer = RowWriter(prober.rows, columns)
    return in_float32
