"""Every source, on real data, for each task, with and without missing values and categories."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn import compose, ensemble, impute, pipeline, preprocessing, tree

from tests.importers.comparing import assert_same
from tests.support.paths import library, public
from tests.support.source_models import as_categories, xgboost_levels

TABLES = {"binary": "credit-g", "multiclass": "hypothyroid", "regression": "autompg"}
SCIKIT_LEARN = {
    "DecisionTree": (tree, {"max_depth": 7}),
    "ExtraTree": (tree, {"max_depth": 7}),
    "RandomForest": (ensemble, {"n_estimators": 4, "max_depth": 5}),
    "ExtraTrees": (ensemble, {"n_estimators": 4, "max_depth": 5}),
    "GradientBoosting": (ensemble, {"n_estimators": 3}),
    "HistGradientBoosting": (ensemble, {"max_iter": 3, "max_leaf_nodes": 12}),
}
VARIANTS = pytest.mark.parametrize(
    ("with_missing", "categories"), [(False, False), (True, False), (False, True), (True, True)]
)
TASKS = pytest.mark.parametrize("task", TABLES)


@cache
def table(task, with_missing, categories):
    frame = pd.read_csv(public(f"uci/{TABLES[task]}.csv"), keep_default_na=False, na_values=[""])
    frame = frame.head(1000).dropna(axis="columns", how="all")
    rows, target = frame.iloc[:, :-1], frame.iloc[:, -1]
    if task == "regression":
        rows = rows.assign(origin=rows["origin"].map({1: "US", 2: "Europe", 3: "Japan"}))
    words = [name for name in rows if rows[name].dtype.kind not in "fi"]
    rows = rows.drop(columns=words[6 if categories else 0 :])
    if with_missing:
        return rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05), target
    return rows.ffill().bfill(), target


def role(task):
    return "Regressor" if task == "regression" else "Classifier"


@TASKS
@VARIANTS
@pytest.mark.parametrize("name", SCIKIT_LEARN)
def test_scikit_learn(name, task, with_missing, categories):
    rows, target = table(task, with_missing, categories)
    module, settings = SCIKIT_LEARN[name]
    source = getattr(module, name + role(task))(random_state=0, **settings)
    takes_missing = source.__sklearn_tags__().input_tags.allow_nan
    if name == "HistGradientBoosting":
        rows = as_categories(rows)
    elif categories or (with_missing and not takes_missing):
        encoder = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = compose.make_column_transformer(
            (encoder, [name for name in rows if rows[name].dtype.kind not in "fi"]),
            remainder="passthrough" if takes_missing else impute.SimpleImputer(),
        )
        source, takes_missing = pipeline.make_pipeline(columns, source), True
    assert_same(source.fit(rows, target), rows, with_missing=takes_missing)


@pytest.mark.slow
@TASKS
@VARIANTS
def test_xgboost(task, with_missing, categories):
    rows, target = table(task, with_missing, categories)
    rows, target = as_categories(rows), target if task == "regression" else pd.factorize(target)[0]
    source = getattr(library("xgboost"), "XGB" + role(task))
    source = source(n_estimators=4, max_depth=4, enable_categorical=True, n_jobs=1)
    assert_same(source.fit(rows, target), rows, tolerance=1e-5, **xgboost_levels(rows))


@pytest.mark.slow
@TASKS
@VARIANTS
def test_lightgbm(task, with_missing, categories):
    rows, target = table(task, with_missing, categories)
    rows = as_categories(rows)
    source = getattr(library("lightgbm"), "LGBM" + role(task))
    source = source(n_estimators=4, num_leaves=12, n_jobs=1, verbose=-1)
    assert_same(source.fit(rows, target), rows, data=rows)


@pytest.mark.slow
@TASKS
@VARIANTS
def test_catboost(task, with_missing, categories):
    rows, target = table(task, with_missing, categories)
    words = [name for name in rows if rows[name].dtype.kind not in "fi"]
    rows = rows.fillna(dict.fromkeys(words, "unknown"))
    source = getattr(library("catboost"), "CatBoost" + role(task))
    source = source(4, depth=4, one_hot_max_size=20, thread_count=1, allow_writing_files=False)
    source.fit(rows, target, cat_features=words, verbose=False)
    model = assert_same(source, rows, with_missing=set(rows) - set(words), data=rows)
    assert not words or any(feature.is_category for feature in model.features.values())
