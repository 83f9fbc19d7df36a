"""Rows that put a whole ensemble to the test, where its regions are too many to visit."""

import random
from collections.abc import Iterable, Sequence

from treespec.model import Feature, Model, Region, Tree
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row, example_row, example_value

MOST_PROBES = 2000


def probe_rows(
    regions: Sequence[Region], features: Iterable[Feature], trees: Iterable[Tree]
) -> list[Row]:
    """Many rows, some in each region. What a region leaves free is drawn from the branches of
    ``trees``, so that an ensemble is met in many states."""
    choose = random.Random(0).choice
    pools = {name: [value] for name, value in example_row(Region(), features).items()}
    splits = (split for tree in trees for _, split in tree.splits())
    for condition in dict.fromkeys(c for split in splits for c in split.conditions):
        pools[condition.feature.name].append(example_value(condition))
    examples = [example_row(region) for region in regions] * max(1, MOST_PROBES // len(regions))
    return [{name: choose(pool) for name, pool in pools.items()} | row for row in examples]


def predictions(model: Model, rows: object) -> list[Decision]:
    return [None if value != value else value for value in model.scorer.predict(rows).tolist()]
