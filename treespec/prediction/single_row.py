"""One row given as a dict, without the cost of a table."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError, brief, suggest
from treespec.model import Feature
from treespec.model.conditions import is_missing
from treespec.prediction.flat import END, Step
from treespec.tables.cells import MISSING, code_in, number_in, wrong_type
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.names import matched_names
from treespec.tables.table import MISSING_WORDS


def is_single_row(rows: Any) -> bool:
    """A frame's row, or a dict that holds a single value; a dict of lists is a table."""
    if type(rows) is not dict and not isinstance(rows, Mapping):
        return isinstance(rows, pd.Series)
    for cell in rows.values():
        if isinstance(cell, str) or not hasattr(cell, "__len__"):
            return True
    return not rows


class Cells(list[float]):
    """One row's numbers and category positions, with NaN for what is missing."""


class RowReader:
    """Reads rows for one model. It warns of each column's unlisted values once, so that a service
    that predicts row by row does not fill its log."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._names = [feature.name for feature in features]
        self._takes_floats = not any(f.is_category or f.missing_range for f in features)
        self._not_warned_of = {i: f for i, f in enumerate(features) if f.is_category}

    def cells(self, row: Mapping[str, Any]) -> Cells:
        try:
            values = Cells([row[name] for name in self._names])
        except KeyError:
            values = self._under_other_spellings(dict(row))
        if self._takes_floats and set(map(type, values)) == {float}:
            return values
        cells = Cells(map(_cell, values, self._features))
        for position, feature in tuple(self._not_warned_of.items()):
            if cells[position] == len(feature.values):
                self._not_warned_of.pop(position, None)
                warnings = DataWarnings()
                warnings.note(feature, [values[position]], [cells[position]], np.zeros(1))
                warnings.log(1)
        return cells

    def _under_other_spellings(self, row: dict[Any, Any]) -> Cells:
        names = matched_names(list(map(str, row)), self._names, is_text=False)
        row = dict(zip(names, row.values(), strict=True))
        for name in self._names:
            if name not in row:
                raise DataError(f"the row has no column {brief(name)}. {suggest(name, row)}")
        return Cells(row[name] for name in self._names)


def end_node(steps: Sequence[Step], cells: Sequence[float]) -> int:
    """The index of the node at which a row stops in the first tree."""
    column, low, high, codes, place = steps[0]
    while column != END:
        passes = low <= cells[column] <= high and (codes is None or cells[column] in codes)
        column, low, high, codes, place = steps[place + passes]
    return place


def _cell(value: Any, feature: Feature) -> float:
    cell: float | None
    if feature.is_category:
        cell = code_in(value, feature, False, MISSING_WORDS)
        cell = math.nan if cell == MISSING else cell
    else:
        cell = value if type(value) is float else number_in(value, MISSING_WORDS)
    if cell is None:
        raise DataError(f"column {brief(feature.name)}: {wrong_type(value, feature)}")
    return math.nan if feature.missing_range and is_missing(feature, cell) else cell
