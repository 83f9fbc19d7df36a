"""``update`` keeps the weights that a tree was trained with, or asks for them."""

import numpy as np
import pytest

import treespec
from tests.rule_lists.test_true_figures import loan_book

FRAME = loan_book()
WEIGHTS = np.where(FRAME["y"] == "bad", 10.0, 1.0) * np.linspace(0.9, 1.1, len(FRAME))
SMALL = {"max_depth": 2, "prune": "none"}


def n_flagged(model):
    return (model.predict(FRAME) == "bad").sum()


@pytest.mark.parametrize("class_weight", [None, {"bad": 2}, "balanced"])
def test_weights_that_the_spec_lacks_are_asked_for(class_weight):
    model = treespec.fit(FRAME, target="y", weights=WEIGHTS, class_weight=class_weight, **SMALL)
    for function in (treespec.update, treespec.explain_fit):
        with pytest.raises(treespec.TreespecError, match=r"--weights .* --no-weights"):
            function(model, FRAME)
    assert n_flagged(treespec.update(model, FRAME, weights=WEIGHTS)) == n_flagged(model) > 100


def test_a_regression_asks_too():
    frame = FRAME.assign(y=FRAME["score"] ** 2)
    model = treespec.fit(frame, target="y", weights=WEIGHTS, **SMALL)
    with pytest.raises(treespec.TreespecError, match="--no-weights"):
        treespec.update(treespec.loads(treespec.dumps(model)), frame)
    assert treespec.update(model, frame, weights=WEIGHTS, counts_only=True) == model


def test_doing_without_weights_is_a_choice():
    model = treespec.fit(FRAME.assign(w=WEIGHTS), target="y", weights="w", **SMALL)
    plain = treespec.update(model, FRAME, weights=False)
    assert n_flagged(plain) == 0 and "weights" not in plain.training


def test_the_command_records_given_weights_and_measures_with_them(cli, tmp_path):
    by_class = np.where(FRAME["y"] == "bad", 10.0, 1.0)
    model = treespec.fit(FRAME, target="y", weights=by_class, **SMALL)
    treespec.save(model, spec := tmp_path / "tree.yaml")
    FRAME.to_csv(data := tmp_path / "rows.csv", index=False)
    assert cli("update", spec, data, "-o", spec).code == 2
    assert cli("update", spec, data, "-o", spec, "--class-weight", "bad=10").code == 0
    result = cli("update", spec, data, "-o", spec)
    accuracy = np.average(model.predict(FRAME) == FRAME["y"], weights=by_class)
    assert f"Weighted accuracy: {accuracy:.2%} → {accuracy:.2%}" in result.out
    assert n_flagged(treespec.load(spec)) == n_flagged(model)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"max_leaf_nodes": 4}, "unknown keyword 'max_leaf_nodes'. Use 'max_leaves'"),
        ({"max_dept": 4}, "Did you mean 'max_depth'"),
        ({"min_gain": 10**400}, "and finite"),
        ({"max_depth": 10**5000}, "must be a whole number"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value,
)
def test_bad_keywords(keywords, message):
    for function in (treespec.fit, treespec.tune):
        with pytest.raises(treespec.TreespecError, match=message):
            function(FRAME, target="y", **keywords)


@pytest.mark.parametrize("class_weight", [None, {"bad": 3}, "balanced"])
def test_a_new_class_beside_leaves_that_stay(class_weight):
    model = treespec.fit(FRAME, target="y", class_weight=class_weight, **SMALL)
    frame = FRAME.assign(y=FRAME["y"].mask(FRAME["score"] < -1.2, "fraud"))
    updated = treespec.update(model, frame)
    assert updated.classes == ("bad", "good", "fraud")
    assert updated.predict({"score": -3, "grade": "A"}) == "fraud"
