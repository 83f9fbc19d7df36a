"""A few rules that say where a table's changed rows lie. Each is counted on the table itself, so
it is true of those rows, and claims nothing of others."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Interval, Membership, Region
from treespec.model.arrays import Mask
from treespec.model.conditions import only_missing
from treespec.model.floats import above, cut_at, written_threshold
from treespec.prediction.cases import example_value
from treespec.prediction.routing import passing
from treespec.review.diff.records import RowRule

_MOST_RULES, _MOST_CONDITIONS, _MOST_VALUES, _MOST_CUTS = 3, 3, 4, 64
# A rule must cover this many more changed rows, and this fraction of them all.
_FEWEST_ROWS, _LEAST_FRACTION = 3, 0.1
# A further condition must raise a rule's F-score by this factor.
_LEAST_GAIN = 1.05
# Changes must be this many times as common within a rule as outside it.
_LEAST_LIFT = 2


def row_rules(
    columns: Mapping[Feature, NDArray[Any]], is_eligible: Mask, is_changed: Mask
) -> tuple[list[RowRule], int]:
    """Rules, one after another, for the changed rows that the earlier ones left.

    Args:
        columns: As ``read_column`` gives them.
        is_eligible: Shape (rows,); the rows that could have changed in this way.

    Returns:
        The rules, and how many changed rows meet at least one.
    """
    columns = {feature: column[is_eligible] for feature, column in columns.items()}
    is_changed = is_changed[is_eligible]
    is_left, rules = np.ones(len(is_changed), bool), list[RowRule]()
    n_changed = int(is_changed.sum())
    while len(rules) < _MOST_RULES and (is_changed & is_left).sum() >= _FEWEST_ROWS:
        region = _best_region(columns, np.flatnonzero(is_left), is_changed)
        meets = np.ones(len(is_changed), bool)
        for condition in region:
            meets &= passing(condition, columns[condition.feature])
        n_added = (meets & is_left & is_changed).sum()
        if n_added < max(_FEWEST_ROWS, _LEAST_FRACTION * n_changed) or meets.all():
            break
        outside = is_changed[~meets & is_left]
        if len(outside) and is_changed[meets].mean() < _LEAST_LIFT * outside.mean():
            break
        rules.append(RowRule(region, int((meets & is_changed).sum()), int(meets.sum())))
        is_left &= ~meets
    rules.sort(key=lambda rule: -rule.changed)
    return rules, int((is_changed & ~is_left).sum())


def _best_region(
    columns: Mapping[Feature, NDArray[Any]], rows: NDArray[np.intp], is_changed: Mask
) -> Region:
    """Adds the condition that most raises the F-score, for as long as one raises it enough."""
    region, n_changed = Region(), int(is_changed[rows].sum())
    score = n_changed / (len(rows) + n_changed)
    for _ in range(_MOST_CONDITIONS):
        changed = is_changed[rows]
        candidates = (
            candidate
            for feature, column in columns.items()
            for candidate in _candidates(feature, column[rows], changed, n_changed)
        )
        best, condition = max(candidates, key=lambda pair: pair[0], default=(0.0, None))
        if condition is None or best < score * _LEAST_GAIN:
            break
        region, score = region.restrict(condition) or region, best
        rows = rows[passing(condition, columns[condition.feature][rows])]
    return region


def _candidates(
    feature: Feature, cells: NDArray[Any], changed: Mask, n_changed: int
) -> Iterator[tuple[float, Condition]]:
    """The best condition of each form on one feature, with half its F-score."""
    is_missing = passing(only_missing(feature), cells)
    yield changed[is_missing].sum() / (is_missing.sum() + n_changed), only_missing(feature)
    cells, changed = cells[~is_missing], changed[~is_missing]
    if feature.is_category:
        size = len(feature.values)
        counts, hits = (np.bincount(cells, w, size + 1)[:size] for w in (None, changed))
        order = np.argsort(-hits / np.maximum(counts, 1), kind="stable")[:_MOST_VALUES]
        scores = np.cumsum(hits[order]) / (np.cumsum(counts[order]) + n_changed)
        codes = order[: scores.argmax() + 1].tolist()
        yield scores.max(), Membership(feature, sum(1 << code for code in codes))
        return
    numbers, hits = np.sort(cells.astype(np.float64)), np.sort(cells[changed].astype(np.float64))
    thresholds = np.unique(hits[np.isfinite(hits)])
    thresholds = np.append(thresholds[: -1 : len(thresholds) // _MOST_CUTS + 1], thresholds[-1:])
    if not len(thresholds):
        return
    up_to = hits.searchsorted(thresholds, "right") / (
        numbers.searchsorted(thresholds, "right") + n_changed
    )
    threshold = float(thresholds[up_to.argmax()])
    beyond = numbers[numbers > threshold]
    if len(beyond):
        bound = _short(feature, threshold, float(beyond[0]))
        yield up_to.max(), Interval(feature, last=cut_at(bound, True, feature.is_float32))
    onward = (len(hits) - hits.searchsorted(thresholds)) / (
        len(numbers) - numbers.searchsorted(thresholds) + n_changed
    )
    threshold = float(thresholds[onward.argmax()])
    beyond = numbers[numbers < threshold]
    if len(beyond):
        bound = _short(feature, threshold, float(beyond[-1]))
        yield onward.max(), Interval(feature, above(cut_at(bound, False, feature.is_float32)))


def _short(feature: Feature, inside: float, outside: float) -> float:
    """A short threshold from a rule's outermost number to just short of the next one."""
    halfway = inside / 2 + outside / 2 if np.isfinite(outside) else inside
    number = example_value(
        Interval(Feature(feature.name), min(inside, halfway), max(inside, halfway))
    )
    is_whole = inside.is_integer()
    return written_threshold(inside if is_whole else float(number or 0), feature.is_float32)
