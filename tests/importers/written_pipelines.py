"""Pipelines as people write them, on a made-up table of customers."""

import numpy as np
import pandas as pd
from sklearn import preprocessing as pre
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeRegressor

from tests.support.paths import library

NUMBERS, WORDS = ["age", "income", "balance"], ["housing", "job"]
GRADES = {"low": 0, "medium": 1, "high": 2, "top": 3}


def customers(count=400):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "age": rng.integers(18, 80, count),
            "income": rng.lognormal(10.5, 0.6, count).round(2),
            "balance": (rng.normal(300, 900, count) * (rng.random(count) > 0.2)).round(),
            "housing": rng.choice(["free", "own", "rent"], count),
            "job": rng.choice([*"abcdef", "rare"], count, p=[0.16] * 6 + [0.04]),
            "grade": rng.choice(list(GRADES), count),
            "branch": rng.choice([10, 20, 30, 45], count),
            "member": rng.random(count) < 0.4,
        }
    )
    worth = np.log(rows.income) + rows.age / 40 + np.tanh(rows.balance / 500) + rows.member
    worth += rows.grade.map(GRADES) / 2 + rows.housing.eq("own") - rows.job.isin([*"ad"])
    worth += rng.normal(0, 0.2, count) + rows.branch.eq(20) + rows.balance.eq(0)
    rows.loc[rng.random(count) < 0.08, "income"] = np.nan
    rows.loc[rng.random(count) < 0.08, "job"] = np.nan
    return rows, (worth - 8).to_numpy()


ESTIMATORS = {
    "tree": lambda: DecisionTreeRegressor(max_depth=6, random_state=0),
    "forest": lambda: RandomForestRegressor(3, max_depth=5, random_state=0),
    "histograms": lambda: HistGradientBoostingRegressor(max_iter=4, min_samples_leaf=5),
    "xgboost": lambda: library("xgboost").XGBRegressor(
        n_estimators=5, max_depth=4, n_jobs=1, enable_categorical=True
    ),
    "lightgbm": lambda: library("lightgbm").LGBMRegressor(
        n_estimators=4, min_child_samples=5, min_data_per_group=5, n_jobs=1, verbose=-1
    ),
}


class Winsorizer(BaseEstimator, TransformerMixin):
    def fit(self, rows, target=None):
        self.limits_ = np.nanpercentile(rows, [5, 95], axis=0)
        return self

    def transform(self, rows):
        return np.clip(np.asarray(rows, float), *self.limits_)


class FrequencyEncoder(BaseEstimator, TransformerMixin):
    """Writes into the rows that it is given."""

    def fit(self, rows, target=None):
        self.counts_ = {name: rows[name].value_counts() for name in [*WORDS, "grade"]}
        return self

    def transform(self, rows):
        for name, counts in self.counts_.items():
            rows[name] = rows[name].map(counts).fillna(0)
        return rows


class Select(BaseEstimator, TransformerMixin):
    def __init__(self, names):
        self.names = names

    def fit(self, rows, target=None):
        self.is_fitted_ = True
        return self

    def transform(self, rows):
        return rows[self.names]


def tidy(rows):
    rows = rows.drop(columns="housing").rename(columns=str.upper)
    rows["INCOME"] = np.log(rows.INCOME.fillna(30000))
    rows["NO_BALANCE"] = (rows.BALANCE == 0).astype(int)
    rows["GRADE"] = rows.GRADE.map(GRADES)
    rows["JOB"] = rows.JOB.isin(["a", "d"]).astype(int)
    return rows


def age_bands(rows):
    labels = ["young", "adult", "middle", "senior"]
    return pd.cut(rows.age, [0, 25, 40, 60, 120], labels=labels).to_frame()


def dummies(rows):
    names = [*NUMBERS, "housing_own", "housing_rent", "job_a", "job_d"]
    return pd.get_dummies(rows[NUMBERS + WORDS]).reindex(columns=names, fill_value=0).astype(float)


def one_hot(**options):
    return pre.OneHotEncoder(handle_unknown="ignore", **options)


def bins(**options):
    return pre.KBinsDiscretizer(**{"n_bins": 5, "strategy": "uniform", **options})


def on(names, *steps):
    """The steps on some columns, beside the other numbers and one-hot words."""
    words = [name for name in WORDS if name not in names]
    numbers = [name for name in NUMBERS if name not in names]
    parts = [("chosen", make_pipeline(*steps), names), ("numbers", "passthrough", numbers)]
    return [ColumnTransformer([*parts, ("words", one_hot(sparse_output=False), words)])]


def function(code, **options):
    return FunctionTransformer(code, **options)


def encoder(name, **options):
    kind = getattr(library("category_encoders"), name)
    return [kind(cols=[*WORDS, "grade", "branch"], **options)]


def feature_engine(module, name, **options):
    return getattr(library(f"feature_engine.{module}"), name)(**options)


def engineered(*steps):
    filling = feature_engine("imputation", "CategoricalImputer", variables=["job"])
    return [filling, feature_engine("imputation", "MeanMedianImputer"), *steps]


def ordinal_words():
    return feature_engine("encoding", "OrdinalEncoder", unseen="encode")


