import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.codegen.harness import Case, mismatches
from tests.codegen.runners import python
from tests.codegen.suite import APPROVAL, LARGE_CODES, calibrated
from tests.support.paths import public
from tests.support.random_models import KINDS, random_model, random_rows


def loaded(model):
    module = {}
    exec(treespec.export(model, "python"), module)
    return module


def assert_predict_agrees(model, frame, answers):
    found = [prediction for prediction, _ in answers]
    if model.classes:
        assert found == model.predict(frame).tolist()
    else:
        np.testing.assert_allclose(np.array(found, dtype=float), model.predict(frame), rtol=1e-12)


@pytest.mark.parametrize(
    "seeds", [range(100, 102), pytest.param(range(102, 112), marks=pytest.mark.slow)], ids=str
)
def test_random_models_agree_with_the_reference_and_the_scorer(seeds, tmp_path):
    models = [random_model(seed, kind) for seed in seeds for kind in KINDS]
    cases = [Case(seed, model, random_rows(model, seed, 60)) for seed, model in enumerate(models)]
    answers = python.run(cases, tmp_path)
    assert mismatches(cases, answers) == []
    for case, results in zip(cases, answers, strict=True):
        assert_predict_agrees(case.model, pd.DataFrame(case.rows), results)


def test_calibrated_models_agree_with_the_scorer(tmp_path):
    for case, results in zip(calibrated(), python.run(calibrated(), tmp_path), strict=True):
        assert_predict_agrees(case.model, pd.DataFrame(case.rows, dtype=object), results)


def test_the_code_is_plain_branches_on_the_real_names():
    assert """
    if income > 42000.0:
        if age < 21.0:
            return "no", [0.8571428571428571, 0.14285714285714285]
        else:
            return "yes", [0.04, 0.96]
    elif housing == "own":
""" in treespec.export(APPROVAL, "python")


@pytest.mark.parametrize("age", [20, 20.0, np.float32(20), np.int64(20), Decimal(20)])
def test_any_kind_of_number_is_a_number(age):
    assert loaded(APPROVAL)["predict"]({"income": 5e4, "age": age, "housing": "own"}) == "no"


@pytest.mark.parametrize("missing", [None, math.nan, np.float32("nan"), pd.NA], ids=repr)
def test_none_nan_and_na_are_missing(missing):
    assert loaded(APPROVAL)["predict"](dict.fromkeys(APPROVAL.features, missing)) == "no"


def test_an_absent_column_or_a_wrong_type_is_an_error_that_names_the_column():
    predict = loaded(APPROVAL)["predict"]
    with pytest.raises(KeyError, match="age"):
        predict({"income": 1, "housing": "own"})
    with pytest.raises(TypeError, match="income"):
        predict({"income": "50000", "age": 30, "housing": "own"})
    with pytest.raises(TypeError, match="housing"):
        predict({"income": 1, "age": 30, "housing": 1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target", "drop"),
    [
        ("titanic-train.csv", "Survived", ["PassengerId", "Name", "Ticket"]),
        ("Telco-Customer-Churn.csv", "Churn", ["customerID"]),
    ],
)
def test_predict_and_the_code_agree_on_real_tables(file, target, drop, tmp_path):
    path = public(f"tables/{file}")
    model = treespec.fit(path, target=target, drop=drop, prune="none")
    table = pd.read_csv(path, na_values=[" "])[list(model.features)].astype(object)
    rng = np.random.default_rng(0)
    spoilt = table.mask(rng.random(table.shape) < 0.15)
    for name, feature in model.features.items():
        if feature.kind == "text":
            spoilt.loc[rng.random(len(table)) < 0.15, name] = "never seen"
    for given, frame in ((path, table), (spoilt, spoilt)):
        (answers,) = python.run([Case(file, model, frame.to_dict("records"))], tmp_path)
        assert_predict_agrees(model, given, answers)
        assert [shares for _, shares in answers] == model.predict_proba(given).tolist()


def test_a_huge_score_saturates():
    model = treespec.loads("""
treespec: 1
classes: [a, b]
features: {}
combine: {method: sum, link: sigmoid}
trees: [{tree: {score: -2000}}]
""")
    assert loaded(model)["predict_proba"]({}) == [1, 0]


def test_whole_numbers_beyond_float64_stay_distinct():
    model = treespec.loads(LARGE_CODES)
    predict = loaded(model)["predict"]
    assert [predict({"code": 2**60 + step}) for step in range(2)] == ["a", "b"]
