"""Listing a model: show, rules and segments."""

from functools import partial

import treespec
from benchmarks.jobs import Job, inputs


def show(n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    return "show tree.yaml", lambda: treespec.show(model)


def listing(command, suffix, n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    make = getattr(treespec, command)
    return f"{command} tree.yaml -o list.{suffix}", lambda: make(model).save(f"list.{suffix}")


def listing_on_data(command, n_rows):
    model, rows = inputs.tree(100), inputs.accounts(n_rows, seed=1)
    treespec.save(model, "tree.yaml")
    rows.to_csv("rows.csv", index=False)
    make = getattr(treespec, command)
    return f"{command} tree.yaml --data rows.csv", lambda: str(make(model, data=rows))


def compact_rules(n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "tree.yaml")
    return "rules tree.yaml --compact", lambda: str(treespec.rules(model, compact=True))


def ensemble_rules(n_trees):
    model = inputs.ensemble(n_trees)
    treespec.save(model, "model.yaml")
    return "rules model.yaml", lambda: str(treespec.rules(model))


JOBS = [
    Job("`show`", "leaves", 16, 500, show),
    *(
        Job(f"`{command}` to .{suffix}", "leaves", 16, 500, partial(listing, command, suffix))
        for command in ("rules", "segments")
        for suffix in ("txt", "md", "csv", "json", "xlsx")
    ),
    Job("`rules --compact`", "leaves", 16, 100, compact_rules),
    Job("`rules` of a booster", "trees", 3, 30, ensemble_rules),
    Job("`rules --data`", "rows", 100, 10_000, partial(listing_on_data, "rules")),
    Job("`segments --data`", "rows", 100, 10_000, partial(listing_on_data, "segments")),
]
