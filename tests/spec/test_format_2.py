"""What format 2 added: how it is spelled, and that every part of the product keeps to it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import yaml

import treespec
from tests.support.random_models import KINDS, random_format_2_model, random_model, random_rows
from tests.support.reference import decide
from tests.support.seeds import seed_ranges
from treespec.errors import SpecError
from treespec.model.parsing import parse_condition

EVERY_KEY = """\
treespec: 2
classes: [bad, good]
features:
  age: {type: number, required: true, range: [18, 120], note: In years}
  grade: {type: category, values: [A, B1, B2, C4, '<D'], ordered: true, listed_only: true}
training: {metric: brier, cost: {bad: 10}, policy: [never uses gender], group: customer}
combine: {method: sum, trees: 2, link: sigmoid, calibration: {slope: 1.5, intercept: -0.25}}
trees:
  - tree:
      grade <= B1 or missing: {score: 1, weight: 2.5}
      B1 < grade <= C4: {score: -1, rows: 3, weight: 1.0e-07}
      grade is <D: {predict: null, note: Ask a person}
  - tree: {score: 0.5}
"""


def test_every_key_keeps_its_spelling():
    assert treespec.dumps(treespec.loads(EVERY_KEY)) == EVERY_KEY
    assert yaml.safe_load(EVERY_KEY)["trees"][0]["tree"]["grade is <D"]["predict"] is None


@pytest.mark.parametrize(
    ("row", "prediction"),
    [
        ({"age": 18, "grade": "A"}, "good"),
        ({"age": 120, "grade": None}, "good"),
        ({"age": 40, "grade": "C4"}, "good"),
        ({"age": 40, "grade": "<D"}, None),
        ({"age": 40, "grade": "Z"}, None),
        ({"age": 17.9, "grade": "A"}, None),
        ({"age": None, "grade": "A"}, None),
    ],
)
def test_rows_that_get_no_prediction(row, prediction):
    assert treespec.loads(EVERY_KEY).predict(row) == prediction


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("grade < B2", "grade <= B1"),
        ("grade>=B2", "grade > B1"),
        ("B1 <= grade < C4 or missing", "A < grade <= B2 or missing"),
        ('grade < "<D"', "grade <= C4"),
        ("grade <= A", "grade is A"),
        ("grade in [A, C4]", "grade in [A, C4]"),
        ("grade not in [A]", "grade is not A"),
    ],
)
def test_conditions_on_an_ordered_category(typed, written):
    assert str(parse_condition(typed, treespec.loads(EVERY_KEY).features)) == written


@pytest.mark.parametrize("kind", KINDS)
@seed_ranges(6, 25)
def test_random_models_come_back_equal(seeds, kind):
    for seed in seeds:
        model = random_format_2_model(seed, kind, depth=3, n_trees=2)
        text = treespec.dumps(model)
        assert treespec.loads(text) == model
        assert treespec.dumps(treespec.loads(text)) == text
        assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize("kind", KINDS)
@seed_ranges(5, 12)
def test_predictions_agree_with_a_plain_walk(seeds, kind):
    for seed in seeds:
        model = random_format_2_model(seed, kind, depth=3)
        rows = random_rows(model, seed, 40)
        expected = [decide(model, row) for row in rows]
        if model.classes is None:
            wanted = [np.nan if value is None else value for value, _ in expected]
            np.testing.assert_allclose(model.predict(pd.DataFrame(rows)), wanted, rtol=1e-12)
            continue
        assert model.predict(pd.DataFrame(rows)).tolist() == [label for label, _ in expected]
        assert [model.predict(row) for row in rows] == [label for label, _ in expected]
        wanted = [shares or [np.nan] * len(model.classes) for _, shares in expected]
        np.testing.assert_allclose(model.predict_proba(pd.DataFrame(rows)), wanted, rtol=1e-12)


def test_the_writer_states_the_lowest_format():
    assert treespec.dumps(random_model(1)).startswith("treespec: 1\n")
    assert treespec.dumps(random_model(1, "forest")).startswith("treespec: 2\n")
    for addition in ("tree: {predict: 1, weight: 2}", "tree: null", "training: {cost: 1}\ntree: 1"):
        model = treespec.loads(f"treespec: 2\nfeatures: {{}}\n{addition}")
        assert treespec.dumps(model).startswith("treespec: 2\n")


def test_a_class_named_null_in_format_1():
    spec = "treespec: {}\nclasses: [a, 'null']\nfeatures: {{}}\ntree: {{predict: null}}\n"
    assert treespec.loads(spec.format(1)).predict({}) == "null"
    assert treespec.loads(spec.format(2)).predict({}) is None


@pytest.mark.parametrize("kind", ["forest", "multiclass"])
def test_an_ensemble_that_was_cut_between_two_trees_is_refused(kind):
    text = treespec.dumps(random_model(3, kind, awkward=False))
    with pytest.raises(
        SpecError, match=r"combine says trees: \d+, but the spec has \d+.*cut short"
    ):
        treespec.loads(text[: text.rindex("\n  - ") + 1])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (" trees: 2,", "", "line 7: combine does not say how many trees"),
        ("slope: 1.5", "slope: -1", "line 7: a calibration's slope must be above 0"),
        ("slope: 1.5, intercept: -0.25", "scores: [1, 0], probabilities: [0, 1]", "and rise"),
        ("slope: 1.5, intercept: -0.25", "scores: [0, 1], probabilities: [1, 0]", "never fall"),
        ("[bad, good]", "[bad, good, fair]", "calibration needs two classes"),
        ("[18, 120]", "[120, 18]", r"line 4: the range of 'age' must be \[low, high\]"),
        ("required: true", "ordered: true", "ordered is for categories"),
        ("weight: 2.5", "weight: -1", "line 10: weight is -1"),
        (" ordered: true,", "", "line 10"),
        ("grade <= B1", "grade <= B9", "'B9' is not among the values of 'grade'"),
        ("{predict: null,", "{predict: null, score: 1,", "line 12: .* unknown key 'score'"),
    ],
)
def test_errors(old, new, message):
    with pytest.raises(SpecError, match=message):
        treespec.loads(EVERY_KEY.replace(old, new))
