"""Every row that small models can tell apart, found without the search's own cells."""

import math
from itertools import product

import pytest

from tests.support.random_models import probes, random_format_2_model, random_model

MOST_ROWS = 1500


def model_counts(plain, compiled, slow):
    """Run a test on ``n_models`` models in each kernel mode, and on more as a slow test."""
    cases = [("plain", plain), ("compiled", compiled)]
    cases.append(pytest.param("compiled", slow, marks=pytest.mark.slow))
    return pytest.mark.parametrize(("kernel_mode", "n_models"), cases, indirect=["kernel_mode"])


def small_models(kind, count, n_trees=3):
    """Seeded models of both formats, with their seeds, that have few enough distinct rows."""
    seed = 0
    while count:
        make = random_format_2_model if seed % 2 else random_model
        model = make(seed, kind, awkward=False, depth=2 + seed % 3 // 2, n_trees=n_trees + seed % 2)
        if math.prod(map(len, distinct_values(model).values())) <= MOST_ROWS:
            count -= 1
            yield seed, model
        seed += 1


def conditions_of(*models):
    trees = [tree for model in models for tree in model.guarded.trees]
    return [c for tree in trees for _, split in tree.splits() for c in split.conditions]


def distinct_values(*models):
    """For each column, a value for each way in which the conditions can sort it."""
    conditions, values = conditions_of(*models), {}
    for name in dict.fromkeys(f.name for model in models for f in model.used_features):
        owners = [m for m in models if m.features.get(name) in m.used_features]
        pool = [value for model in owners for value in probes(model, model.features[name])]
        own = [c for c in conditions if c.feature.name == name]
        by_outcome = {}
        for value in [*pool, None]:
            features = [model.features[name] for model in owners]
            ends = [end for f in features for end in f.missing_span or () if value is not None]
            sides = [value is None, *((value < end, value > end) for end in ends)]
            codes = [f.codes.get(value) for f in features]
            by_outcome.setdefault((*sides, *codes, *(c.takes(value) for c in own)), value)
        values[name] = list(by_outcome.values())
    return values


def all_rows(*models):
    values = distinct_values(*models)
    return [dict(zip(values, row, strict=True)) for row in product(*values.values())]


def effects(model, rows):
    """``(prediction, probabilities)`` for each row."""
    return [*map(model.scorer.effect, rows)]
