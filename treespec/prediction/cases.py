"""Rows made to order: an example of a region, and the edge cases of a model."""

import itertools
import logging
import math
import random
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from treespec.errors import OptionError
from treespec.model import (
    Condition,
    Feature,
    Interval,
    Membership,
    Model,
    Region,
    Split,
    Value,
)
from treespec.model.conditions import anything, interval
from treespec.model.floats import INF, above, below, float32_above, float32_below, to_float32
from treespec.model.guards import admitted
from treespec.model.traversal import region_of
from treespec.prediction.output_columns import output_columns
from treespec.spec import ModelLike, as_model

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = dict[str, Value | None]

logger = logging.getLogger("treespec")

# A split has about a dozen rows. Past this many splits times columns, they would take gigabytes.
MOST_SPLIT_CELLS = 2_000_000
_SAMPLE_CELLS, _USUAL_WIDTH = 400_000, 20
_FEWEST_ROWS_PER_SPLIT = 3


def cases(model: ModelLike, limit: int | None = None) -> "pd.DataFrame":
    """Edge rows with their expected outputs, to test a deployment against.

    Args:
        model: A model, or its spec's path.
        limit: The most rows, which are then a fixed sample from splits all over the model. A model
            with over 100,000 splits (fewer, if it has over 20 features) is sampled even without it.

    Returns:
        The features, then ``prediction`` and, for a classifier, ``proba_LABEL`` for each class.
    """
    import pandas as pd

    model = as_model(model)
    n_splits, width = sum(tree.n_nodes - tree.n_leaves for tree in model.trees), len(model.features)
    if limit is None and n_splits * max(width, _USUAL_WIDTH) > MOST_SPLIT_CELLS:
        limit = max(100, _SAMPLE_CELLS // max(width, _USUAL_WIDTH))
        logger.warning(
            f"The model has {n_splits:,} splits, too many to try each, so these are {limit:,} rows "
            "from all over it. --limit (in Python, limit=) sets their number."
        )
    rows = frame_of(model, edge_rows(model, limit))
    outputs = [model.scorer.predict(rows)]
    if model.classes is not None:
        outputs.extend(model.scorer.predict_proba(rows).T)
    names = output_columns(model.classes or (), taken=model.features).names
    named = dict(zip(names, outputs, strict=True))
    return pd.concat([rows, pd.DataFrame(named)], axis="columns")


def edge_rows(model: Model, limit: int | None = None) -> list[Row]:
    """Distinct rows that reach each split and try every side of it.

    A split is tried with its cuts and their float32 and float64 neighbours, its categories, an
    unlisted one and a missing value (None). Every feature is also tried with a missing value and
    all its categories, even if no split tests it.
    """
    if limit is not None and limit < 1:
        raise OptionError(f"limit is {limit}, but must be 1 or more.")
    model = model.guarded
    plain = example_row(Region(map(admitted, model.features.values())), model.features.values())
    rows = [plain, dict.fromkeys(plain)]
    for name, feature in model.features.items():
        rows += ({**plain, name: value} for value in _notable_values(feature))
    example_of = cache(example_value)
    for tree, wanted in zip(model.trees, _chosen_splits(model, limit), strict=True):
        for index in wanted:
            if (region := region_of(tree, index)) is None:
                continue
            split = tree.split(index)
            row = plain | {condition.feature.name: example_of(condition) for condition in region}
            name, allowed = split.feature.name, region.on(split.feature)
            rows += ({**row, name: value} for value in _probes(split, allowed))
    rows = list({tuple(row.values()): row for row in rows}.values())
    return [rows[position] for position in _sample(len(rows), limit)]


def frame_of(model: Model, rows: Sequence[Row]) -> "pd.DataFrame":
    """Rows as a frame: numbers in float64 with NaN, categories as objects with None."""
    import pandas as pd

    columns = {
        name: pd.Series([row[name] for row in rows], dtype=object if feature.is_category else float)
        for name, feature in model.features.items()
    }
    return pd.DataFrame(columns, index=range(len(rows)))


def example_row(region: Region, features: Iterable[Feature] | None = None) -> Row:
    """A readable row in the region, for ``features`` or else for those that the region names."""
    conditions = region if features is None else map(region.on, features)
    return {condition.feature.name: example_value(condition) for condition in conditions}


def example_value(condition: Condition) -> Value | None:
    """A short number or a listed value that passes; failing that an unlisted one, or None."""
    feature = condition.feature
    if isinstance(condition, Membership):
        if condition.mask:
            return feature.values[(condition.mask & -condition.mask).bit_length() - 1]
        return unlisted_value(feature) if condition.unlisted and feature.has_unlisted else None
    pieces = [condition]
    if (span := feature.missing_span) is not None:
        outside = Interval(feature, *span, missing=True).complement()
        pieces += [condition.intersect(piece) for piece in reversed(outside)]
    for piece in pieces:
        if piece.takes_values:
            number = _short_number(piece.first, piece.last)
            if span is None or not span[0] <= number <= span[1]:
                return int(number) if abs(number) < 2**53 and number.is_integer() else number
    return None


def unlisted_value(feature: Feature) -> Value:
    """A value of the category's kind that it does not list."""
    if feature.kind == "text":
        return _unused("never seen", feature.values)
    if feature.kind == "boolean":
        return not feature.values[0]
    return next(number for number in itertools.count() if number not in feature.codes)


def _unused(name: str, taken: Iterable[Value]) -> str:
    while name in taken:
        name += "_"
    return name


def _short_number(first: float, last: float) -> float:
    """The whole number next to a lone bound, or the shortest number near the middle of two."""
    if first == last:
        return first
    if first == -INF:
        return 0.0 if last == INF else float(math.floor(last))
    if last == INF:
        return float(math.ceil(first))
    middle = first / 2 + last / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next((number for number in rounded if first <= number <= last), first)


def _sample(count: int, at_most: int | None) -> Sequence[int]:
    if at_most is None or count <= at_most:
        return range(count)
    return sorted(random.Random(0).sample(range(count), at_most))


def _chosen_splits(model: Model, limit: int | None) -> list[list[int]]:
    """For each tree, the indexes of the splits to try, in order."""
    firsts = [*itertools.accumulate((t.n_nodes - t.n_leaves for t in model.trees), initial=0)]
    sample = _sample(firsts[-1], limit and math.ceil(limit / _FEWEST_ROWS_PER_SPLIT))
    chosen = []
    for tree, (first, stop) in zip(model.trees, itertools.pairwise(firsts), strict=True):
        own = sample[bisect_left(sample, first) : bisect_left(sample, stop)]
        chosen.append([tree.nth_split(number - first) for number in own])
    return chosen


def _notable_values(feature: Feature) -> Iterator[Value | None]:
    yield None
    yield from feature.values
    if feature.has_unlisted:
        yield unlisted_value(feature)
    if feature.missing_span is not None:
        missing = interval(feature, *feature.missing_span)
        yield from _probes(Split((missing,), ()), anything(feature))


def _probes(split: Split, allowed: Condition) -> Iterator[Value | None]:
    """The values that try a split, among those that can reach it."""
    values: list[Value | None] = [None]
    for condition in split.conditions:
        reaching = allowed.intersect(condition)
        values.append(example_value(reaching))
        if isinstance(reaching, Membership):
            # The ends stand for a negated branch, whose values may far outnumber the nodes.
            listed = reaching.values
            is_negated = isinstance(condition, Membership) and condition.unlisted
            values += listed[-1:] if is_negated else listed
        elif isinstance(condition, Interval) and condition.takes_values:
            if condition.first > -INF:
                values += _around(below(condition.first))
            if condition.last < INF:
                values += _around(condition.last)
    if split.feature.has_unlisted:
        values.append(unlisted_value(split.feature))
    return filter(allowed.takes, dict.fromkeys(values))


def _around(cut: float) -> list[float]:
    """The float64 and the float32 numbers on and beside a cut."""
    single = to_float32(cut)
    near = [below(cut), cut, above(cut)]
    if math.isfinite(single):
        near += [float32_below(single), single, float32_above(single)]
    return near
