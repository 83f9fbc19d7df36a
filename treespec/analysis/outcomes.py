"""What the ends of a tree give, and rows that put a whole model to the test."""

import random
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from treespec.analysis.cases import Row, example_row, example_value
from treespec.analysis.overlay import Place
from treespec.model import Feature, Model, Region, ScoreLeaf, Tree, Value

# A class or a number; None is no prediction.
Outcome: TypeAlias = Value | None
Effect: TypeAlias = tuple[Outcome, tuple[float, ...]]

MOST_PROBES = 2000


def effects(model: Model, tree: Tree) -> dict[Place, Effect]:
    """For each end, all that it does to a row: its decision, and the scores that it gives."""
    found: dict[Place, Effect] = {None: (None, ())}
    for index, leaf in tree.leaves():
        decision = None if model.combine or isinstance(leaf, ScoreLeaf) else leaf.predict
        found[index] = (decision, model.outputs.scores(leaf))
    return found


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


def predictions(model: Model, rows: object) -> list[Outcome]:
    return [None if value != value else value for value in model.predict(rows).tolist()]
