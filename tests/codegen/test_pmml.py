import random
import re

import pytest

import treespec
from tests.codegen import suite
from tests.codegen.format_cases import spec, writable
from tests.codegen.harness import Case, mismatches
from tests.codegen.runners import pmml as runner
from tests.support.random_models import random_rows
from treespec.model import ClassLeaf, Combine, Feature, Model, Tree
from treespec.model.conditions import among


def is_refused(text):
    return not text or re.search("[\0-\x08\x0b\x0c\x0e-\x1f]", text)


@suite.each_suite
def test_it_is_valid_and_jpmml_agrees(suite_cases, tmp_path):
    cases = writable(suite_cases(), is_refused)
    assert mismatches(cases, runner.run(cases, tmp_path))[:5] == []


def test_close_calls_are_decided_on_the_raw_score(tmp_path):
    """The sum is 5.6e-17, whose probability is 0.5 to the last digit."""
    model = spec("""
classes: [a, b]
features: {}
combine: {method: sum, trees: 2, base: [0.1], link: sigmoid}
trees: [{tree: {score: 0.2}}, {tree: {score: -0.3}}]""")
    assert runner.answers(model, [{}], tmp_path / "model.pmml") == [("b", [0.5, 0.5])]


def near_ties(key):
    """A forest whose classes often tie but for the last digit."""
    rng, x = random.Random(0), Feature("x", "category", tuple(range(200)))

    def leaf():
        shares = [0.1, 0.2, 0.7] if key == "proba" else [1, 2, 7]
        return ClassLeaf(**{key: tuple(rng.sample(shares, 3))})

    branches = ([(among(x, [value]), leaf()) for value in x.values] for _ in range(6))
    trees = [Tree.build(own, lambda node: node) for own in branches]
    model = Model(trees, [x], "abc", combine=Combine("mean"))
    return Case(key, model, [{"x": value} for value in x.values])


def test_a_forest_keeps_its_last_digits(tmp_path):
    cases = [near_ties("counts"), near_ties("proba")]
    for case, answers in zip(cases, runner.run(cases, tmp_path), strict=True):
        assert answers == case.expected


def test_our_own_names_give_way_to_the_users(tmp_path):
    model = spec("""
target: best
classes: [a, b, c]
features: {best: {type: number}, score(1): {type: number}, probability(a): {type: number}}
combine: {method: sum, trees: 1, link: softmax}
trees: [{tree: {score(1) < 1: {score: [1, 0, 0]}, else: {score: [0, 2, 0]}}}]""")
    case = Case("names", model, random_rows(model, 0, 10))
    assert mismatches([case], runner.run([case], tmp_path)) == []


@suite.each_suite
def test_thresholds_found_in_bulk_are_the_same(suite_cases, use_arrays):
    models = [case.model for case in writable(suite_cases(), is_refused)]
    texts = []
    for in_bulk in (False, True):
        use_arrays(in_bulk)
        texts.append([treespec.export(model, "pmml") for model in models])
    assert texts[0] == texts[1]


def test_a_feature_may_be_read_from_another_field():
    text = treespec.export(suite.APPROVAL, "pmml", columns={"age": "years"})
    assert 'field="years"' in text and '"age"' not in text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('features: {"a\\x01": {type: number}}\ntree: 1', "control character.*--column"),
        ('classes: ["a\\x01"]\nfeatures: {}\ntree: "a\\x01"', r"U\+0001, which XML cannot"),
        ("classes: [a, b]\nfeatures: {}\ntree: {predict: a, proba: [0.5, 0.495]}", "rescale"),
    ],
)
def test_what_cannot_be_exact_is_refused(text, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.export(spec(text), "pmml")
