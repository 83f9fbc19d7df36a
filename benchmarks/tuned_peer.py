"""scikit-learn's tree, with its size tuned by an inner 5-fold search. It gets one-hot input."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from benchmarks.public_tables import folds

SIZES = [2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128]
# Leaves of ten rows or more give the better probabilities.
LEAF_ROWS = {"brier": 10, "accuracy": 1}


def one_hot(X):
    return pd.get_dummies(X).to_numpy(np.float32)


def tuned_tree(X, y, metric):
    """The tree with the best ``max_leaf_nodes``. ``X`` is an array, and ``y`` class numbers."""
    tree = DecisionTreeClassifier(min_samples_leaf=LEAF_ROWS[metric], random_state=0)
    losses = np.zeros(len(SIZES))
    for train, test in folds(y):
        tree.set_params(max_leaf_nodes=max(SIZES)).fit(X[train], y[train])
        paths, is_true = tree.decision_path(X[test]), y[test, None] == tree.classes_
        for position, size in enumerate(SIZES):
            # Growth is best first, so each smaller tree is the first nodes of the largest.
            nodes = np.where(paths.indices < 2 * size - 1, paths.indices, 0)
            probabilities = tree.tree_.value[np.maximum.reduceat(nodes, paths.indptr[:-1]), 0]
            if metric == "brier":
                losses[position] += ((probabilities - is_true) ** 2).sum()
            else:
                losses[position] += (tree.classes_[probabilities.argmax(axis=1)] != y[test]).sum()
    return tree.set_params(max_leaf_nodes=SIZES[losses.argmin()]).fit(X, y)
