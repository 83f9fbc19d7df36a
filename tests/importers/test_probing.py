"""Steps that are folded by what they do, against the pipeline's own predictions."""

import warnings
from itertools import cycle

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union

import treespec
from tests.importers.comparing import assert_same_where_answered, conditions, reloaded
from tests.importers.written_pipelines import (
    ESTIMATORS,
    GRADES,
    NATIVE_STEPS,
    NUMBERS,
    STEPS,
    WORDS,
    Winsorizer,
    bins,
    customers,
    encoder,
    function,
    on,
    one_hot,
)
from tests.support.paths import library
from tests.support.source_models import xgboost_version
from treespec.importers.sources.scikit_learn.probing import narrowing

ROWS, WORTH = customers()
pytestmark = pytest.mark.filterwarnings("ignore")


def fitted(steps, estimator="tree", rows=ROWS):
    return make_pipeline(*steps, ESTIMATORS[estimator]()).fit(rows.copy(), WORTH)


def assert_exact(source, rows=ROWS, **options):
    tolerance = 1e-5 if "XGB" in type(source[-1]).__name__ else 1e-9
    return assert_same_where_answered(source, rows, tolerance, **{"data": rows, **options})


def refused(source, message, data=ROWS):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(source, data=data)


def quick_and_slow(cases, is_quick):
    """The cases as parameters, of which those that are not quick get the mark ``slow``."""
    cases = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [pytest.param(*c, marks=() if is_quick(*c) else pytest.mark.slow) for c in cases]


# One of each kind of step.
QUICK_STEPS = [
    *("log of negative numbers", "normal quantiles", "zero is missing"),
    *("own class that mutates", "whole frame", "pd.cut, one-hot", "union of selections"),
    *("number and category", "ce target", "fe rare, mean"),
]


@pytest.mark.parametrize(
    ("name", "estimator"),
    quick_and_slow(zip(STEPS, cycle(ESTIMATORS)), lambda name, _: name in QUICK_STEPS),
)
def test_pipelines_as_people_write_them(name, estimator):
    rows = ROWS.copy()
    assert_exact(fitted(STEPS[name](), estimator), rows)
    pd.testing.assert_frame_equal(rows, ROWS)


def only_seen(part, rows):
    if not all(part[name].dropna().isin(rows[name]).all() for name in [*WORDS, "grade", "branch"]):
        raise ValueError("an unseen level")
    return part


@pytest.mark.parametrize("estimator", ["histograms", "lightgbm", "xgboost"])
@pytest.mark.parametrize("name", quick_and_slow(NATIVE_STEPS, lambda name: name == "astype"))
def test_steps_that_make_pandas_categories(name, estimator):
    source = fitted(NATIVE_STEPS[name](), estimator)
    if (name, estimator) == ("astype", "xgboost") and xgboost_version() < (3, 1):
        refused(source, "levels of 'housing' from each batch")
    else:
        # XGBoost has no defined answer for an unseen level.
        seen = (lambda part, rows: part) if estimator != "xgboost" else only_seen
        assert_exact(source, prepare=seen)


@pytest.mark.since("xgboost", "3.1")
def test_a_level_that_xgboost_has_not_seen_gets_no_prediction():
    model = reloaded(fitted(NATIVE_STEPS["astype"](), "xgboost"), data=ROWS)
    for unseen in ("!first", "zlast"):
        assert np.isnan(model.predict(ROWS.assign(housing=unseen))).all()


@pytest.mark.parametrize(
    "estimator", quick_and_slow(["tree", "lightgbm", "xgboost"], lambda name: name == "tree")
)
def test_a_cast_that_takes_only_whole_numbers(estimator):
    rows = ROWS[NUMBERS].round()
    source = fitted([function(lambda rows: rows.astype("Int64"))], estimator, rows)
    model = assert_exact(source, rows, prepare=lambda part, _: part)
    assert not any(feature.is_category for feature in model.features.values())
    others = rows * 3 - 50
    np.testing.assert_allclose(model.predict(others), source.predict(others), 1e-5)


