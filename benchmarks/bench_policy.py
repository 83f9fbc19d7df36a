"""Trees that keep a monotone policy, beside scikit-learn's ``monotonic_cst``: AUC and time."""

import logging
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import treespec
from benchmarks import public_tables
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio

SIZES = (8, 32)
# The numeric columns that follow the target most closely are made monotone.
N_MONOTONE = 5
LEAF_ROWS = 10
# The sizes among which scikit-learn chooses. It grows a tree for each, in every fold.
GRID = (4, 8, 16, 32, 64, 128)
N_FOLDS = 10  # As many as fit takes, for up to 10,000 rows.
# On a table of up to this many rows, the luck of one shuffle can move an AUC by 0.02.
SMALL_TABLE, N_SHUFFLES = 5000, 4


def as_numbers(X, training):
    """``monotonic_cst`` takes neither text nor missing values, so both trees get this table."""
    numbers = X.select_dtypes("number")
    filled = numbers.fillna(numbers.iloc[training].median())
    others = X.drop(columns=numbers.columns)
    parts = [filled, pd.get_dummies(others)] if len(others.columns) else [filled]
    table = pd.concat(parts, axis="columns").astype(float)
    names = [f"x{at}" for at in range(table.shape[1])]
    return table.set_axis(names, axis="columns"), filled.shape[1]


def directions(X, y, n_numbers):
    """For each column 1, -1 or 0, as ``monotonic_cst`` has them."""
    numbers = X.iloc[:, :n_numbers]
    correlations = numbers.loc[:, numbers.nunique() > 2].rank().corrwith(y)
    chosen = correlations[correlations.abs().nlargest(N_MONOTONE).index]
    return np.sign(chosen).reindex(X.columns, fill_value=0).astype(int)


def statements(signs):
    return [
        f"probability of 1 never {'falls' if sign > 0 else 'rises'} as {name} rises"
        for name, sign in signs.items()
        if sign
    ]


def peer_tree(signs, n_leaves, criterion):
    return DecisionTreeClassifier(
        criterion=criterion,
        max_leaf_nodes=max(n_leaves, 2),
        min_samples_leaf=LEAF_ROWS,
        monotonic_cst=signs.to_numpy(),
        random_state=0,
    )


def peer(X, y, signs, n_leaves, criterion):
    return peer_tree(signs, n_leaves, criterion).fit(X, y)


def tuned_peer(X, y, signs):
    grid = {"max_leaf_nodes": GRID}
    search = GridSearchCV(peer_tree(signs, 2, "gini"), grid, scoring="neg_brier_score", cv=N_FOLDS)
    return search.fit(X, y)


def fold_scores(X, y, training, test):
    """For each size and then the default: our leaves and AUC, and scikit-learn's two AUCs."""
    X, n_numbers = as_numbers(X, training)
    known, truth = X.iloc[training], y.iloc[training]
    signs = directions(known, truth, n_numbers)
    fit = partial(treespec.fit, known, truth, policy=statements(signs), keep=X.columns, threads=1)
    sized = {"prune": "none", "criterion": "entropy", "min_samples_leaf": LEAF_ROWS}
    for ours in [*(fit(max_leaves=size, **sized) for size in SIZES), fit()]:
        n_leaves = ours.tree.n_leaves
        peers = [peer(known, truth, signs, n_leaves, name) for name in ("gini", "entropy")]
        scores = [model.predict_proba(X.iloc[test])[:, 1] for model in (ours, *peers)]
        yield n_leaves, *(roc_auc_score(y.iloc[test], score) for score in scores)


def auc_rows(names, n_folds=3):
    def cells(results):
        for n_leaves, ours, gini, entropy in results:
            yield from (f"{n_leaves:.0f}", f"{ours:.3f}", f"{max(gini, entropy):.3f}")

    by_table = []
    for name in names:
        X, labels = public_tables.read(name)
        y = (labels == labels.value_counts().idxmin()).astype(int)
        seeds = range(N_SHUFFLES if len(y) <= SMALL_TABLE else 1)
        folds = public_tables.folds(y, n_folds, seeds)
        means = np.mean([list(fold_scores(X, y, *fold)) for fold in folds], axis=0)
        means[:, 2:] = means[:, 2:].max(axis=1, keepdims=True)
        by_table.append(means)
        yield name, f"{y.mean():.0%}", *cells(means)
    yield "**mean**", "", *cells(np.mean(by_table, axis=0))


def timed_tables(synthetic, public):
    """Each table's name, features, target and monotone directions."""
    for kind, n_rows in synthetic:
        X, y = make_table(kind, n_rows)
        yield f"{kind}, {n_rows:,} rows", X, y, directions(X, y, X.shape[1])
    for name in public:
        X, labels = public_tables.read(name)
        y = (labels == labels.value_counts().idxmin()).astype(int)
        X, n_numbers = as_numbers(X, np.arange(len(X)))
        yield f"{name}, {len(X):,} rows", X, y, directions(X, y, n_numbers)


def compared(taken):
    return duration(taken["ours"]), duration(taken["peer"]), ratio(taken["peer"], taken["ours"])


def sized_time_rows():
    synthetic = ("continuous", 10_000), ("continuous", 200_000), ("few-valued", 200_000)
    sized = {"max_leaves": 64, "prune": "none", "min_samples_leaf": LEAF_ROWS, "threads": 1}
    for name, X, y, signs in timed_tables(synthetic, ["bank"]):
        jobs = {
            "ours": partial(treespec.fit, X, y, policy=statements(signs), **sized),
            "peer": partial(peer, X, y, signs, 64, "gini"),
        }
        yield name, *compared(race(jobs, rounds=3, budget=1.5))


def default_time_rows():
    synthetic = ("continuous", 10_000), ("few-valued", 10_000)
    for name, X, y, signs in timed_tables(synthetic, ["credit-g", "bank", "Telco"]):
        fit = partial(treespec.fit, X, y, threads=1)
        jobs = {
            "ours": partial(fit, policy=statements(signs)),
            "peer": partial(tuned_peer, X, y, signs),
            "free": fit,
        }
        taken = race(jobs, rounds=2, budget=1.5)
        yield name, *compared(taken), duration(taken["free"])


def main():
    logging.getLogger("treespec").setLevel(logging.ERROR)
    sizes = [*(f"max_leaves={size}" for size in SIZES), "default"]
    header = [word for size in sizes for word in (f"{size}: leaves", "AUC", "scikit-learn")]
    print_table(
        f"Held-out AUC with {N_MONOTONE} monotone columns. scikit-learn has as many leaves, and "
        "its better criterion",
        ["table", "positives", *header],
        auc_rows(public_tables.TWO_CLASS),
    )
    print_table(
        f"Time to fit 64 leaves with {N_MONOTONE} monotone columns, on one thread",
        ["table", "treespec", "scikit-learn", "ratio"],
        sized_time_rows(),
    )
    print_table(
        f"The same with the size chosen by {N_FOLDS} folds. scikit-learn tries {len(GRID)} sizes",
        ["table", "treespec", "GridSearchCV", "ratio", "treespec with no policy"],
        default_time_rows(),
    )


if __name__ == "__main__":
    main()
