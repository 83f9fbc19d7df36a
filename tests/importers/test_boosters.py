"""XGBoost, LightGBM and CatBoost, beyond the matrix."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.importers.comparing import assert_same, conditions, reloaded
from tests.support.paths import library
from tests.support.source_models import CATEGORIES, NUMBERS, applicants, as_categories

xgboost, lightgbm, catboost = map(library, ("xgboost", "lightgbm", "catboost"))
pytestmark = pytest.mark.filterwarnings("ignore")

PLAIN, TARGETS = applicants()
ROWS = as_categories(PLAIN)
FILLED = PLAIN.fillna(dict.fromkeys(CATEGORIES, "unknown"))
CODES = {task: np.unique(target, return_inverse=True)[1] for task, target in TARGETS.items()}
CODES["regression"] = WORTH = TARGETS["regression"]


def xgb(task, **options):
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    return kind(
        **{"n_estimators": 4, "max_depth": 3, "enable_categorical": True} | options, n_jobs=1
    )


def lgb(task, **options):
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(**{"n_estimators": 4, "num_leaves": 8} | options, n_jobs=1, verbose=-1)


def cat(task, **options):
    kind = catboost.CatBoostRegressor if task == "regression" else catboost.CatBoostClassifier
    settings = {"iterations": 4, "depth": 3, "one_hot_max_size": 20, "thread_count": 1} | options
    return kind(**settings, allow_writing_files=False, verbose=False)


def refused(source, message, **options):
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(source, **options)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"booster": "dart", "rate_drop": 0.5}),
        ("binary", {"objective": "binary:hinge"}),
        ("binary", {"scale_pos_weight": 3, "missing": 0}),
        ("multiclass", {"objective": "multi:softmax"}),
        ("multiclass", {"num_parallel_tree": 2, "subsample": 0.7}),
        ("multiclass", {"multi_strategy": "multi_output_tree", "enable_categorical": False}),
        ("regression", {"max_cat_to_onehot": 20, "missing": 0.1}),
        ("regression", {"tree_method": "exact", "gamma": 9, "enable_categorical": False}),
        *(
            ("regression", {"objective": objective})
            for objective in ("count:poisson", "reg:gamma", "reg:tweedie", "reg:absoluteerror")
        ),
    ],
    ids=str,
)
def test_xgboost_settings(task, options):
    rows = ROWS if options.get("enable_categorical", True) else ROWS[NUMBERS]
    assert_same(xgb(task, **options).fit(rows, CODES[task]), rows, tolerance=1e-5)


@pytest.mark.parametrize("objective", ["reg:logistic", "binary:logistic", "binary:logitraw"])
def test_xgboost_regressor_on_shares(objective):
    source = xgb("regression", objective=objective).fit(ROWS, CODES["binary"])
    assert_same(source, ROWS, tolerance=1e-5)


def test_xgboost_rounds_input_to_float32():
    source = xgb("regression", n_estimators=1).fit(np.array([[0.0], [0.1]] * 9), [0, 1] * 9)
    model = reloaded(source)
    assert {text.removesuffix(" or missing") for text in conditions(model)} == {
        "x0 < 0.1",
        "x0 >= 0.1",
    }
    assert model.predict({"x0": 0.1}) == pytest.approx(source.predict(np.array([[0.1]]))[0])


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_xgboost_early_stopping_counts_for_the_wrapper_but_not_the_booster(task, tmp_path):
    source = xgb(task, n_estimators=20, early_stopping_rounds=3)
    source.fit(ROWS, CODES[task], eval_set=[(ROWS, CODES[task][::-1])], verbose=False)
    model = assert_same(source, ROWS, tolerance=1e-5)
    booster = source.get_booster()
    whole = reloaded(booster)
    assert len(model.trees) < len(whole.trees) == len(booster.get_dump())
    for suffix in ("json", "ubj"):
        source.save_model(tmp_path / f"wrapper.{suffix}")
        assert reloaded(tmp_path / f"wrapper.{suffix}") == model
    booster.save_model(tmp_path / "booster.json")
    assert reloaded(tmp_path / "booster.json") == whole


def test_xgboost_is_told_the_marker_that_its_booster_and_files_forget(cli, tmp_path):
    rows = PLAIN[NUMBERS].fillna(-999)
    source = xgb("regression", missing=-999).fit(rows, WORTH)
    source.save_model(tmp_path / "model.json")
    model = assert_same(source, rows, tolerance=1e-5)
    assert reloaded(source.get_booster(), missing=-999) == model
    assert cli("import", tmp_path / "model.json", "--missing", -999).out == treespec.dumps(model)
    refused(lgb("regression").fit(rows, WORTH), "XGBoost model", missing=-999)


def test_xgboost_names_in_any_script_and_integer_levels():
    rows = ROWS.assign(housing=ROWS.housing.cat.rename_categories(["é", "自己的", "ü rent"]))
    rows["job"] = pd.Categorical.from_codes(ROWS.job.cat.codes, np.arange(8, dtype="int32") * 5)
    source = xgb("regression").fit(rows, WORTH)
    model = reloaded(source, data=rows)
    assert model.features["housing"].values == ("é", "自己的", "ü rent")
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-5)
    if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 4):
        refused(source, "garbles category names")


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_category_codes_in_an_array(name):
    array = np.column_stack([ROWS.job.cat.codes.replace(-1, np.nan), ROWS.age])
    if name == "xgboost":
        source = xgb("regression", feature_types=["c", "q"]).fit(array, WORTH)
    else:
        source = lgb("regression").fit(array, WORTH, categorical_feature=[0])
    model = reloaded(source)
    assert model.features["x0"].is_category
    array = np.vstack([array, [[code, 40] for code in (0, np.nan, -1, 8, 99)]])
    np.testing.assert_allclose(model.predict(array), source.predict(array), 1e-5)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        ("binary", {"zero_as_missing": True}),
        ("binary", {"use_missing": False, "sigmoid": 0.7, "is_unbalance": True}),
        ("binary", {"objective": "cross_entropy"}),
        ("binary", {"objective": "multiclass", "num_class": 2}),
        ("multiclass", {"objective": "multiclassova"}),
        *(
            (task, {"boosting_type": "rf", "subsample": 0.7, "subsample_freq": 1})
            for task in TARGETS
        ),
        ("regression", {"reg_sqrt": True}),
        ("regression", {"min_child_samples": 999}),
        *(("regression", {"objective": name}) for name in ("poisson", "tweedie", "l1", "huber")),
    ],
    ids=str,
)
def test_lightgbm_settings(task, options):
    assert_same(lgb(task, **options).fit(ROWS, TARGETS[task]), ROWS)


def test_lightgbm_takes_a_gap_for_zero_where_training_had_none():
    rows = PLAIN[NUMBERS].fillna(1.0)
    model = assert_same(lgb("regression").fit(rows, WORTH), rows)
    assert model.predict(dict.fromkeys(rows)) == model.predict(dict.fromkeys(rows, 0))


def test_lightgbm_early_stopping_booster_and_file(tmp_path):
    source = lgb("multiclass", n_estimators=20)
    stop = lightgbm.early_stopping(3, verbose=False)
    labels = CODES["multiclass"]
    source.fit(ROWS, labels, eval_set=[(ROWS, labels[::-1])], callbacks=[stop])
    model = assert_same(source, ROWS)
    assert len(model.trees) == 3 * source.best_iteration_
    assert reloaded(source.booster_) == model
    text = source.booster_.model_to_string()
    for content in (text.encode(), text.replace("\n", "\r\n").encode("utf-8-sig")):
        (tmp_path / "model.txt").write_bytes(content)
        assert reloaded(tmp_path / "model.txt") == model
    for end in ("Tree=1", "[boosting"):
        (tmp_path / "model.txt").write_text(text[: text.index(end)])
        refused(tmp_path / "model.txt", "cut short")


def test_lightgbm_ordered_categories(tmp_path):
    rows = ROWS.assign(job=ROWS.job.cat.as_ordered())
    assert assert_same(lgb("regression").fit(rows, WORTH), rows).features["job"].is_category
    rows.insert(3, "retired", (rows.age > 65).astype(float))
    source = lgb("regression").fit(rows, WORTH)
    refused(source, "ordered pandas categories")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert reloaded(source, data=tmp_path / "rows.csv") == assert_same(source, rows, data=rows)


def test_lightgbm_gets_back_the_spaces_in_names_from_the_table():
    rows = ROWS.rename(columns={"age": "age in years"})
    assert_same(lgb("regression").fit(rows, WORTH), rows, data=rows)


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("binary", {"nan_mode": "Max", "class_weights": [1, 2.5]}),
        ("binary", {"grow_policy": "Depthwise"}),
        ("multiclass", {"grow_policy": "Lossguide"}),
        ("multiclass", {"loss_function": "MultiClassOneVsAll"}),
        ("regression", {"loss_function": "Poisson"}),
        ("regression", {"loss_function": "Quantile:alpha=0.3"}),
    ],
    ids=str,
)
def test_catboost_settings(task, options):
    source = cat(task, **options).fit(FILLED, TARGETS[task], cat_features=CATEGORIES)
    assert_same(source, FILLED, gaps=NUMBERS, data=FILLED)


def test_catboost_threshold_scale_and_files(tmp_path):
    rows = PLAIN[NUMBERS]
    source = cat("binary").fit(rows, TARGETS["binary"])
    source.set_probability_threshold(0.6)
    source.set_scale_and_bias(2, 0.1)
    model = assert_same(source, rows)
    for kind in ("cbm", "json"):
        source.save_model(str(tmp_path / f"model.{kind}"), format=kind)
        assert reloaded(tmp_path / f"model.{kind}") == model


def test_catboost_category_names_come_from_the_table_or_the_pool(tmp_path):
    source = cat("regression", iterations=9).fit(FILLED, WORTH, cat_features=CATEGORIES)
    refused(source, "only hashes of the categories")
    source.save_model(str(tmp_path / "model.json"), format="json", pool=FILLED)
    found = reloaded(tmp_path / "model.json").predict(FILLED)
    np.testing.assert_allclose(found, source.predict(FILLED), 1e-9)


def test_catboost_ranking_and_focal_loss():
    rows = PLAIN[NUMBERS]
    ranker = catboost.CatBoostRanker(iterations=2, thread_count=1, allow_writing_files=False)
    assert_same(ranker.fit(rows, CODES["binary"], group_id=np.arange(400) // 20, silent=True), rows)
    focal = cat("binary", loss_function="Focal:focal_alpha=0.5;focal_gamma=2")
    assert_same(focal.fit(rows, TARGETS["binary"]), rows)


def test_catboost_integer_and_boolean_categories(tmp_path):
    rows = PLAIN[NUMBERS].assign(job=ROWS.job.cat.codes.astype(int), old=PLAIN.age > 50)
    source = cat("regression", iterations=9)
    source.fit(rows, rows.job % 3 + rows.old, cat_features=["job", "old"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for data in (rows, tmp_path / "rows.csv"):
        found = reloaded(source, data=data).predict(rows)
        np.testing.assert_allclose(found, source.predict(rows), 1e-9)


def test_refusals():
    def squared_error(target, guess):
        return guess - target, np.ones_like(guess)

    rows = PLAIN[NUMBERS]
    for make in (xgb, lgb, cat):
        refused(make("binary"), "is not fitted")
    for make in (xgb, lgb):
        refused(make("regression", objective=squared_error).fit(rows, WORTH), "custom objective")
    refused(xgboost.Booster(), "not trained")
    refused(xgboost.XGBRegressor(booster="gblinear", n_estimators=1).fit(rows, WORTH), "gblinear")
    refused(xgb("regression").fit(rows, np.c_[WORTH, WORTH]), "several targets")
    refused(lgb("regression", linear_tree=True).fit(rows, WORTH), "linear leaves")
    source = cat("regression", one_hot_max_size=1).fit(FILLED[["job"]], WORTH, cat_features=["job"])
    refused(source, "CTR features")


def test_files_import_without_their_libraries(tmp_path):
    xgb("binary").fit(ROWS, CODES["binary"]).save_model(tmp_path / "x.json")
    lgb("binary").fit(ROWS, CODES["binary"]).booster_.save_model(tmp_path / "l.txt")
    script = (
        "import sys, treespec; [treespec.import_model(name) for name in ('x.json', 'l.txt')]; "
        "print(*{'xgboost', 'lightgbm', 'sklearn', 'pandas', 'numpy'} & set(sys.modules))"
    )
    environment = {"PYTHONPATH": ":".join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert (done.stdout.strip(), done.stderr) == (b"", b"")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda tree: tree.pop("default_left"), "damaged or incomplete"),
        (lambda tree: tree.update(split_indices=[99] * 15), "damaged or incomplete"),
        (lambda tree: tree.update(left_children=[0] * 15), "in a circle"),
    ],
)
def test_damaged_xgboost_file(damage, message, tmp_path):
    source = xgb("regression").fit(PLAIN[NUMBERS], WORTH)
    document = json.loads(source.get_booster().save_raw("json"))
    damage(document["learner"]["gradient_booster"]["model"]["trees"][0])
    (tmp_path / "model.json").write_text(json.dumps(document))
    refused(tmp_path / "model.json", f"model.json: .*{message}")