def test_whole_numbers_that_are_encoded_stay_a_category():
    rows = ROWS[["branch"]]
    steps = [
        function(lambda rows: rows.astype("Int64")),
        pre.OneHotEncoder(handle_unknown="ignore"),
    ]
    assert assert_exact(fitted(steps, rows=rows), rows).features["branch"].is_category


def test_a_step_that_makes_nan_of_infinity_imports_without_a_warning():
    source = fitted([function(lambda rows: rows // 10)], "xgboost", ROWS[NUMBERS])
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        model = reloaded(source, data=ROWS[NUMBERS])
    np.testing.assert_allclose(model.predict(ROWS), source.predict(ROWS[NUMBERS]), 1e-5)


@pytest.mark.parametrize("n_rows", [100, pytest.param(500, marks=pytest.mark.slow)])
def test_a_deep_forest_after_an_imputer_and_a_logarithm_keeps_its_size(n_rows, caplog, monkeypatch):
    if n_rows < 500:
        monkeypatch.setattr(narrowing, "_NODES_ALWAYS_ALLOWED", 1000)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        rng.integers(0, 99, (n_rows, 12)), columns=list("abcdefghijkl"), dtype=float
    )
    rows.loc[:20, "l"] = -5  # The numbers that training had must keep their answer.
    steps = SimpleImputer(), pre.FunctionTransformer(np.log1p), pre.StandardScaler()
    forest = RandomForestRegressor(6, random_state=0)
    source = make_pipeline(*steps, forest).fit(rows, rng.random(len(rows)))
    refused(source, "into NaN.*data=", None)

    model = reloaded(source, data=rows)
    assert "get no prediction" in caplog.text
    n_nodes = sum(tree.tree_.node_count for tree in forest)
    assert sum(tree.n_nodes for tree in model.trees) < 3 * n_nodes
    for part in (rows, rows.mask(rows < 9), rows * 1.7, rows.assign(a=-0.999, l=-80)):
        np.testing.assert_allclose(model.predict(part), source.predict(part))
    assert np.isnan(model.predict(rows.assign(a=-2))).all()


def test_catboost_after_a_step_that_spells_its_categories():
    names = [*WORDS, "grade", "branch"]
    last = library("catboost").CatBoostRegressor(
        4, depth=3, one_hot_max_size=9, silent=True, thread_count=1, allow_writing_files=False
    )
    spell = function(lambda rows: rows.fillna({"job": "none"}).astype(dict.fromkeys(names, str)))
    source = make_pipeline(spell, last).fit(ROWS, WORTH, catboostregressor__cat_features=names)
    np.testing.assert_allclose(reloaded(source, data=ROWS).predict(ROWS), source.predict(ROWS))


@pytest.mark.parametrize(
    "name",
    quick_and_slow(
        ["log1p", "normal quantiles", "impute, log, scale, bin"], lambda name: name == "log1p"
    ),
)
def test_float32_rows(name):
    rows = ROWS.astype({"age": "int16", "income": "float32", "balance": "float32"})
    source = fitted(STEPS[name](), "xgboost", rows)
    model = reloaded(source, data=rows)
    assert model.features["income"].type == "float32"
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-5)


@pytest.mark.parametrize("seed", quick_and_slow(range(6), lambda seed: seed == 0))
def test_random_chains_of_monotone_steps(seed):
    rng = np.random.default_rng(seed)
    shift, factor, marker = rng.normal(0, 50), rng.normal(0, 3), rng.choice(ROWS.age)
    maps = [np.cbrt, np.arcsinh, np.floor, lambda x: factor * x, lambda x: np.maximum(x, -9)]
    maps += [lambda x: x + shift, lambda x: x.astype("float32"), lambda x: x.mask(x == marker)]
    steps = [function(maps[position]) for position in rng.permutation(len(maps))[:4]]
    assert_exact(fitted(steps, ["tree", "histograms"][seed % 2], ROWS[NUMBERS]), ROWS[NUMBERS])


def test_the_spec_reads_in_raw_units():
    rows = pd.DataFrame({"age": np.arange(20.0, 60), "grade": list(GRADES) * 10})
    step = function(lambda x: x.assign(age=-np.floor(x.age / 10), grade=x.grade.map(GRADES)))
    source = make_pipeline(step, ESTIMATORS["tree"]())
    source.fit(rows, 2 * (rows.age >= 40) + (rows.grade == "top"))
    assert {c.removesuffix(" or missing") for c in conditions(reloaded(source, data=rows))} == {
        *("age < 40", "age >= 40", "grade is top", "grade is not top")
    }


def test_numbers_that_a_step_makes_missing_or_refuses_are_said_once():
    logged = reloaded(fitted(on(["income"], function(np.log))), data=ROWS)
    assert logged.features["income"].missing_range == (-np.inf, -5e-324)
    powered = reloaded(fitted(on(["income"], pre.PowerTransformer("box-cox"))), data=ROWS)
    assert powered.features["income"].range == (5e-324, np.inf)
    assert np.isnan(powered.predict(ROWS.assign(income=0.0))).all()


def test_values_that_the_rows_lack_are_found_in_the_steps():
    def mark(rows):
        return rows.assign(balance=rows.balance.replace(-12345, np.nan), job=rows.job == "pilot")

    trained = ROWS.assign(job=ROWS.job.replace("a", "pilot"))[["balance", "job", "housing"]]
    words = make_column_transformer((one_hot(), ["housing"]), remainder="passthrough")
    source = fitted([function(mark), words], rows=trained)
    some = trained[(trained.housing != "own") & (trained.job != "pilot")]
    model = reloaded(source, data=some)
    rows = pd.concat([trained, trained.assign(balance=-12345.0)])
    assert (model.predict(rows) == source.predict(rows)).all()


def test_the_spec_leaves_out_the_columns_that_the_steps_drop():
    rows = ROWS.assign(email=[f"user{row % 50}@example.org" for row in range(len(ROWS))])
    columns = make_column_transformer((function(np.cbrt), NUMBERS), (one_hot(), ["housing"]))
    last = ESTIMATORS["tree"]().set_params(max_depth=1)
    model = reloaded(make_pipeline(columns, last).fit(rows, rows.age), data=rows)
    assert [feature.name for feature in model.used_features] == ["age"]
    assert list(model.features) == [*NUMBERS, "housing"]


def test_free_text_that_is_only_tested_for_presence_stays_out_of_the_spec():
    emails = pd.Series([f"user{row}@example.org" for row in range(len(ROWS))])
    rows = ROWS[["age"]].assign(email=emails.where(ROWS.member))
    source = fitted([function(lambda x: x.assign(email=x.email.notna()))], rows=rows)
    model = assert_exact(source, rows)
    assert "email is missing" in conditions(model)
    assert "example.org" not in treespec.dumps(model)


def test_copies_of_a_leaf_share_its_rows():
    rows = ROWS.fillna({"income": 1})
    source = fitted(STEPS["one-hot bins"](), rows=rows)
    model = reloaded(source, data=rows)
    assert model.tree.n_leaves > source[-1].get_n_leaves()
    reached = np.bincount(model.apply(rows), minlength=model.tree.n_leaves + 1)[1:]
    assert [leaf.rows for _, leaf in model.tree.leaves()] == reached.tolist()


def test_other_kinds_of_rows():
    array = ROWS[NUMBERS].to_numpy()
    source = fitted([Winsorizer(), function(np.cbrt)], rows=array)
    assert (reloaded(source, data=array).predict(array) == source.predict(array)).all()

    matrix = csr_matrix(ROWS[["age", "balance"]].to_numpy())
    source = fitted([function(lambda x: x * 0.5)], "xgboost", matrix)
    found = reloaded(source, data=matrix).predict(matrix.toarray())
    np.testing.assert_allclose(found, source.predict(matrix), 1e-5)

    for rows in (ROWS.convert_dtypes(), ROWS.astype(dict.fromkeys(WORDS, "category"))):
        rows = rows.fillna({"job": "a", "income": 1})
        source = fitted(STEPS["log1p"](), rows=rows)
        assert (reloaded(source, data=rows).predict(rows) == source.predict(rows)).all()


def test_polars_rows():
    polars = library("polars")
    rows = polars.from_pandas(ROWS[NUMBERS])
    step = function(lambda x: x.with_columns(polars.col("income").log()))
    source = make_pipeline(step, ESTIMATORS["tree"]()).fit(rows, WORTH)
    assert (reloaded(source, data=rows).predict(rows) == source.predict(rows)).all()


def test_numbers_that_arrive_as_text():
    rows = ROWS.assign(income=ROWS.income.map(repr).replace("nan", " "))
    source = fitted(
        on(["income"], function(lambda x: x.apply(pd.to_numeric, errors="coerce"))), rows=rows
    )
    model = reloaded(source, data=rows)
    assert not model.features["income"].is_category
    assert (model.predict(rows) == source.predict(rows)).all()


def test_from_a_pickle_and_a_csv_file(cli, tmp_path):
    source = fitted([*encoder("TargetEncoder"), Winsorizer()], "xgboost")
    joblib.dump(source, tmp_path / "model.joblib")
    ROWS.assign(worth=WORTH).to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["import", tmp_path / "model.joblib", "--trust-pickle"]
    assert "TargetEncoder must be tried on rows" in cli(*arguments).err
    model = treespec.loads(cli(*arguments, "--data", tmp_path / "rows.csv").out)
    np.testing.assert_allclose(model.predict(ROWS), source.predict(ROWS), 1e-5)


def test_a_csv_file_cannot_stand_for_float32_rows(tmp_path):
    rows = ROWS[["age", "income"]]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    source = fitted([function(lambda x: x / 7 * 3 + 0.1)], "xgboost", rows.astype("float32"))
    refused(source, "trained on float32.*Parquet", tmp_path / "rows.csv")


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("yeo-johnson", "xgboost"),
        ("one-hot bins", "forest"),
        ("impute, log, scale, bin", "xgboost"),
        pytest.param("log1p", "tree", marks=pytest.mark.slow),
        pytest.param("square root", "lightgbm", marks=pytest.mark.slow),
        pytest.param("quantiles", "xgboost", marks=pytest.mark.slow),
        pytest.param("binarizer", "histograms", marks=pytest.mark.slow),
    ],
)
def test_the_librarys_monotone_steps_need_no_rows(name, estimator):
    assert_exact(fitted(STEPS[name](), estimator), data=None)


