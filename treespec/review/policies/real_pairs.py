"""A real row that breaks a claim about pairs, once it is given another row's value of the feature.

The search looks for the smallest step in that feature, and few real rows lie just below one.
"""

import math
import random

from treespec.model import Feature, Model, Region
from treespec.model.conditions import is_missing
from treespec.model.outcomes import Effect
from treespec.model.twin import Twin
from treespec.prediction.cases import Row
from treespec.review.examples import Example
from treespec.review.examples.real_rows import RealRows
from treespec.review.policies.claims import Ignores, Monotone, Statement

_N_PAIRS = 4000


def breaks(model: Model, claim: Monotone | Ignores, first: Effect, second: Effect) -> bool:
    """Whether a pair of rows that get these results breaks the claim."""
    ranks = claim.ranks(model, {0: first, 1: second})
    drop = ranks.get(0, math.nan) - ranks.get(1, math.nan)
    return drop != 0 if isinstance(claim, Ignores) else drop > 0


def real_pair(model: Model, statement: Statement, twin: Twin, real: RealRows) -> Example | None:
    """The first such row in a random sample, with the second row's value under the twin's name."""
    claim, feature, features = statement.claim, twin.original, statement.features(model)
    assert isinstance(claim, Monotone | Ignores)
    columns = {one.name: column for one in features if (column := real.column(one))}
    if len(columns) < len(features) or feature.name not in columns:
        return None
    rng, pairs = random.Random(0), list[tuple[int, Row, Row]]()
    for _ in range(min(_N_PAIRS, 10 * len(real) ** 2)):
        number = rng.randrange(len(real))
        first = {name: column.value(number) for name, column in columns.items()}
        second = first | {feature.name: columns[feature.name].value(rng.randrange(len(real)))}
        if isinstance(claim, Monotone) and not _rank(feature, first) < _rank(feature, second):
            continue
        if all(any(region.takes(row) for region in statement.regions) for row in (first, second)):
            pairs.append((number, first, second))
    effects = _effects(model, [row for _, *rows in pairs for row in rows]) if pairs else []
    for (number, _, second), *results in zip(pairs, effects[::2], effects[1::2], strict=True):
        if breaks(model, claim, *results):
            example = real.moved(number, map(Region().on, features))
            example.row[twin.feature.name] = second[feature.name]
            return example
    return None


def _effects(model: Model, rows: list[Row]) -> list[Effect]:
    """``scorer.effect`` for many rows at once."""
    decisions = model.scorer.predict(rows).tolist()
    if model.classes is None:
        return [(None if math.isnan(number) else number, ()) for number in decisions]
    pairs = zip(decisions, model.scorer.predict_proba(rows).tolist(), strict=True)
    return [(label, () if label is None else tuple(own)) for label, own in pairs]


def _rank(feature: Feature, row: Row) -> float:
    """Where the row's value stands in the feature's order. NaN if it is missing or unlisted."""
    value = row[feature.name]
    if value is None or is_missing(feature, value):
        return math.nan
    return feature.codes.get(value, math.nan) if feature.is_category else float(value)
