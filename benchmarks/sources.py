"""Made-up rows, and the models that other libraries train on them."""

import numpy as np
import pandas as pd


def made_up(count, seed=0, mixed=False):
    """20 columns and a noisy yes-or-no target. ``mixed`` adds gaps and makes 4 categories."""
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(count, 20))
    signal = cells @ np.linspace(1, 0, 20) + 2 * cells[:, 0] * cells[:, 1] + np.sin(3 * cells[:, 2])
    target = (signal + rng.normal(size=count) > 0).astype(int)
    rows = pd.DataFrame(cells, columns=[f"column_{number}" for number in range(20)])
    if mixed:
        rows = rows.mask(rng.random(rows.shape) < 0.05)
        for name in rows.columns[3:19:4]:
            levels = [f"level {number * 5 % 12}" for number in range(12)]
            rows[name] = pd.cut(rows[name], np.linspace(-3, 3, 13), labels=levels, ordered=False)
    return rows, target


def estimator(name, trees=100, threads=1):
    """An unfitted model, with its library's default settings where nothing else is said."""
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=trees, enable_categorical=True, n_jobs=threads)
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_estimators=trees, n_jobs=threads, verbose=-1)
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    if name == "scikit-learn tree":
        return DecisionTreeClassifier(max_depth=12, random_state=0)
    return RandomForestClassifier(trees, max_depth=10, n_jobs=threads, random_state=0)
