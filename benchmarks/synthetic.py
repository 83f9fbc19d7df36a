"""Seeded tables of 20 columns, half of which carry a noisy signal."""

import numpy as np
import pandas as pd

KINDS = [
    "continuous",
    "few-valued",
    "categorical",
    "with missing values",
    "multiclass",
    "regression",
]
# Like measurements that were rounded: skewed columns of 100 to 1,000 values, and five classes.
ROUNDED = "rounded"


def make_table(kind, n_rows, seed=1):
    """``(features, target)``. Categorical columns have 3 to 22 values, in pandas' own dtype."""
    rng = np.random.default_rng(seed)
    columns, signal = {}, rng.normal(size=n_rows) * 0.7
    previous = np.zeros(n_rows)
    for position in range(20):
        if kind == "categorical":
            codes = rng.integers(position + 3, size=n_rows)
            cells = pd.Categorical.from_codes(codes, [f"v{code}" for code in range(position + 3)])
            effect = rng.normal(size=position + 3)[codes]
        elif kind == "few-valued":
            cells = rng.integers(position + 2, size=n_rows)
            effect = (cells - cells.mean()) / cells.std()
        elif kind == ROUNDED:
            n_values = round(100 * 10 ** (position / 19))
            cells = np.floor(rng.beta(1.2, 3, size=n_rows) * n_values) / 10
            effect = (cells - cells.mean()) / cells.std()
        else:
            effect = rng.normal(size=n_rows)
            cells = effect.copy()
            if kind == "with missing values":
                cells[rng.random(n_rows) < 0.1] = np.nan
        if position % 2 == 0:
            signal += (effect + 0.5 * effect * previous) * 0.85 ** (position / 2)
            previous = effect
        columns[f"c{position}"] = cells
    if kind != "regression":
        n_classes = {"multiclass": 7, ROUNDED: 5}.get(kind, 2)
        signal = np.quantile(signal, np.arange(1, n_classes) / n_classes).searchsorted(signal)
    return pd.DataFrame(columns), pd.Series(signal, name="y")
