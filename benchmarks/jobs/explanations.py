"""Explaining and evaluating a model's predictions."""

from functools import partial

import treespec
from benchmarks.jobs import Job, inputs


def saved(model, n_rows):
    """The model and some rows that it has not seen, also as model.yaml and rows.csv."""
    rows = inputs.accounts(n_rows, seed=1)
    treespec.save(model, "model.yaml")
    rows.to_csv("rows.csv", index=False)
    return model, rows


def contributions(format, n_rows):
    model, rows = saved(inputs.ensemble(30), n_rows)
    words = f"explain model.yaml rows.csv --format {format}"
    return words, lambda: treespec.explain(model, rows).format(format)


def one_row(n_trees):
    model, rows = saved(inputs.ensemble(n_trees), 1000)
    return "explain model.yaml rows.csv --row 1", lambda: str(treespec.explain(model, rows[:1]))


def counterfactual(n_trees):
    model, rows = saved(inputs.ensemble(n_trees), 1000)
    words = "explain model.yaml rows.csv --row 1 --to yes"
    return words, lambda: str(treespec.counterfactual(model, rows[:1], "yes", data=rows))


def reasons(n_rows):
    model, rows = saved(inputs.ensemble(30), n_rows)
    words = "predict model.yaml rows.csv --reasons 3"
    return words, lambda: treespec.explain(model, rows).reasons(3)


def paths(n_rows):
    model, rows = saved(inputs.tree(100), n_rows)
    words = "predict model.yaml rows.csv --explain --leaf"
    return words, lambda: (treespec.explain_paths(model, rows), model.apply(rows))


def importances(n_trees):
    model = inputs.ensemble(n_trees)
    treespec.save(model, "model.yaml")
    return "importances model.yaml", lambda: treespec.importances(model)


def evaluate(n_rows):
    model, rows = saved(inputs.ensemble(30), n_rows)
    return "evaluate model.yaml rows.csv", lambda: str(treespec.evaluate(model, rows))


def cases(n_leaves):
    model = inputs.tree(n_leaves)
    treespec.save(model, "model.yaml")
    return "cases model.yaml", lambda: treespec.cases(model)


JOBS = [
    *(
        Job(f"`explain` 30 trees as {format}", "rows", 100, 5000, partial(contributions, format))
        for format in ("text", "csv", "svg")
    ),
    Job("`explain --row`", "trees", 3, 30, one_row),
    Job("`explain --to`", "trees", 3, 30, counterfactual),
    Job("`predict --reasons`, 30 trees", "rows", 100, 5000, reasons),
    Job("`predict --explain --leaf`", "rows", 100, 10_000, paths),
    Job("`importances`", "trees", 3, 30, importances),
    Job("`evaluate` 30 trees", "rows", 100, 10_000, evaluate),
    Job("`cases`", "leaves", 16, 500, cases),
]
