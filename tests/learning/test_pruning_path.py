"""The pruning path, a numeric penalty, and the thresholds in ``explain_fit``."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import LOANS, library
from tests.support.random_tables import mixed_table


@pytest.mark.parametrize("criterion", ["gini", "entropy", None])
def test_alphas_equal_scikit_learns(criterion):
    trees = library("sklearn.tree")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3)).astype(np.float32)
    y = 1000 * (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=400))
    limits = {"max_depth": 4, "min_samples_leaf": 12}
    theirs = trees.DecisionTreeRegressor(**limits)
    if criterion:
        y, theirs = y > 0, trees.DecisionTreeClassifier(criterion=criterion, **limits)
    path = treespec.pruning_path(X, y, criterion=criterion, **limits).to_frame()
    assert path["alpha"][::-1].tolist() == pytest.approx(
        theirs.cost_complexity_pruning_path(X, y).ccp_alphas
    )
    alpha = path["alpha"][3:5].mean()
    model = treespec.fit(X, y, criterion=criterion, prune=alpha, **limits)
    assert model.tree.n_leaves == theirs.set_params(ccp_alpha=alpha).fit(X, y).get_n_leaves()


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (2, {}),
        (3, {"metric": "accuracy"}),
        (3, {"algorithm": "id3", "bins": 3}),
        (0, {"max_depth": 4}),
    ],
)
def test_each_step_is_the_tree_that_its_alpha_gives(n_classes, settings):
    X, y = mixed_table(0, 200, n_classes)
    path = treespec.pruning_path(X, y, **settings)
    frame = path.to_frame()
    assert path.model == treespec.fit(X, y, prune="cv", **settings)
    assert frame["leaves"][frame["chosen"]].tolist() == [path.model.tree.n_leaves]
    assert frame["leaves"][0] == 1 and (frame["leaves"].diff()[1:] > 0).all()
    for step in frame.itertuples():
        model = treespec.fit(X, y, prune=step.alpha, **settings)
        assert model.tree.n_leaves == step.leaves
        if n_classes:
            assert step.training_error == pytest.approx(np.mean(model.predict(X) != y))
        else:
            assert step.training_rmse == pytest.approx(np.mean((model.predict(X) - y) ** 2) ** 0.5)
    for line in str(path).splitlines()[4:12]:
        alpha, leaves = line.split()[:2]
        assert treespec.fit(X, y, prune=float(alpha), **settings).tree.n_leaves == int(leaves)


def test_a_target_with_one_value_has_a_path_of_one_step():
    path = treespec.pruning_path(mixed_table(0, 30)[0], [1] * 30)
    assert path.to_frame()[["leaves", "held_out_error"]].values.tolist() == [[1, 0]]


def test_id3_is_pruned_only_on_request():
    X, y = mixed_table(0, 400)
    whole, pruned = (
        treespec.fit(X, y, algorithm="id3", bins=4, prune=prune) for prune in ("auto", "cv")
    )
    assert 1 < pruned.tree.n_leaves < whole.tree.n_leaves / 4
    # Two more leaves remove all 0.971 bits of the root's entropy; the first alone removes 0.420.
    sizes = [
        treespec.fit(LOANS, target="类别", algorithm="id3", prune=alpha).tree.n_leaves
        for alpha in (0.48, 0.49)
    ]
    assert sizes == [3, 1]


def test_the_command_prints_writes_and_plots_the_path(cli, tmp_path):
    X, y = mixed_table(0, 200)
    X.assign(y=y).to_csv(rows := tmp_path / "rows.csv", index=False)
    files = "--results", tmp_path / "p.csv", "--plot", tmp_path / "p.svg", "-o", tmp_path / "t.yaml"
    result = cli("fit", rows, "--target", "y", "--pruning-path", *files)
    path = treespec.pruning_path(rows, target="y")
    assert result.out == f"{path}\n"
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "p.csv"), path.to_frame())
    assert (tmp_path / "p.svg").read_text() == path.plot()._repr_svg_()
    assert len(ElementTree.parse(tmp_path / "p.svg").findall(".//{*}polyline")) == 4
    refused = cli("fit", rows, "--target", "y", "--pruning-path", "--algorithm", "id3")
    assert refused.code == 2 and "--prune cv" in refused.err


def test_a_notebook_displays_the_plot_of_a_search():
    tuning = treespec.tune(*mixed_table(0, 100), grid={"max_depth": [1, 2]})
    assert len(ElementTree.fromstring(tuning.plot()._repr_svg_()).findall(".//{*}circle")) == 2


def test_explain_fit_has_the_threshold_that_each_feature_would_get_alone():
    X, y = mixed_table(0, 300)
    X["colour"] = pd.Categorical(
        X["colour"], ["blue", "grey", "green", "red", "pink"], ordered=True
    )
    model = treespec.fit(X, y, max_depth=1)
    thresholds = treespec.explain_fit(model, X, y).set_index("feature")["threshold"]
    assert pd.isna(thresholds.pop("flag"))
    for name, threshold in thresholds.items():
        low = treespec.fit(X[[name]], y, max_depth=1, prune=0).tree.condition(1)
        assert threshold == (low.values[-1] if name == "colour" else low.last)
