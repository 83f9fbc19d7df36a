"""Rules' figures, counted on a table."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.analysis.passing import passing
from treespec.analysis.rules.rule import Rule, RuleList
from treespec.model import Feature, Model, Region, ScoreLeaf, Tree
from treespec.tables import Table, as_table, read_column

Rows = NDArray[np.intp]


def recounted(
    model: Model, trees: Sequence[Tree], lists: Sequence[RuleList], data: Any, overlapping: bool
) -> list[RuleList]:
    """The lists with the figures of ``data``. How often a rule is right needs the target column."""
    table = as_table(data, list(model.features))
    columns = {feature.name: read_column(table, feature) for feature in model.used_features}
    truth = _truth(model, table)
    result = []
    for listed in lists:
        rules, is_left = [], np.ones(len(table), dtype=bool)
        for rule, rows in zip(
            listed.rules, _matching(listed.rules, columns, len(table)), strict=True
        ):
            rules.append(_counted(model, rule, rows, truth))
            is_left[rows] = False
        otherwise = listed.otherwise or (Rule(Region(), None) if is_left.any() else None)
        left = np.flatnonzero(is_left)
        result.append(RuleList(rules, otherwise and _counted(model, otherwise, left, truth)))
    return result


def _truth(model: Model, table: Table) -> NDArray[np.float64] | None:
    """Each row's number or class position, NaN for a gap; None where there is none to compare."""
    if model.target not in table.names or model.outputs.leaf_type is ScoreLeaf:
        return None
    if model.classes is None:
        return read_column(table, Feature(str(model.target))).astype(np.float64)
    codes = read_column(table, Feature(str(model.target), "category", model.classes))
    return np.where(codes < 0, np.nan, codes)


def _matching(rules: list[Rule], columns: dict[str, NDArray[Any]], count: int) -> Iterator[Rows]:
    for rule in rules:
        rows = np.arange(count)
        for condition in rule.region:
            rows = rows[passing(condition, columns[condition.feature.name][rows])]
        yield rows


def _counted(model: Model, rule: Rule, rows: Rows, truth: NDArray[np.float64] | None) -> Rule:
    rule = rule._replace(rows=len(rows), right=None, is_partial=False)
    if truth is None or rule.outcome is None or isinstance(rule.outcome, tuple):
        return rule
    known = truth[rows]
    known = known[~np.isnan(known)]
    if not len(known):
        return rule
    if model.classes is None:
        return rule._replace(error=float(np.abs(known - float(rule.outcome)).mean()))
    return rule._replace(right=float((known == model.outputs.class_codes[rule.outcome]).mean()))
