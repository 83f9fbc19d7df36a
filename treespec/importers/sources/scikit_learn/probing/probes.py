"""The values that a pipeline is asked about, besides those in the user's rows.

A step may single out a value that the rows lack: a category that it was fitted on, or a marker
such as -999 in its code. So the constants that the steps hold are among the probes.
"""

import math
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Real
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from treespec.importers.sources.scikit_learn.probing.rows import RawColumn

# The code of these holds nothing that is particular to the user's columns.
_LIBRARIES = {"sklearn", "numpy", "pandas", "scipy", "polars", "category_encoders"}
_LIBRARIES |= {"feature_engine", *sys.stdlib_module_names}
_MOST_OBJECTS, _MOST_NUMBER_CONSTANTS = 50_000, 300
_DATA_NUMBERS, _VARIED_TEXTS = 400, 20
_POSITIVE = np.concatenate(
    [
        10.0 ** np.arange(-38, 39),
        np.round(10 ** np.arange(-3, 9, 0.04), 7),
        np.arange(1, 101),
        [5e-324, 999, 9999, 99999, 999999],
    ]
)


class Constants:
    """The texts and numbers that some objects hold, grouped by the list, mapping, object or
    function in which they stand. The smallest groups come first."""

    def __init__(self, roots: Iterable[Any]) -> None:
        groups: list[list[Any]] = []
        # Holding on to each object keeps its id from being used again.
        seen: dict[int, Any] = {}
        pending = deque(roots)
        while pending and len(seen) < _MOST_OBJECTS:
            holder = pending.popleft()
            if id(holder) in seen:
                continue
            seen[id(holder)] = holder
            group = []
            for part in _parts(holder):
                if isinstance(part, str | Real):
                    group.append(part)
                elif part is not None:
                    pending.append(part)
            groups.append([part for part in group if _is_value(part)])
        self._groups = [dict.fromkeys(group) for group in sorted(groups, key=len) if group]
        values = {value: None for group in self._groups for value in group}
        self.texts = [str(value) for value in values if isinstance(value, str)]
        self.numbers = [float(value) for value in values if not isinstance(value, str)]

    def beside(self, known: Any) -> list[Any]:
        """The values that stand in a group with a column's ``known`` values, and are like them."""
        own = set(known.tolist())
        is_text = isinstance(next(iter(own), ""), str)
        # One small number in common would be chance.
        fewest = 1 if is_text else min(2, len(own))
        related = (group for group in self._groups if len(own.intersection(group)) >= fewest)
        values = {value: None for group in related for value in group if value not in own}
        return [value for value in values if isinstance(value, str) == is_text]


def _is_value(part: Any) -> bool:
    return isinstance(part, str) or (not isinstance(part, bool) and abs(part) < 1e38)


def _parts(holder: Any) -> Iterable[Any]:
    if isinstance(holder, Mapping):
        return [list(holder), list(holder.values())]
    if isinstance(holder, list | tuple | set | frozenset):
        return sorted(holder, key=str) if isinstance(holder, set | frozenset) else holder
    if isinstance(holder, range):
        return holder[:_MOST_OBJECTS]
    if isinstance(holder, pd.DataFrame):
        return [holder.index, holder.columns, *(column for _, column in holder.items())]
    if isinstance(holder, pd.Series):
        return [holder.index, holder.to_numpy()]
    if isinstance(holder, pd.Index | np.ndarray):
        return list(holder.tolist()) if holder.ndim == 1 else ()
    if isinstance(holder, partial):
        return [holder.func, holder.args, holder.keywords]
    if isinstance(holder, MethodType | staticmethod | classmethod):
        return [holder.__func__, getattr(holder, "__self__", None)]
    if isinstance(holder, CodeType):
        return holder.co_consts
    if isinstance(holder, FunctionType | type) and _is_from_library(holder):
        return ()
    if isinstance(holder, FunctionType):
        used = [holder.__globals__.get(name) for name in _names_in(holder.__code__)]
        closed = [_content(cell) for cell in holder.__closure__ or ()]
        return [holder.__code__, holder.__defaults__, holder.__kwdefaults__, *closed, *used]
    if isinstance(holder, ModuleType):
        return ()
    bases = holder.__bases__ if isinstance(holder, type) else [type(holder)]
    attributes = getattr(holder, "__dict__", {})
    return [*(value for key, value in attributes.items() if not key.startswith("__")), *bases]


