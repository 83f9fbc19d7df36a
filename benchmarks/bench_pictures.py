"""Drawing SVG, against Graphviz on scikit-learn's DOT for the same tree.

That DOT has no labels on its edges, which makes it several times quicker to lay out than ours.
It has about 4% more nodes, since importing merges chains of splits on one feature.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from sklearn.tree import export_graphviz

import treespec
from benchmarks.bench_rules import noisy_tree
from benchmarks.timing import duration, print_table, race, ratio

_MOST_FOR_GRAPHVIZ = 11_000


def timed(leaves, folder):
    fitted, model = noisy_tree(leaves)
    nodes = len(model.tree.nodes)
    spec, picture = folder / "tree.yaml", folder / "tree.svg"
    treespec.save(model, spec)
    command = [sys.executable, "-m", "treespec", "render", spec, "-o", picture]
    jobs = {
        "api": lambda: treespec.render(model),
        "command": lambda: subprocess.run(command, check=True, capture_output=True),
    }
    if shutil.which("dot") and nodes <= _MOST_FOR_GRAPHVIZ:
        source = export_graphviz(fitted, filled=True).encode()
        jobs["dot"] = lambda: subprocess.run(
            ["dot", "-Tsvg"], input=source, check=True, capture_output=True
        )
    best = race(jobs, rounds=3)
    ours = [duration(best["api"]), duration(best["api"] / nodes), duration(best["command"])]
    if "dot" not in best:
        return f"{nodes:,}", *ours, "not run", ""
    return f"{nodes:,}", *ours, duration(best["dot"]), ratio(best["dot"], best["api"])


def main():
    with tempfile.TemporaryDirectory() as folder:
        print_table(
            "SVG",
            ["nodes", "render", "for each node", "command line", "Graphviz", "render is faster by"],
            (timed(leaves, Path(folder)) for leaves in (50, 500, 5250, 21_000)),
        )
