"""Models and rows for the review tests."""

import random
from dataclasses import replace

import pytest

import treespec
from tests.support.random_models import probes, random_format_2_model, random_model, random_tree
from tests.support.reference import decide
from treespec.model import Feature, Model

MAKERS = pytest.mark.parametrize("make", [random_model, random_format_2_model], ids=["1", "2"])


def seeds(quick, total):
    """Seeds to parametrize a test with. Those after the first ``quick`` are slow."""
    return [*map(pytest.param, range(quick)), *slow(*range(quick, total))]


def slow(*cases):
    return [pytest.param(case, marks=pytest.mark.slow) for case in cases]


def spec(tree, features="x: {type: number}, y: {type: number}", classes="[a, b, c]"):
    """A model from a tree in YAML's flow style."""
    head = f"classes: {classes}\n" if classes else ""
    return treespec.loads(f"treespec: 1\ntarget: t\n{head}features: {{{features}}}\ntree: {tree}\n")


def random_pair(seed, kind="tree", make=random_model):
    """Two unrelated trees on the same columns, which the second may declare differently."""
    old, rng = make(seed, kind, awkward=seed % 4 == 0), random.Random(seed)
    leaves = [leaf for _, leaf in old.tree.leaves()]
    features = [_redeclared(rng, feature) for feature in old.features.values()]
    tree = random_tree(rng, features, lambda: rng.choice(leaves), 4)
    return old, Model(tree, features, old.classes, old.target)


def _redeclared(rng, feature):
    style = rng.random()
    if style < 0.35:
        return feature
    if feature.kind == "text":
        values = [*rng.sample(feature.values, len(feature.values))[1:], "new", "newer"]
        return replace(feature, values=tuple(values))
    if style < 0.55:
        return Feature(feature.name, "category", rng.choice([(1, 0, 21, 2.5), (True, False)]))
    missing_range = rng.choice([None, None, (-999, -999), (0, 1)])
    return Feature(feature.name, rng.choice(["number", "float32"]), missing_range=missing_range)


def value_pools(*models):
    """Values for each column, of the types that the models which read it declare."""
    pools, used = {}, {feature.name for model in models for feature in model.used_features}
    for model in models:
        for name, feature in model.features.items():
            if feature in model.used_features or name not in used:
                pools.setdefault(name, [None]).extend(probes(model, feature))
    return pools


def rows_for(*models, count=120, seed=0):
    """Rows on and beside the thresholds of all the models, with missing and unlisted values."""
    rng, pools = random.Random(seed), value_pools(*models)
    return [
        {name: None if rng.random() < 0.1 else rng.choice(pool) for name, pool in pools.items()}
        for _ in range(count)
    ]


def decision(model, row):
    return decide(model, row)[0]
