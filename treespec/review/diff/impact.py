"""What a change of model does to the rows of a table."""

import logging
import math
from collections.abc import Iterable, Sequence

import numpy as np

from treespec.errors import DataError
from treespec.model import Model, Region
from treespec.model.arrays import Floats, Ints
from treespec.model.bulk_overlay import Pairs
from treespec.model.traversal import Destination
from treespec.prediction.metrics import headline
from treespec.prediction.routing import RowsByNode, passing, routed
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.listing import distance
from treespec.review.diff.records import Impact, Metric, RowChange
from treespec.review.probing import predictions
from treespec.tables.binding import truth_if_present
from treespec.tables.columns import read_column
from treespec.tables.table import Table

logger = logging.getLogger("treespec")


def impact_on(
    table: Table, old: Model, new: Model, tolerance: float, weights: Floats | None
) -> Impact:
    is_regression = old.classes is None and new.classes is None
    pairs = enumerate(zip(predictions(old, table), predictions(new, table), strict=True), 1)
    changed = [
        RowChange(row, was, now)
        for row, (was, now) in pairs
        if was != now and distance(was, now, is_regression) > tolerance
    ]
    return Impact(len(table), changed, _metric(table, old, new, weights))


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
