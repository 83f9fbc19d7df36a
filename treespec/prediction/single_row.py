"""One row given as a dict, without the cost of a table, or of importing pandas."""

import math
import sys
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from treespec.errors import DataError, brief, suggest
from treespec.model import Feature
from treespec.model.conditions import is_missing
from treespec.tables.cells import MISSING, code_in, number_in, wrong_type
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.names import matched_names
from treespec.tables.options import MISSING_WORDS

_FLOATS = frozenset({float})
_OTHER_NUMBERS = frozenset({int, np.float64, np.int64})


def is_single_row(rows: Any) -> bool:
    """A frame's row, or a dict that holds a single value; a dict of lists is a table."""
    if type(rows) is not dict and not isinstance(rows, Mapping):
        return "pandas" in sys.modules and isinstance(rows, sys.modules["pandas"].Series)
    for cell in rows.values():
        if type(cell) is float or isinstance(cell, str) or not hasattr(cell, "__len__"):
            return True
    return not rows


class RowReader:
    """Reads rows for one model. It warns of each column's unlisted values once, so that a service
    that predicts row by row does not fill its log."""

    def __init__(self, features: Sequence[Feature], warns: bool = True) -> None:
        self._names = names = [feature.name for feature in features]
        # With a single name, itemgetter would not give a tuple.
        self._values: Any = (
            itemgetter(*names) if len(names) > 1 else lambda row: [row[n] for n in names]
        )
        self._readings = [(feature, _text_codes(feature)) for feature in features]
        self._takes_floats = all(codes is None for _, codes in self._readings)
        self._warned_of: set[Feature] = set() if warns else set(features)

    def cells(self, row: Mapping[str, Any]) -> Sequence[float]:
        """The row's numbers and category positions, with NaN for what is missing."""
        try:
            values: Sequence[Any] = self._values(row)
        except KeyError:
            values = self._under_other_spellings(dict(row))
        if self._takes_floats and _FLOATS.issuperset(map(type, values)):
            return values
        return [
            value if codes is None and type(value) is float else self._cell(value, feature, codes)
            for value, (feature, codes) in zip(values, self._readings, strict=True)
        ]

    def _under_other_spellings(self, row: dict[Any, Any]) -> list[Any]:
        names = matched_names(list(map(str, row)), self._names, is_text=False)
        row = dict(zip(names, row.values(), strict=True))
        for name in self._names:
            if name not in row:
                raise DataError(f"the row has no column {brief(name)}. {suggest(name, row)}")
        return [row[name] for name in self._names]

    def _cell(self, value: Any, feature: Feature, codes: dict[Any, float] | None) -> float:
        # Ordinary numbers and listed text are nearly every cell, and need no closer look.
        if codes is None:
            if type(value) in _OTHER_NUMBERS and -1e300 < value < 1e300:
                return float(value)
        elif type(value) is str and value in codes:
            return codes[value]
        cell: float | None
        if feature.is_category:
            cell = code_in(value, feature, False, MISSING_WORDS)
            if cell == len(feature.values) and feature not in self._warned_of:
                self._warn(value, feature)
            cell = math.nan if cell == MISSING else cell
        else:
            cell = number_in(value, MISSING_WORDS)
        if cell is None:
            raise DataError(f"column {brief(feature.name)}: {wrong_type(value, feature)}")
        return math.nan if feature.missing_range and is_missing(feature, cell) else float(cell)

    def _warn(self, value: Any, feature: Feature) -> None:
        self._warned_of.add(feature)
        warnings = DataWarnings()
        warnings.note(feature, [value], [len(feature.values)], np.zeros(1))
        warnings.log(1)


def _text_codes(feature: Feature) -> dict[Any, float] | None:
    """The cell of each listed piece of text; None for a feature whose floats are their own."""
    if feature.is_plain_number:
        return None
    return {value: float(code) for value, code in feature.codes.items() if type(value) is str}
