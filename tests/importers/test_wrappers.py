"""Thresholds, calibration, transformed targets, bagging, AdaBoost and custom objectives."""

import json

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

import treespec
from tests.importers.comparing import assert_same, reloaded
from tests.support.paths import library
from tests.support.source_models import NUMBERS, applicants

ROWS, TARGETS = applicants(240, gaps=False)
ROWS, WORTH, IS_GOOD = ROWS[NUMBERS], TARGETS["regression"], 1 * (TARGETS["binary"] == "yes")
pytestmark = pytest.mark.filterwarnings("ignore")


def make(name, kind="Classifier", **settings):
    if name == "xgboost":
        return getattr(library("xgboost"), f"XGB{kind}")(n_estimators=5, n_jobs=1, **settings)
    if name == "lightgbm":
        kind = getattr(library("lightgbm"), f"LGBM{kind}")
        return kind(n_estimators=5, n_jobs=1, verbose=-1, **settings)
    if name == "tree":
        kind = DecisionTreeClassifier if kind == "Classifier" else DecisionTreeRegressor
        return kind(max_depth=4, random_state=0)
    return getattr(ensemble, name + kind)(n_estimators=10, random_state=0, **settings)


def assert_exact(source, name="", with_missing=False, **options):
    tolerance = 1e-5 if name == "xgboost" else 1e-9
    return assert_same(source, ROWS, with_missing, tolerance=tolerance, **options)


def refused(source, message, **options):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(source, **options)


@pytest.mark.parametrize("name", ["tree", "RandomForest", "GradientBoosting", "xgboost"])
@pytest.mark.parametrize(("threshold", "positive"), [(0.3, None), ("auto", 1), (0.7, 0)])
def test_fixed_threshold(name, threshold, positive):
    source = FixedThresholdClassifier(make(name), threshold=threshold, pos_label=positive)
    assert_exact(source.fit(ROWS, IS_GOOD), name)


@pytest.mark.parametrize("name", ["GradientBoosting", "AdaBoost"])
def test_threshold_on_the_decision_function(name):
    settings = {"threshold": 0.2, "response_method": "decision_function", "pos_label": "no"}
    assert_exact(FixedThresholdClassifier(make(name), **settings).fit(ROWS, TARGETS["binary"]))


@pytest.mark.parametrize("name", ["RandomForest", pytest.param("lightgbm", marks=pytest.mark.slow)])
def test_tuned_threshold_around_a_pipeline(name):
    pipeline = make_pipeline(FunctionTransformer(np.cbrt), make(name))
    source = TunedThresholdClassifierCV(pipeline, scoring="f1", cv=2).fit(ROWS, IS_GOOD)
    assert assert_exact(source, data=ROWS).combine.threshold == source.best_threshold_


def test_the_threshold_option(cli, tmp_path):
    for name in ("tree", "RandomForest", "xgboost"):
        source = make(name).fit(ROWS, IS_GOOD)
        expected = source.predict_proba(ROWS)[:, 1] >= 0.3
        assert (reloaded(source, threshold=0.3).predict(ROWS) == expected).all()
    source.save_model(tmp_path / "model.json")
    model = treespec.loads(cli("import", tmp_path / "model.json", "--threshold", "0.3").out)
    assert (model.predict(ROWS) == expected).all()
    refused(source, "threshold is 30.0, but must be a probability", threshold=30)
    refused(make("tree", "Regressor").fit(ROWS, WORTH), "predicts a number", threshold=0.3)


@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
@pytest.mark.parametrize("name", ["tree", "RandomForest", "AdaBoost", "lightgbm", "xgboost"])
def test_calibration(name, method):
    source = CalibratedClassifierCV(make(name), method=method, cv=2, ensemble=False)
    source.fit(ROWS, IS_GOOD)
    assert_same(source, ROWS, False, tolerance=1e-3 if name == "xgboost" else 1e-9)


@pytest.mark.parametrize("name", ["GradientBoosting", "xgboost"])
def test_a_threshold_on_a_calibration_of_a_frozen_pipeline(name):
    pipeline = make_pipeline(SimpleImputer(), make(name)).fit(ROWS[:120], IS_GOOD[:120])
    calibrated = CalibratedClassifierCV(FrozenEstimator(pipeline), method="isotonic")
    calibrated.fit(ROWS[120:], IS_GOOD[120:])
    # Many rows lie on a level of the curve. In float32 the source itself gives some a bit less.
    levels = calibrated.predict_proba(ROWS[120:])[:, 1]
    level = levels[np.abs(levels - 0.3).argmin()] - 1e-4 * (name == "xgboost")
    source = FixedThresholdClassifier(FrozenEstimator(calibrated), threshold=level)
    source.fit(ROWS, IS_GOOD)
    assert (reloaded(source, data=ROWS).predict(ROWS) == source.predict(ROWS)).all()


