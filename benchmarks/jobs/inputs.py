"""Generated inputs of any size, which the jobs share. Nothing was tuned to them."""

from functools import cache

import lightgbm
import numpy as np
import pandas as pd

import treespec

REGIONS = [f"R{number:02}" for number in range(40)]
GRADES = list("ABCDEFG")


@cache
def accounts(n_rows, seed=0):
    """A lender's table: skewed amounts, counts, categories, missing values and a rare class."""
    rng = np.random.default_rng([2027, seed])
    table = pd.DataFrame(
        {
            "income": rng.lognormal(10.6, 0.6, n_rows).round(-1),
            "balance": rng.lognormal(8, 1.4, n_rows).round(2),
            "utilisation": rng.beta(1.3, 2.2, n_rows).round(3),
            "age": rng.integers(18, 85, n_rows),
            "months_open": rng.geometric(1 / 60, n_rows),
            "late_payments": rng.poisson(0.4, n_rows),
            "enquiries": rng.poisson(1.5, n_rows),
            "score": rng.normal(690, 55, n_rows).round(),
            "grade": rng.choice(GRADES, n_rows),
            "region": rng.choice(REGIONS, n_rows),
            "housing": rng.choice(["own", "rent", "family"], n_rows, p=[0.5, 0.4, 0.1]),
            "channel": rng.choice(["branch", "web", "broker", "phone"], n_rows),
        }
    )
    log_odds = (
        -5.2
        + 2.5 * table["utilisation"]
        + 0.6 * table["late_payments"]
        - (table["score"] - 690) / 60
        - 0.7 * np.log(table["income"] / 40_000)
        + 0.2 * table["grade"].map(GRADES.index)
        + 0.3 * table["enquiries"] * (table["channel"] == "broker")
        + 0.3 * np.sin(table["region"].map(REGIONS.index))
    )
    table["bad"] = np.where(log_odds + rng.logistic(size=n_rows) > 0, "yes", "no")
    table["income"] = table["income"].mask(rng.random(n_rows) < 0.08)
    return table


@cache
def tree(n_leaves, seed=0):
    """An unpruned tree that predicts ``bad``."""
    rows = accounts(max(2000, 25 * n_leaves), seed)
    return treespec.fit(rows, target="bad", max_leaves=n_leaves, prune="none")


@cache
def booster(n_trees, seed=0):
    """A LightGBM classifier of ``bad``, with 31 leaves in each tree."""
    rows = accounts(20_000, seed)
    categories = dict.fromkeys(["grade", "region", "housing", "channel"], "category")
    features = rows.drop(columns="bad").astype(categories)
    return lightgbm.LGBMClassifier(n_estimators=n_trees, verbose=-1).fit(features, rows["bad"])


@cache
def ensemble(n_trees, seed=0):
    """That booster, imported."""
    return treespec.import_model(booster(n_trees, seed), target="bad", data=accounts(20_000, seed))
