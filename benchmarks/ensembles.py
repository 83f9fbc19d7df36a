"""Nine ensembles of 100 trees: three libraries' defaults, each trained on three real tables."""

from typing import Any, NamedTuple

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import treespec
from benchmarks.sources import estimator
from benchmarks.timing import PUBLIC_DATA

TABLES = ["adult", "Telco", "credit-g"]
LIBRARIES = ["XGBoost", "LightGBM", "forest"]
_ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education-num", "marital-status", "occupation"),
    *("relationship", "race", "sex", "capital-gain", "capital-loss", "hours-per-week", "country"),
    "income",
]


class Ensemble(NamedTuple):
    """``source`` is the library's own model, and ``model`` its import. The classes are 0 and 1."""

    name: str
    source: Any
    model: treespec.Model
    train: pd.DataFrame
    test: pd.DataFrame


def read(table):
    """``(features, target)``: categories in pandas' own dtype, and 1 for the rarer class."""
    if table == "adult":
        path = PUBLIC_DATA / "tables" / "adult.data"
        frame = pd.read_csv(path, names=_ADULT_COLUMNS, skipinitialspace=True, na_values="?")
    elif table == "Telco":
        path = PUBLIC_DATA / "tables" / "Telco-Customer-Churn.csv"
        frame = pd.read_csv(path, na_values=" ").drop(columns="customerID")
    else:
        frame = pd.read_csv(PUBLIC_DATA / "uci" / "credit-g.csv", keep_default_na=False)
    X, labels = frame.iloc[:, :-1], frame.iloc[:, -1]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    return X, (labels == labels.value_counts().idxmin()).astype(int)


def trained(table, library, *, numbers_only=False, seed=0):
    """One of the nine, trained on three quarters of the table. ``seed`` picks those rows.

    The boosters take categories as they are, and the forest, of depth 8, through an encoder. With
    ``numbers_only``, for tools that know no other input, categories are codes and nothing is
    missing.
    """
    X, y = read(table)
    categories = list(X.select_dtypes("category"))
    if numbers_only:
        X = X.assign(**{name: X[name].cat.codes for name in categories}).fillna(0).astype(float)
    train, test, labels, _ = train_test_split(X, y, random_state=seed, stratify=y)
    if library != "forest":
        source = estimator(library)
    else:
        source = RandomForestClassifier(max_depth=8, random_state=0)
        if not numbers_only:
            encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
            columns = make_column_transformer(
                (encoder, categories), remainder="passthrough", verbose_feature_names_out=False
            )
            source = make_pipeline(columns, source)
    source.fit(train, labels)
    # A LightGBM model does not say which of its columns were categories.
    model = treespec.import_model(source, data=train if library == "LightGBM" else None)
    return Ensemble(f"{library}, {table}", source, model, train, test)


def all_trained(**options):
    return (trained(table, library, **options) for table in TABLES for library in LIBRARIES)
