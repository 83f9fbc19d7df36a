"""The default tree, its metrics and its costs."""

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import library
from tests.support.random_tables import mixed_table
from treespec.learning import grown_tree
from treespec.learning.folds import k_fold_split, shuffled
from treespec.learning.preparing import Roles, prepare
from treespec.learning.settings import Settings


def loan_book(n_rows=4000):
    """Three rates of default, none of them a majority."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["debt", "late", "noise"])
    rate = np.where(frame["debt"] > 1, 0.3, np.where(frame["late"] > 0.5, 0.08, 0.01))
    return frame.assign(y=np.where(rng.random(n_rows) < rate, "bad", "good"))


def test_simplify_keeps_the_rates_of_a_tree_that_was_grown_for_them(cli, tmp_path):
    model = treespec.fit(loan_book(), target="y")
    assert treespec.simplify(model) == model
    assert treespec.simplify(model, keep_probabilities=False).tree.n_leaves == 1
    treespec.save(model, tmp_path / "tree.yaml")
    kept = cli("simplify", tmp_path / "tree.yaml")
    assert treespec.loads(kept.out) == model and "--no-keep-probabilities" in kept.err
    folded = cli("simplify", tmp_path / "tree.yaml", "--no-keep-probabilities")
    assert treespec.loads(folded.out).tree.n_leaves == 1


def test_diff_gives_the_auc_where_accuracy_cannot_tell_two_trees_apart():
    rows = loan_book()
    old, new = (treespec.fit(rows, target="y", max_depth=depth) for depth in (1, 2))
    roc_auc_score = library("sklearn.metrics").roc_auc_score
    areas = [roc_auc_score(rows["y"], model.predict_proba(rows)[:, 1]) for model in (old, new)]
    assert "AUC: {:.4f} → {:.4f}".format(*areas) in str(treespec.diff(old, new, rows))


@pytest.mark.parametrize(("to", "options"), [("sql", {"dialect": "sqlite"}), ("xlsx", {})])
def test_an_export_that_gives_every_row_one_label_says_so(to, options, caplog):
    model = treespec.fit(loan_book(), target="y")
    treespec.export(model, to, proba=True, **options)
    treespec.export(model, "python")
    treespec.export(treespec.fit(loan_book(), target="y", cost={"bad": 9}), to, **options)
    assert "--proba" not in caplog.text
    treespec.export(model, to, **options)
    assert "Every leaf predicts 'good'" in caplog.text


def test_a_very_rare_class_needs_no_more_evidence_than_its_few_rows_can_give():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(
        rng.integers(20, size=(20_000, 6)) + rng.random((20_000, 6)) * (np.arange(6) == 5)
    )
    y = rng.random(len(X)) < np.where(X[0] > 9, 0.0045, 0.0015)
    assert set(treespec.fit(X.add_prefix("x"), y).tree.features) == {"x0"}


@pytest.mark.parametrize("n_bad", [1, 2, 3])
def test_a_few_stray_rows_are_not_split_off(n_bad):
    frame = loan_book(100).assign(y=["bad"] * n_bad + ["good"] * (100 - n_bad))
    assert treespec.fit(frame, target="y").tree.n_leaves == 1


def test_a_rare_class_gets_the_splits_that_rank_it(caplog):
    model = treespec.fit(loan_book(), target="y")
    assert (set(model.tree.features), model.tree.n_leaves) == ({"debt", "late"}, 3)
    assert model.training == {"algorithm": "cart", "metric": "brier"}
    assert not treespec.check(model).findings
    assert "never predicts 'bad'" in caplog.text


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_cost_that_is_suggested_has_the_class_predicted(n_classes, caplog):
    frame = loan_book()
    if n_classes == 3:
        frame.loc[(frame["y"] == "good") & (frame["debt"] > 0), "y"] = "fair"
    treespec.fit(frame, target="y")
    cost = float(caplog.text.partition("--cost bad=")[2].split()[0])
    caplog.clear()
    assert "bad" in treespec.fit(frame, target="y", cost={"bad": cost}).predict(frame)
    assert "never predicts 'bad'" not in caplog.text


def test_pruning_for_accuracy_is_not_recorded_and_says_why_it_left_one_leaf(caplog):
    model = treespec.fit(loan_book(), target="y", metric="accuracy")
    assert (model.tree.n_leaves, model.training) == (1, {"algorithm": "cart"})
    assert treespec.dumps(model).startswith("treespec: 1")
    assert "No split did clearly better" in caplog.text


def test_a_limit_that_pruning_undercuts_is_explained(caplog):
    treespec.fit(loan_book(), target="y", max_leaves=3)
    assert "max_leaves" not in caplog.text
    treespec.fit(loan_book(), target="y", max_leaves=16)
    assert "Pruning left 3 leaves of the 16 that max_leaves allows" in caplog.text


def test_the_command_reports_auc_and_the_baseline(cli, tmp_path):
    frame = loan_book()
    frame.to_csv(tmp_path / "rows.csv", index=False)
    result = cli("fit", tmp_path / "rows.csv", "--target", "y", "--cost", "bad=5")
    auc = float(result.err.partition("AUC by 10-fold cross-validation: ")[2].split()[0])
    assert auc == pytest.approx(
        treespec.evaluate(treespec.loads(result.out), frame).metrics["auc"], abs=0.02
    )
    share = (frame["y"] == "bad").mean()
    assert f"(always predicting good: {1 - share:.1%})" in result.err
    assert f"(always predicting good: {5 * share:.4g})" in result.err


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_cost_picks_labels_and_changes_nothing_else(n_classes):
    X, y = mixed_table(1, 600, n_classes)
    plain, costly = treespec.fit(X, y), treespec.fit(X, y, cost={"0": 6})
    probabilities = costly.predict_proba(X)
    assert np.array_equal(probabilities, plain.predict_proba(X))
    at_stake = probabilities * [6, *[1] * (n_classes - 1)]
    assert np.allclose(
        at_stake[np.arange(600), costly.predict(X).astype(int)], at_stake.max(axis=1)
    )
    assert (costly.predict(X) != plain.predict(X)).any()
    assert treespec.loads(treespec.dumps(costly)).training["cost"] == {0: 6}
    for model in (costly, treespec.simplify(costly)):
        assert treespec.check(model).passed
    forgotten = treespec.loads(treespec.dumps(costly).replace(", cost: {0: 6}", ""))
    assert "label" in {finding.kind for finding in treespec.check(forgotten).findings}


def test_pruning_for_accuracy_with_a_cost_lowers_the_cost():
    model = treespec.fit(loan_book(), target="y", metric="accuracy", cost={"bad": 5})
    assert [leaf.predict for _, leaf in model.tree.leaves()] == ["good", "bad"]


@pytest.mark.parametrize(
    ("n_classes", "keywords"),
    [
        (2, {}),
        (3, {"metric": "brier", "weights": "w"}),
        (3, {"metric": "log_loss"}),
        (2, {"metric": "auc", "weights": "w"}),
        (3, {"metric": "auc"}),
        (3, {"cost": {1: 4}, "weights": "w"}),
        (0, {"metric": "mae"}),
    ],
)
def test_held_out_scores_equal_scikit_learns_on_trees_fitted_afresh(
    n_classes, keywords, monkeypatch
):
    metrics = library("sklearn.metrics")
    monkeypatch.setattr(grown_tree, "_MOST_BLOCK_CELLS", 1)  # A class at a time.
    X, y = mixed_table(2, 300, n_classes, gaps=False)
    frame = X.assign(y=y, w=np.random.default_rng(0).integers(1, 4, 300))
    weights = frame["w"] if "weights" in keywords else pd.Series(np.ones(300))
    keywords = {"target": "y", "drop": None if "weights" in keywords else "w", **keywords}
    tuning = treespec.tune(frame, grid={"max_depth": [0, 2, 5]}, folds=3, **keywords)
    roles = Roles("y", drop=keywords["drop"], weights=keywords.get("weights"))
    rows = shuffled(prepare(frame, roles, Settings(), 1).data, 0)
    for choice, validation in tuning.ranked:
        scores, sizes = [], []
        for fold in range(3):
            train, test = k_fold_split(rows, 3, fold)
            model = treespec.fit(frame.iloc[train], prune="none", **choice, **keywords)
            truth, weight = np.eye(n_classes or 1)[y[test]] if n_classes else y[test], weights[test]
            found = model.predict_proba(X.iloc[test]) if n_classes else model.predict(X.iloc[test])
            if tuning.metric == "cost":
                missed = model.predict(X.iloc[test]) != y[test]
                score = np.average(missed * np.where(y[test] == 1, 4, 1), weights=weight)
            elif tuning.metric == "brier":
                score = np.average(((found - truth) ** 2).sum(axis=1), weights=weight)
                score /= 2 if n_classes == 2 else 1
            else:
                names = {"auc": "roc_auc_score", "mae": "mean_absolute_error"}
                function = getattr(metrics, names.get(tuning.metric, "log_loss"))
                score = function(truth, found, sample_weight=weight)
            scores.append(score)
            sizes.append(1 if tuning.metric == "auc" else weight.sum())
        assert validation.scores[tuning.metric].value == pytest.approx(
            np.average(scores, weights=sizes)
        )
    ranked = tuning.results[tuning.metric]
    assert ranked.iloc[0] == (ranked.max() if tuning.metric == "auc" else ranked.min())


@pytest.mark.parametrize("metric", ["log_loss", "auc"])
def test_other_metrics_find_the_same_signal(metric):
    model = (
        treespec.TreeClassifier(metric=metric)
        .fit(loan_book().drop(columns="y"), loan_book()["y"])
        .model_
    )
    assert {"debt", "late"} <= set(model.tree.features) and model.tree.n_leaves < 6
    assert model.training["metric"] == metric


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metric": "breir"}, "Did you mean 'brier'"),
        ({"metric": "mae"}, "does not suit"),
        ({"metric": "auc", "task": "regression"}, "does not suit"),
        ({"cost": {7: 2}}, "not one of the classes"),
        ({"cost": {1: 0}}, "above 0"),
        ({"cost": {1: float("nan")}}, "above 0"),
        ({"cost": {1: 2, "1": 3}}, "twice"),
        ({"cost": 10}, "cost of missing a class"),
        ({"cost": {1: 2}, "task": "regression"}, "needs classes"),
        ({"prune": -1}, "from 0 up"),
        ({"prune": True}, "auto, none, cv"),
        ({"min_samples_leaf": "120%"}, "fraction of the rows"),
        ({"group": [1] * 50}, "same group"),
    ],
)
def test_bad_options(keywords, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.fit(*mixed_table(0, 50), **keywords)
