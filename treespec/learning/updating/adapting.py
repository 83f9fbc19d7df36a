"""Fitting an existing model and a new table to each other, before anything is learned."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats
from treespec.learning.preparing import prepare_for
from treespec.learning.settings import Settings
from treespec.model import Condition, Feature, Leaf, Membership, Model, Split, Tree, Value
from treespec.model.conditions import only_missing
from treespec.model.features import kind_of
from treespec.model.parsing import typed_value
from treespec.prediction.routing import Columns, Rows, passing
from treespec.tables import Table, read_column
from treespec.tables.binding import Truth
from treespec.tables.inference import infer_column


def widened_classes(model: Model, table: Table, target: str) -> tuple[Value, ...] | None:
    """The model's classes, then those that only the table has."""
    if model.classes is None:
        return None
    return widened(Feature(target, "category", model.classes), table).values


def widened(feature: Feature, table: Table, learned_from: Any = slice(None)) -> Feature:
    """The feature with the table's new values, and knowing whether the rows that are
    ``learned_from`` lack some."""
    cells = read_column(table, feature)
    has_missing = bool(passing(only_missing(feature), cells)[learned_from].any())
    values = list(feature.values)
    takes_new_values = feature.is_category and not (feature.required or feature.listed_only)
    if takes_new_values and (is_new := cells == len(values)).any():
        column = infer_column(table, feature.name, as_category=True)
        found = (
            column.feature.values[code] for code in np.unique(column.cells[is_new]) if code >= 0
        )
        # Where a file spells one number in two ways, all its values have been taken for text.
        typed = dict.fromkeys(typed_value(str(value), feature) for value in found)
        values += (v for v in typed if kind_of(v) == feature.kind and v not in feature.codes)
    return replace(feature, values=tuple(values), seen_missing=feature.seen_missing or has_missing)


def dataset_for(
    reader: Model, table: Table, truth: Truth, weights: Floats | None, settings: Settings
) -> Dataset:
    """The rows as ``reader`` sees them, so that the grower cuts only where a spec can."""
    data = prepare_for(reader, table, truth, weights, settings)
    if not any(f.is_float32 or f.missing_range for f in reader.features.values()):
        return data
    seen = []
    for column in data.columns:
        feature, cells = column.feature, column.cells
        if feature.missing_range:
            cells = np.where(passing(only_missing(feature), cells), np.nan, cells)
        if feature.is_float32:
            with np.errstate(over="ignore"):
                cells = cells.astype(np.float32).astype(np.float64)
        seen.append((feature, cells))
    return Dataset.of(seen, data.targets, data.classes, data.weights, settings.bins)


def columns_of(data: Dataset) -> Columns:
    return {column.feature.name: column.cells for column in data.columns}


def restated(tree: Tree, data: Dataset) -> Tree:
    """The tree on the dataset's features. New values go where unlisted ones went; rows that no
    branch took now go with the largest."""
    features, columns = {c.feature.name: c.feature for c in data.columns}, columns_of(data)

    def expand(handle: tuple[int, Rows]) -> Leaf | list[tuple[Condition, tuple[int, Rows]]]:
        node, rows = tree.nodes[handle[0]], handle[1]
        if not isinstance(node, Split):
            return node
        cells = columns[node.feature.name][rows]
        conditions = _restated_conditions(node, features[node.feature.name], cells)
        shares = (rows[passing(condition, cells)] for condition in conditions)
        return list(zip(conditions, zip(node.children, shares, strict=True), strict=True))

    return Tree.build((0, np.arange(len(data))), expand)


def _restated_conditions(split: Split, feature: Feature, cells: NDArray[Any]) -> list[Condition]:
    conditions = [condition._replace(feature=feature) for condition in split.conditions]
    largest = int(np.argmax([passing(condition, cells).sum() for condition in conditions]))
    if not any(c.missing for c in conditions) and passing(only_missing(feature), cells).any():
        conditions[largest] = conditions[largest].with_missing()
    if added := feature.all_values_mask ^ split.feature.all_values_mask:
        ways = split.destinations()
        child = next(to for way, to in ways if isinstance(way, Membership) and way.unlisted)
        taker = largest if child is None else split.children.index(child)
        conditions[taker] = Membership(feature, added).join(conditions[taker])
    return conditions
