"""The expressions that look one value up in a table: of values, of bins, or of points on a line."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.columns import Cell
from treespec.importers.errors import SourceError
from treespec.importers.sources.pmml.document import child, number, typed
from treespec.importers.sources.pmml.inputs import interval_bounds


class Unfoldable(Exception):
    """The message names the part of an expression that cannot be undone."""


def is_number(cell: Cell) -> bool:
    return type(cell) in (int, float)


def lookup_table(expression: Element) -> list[tuple[str, str]]:
    """The values that a NormDiscrete or a MapValues looks for, each with its result."""
    if expression.tag == "NormDiscrete":
        return [(expression.attrib["value"], "1")]
    columns = child(expression, "FieldColumnPair").attrib["column"], expression.get("outputColumn")
    key, result = (str(column).rpartition(":")[2] for column in columns)
    rows = [{cell.tag: cell.text or "" for cell in row} for row in expression.iter("row")]
    if not all(key in row and result in row for row in rows):
        raise SourceError(
            f"a row of a MapValues lacks its {brief(key)} or {brief(result)}. Export it again."
        )
    return [(row[key], row[result]) for row in rows]


# What a table makes of a value, the type of that, and the values at which it jumps or turns.
_Lookup = tuple[Callable[[Any], Cell], str, list[Any]]


def _mapped(expression: Element, source_type: str) -> _Lookup:
    is_indicator = expression.tag == "NormDiscrete"
    data_type = "double" if is_indicator else expression.get("dataType", "string")
    default_text = "0" if is_indicator else expression.get("defaultValue")
    default = None if default_text is None else typed(default_text, data_type)
    rows = lookup_table(expression)
    table = {typed(key, source_type): typed(result, data_type) for key, result in rows}
    if len(table) < len(rows):
        raise SourceError("a MapValues maps a value twice. Remove one of its rows.")
    return lambda cell: table.get(cell, default), data_type, list(table)


def _binned(expression: Element, _: str) -> _Lookup:
    data_type, default_text = expression.get("dataType", "string"), expression.get("defaultValue")
    default = None if default_text is None else typed(default_text, data_type)
    bins = [
        (*interval_bounds(child(part, "Interval")), typed(part.attrib["binValue"], data_type))
        for part in expression
    ]

    def bin_of(cell: Any) -> Cell:
        if not is_number(cell):
            raise Unfoldable("a Discretize of something other than numbers")
        # JPMML lets a later bin overwrite an earlier one.
        return next((value for low, high, value in bins[::-1] if low <= cell <= high), default)

    return bin_of, data_type, [end for low, high, _ in bins for end in (low, high)]


def norm_points(expression: Element) -> tuple[list[float], list[float]]:
    """A NormContinuous's rising inputs, and what each becomes."""
    inputs, results = ([number(point, key) for point in expression] for key in ("orig", "norm"))
    if len(inputs) < 2 or inputs != sorted(set(inputs)):
        raise SourceError("a NormContinuous needs two or more rising points. Export it again.")
    return inputs, results


def _normalised(expression: Element, _: str) -> _Lookup:
    inputs, results = norm_points(expression)
    outliers = expression.get("outliers", "asIs")

    def normalised(x: Any) -> Cell:
        if not is_number(x):
            raise Unfoldable("a NormContinuous of something other than numbers")
        if outliers == "asExtremeValues" and not inputs[0] <= x <= inputs[-1]:
            return results[0] if x < inputs[0] else results[-1]
        if outliers == "asMissingValues" and not inputs[0] <= x <= inputs[-1]:
            return None
        at = min(max(bisect_right(inputs, x), 1), len(inputs) - 1)
        rise, run = results[at] - results[at - 1], inputs[at] - inputs[at - 1]
        return results[at - 1] + (x - inputs[at - 1]) / run * rise if rise else results[at]

    return normalised, "double", inputs[1:-1] if outliers == "asIs" else inputs


LOOKUPS: dict[str, Callable[[Element, str], _Lookup]] = {
    "NormDiscrete": _mapped,
    "MapValues": _mapped,
    "Discretize": _binned,
    "NormContinuous": _normalised,
}
