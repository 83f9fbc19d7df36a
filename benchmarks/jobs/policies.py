"""Checking a model, and training one that keeps a policy."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import treespec
from benchmarks.jobs import Job, inputs

POLICY = [
    "when age < 21, predict no",
    "probability of yes never rises as score rises",
    "probability of yes never falls as utilisation rises",
    "never uses region",
]


def _write_policy():
    Path("policy.txt").write_text("\n".join(POLICY))


def _check(model, format="text", policy=None, data=None):
    treespec.save(model, "model.yaml")
    words = f"check model.yaml --format {format}"
    if policy:
        _write_policy()
        words += " --policy policy.txt"
    if data is not None:
        data.to_csv("rows.csv", index=False)
        words += " --data rows.csv"
    # A copy, since a model keeps what the search has worked out for it.
    return words, lambda: treespec.check(replace(model), policy, data=data).format(format)


def check_tree(n_leaves, **options):
    return _check(inputs.tree(n_leaves), **options)


def check_ensemble(n_trees, **options):
    return _check(inputs.ensemble(n_trees), **options)


def check_with_data(n_rows):
    return _check(inputs.ensemble(10), policy=POLICY, data=inputs.accounts(n_rows))


def train(command, n_rows):
    rows = inputs.accounts(n_rows)
    rows.to_csv("rows.csv", index=False)
    _write_policy()
    words = f"{command} rows.csv --target bad --policy policy.txt -o tree.yaml"
    return words, partial(getattr(treespec, command), rows, target="bad", policy=POLICY)


def update(n_rows):
    model, rows = inputs.tree(16), inputs.accounts(n_rows, seed=1)
    treespec.save(model, "old.yaml")
    rows.to_csv("rows.csv", index=False)
    _write_policy()
    words = "update old.yaml rows.csv --policy policy.txt -o new.yaml"
    return words, partial(treespec.update, model, rows, policy=POLICY)


JOBS = [
    Job("`check`", "leaves", 16, 500, check_tree),
    Job("`check --format json`", "leaves", 16, 500, partial(check_tree, format="json")),
    Job(
        "`check --policy --format markdown`",
        "leaves",
        16,
        500,
        partial(check_tree, policy=POLICY, format="markdown"),
    ),
    Job("`check --policy`, boosted", "trees", 5, 20, partial(check_ensemble, policy=POLICY)),
    Job("`check --policy --data`, boosted", "rows", 1000, 10_000, check_with_data),
    Job("`fit --policy`", "rows", 1000, 10_000, partial(train, "fit")),
    Job("`tune --policy`", "rows", 300, 1000, partial(train, "tune")),
    Job("`update --policy`", "rows", 1000, 5000, update),
]
