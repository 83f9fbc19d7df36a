"""scikit-learn's default forest on 54,000 rows, which has 1.1 million nodes."""

import json
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import treelite
from sklearn.ensemble import RandomForestClassifier

import treespec
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race, ratio

COMMANDS = [
    *(
        "show SPEC",
        "rules SPEC",
        "render SPEC",
        "export SPEC --to python",
        "export SPEC --to sql --dialect duckdb",
    ),
    *("predict SPEC DATA", "evaluate SPEC DATA", "cases SPEC", "diff SPEC SPEC", "check SPEC"),
    "simplify SPEC",
]


def main():
    rows, target = make_table("continuous", 54_000)
    forest = RandomForestClassifier(random_state=0, n_jobs=-1).fit(rows, target)
    forest.set_params(n_jobs=None)
    with tempfile.TemporaryDirectory() as folder:
        files = {"SPEC": Path(folder, "forest.yaml"), "DATA": Path(folder, "rows.csv")}
        header = ["Job", "Peer", "Its time", "treespec", "Faster"]
        print_table("Beside treelite", header, beside_treelite(forest, rows, files["SPEC"]))
        print_table("A loaded model", ["Nodes", "Spec", "Memory"], [memory(files["SPEC"])])
        rows.assign(y=target).to_csv(files["DATA"], index=False)
        timed = ([f"`{words}`", *run(words, files)] for words in COMMANDS)
        print_table("Whole commands", ["Command", "Time", "Peak memory"], timed)
        header = ["Command", "Time", "Peak memory"]
        print_table("1,000 rows through a forest on 2,000 columns", header, [wide(files)])


def beside_treelite(forest, rows, path):
    def dumped(is_pretty):
        return treelite.sklearn.import_model(forest).dump_as_json(pretty_print=is_pretty)

    def saved():
        treespec.save(treespec.import_model(forest, target="y"), path)

    for layout, is_pretty in (("its default layout", True), ("on one line", False)):
        times = race({"theirs": partial(dumped, is_pretty), "ours": saved}, rounds=3, budget=12)
        peer = f"Import and `dump_as_json`, {layout}"
        yield ["Checked import and `save`", peer, *figures(times)]
        jobs = {
            "theirs": partial(json.loads, dumped(is_pretty)),
            "ours": lambda: treespec.load(path).predict(rows[:1000]),
        }
        times = race(jobs, rounds=3, budget=12)
        yield ["`load` and a first `predict`", "`json.loads` of that", *figures(times)]


def figures(times):
    return *map(duration, times.values()), ratio(*times.values())


def memory(path):
    tracemalloc.start()
    model = treespec.load(path)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    n_nodes = sum(tree.n_nodes for tree in model.trees)
    return [
        f"{n_nodes:,}",
        f"{path.stat().st_size >> 20} MiB",
        f"{held / n_nodes:.0f} bytes a node",
    ]


# A process inherits its parent's peak memory, so a small one stands between.
MEASURE = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss)
"""


def run(words, files):
    arguments = [os.fspath(files.get(word, word)) for word in words.split()]
    start = time.perf_counter()
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "treespec", *arguments]
    code, peak = map(int, subprocess.check_output(line).split())
    if code not in (0, 1):
        raise AssertionError(f"treespec {words} failed")
    return duration(time.perf_counter() - start), f"{peak >> 10:,} MiB"


def wide(files):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1000, 2000)).round(3)).add_prefix("c")
    target = rows.iloc[:, :20].sum(axis=1) > 0
    forest = RandomForestClassifier(random_state=0, n_jobs=-1).fit(rows, target)
    treespec.save(treespec.import_model(forest), files["SPEC"])
    rows.to_csv(files["DATA"], index=False)
    return ["`predict SPEC DATA --explain`", *run("predict SPEC DATA --explain", files)]
