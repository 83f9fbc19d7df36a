"""From a CSV file to a model, and to a CSV file of predictions, as whole commands."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio

DEPTH = 8
SIZES = [1_000, 200_000]
KINDS = ["continuous", "categorical"]

# What a user of pandas and scikit-learn would write. Text is ordinal-coded, its quickest way.
THEIR_FIT = f"""
import pickle, sys
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sklearn.tree import DecisionTreeClassifier
rows = pd.read_csv(sys.argv[1])
coder = make_column_transformer(
    (OrdinalEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
)
model = make_pipeline(coder, DecisionTreeClassifier(max_depth={DEPTH}))
model.fit(rows.drop(columns="y"), rows["y"])
with open(sys.argv[2], "wb") as stream:
    pickle.dump(model, stream)
"""
THEIR_PREDICT = """
import pickle, sys
import pandas as pd
with open(sys.argv[1], "rb") as stream:
    model = pickle.load(stream)
rows = pd.read_csv(sys.argv[2])
rows["prediction"] = model.predict(rows.drop(columns="y"))
rows.to_csv(sys.argv[3], index=False)
"""
# A child's peak starts at its parent's size, so a small parent does the measuring.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(*words):
    done = subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def peak_memory(*words):
    size = int(run("-c", PEAK, sys.executable, *words))
    return f"{size / (1 << 20 if sys.platform == 'darwin' else 1 << 10):.0f} MiB"


def write_table(folder, kind, n_rows):
    features, target = make_table(kind, n_rows)
    path = folder / f"{kind}-{n_rows}.csv"
    features.round(5).assign(y=target).to_csv(path, index=False)
    return path


def fit_commands(table):
    ours = ["-m", "treespec", "fit", table, "--target", "y", "--max-depth", DEPTH, "--threads", 1]
    return (
        [*ours, "--prune", "none", "-o", table.with_suffix(".yaml")],
        ["-c", THEIR_FIT, table, table.with_suffix(".pickle")],
    )


def predict_commands(trained_on, table):
    spec, output = trained_on.with_suffix(".yaml"), table.with_suffix(".out")
    return (
        ["-m", "treespec", "predict", spec, table, "--threads", 1, "-o", output],
        ["-c", THEIR_PREDICT, trained_on.with_suffix(".pickle"), table, output],
    )


def timed_rows(tables, commands):
    for (kind, n_rows), table in tables.items():
        jobs = {side: partial(run, *words) for side, words in enumerate(commands(table))}
        ours, theirs = race(jobs, rounds=3, budget=2).values()
        yield kind, f"{n_rows:,}", duration(ours), duration(theirs), ratio(theirs, ours)


def memory_rows(folder, trained_on):
    header, *lines = trained_on.read_text().splitlines(keepends=True)
    for times in (1, 10):
        table = folder / "long.csv"
        table.write_text(header + "".join(lines[:100_000]) * times)
        peaks = [peak_memory(*words) for words in predict_commands(trained_on, table)]
        yield f"{100_000 * times:,}", f"{os.path.getsize(table) >> 20} MiB", *peaks


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tables = {(kind, n): write_table(folder, kind, n) for kind in KINDS for n in SIZES}
        for kind in KINDS:  # Compiling happens once after installing, and is not timed.
            table = tables[kind, SIZES[-1]]
            run(*fit_commands(table)[0])
            run(*predict_commands(table, table)[0])
        header = ["20 columns", "rows", "treespec", "pandas + scikit-learn", "ratio"]
        print_table(
            f"CSV to a saved tree of depth {DEPTH} (treespec also cross-validates it)",
            header,
            timed_rows(tables, fit_commands),
        )
        print_table(
            "CSV to CSV with predictions",
            header,
            timed_rows(tables, lambda table: predict_commands(table, table)),
        )
        print_table(
            "Peak memory of predicting",
            ["rows", "file", "treespec", "pandas + scikit-learn"],
            memory_rows(folder, tables["categorical", SIZES[-1]]),
        )
