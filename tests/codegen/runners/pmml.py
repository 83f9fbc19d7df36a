"""JPMML-Evaluator."""

import warnings

import pandas as pd

import treespec
from tests.codegen.harness import write
from tests.support import jpmml


def run(cases, folder):
    return [answers(case.model, case.rows, folder / "model.pmml") for case in cases]


def answers(model, rows, path):
    write(path.parent, path.name, treespec.export(model, "pmml"))
    jpmml.validate(path)
    table = pd.DataFrame([row | {"row number": n} for n, row in enumerate(rows)], dtype=object)
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        found = jpmml.evaluate(str(path), table).astype(object)
    found = found.where(found.notna(), None)
    width = 1 + len(model.classes or ())
    results = [list(row) or [None] * width for row in found.to_numpy()]
    assert {len(row) for row in results} == {width}, found.columns
    return [(label, shares if set(shares) - {None} else None) for label, *shares in results]
