import math
import random

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treespec
from tests.importers.comparing import assert_same, conditions, reloaded
from tests.support.paths import library
from tests.support.source_models import CATEGORIES, NUMBERS, applicants, as_categories
from treespec.importers.arithmetic import apply, cut_before

ROWS, TARGETS = applicants()
WORTH = TARGETS["regression"]


def fitted(words, numbers, last=None, rows=ROWS, sparse=0, **options):
    columns = make_column_transformer(
        (words, CATEGORIES), (numbers, NUMBERS), sparse_threshold=sparse, **options
    )
    last = DecisionTreeRegressor(max_depth=7, random_state=0) if last is None else last
    return make_pipeline(columns, last).fit(rows, WORTH)


def lenient(**options):
    return OneHotEncoder(handle_unknown="ignore", **options)


def ordinal(**options):
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, **options)


def test_spec_speaks_of_raw_columns():
    rows = pd.DataFrame({"id": range(6), "housing": ["free", "own", "rent"] * 2})
    columns = make_column_transformer((lenient(), ["housing"]), sparse_threshold=0)
    source = make_pipeline(columns, DecisionTreeClassifier()).fit(rows, rows.housing.eq("rent"))
    model = reloaded(source)
    assert list(model.features) == ["housing"]
    assert conditions(model) == {"housing is rent", "housing is not rent or missing"}


@pytest.mark.parametrize(
    "words",
    [
        lenient(drop="first"),
        lenient(drop=["own", "c"], min_frequency=20),
        OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4, drop="if_binary"),
        make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), lenient()),
        make_pipeline(SimpleImputer(strategy="constant", fill_value="none"), lenient()),
        make_pipeline(lenient(sparse_output=False), StandardScaler()),
        ordinal(),
        ordinal(encoded_missing_value=-2, max_categories=4),
        ordinal(categories=[["rent", "free", "own"], [*"gfedcba"]]),
        make_pipeline(ordinal(), SimpleImputer(add_indicator=True), MinMaxScaler()),
        make_pipeline(lenient(), VarianceThreshold(0.12)),
        TargetEncoder(),
        "drop",
    ],
    ids=str,
)
def test_category_steps(words):
    assert_same(fitted(words, "passthrough"), ROWS)


@pytest.mark.parametrize(
    "numbers",
    [
        StandardScaler(),
        StandardScaler(with_mean=False),
        StandardScaler(with_std=False),
        MinMaxScaler((-3, 7), clip=True),
        RobustScaler(unit_variance=True),
        SimpleImputer(strategy="median", add_indicator=True),
        make_pipeline(SimpleImputer(), StandardScaler(), MinMaxScaler()),
        make_pipeline(RobustScaler(), SimpleImputer(strategy="constant", fill_value=9)),
        MaxAbsScaler(),
        make_pipeline(SimpleImputer(), SelectKBest(f_regression, k=2)),
        FunctionTransformer(),
    ],
)
def test_number_steps(numbers):
    assert_same(fitted(lenient(), numbers), ROWS)


def test_a_target_encoder_gives_a_column_for_each_class():
    source = make_pipeline(TargetEncoder(), DecisionTreeClassifier(max_depth=4))
    assert_same(source.fit(ROWS[CATEGORIES], TARGETS["multiclass"]), ROWS[CATEGORIES])


def test_a_sampler_and_a_freeze_change_no_prediction():
    class Sampler:
        fit_resample = None

    class SamplingPipeline(Pipeline):
        """Passes over samplers when it predicts, as imbalanced-learn's does."""

        __module__ = "imblearn.pipeline"

        def _iter(self, *args, **kwargs):
            return (s for s in super()._iter(*args, **kwargs) if not isinstance(s[2], Sampler))

    source = fitted(lenient(), StandardScaler())
    sampling = SamplingPipeline([source.steps[0], ("sampler", Sampler()), source.steps[1]])
    assert reloaded(FrozenEstimator(sampling), data=ROWS) == reloaded(source)


def test_native_categories_that_were_fitted_as_objects():
    rows = ROWS[["job", "income"]].assign(old=ROWS.age > 50)
    columns = make_column_transformer((ordinal(), ["job"]), remainder="passthrough")
    last = HistGradientBoostingRegressor(max_iter=3, categorical_features=[0])
    source = make_pipeline(columns, last).fit(rows, WORTH)
    np.testing.assert_allclose(reloaded(source).predict(rows), source.predict(rows), 1e-9)


