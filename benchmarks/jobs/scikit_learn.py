"""Importing scikit-learn's models from a pickle. The command's time includes loading the library
and writing the spec."""

from functools import partial

import joblib
import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import treespec
from benchmarks.jobs import Job, inputs

CATEGORIES = ["grade", "region", "housing", "channel"]


def importing(make_source, n_trees, with_categories=True, with_data=False):
    table = inputs.accounts(5000)
    rows = table.drop(columns=["bad"] if with_categories else ["bad", *CATEGORIES])
    source = make_source(n_trees).fit(rows, table["bad"])
    joblib.dump(source, "model.joblib")
    words = "import model.joblib --trust-pickle -o model.yaml"
    if with_data:
        rows.to_csv("rows.csv", index=False)
        words += " --data rows.csv"
    return words, partial(treespec.import_model, source, data=rows if with_data else None)


def forest(n_trees):
    return RandomForestClassifier(n_trees, random_state=0)


def calibrated_boosting(n_trees):
    boosting = HistGradientBoostingClassifier(max_iter=n_trees, early_stopping=False)
    return CalibratedClassifierCV(boosting, cv=2, ensemble=False)


def pipeline(number_steps, n_trees):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((encoder, CATEGORIES), remainder=make_pipeline(*number_steps))
    return make_pipeline(columns, forest(n_trees))


scaled = partial(pipeline, [SimpleImputer(), StandardScaler()])
logged = partial(pipeline, [FunctionTransformer(np.log1p), SimpleImputer()])
on_numbers = partial(importing, with_categories=False)

JOBS = [
    Job("`import` a random forest", "trees", 2, 30, partial(on_numbers, forest)),
    Job("`import` calibrated boosting", "trees", 5, 50, partial(on_numbers, calibrated_boosting)),
    Job("`import` a one-hot, scaled forest", "trees", 2, 10, partial(importing, scaled)),
    Job(
        "`import --data`, probing a logarithm",
        "trees",
        2,
        10,
        partial(importing, logged, with_data=True),
    ),
]
