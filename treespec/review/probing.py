"""Rows that put a whole ensemble to the test, where its regions are too many to visit."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from treespec.model import Condition, Feature, Model, Region, Tree, Value
from treespec.model.bulk import suits_arrays
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row, example_row, example_value

MOST_PROBES = 2000


class _Conditions(NamedTuple):
    """The distinct conditions of some trees: their numbers by feature, and each number's own."""

    numbers: dict[str, Any]
    condition: Callable[[int], Condition]


def probe_rows(
    regions: Sequence[Region], features: Iterable[Feature], trees: Sequence[Tree]
) -> list[Row]:
    """Many rows, some in each region. What a region leaves free is drawn from the branches of
    ``trees``, so that an ensemble is met in many states."""
    rng, plain = random.Random(0), example_row(Region(), features)
    numbers, condition = _distinct_conditions(trees)

    @cache
    def value(name: str, choice: int) -> Value | None:
        return example_value(condition(numbers[name][choice - 1])) if choice else plain[name]

    n_choices = {name: 1 + len(numbers.get(name, ())) for name in plain}
    examples = [example_row(region) for region in regions] * max(1, MOST_PROBES // len(regions))
    return [
        {name: value(name, rng.randrange(n)) for name, n in n_choices.items()} | example
        for example in examples
    ]


def _distinct_conditions(trees: Sequence[Tree]) -> _Conditions:
    """Each feature's conditions come in the order of the splits that first have them."""
    trees = list(dict.fromkeys(trees))
    if suits_arrays(sum(tree.n_nodes for tree in trees)):
        features = list(dict.fromkeys(f for tree in trees for f in tree.features.values()))
        # Arrays tell features apart by name, which two models may declare differently.
        if len({feature.name for feature in features}) == len(features):
            return _distinct_in_bulk(trees, features)
    splits = (split for tree in trees for _, split in tree.splits())
    conditions = list(dict.fromkeys(c for split in splits for c in split.conditions))
    numbers = defaultdict(list)
    for number, condition in enumerate(conditions):
        numbers[condition.feature.name].append(number)
    return _Conditions(numbers, conditions.__getitem__)


def _distinct_in_bulk(trees: Sequence[Tree], features: list[Feature]) -> _Conditions:
    import numpy as np

    from treespec.model.arrays import Forest

    forest = Forest.of(trees, features)
    branches = forest.branches
    by_split = np.argsort(forest.parent, kind="stable")
    by_feature = by_split[np.argsort(branches.feature[by_split], kind="stable")]
    starts = branches.feature[by_feature].searchsorted(np.arange(len(features) + 1))
    numbers = {}
    for position, feature in enumerate(features):
        nodes = by_feature[starts[position] : starts[position + 1]]
        fields = [column[nodes] for column in branches.arrays]
        order = np.lexsort(fields)
        is_repeat = np.all([field[order[1:]] == field[order[:-1]] for field in fields], axis=0)
        numbers[feature.name] = np.delete(nodes, order[1:][is_repeat])
    return _Conditions(numbers, branches.condition)


def predictions(model: Model, rows: object) -> list[Decision]:
    return [None if value != value else value for value in model.scorer.predict(rows).tolist()]
