"""Writes the specs of a release, and what it predicts from them.

Run it once for each released format, with that release installed: ``python write.py format-N``.
Files whose names start with ``hand-`` were typed, and only get their predictions here.
"""

import sys
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble, tree

import treespec


def models():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)).round(2), columns=["debt ratio", "年龄"])
    frame["home"] = pd.Categorical(rng.choice(["own", "rent", "no", "a, b"], 300))
    amount = frame["debt ratio"] + (frame["home"] == "own") + rng.normal(size=300) * frame["年龄"]
    two, three = (amount > 0).astype(int), np.digitize(amount, [-0.5, 1])
    numbers = frame.iloc[:, :2].copy()
    frame.loc[::9, "年龄"] = np.nan
    yield "cart", treespec.fit(frame, two, max_depth=3, prune="none")
    yield "cart-weighted", treespec.fit(frame, two, max_depth=2, class_weight="balanced")
    yield "cart-regression", treespec.fit(frame, amount, max_depth=3, prune="none")
    yield "id3", treespec.fit(frame, three, algorithm="id3", max_depth=2, bins=3)
    yield "c45", treespec.fit(frame, two == 1, algorithm="c4.5", max_depth=3)
    few = {"n_estimators": 3, "max_depth": 2, "random_state": 0}
    quiet = {**few, "verbose": -1}
    sources = {
        "tree": tree.DecisionTreeClassifier(max_depth=3, random_state=0).fit(numbers, three),
        "forest": ensemble.RandomForestClassifier(**few).fit(numbers, three),
        "forest-regression": ensemble.RandomForestRegressor(**few).fit(numbers, amount),
        "boosted-exponential": ensemble.GradientBoostingClassifier(loss="exponential", **few).fit(
            numbers, two
        ),
        "boosted-softmax": xgboost.XGBClassifier(enable_categorical=True, **few).fit(frame, three),
        "boosted-vectors": xgboost.XGBClassifier(multi_strategy="multi_output_tree", **few).fit(
            numbers, three
        ),
        "boosted-hinge": xgboost.XGBClassifier(objective="binary:hinge", missing=-999, **few).fit(
            numbers, two
        ),
        "boosted-poisson": lightgbm.LGBMRegressor(objective="poisson", **quiet).fit(frame, three),
        "boosted-sqrt": lightgbm.LGBMRegressor(reg_sqrt=True, **quiet).fit(frame, amount),
        "boosted-one-versus-all": lightgbm.LGBMClassifier(objective="ova", **quiet).fit(
            frame, three
        ),
    }
    for name, source in sources.items():
        yield name, treespec.import_model(source, target="y")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    for name, model in models():
        treespec.save(model, folder / f"{name}.yaml")
    for path in sorted(folder.glob("*.yaml")):
        model = treespec.load(path)
        if path.name.startswith("hand-"):
            path.with_suffix(".saved").write_text(treespec.dumps(model), "utf-8")
        treespec.cases(model, limit=40).to_csv(path.with_suffix(".csv"), index=False)