def test_it_asks_where_the_float_type_decides_a_training_rows_branch():
    rows = ROWS.astype({"age": "float32", "income": "float32"})
    refused(fitted(STEPS["log1p"](), "xgboost", rows), "float32 or float64.*data=", None)


def test_a_union_of_known_steps_needs_no_probing():
    union = make_union(SimpleImputer(), pre.MinMaxScaler(), "drop")
    assert_exact(fitted(on(NUMBERS, union)), data=None)


def test_a_missing_value_that_the_estimator_refuses_gets_no_prediction():
    rows = ROWS[["age", "balance"]].abs()
    source = make_pipeline(function(np.sqrt), GradientBoostingRegressor(n_estimators=3))
    model = assert_exact(source.fit(rows, WORTH), rows)
    assert np.isnan(model.predict(rows.assign(age=-1, balance=-1))).all()


MIXES, BATCH = "which mixes '.*' and '.*'", "by the other rows of its batch"


@pytest.mark.parametrize(
    ("names", "step", "message"),
    [
        (["income", "age"], lambda x: (x.income / x.age).to_frame(), MIXES),
        (["income", "age"], lambda x: x.assign(income=x.income.fillna(x.age * 1000)), MIXES),
        (["income", "age"], lambda x: x.assign(income=x.income.where(x.age < 500, 0)), MIXES),
        (["age", "housing"], lambda x: (x.age * (x.housing != "own")).to_frame(), MIXES),
        (["income"], lambda x: x.rank(), f"'income' {BATCH}"),
        (["income"], lambda x: x - x.mean(), f"'income' {BATCH}"),
        (["income"], lambda x: x.fillna(x.median()), f"'income' {BATCH}"),
        (["age"], lambda x: x.fillna(x.median()), f"'age' {BATCH}"),
        (["age"], lambda x: x.ffill(), f"'age' {BATCH}"),
        (["age"], lambda x: pd.qcut(x.age, 4, labels=False).to_frame(), f"'age' {BATCH}"),
        (["grade"], lambda x: x.grade.astype("category").cat.codes.to_frame(), f"'grade' {BATCH}"),
        (["grade"], lambda x: pd.get_dummies(x), BATCH),
        (["income"], np.abs, "not monotone in 'income'"),
        (["income"], np.square, "not monotone in 'income'"),
        (["age"], lambda x: np.sin(x / 60), "not monotone in 'age'"),
        (["age"], lambda x: x % 100, "not monotone in 'age'"),
        (["age"], lambda x: x.where(x % 2 == 0, -x), "not monotone in 'age'"),
        (["branch"], lambda x: x % 20 == 0, "not monotone in 'branch'"),
        (["grade"], lambda x: x.grade.str.lower().map(GRADES).to_frame(), "unseen.* of 'grade'"),
        (["grade"], lambda x: x.grade.str.len().to_frame(), "unseen values .* of 'grade'"),
    ],
)
def test_wrong_steps_that_look_right_are_refused(names, step, message):
    source = fitted(on(names, function(step), pre.MaxAbsScaler()))
    refused(source, rf"step FunctionTransformer\(.*\) in 'chosen', .*{message}")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([SimpleImputer(), PCA(2)], f"step PCA in 'chosen', {MIXES}"),
        ([KNNImputer()], f"step KNNImputer in 'chosen', {MIXES}"),
        ([SimpleImputer(), pre.Normalizer()], f"step Normalizer in 'chosen', {MIXES}"),
    ],
    ids=str,
)
def test_the_librarys_mixing_steps_are_refused(steps, message):
    refused(fitted(on(NUMBERS, *steps)), message)