def test_imputer_with_a_marker():
    rows = ROWS.fillna({**dict.fromkeys(NUMBERS, -999), **dict.fromkeys(CATEGORIES, "?")})
    words = make_pipeline(SimpleImputer(missing_values="?", strategy="most_frequent"), lenient())
    model = assert_same(fitted(words, SimpleImputer(missing_values=-999), rows=rows), rows, False)
    assert model.features["age"].missing_range == (-999, -999)
    assert (model.predict(ROWS) == model.predict(rows)).all()


def with_none(rows, names):
    return rows.assign(**{n: rows[n].astype(object).where(rows[n].notna(), None) for n in names})


@pytest.mark.parametrize(
    ("imputers", "needs_data"),
    [
        ([], False),
        ([SimpleImputer(strategy="constant")], False),
        ([SimpleImputer(strategy="most_frequent", missing_values=None)], False),
        ([SimpleImputer(strategy="most_frequent", add_indicator=True)], True),
    ],
    ids=str,
)
def test_none_as_the_missing_category(imputers, needs_data):
    """An imputer that looks for NaN lets None through, and the encoder makes it a category."""
    rows = with_none(ROWS, CATEGORIES)
    source = fitted(make_pipeline(*imputers, lenient()), "passthrough", rows=rows)
    if needs_data:
        with pytest.raises(treespec.TreespecError, match=r"NaN in 'housing' but not None.*data="):
            treespec.import_model(source)
    model = reloaded(source, data=rows if needs_data else None)
    assert (model.predict(rows) == source.predict(rows)).all()


def test_none_among_numbers_is_not_filled():
    rows = with_none(ROWS[NUMBERS], NUMBERS)
    source = make_pipeline(SimpleImputer(strategy="most_frequent"), DecisionTreeRegressor())
    source.fit(rows, WORTH)
    with pytest.raises(treespec.TreespecError, match=r"NaN in '\w+' but not None"):
        treespec.import_model(source)
    assert (reloaded(source, data=rows).predict(rows) == source.predict(rows)).all()


def test_none_is_not_filled_by_an_imputer_that_saw_no_missing_values():
    words = make_pipeline(SimpleImputer(strategy="most_frequent"), lenient())
    source = fitted(words, "passthrough", rows=ROWS.ffill().bfill())
    rows = with_none(ROWS, CATEGORIES)
    assert (reloaded(source, data=rows).predict(rows) == source.predict(rows)).all()


def test_numbers_that_are_imputed_beside_text_need_no_data():
    columns = make_column_transformer((ordinal(), [1, 3]), remainder="passthrough")
    steps = (SimpleImputer(strategy="most_frequent"), columns, DecisionTreeRegressor(max_depth=6))
    source = make_pipeline(*steps).fit(ROWS, WORTH)
    assert (reloaded(source).predict(ROWS) == source.predict(ROWS)).all()


def test_none_beside_nan_is_refused():
    rows = pd.concat([with_none(ROWS[:200], CATEGORIES), ROWS[200:].astype({"housing": object})])
    words = make_pipeline(SimpleImputer(strategy="constant"), lenient())
    with pytest.raises(treespec.TreespecError, match="tells None from NaN in 'housing'"):
        treespec.import_model(fitted(words, "passthrough", rows=rows), data=rows)


def test_what_the_encoder_refuses_gets_no_prediction():
    rows = ROWS.ffill().bfill().assign(housing="own")
    source = fitted(
        OneHotEncoder(drop="first"), "drop", GradientBoostingRegressor(n_estimators=3), rows
    )
    model = assert_same(source, rows, with_missing=False, unseen=False)
    assert model.predict({"job": "pilot"}) is None


def test_numbers_and_booleans_as_categories():
    rows = pd.DataFrame({"doors": ROWS.age.fillna(0).astype(int) % 4, "old": ROWS.age > 50})
    source = make_pipeline(lenient(sparse_output=False), DecisionTreeRegressor()).fit(rows, WORTH)
    model = reloaded(source)
    assert [f.values for f in model.features.values()] == [(0, 1, 2, 3), (False, True)]
    assert (model.predict(rows) == source.predict(rows)).all()


