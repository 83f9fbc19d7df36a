"""Rules' figures, counted on a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Feature, Model, Region, ScoreLeaf, Tree
from treespec.prediction.routing import Rows, passing
from treespec.prediction.scorer import end_nodes
from treespec.prediction.truth import check_labels, with_target
from treespec.rule_lists.rule import Rule, RuleList
from treespec.tables import Table, as_table, read_column


def recounted(
    model: Model, lists: Mapping[int, RuleList], data: Any, overlapping: bool
) -> dict[int, RuleList]:
    """The lists, by tree number, with the figures of ``data``. How often a rule is right needs
    the target column."""
    table = with_target(as_table(data, list(model.features)), model, model.target)
    truth = _truth(model, table)
    ends = end_nodes(model, table)
    tested = model.used_features if overlapping else ()
    columns = {feature.name: read_column(table, feature) for feature in tested}
    result = {}
    for number, (rules, otherwise) in lists.items():
        rows_at = _rows_by_node(model.trees[number - 1], ends[:, number - 1])
        splits = [index for index, _ in model.trees[number - 1].splits()]
        counted, is_left = [], np.ones(len(table), dtype=bool)
        for rule in rules:
            # A rule with no leaves is for rows that stop at a split, with no prediction.
            rows = np.concatenate([rows_at[node] for node in rule.leaves or splits])
            for condition in rule.region if overlapping else ():
                rows = rows[passing(condition, columns[condition.feature.name][rows])]
            counted.append(_counted(model, rule, rows, truth))
            is_left[rows] = False
        if otherwise or is_left.any():
            left = np.flatnonzero(is_left)
            otherwise = _counted(model, otherwise or Rule(Region(), None), left, truth)
        result[number] = RuleList(counted, otherwise)
    return result


def _truth(model: Model, table: Table) -> NDArray[np.float64] | None:
    """Each row's number or class position, NaN for a gap; None where there is none to compare."""
    if model.target not in table.names or model.outputs.leaf_type is ScoreLeaf:
        return None
    if model.classes is None:
        return read_column(table, Feature(str(model.target))).astype(np.float64)
    codes = read_column(table, Feature(str(model.target), "category", model.classes))
    if (codes >= 0).any():
        check_labels(model, table, str(model.target))
    return np.where(codes < 0, np.nan, codes)


def _rows_by_node(tree: Tree, ends: NDArray[np.int32]) -> list[Rows]:
    sizes = np.bincount(ends, minlength=len(tree.nodes))
    return np.split(np.argsort(ends, kind="stable"), np.cumsum(sizes))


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
