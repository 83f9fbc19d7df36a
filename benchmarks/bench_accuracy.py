"""Held-out accuracy and size: the default tree beside a tuned scikit-learn's, C4.5 beside J48."""

import logging
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.tree import DecisionTreeClassifier

import treespec
from benchmarks.timing import PUBLIC_DATA, print_table

# Weka 3.6.14's J48 with its defaults: 10-fold accuracy, as published with the tables.
J48 = {
    **{"iris": 96.0, "vote": 96.3, "soybean": 91.5, "credit-g": 70.5, "breast-cancer": 75.5},
    **{"diabetes": 73.8, "glass": 66.8, "hypothyroid": 99.6, "ionosphere": 91.5},
    **{"mushroom": 100.0, "car": 92.4},
}
OTHERS = {
    "titanic-train.csv": ("Survived", {}, ["PassengerId", "Name", "Ticket", "Cabin"]),
    "Telco-Customer-Churn.csv": ("Churn", {"na_values": " "}, ["customerID"]),
    "bank.csv": ("y", {"sep": ";"}, []),
    "winequality-red.csv": ("quality", {"sep": ";"}, []),
    "high_diamond_ranked_10min.csv": ("blueWins", {}, ["gameId"]),
    "adult.data": (14, {"header": None, "skipinitialspace": True, "na_values": "?"}, []),
}


def read(name):
    if name in J48:
        frame = pd.read_csv(
            PUBLIC_DATA / "uci" / f"{name}.csv",
            keep_default_na=False,
            na_values=[""],
            dtype={"deg-malig": "category"},
        )
        return frame.iloc[:, :-1], frame.iloc[:, -1]
    target, options, identifiers = OTHERS[name]
    frame = pd.read_csv(PUBLIC_DATA / "tables" / name, **options).drop(columns=identifiers)
    return frame.drop(columns=target).rename(columns=str), frame[target]


def folds(y, n_folds, seeds):
    for seed in seeds:
        yield from StratifiedKFold(n_folds, shuffle=True, random_state=seed).split(y, y)


def score_ours(X, y, splits, **settings):
    """Mean accuracy in percent, and mean leaves."""
    results = []
    for train, test in splits:
        model = treespec.fit(X.iloc[train], y.iloc[train], **settings)
        results.append(
            (100 * np.mean(model.predict(X.iloc[test]) == y.iloc[test]), model.tree.n_leaves)
        )
    return np.mean(results, axis=0)


def score_scikit_learn(X, y, splits):
    """One-hot input; ``ccp_alpha`` by 5-fold search over 20 values that span the pruning path."""
    X, y, results = pd.get_dummies(X).to_numpy(np.float32), pd.factorize(y, sort=True)[0], []
    for train, test in splits:
        tree = DecisionTreeClassifier(random_state=0)
        path = tree.cost_complexity_pruning_path(X[train], y[train]).ccp_alphas
        alphas = [0, *np.geomspace(path[path > 1e-12].min(), path.max(), 19)]
        inner = StratifiedKFold(5, shuffle=True, random_state=0)
        search = GridSearchCV(tree, {"ccp_alpha": alphas}, cv=inner, n_jobs=-1).fit(
            X[train], y[train]
        )
        results.append(
            (100 * search.score(X[test], y[test]), search.best_estimator_.get_n_leaves())
        )
    return np.mean(results, axis=0)


def default_tree():
    scores = []
    for name in [*J48, *OTHERS]:
        X, y = read(name)
        splits = list(folds(y, 5, range(3 if len(y) < 2000 else 1)))
        scores.append([*score_ours(X, y, splits), *score_scikit_learn(X, y, splits)])
        yield [name.partition(".")[0], *(f"{score:.1f}" for score in scores[-1])]
    means, geometric = np.mean(scores, axis=0), np.exp(np.log(scores).mean(axis=0))
    yield [
        "**mean**",
        f"{means[0]:.2f}",
        f"{geometric[1]:.1f}",
        f"{means[2]:.2f}",
        f"{geometric[3]:.1f}",
    ]


def c45():
    accuracies = []
    for name, published in J48.items():
        X, y = read(name)
        accuracies.append(score_ours(X, y, folds(y, 10, range(5)), algorithm="c4.5")[0])
        yield [name, f"{accuracies[-1]:.1f}", published]
    yield ["**mean**", f"{np.mean(accuracies):.1f}", f"{np.mean(list(J48.values())):.1f}"]


def main():
    if not PUBLIC_DATA.exists():
        print("Skipped: the public tables are not beside the checkout.")
        return
    logging.getLogger("treespec").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "The least populated class")
    print_table("C4.5: 10-fold accuracy, five times over", ["Table", "treespec", "J48"], c45())
    header = ["Table", "Accuracy", "Leaves", "scikit-learn's accuracy", "Its leaves"]
    print_table("The default tree on held-out rows", header, default_tree())
