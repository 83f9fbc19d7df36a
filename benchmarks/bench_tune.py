"""``tune`` beside GridSearchCV, on the default grid, five folds and every core."""

from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import treespec
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio
from treespec.learning.tuning import DEFAULT_GRID

SMALL_GRID = {"max_depth": [2, 4, 6, 8], "min_samples_split": [2, 20, 200]}


def compare(kind, n_rows, grid):
    X, y = make_table(kind, n_rows)
    search = GridSearchCV(DecisionTreeClassifier(), dict(grid), cv=5, n_jobs=-1)
    jobs = {"theirs": lambda: search.fit(X, y), "ours": lambda: treespec.tune(X, y, grid=grid)}
    times = race(jobs, rounds=3, budget=5)
    combinations = len(search.cv_results_["params"])
    return [
        f"{n_rows:,}",
        kind,
        combinations,
        *map(duration, times.values()),
        ratio(*times.values()),
    ]


def main():
    compare("continuous", 5000, SMALL_GRID)  # Loads our kernels, and starts their workers.
    cases = [
        ("continuous", 1_000, DEFAULT_GRID),
        ("continuous", 10_000, DEFAULT_GRID),
        ("few-valued", 10_000, DEFAULT_GRID),
        ("continuous", 50_000, SMALL_GRID),
    ]
    header = ["Rows", "Table", "Combinations", "GridSearchCV", "treespec", "Faster"]
    print_table("Searching a grid", header, (compare(*case) for case in cases))
