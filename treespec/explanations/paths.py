"""For each row, the conditions that decided its prediction."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Interval, Membership, Model, Region, Tree
from treespec.model.conditions import anything
from treespec.prediction.routing import passing
from treespec.prediction.scorer import end_nodes
from treespec.tables import as_table, read_column
from treespec.text.wording import Wording, conjunction

# How the fields of two conditions, after the feature, give those of their intersection.
_NARROWING: dict[type[Condition], tuple[np.ufunc, ...]] = {
    Interval: (np.maximum, np.minimum, np.logical_and),
    Membership: (np.bitwise_and, np.logical_and, np.logical_and),
}


def explain(model: Model, data: Any, threads: int | None = None) -> list[str]:
    """One text for each row: the conditions on its path, or on all its paths in an ensemble.

    They are worded as rules are, but in full where the row has a gap or a new category.
    """
    model = model.guarded
    table = as_table(data, list(model.features))
    wording = Wording(model)
    ends = list(end_nodes(model, table, threads).T)
    is_expected = {
        feature.name: passing(wording.expected(feature), read_column(table, feature))
        for feature in model.used_features
    }
    groups, examples = _alike(
        [*ends, *(flags for flags in is_expected.values() if not flags.all())]
    )
    regions = [_regions_by_end(tree) for tree in model.trees]
    paths: Iterable[Iterable[Condition]]
    if len(ends) > 1 and model.used_features:
        ends = [nodes[examples] for nodes in ends]
        paths = zip(*(_shared(f, regions, ends) for f in model.used_features), strict=True)
    else:
        paths = (regions[0][node] for node in ends[0][examples].tolist())

    def phrase(condition: Condition, row: int) -> str:
        if is_expected[condition.feature.name][row]:
            return wording.phrase(condition)
        return "" if condition == anything(condition.feature) else str(condition)

    texts = [
        conjunction([text for condition in path if (text := phrase(condition, row))]) or "always"
        for path, row in zip(paths, examples.tolist(), strict=True)
    ]
    return [texts[group] for group in groups.tolist()]


def _alike(columns: Sequence[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Number the groups of rows that agree in every column; and give one row of each."""
    groups = np.zeros(len(columns[0]), dtype=np.intp)
    for column in columns:
        groups, _ = pd.factorize(groups * (int(column.max(initial=0)) + 1) + column)
    examples = np.zeros(groups.max(initial=-1) + 1, dtype=np.intp)
    examples[groups] = np.arange(len(groups))
    return groups, examples


def _regions_by_end(tree: Tree) -> list[Region]:
    """For each node, the rows that end there: at a split, those that it has no branch for."""
    regions = [Region()] * tree.n_nodes
    for index, split in tree.splits():
        arriving = regions[index]
        for condition, child in split.destinations():
            regions[index if child is None else child] = arriving.restrict(condition) or Region()
    return regions


def _shared(
    feature: Feature, regions: list[list[Region]], ends: list[NDArray[np.int32]]
) -> list[Condition]:
    """For each row, what all its paths together ask of one feature."""
    kind = type(anything(feature))
    by_node = [[region.on(feature)[1:] for region in own] for own in regions]
    fields = []
    for position, narrow in enumerate(_NARROWING[kind]):
        # A set of many categories is too large for a numpy integer.
        dtype = object if narrow is np.bitwise_and else None
        tables = (np.array([own[position] for own in nodes], dtype) for nodes in by_node)
        by_row = (table[nodes] for table, nodes in zip(tables, ends, strict=True))
        fields.append(reduce(narrow, by_row).tolist())
    return [kind(feature, *own) for own in zip(*fields, strict=True)]
