"""Every command and its function, on a small input and on a large one."""

import contextlib
import logging
import subprocess
import sys
import tempfile
from pathlib import Path

import treespec
from benchmarks.synthetic import make_table
from benchmarks.timing import duration, print_table, race

ROOT = Path(__file__).parents[1]
LARGE_ROWS, LARGE_LEAVES = 200_000, 2000


def jobs(table, target):
    """Each command's words, and the same job for a program that has its inputs in memory."""
    rows, old, new = treespec.read_table(table), *map(treespec.load, ("old.yaml", "new.yaml"))
    return {
        f"fit {table} --target {target}": lambda: treespec.fit(rows, target=target),
        f"tune {table} --target {target}": lambda: treespec.tune(rows, target=target),
        f"update old.yaml {table}": lambda: treespec.update(old, rows),
        f"predict old.yaml {table}": lambda: old.predict(rows),
        f"evaluate old.yaml {table}": lambda: str(treespec.evaluate(old, rows)),
        f"explain old.yaml {table}": lambda: str(treespec.explain(old, rows)),
        f"distill old.yaml {table}": lambda: treespec.distill(old, rows),
        "segments old.yaml": lambda: str(treespec.segments(old)),
        f"segments old.yaml --data {table}": lambda: str(treespec.segments(old, rows)),
        "show old.yaml": lambda: treespec.show(old),
        "rules old.yaml": lambda: str(treespec.rules(old)),
        "rules old.yaml --compact": lambda: str(treespec.rules(old, compact=True)),
        "render old.yaml": lambda: treespec.render(old),
        "export old.yaml --to python": lambda: treespec.export(old, "python"),
        "export old.yaml --to pmml": lambda: treespec.export(old, "pmml"),
        "export old.yaml --to onnx": lambda: treespec.export(old, "onnx"),
        "export old.yaml --to xlsx": lambda: treespec.export(old, "xlsx"),
        "cases old.yaml": lambda: treespec.cases(old),
        "check old.yaml": lambda: str(treespec.check(old)),
        "simplify old.yaml": lambda: treespec.simplify(old),
        "diff old.yaml new.yaml": lambda: str(treespec.diff(old, new)),
    }


def run(words):
    command = [sys.executable, "-m", "treespec", *words.split()]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)


def measure(table, target, **size):
    for leaf_rows, name in enumerate(("old.yaml", "new.yaml"), 1):
        limits = {"min_samples_leaf": leaf_rows, "prune": "none", **size}
        treespec.save(treespec.fit(table, target=target, **limits), name)
    for words, call in jobs(table, target).items():
        times = race({"command": lambda words=words: run(words), "call": call}, 3, budget=2)
        yield words, *map(duration, times.values())


def main():
    logging.getLogger("treespec").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("small.csv").write_bytes((ROOT / "examples" / "applicants.csv").read_bytes())
        X, y = make_table("with missing values", LARGE_ROWS, seed=7)
        categories = make_table("categorical", LARGE_ROWS, seed=8)[0]
        X.round(4).assign(**categories.iloc[:, 15:], y=y).to_csv("large.csv", index=False)
        small = list(measure("small.csv", "approved", max_leaves=8))
        large = measure("large.csv", "y", max_leaves=LARGE_LEAVES)
        names = (" ".join(w for w in words.split() if "." not in w) for words, *_ in small)
        print_table(
            f"250 rows and 8 leaves; {LARGE_ROWS:,} rows of 20 columns and {LARGE_LEAVES:,} leaves",
            ["Job", "Small: command", "Small: function", "Large: command", "Large: function"],
            (
                [f"`{name.partition(' --target')[0]}`", *one[1:], *other[1:]]
                for name, one, other in zip(names, small, large, strict=True)
            ),
        )
