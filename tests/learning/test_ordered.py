"""Ordered categories, whole-number thresholds, and a leaf size that is a fraction."""

import numpy as np
import pandas as pd
import pytest

import treespec

SIZES = ["tiny", "small", "medium", "large", "huge"]


def sized_rows(seed=0, n_rows=300):
    rng = np.random.default_rng(seed)
    codes = rng.integers(5, size=n_rows)
    frame = pd.DataFrame({"size": np.array(SIZES, object)[codes], "x": rng.normal(size=n_rows)})
    frame["y"] = rng.random(n_rows) < np.array([0.1, 0.5, 0.1, 0.8, 0.9])[codes]
    frame.loc[rng.random(n_rows) < 0.1, "size"] = None
    return frame


def conditions(model):
    return [str(c.with_missing(False)) for _, s in model.tree.splits() for c in s.conditions]


@pytest.mark.parametrize("settings", [{}, {"prune": "none", "max_depth": 4}])
@pytest.mark.parametrize("seed", range(3))
def test_an_ordered_category_splits_as_its_positions_would(seed, settings):
    frame = sized_rows(seed)
    model = treespec.fit(frame, target="y", ordered={"size": SIZES}, **settings)
    numbered = frame.assign(size=frame["size"].map(SIZES.index, na_action="ignore").astype(float))
    if settings:
        expected = treespec.fit(numbered, target="y", **settings).predict_proba(numbered)
        assert np.array_equal(model.predict_proba(frame), expected)
    assert conditions(model)[0] == "size <= medium"
    assert treespec.loads(treespec.dumps(model)) == model


def test_the_keyword_the_dtype_and_the_flag_agree(cli, tmp_path):
    frame, order = sized_rows(), [*SIZES, "vast, really"]
    model = treespec.fit(frame, target="y", ordered={"size": order})
    assert model.features["size"].values == tuple(order)
    typed = frame.assign(size=pd.Categorical(frame["size"], order, ordered=True))
    assert treespec.fit(typed, target="y") == model
    frame.to_csv(tmp_path / "rows.csv", index=False)
    flag = f'size={", ".join(SIZES)},"vast, really"'
    result = cli("fit", tmp_path / "rows.csv", "--target", "y", "--ordered", flag)
    assert treespec.loads(result.out) == model


@pytest.mark.parametrize(
    ("cells", "order", "values"),
    [
        (["B", "C", "A"], "sorted", ("A", "B", "C")),
        ([3, 2, 1], ["3", "2", "1"], (3, 2, 1)),
        ([1, 2, 3], ["1", "2", "3", "4+"], ("1", "2", "3", "4+")),
        (pd.cut([1, 5, 12], [0, 2, 10, 20]), None, ("(0, 2]", "(2, 10]", "(10, 20]")),
    ],
)
def test_kinds_of_order(cells, order, values):
    X = pd.DataFrame({"x": cells})
    model = treespec.fit(X, ["a", "b", "c"], ordered=order and {"x": order}, prune="none")
    assert (model.features["x"].values, model.features["x"].ordered) == (values, True)
    assert model.predict(X).tolist() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        ({"size": SIZES[1:]}, "'tiny' has no place"),
        ({"size": [*SIZES, "tiny"]}, "twice"),
        ({"sise": SIZES}, "Did you mean 'size'"),
        ({"size": "tiny"}, "from the lowest up"),
        (["size"], "from the lowest up"),
    ],
)
def test_bad_orders(ordered, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.fit(sized_rows(), target="y", ordered=ordered)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([1, 2, 3, 4], "x <= 2"),
        ([-4.0, -3.0, -2.0, np.nan], "x <= -3"),
        ([10, 20, 30, 40], "x <= 25"),
        ([1.5, 2, 3, 4], "x <= 2.5"),
        ([*range(199), 199.5], "x <= 99.5"),
        (range(200), "x <= 99"),
    ],
)
def test_a_whole_number_column_has_whole_thresholds(cells, expected):
    y = np.arange(len(cells)) < len(cells) / 2
    assert conditions(treespec.fit({"x": list(cells)}, y, prune="none"))[0] == expected


@pytest.mark.parametrize("given", [0.07, "7%"])
def test_a_leaf_size_may_be_a_fraction(given):
    frame = sized_rows()
    model = treespec.fit(frame, target="y", min_samples_leaf=given, prune="none")
    assert model.tree == treespec.fit(frame, target="y", min_samples_leaf=21, prune="none").tree
    assert model.training["min_samples_leaf"] == 0.07
