"""Held-out scores and sizes: the default tree beside scikit-learn's tuned ones and beside pruning
for accuracy, what noise and oversampling cost it, and C4.5 beside J48."""

import logging
import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import treespec
from benchmarks import public_tables
from benchmarks.public_tables import folds
from benchmarks.timing import PUBLIC_DATA, print_table
from benchmarks.tuned_peer import one_hot, tuned_tree

# Weka 3.6.14's J48 with its defaults: 10-fold accuracy, as published with the tables.
J48 = {
    **{"iris": 96.0, "vote": 96.3, "soybean": 91.5, "credit-g": 70.5, "breast-cancer": 75.5},
    **{"diabetes": 73.8, "glass": 66.8, "hypothyroid": 99.6, "ionosphere": 91.5},
    **{"mushroom": 100.0, "car": 92.4},
}
N_ZIP_CODES, OVERSAMPLING = 2000, 10


@cache
def table(name):
    """``(X, y, splits)``: five folds, three times over for a small table."""
    X, y = public_tables.read(name)
    seeds = range(3 if len(y) < 2000 else 1)
    return X, y, folds(y, 5, seeds, stratified=name not in public_tables.REGRESSION)


def with_noise(X):
    codes = np.random.default_rng(0).integers(N_ZIP_CODES, size=len(X))
    return X.assign(zip=[f"z{code}" for code in codes])


def oversampled(y, rows):
    is_rare = y.iloc[rows] == y.value_counts().idxmin()
    return np.repeat(rows, np.where(is_rare, OVERSAMPLING, 1))


@cache
def ours(name, change=None, **settings):
    """Means over the splits: AUC, accuracy in percent, and leaves; or RMSE and leaves."""
    X, y, splits = table(name)
    if change == "noise":
        X, settings = with_noise(X), settings | {"keep": "zip"}  # Or it may pass for an identifier.
    results = []
    for train, test in splits:
        train = oversampled(y, train) if change == "oversampling" else train
        model = treespec.fit(X.iloc[train], y.iloc[train], **settings)
        metrics = treespec.evaluate(model, X.iloc[test], y.iloc[test]).metrics
        if model.classes is None:
            results.append((metrics["rmse"], model.tree.n_leaves))
        else:
            results.append((metrics["auc"], 100 * metrics["accuracy"], model.tree.n_leaves))
    return np.mean(results, axis=0)


def scikit_learn(name):
    """The AUC and leaves of the tree tuned for the Brier score, and the accuracy and leaves of the
    one tuned for accuracy."""
    X, y, splits = table(name)
    X, y, results = one_hot(X), pd.factorize(y, sort=True)[0], []
    for train, test in splits:
        for_brier, for_accuracy = (tuned_tree(X[train], y[train], m) for m in ("brier", "accuracy"))
        auc = roc_auc_score(y[test], for_brier.predict_proba(X[test])[:, 1])
        accuracy = 100 * for_accuracy.score(X[test], y[test])
        results.append((auc, for_brier.get_n_leaves(), accuracy, for_accuracy.get_n_leaves()))
    return np.mean(results, axis=0)


def with_mean(names, score, formats):
    """A table's rows: ``score`` of each name, and then the mean of each column."""
    scores = []
    for name in names:
        scores.append(score(name))
        yield [name, *map(format, scores[-1], formats)]
    yield ["**mean**", *map(format, np.mean(scores, axis=0), formats)]


def two_classes(names, title):
    def score(name):
        positives = 100 * table(name)[1].value_counts(normalize=True).min()
        return [positives, *ours(name), *scikit_learn(name), ours(name, metric="accuracy")[0]]

    header = ["Table", "Positives, %", "AUC", "Accuracy", "Leaves", "Tuned for Brier: AUC"]
    header += ["Leaves", "Tuned for accuracy", "Leaves", 'AUC with `metric="accuracy"`']
    formats = [".1f", ".3f", ".2f", ".1f", ".3f", ".1f", ".2f", ".1f", ".3f"]
    rows = with_mean(names, score, formats)
    print_table(f"{title}: the default tree, and scikit-learn's tuned ones", header, rows)


def guards(names, title):
    def score(name):
        auc = ours(name)[0]
        return [auc, *(ours(name, change)[0] - auc for change in ("noise", "oversampling"))]

    header = ["Table", "AUC", f"With {N_ZIP_CODES:,} random zip codes"]
    header.append(f"With the rare class {OVERSAMPLING} times over")
    rows = with_mean(names, score, [".3f", "+.3f", "+.3f"])
    print_table(f"{title}: what noise and oversampling do to the AUC", header, rows)


def more_classes():
    def score(name):
        return [*ours(name), *ours(name, metric="accuracy")]

    header = [
        "Table",
        "AUC",
        "Accuracy",
        "Leaves",
        '`metric="accuracy"`: AUC',
        "Accuracy",
        "Leaves",
    ]
    rows = with_mean(public_tables.MULTICLASS, score, [".3f", ".2f", ".1f"] * 2)
    print_table("More classes", header, rows)


def regression():
    rows = ([name, *map(format, ours(name), [".4g", ".1f"])] for name in public_tables.REGRESSION)
    print_table("Regression", ["Table", "RMSE", "Leaves"], rows)


def c45():
    def score(name):
        X, y = public_tables.read(name)
        accuracies = []
        for train, test in folds(y, 10, range(5)):
            model = treespec.fit(X.iloc[train], y.iloc[train], algorithm="c4.5")
            accuracies.append(np.mean(model.predict(X.iloc[test]) == y.iloc[test]))
        return [100 * np.mean(accuracies), J48[name]]

    rows = with_mean(J48, score, [".1f", ".1f"])
    print_table("C4.5: 10-fold accuracy, five times over", ["Table", "treespec", "J48"], rows)


def main():
    if not PUBLIC_DATA.exists():
        print("Skipped: the public tables are not beside the checkout.")
        return
    logging.getLogger("treespec").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", "The least populated class")
    for section in (two_classes, guards):
        section(public_tables.TWO_CLASS, "Two classes")
        section(public_tables.SECOND_SET, "Two classes, second set")
    for section in (more_classes, regression, c45):
        section()
