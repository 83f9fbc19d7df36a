"""Merging specs by structure, beside git's merge of their lines."""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import treespec
from benchmarks.timing import duration, print_table, race

ROOT = Path(__file__).parents[1]
FEATURES = "features:\n" + "".join(f"  x{n}: {{type: number}}\n" for n in range(20))


def subtree(rng, n_leaves, leaf, indent, bounds=None):
    """All that follows a key, for a random tree in which rows can reach every leaf."""
    if n_leaves == 1:
        return f" {leaf()}\n"
    bounds, name = bounds or {}, f"x{rng.randrange(20)}"
    low, high = bounds.get(name, (1, 1000))
    cut = round(low + (high - low) * rng.uniform(0.3, 0.7), 4)
    left = max(1, round(n_leaves * rng.uniform(0.3, 0.5)))
    sides = [
        (f"<= {cut} or missing", left, (low, cut)),
        (f"> {cut}", n_leaves - left, (cut, high)),
    ]
    return "\n" + "".join(
        f"{' ' * indent}{name} {test}:{subtree(rng, n, leaf, indent + 2, bounds | {name: span})}"
        for test, n, span in sides
    )


def single_tree(rng, n_leaves):
    def leaf():
        counts = [rng.randrange(50), rng.randrange(50)]
        return f"{{predict: {'ab'[counts[1] > counts[0]]}, counts: {counts}}}"

    return f"treespec: 1\nclasses: [a, b]\n{FEATURES}tree:{subtree(rng, n_leaves, leaf, 2)}"


def ensemble(rng, n_trees):
    def leaf():
        return f"{{score: {rng.gauss(0, 0.1):.6f}}}"

    combine = f"combine: {{method: sum, trees: {n_trees}, link: sigmoid}}\n"
    trees = "".join(f"  - tree:{subtree(rng, 32, leaf, 6)}" for _ in range(n_trees))
    return f"treespec: 2\nclasses: [a, b]\n{FEATURES}{combine}trees:\n{trees}"


def with_threshold_moved(text, position):
    name, cut = re.findall(r"(\w+) <= ([\d.]+) ", text)[position]
    return re.sub(rf"({name} (?:<=|>)) {cut}\b", rf"\1 {float(cut) + 0.5:.4f}", text)


def recounted(text):
    return re.sub(r"counts: \[(\d+)", lambda found: f"counts: [{int(found[1]) + 1}", text)


def cases():
    rng = random.Random(0)
    small = (ROOT / "examples" / "approval.yaml").read_text()
    yield "4 leaves", "two thresholds", small, small.replace("42000", "1"), small.replace("21", "9")
    for name, base in (("100 leaves", 100), ("10,000 leaves", 10_000)):
        base = single_tree(rng, base)
        at_root, last = with_threshold_moved(base, 0), with_threshold_moved(base, -1)
        yield name, "two thresholds, far apart", base, with_threshold_moved(base, 4), last
        yield name, "the root's threshold, and a recount", base, at_root, recounted(base)
    base = ensemble(rng, 1000)
    edits = (with_threshold_moved(base, position) for position in (0, -1))
    yield "1,000 trees of 32 leaves", "two thresholds, far apart", base, *edits


def rows(folder):
    paths = [folder / f"{name}.yaml" for name in ("base", "ours", "theirs")]
    lines = ["git", "merge-file", "-p", paths[1], paths[0], paths[2]]
    command = [sys.executable, "-m", "treespec", "merge", *paths, "-o", folder / "merged.yaml"]
    for name, edits, *texts in cases():
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        jobs = {
            "git": lambda: subprocess.run(lines, capture_output=True),
            "merge": lambda: treespec.merge(*paths),
            "report": lambda: treespec.merge(*paths).format(),
            "command": lambda: subprocess.run(command, capture_output=True, check=True),
        }
        times = race(jobs, rounds=3, budget=2.0)
        outcome = "conflict" if jobs["git"]().returncode else "clean"
        yield name, edits, outcome, *map(duration, times.values())


def main():
    header = ["Spec", "Edits", "git's result", "git merge-file", "merge()", "With its report"]
    with tempfile.TemporaryDirectory() as folder:
        print_table("Merging", [*header, "treespec merge"], rows(Path(folder)))