def _is_from_library(code: Any) -> bool:
    return str(code.__module__).partition(".")[0] in _LIBRARIES


def _names_in(code: CodeType) -> list[str]:
    inner = (part for part in code.co_consts if isinstance(part, CodeType))
    return [*code.co_names, *(name for part in inner for name in _names_in(part))]


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # The variable has no value yet.
        return None


def number_probes(column: RawColumn, constants: Constants) -> Any:
    """Rising numbers of every size, which are closer together where the user's own are."""
    known = column.distinct[np.isfinite(column.distinct)]
    spread = known[:: 1 + len(known) // _DATA_NUMBERS]
    named = np.array([0.0, -1.0, *constants.numbers[:_MOST_NUMBER_CONSTANTS]])
    parts = [
        *(_POSITIVE, -_POSITIVE, spread, spread[1:] / 2 + spread[:-1] / 2),
        *(named, -named, np.nextafter(named, math.inf), np.nextafter(named, -math.inf)),
        np.array(constants.beside(known), float),
    ]
    return _in_own_type(column, np.concatenate(parts))


def fresh_numbers(column: RawColumn, rng: np.random.Generator) -> Any:
    """Rising random numbers within and around a column's own, with and without decimals."""
    known = np.append(column.distinct[np.abs(column.distinct) < 1e30], 0)
    low, high = known.min(), known.max()
    reach = 3 * (high - low) + 1000
    numbers = rng.uniform([low, low - reach], [high, high + reach], (_DATA_NUMBERS, 2))
    return _in_own_type(column, np.concatenate([numbers.round(), numbers.round(2)], axis=None))


def _in_own_type(column: RawColumn, numbers: Any) -> Any:
    if column.dtype in ("float32", "float16"):
        numbers = numbers[np.abs(numbers) < np.finfo(column.dtype).max].astype(column.dtype)
    return np.unique(numbers.astype(float) + 0.0)


def fractions_among(column: RawColumn) -> Any:
    """A few numbers between a column's own, which only an encoder of categories would refuse."""
    known = column.distinct[np.isfinite(column.distinct)][:4]
    return known[:-1] + 0.37 * np.diff(known) if len(known) > 1 else known + 0.37


def unseen_values(
    column: RawColumn, known: Iterable[Any], constants: Constants, contrasting_rows: Any
) -> list[Any]:
    """Values of a category's kind that neither the rows nor the steps know, the plainest first.

    The others resemble known values, to expose a step that trims, lowers, slices or searches text.
    They include variants of the values in ``contrasting_rows``, which the steps tell apart.
    """
    own = column.distinct.tolist()
    taken = {*own, *known}
    if all(isinstance(value, str) for value in own):
        taken.update(constants.texts)
        values: list[Any] = ["never seen", "Zz 9", "7", "12.5", "-1000000"]
        telling = (cell for cell in column.cells[contrasting_rows] if cell is not None)
        varied = list(dict.fromkeys([*own[:_VARIED_TEXTS], *telling]))
        for text in varied:
            middle = len(text) // 2
            values.append(text[: middle + 1] + text[middle:])
            values += [text.upper(), text.lower(), f" {text} ", text[:-1], f"{text}1"]
        for text in [*varied, *constants.texts[: 5 * _VARIED_TEXTS]]:
            values += [f"{text}x", f"x{text}"]
    elif all(isinstance(value, Real) and not isinstance(value, bool) for value in own):
        low, high = min(own), max(own)
        values = [high + 1, high + 2, low - 1, *(value + 1 for value in own[:_VARIED_TEXTS])]
        if column.can_be_missing:  # A narrow type of integer may not hold these.
            values += [high + 1000003, low - 1000003]
    else:
        return []
    return [value for value in dict.fromkeys(values) if value not in taken and value != ""]