# Each makes the steps before the estimator.
STEPS = {
    "log1p": lambda: on(["age", "income"], function(np.log1p)),
    "log of negative numbers": lambda: on(["balance"], function(lambda x: np.log(x + 0.5))),
    "square root": lambda: on(["income", "balance"], function(np.sqrt)),
    "signed log": lambda: on(NUMBERS, function(lambda x: np.sign(x) * np.log1p(np.abs(x)))),
    "clip": lambda: on(["balance"], function(np.clip, kw_args={"a_min": -500, "a_max": 900})),
    "negative": lambda: on(NUMBERS, function(np.negative)),
    "reciprocal": lambda: on(["age", "income"], function(lambda x: 1 / x)),
    "decades": lambda: on(["age"], function(lambda x: x // 10)),
    "float32": lambda: on(NUMBERS, function(lambda x: x.astype("float32")), pre.StandardScaler()),
    "yeo-johnson": lambda: on(NUMBERS, pre.PowerTransformer()),
    "box-cox": lambda: on(["age", "income"], pre.PowerTransformer("box-cox")),
    "quantiles": lambda: on(NUMBERS, pre.QuantileTransformer(n_quantiles=50)),
    "normal quantiles": lambda: on(
        NUMBERS, pre.QuantileTransformer(n_quantiles=50, output_distribution="normal")
    ),
    "binarizer": lambda: on(["balance"], pre.Binarizer(threshold=100.1)),
    "ordinal bins": lambda: on(["age", "balance"], bins(encode="ordinal")),
    "one-hot bins": lambda: on(["age", "balance"], bins(encode="onehot-dense")),
    "impute, log, scale, bin": lambda: on(
        ["age", "income"],
        SimpleImputer(strategy="median", add_indicator=True),
        function(np.log1p),
        pre.StandardScaler(),
        bins(encode="ordinal", n_bins=8),
    ),
    "log, impute, scale": lambda: on(
        NUMBERS[:2], function(np.log1p), SimpleImputer(), pre.RobustScaler()
    ),
    "zero is missing": lambda: on(
        ["balance"], function(lambda x: x.replace(0, np.nan)), SimpleImputer()
    ),
    "infinity is missing": lambda: on(
        NUMBERS, function(lambda x: x.replace([np.inf, -np.inf], np.nan))
    ),
    "own class on arrays": lambda: on(NUMBERS, Winsorizer(), pre.MinMaxScaler()),
    "own class that mutates": lambda: [FrequencyEncoder()],
    "whole frame": lambda: [function(tidy)],
    "pd.cut, one-hot": lambda: on(["age"], function(age_bands), one_hot(sparse_output=False)),
    "mapping": lambda: on(["grade"], function(lambda x: x.grade.map(GRADES).to_frame())),
    "fixed dummies": lambda: [function(dummies)],
    "union": lambda: [
        Select(NUMBERS),
        make_union(SimpleImputer(), MissingIndicator(), function(np.arcsinh)),
    ],
    "union of selections": lambda: [
        make_union(
            make_pipeline(Select(NUMBERS), SimpleImputer(), pre.MaxAbsScaler()),
            make_pipeline(Select([*WORDS, "branch"]), one_hot(sparse_output=False)),
        ).set_params(transformer_weights={"pipeline-1": 2.5})
    ],
    "number and category": lambda: [
        make_column_transformer((one_hot(), ["branch"]), ("passthrough", ["branch", *NUMBERS]))
    ],
    "pandas output, selector": lambda: [
        make_column_transformer(
            (
                make_pipeline(SimpleImputer(), pre.PowerTransformer()),
                make_column_selector(dtype_include="number"),
            ),
            (pre.OneHotEncoder(sparse_output=False), [*WORDS, "member"]),
        ).set_output(transform="pandas"),
        SelectKBest(f_regression, k=8),
    ],
    "ce target": lambda: encoder("TargetEncoder"),
    "ce ordinal": lambda: encoder("OrdinalEncoder"),
    "ce one-hot": lambda: encoder("OneHotEncoder", use_cat_names=True),
    "ce binary": lambda: encoder("BinaryEncoder"),
    "ce count": lambda: encoder("CountEncoder"),
    "ce catboost": lambda: encoder("CatBoostEncoder"),
    "ce leave-one-out, scale": lambda: [*encoder("LeaveOneOutEncoder"), pre.StandardScaler()],
    "ce strict": lambda: encoder("MEstimateEncoder", handle_unknown="error"),
    "fe rare, mean": lambda: engineered(
        feature_engine("encoding", "RareLabelEncoder", n_categories=2),
        feature_engine("encoding", "MeanEncoder"),
    ),
    "fe winsorize, log": lambda: engineered(
        feature_engine("outliers", "Winsorizer", tail="both", fold=1.5, variables=["balance"]),
        feature_engine("transformation", "LogTransformer", variables=["income"]),
        ordinal_words(),
    ),
    "fe bins, encoded": lambda: engineered(
        feature_engine(
            "discretisation", "EqualFrequencyDiscretiser", variables=NUMBERS, return_object=True
        ),
        ordinal_words(),
    ),
}
# These give the estimator pandas categories.
NATIVE_STEPS = {
    "astype": lambda: [
        function(lambda rows: rows.astype(dict.fromkeys([*WORDS, "grade", "branch"], "category")))
    ],
    "pd.cut": lambda: [function(lambda rows: age_bands(rows).join(rows[["income"]]))],
}
