"""Each importer keeps the weights that its library's own contributions and gains use."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, pipeline, preprocessing, tree

import treespec
from tests.importers.comparing import reloaded
from tests.support.paths import library
from tests.support.source_models import (
    CATEGORIES,
    NUMBERS,
    applicants,
    as_categories,
    xgboost_levels,
)

TEXT_ROWS, TARGETS = applicants()
ROWS = as_categories(TEXT_ROWS)
CODES = {task: np.unique(target, return_inverse=True)[1] for task, target in TARGETS.items()}
CODES["regression"] = TARGETS["regression"]
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(ROWS))
N_ROWS = 40


def assert_same(model, rows, theirs, tolerance=1e-9):
    """``theirs`` has shape (rows, outputs, features + 1), with the base last."""
    theirs = np.reshape(theirs, (len(rows), -1, rows.shape[1] + 1))
    outputs = model.classes if theirs.shape[1] > 1 else [None]
    for position, output in enumerate(outputs):
        explanation = treespec.explain(model, rows, output)
        ours = explanation.contributions[list(rows)].assign(base=explanation.base)
        np.testing.assert_allclose(ours, theirs[:, position], tolerance, tolerance)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {}),
        ("multiclass", {}),
        ("regression", {"objective": "reg:gamma", "missing": 0}),
        ("binary", {"booster": "dart", "rate_drop": 0.5}),
        ("regression", {"num_parallel_tree": 2, "subsample": 0.6, "gamma": 2}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*dart")
def test_xgboost(task, settings):
    xgboost = library("xgboost")
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    source = kind(n_estimators=4, max_depth=5, enable_categorical=True, n_jobs=1, **settings)
    source.fit(ROWS, CODES[task], sample_weight=WEIGHTS)
    matrix = xgboost.DMatrix(ROWS[:N_ROWS], enable_categorical=True, missing=source.missing)
    theirs = source.get_booster().predict(matrix, pred_contribs=True)
    assert_same(reloaded(source, **xgboost_levels(ROWS)), ROWS[:N_ROWS], theirs, 1e-5)


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("binary", {"sigmoid": 2}),
        ("multiclass", {}),
        ("regression", {"zero_as_missing": True}),
        ("regression", {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
        ("binary", {"min_child_samples": 0, "min_child_weight": 0, "learning_rate": 1}),
    ],
)
def test_lightgbm(task, settings):
    lightgbm = library("lightgbm")
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    source = kind(n_estimators=4, min_data_per_group=5, n_jobs=1, verbose=-1, **settings)
    source.fit(ROWS, CODES[task], sample_weight=WEIGHTS)
    theirs = np.asarray(source.predict(ROWS[:N_ROWS], pred_contrib=True))
    theirs = theirs / (4 if source.boosting_type == "rf" else 1)
    assert_same(reloaded(source, data=ROWS), ROWS[:N_ROWS], theirs)


@pytest.mark.parametrize(
    ("task", "policy"),
    [("binary", "SymmetricTree"), ("multiclass", "SymmetricTree"), ("regression", "Depthwise")],
)
def test_catboost(task, policy):
    catboost = library("catboost")
    rows = TEXT_ROWS.fillna(dict.fromkeys(CATEGORIES, "unknown"))
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    settings = {"one_hot_max_size": 9, "thread_count": 1, "allow_writing_files": False}
    source = kind(iterations=4, depth=5, grow_policy=policy, **settings)
    source.fit(rows, CODES[task], cat_features=CATEGORIES, sample_weight=WEIGHTS, silent=True)
    pool = catboost.Pool(rows[:N_ROWS], cat_features=CATEGORIES)
    theirs = source.get_feature_importance(pool, type="ShapValues", thread_count=1)
    assert_same(reloaded(source, data=rows), rows[:N_ROWS], theirs, 1e-6)


@pytest.mark.parametrize(
    ("source", "task"),
    [
        (tree.DecisionTreeClassifier(max_depth=6, class_weight="balanced"), "multiclass"),
        (ensemble.RandomForestClassifier(3, max_depth=6), "binary"),
        (ensemble.ExtraTreesRegressor(3, max_depth=6, bootstrap=True), "regression"),
        (ensemble.GradientBoostingRegressor(n_estimators=3, subsample=0.7), "regression"),
        (ensemble.HistGradientBoostingClassifier(max_iter=3), "binary"),
    ],
)
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")  # As shap is imported.
def test_scikit_learn_as_shap_reads_it(source, task, weights):
    shap = library("shap")
    rows = ROWS[NUMBERS]
    # Given missing values, scikit-learn 1.6's extra trees can grow a leaf that no input reaches.
    if isinstance(source, ensemble.GradientBoostingRegressor | ensemble.ExtraTreesRegressor):
        rows = rows.fillna(0)
    source.set_params(random_state=0).fit(rows, CODES[task], sample_weight=weights)
    explainer = shap.TreeExplainer(source)
    values = np.reshape(explainer.shap_values(rows[:N_ROWS]), (N_ROWS, len(NUMBERS), -1))
    bases = np.broadcast_to(explainer.expected_value, (N_ROWS, 1, values.shape[2]))
    theirs = np.concatenate([values, bases], axis=1).transpose(0, 2, 1)
    assert_same(reloaded(source), rows[:N_ROWS], theirs)


def test_a_one_hot_column_is_one_feature():
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    rows = TEXT_ROWS[["job"]].fillna("none")
    source = pipeline.make_pipeline(encoder, tree.DecisionTreeRegressor(random_state=0))
    source.fit(rows, TARGETS["regression"])
    found = treespec.explain(reloaded(source), rows).contributions["job"]
    np.testing.assert_allclose(found, source.predict(rows) - TARGETS["regression"].mean())


def assert_importances(model, gains):
    gains = pd.Series(gains)
    ours = treespec.importances(model)[gains.index]
    np.testing.assert_allclose(ours, gains / gains.sum(), atol=1e-5)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_importances_are_xgboosts_total_gain(task):
    source = library("xgboost").XGBClassifier(n_estimators=5, reg_lambda=0, n_jobs=1)
    source.fit(ROWS[NUMBERS], CODES[task])
    gains = source.get_booster().get_score(importance_type="total_gain")
    assert_importances(reloaded(source), gains)


def test_importances_are_lightgbms_gain():
    settings = {"n_estimators": 5, "importance_type": "gain", "n_jobs": 1, "verbose": -1}
    source = library("lightgbm").LGBMRegressor(**settings).fit(ROWS[NUMBERS], CODES["regression"])
    assert_importances(
        reloaded(source), dict(zip(NUMBERS, source.feature_importances_, strict=True))
    )


@pytest.mark.parametrize(
    "source",
    [ensemble.GradientBoostingRegressor(n_estimators=5), ensemble.RandomForestClassifier(3)],
)
def test_importances_are_scikit_learns_under_weights(source):
    task = "regression" if isinstance(source, ensemble.GradientBoostingRegressor) else "binary"
    source.set_params(random_state=0)
    source.fit(ROWS[NUMBERS].fillna(0), CODES[task], sample_weight=WEIGHTS)
    assert_importances(
        reloaded(source), dict(zip(NUMBERS, source.feature_importances_, strict=True))
    )
