"""Scalers round differently in float32, which moves the rows that lie on a threshold."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import treespec
from tests.importers.comparing import reloaded
from tests.support.paths import library
from tests.support.source_models import NUMBERS, applicants

ROWS, TARGETS = applicants()
ROWS, WORTH = ROWS[NUMBERS], TARGETS["regression"]
RNG = np.random.default_rng(0)
# Before 1.8, StandardScaler did not round its statistics, which left fewer traces of float32.
ROUNDS_STATISTICS = pytest.mark.since("scikit-learn", "1.8")
TABLES = {
    "applicants": ROWS.to_numpy(),
    "whole numbers": RNG.integers(18, 80, (400, 2)),
    "continuous": RNG.lognormal(3, 1, (400, 2)),
    "far from zero": RNG.normal(37.7, 0.002, (400, 2)),
}


def xgboost(**settings):
    return library("xgboost").XGBRegressor(**{"n_estimators": 3, "n_jobs": 1, **settings})


ESTIMATORS = {
    "xgboost": xgboost,
    "tree": lambda: tree.DecisionTreeRegressor(random_state=0),
    "forest": lambda: ensemble.RandomForestRegressor(3, random_state=0),
    "histograms": lambda: ensemble.HistGradientBoostingRegressor(max_iter=2),
    "lightgbm": lambda: library("lightgbm").LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1),
    "catboost": lambda: library("catboost").CatBoostRegressor(
        3, depth=3, silent=True, thread_count=1, allow_writing_files=False
    ),
}


def imported_types(source, rows, **options):
    """The features' types, once the import has given the source's answers on the rows."""
    model = reloaded(source, **options)
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-5)
    return [feature.type for feature in model.features.values()]


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("name", "table"),
    [
        pytest.param(*case, marks=ROUNDS_STATISTICS if case == ("forest", "far from zero") else ())
        for case in product(ESTIMATORS, TABLES)
    ],
)
def test_a_standard_scaler_needs_no_data(name, table, dtype):
    rows = TABLES[table].astype(dtype)
    source = make_pipeline(StandardScaler(), ESTIMATORS[name]()).fit(rows, WORTH)
    types = imported_types(source, rows)
    assert dtype == "float32" or "float32" not in types


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler(with_std=False)],
        [StandardScaler(), SimpleImputer()],
        [SimpleImputer(), SelectKBest(f_regression, k=2), StandardScaler()],
        [MinMaxScaler((0.1, 0.7), clip=True)],
        [MaxAbsScaler()],
        [RobustScaler()],
    ],
    ids=lambda steps: "-".join(type(step).__name__ for step in steps),
)
def test_other_steps_on_float32(steps, as_array):
    rows = ROWS.astype("float32")
    rows = rows.to_numpy() if as_array else rows
    source = make_pipeline(*steps, xgboost()).fit(rows, WORTH)
    assert "float32" in imported_types(source, rows)


def test_it_does_not_ask_where_both_types_scale_alike():
    rows = ROWS.astype("float32")
    source = make_pipeline(RobustScaler(with_centering=False), xgboost()).fit(rows, WORTH)
    np.testing.assert_allclose(reloaded(source).predict(rows), source.predict(rows), 1e-5)


def test_each_scaler_has_its_own_type():
    rows = ROWS.astype({"age": "float32"})
    columns = make_column_transformer((StandardScaler(), ["age"]), (StandardScaler(), NUMBERS[1:]))
    source = make_pipeline(columns, xgboost()).fit(rows, WORTH)
    assert imported_types(source, rows) == ["float32", "number", "number"]


@pytest.mark.parametrize("with_data", [False, True])
@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize(
    ("age", "expected"), [("int16", "float32"), ("int64", "number"), ("float32", "float32")]
)
def test_columns_are_scaled_in_their_common_type(age, expected, as_array, with_data):
    frame = ROWS.fillna(30).astype("float32").astype({"age": age})
    rows = frame.to_numpy() if as_array else frame
    source = make_pipeline(StandardScaler(), xgboost()).fit(rows, WORTH)
    assert set(imported_types(source, rows, data=frame if with_data else None)) == {expected}


def test_a_selector_passes_on_the_common_type():
    rows = ROWS.fillna(30).astype("float32").assign(noise=RNG.random(len(ROWS)))
    steps = (SelectKBest(f_regression, k=2), StandardScaler(), xgboost())
    assert "float32" not in imported_types(make_pipeline(*steps).fit(rows, WORTH), rows, data=rows)


@ROUNDS_STATISTICS
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_it_asks_where_the_thresholds_do_not_tell(dtype, tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["a", "b"])
    rows = rows.astype(dtype)
    source = make_pipeline(StandardScaler(), xgboost(n_estimators=1, max_depth=2))
    source.fit(rows, rows.a + rows.b)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for data in (None, tmp_path / "rows.csv"):
        with pytest.raises(treespec.TreespecError, match=r"float32 or float64.* --data .*data="):
            treespec.import_model(source, data=data)
    rows.to_parquet(tmp_path / "rows.parquet")
    for data in (rows, rows.to_numpy(), tmp_path / "rows.parquet"):
        assert ("float32" in imported_types(source, rows, data=data)) == (dtype == "float32")


def test_data_in_another_type_than_training_fails_the_check():
    source = make_pipeline(StandardScaler(), xgboost()).fit(ROWS.astype("float32"), WORTH)
    with pytest.raises(treespec.TreespecError, match=r"rows of --data.* same float types"):
        treespec.import_model(source, data=ROWS)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), RobustScaler()], ids=str)
@pytest.mark.parametrize("name", ["xgboost", "tree"])
def test_float16_is_refused(scaler, name):
    rows = ROWS[["age", "debts"]].astype("float16")
    source = make_pipeline(scaler, ESTIMATORS[name]()).fit(rows, WORTH)
    with pytest.raises(treespec.TreespecError, match=r"cannot reproduce .* works in float16"):
        treespec.import_model(source, data=rows)
    with pytest.raises(treespec.TreespecError, match="float16"):
        treespec.import_model(source)