def test_calibrations_that_a_spec_cannot_hold():
    refused(CalibratedClassifierCV(make("tree"), cv=2).fit(ROWS, IS_GOOD), "ensemble=False")
    source = CalibratedClassifierCV(make("tree"), cv=2, ensemble=False)
    refused(source.fit(ROWS, TARGETS["multiclass"]), "calibration of 3 classes")


def test_a_sigmoid_on_a_forest_of_mixed_leaves():
    source = CalibratedClassifierCV(make("RandomForest", max_depth=3), cv=2, ensemble=False)
    assert_exact(source.fit(ROWS, IS_GOOD))


TRANSFORMS = {
    "exp": {"func": np.log, "inverse_func": np.exp},
    "expm1": {"func": np.log1p, "inverse_func": np.expm1},
    "exp ten": {"func": np.log10, "inverse_func": lambda y: 10**y},
    "identity": {"transformer": StandardScaler()},
    "signed_square": {"func": np.sqrt, "inverse_func": np.square},
}


@pytest.mark.parametrize("transform", TRANSFORMS)
@pytest.mark.parametrize("name", ["RandomForest", "xgboost"])
def test_transformed_target(name, transform):
    source = TransformedTargetRegressor(make(name, "Regressor"), **TRANSFORMS[transform])
    model = assert_exact(source.fit(ROWS, 50_000 * (WORTH + 5)), name)
    assert model.combine.link == transform.split()[0]


def test_only_a_single_tree_takes_any_target_transform():
    source = TransformedTargetRegressor(make("tree", "Regressor"), transformer=PowerTransformer())
    assert_exact(source.fit(ROWS, WORTH))
    source.set_params(regressor=make("RandomForest", "Regressor"))
    refused(source.fit(ROWS, WORTH), "the target's transform PowerTransformer")


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("Bagging", {"max_features": 2, "bootstrap_features": True}),
        ("Bagging", {"max_samples": 3}),
        ("AdaBoost", {}),
        ("AdaBoost", {"estimator": DecisionTreeClassifier(max_depth=3), "learning_rate": 0.5}),
        ("AdaBoost", {"estimator": DecisionTreeClassifier()}),
    ],
    ids=str,
)
def test_bagging_and_adaboost(name, settings, task):
    source = make(name, **settings).fit(ROWS, TARGETS[task])
    model = assert_exact(source, with_missing=name == "Bagging")
    assert all(leaf.n_rows for tree in model.trees for _, leaf in tree.leaves())


def test_bagged_regressors():
    last = make("Bagging", "Regressor", estimator=ExtraTreeRegressor(max_depth=4), max_features=2)
    assert_exact(make_pipeline(StandardScaler(), last).fit(ROWS, WORTH))
    source = make("Bagging", "Regressor", estimator=LinearRegression())
    refused(source.fit(ROWS, WORTH), "BaggingRegressor of LinearRegression")


def squared_error(target, guess):
    return guess - target, np.ones_like(guess)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_a_custom_objective_gives_its_raw_score(name):
    assert_exact(make(name, "Regressor", objective=squared_error).fit(ROWS, WORTH), name)
    source = make(name, objective=squared_error).fit(ROWS, IS_GOOD)
    assert (assert_exact(source, name).classes is None) == (name == "lightgbm")


def test_catboosts_custom_loss():
    class SquaredError:
        @property  # CatBoost would spend seconds compiling a method.
        def calc_ders_range(self):
            return lambda guesses, targets, _: [(t, -1) for t in np.subtract(targets, guesses)]

    settings = {"depth": 2, "silent": True, "thread_count": 1, "allow_writing_files": False}
    kinds = {"Regressor": (WORTH, "RMSE"), "Classifier": (IS_GOOD, "Logloss")}
    for kind, (target, metric) in kinds.items():
        make_one = getattr(library("catboost"), f"CatBoost{kind}")
        source = make_one(2, loss_function=SquaredError(), eval_metric=metric, **settings)
        assert_exact(source.fit(ROWS, target))


@pytest.mark.since("xgboost", "3.3")
def test_expectile_objective():
    source = make("xgboost", "Regressor", objective="reg:expectileerror", expectile_alpha=0.8)
    assert_exact(source.fit(ROWS, WORTH), "xgboost")


def test_long_thresholds_point_to_rounding(cli, tmp_path):
    make("lightgbm", "Regressor").fit(ROWS, WORTH).booster_.save_model(tmp_path / "model.txt")
    (line,) = cli("import", tmp_path / "model.txt").err.splitlines()
    assert "00000" in line and "simplify --round" in line
    (tmp_path / "short.json").write_text(json.dumps({"age": {"<= 88.5": "a", "> 88.5": "b"}}))
    assert not cli("import", tmp_path / "short.json").err
