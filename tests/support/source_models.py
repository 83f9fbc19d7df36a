"""Small models trained by other libraries on made-up applicants, and their imports."""

from functools import cache

import numpy as np
import pandas as pd

import treespec
from tests.support.paths import library

NUMBERS = ["age", "income", "debts"]
CATEGORIES = ["housing", "job"]
WRAPPED = [
    *("probed steps", "one-hot bins", "forest threshold", "isotonic", "sigmoid"),
    *("logged target", "adaboost", "bagging"),
]
IMPORTED = [
    *("sklearn tree", "sklearn pipeline", "sklearn forest", "sklearn boosting"),
    *("xgboost", "xgboost regression", "lightgbm", "lightgbm zero as missing"),
    *("catboost", "sklearn histograms", *WRAPPED),
]


def applicants(count=400, gaps=True, seed=0):
    """A frame of numbers and text, and a target for each task by name."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count).astype(float),
            "housing": rng.choice(["free", "own", "rent"], count),
            "income": rng.lognormal(10.5, 0.5, count).round(2),
            "job": rng.choice([*"abcdefg", "rare"], count, p=[0.14] * 7 + [0.02]),
            "debts": rng.integers(-2, 3, count) * rng.random(count).round(1),
        }
    )
    worth = rows.income / 30000 + rows.housing.eq("own") - rows.job.isin([*"adf"]) + rows.age / 50
    worth += rows.debts.eq(0) - rows.debts / 2 + rng.normal(0, 0.3, count)
    if gaps:
        rows = rows.mask(rng.random(rows.shape) < 0.08)
        worth += rows.age.isna() - 1.0 * rows.job.isna()
    targets = {
        "binary": np.where(worth > worth.median(), "yes", "no"),
        "multiclass": np.array([10, 20, 30])[pd.qcut(worth, 3, labels=False)],
        "regression": (worth - worth.min() + 0.5).to_numpy(),
    }
    return rows, targets


def xgboost_version():
    return tuple(map(int, library("xgboost").__version__.split(".")[:2]))


def xgboost_levels(rows):
    """The options that the installed XGBoost needs for categories: before 3.1 it keeps no names."""
    return {"data": rows} if xgboost_version() < (3, 1) else {}


def as_categories(rows):
    return rows.astype({name: "category" for name in rows if rows[name].dtype.kind not in "fiub"})


@cache
def imported(name):
    """One of ``IMPORTED``, as a treespec model."""
    if name in WRAPPED:
        source, rows = wrapped(name)
        return treespec.import_model(source, data=rows)
    rows, targets = applicants()
    codes = {task: np.unique(target, return_inverse=True)[1] for task, target in targets.items()}
    if name.startswith("sklearn"):
        return treespec.import_model(_scikit_learn(name, rows, targets))
    if name == "catboost":
        rows = rows.fillna(dict.fromkeys(CATEGORIES, "unknown"))
        settings = {"iterations": 4, "depth": 3, "one_hot_max_size": 9, "thread_count": 1}
        source = library("catboost").CatBoostClassifier(allow_writing_files=False, **settings)
        source.fit(rows, targets["multiclass"], cat_features=CATEGORIES, silent=True)
        return treespec.import_model(source, data=rows)
    rows = as_categories(rows)
    if name.startswith("xgboost"):
        xgboost = library("xgboost")
        settings = {"n_estimators": 5, "max_depth": 3, "enable_categorical": True, "n_jobs": 1}
        if name == "xgboost":
            source = xgboost.XGBClassifier(**settings).fit(rows, codes["binary"])
        else:
            source = xgboost.XGBRegressor(objective="reg:gamma", missing=0, **settings)
            source.fit(rows, targets["regression"])
        return treespec.import_model(source, **xgboost_levels(rows))
    source = library("lightgbm").LGBMClassifier(
        n_estimators=3, num_leaves=8, zero_as_missing="zero" in name, n_jobs=1, verbose=-1
    )
    return treespec.import_model(
        source.fit(rows, targets["binary" if "zero" in name else "multiclass"])
    )


@cache
def wrapped(name):
    """One of ``WRAPPED``, fitted, and its rows."""
    from sklearn import calibration, compose, ensemble, model_selection, pipeline, preprocessing

    rows, targets = applicants(gaps=False)
    rows, small = rows[NUMBERS], {"n_estimators": 3, "random_state": 0}
    forest = ensemble.RandomForestClassifier(max_depth=3, **small)
    boosting = ensemble.GradientBoostingClassifier(max_depth=2, **small)
    steps = compose.make_column_transformer(
        (preprocessing.PowerTransformer("box-cox"), ["age"]),
        (preprocessing.FunctionTransformer(lambda x: -np.sqrt(x)), ["income", "debts"]),
    )
    bins = preprocessing.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform")
    alone = {"cv": 2, "ensemble": False}
    source = {
        "probed steps": pipeline.make_pipeline(steps, forest),
        "one-hot bins": pipeline.make_pipeline(bins, boosting),
        "forest threshold": model_selection.FixedThresholdClassifier(forest, threshold=0.3),
        "isotonic": calibration.CalibratedClassifierCV(forest, method="isotonic", **alone),
        "sigmoid": calibration.CalibratedClassifierCV(boosting, **alone),
        "logged target": compose.TransformedTargetRegressor(
            ensemble.RandomForestRegressor(max_depth=3, **small),
            func=np.log1p,
            inverse_func=np.expm1,
        ),
        "adaboost": ensemble.AdaBoostClassifier(**small),
        "bagging": ensemble.BaggingClassifier(max_samples=12, max_features=2, **small),
    }[name]
    task = {"logged target": "regression", "adaboost": "multiclass"}.get(name, "binary")
    return source.fit(rows, targets[task]), rows


def _scikit_learn(name, rows, targets):
    from sklearn import compose, ensemble, pipeline, preprocessing, tree

    single = tree.DecisionTreeClassifier(max_depth=4, random_state=0)
    if name == "sklearn pipeline":
        encoder = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        columns = compose.make_column_transformer(
            (encoder, CATEGORIES), (preprocessing.StandardScaler(), NUMBERS)
        )
        return pipeline.make_pipeline(columns, single).fit(rows, targets["binary"])
    if name == "sklearn histograms":
        source = ensemble.HistGradientBoostingRegressor("poisson", max_iter=3, max_leaf_nodes=6)
        return source.fit(as_categories(rows), targets["regression"])
    if name == "sklearn boosting":
        source = ensemble.GradientBoostingClassifier(n_estimators=5, random_state=0)
        return source.fit(rows[NUMBERS].fillna(0), targets["binary"])
    forest = ensemble.RandomForestClassifier(4, max_depth=4, random_state=0)
    return (forest if name == "sklearn forest" else single).fit(
        rows[NUMBERS], targets["multiclass"]
    )
