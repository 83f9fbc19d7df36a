"""Writes the files in sklearn2pmml/: small pipelines, converted by sklearn2pmml.

They are stored because the converter refuses any scikit-learn that is newer than itself. These
came from sklearn2pmml 0.133.1, scikit-learn 1.9.0, XGBoost 3.2.0, LightGBM 4.7.0 and
category_encoders 2.13.0. To write them again, install such a set beside jpmml-evaluator and run:
python -m tests.importers.make_pmml_files
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn import preprocessing as pre
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from tests.support.jpmml import write_pmml
from tests.support.paths import library

NUMBERS, CATEGORIES = ["income", "age"], ["housing", "region"]
SMALL = {"n_estimators": 3, "max_depth": 3, "random_state": 0}
ESTIMATORS = {
    "tree": lambda kind: getattr(tree, f"DecisionTree{kind}")(max_depth=4, random_state=0),
    "forest": lambda kind: getattr(ensemble, f"RandomForest{kind}")(**SMALL),
    "boosting": lambda kind: getattr(ensemble, f"GradientBoosting{kind}")(**SMALL),
    "histograms": lambda kind: getattr(ensemble, f"HistGradientBoosting{kind}")(
        max_iter=3, max_depth=3
    ),
    "xgboost": lambda kind: getattr(library("xgboost"), f"XGB{kind}")(
        **SMALL, n_jobs=1, enable_categorical=True
    ),
    "lightgbm": lambda kind: getattr(library("lightgbm"), f"LGBM{kind}")(
        **SMALL, n_jobs=1, verbose=-1, min_data_per_group=5, cat_smooth=1
    ),
}
# The estimator, its task, the steps before it, and whether training has missing values.
CASES = [
    ("tree", "binary", "numbers", True),
    ("tree", "multiclass", "domains", True),
    ("tree", "regression", "lenient ordinal", True),
    ("tree", "regression", "infrequent", True),
    ("tree", "regression", "scaler", False),
    ("forest", "binary", "domains and imputers", True),
    ("forest", "multiclass", "one-hot", False),
    ("forest", "regression", "outliers", False),
    ("boosting", "binary", "imputers", True),
    ("boosting", "multiclass", "ordinal", False),
    ("boosting", "regression", "domains", False),
    ("histograms", "binary", "domains and imputers", True),
    ("histograms", "regression", "categories", True),
    ("xgboost", "binary", "categories", True),
    ("xgboost", "binary", "sparse one-hot", False),
    ("xgboost", "multiclass", "numbers", True),
    ("xgboost", "regression", "domains", True),
    ("xgboost", "regression", "imputers", True),
    ("lightgbm", "binary", "numbers", True),
    ("lightgbm", "binary", "lenient one-hot", True),
    ("lightgbm", "multiclass", "categories", True),
    ("lightgbm", "regression", "domains and imputers", True),
    ("lightgbm", "regression", "ordinal", False),
]


def training_rows(task, has_missing):
    rng, count = np.random.default_rng(0), 300
    rows = pd.DataFrame(
        {
            "income": rng.normal(40, 15, count).round(1),
            "age": rng.integers(18, 70, count),
            "housing": rng.choice(["own", "rent", "with family"], count).astype(object),
            "region": rng.choice([1, 2, 5], count),
        }
    )
    score = rows.income / 15 + rows.age / 15 + 2 * (rows.housing == "own") - 2 * (rows.region == 2)
    if has_missing:
        rows.loc[::7, "income"] = np.nan
        rows.loc[::11, "housing"] = np.nan
        score[::7] += 2
    n_classes = {"binary": 2, "multiclass": 3}.get(task)
    target = score if n_classes is None else pd.qcut(score, n_classes, labels=False)
    return rows, target.rename("y")


def _steps(preparation):
    """The steps for the number columns, and those for the categories."""
    domains = library("sklearn2pmml.decoration")
    continuous, categorical = domains.ContinuousDomain, domains.CategoricalDomain
    one_hot = OneHotEncoder(sparse_output=False)
    lenient = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    as_missing = {"invalid_value_treatment": "as_missing"}
    return {
        "one-hot": (["passthrough"], [one_hot]),
        "lenient one-hot": (["passthrough"], [lenient]),
        "sparse one-hot": (["passthrough"], [OneHotEncoder(handle_unknown="ignore")]),
        "infrequent": (["passthrough"], [OneHotEncoder(sparse_output=False, max_categories=2)]),
        "ordinal": (["passthrough"], [OrdinalEncoder()]),
        "lenient ordinal": (
            ["passthrough"],
            [OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)],
        ),
        "scaler": ([StandardScaler()], [one_hot]),
        "domains": ([continuous()], [categorical(), one_hot]),
        "imputers": ([SimpleImputer()], [SimpleImputer(strategy="most_frequent"), lenient]),
        "domains and imputers": (
            [continuous(**as_missing), SimpleImputer(strategy="median")],
            [categorical(**as_missing), SimpleImputer(strategy="most_frequent"), one_hot],
        ),
        "outliers": (
            [continuous(outlier_treatment="as_extreme_values", low_value=25, high_value=50)],
            [categorical(invalid_value_treatment="as_is"), lenient],
        ),
    }[preparation]


def fitted(estimator, task, preparation, has_missing=False):
    rows, target = training_rows(task, has_missing)
    last = ESTIMATORS[estimator]("Regressor" if task == "regression" else "Classifier")
    steps = []
    if preparation == "numbers":
        rows = rows[NUMBERS]
    elif preparation == "categories":
        categorical = library("sklearn2pmml.decoration").CategoricalDomain
        parts = [(name, categorical(dtype="category"), [name]) for name in CATEGORIES]
        columns = ColumnTransformer([*parts, ("numbers", "passthrough", NUMBERS)])
        steps = [("columns", columns.set_output(transform="pandas"))]
    else:
        parts = [
            (name, make_pipeline(*_steps(preparation)[name in CATEGORIES]), [name]) for name in rows
        ]
        is_sparse = preparation.startswith("sparse")
        steps = [("columns", ColumnTransformer(parts, sparse_threshold=float(is_sparse)))]
    pipeline = library("sklearn2pmml.pipeline").PMMLPipeline([*steps, ("model", last)])
    return pipeline.fit(rows, target)


def step_pipelines():
    """Pipelines whose steps become formulas and tables, or whose estimator is wrapped; by name."""
    own, encoders = library("sklearn2pmml.preprocessing"), library("category_encoders")
    selecting = library("sklearn2pmml.ensemble")

    def last(name, kind="Regressor"):
        return ESTIMATORS[name](kind)

    def before(estimator, *steps, on="income", words=None):
        words = words or OneHotEncoder(sparse_output=False)
        other = [name for name in NUMBERS if name != on]
        parts = [("steps", make_pipeline(*steps), [on]), ("other", "passthrough", other)]
        columns = ColumnTransformer([*parts, ("words", words, ["housing"])])
        return [columns, estimator]

    def plain(estimator):
        return before(estimator, "passthrough")

    def function(code):
        return pre.FunctionTransformer(code)

    def bins(encode):
        return pre.KBinsDiscretizer(4, encode=encode, strategy="uniform")

    def calibrated(name, method):
        inner = last(name, "Classifier")
        return plain(CalibratedClassifierCV(inner, method=method, cv=2, ensemble=False))

    def logged(name, func, inverse):
        return plain(TransformedTargetRegressor(last(name), func=func, inverse_func=inverse))

    def first_of(kind, *names):
        tests = ["X[0] < 30", "X[1] > 40 and X[0] < 60", str(True)]
        steps = [(f"part {i}", last(names[i], kind), test) for i, test in enumerate(tests)]
        return plain(getattr(selecting, f"SelectFirst{kind}")(steps))

    def expression(text):
        return before(last("tree"), SimpleImputer(), own.ExpressionTransformer(text))

    cut = own.CutTransformer([-20, 30, 45, 120], labels=["low", "middle", "high"])
    lookup = own.LookupTransformer({"own": 2.0, "rent": 0.5}, default_value=1.0)
    hot = OneHotEncoder(sparse_output=False)
    return {
        "standard-scaler": before(last("xgboost"), StandardScaler(), on="age"),
        "min-max-scaler": before(last("forest"), SimpleImputer(), pre.MinMaxScaler((-1, 3))),
        "robust-scaler": before(last("lightgbm"), pre.RobustScaler(), pre.MaxAbsScaler()),
        "log1p": before(last("tree", "Classifier"), SimpleImputer(), function(np.log1p), on="age"),
        "log-scaled": before(last("histograms"), function(np.log), StandardScaler(), on="age"),
        "square-root": before(last("lightgbm"), function(np.sqrt), on="age"),
        "negative": before(last("boosting"), function(np.negative)),
        "box-cox": before(last("tree"), pre.PowerTransformer("box-cox"), on="age"),
        "yeo-johnson": before(last("forest"), pre.PowerTransformer()),
        "binarizer": before(last("tree"), pre.Binarizer(threshold=41.5)),
        "ordinal-bins": before(last("xgboost"), bins("ordinal")),
        "one-hot-bins": before(last("tree"), bins("onehot-dense")),
        "cut": before(last("forest"), cut, hot),
        "expression": expression("(50 - X[0]) / 4"),
        "clip": expression("numpy.clip(X[0], 20, 55)"),
        "choice": expression("X[0] if X[0] > 30 else 0"),
        "indicator": before(last("tree"), SimpleImputer(add_indicator=True)),
        "union": before(last("tree"), make_union(StandardScaler(), pre.Binarizer(threshold=40))),
        "lookup": before(
            last("tree"),
            StandardScaler(),
            words=make_pipeline(SimpleImputer(strategy="most_frequent"), lookup),
        ),
        "target-encoder": before(last("tree"), "passthrough", words=pre.TargetEncoder()),
        "count-encoder": before(last("tree"), "passthrough", words=encoders.CountEncoder()),
        "poisson-xgboost": plain(last("xgboost").set_params(objective="count:poisson")),
        "poisson-lightgbm": plain(last("lightgbm").set_params(objective="poisson")),
        "poisson-histograms": plain(last("histograms").set_params(loss="poisson")),
        "log-target": logged("forest", np.log, np.exp),
        "log1p-target": logged("xgboost", np.log1p, np.expm1),
        "first-tree": first_of("Classifier", "tree", "tree", "tree"),
        "first-ensemble": first_of("Regressor", "boosting", "tree", "forest"),
        "bagging": plain(ensemble.BaggingClassifier(last("tree", "Classifier"), 3, max_features=3)),
        "adaboost": plain(ensemble.AdaBoostClassifier(n_estimators=4)),
        "sigmoid": calibrated("boosting", "sigmoid"),
        "isotonic": calibrated("forest", "isotonic"),
        "calibrated-xgboost": calibrated("xgboost", "sigmoid"),
    }


def write_step_pipelines(folder):
    folder.mkdir(exist_ok=True)
    for name, steps in step_pipelines().items():
        task = "binary" if is_classifier(steps[-1]) or name == "first-tree" else "regression"
        rows, target = training_rows(task, has_missing=False)
        if name == "indicator":
            rows.loc[target > target.quantile(0.8), "income"] = np.nan
        pipeline = library("sklearn2pmml.pipeline").PMMLPipeline(
            list(zip(["columns", "model"], steps, strict=True))
        )
        write_pmml(pipeline.fit(rows, target + (task == "regression")), folder / f"{name}.pmml")


def main():
    folder = Path(__file__).with_name("sklearn2pmml")
    folder.mkdir(exist_ok=True)
    for estimator, task, preparation, has_missing in CASES:
        pipeline = fitted(estimator, task, preparation, has_missing)
        write_pmml(pipeline, folder / f"{estimator}-{task}-{preparation}.pmml".replace(" ", "-"))
    write_step_pipelines(folder / "steps")


if __name__ == "__main__":
    main()
