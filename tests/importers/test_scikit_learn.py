import math

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, model_selection, tree
from sklearn.pipeline import Pipeline

import treespec
from tests.importers.comparing import assert_same, conditions, like, reloaded
from tests.support.source_models import NUMBERS, applicants, as_categories

ROWS, TARGETS = applicants()
WITH_MISSING, WHOLE = ROWS[NUMBERS], ROWS[NUMBERS].fillna(1.0)
WEIGHTS = np.random.default_rng(0).random(len(ROWS))


def test_spec_has_names_short_thresholds_and_counts():
    rows = pd.DataFrame({"petal length": [1.9, 1.4, 3.0, 4.5, 5.0]})
    source = tree.DecisionTreeClassifier().fit(rows, [10, 10, 20, 20, 20])
    assert treespec.dumps(treespec.import_model(source, target="kind")).splitlines()[1:] == [
        "target: kind",
        "classes: [10, 20]",
        "features:",
        "  petal length: {type: float32}",
        "tree:",
        "  petal length < 2.45: {predict: 10, counts: [2, 0]}",
        "  petal length >= 2.45 or missing: {predict: 20, counts: [0, 3]}",
    ]


@pytest.mark.parametrize(
    "source", [tree.DecisionTreeClassifier(), ensemble.HistGradientBoostingClassifier(max_iter=1)]
)
def test_split_on_missingness_says_so(source):
    rows = pd.DataFrame({"x": [1.0, 2.0, math.nan] * 30})
    model = assert_same(source.fit(rows, rows.x.isna()), rows)
    assert conditions(model) == {"x is missing", "x is not missing"}
    assert model.features["x"].seen_missing


def test_class_weights_leave_row_counts_as_they_are():
    source = tree.DecisionTreeClassifier(max_depth=3, class_weight={"yes": 2.7, "no": 1})
    model = assert_same(source.fit(WITH_MISSING, TARGETS["binary"]), WITH_MISSING)
    assert sum(leaf.n_rows for _, leaf in model.tree.leaves()) == len(ROWS)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("bootstrap", [True, False])
def test_forest_ties_fall_as_in_the_source(weights, bootstrap):
    source = ensemble.ExtraTreesClassifier(
        6, min_samples_leaf=2, bootstrap=bootstrap, random_state=0
    )
    noise = np.random.default_rng(1).integers(0, 3, 120)
    source.fit(
        WITH_MISSING[:120], noise, sample_weight=weights if weights is None else weights[:120]
    )
    model = assert_same(source, WITH_MISSING)
    assert (model.predict_proba(WITH_MISSING) == source.predict_proba(WITH_MISSING)).all()


@pytest.mark.parametrize(
    ("source", "task"),
    [
        (ensemble.GradientBoostingClassifier(n_estimators=3, loss="exponential"), "binary"),
        (ensemble.GradientBoostingClassifier(n_estimators=3, init="zero"), "multiclass"),
        (ensemble.GradientBoostingRegressor(n_estimators=3, loss="quantile"), "regression"),
        (ensemble.GradientBoostingRegressor(n_iter_no_change=1, tol=0.1), "regression"),
        (ensemble.HistGradientBoostingRegressor(max_iter=3, loss="poisson"), "regression"),
        (ensemble.HistGradientBoostingRegressor(early_stopping=True, tol=0.2), "regression"),
        (tree.DecisionTreeClassifier(max_depth=4, monotonic_cst=[1, 1, 0]), "binary"),
        (tree.DecisionTreeRegressor(max_leaf_nodes=9, criterion="absolute_error"), "regression"),
        (tree.DecisionTreeRegressor(ccp_alpha=99), "regression"),
        (model_selection.GridSearchCV(tree.DecisionTreeClassifier(), {"max_depth": [2]}), "binary"),
    ],
)
def test_configurations(source, task):
    assert_same(source.fit(WHOLE, TARGETS[task]), WHOLE, with_missing=False)


def test_gradient_boosting_gives_no_prediction_where_the_source_raises():
    source = ensemble.GradientBoostingClassifier(n_estimators=2).fit(WHOLE, TARGETS["binary"])
    assert reloaded(source).predict(dict.fromkeys(NUMBERS)) is None


@pytest.mark.parametrize(
    "source", [ensemble.GradientBoostingClassifier(), ensemble.HistGradientBoostingClassifier()]
)
def test_even_odds_pick_the_sources_class(source):
    rows = pd.DataFrame({"x": [1.0, 1.0]})
    assert_same(source.fit(rows, ["a", "b"]), rows, with_missing=False)


def test_negative_codes_are_ordinary_categories_in_histograms():
    rows = WHOLE.assign(code=(WHOLE.age % 5 - 2))
    source = ensemble.HistGradientBoostingRegressor(max_iter=3, categorical_features=["code"])
    model = assert_same(source.fit(rows, rows.code.abs()), rows)
    assert model.features["code"].values == (-2, -1, 0, 1, 2)


