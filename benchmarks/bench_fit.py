"""From a DataFrame to a finished tree, beside scikit-learn, XGBoost and LightGBM."""

import subprocess
import sys
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treespec
from benchmarks.synthetic import KINDS, ROUNDED, make_table
from benchmarks.timing import duration, print_table, race, ratio

TABLES = [(n_rows, kind) for n_rows in (1_000, 100_000, 1_000_000) for kind in KINDS]
TABLES.append((150_000, ROUNDED))


def ours(X, y, depth, threads):
    return lambda: treespec.fit(X, y, max_depth=depth, prune="none", threads=threads)


def scikit_learn(kind, X, y, depth):
    tree = (DecisionTreeRegressor if kind == "regression" else DecisionTreeClassifier)(
        max_depth=depth
    )
    return lambda: tree.fit(pd.get_dummies(X) if kind == "categorical" else X, y)


def boosters(kind, X, y, threads):
    """One tree of depth 8 from each. For many classes they would grow a tree for each class, so
    they get the lighter job of one regression tree on the class numbers."""
    is_binary = kind not in ("regression", "multiclass", ROUNDED)
    xgb = {"max_depth": 8, "nthread": threads}
    xgb["objective"] = "binary:logistic" if is_binary else "reg:squarederror"
    lgb = {"max_depth": 8, "num_leaves": 256, "num_threads": threads, "verbose": -1}
    lgb["objective"] = "binary" if is_binary else "regression"

    def matrix():
        return xgboost.QuantileDMatrix(X, y, enable_categorical=True, nthread=threads)

    return {
        "XGBoost": lambda: xgboost.train(xgb, matrix(), 1),
        "LightGBM": lambda: lightgbm.train(lgb, lightgbm.Dataset(X, y), 1),
    }


def against_scikit_learn():
    for n_rows, kind in TABLES:
        X, y = make_table(kind, n_rows)
        row = [f"{n_rows:,}", kind]
        for depth in (8, None):
            jobs = {1: ours(X, y, depth, 1), 2: ours(X, y, depth, 2)}
            jobs["theirs"] = scikit_learn(kind, X, y, depth)
            times = race(jobs, rounds=30 if n_rows <= 1000 else 3, budget=2.5)
            ratios = (ratio(times["theirs"], times[threads]) for threads in (1, 2))
            row += [duration(times[1]), *ratios]
        yield row


def against_boosters():
    for n_rows, kind in TABLES:
        if n_rows < 100_000:
            continue
        X, y = make_table(kind, n_rows)
        row = [f"{n_rows:,}", kind]
        for threads in (1, 2):
            jobs = {"ours": ours(X, y, 8, threads), **boosters(kind, X, y, threads)}
            times = race(jobs, rounds=5, budget=2)
            row += [ratio(times[peer], times["ours"]) for peer in ("XGBoost", "LightGBM")]
        yield row


def default_tree():
    """Ours grows a tree for each fold and one more, and prunes. scikit-learn's grows just one."""
    for n_rows, kind in TABLES:
        if n_rows > 100_000:
            continue
        X, y = make_table(kind, n_rows)
        jobs = {"ours": partial(treespec.fit, X, y, threads=1)}
        jobs["theirs"] = scikit_learn(kind, X, y, None)
        times = race(jobs, rounds=10, budget=0.5)
        rows = np.random.default_rng(0).permutation(n_rows)
        models = jobs["ours"](), treespec.fit(X.iloc[rows], y.iloc[rows], threads=2)
        same_bytes = "yes" if treespec.dumps(models[0]) == treespec.dumps(models[1]) else "NO"
        speed = duration(times["ours"]), ratio(times["theirs"], times["ours"])
        yield [f"{n_rows:,}", kind, models[0].tree.n_leaves, *speed, same_bytes]


_MEMORY_PROBE = """
import ctypes, re, sys, treespec
from benchmarks.synthetic import make_table
def kilobytes(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1])
kind, depth = sys.argv[1], None if sys.argv[2] == "None" else int(sys.argv[2])
treespec.fit(*make_table(kind, 5000), prune="none")
X, y = make_table(kind, 1_000_000)
ctypes.CDLL(None).malloc_trim(0)  # Or fit would reuse, unseen, what making the table has freed.
open("/proc/self/clear_refs", "w").write("5")
before = kilobytes("VmRSS")
treespec.fit(X, y, max_depth=depth, prune="none")
print((kilobytes("VmHWM") - before) * 1024 / (X.size * 8))
"""


def memory():
    for kind in KINDS:
        probes = ([sys.executable, "-c", _MEMORY_PROBE, kind, depth] for depth in ("8", "None"))
        yield [kind, *(f"{float(subprocess.check_output(probe)):.1f}x" for probe in probes)]


def main():
    ours(*make_table("continuous", 20_000), None, 1)()
    ours(*make_table("few-valued", 20_000), None, 1)()
    ours(*make_table(ROUNDED, 20_000), None, 1)()
    speeds = ["1 thread", "2 threads"]
    header = ["Rows", "Table", "Depth 8", *speeds, "Full depth", *speeds]
    print_table(
        "Our time on one thread, and speed over scikit-learn", header, against_scikit_learn()
    )
    peers = [f"{peer}, {threads}" for threads in speeds for peer in ("XGBoost", "LightGBM")]
    print_table(
        "Speed over one boosted tree of depth 8", ["Rows", "Table", *peers], against_boosters()
    )
    header = ["Rows", "Table", "Leaves", "Time", "Over one unpruned scikit-learn tree"]
    header.append("Same bytes, shuffled and on 2 threads")
    print_table("The default, cross-validated tree on one thread", header, default_tree())
    if sys.platform == "linux":
        title = "Peak memory that fit adds, over the table as float64, at 1,000,000 rows"
        print_table(title, ["Table", "Depth 8", "Full depth"], memory())
