import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import LOANS, library
from tests.support.random_tables import mixed_table


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_equal_scikit_learns(n_classes):
    metrics = library("sklearn.metrics")
    model = treespec.fit(*mixed_table(0, 400, n_classes), max_depth=4, prune="none")
    X, y = mixed_table(1, 400, n_classes)
    result, predicted, shares = (
        treespec.evaluate(model, X, y),
        model.predict(X),
        model.predict_proba(X),
    )
    auc = metrics.roc_auc_score(y, shares[:, 1] if n_classes == 2 else shares, multi_class="ovr")
    assert result.metrics == pytest.approx({"accuracy": np.mean(predicted == y), "auc": auc})
    assert np.array_equal(result.confusion, metrics.confusion_matrix(y, predicted))
    precision, recall, _, rows = metrics.precision_recall_fscore_support(y, predicted)
    assert result.per_class.to_numpy() == pytest.approx(np.array([precision, recall, rows]).T)


def test_regression_metrics_equal_scikit_learns():
    metrics = library("sklearn.metrics")
    model = treespec.fit(*mixed_table(0, 400, 0))
    X, y = mixed_table(1, 400, 0)
    theirs = {
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
        "r2": metrics.r2_score,
    }
    result = treespec.evaluate(model, X.assign(y=y))
    assert result.metrics == pytest.approx({k: f(y, model.predict(X)) for k, f in theirs.items()})
    assert "R²" in str(result)


def test_unknown_classes_and_absent_predictions_count_as_wrong():
    model = treespec.loads(
        "treespec: 1\ntarget: y\nclasses: [a, b]\nfeatures: {x: {type: number}}\n"
        "tree: {x <= 0: a, x > 0: b}"
    )
    frame = pd.DataFrame({"x": [0, 1, None, 1, 0], "y": ["a", "b", "a", "c", None]})
    result = treespec.evaluate(model, frame)
    assert (result.rows, result.without_target, result.without_prediction) == (4, 1, 1)
    assert result.metrics["accuracy"] == 0.5
    assert result.confusion.loc["a", "(none)"] == result.confusion.loc["(other)", "b"] == 1
    assert "counts as wrong" in str(result)


def test_labels_that_are_all_spelled_otherwise_are_refused():
    model = treespec.fit(LOANS, target="类别")
    with pytest.raises(treespec.TreespecError, match="Spell them as the spec does"):
        treespec.evaluate(model, LOANS, ["Y", "N", "N"] * 5)


def test_the_command(cli, tmp_path):
    cli("fit", LOANS, "--target", "类别", "--max-depth", 1, "-o", tmp_path / "m.yaml")
    result = cli("evaluate", tmp_path / "m.yaml", LOANS)
    assert result.code == 0
    assert "Accuracy  0.8000" in result.out
    assert [line.split() for line in result.out.splitlines()[-2:]] == [
        ["否", "6", "0"],
        ["是", "3", "6"],
    ]
