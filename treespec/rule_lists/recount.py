"""Rules' statistics, counted on a table."""

import logging
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.errors import brief
from treespec.model import Model, Region, ScoreLeaf
from treespec.model.conditions import only_missing
from treespec.model.guards import GUARD
from treespec.prediction.routing import Rows, RowsByNode, passing
from treespec.prediction.scorer import apply_nodes
from treespec.rule_lists.rule import Rule, RuleList
from treespec.tables.binding import Truth, bind, read_truth, truth_if_present, warn_of_values
from treespec.tables.columns import read_column
from treespec.tables.table import Table
from treespec.text.wording import Wording

logger = logging.getLogger("treespec")


def recounted(
    model: Model, lists: Mapping[int, RuleList], table: Table, overlapping: bool, target: str | None
) -> dict[int, RuleList]:
    """The lists, by tree number, with the statistics of a bound table. How often a rule is right
    needs the target column."""
    warn_of_values(table, model)
    truth = _truth(model, table, target)
    reached = apply_nodes(model, table)
    tested = model.used_features if overlapping else ()
    columns = {feature.name: read_column(table, feature) for feature in tested}
    result = {}
    for number, listed in lists.items():
        otherwise = listed.otherwise
        by_node = RowsByNode(reached[:, number - 1])
        splits = list(model.trees[number - 1].split_indexes())
        counted, is_left = [], reached[:, 0] != GUARD
        for rule in listed.rules():
            # A rule with no leaves is for rows that stop at a split, with no prediction.
            rows = np.concatenate([by_node.at(node) for node in rule.leaves or splits])
            for condition in rule.region if overlapping else ():
                rows = rows[passing(condition, columns[condition.feature.name][rows])]
            counted.append(_counted(model, rule, rows, truth))
            is_left[rows] = False
        if otherwise or is_left.any():
            left = np.flatnonzero(is_left)
            otherwise = _counted(model, otherwise or Rule(Region(), None), left, truth)
        result[number] = RuleList.of(counted, otherwise)
    return result


def bind_for_wording(model: Model, data: Any, wording: Wording, target: str | None = None) -> Table:
    """Bind a table, and make the wording say where its missing and unlisted values go."""
    table = bind(model, data, target)
    for feature in model.used_features:
        column = read_column(table, feature)
        wording.spell_out(
            feature,
            missing=bool(passing(only_missing(feature), column).any()),
            unlisted=feature.is_category and bool((column == len(feature.values)).any()),
        )
    return table


def true_values(model: Model, table: Table, target: str | None) -> Truth | None:
    """The column ``target``, or else the model's own target if the table has it.

    It warns of labels that are none of the model's classes, since they lower every rate.
    """
    if target is None:
        truth = truth_if_present(model, table, model.target)
    else:
        truth = read_truth(model, table, target)
    if truth is not None and model.classes is not None:
        others = np.flatnonzero(truth.values == len(model.classes))
        if len(others):
            logger.warning(
                f"Column {brief(truth.name)} has none of the model's classes in {len(others):,} of "
                f"{len(table):,} rows, first in row {others[0] + 1:,}. They count as another "
                "class. If their outcome is not known yet, leave it empty or name the word with "
                "--na (in Python, read_table's na=)."
            )
    return truth


def _truth(model: Model, table: Table, target: str | None) -> NDArray[np.float64] | None:
    """Each row's number or class position, NaN if missing; None where there is none to compare."""
    if model.outputs.leaf_type is ScoreLeaf:
        return None
    truth = true_values(model, table, target)
    return None if truth is None else np.where(truth.is_known, truth.values, np.nan)


def _counted(model: Model, rule: Rule, rows: Rows, truth: NDArray[np.float64] | None) -> Rule:
    rule = rule._replace(rows=len(rows), right=None, is_partial=False, is_weighted=False)
    if truth is None or rule.outcome is None or isinstance(rule.outcome, tuple):
        return rule
    known = truth[rows]
    known = known[~np.isnan(known)]
    if not len(known):
        return rule
    if model.classes is None:
        return rule._replace(error=float(np.abs(known - float(rule.outcome)).mean()))
    return rule._replace(right=float((known == model.outputs.class_codes[rule.outcome]).mean()))