@pytest.mark.since("scikit-learn", "1.10")
@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("name", ["DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"])
def test_native_categories(name, task):
    role = "Regressor" if task == "regression" else "Classifier"
    source = getattr(tree if name.endswith("Tree") else ensemble, name + role)(max_depth=5)
    source.set_params(categorical_features="from_dtype", random_state=0)
    if hasattr(source, "n_estimators"):
        source.set_params(n_estimators=3)
    rows = as_categories(ROWS.assign(town=[f"t{int(age) % 50}" for age in WHOLE.age]))
    source.fit(rows, TARGETS[task])
    model = assert_same(source, rows, prepare=lambda trial, _: as_categories(trial))
    assert any(feature.is_category for feature in model.used_features)
    assert model.predict(like(ROWS.assign(town="t1"), rows)).shape == (len(ROWS),)


def test_extra_trees_keep_every_leaf_that_a_row_reaches():
    """Given missing values, scikit-learn 1.6 also grows leaves that no input reaches."""
    source = ensemble.ExtraTreesRegressor(3, max_depth=6, bootstrap=True, random_state=5)
    model = assert_same(source.fit(WITH_MISSING, TARGETS["regression"]), WITH_MISSING)
    for ours, theirs in zip(model.apply(WITH_MISSING).T, source.apply(WITH_MISSING).T, strict=True):
        assert len(set(ours)) == len(set(theirs)) == len(set(zip(ours, theirs, strict=True)))


def test_arrays_get_the_names_given():
    source = tree.DecisionTreeClassifier(max_depth=3).fit(
        WITH_MISSING.to_numpy(), TARGETS["multiclass"]
    )
    assert list(reloaded(source).features) == ["x0", "x1", "x2"]
    model = reloaded(source, feature_names=NUMBERS, class_names=["low", "mid", "high"])
    words = pd.Series(source.predict(WITH_MISSING.to_numpy())).map(
        {10: "low", 20: "mid", 30: "high"}
    )
    assert model.predict(ROWS).tolist() == words.tolist()
    with pytest.raises(treespec.TreespecError, match=r"2 feature names were given, but .* has 3"):
        treespec.import_model(source, feature_names=["a", "b"])


@pytest.mark.parametrize(
    ("source", "task", "weights"),
    [
        (tree.DecisionTreeRegressor(max_depth=3), "regression", WEIGHTS),
        (ensemble.RandomForestRegressor(2, max_depth=3), "regression", None),
        (ensemble.RandomForestClassifier(2, max_depth=3), "binary", None),
        (ensemble.RandomForestClassifier(2, max_depth=3, bootstrap=False), "binary", WEIGHTS),
        (ensemble.GradientBoostingRegressor(n_estimators=2), "regression", WEIGHTS),
    ],
)
def test_leaves_keep_their_training_weight(source, task, weights):
    source.set_params(random_state=0).fit(WHOLE, TARGETS[task], sample_weight=weights)
    members = np.ravel(getattr(source, "estimators_", [source]))
    for imported, member in zip(reloaded(source).trees, members, strict=True):
        leaves = [leaf for _, leaf in imported.leaves()]
        ours = [leaf.weight or sum(getattr(leaf, "counts", None) or [leaf.rows]) for leaf in leaves]
        theirs = member.tree_.weighted_n_node_samples[member.tree_.children_left < 0]
        assert sorted(ours) == pytest.approx(sorted(theirs))


def test_an_unweighted_tree_has_no_weights():
    source = tree.DecisionTreeRegressor(max_depth=3).fit(WHOLE, TARGETS["regression"])
    assert "weight" not in treespec.dumps(treespec.import_model(source))


@pytest.mark.parametrize(
    ("class_weight", "recorded"),
    [("balanced", "balanced"), ({1: 10}, {"common": 1, "rare": 10})],
)
def test_update_keeps_an_imported_class_weight(class_weight, recorded):
    is_rare = (WHOLE.age > 60) & (WEIGHTS < 0.3)
    source = tree.DecisionTreeClassifier(max_depth=1, class_weight=class_weight)
    source.fit(WHOLE, is_rare.astype(int))
    model = reloaded(source, class_names=["common", "rare"], target="kind")
    assert model.training == {"class_weight": recorded}
    rows = WHOLE.assign(kind=np.where(is_rare, "rare", "common"))
    flagged = treespec.update(model, rows).predict(rows) == "rare"
    assert flagged.sum() >= is_rare.sum()


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [
        (ensemble.RandomForestClassifier(), None, "RandomForestClassifier is not fitted"),
        (ensemble.HistGradientBoostingRegressor(), None, "not fitted"),
        (model_selection.GridSearchCV(tree.DecisionTreeRegressor(), {}), None, "not fitted"),
        (ensemble.AdaBoostRegressor(n_estimators=2), WEIGHTS, "AdaBoostRegressor.*weighted median"),
        (ensemble.IsolationForest(n_estimators=2), WEIGHTS, "IsolationForest.*depths"),
        (Pipeline([("nothing", "passthrough")]), None, "ends in no estimator"),
        (tree.DecisionTreeRegressor(), WHOLE, "several targets"),
        (
            ensemble.GradientBoostingRegressor(
                n_estimators=1, init=linear_model.LinearRegression()
            ),
            WEIGHTS,
            "init=LinearRegression",
        ),
        (
            model_selection.GridSearchCV(tree.DecisionTreeRegressor(), {}, refit=False),
            WEIGHTS,
            "refit=True",
        ),
    ],
)
def test_refusals(source, target, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(source if target is None else source.fit(WHOLE, target))
