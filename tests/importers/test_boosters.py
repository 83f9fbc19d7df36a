"""Live XGBoost, LightGBM and CatBoost models on generated rows, against their own predictions."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import treespec
from tests.importers.comparing import assert_same, conditions, reloaded
from tests.support.paths import library
from tests.support.source_models import (
    CATEGORIES,
    NUMBERS,
    applicants,
    as_categories,
    xgboost_levels,
    xgboost_version,
)

xgboost, lightgbm, catboost = map(library, ("xgboost", "lightgbm", "catboost"))
pytestmark = pytest.mark.filterwarnings("ignore")

PLAIN, TARGETS = applicants()
ROWS = as_categories(PLAIN)
LEVELS = xgboost_levels(ROWS)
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


@pytest.mark.parametrize("task", TARGETS)
def test_each_library_with_categories_and_missing_values(task):
    assert_same(xgb(task).fit(ROWS, CODES[task]), ROWS, tolerance=1e-5, **LEVELS)
    assert_same(lgb(task).fit(ROWS, TARGETS[task]), ROWS)
    source = cat(task).fit(FILLED, TARGETS[task], cat_features=CATEGORIES)
    assert_same(source, FILLED, with_missing=NUMBERS, data=FILLED)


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
    source = xgb(task, **options).fit(rows, CODES[task])
    assert_same(source, rows, tolerance=1e-5, **xgboost_levels(rows))


@pytest.mark.parametrize("objective", ["reg:logistic", "binary:logistic", "binary:logitraw"])
def test_xgboost_regressor_on_fractions(objective):
    source = xgb("regression", objective=objective).fit(ROWS, CODES["binary"])
    assert_same(source, ROWS, tolerance=1e-5, **LEVELS)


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
    model = assert_same(source, ROWS, tolerance=1e-5, **LEVELS)
    booster = source.get_booster()
    whole = reloaded(booster, **LEVELS)
    assert len(model.trees) < len(whole.trees) == len(booster.get_dump())
    for suffix in ("json", "ubj"):
        source.save_model(tmp_path / f"wrapper.{suffix}")
        assert reloaded(tmp_path / f"wrapper.{suffix}", **LEVELS) == model
    booster.save_model(tmp_path / "booster.json")
    refused(tmp_path / "booster.json", "--rounds best or --rounds all")
    for saved in (tmp_path / "booster.json", tmp_path / "wrapper.json", booster, source):
        assert reloaded(saved, rounds="all", **LEVELS) == whole
        assert reloaded(saved, rounds="best", **LEVELS) == model


def test_xgboost_is_told_the_marker_that_its_booster_and_files_forget(cli, tmp_path):
    rows = PLAIN[NUMBERS].fillna(-999)
    source = xgb("regression", missing=-999).fit(rows, WORTH)
    source.save_model(tmp_path / "model.json")
    model = assert_same(source, rows, tolerance=1e-5)
    assert reloaded(source.get_booster(), missing=-999) == model
    assert cli("import", tmp_path / "model.json", "--missing", -999).out == treespec.dumps(model)
    refused(lgb("regression").fit(rows, WORTH), "XGBoost model", missing=-999)


def sparse_rows(kind):
    rng = np.random.default_rng(0)
    values = {"ones": 1.0, "counts": rng.poisson(1, (300, 8)) + 1.0, "real": rng.random((300, 8))}
    dense = (rng.random((300, 8)) < 0.2) * values[kind]
    return dense, dense @ rng.normal(size=8)


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("kind", ["ones", "counts", "real"])
def test_xgboost_trained_on_a_sparse_matrix(kind, method):
    dense, target = sparse_rows(kind)
    matrix = sparse.csr_matrix(dense)
    settings = {"n_estimators": 10, "tree_method": method, "enable_categorical": False}
    source = xgb("regression", **settings).fit(matrix, target)
    for live in (source, source.get_booster()):
        refused(live, "sparse matrix.*--missing 0")
        for options in ({"missing": 0}, {"data": matrix}, {"data": sparse.coo_array(dense)}):
            found = reloaded(live, **options).predict(dense)
            np.testing.assert_allclose(found, source.predict(matrix), 1e-5, 1e-6)
    assert np.isnan(source.missing)
    source.fit(dense, target)
    np.testing.assert_allclose(reloaded(source).predict(dense), source.predict(dense), 1e-5, 1e-6)


def test_xgboost_sparse_matrix_with_stored_zeros():
    dense, target = sparse_rows("real")
    matrix = sparse.csr_matrix(dense)
    matrix.data[::3] = 0
    refused(xgb("regression").fit(matrix, target), "eliminate_zeros", data=matrix)


def test_xgboost_names_in_any_script_and_integer_levels():
    rows = ROWS.assign(housing=ROWS.housing.cat.rename_categories(["é", "自己的", "ü rent"]))
    rows["job"] = pd.Categorical.from_codes(ROWS.job.cat.codes, np.arange(8, dtype="int32") * 5)
    source = xgb("regression").fit(rows, WORTH)
    model = reloaded(source, data=rows)
    assert model.features["housing"].values == ("é", "自己的", "ü rent")
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-5)
    if (3, 1) <= xgboost_version() < (3, 4):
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


def test_lightgbm_takes_a_missing_value_for_zero_where_training_had_none():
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


@pytest.mark.parametrize("declared", [["old"], [], ["old", "grade"], "auto"], ids=str)
def test_lightgbm_levels_go_to_the_columns_of_category_dtype(declared):
    grade = pd.Categorical(np.digitize(WORTH, [2, 3, 4]) + 1)
    rows = pd.DataFrame({"grade": grade, "old": (PLAIN.age > 50) * 1.0, "income": PLAIN.income})
    source = lgb("regression").fit(rows, WORTH + 2 * rows.old, categorical_feature=declared)
    refused(source, "in doubt.*--data")
    for data in (rows, rows.astype(float)):
        found = reloaded(source, data=data).predict(rows)
        np.testing.assert_allclose(found, source.predict(rows), 1e-9)


def with_a_count(levels, highest_count):
    """Rows with a count and then a category of these levels, and a target that needs both."""
    rng = np.random.default_rng(0)
    count, codes = rng.integers(highest_count + 1, size=400), rng.integers(len(levels), size=400)
    rows = pd.DataFrame({"count": count, "kind": pd.Categorical.from_codes(codes, levels)})
    return rows, count + 3.0 * (codes == 1)


@pytest.mark.parametrize("levels", [[*"abc"], [*"abcde"], [1, 2, 3, 4, 5], [*"12345"]], ids=str)
def test_lightgbm_asks_where_a_count_could_be_the_category(levels):
    rows, target = with_a_count(levels, highest_count=2)
    source = lgb("regression").fit(rows, target)
    refused(source, "'count', 'kind' in doubt.*--data")
    assert reloaded(source, data=rows.head(20).astype(str)) == reloaded(source, data=rows)


def test_lightgbm_gives_one_file_for_two_frames_so_the_rows_must_decide():
    rows, target = with_a_count([*"abcde"], highest_count=2)
    ordered = pd.Categorical.from_codes(rows["count"], [*"abcde"], ordered=True)
    twin_rows = pd.DataFrame({"count": ordered, "kind": rows.kind.cat.codes})
    twin = lgb("regression").fit(twin_rows, target, categorical_feature=["kind"])
    usual = lgb("regression").fit(rows, target)
    assert twin.booster_.model_to_string() == usual.booster_.model_to_string()
    refused(twin, "in doubt.*--data")
    for source, frame in ((twin, twin_rows), (usual, rows)):
        found = reloaded(source, data=frame).predict(frame)
        np.testing.assert_allclose(found, source.predict(frame), 1e-9)


def test_lightgbm_with_its_default_categories_is_read_rightly_or_asks():
    rng, n_asked = np.random.default_rng(0), 0
    for _ in range(30):
        sizes = rng.integers(2, 7, size=5)
        codes = rng.integers(sizes, size=(200, 5))
        rows = pd.DataFrame(codes, columns=[*"vwxyz"])
        for name, size in zip(rows, sizes, strict=True):
            if rng.random() < 0.5:
                levels = [*"abcdefg"][: size + (rng.random() < 0.2)]
                rows[name] = pd.Categorical.from_codes(rows[name], levels)
        source = lgb("regression").fit(rows, np.sin(codes).sum(axis=1))
        try:
            model = treespec.import_model(source)
        except treespec.TreespecError as error:
            assert "in doubt" in str(error)
            n_asked += 1
            model = treespec.import_model(source, data=rows)
        np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-9)
    assert 0 < n_asked < 30


def test_lightgbm_does_not_ask_about_columns_that_no_tree_tests():
    rows = ROWS[["age"]].assign(flag=0.0, constant=pd.Categorical(["same"] * len(ROWS)))
    source = lgb("regression").fit(rows, WORTH)
    model = reloaded(source)
    assert not model.features["flag"].is_category
    np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-9)


@pytest.mark.parametrize("kept", [[1, 2, 4], [1]])
def test_lightgbm_trained_further_on_rows_that_lack_some_categories(kept, tmp_path):
    rows = np.column_stack([ROWS.job.cat.codes.replace(-1, np.nan), ROWS.age])
    settings = {"min_data_per_group": 5, "min_child_samples": 5, "cat_smooth": 1}
    first = lgb("regression", **settings).fit(rows, WORTH, categorical_feature=[0])
    later = np.isin(rows[:, 0], kept)
    source = lgb("regression", **settings)
    source.fit(rows[later], WORTH[later], categorical_feature=[0], init_model=first)
    source.booster_.save_model(tmp_path / "model.txt")
    found = reloaded(tmp_path / "model.txt").predict(rows)
    np.testing.assert_allclose(found, source.predict(rows), 1e-9)
    refused(lgb("regression").fit(rows, WORTH, init_model=first), "both a category and a number")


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
    assert_same(source, FILLED, with_missing=NUMBERS, data=FILLED)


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


def test_catboost_leaves_have_weights_and_claim_no_rows():
    source = cat("regression").fit(PLAIN[NUMBERS], WORTH, sample_weight=np.full(400, 2))
    for tree in reloaded(source).trees:
        assert sum(leaf.weight for _, leaf in tree.leaves()) == 800
        assert all(leaf.rows is None for _, leaf in tree.leaves())


def saved_both_ways(source, tmp_path):
    for kind in ("cbm", "json"):
        source.save_model(str(tmp_path / f"model.{kind}"), format=kind)
    return source, tmp_path / "model.cbm", tmp_path / "model.json"


@pytest.mark.parametrize("task", TARGETS)
def test_catboost_sum_of_models(task, tmp_path):
    rows = PLAIN[NUMBERS]
    parts = [cat(task, random_seed=seed).fit(rows, TARGETS[task]) for seed in (1, 2)]
    source = catboost.sum_models([catboost.sum_models(parts, [0.3, 0.7]), parts[0]])
    for saved in saved_both_ways(source, tmp_path):
        model = reloaded(saved)
        if task == "regression":
            np.testing.assert_allclose(model.predict(rows), source.predict(rows), 1e-9)
        else:
            assert model.predict(rows).tolist() == source.predict(rows, "Class").ravel().tolist()
            theirs = source.predict(rows, "Probability")
            np.testing.assert_allclose(model.predict_proba(rows), theirs, 1e-9)


def test_catboost_sum_of_models_with_different_links():
    losses = ("RMSE", "Poisson")
    parts = [cat("regression", loss_function=loss).fit(PLAIN[NUMBERS], WORTH) for loss in losses]
    refused(catboost.sum_models(parts), "loss functions Poisson and RMSE")


@pytest.mark.parametrize("is_named", [True, False])
def test_catboost_without_its_unused_features(is_named, tmp_path):
    rows = FILLED.assign(first=0.0, last=0.0)[["first", "age", "housing", "income", "last"]]
    rows = rows if is_named else rows.to_numpy()
    source = cat("regression", iterations=9).fit(rows, WORTH, cat_features=[2])
    expected = source.predict(rows)
    source.drop_unused_features()
    for saved in saved_both_ways(source, tmp_path):
        np.testing.assert_allclose(reloaded(saved, data=rows).predict(rows), expected, 1e-9)


@pytest.mark.parametrize("declared", [{"classes_count": 4}, {"class_names": [0, 1, 2, 3]}], ids=str)
def test_catboost_class_without_training_rows(declared, tmp_path):
    rows, labels = PLAIN[NUMBERS], np.array([0, 1, 3])[CODES["multiclass"]]
    source = cat("multiclass", loss_function="MultiClass", **declared).fit(rows, labels)
    for saved in saved_both_ways(source, tmp_path):
        model = reloaded(saved)
        assert model.classes == (0, 1, 3)
        assert model.predict(rows).tolist() == source.predict(rows).ravel().tolist()
        theirs = source.predict_proba(rows)[:, [0, 1, 3]]
        np.testing.assert_allclose(model.predict_proba(rows), theirs, 1e-9)


def test_catboost_text_features(tmp_path):
    rows = PLAIN[NUMBERS].assign(remark=[f"said {word} today" for word in TARGETS["binary"]])
    source = cat("binary").fit(rows, TARGETS["binary"], text_features=["remark"])
    source.save_model(str(tmp_path / "model.cbm"))
    for saved in (source, tmp_path / "model.cbm"):
        refused(saved, "text and embedding features")


def test_damaged_catboost_files(tmp_path):
    _, binary, text = saved_both_ways(cat("binary").fit(PLAIN[NUMBERS], CODES["binary"]), tmp_path)
    for path in (binary, text):
        content = path.read_bytes()
        for length in range(4, len(content) - 2, len(content) // 20):
            (tmp_path / "cut").write_bytes(content[:length])
            refused(tmp_path / "cut", "damaged|not a whole model")
    for key in ("splits", "leaf_values", "leaf_weights"):
        document = json.loads(text.read_text())
        document["oblivious_trees"][0][key].pop()
        (tmp_path / "damaged").write_text(json.dumps(document))
        refused(tmp_path / "damaged", "damaged")


def test_dumps_are_named(tmp_path):
    booster = xgb("regression").fit(ROWS, WORTH).get_booster()
    for kind, message in (("text", "text dump of XGBoost"), ("json", "JSON dump of XGBoost")):
        booster.dump_model(tmp_path / "dump", dump_format=kind)
        refused(tmp_path / "dump", f"{message}.*save_model")
    (tmp_path / "dump").write_text(booster.save_config())
    refused(tmp_path / "dump", "save_config.*save_model")
    dump = lgb("regression").fit(ROWS, WORTH).booster_.dump_model()
    (tmp_path / "dump").write_text(json.dumps(dump))
    refused(tmp_path / "dump", "LightGBM's dump_model.*save_model")


def test_refusals():
    rows = PLAIN[NUMBERS]
    for make in (xgb, lgb, cat):
        refused(make("binary"), "is not fitted")
    refused(xgboost.Booster(), "not trained")
    refused(xgboost.XGBRegressor(booster="gblinear", n_estimators=1).fit(rows, WORTH), "gblinear")
    refused(xgb("regression").fit(rows, np.c_[WORTH, WORTH]), "several targets")
    refused(lgb("regression", linear_tree=True).fit(rows, WORTH), "linear leaves")
    refused(lgb("binary").fit(rows, np.zeros(len(rows))), "only one class")
    source = cat("regression", one_hot_max_size=1).fit(FILLED[["job"]], WORTH, cat_features=["job"])
    refused(source, "CTR features")


def test_files_import_without_their_libraries(tmp_path):
    xgb("binary").fit(ROWS[NUMBERS], CODES["binary"]).save_model(tmp_path / "x.json")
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
