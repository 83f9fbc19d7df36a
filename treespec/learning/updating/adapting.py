"""Fitting an existing model and a new table to each other, before anything is learned."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.preparing import prepare_for
from treespec.learning.settings import Settings
from treespec.model import (
    ClassLeaf,
    Condition,
    Feature,
    Leaf,
    Membership,
    Model,
    Split,
    Tree,
)
from treespec.model.conditions import only_missing, takes_unlisted
from treespec.model.features import kind_of
from treespec.model.parsing import typed_value
from treespec.model.traversal import Branch, Destination, splits_without_missing
from treespec.prediction.routing import Columns, Rows, passing, routed
from treespec.tables.binding import Truth
from treespec.tables.columns import read_column
from treespec.tables.inference import infer_column
from treespec.tables.table import Table


def with_new_classes(model: Model, table: Table, target: str) -> Model:
    """The model with the classes that only the table has, after its own and with no rows yet."""
    if model.classes is None:
        return model
    classes = widened(Feature(target, "category", model.classes), table).values
    if not (zeros := (0,) * (len(classes) - len(model.classes))):
        return model

    def padded(leaf: Leaf) -> Leaf:
        if not isinstance(leaf, ClassLeaf):
            return leaf
        counts, proba = (own and own + zeros for own in (leaf.counts, leaf.proba))
        return leaf._replace(counts=counts, proba=proba)

    tree = model.tree.with_leaves(padded(leaf) for _, leaf in model.tree.leaves())
    return replace(model, trees=(tree,), classes=classes)


def widened(feature: Feature, table: Table, learned_from: Any = slice(None)) -> Feature:
    """The feature with the table's new values, and with ``seen_missing`` brought up to date.

    An ordered category takes no new values, since nothing says where in its order they belong.

    Args:
        learned_from: Selects the rows whose missing values count.
    """
    cells = read_column(table, feature)
    has_missing = bool(passing(only_missing(feature), cells)[learned_from].any())
    values = list(feature.values)
    is_closed = feature.ordered or feature.required or feature.listed_only
    takes_new_values = feature.is_category and not is_closed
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
    reader: Model,
    table: Table,
    truth: Truth,
    weights: Floats | None,
    settings: Settings,
    groups: Ints | None,
) -> Dataset:
    """The rows as ``reader`` sees them, so that the grower cuts only where a spec can."""
    data = prepare_for(reader, table, truth, weights, settings, groups)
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
    return Dataset.of(
        seen, data.targets, data.classes, data.weights, settings.bins, groups=data.groups
    )


def columns_of(data: Dataset) -> Columns:
    return {column.feature.name: column.cells for column in data.columns}


def restated(tree: Tree, data: Dataset) -> Tree:
    """The tree on the dataset's features. New values go where unlisted ones went; rows that no
    branch took now go with the largest."""
    features, columns = {c.feature.name: c.feature for c in data.columns}, columns_of(data)
    nodes = list(tree.nodes)
    no_missing_branch = {
        tree.condition(split + 1).feature.name for split in splits_without_missing(tree)
    }
    has_same_features = all(features[name] == old for name, old in tree.features.items())
    has_rows_without_branch = any(
        passing(only_missing(features[name]), columns[name]).any() for name in no_missing_branch
    )
    if has_same_features and not has_rows_without_branch:
        return tree
    branches: dict[Destination, list[Branch]] = {}
    splits: dict[int, Split] = {}

    def restate(index: int, old: Split, rows: Rows) -> Split:
        name = old.feature.name
        splits[index] = _restated_split(old, features[name], columns[name][rows])
        return splits[index]

    # ``routed`` yields a node before it reads its branches, so rows follow the restated ones.
    for index, rows in routed(branches, columns, np.arange(len(data))):
        if index is not None and isinstance(node := nodes[index], Split):
            branches[index] = restate(index, node, rows).destinations()

    def expand(index: int) -> Leaf | list[tuple[Condition, int]]:
        node = nodes[index]
        if not isinstance(node, Split):
            return node
        split = splits.get(index) or restate(index, node, np.arange(0))
        return list(zip(split.conditions, split.children, strict=True))

    return Tree.build(0, expand)


def _restated_split(split: Split, feature: Feature, cells: NDArray[Any]) -> Split:
    """``cells`` are the feature's values in the rows that reach the split."""
    conditions = [condition._replace(feature=feature) for condition in split.conditions]
    new_values = feature.all_values_mask ^ split.feature.all_values_mask
    needs_missing_branch = (
        not any(condition.missing for condition in conditions)
        and passing(only_missing(feature), cells).any()
    )
    if not (needs_missing_branch or new_values):
        return Split(tuple(conditions), split.children)
    largest = int(np.argmax([passing(condition, cells).sum() for condition in conditions]))
    if needs_missing_branch:
        conditions[largest] = conditions[largest].with_missing()
    if new_values:
        for_unlisted = next(
            child for condition, child in split.destinations() if takes_unlisted(condition)
        )
        branch = largest if for_unlisted is None else split.children.index(for_unlisted)
        conditions[branch] = Membership(feature, new_values).join(conditions[branch])
    return Split(tuple(conditions), split.children)