def test_arrays_keep_the_places_of_dropped_columns():
    array = ROWS[NUMBERS].to_numpy()
    columns = make_column_transformer((StandardScaler(), [2]), ("passthrough", [2, 0]))
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [4]}, cv=2)
    source = make_pipeline(columns, search).fit(array, WORTH)
    assert (reloaded(source).predict(array) == source.predict(array)).all()


def test_pandas_output_and_native_categories_after_an_encoder():
    last = HistGradientBoostingRegressor(max_iter=3, categorical_features=[0, 1])
    source = fitted(ordinal(), StandardScaler(), last).set_output(transform="pandas")
    assert_same(source.fit(ROWS, WORTH), ROWS)


@pytest.mark.parametrize(
    "numbers",
    [
        "passthrough",
        SimpleImputer(),
        make_pipeline(SimpleImputer(), MinMaxScaler()),
        StandardScaler(),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_sparse_output(name, numbers):
    """XGBoost takes the zeros that a sparse matrix leaves out for missing values."""
    last = (
        library(name).XGBRegressor(n_estimators=5, max_depth=4, n_jobs=1)
        if name == "xgboost"
        else library(name).LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1)
    )
    assert_same(fitted(lenient(), numbers, last, sparse=1), ROWS, tolerance=1e-5)


def test_scaling_a_sparse_matrix():
    columns = make_column_transformer(
        (lenient(), CATEGORIES), (SimpleImputer(), NUMBERS), sparse_threshold=1
    )
    steps = (columns, StandardScaler(with_mean=False), DecisionTreeRegressor(max_depth=6))
    assert_same(make_pipeline(*steps).fit(ROWS, WORTH), ROWS)


@pytest.mark.parametrize("scaler", [MaxAbsScaler(), StandardScaler(with_mean=False)], ids=str)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_a_stored_number_that_is_scaled_to_zero_is_not_missing(scaler, dtype):
    rows = ROWS.astype(dict.fromkeys(NUMBERS, dtype))
    columns = make_column_transformer(
        (lenient(dtype=dtype), CATEGORIES), (SimpleImputer(), NUMBERS), sparse_threshold=1
    )
    last = library("xgboost").XGBRegressor(n_estimators=5, max_depth=4, n_jobs=1)
    source = make_pipeline(columns, scaler, last).fit(rows, WORTH)
    model = reloaded(source)
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-5)


def test_pandas_categories_pass_through_to_a_booster():
    rows = as_categories(ROWS)
    columns = make_column_transformer((StandardScaler(), NUMBERS), remainder="passthrough")
    last = library("lightgbm").LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1)
    source = make_pipeline(columns.set_output(transform="pandas"), last)
    assert_same(source.fit(rows, WORTH), rows)


def test_a_one_hot_chain_deeper_than_the_limit_becomes_one_split():
    rows = pd.DataFrame({"town": [f"t{number}" for number in range(600)]})
    source = make_pipeline(lenient(), DecisionTreeRegressor()).fit(rows, np.arange(600.0))
    assert source[-1].get_depth() > 500
    model = reloaded(source)
    assert model.tree.depth == 1
    assert (model.predict(rows) == np.arange(600.0)).all()


@pytest.mark.parametrize(
    ("words", "numbers", "message"),
    [
        ("drop", make_pipeline(SimpleImputer(), PCA()), "the pipeline step PCA"),
        (
            "drop",
            FunctionTransformer(np.abs),
            r"FunctionTransformer\(absolute\) must be tried.*data=",
        ),
        ("drop", make_pipeline(StandardScaler(), ordinal()), "'age' is scaled and then"),
    ],
)
def test_refusals(words, numbers, message):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(fitted(words, numbers))


def test_a_column_read_as_both_number_and_category_is_refused():
    columns = make_column_transformer((ordinal(), ["age"]), ("passthrough", ["age"]))
    with pytest.raises(treespec.TreespecError, match="'age' is read both"):
        treespec.import_model(make_pipeline(columns, DecisionTreeRegressor()).fit(ROWS, WORTH))


def test_cuts_before_arithmetic_are_the_last_float_that_passes():
    rng = random.Random(0)
    for _ in range(500):
        size = 10 ** rng.randint(-8, 8)
        steps = [("-", rng.gauss(0, size)), (rng.choice("*/"), rng.random() * size + 1e-9)]
        cut = apply(steps, rng.choice([0.0, rng.gauss(0, size)]))
        found = cut_before(steps, cut)
        assert apply(steps, found) <= cut < apply(steps, math.nextafter(found, math.inf))
