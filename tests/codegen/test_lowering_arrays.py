"""A tree is written alike from its arrays and from its views."""

from dataclasses import replace

import pytest

import treespec
from tests.codegen import suite
from tests.support.random_models import KINDS, random_format_2_model, random_model
from treespec.codegen import program
from treespec.codegen.lowering_arrays import ArrayLowering

TARGETS = [
    {"to": "python"},
    {"to": "java"},
    {"to": "sql", "dialect": "sqlite", "expression": True},
    {"to": "sql", "dialect": "duckdb"},
]


def without_leaf_notes(model):
    trees = [t.with_leaves(leaf._replace(note=None) for _, leaf in t.leaves()) for t in model.trees]
    return replace(model, trees=trees)


def assert_written_alike(models, monkeypatch):
    def texts(fewest_nodes):
        monkeypatch.setattr(program, "_FEWEST_NODES_FOR_ARRAYS", fewest_nodes)
        return [treespec.export(model, **target) for model in models for target in TARGETS]

    def counted(*arguments):
        lowered.append(lowered_tree(*arguments))
        return lowered[-1]

    lowered, lowered_tree = [], ArrayLowering.lowered_tree
    monkeypatch.setattr(ArrayLowering, "lowered_tree", counted)
    monkeypatch.setattr(program, "suits_arrays", lambda _: True)
    assert texts(2) == texts(float("inf"))
    assert lowered and all(lowered)


@pytest.mark.parametrize("seeds", [[0], pytest.param(range(1, 5), marks=pytest.mark.slow)], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_random_models(kind, seeds, monkeypatch):
    makers = random_model, random_format_2_model
    models = [make(seed, kind, awkward=False, n_trees=2) for seed in seeds for make in makers]
    assert_written_alike([*map(without_leaf_notes, models), *models[:2]], monkeypatch)


def test_extreme_deep_and_tied_models(monkeypatch):
    cases = [*suite.hand_written(), *suite.tied(), suite.deep(450)]
    assert_written_alike([case.model for case in cases], monkeypatch)
