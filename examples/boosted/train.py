"""Write the files beside this script, which docs/guides/boosted-model.md uses.

Three LightGBM models predict which made-up loans default. Another version of LightGBM may give
other trees, and the guide's output would then change.
"""

from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

FOLDER = Path(__file__).parent
FEATURES = ["income", "debt", "late_payments", "housing"]


def loans(n_rows, seed):
    rng = np.random.default_rng(seed)
    income = rng.lognormal(10.7, 0.45, n_rows).round(-3).astype(int)
    debt = (income * rng.beta(2, 4, n_rows)).round(-3).astype(int)
    late_payments = rng.poisson(0.6, n_rows)
    housing = rng.choice(["family", "own", "rent"], n_rows, p=[0.1, 0.45, 0.45])
    log_odds = -3.9 + 5 * debt / income + 0.9 * late_payments + 0.6 * (housing == "rent")
    default = np.where(log_odds + rng.logistic(size=n_rows) > 0, "yes", "no")
    columns = [income, debt, late_payments, pd.Categorical(housing), default]
    return pd.DataFrame(dict(zip([*FEATURES, "default"], columns, strict=True)))


def train(name, table, **settings):
    model = lightgbm.LGBMClassifier(n_estimators=20, num_leaves=6, learning_rate=0.3, verbose=-1)
    model.set_params(**settings).fit(table[FEATURES], table["default"])
    model.booster_.save_model(FOLDER / name)


first_year = loans(2000, seed=1)
both_years = pd.concat([first_year, loans(2000, seed=2)])
train("first.txt", first_year, monotone_constraints=[-1, 1, 1, 0])
train("retrained.txt", both_years)
train("mended.txt", both_years, monotone_constraints=[-1, 1, 1, 0])
loans(500, seed=3).to_csv(FOLDER / "holdout.csv", index=False, lineterminator="\n")
