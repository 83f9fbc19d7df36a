"""How long decision tables take to compile or to be refused, in Python and as a command."""

import csv
import io
import logging
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import treespec
from benchmarks.timing import duration, print_table, race

N_COLUMNS = 12


def written(n_rows, filled, n_keys=0):
    """Random rows, in which that share of the cells test something. Each row also names one of
    20 values in its first ``n_keys`` columns, as a tariff names its product and its region."""
    rng, text = random.Random(0), io.StringIO()

    def cell(column, tested):
        if column < n_keys:
            return f"key{rng.randrange(20)}"
        if column not in tested:
            return "-"
        if column % 2:
            return ", ".join(rng.sample(["a", "b", "c", "d", "e"], rng.choice([1, 1, 2])))
        low, high = sorted(rng.sample(range(0, 100, 10), 2))
        return rng.choice([f"< {high}", f">= {low}", f"[{low}..{high})"])

    rows = []
    for _ in range(n_rows):
        tested = rng.sample(range(N_COLUMNS), round(filled * N_COLUMNS))
        rows.append([*(cell(column, tested) for column in range(N_COLUMNS)), rng.choice("ABC")])
    csv.writer(text).writerows([[*(f"x{n}" for n in range(N_COLUMNS)), "y"], *rows])
    return text.getvalue()


def learned(n_leaves):
    rng = np.random.default_rng(0)
    data = {f"x{n}": rng.normal(size=6 * n_leaves).round(2) for n in range(N_COLUMNS)}
    data["y"] = rng.choice(["no", "yes"], 6 * n_leaves)
    model = treespec.fit(data, target="y", prune="none", max_leaves=n_leaves)
    return treespec.rules(model).format("table")


def measured(name, text, folder):
    path, results = folder / "table.csv", []
    path.write_text(text)

    def in_python():
        try:
            results.append(f"{treespec.import_model(path, target='y').tree.n_leaves:,} leaves")
        except treespec.TreespecError:
            results.append("refused")

    command = [sys.executable, "-m", "treespec", "import", path, "--target", "y"]
    jobs = {"api": in_python, "command": lambda: subprocess.run(command, capture_output=True)}
    times = race(jobs, rounds=2, budget=1.5)
    return name, results[0], duration(times["api"]), duration(times["command"])


def main():
    logging.getLogger("treespec").setLevel(logging.ERROR)
    tables = {
        "20 random rows, 25% of cells filled": written(20, 0.25),
        "500 rows under two key columns, 33% filled": written(500, 0.33, n_keys=2),
        "500 random rows, all filled": written(500, 1),
        "500 random rows, 50% filled": written(500, 0.5),
        "500 random rows, 25% filled": written(500, 0.25),
        "a learned tree of 500 leaves": learned(500),
        "a learned tree of 5,000 leaves": learned(5000),
    }
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            f"Importing a decision table of {N_COLUMNS} features",
            ["Table", "Result", "`import_model`", "`treespec import`"],
            (measured(name, text, Path(folder)) for name, text in tables.items()),
        )
