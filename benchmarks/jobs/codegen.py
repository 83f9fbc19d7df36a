"""Exporting code, SQL and model files."""

from functools import partial
from pathlib import Path

import treespec
from benchmarks.jobs import Job, inputs
from treespec.codegen import languages
from treespec.codegen.sql.dialects import DIALECTS

# Ten times the larger must still fit in the megabyte that BigQuery takes.
_SMALL_TREES, _LARGE_TREES = 3, 30


def exporting(make_model, flags, size, **options):
    model = make_model(size)
    treespec.save(model, "model.yaml")
    return f"export model.yaml {flags}", partial(treespec.export, model, **options)


def of_ensemble(flags, **options):
    prepare = partial(exporting, inputs.ensemble, flags, **options)
    return Job(f"`export {flags}`", "trees", _SMALL_TREES, _LARGE_TREES, prepare)


def of_tree(flags, **options):
    prepare = partial(exporting, inputs.tree, flags, **options)
    return Job(f"`export {flags}`", "leaves", 16, 200, prepare)


def check(n_trees):
    words, export = exporting(inputs.ensemble, "-o model.c --check", n_trees, to="c")
    Path("model.c").write_text(export(), "utf-8")
    return words, lambda: export() == Path("model.c").read_text("utf-8")


def own_template(n_trees):
    Path("mine.j2").write_text('{% extends "code/python.j2" %}{% block extra %}#{% endblock %}')
    return exporting(inputs.ensemble, "--template mine.j2", n_trees, template="mine.j2")


def workbook_rows(n_rows):
    return exporting(inputs.tree, f"--to xlsx --rows {n_rows}", 16, to="xlsx", rows=n_rows)


JOBS = [
    *(of_ensemble(f"--to {to}", to=to) for to in [*languages(), "pmml", "onnx"] if to != "sql"),
    *(of_ensemble(f"--dialect {name}", dialect=name) for name in DIALECTS if name != "databricks"),
    of_tree("--dialect duckdb --proba --leaf", dialect="duckdb", proba=True, leaf=True),
    of_tree("--dialect duckdb --expression", dialect="duckdb", expression=True),
    of_tree("--to xlsx", to="xlsx"),
    Job("`export --to xlsx --rows`", "rows", 100, 2000, workbook_rows),
    Job("`export --template`", "trees", _SMALL_TREES, _LARGE_TREES, own_template),
    Job("`export --check`", "trees", _SMALL_TREES, _LARGE_TREES, check),
]
