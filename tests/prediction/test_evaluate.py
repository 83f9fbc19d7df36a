import io
import json

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import treespec
from tests.support.paths import LOANS, ROOT, library
from tests.support.random_tables import mixed_table

EXAMPLE = ROOT / "examples" / "approval.yaml", ROOT / "examples" / "applicants.csv"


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
    expected = {"accuracy": np.mean(predicted == y), "auc": auc}
    expected["log_loss"] = metrics.log_loss(y, shares)
    errors = (shares - (np.asarray(y)[:, None] == np.array(model.classes))) ** 2
    expected["brier"] = errors.sum(axis=1).mean()
    if n_classes == 2:
        is_second = np.asarray(y) == model.classes[1]
        expected["brier"] = metrics.brier_score_loss(is_second, shares[:, 1])
        samples = shares[is_second, 1], shares[~is_second, 1]
        expected["ks"] = library("scipy.stats").ks_2samp(*samples).statistic
    assert result.metrics == pytest.approx(expected)
    assert result.baseline == pd.Series(y).value_counts(normalize=True).max()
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
    numbered = treespec.loads("treespec: 1\ntarget: y\nclasses: [0, 1]\nfeatures: {}\ntree: 0")
    with pytest.raises(treespec.TreespecError, match=r"'Y' is not a number.*spelled like 0"):
        treespec.evaluate(numbered, {"y": ["Y", "N"]})


def test_the_command(cli, tmp_path):
    cli("fit", LOANS, "--target", "类别", "--max-depth", 1, "-o", tmp_path / "m.yaml")
    result = cli("evaluate", tmp_path / "m.yaml", LOANS)
    assert result.code == 0
    assert "Accuracy  0.8000" in result.out
    assert [line.split() for line in result.out.splitlines()[-2:]] == [
        ["否", "6", "0"],
        ["是", "3", "6"],
    ]


def test_the_cost_is_the_models_own_unless_another_is_given():
    frame = pd.read_csv(EXAMPLE[1])
    model = treespec.fit(frame, target="approved", cost={"no": 4}, max_depth=2)
    missed = frame.approved[model.predict(frame) != frame.approved]
    for given, costs in ((None, {"no": 4, "yes": 1}), ({"yes": 3}, {"no": 1, "yes": 3})):
        found = treespec.evaluate(model, frame, cost=given).metrics["cost"]
        assert found == pytest.approx(missed.map(costs).sum() / len(frame))


@pytest.mark.parametrize("cost", [{"no": 4}, {"yes": 3}, {"no": 1.1}])
def test_the_baselines_are_the_scores_of_the_best_constant_model(cost):
    frame = pd.read_csv(EXAMPLE[1])
    frame.loc[:9, "approved"] = "withdrawn"
    head = "treespec: 1\ntarget: approved\nclasses: ['no', 'yes']\nfeatures: {}\n"
    constant = {
        label: treespec.evaluate(treespec.loads(f"{head}tree: '{label}'"), frame, cost=cost).metrics
        for label in ("no", "yes")
    }
    result = treespec.evaluate(EXAMPLE[0], frame, cost=cost)
    for metric, best_of in (("accuracy", max), ("cost", min)):
        value, label = best_of((metrics[metric], label) for label, metrics in constant.items())
        assert result.to_dict()["baselines"][metric] == {"class": label, "value": value}
    assert f"a row (always predicting {label}: {value:.6g})" in str(result)


def test_a_baselines_class_stays_text_in_markdown():
    model = treespec.loads("treespec: 1\ntarget: y\nclasses: [a|b, c]\nfeatures: {}\ntree: c")
    page = treespec.evaluate(model, {"y": ["a|b", "a|b", "c"]}).format("markdown")
    assert "a|b: 0.6667)</td>" in MarkdownIt().enable("table").render(page).replace("'", "")


def test_bounds_decide_the_exit_code(cli):
    metrics = treespec.evaluate(*EXAMPLE).metrics
    met = "--min", f"auc={metrics['auc']}", "--max", f"brier={metrics['brier']}"
    assert cli("evaluate", *EXAMPLE, *met).code == 0
    failed = cli("evaluate", *EXAMPLE, *met, "--min", "ks=0.99", "--format", "json")
    document = json.loads(failed.out)
    assert (failed.code, document["passed"], document["metrics"]) == (1, False, metrics)
    assert [limit["metric"] for limit in document["limits"] if not limit["holds"]] == ["ks"]
    assert "Failed: ks is" in cli("evaluate", *EXAMPLE, "--min", "ks=0.99").out


def test_every_format_has_the_metrics():
    result = treespec.evaluate(*EXAMPLE, cost={"no": 3}, min={"auc": 0.99})
    frame = result.to_frame()
    assert dict(frame.to_numpy()) == result.metrics
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(result.format("csv"))), frame)
    page = MarkdownIt().enable("table").render(result.format("markdown"))
    for number in (result.metrics["auc"], *result.per_class["recall"]):
        assert f">{number:.4f}</td>" in page
    assert page.count("<tr>") == (2 + len(frame)) + 3 and "<li>Failed: auc is" in page


def test_a_perfect_model_has_no_negative_loss_and_an_infinite_target_is_refused():
    head = "treespec: 1\ntarget: y\nfeatures: {x: {type: number}}\ntree: {x <= 0: 0, x > 0: 1}\n"
    perfect = treespec.evaluate(
        treespec.loads(head + "classes: [0, 1]"), {"x": [0, 1], "y": [0, 1]}
    )
    assert "Log loss  0.0000" in str(perfect)
    with pytest.raises(treespec.TreespecError, match="'y' is infinite in row 2"):
        treespec.evaluate(treespec.loads(head), {"x": [0, 1], "y": [0, np.inf]})


@pytest.mark.parametrize(
    ("bound", "shown"), [(0.7, "0.8451"), (0.8451, "0.84515"), (0.9, "0.8451")]
)
def test_a_metric_gets_the_digits_that_tell_it_from_its_bound(bound, shown):
    assert f"auc is {shown}, and" in str(treespec.evaluate(*EXAMPLE, min={"auc": bound}))


def test_a_metric_that_the_rows_cannot_give_fails():
    one_class = pd.read_csv(EXAMPLE[1]).query("approved == 'yes'")
    result = treespec.evaluate(EXAMPLE[0], one_class, min={"auc": 0})
    assert not result.passed and json.loads(result.format("json"))["metrics"]["auc"] is None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--min", "brier=0.1"], "Use --max"),
        (["--max", "auc=0.7"], "Use --min"),
        (["--min", "AUC=0.7"], "Did you mean 'auc'"),
        (["--max", "rmse=1"], "no metric 'rmse'"),
        (["--min", "auc"], "such as --min auc=0.7"),
        (["--min", "auc=nan"], "finite"),
    ],
)
def test_a_bound_that_makes_no_sense_is_refused(cli, words, message):
    result = cli("evaluate", *EXAMPLE, *words)
    assert result.code == 2 and message in result.err
