"""What a change of model does to the rows of a table."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treespec.errors import DataError
from treespec.model import Feature, Model, Region
from treespec.model.arrays import Floats, Ints
from treespec.model.bulk_overlay import Pairs
from treespec.model.criteria import is_for_probabilities
from treespec.model.outcomes import Decision
from treespec.model.traversal import Destination
from treespec.prediction.metrics import headline, probability_metrics
from treespec.prediction.routing import RowsByNode, passing, routed
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.listing import distance
from treespec.review.diff.records import Impact, Metric, Move, RowChange
from treespec.review.diff.row_rules import row_rules
from treespec.tables.binding import truth_if_present
from treespec.tables.columns import read_column
from treespec.tables.table import Table

logger = logging.getLogger("treespec")

_MOST_MOVES = 6


def impact_on(
    table: Table,
    old: Model,
    new: Model,
    reordered: Model,
    alignment: Alignment,
    tolerance: float,
    weights: Floats | None,
) -> Impact:
    """The table's changed rows and metrics.

    Args:
        reordered: ``new`` with its trees in the old order. A row that this does not change has
            moved only by the rounding of a sum, and is left out.
    """
    is_regression = old.classes is None and new.classes is None
    before, after = _predictions(old, table), _predictions(new, table)
    changed = [
        RowChange(row, was, now)
        for row, (was, now) in enumerate(zip(before, after, strict=True), 1)
        if was != now and distance(was, now, is_regression) > tolerance
    ]
    if reordered is not new:
        in_order = _predictions(reordered, table)
        changed = [change for change in changed if in_order[change.row - 1] != change.old]
    impact = Impact(len(table), changed, _metric(table, old, new, weights))
    # With a rare class, accuracy stays the same however well a model ranks the rows.
    needs_auc = any(model.combine or is_for_probabilities(model.training) for model in (old, new))
    if needs_auc and impact.metric and weights is None:
        impact = impact._replace(auc=_auc(table, old, new))
    if not (old.combine or new.combine):
        return impact
    features = [f for name, f in alignment.features.items() if name not in alignment.conflicts]
    columns = {feature: read_column(table, feature) for feature in features if changed}
    moves = _moves(columns, before, changed, old.classes is None or new.classes is None)
    return impact._replace(moves=moves)


def _predictions(model: Model, table: Table) -> list[Decision]:
    return [None if value != value else value for value in model.scorer.predict(table).tolist()]


def _moves(
    columns: dict[Feature, Any], before: list[Decision], changed: list[RowChange], has_numbers: bool
) -> list[Move]:
    """The changed rows by their old and new decision. The largest groups come first, and only
    the first few get rules."""
    rows: dict[tuple[Decision, Decision], list[int]] = defaultdict(list)
    for row, was, now in changed:
        move = (None, _direction(was, now)) if has_numbers else (was, now)
        rows[move].append(row - 1)
    decisions, moves = np.array(before, object), list[Move]()
    for (was, now), own in sorted(rows.items(), key=lambda move: -len(move[1])):
        is_eligible = (
            np.ones(len(before), bool) if has_numbers else decisions == np.array(was, object)
        )
        is_changed = np.bincount(own, minlength=len(before)) > 0
        rules = row_rules(columns, is_eligible, is_changed) if len(moves) < _MOST_MOVES else ([], 0)
        moves.append(Move(was, now, len(own), int(is_eligible.sum()), *rules))
    return moves


def _direction(old: Decision, new: Decision) -> str:
    if isinstance(old, float) and isinstance(new, float):
        return "rises" if new > old else "falls"
    return "changes"


def _auc(table: Table, old: Model, new: Model) -> Metric | None:
    """Both are measured on the same rows: those that have a target and both predictions."""
    if old.classes is None or new.classes is None:
        return None
    truths = [truth_if_present(model, table, new.target or old.target) for model in (old, new)]
    probabilities = [model.scorer.predict_proba(table) for model in (old, new)]
    areas = []
    for truth, own in zip(truths, probabilities, strict=True):
        assert truth is not None
        rows = truth.is_known & ~np.isnan(probabilities[0][:, 0] + probabilities[1][:, 0])
        areas.append(probability_metrics(own[rows], truth.values[rows])["auc"])
    return Metric("AUC", *areas) if math.isfinite(sum(areas)) else None


def _metric(table: Table, old: Model, new: Model, weights: Floats | None) -> Metric | None:
    if (old.classes is None) != (new.classes is None):
        return None
    try:
        measured = []
        for model in (old, new):
            if (truth := truth_if_present(model, table, new.target or old.target)) is None:
                return None
            measured.append(headline(model, table, truth, weights))
    except DataError as error:
        # The rows can still show whose prediction changed.
        logger.warning(f"The models are not measured. {error}")
        return None
    (name, before), (_, after) = measured
    return Metric(name, before, after) if math.isfinite(before + after) else None


class RegionCounter:
    """Counts a table's rows in the regions of a diff, looking only at rows that may be there."""

    def __init__(self, table: Table, old: Model, new: Model, alignment: Alignment) -> None:
        self._columns = {name: read_column(table, f) for name, f in alignment.features.items()}
        self._width = new.tree.n_nodes + 1
        keys = np.zeros(len(table), np.int64)
        for model, step in ((old, self._width), (new, 1)):
            branches = alignment.branches(model.tree)
            for node, rows in routed(branches, self._columns, np.arange(len(table))):
                if node not in branches:
                    keys[rows] += step * _number(node)
        self._by_pair = RowsByNode(keys)

    def count_pairs(
        self, old: Sequence[Destination], new: Sequence[Destination], pairs: Pairs
    ) -> Ints:
        """For each pair, the rows that reach both ``old[pairs.left]`` and ``new[pairs.right]``."""
        old_numbers, new_numbers = (np.array([*map(_number, side)]) for side in (old, new))
        keys = old_numbers[pairs.left] * self._width + new_numbers[pairs.right]
        return self._by_pair.counts(keys)

    def count(self, region: Region, leaves: Iterable[tuple[Destination, Destination]]) -> int:
        """The rows in a region, given the pairs of an old and a new leaf that they can reach."""
        keys = (_number(old) * self._width + _number(new) for old, new in leaves)
        groups = [rows for key in keys if len(rows := self._by_pair.at(key))]
        if not groups:
            return 0
        rows = np.concatenate(groups)
        for condition in region:
            rows = rows[passing(condition, self._columns[condition.feature.name][rows])]
        return len(rows)


def _number(leaf: Destination) -> int:
    return 0 if leaf is None else leaf + 1
