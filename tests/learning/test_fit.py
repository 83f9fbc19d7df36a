"""What ``fit`` makes of a table, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import LOANS, ROOT, public
from tests.support.random_tables import mixed_table


@pytest.mark.parametrize(
    ("target", "classes"),
    [
        ([10, 20] * 15, (10, 20)),
        ([0.5, 1.5] * 15, (0.5, 1.5)),
        ([True, False] * 15, (False, True)),
        (["007", "7"] * 15, ("007", "7")),
        ([2**60, 2**60 + 1] * 15, (2**60, 2**60 + 1)),
        ([1, 2, 3] * 10, (1, 2, 3)),
        ([1.5, 2, 3] * 10, None),
        (list(range(30)), None),
    ],
)
def test_the_task_follows_from_the_target(target, classes):
    X = np.arange(30.0)[:, None]
    model = treespec.fit(X, target, prune="none")
    assert model.classes == classes
    assert model.predict(X).tolist() == target


def test_the_task_can_be_stated():
    X = np.arange(100.0)[:, None]
    assert treespec.fit(X, np.arange(100), task="classification").classes == tuple(range(100))
    assert treespec.fit(X, np.arange(100) % 2, task="regression").classes is None


def test_pruning_keeps_the_signal_and_drops_the_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 4)), columns=list("abcd"))
    y = ((X["a"] > 0) & (X["b"] > -0.5)) ^ (rng.random(2000) < 0.15)
    model = treespec.fit(X, y)
    assert (set(model.tree.features), model.tree.n_leaves) == ({"a", "b"}, 3)
    assert treespec.fit(X, rng.integers(2, size=2000)).tree.n_leaves == 1
    assert treespec.fit(X, y, prune="none").tree.n_leaves > 100


def test_whole_weights_grow_the_tree_of_repeated_rows():
    X, y = mixed_table(0, 200, 3)
    weights = np.random.default_rng(0).integers(4, size=200)
    weighted = treespec.fit(X, y, weights=weights, prune="none", max_depth=4)
    rows = np.repeat(np.arange(200), weights)
    repeated = treespec.fit(X.iloc[rows], y.iloc[rows], prune="none", max_depth=4)
    assert np.array_equal(weighted.predict_proba(X), repeated.predict_proba(X))


def test_class_weights_leave_row_counts_as_row_counts():
    model = treespec.fit(LOANS, target="类别", class_weight="balanced", max_depth=0)
    assert (model.tree.nodes[0].counts, model.tree.nodes[0].rows) == ((7.5, 7.5), 15)
    model = treespec.fit(LOANS, target="类别", class_weight={"否": 2}, max_depth=0)
    assert model.tree.nodes[0][:2] == ("否", (12, 9))
    assert treespec.loads(treespec.dumps(model)) == model


def test_rows_without_a_target_are_left_out(caplog):
    model = treespec.fit({"x": [1, 2, 3, 4]}, ["a", np.nan, "b", "b"])
    assert sum(leaf.n_rows for _, leaf in model.tree.leaves()) == 3
    assert "Left out 1 of 4 rows" in caplog.text


@pytest.fixture
def customers_csv(tmp_path):
    """With an identifier, missing values, and a number column that has blank cells."""
    X, y = mixed_table(0, 200)
    frame = X.assign(id=[f"c{row:03}" for row in range(200)], y=y)
    frame["tied"] = frame["tied"].astype(object).where(frame["tied"].notna(), " ")
    frame.to_csv(tmp_path / "customers.csv", index=False)
    return tmp_path / "customers.csv"


def test_the_command_says_what_it_did(cli, customers_csv):
    result = cli("fit", customers_csv, "--target", "y")
    assert treespec.loads(result.out).training["drop"] == ["id"]
    n_missing = pd.read_csv(customers_csv)["real"].isna().sum()
    for said in (f"real: number, {n_missing} missing", "flag: category", "identifier", "10-fold"):
        assert said in result.err


def test_a_file_and_its_frame_give_the_same_tree(customers_csv):
    model = treespec.fit(customers_csv, target="y")
    assert model == treespec.fit(pd.read_csv(customers_csv), target="y")
    assert not model.features["tied"].is_category


def test_a_column_whose_name_is_a_number_can_be_dropped():
    X, y = mixed_table(0, 100)
    assert list(treespec.fit(X.set_axis(range(5), axis=1), y, drop=0).features) == list("1234")


def test_the_command_says_what_it_did_with_titanic(cli):
    result = cli("fit", public("tables/titanic-train.csv"), "--target", "Survived")
    assert set(treespec.loads(result.out).training["drop"]) >= {"PassengerId", "Name"}
    for said in ("Age: number, 177 missing", "Sex: category", "identifiers", "10-fold", "leaves"):
        assert said in result.err


def test_the_telco_file_and_its_frame_give_the_same_tree():
    path = public("tables/Telco-Customer-Churn.csv")
    assert treespec.fit(path, target="Churn") == treespec.fit(pd.read_csv(path), target="Churn")


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"algorithm": "c45"}, "Did you mean 'c4.5'"),
        ({"max_depth": -1}, "whole number from 0"),
        ({"min_gain": float("nan")}, "0 or more"),
        ({"drop": ["colr"]}, "Did you mean 'colour'"),
        ({"weights": [1, 2]}, "one value for each row"),
        ({"weights": [-1] * 50}, "from 0 up"),
        ({"class_weight": {5: 1}}, "not a class"),
        ({"task": "regression", "algorithm": "id3"}, "is for classes"),
        ({"target": "few"}, "given twice"),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.fit(*mixed_table(0, 50), **keywords)


def test_a_target_that_is_still_in_the_frame_is_not_a_feature():
    X, y = mixed_table(0, 100)
    assert treespec.fit(X.assign(y=y), y) == treespec.fit(X, y)


@pytest.mark.parametrize("command", ["fit", "tune"])
def test_the_policy_is_not_overwritten(command, cli, tmp_path):
    (policy := tmp_path / "policy.yaml").write_text("never uses 年龄\n", "utf-8")
    result = cli(command, LOANS, "--target", "类别", "--policy", policy, "-o", policy)
    assert result.code == 2 and "would overwrite" in result.err
    assert policy.read_text("utf-8") == "never uses 年龄\n"


def test_a_large_error_is_reported_in_plain_digits(cli):
    result = cli("fit", ROOT / "examples" / "applicants.csv", "--target", "income")
    assert re.search(r"RMSE by 10-fold cross-validation: \d\d,\d{3} ± [\d,]+\n", result.err)