def test_a_cast_that_wraps_around_is_named_and_folds_after_a_clip():
    rows = ROWS[NUMBERS].fillna(0)
    wrapping = function(lambda rows: (rows / 10).astype("int16"))
    refused(fitted([wrapping], rows=rows), "not monotone.*int16 wraps around", rows)
    clipped = function(lambda rows: (rows / 10).clip(-9000, 9000).astype("int16"))
    assert_exact(fitted([clipped], rows=rows), rows)


def test_a_search_in_text_that_few_values_match_is_refused():
    rows = pd.DataFrame({"code": [f"n{row}" for row in range(len(ROWS) - 1)] + ["a1234z"]})
    step = function(lambda x: x.code.str.fullmatch(r"a\d+z").to_frame().astype(float))
    refused(fitted([step], rows=rows), "unseen values .* of 'code'", rows)


def test_dates_are_refused_by_name():
    rows = ROWS[["income"]].assign(joined=pd.to_datetime(ROWS.age * 100, unit="D"))
    source = fitted([function(lambda x: x.assign(joined=x.joined.dt.year))], rows=rows)
    refused(source, r"FunctionTransformer\(<lambda>\), which reads 'joined'", rows)


def test_a_column_with_levels_gives_no_prediction_for_other_values_that_a_step_reads():
    rows = ROWS.astype({"grade": "category"})
    source = fitted(on(["grade"], function(lambda x: x.grade.str.len().to_frame())), rows=rows)
    model = reloaded(source, data=rows)
    assert (model.predict(rows) == source.predict(rows)).all()
    assert np.isnan(model.predict(ROWS.assign(grade="unheard of"))).all()


def test_rows_that_the_pipeline_fails_on():
    source = fitted(on(["age"], bins(encode="ordinal"), function(lambda x: x + 1)))
    refused(source, "KBinsDiscretizer in 'chosen' fails on the rows", ROWS.assign(age=np.nan))
    refused(source, "cannot be tried without rows", ROWS.head(0))
