"""Our own importer reads exported PMML as the model that it was."""

from dataclasses import replace

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.format_cases import spec, writable
from tests.codegen.harness import mismatches
from tests.codegen.test_pmml import is_refused, near_ties
from tests.support.reference import decide

BOOSTED = spec("""
classes: [a, b]
features: {x: {type: number}}
combine: {method: sum, trees: 1, base: [0.25], link: sigmoid, threshold: 0.3}
trees: [{tree: {x < 1: {score: -2}, else: {score: 0.5}}}]""")
VOTE = spec("""
classes: [a, b]
features: {x: {type: number}}
combine: {method: vote, trees: 2}
trees: [{tree: {x < 1: a, else: b}}, {tree: a}]""")


@pytest.fixture
def read(tmp_path):
    def imported(text):
        (path := tmp_path / "model.pmml").write_bytes(text.encode())
        return treespec.import_model(path)

    return imported


@suite.each_suite
def test_every_model_comes_back_equivalent(suite_cases, read):
    for case in [*writable(suite_cases(), is_refused), near_ties("counts"), near_ties("proba")]:
        model, back = case.model, read(treespec.export(case.model, "pmml"))
        assert (back.classes, back.combine) == (model.classes, model.combine), case.name
        assert list(back.features) == list(model.features), case.name
        answers = [decide(back, row) for row in case.rows]
        assert mismatches([case], [answers])[:3] == []
        assert treespec.diff(model, back).equivalent, case.name


def test_guards_come_back_as_keys(read):
    model = suite.guarded(8).model
    back = read(treespec.export(model, "pmml"))
    assert back.tree.n_nodes == 3
    for name, feature in model.features.items():
        assert replace(back.features[name], seen_missing=False) == feature


def test_an_edited_tree_is_read_as_it_stands(read):
    text = treespec.export(BOOSTED, "pmml").replace('score="-2"', 'score="2"')
    assert (BOOSTED.predict({"x": 0}), read(text).predict({"x": 0})) == ("a", "b")


@pytest.mark.parametrize(
    ("model", "old", "new"),
    [
        (BOOSTED, "threshold 0.3", "threshold 0.4"),
        (BOOSTED, '"greaterThan"', '"lessThan"'),
        (BOOSTED, 'function="exp"', 'function="abs"'),
        (BOOSTED, 'Method="sum"', 'Method="average"'),
        (VOTE, "ties first", "ties earliest"),
        (VOTE, 'probability="0"', 'probability="0.5"'),
    ],
)
def test_the_settings_that_a_chain_names_are_not_taken_on_trust(model, old, new, read):
    text = treespec.export(model, "pmml")
    assert old in text
    with pytest.raises(treespec.TreespecError):
        read(text.replace(old, new))
