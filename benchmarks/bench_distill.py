"""Held-out AUC of a distilled 16-leaf tree, beside scikit-learn's 16-leaf tree on the labels."""

import time

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import treespec
from benchmarks import public_tables
from benchmarks.sources import estimator
from benchmarks.timing import duration, print_table

TEACHERS = ["LightGBM", "XGBoost"]
LEAVES = 16


def scores(name):
    """Means over the folds: each model's AUC, the fidelities, and the seconds to distill."""
    X, y = public_tables.read(name)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    X.columns = [f"x{position}" for position in range(X.shape[1])]
    one_hot, y = pd.get_dummies(X), (y == y.iloc[0]).to_numpy(int)
    found = []
    for train, test in public_tables.folds(y, n_folds=3):
        row = {}
        for criterion in ("gini", "entropy"):
            peer = DecisionTreeClassifier(
                criterion=criterion, max_leaf_nodes=LEAVES, random_state=0
            )
            peer.fit(one_hot.iloc[train], y[train])
            row[criterion] = roc_auc_score(y[test], peer.predict_proba(one_hot.iloc[test])[:, 1])
        for library in TEACHERS:
            source = estimator(library).fit(X.iloc[train], y[train])
            teacher = treespec.import_model(source, data=X.iloc[train])
            start = time.perf_counter()
            tree = treespec.distill(teacher, X.iloc[train], max_leaves=LEAVES)
            row[f"{library} seconds"] = time.perf_counter() - start
            row[library] = roc_auc_score(y[test], tree.predict_proba(X.iloc[test])[:, 1])
            row[f"{library} claimed"] = tree.training["fidelity"]["same_class"]
            agrees = tree.predict(X.iloc[test]) == source.predict(X.iloc[test])
            row[f"{library} found"] = np.mean(agrees)
        found.append(row)
    return pd.DataFrame(found).mean()


def rows():
    def cells(name, own):
        figures = [*("gini", "entropy"), *TEACHERS, "LightGBM claimed", "LightGBM found"]
        return name, *(f"{own[key]:.3f}" for key in figures), duration(own["LightGBM seconds"])

    by_table = []
    for name in public_tables.TWO_CLASS:
        by_table.append(scores(name))
        yield cells(name, by_table[-1])
    yield cells("Mean", pd.DataFrame(by_table).mean())


def main():
    header = ["Table", "scikit-learn, Gini", "scikit-learn, entropy"]
    header += [f"Distilled from {library}" for library in TEACHERS]
    header += ["Same class: reported", "on the test rows", "Time"]
    print_table("AUC of 16 leaves, by 3-fold cross-validation", header, rows())
