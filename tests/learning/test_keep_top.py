"""``update`` below a hand-written top."""

import numpy as np
import pandas as pd
import pytest

import treespec
from treespec.errors import OptionError

TOP = """
treespec: 1
target: y
classes: [bad, good]
features:
  age: {type: number}
  income: {type: number}
  kind: {type: category, values: [a, b]}
training: {%s}
tree:
  age < 18: {predict: bad, note: Minors cannot borrow.}
  age >= 18:
    kind is a: bad
    kind is b: bad
"""


def applicants():
    """Neither of the top's splits is the one that these rows would choose."""
    rng = np.random.default_rng(0)
    age, income = rng.integers(5, 60, 2000), rng.integers(0, 100, 2000)
    y = np.where((age >= 10) & (income > 70), "good", "bad")
    return pd.DataFrame(
        {"age": age, "income": income, "kind": rng.choice(["a", "b"], 2000), "y": y}
    )


def paths(model, depth):
    tree = model.tree
    return [str(tree.condition(i)) for i in range(1, tree.n_nodes) if tree.depths[i] <= depth]


@pytest.mark.parametrize("training", ["", "metric: brier"])
def test_the_top_stays_and_the_rest_grows(training):
    top, data = treespec.loads(TOP % training), applicants()
    grown = treespec.update(top, data, keep_top=2)
    assert paths(grown, 2) == paths(top, 2)
    expected = data.y.where(data.age >= 18, "bad")
    assert grown.predict(data).tolist() == expected.tolist()
    assert treespec.update(grown, data) == grown
    assert "keep_top" not in treespec.update(grown, data, keep_top=0).training


@pytest.mark.parametrize("training", ["", "metric: brier"])
def test_a_split_that_decides_nothing_stays(training):
    top = treespec.loads(TOP % training)
    data = applicants().assign(y=lambda rows: np.where(rows.age < 18, "bad", "good"))
    assert paths(treespec.update(top, data, keep_top=2), 2) == paths(top, 2)


def test_a_threshold_that_the_rows_would_move_stays():
    top = treespec.loads(TOP.replace(", note: Minors cannot borrow.", "") % "max_depth: 1")
    data = applicants().assign(y=lambda rows: np.where(rows.age < 30, "bad", "good"))
    assert paths(treespec.update(top, data), 1) != paths(top, 1)
    kept = treespec.update(top, data, keep_top=1)
    assert paths(kept, 1) == paths(top, 1)


def test_rows_that_the_top_turns_away_still_get_no_prediction():
    data = applicants().astype({"age": float})
    data.loc[:50, "age"], data.loc[51:99, "kind"] = np.nan, "new"
    grown = treespec.update(treespec.loads(TOP % ""), data, keep_top=2)
    assert grown.predict({"age": None, "income": 90, "kind": "a"}) is None
    assert grown.predict({"age": 30, "income": 90, "kind": "new"}) is None
    assert grown.predict({"age": 30, "income": 90, "kind": "a"}) == "good"


@pytest.mark.parametrize(
    "statement",
    [
        "good never falls as income rises",
        "when age >= 18 and kind is a and income > 90, probability of good is at most 90%",
        "when age >= 18 and kind is a and income < 80, predict bad",
    ],
)
def test_with_a_policy(statement):
    top, data = treespec.loads(TOP % ""), applicants()
    grown = treespec.update(top, data, keep_top=2, policy=[statement])
    assert paths(grown, 2) == paths(top, 2) and "income" in grown.tree.features
    assert treespec.check(grown).verdicts[0].holds
    assert sum(leaf.n_rows for _, leaf in grown.tree.leaves()) == len(data)
    with pytest.raises(OptionError, match="--keep-top"):
        treespec.update(top, data, keep_top=2, policy=["never uses kind"])


def test_the_command(cli, tmp_path):
    (tmp_path / "top.yaml").write_text(TOP % "")
    applicants().to_csv(tmp_path / "rows.csv", index=False)
    done = cli("update", tmp_path / "top.yaml", tmp_path / "rows.csv", "--keep-top", 2)
    assert paths(treespec.loads(done.out), 2) == paths(treespec.loads(TOP % ""), 2)
    with pytest.raises(OptionError, match="whole number"):
        treespec.update(tmp_path / "top.yaml", applicants(), keep_top=-1)


def test_a_kept_top_is_not_in_format_1_whose_update_would_rewrite_it():
    spec = "treespec: 1\nclasses: [a, b]\nfeatures: {}\ntraining: {keep_top: 1}\ntree: a\n"
    assert treespec.dumps(treespec.loads(spec)).startswith("treespec: 2\n")
