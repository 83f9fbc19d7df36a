"""Comparing, merging, simplifying and updating models, and the drivers that git calls."""

import re
from functools import cache
from pathlib import Path

import treespec
from benchmarks.jobs import Job, inputs
from treespec.cli.git.drivers import behavioural_diff, text_without_counts


def save_pair(make, size):
    """Two models of one size, from different samples of one population."""
    old, new = make(size), make(size, seed=1)
    treespec.save(old, "old.yaml")
    treespec.save(new, "new.yaml")
    return old, new


def diff(make, format="text"):
    def prepare(size):
        old, new = save_pair(make, size)
        words = f"diff old.yaml new.yaml --format {format}"
        return words, lambda: treespec.diff(old, new).format(format)

    return prepare


def diff_with_data(make, size):
    def prepare(n_rows):
        (old, new), table = save_pair(make, size), inputs.accounts(n_rows, seed=2)
        table.to_csv("rows.csv", index=False)
        return "diff old.yaml new.yaml --data rows.csv", lambda: str(treespec.diff(old, new, table))

    return prepare


def git_diff(n_leaves):
    save_pair(inputs.tree, n_leaves)
    words = "tree.yaml old.yaml 0 100644 new.yaml 1 100644"
    return f"git-diff {words}", lambda: behavioural_diff(words.split())


def git_text(n_leaves):
    treespec.save(inputs.tree(n_leaves), "tree.yaml")
    return "git-text tree.yaml", lambda: text_without_counts(Path("tree.yaml"))


def with_a_leaf_edited(text, position):
    """A spec with one leaf's label turned round, or its score set to 1."""
    leaf = list(re.finditer(r"predict: '\w+'|score: -?\d[^,}]*", text))[position]
    edited = {"predict: 'no'": "predict: 'yes'", "predict: 'yes'": "predict: 'no'"}
    return text[: leaf.start()] + edited.get(leaf[0], "score: 1") + text[leaf.end() :]


def merge(make):
    def prepare(size):
        base = treespec.dumps(make(size))
        texts = [base, with_a_leaf_edited(base, 0), with_a_leaf_edited(base, -1)]
        names = ["base.yaml", "ours.yaml", "theirs.yaml"]
        for name, text in zip(names, texts, strict=True):
            Path(name).write_text(text, "utf-8")
        return f"merge {' '.join(names)}", lambda: str(treespec.merge(*names))

    return prepare


def simplify(make, flag, **keywords):
    def prepare(size):
        model = make(size)
        treespec.save(model, "model.yaml")
        return f"simplify model.yaml {flag}", lambda: treespec.simplify(model, **keywords)

    return prepare


@cache
def fitted(n_rows):
    return treespec.fit(inputs.accounts(n_rows), target="bad")


def update(flag="", **keywords):
    def prepare(n_rows):
        model, table = fitted(n_rows // 2), inputs.accounts(n_rows, seed=1)
        treespec.save(model, "tree.yaml")
        table.to_csv("rows.csv", index=False)
        words = f"update tree.yaml rows.csv {flag}"
        return words, lambda: treespec.update(model, table, **keywords)

    return prepare


tree, ensemble = inputs.tree, inputs.ensemble
JOBS = [
    Job("`diff` against a refitted tree", "leaves", 16, 200, diff(tree)),
    Job("`diff --format markdown`", "leaves", 16, 50, diff(tree, "markdown")),
    Job("`diff --format json`", "leaves", 16, 50, diff(tree, "json")),
    Job("`diff --data`, 50 leaves", "rows", 1000, 10_000, diff_with_data(tree, 50)),
    Job("`diff` against a retrained booster", "trees", 10, 30, diff(ensemble)),
    Job("`diff --data`, 30 trees", "rows", 1000, 10_000, diff_with_data(ensemble, 30)),
    Job("`git diff`'s driver", "leaves", 16, 50, git_diff),
    Job("`git log -p`'s driver", "leaves", 16, 200, git_text),
    Job("`merge` of two edited leaves", "leaves", 16, 200, merge(tree)),
    Job("`merge` of a booster", "trees", 10, 30, merge(ensemble)),
    Job(
        "`simplify --no-keep-probabilities`",
        "leaves",
        16,
        200,
        simplify(tree, "--no-keep-probabilities", keep_probabilities=False),
    ),
    Job("`simplify --round`", "trees", 10, 30, simplify(ensemble, "--round", round=True)),
    Job("`update`", "rows", 2000, 8000, update()),
    Job("`update --counts-only`", "rows", 2000, 8000, update("--counts-only", counts_only=True)),
    Job("`update --keep-top 2`", "rows", 2000, 4000, update("--keep-top 2", keep_top=2)),
]
