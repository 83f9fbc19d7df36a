"""The gains curve: how much of a class, or of a total, the highest ranked rows hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from treespec.model import Model, Value
from treespec.pictures.page.pooling import FEWEST_ROWS
from treespec.tables.binding import Truth
from treespec.tables.table import Table

_SCORE_BANDS = 10
# A step has at least this many rows, so that the curve cannot be read back row by row.
_FEWEST_IN_A_BAND = 10


class Band(NamedTuple):
    """One step of the curve.

    Attributes:
        rate: The positive class's fraction of its ``rows``, or their mean target.
        share, capture: The fractions of all rows, and of all positives or of the targets' total,
            in it and the bands above it. There is no ``capture`` where those do not add up.
    """

    rows: int
    rate: float
    share: float
    capture: float | None


def bands_of(
    rows: Sequence[float], totals: Sequence[float], most: int, fewest_rows: int = FEWEST_ROWS
) -> list[Band]:
    """Join groups of rows, given from the highest ranked down, into about ``most`` bands.

    Args:
        totals: Each group's positives, or the sum of its targets.
    """
    reached, captured = np.cumsum([0, *rows]), np.cumsum([0.0, *totals])
    n_rows = int(reached[-1])
    if n_rows < fewest_rows:
        return []
    cuts = [0]
    for cut in np.searchsorted(reached, np.arange(1, most) * n_rows / most).tolist():
        if min(reached[cut] - reached[cuts[-1]], n_rows - reached[cut]) >= fewest_rows:
            cuts.append(cut)
    cuts.append(len(rows))
    sizes, sums = np.diff(reached[cuts]), np.diff(captured[cuts])
    adds_up = captured[-1] > 0 and (sums >= 0).all()
    return [
        Band(
            int(size),
            float(total / size),
            float(reached[cut] / n_rows),
            float(captured[cut] / captured[-1]) if adds_up else None,
        )
        for size, total, cut in zip(sizes, sums, cuts[1:], strict=True)
    ]


def score_bands(model: Model, table: Table, truth: Truth, positive: Value | None) -> list[Band]:
    """The rows that have a target and a prediction, in tenths from the highest prediction down.
    Rows with the same prediction stay together."""
    if positive is None:
        scores, outcomes = model.scorer.predict(table), truth.values
    else:
        code = model.outputs.class_codes[positive]
        scores, outcomes = model.scorer.predict_proba(table)[:, code], truth.values == code
    is_counted = truth.is_known & ~np.isnan(scores)
    _, groups = np.unique(-scores[is_counted], return_inverse=True)
    rows, totals = np.bincount(groups), np.bincount(groups, outcomes[is_counted])
    return bands_of(rows.tolist(), totals.tolist(), _SCORE_BANDS, _FEWEST_IN_A_BAND)
