"""Folding any steps into the raw columns, by running them.

1. ``starting_rows`` finds rows that the pipeline takes. The estimator is imported by itself, on
   the columns that the steps make of them.
2. ``survey`` runs the steps on made-up rows, to learn how each column that the trees test follows
   from one raw column. ``refusals`` names the step where one does not.
3. ``substitution`` rewrites the estimator's splits as splits on those raw columns.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treespec.importers.columns import Column, Numbers
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import PASS_DATA, SourceError
from treespec.importers.source import Imported, is_a, read_source
from treespec.importers.sources.scikit_learn.estimators import inputs_of
from treespec.importers.sources.scikit_learn.preprocessing import check_needs_no_rows, inputs_after
from treespec.importers.sources.scikit_learn.probing import float32_checks, refusals, starting_rows
from treespec.importers.sources.scikit_learn.probing.check_rows import answerable_rows
from treespec.importers.sources.scikit_learn.probing.narrowing import without_costly_ranges
from treespec.importers.sources.scikit_learn.probing.prober import Prober, tested_columns
from treespec.importers.sources.scikit_learn.probing.rows import MANY_VALUES, Rows
from treespec.importers.sources.scikit_learn.probing.substitution import Substitution
from treespec.importers.sources.scikit_learn.probing.survey import Survey
from treespec.importers.sources.scikit_learn.steps import (
    Step,
    StepFailure,
    as_frame_or_array,
    output_columns,
    transformed,
)
from treespec.importers.user_rows import is_sparse_matrix
from treespec.tables.table import Table


def read(steps: Sequence[Step], estimator: Any, context: Context) -> Imported:
    """The estimator's model on the raw columns. Its ``predict`` is still that of the estimator."""
    outline = None
    if context.raw_data is None:
        check_needs_no_rows(steps)
        raw = inputs_of(steps[0].transformer, context)
        outline = inputs_after((step.transformer for step in steps), raw)
        candidates: Iterable[Rows] = [starting_rows.made_up_rows(outline)]
    else:
        candidates = starting_rows.given_rows(steps, estimator, context)
    has_rows, is_xgboost = outline is None, is_a(estimator, "xgboost", "XGBModel")
    rows, output = starting_rows.first_that_runs(candidates, steps, estimator, are_given=has_rows)
    inner = read_source(estimator, _inner_context(output, context))
    assert inner.inputs is not None and inner.predict is not None

    prober = Prober(steps, rows, tested_columns(inner.model, inner.inputs, is_xgboost))
    if not has_rows and any(tested.feature.is_category for tested in prober.tested):
        raise SourceError(f"the steps do not record what the model's categories are. {PASS_DATA}")
    refusals.check_levels(prober, output, inner.predict)
    given = prober.cells_in(output)
    survey = Survey(prober, given)
    if outline is None:
        seen_missing = {name for name, raw in prober.columns.items() if pd.isna(raw.cells).any()}
        if context.data is not None and context.data.is_text:
            float32_checks.check_text_file(prober, given)
    else:
        seen_missing = {column.name for column in outline.columns if column.seen_missing}
        float32_checks.check_without_rows(prober, survey.folded, outline, cuts_on_values=is_xgboost)

    sources = {name for name, _ in survey.folded}
    untested = _untested_columns(prober, survey, [n for n in rows.names if n not in sources])
    inputs = Inputs(rows.names, [], rows.by_name, idle=untested)
    substitution = Substitution(prober.tested, survey.folded, inputs, seen_missing)
    folded = without_costly_ranges(prober, survey.folded, substitution, inner.model, has_rows)
    if folded is not survey.folded:
        substitution = Substitution(prober.tested, folded, inputs, seen_missing)
    own_rows = pd.DataFrame({name: prober.columns[name].cells for name in sources})
    return inner._replace(
        model=substitution.model(inner.model, own_rows if has_rows else None),
        inputs=replace(substitution.inputs, idle=()),
        rewrite=partial(answerable_rows, prober, folded, inner.inputs),
    )


def _inner_context(output: Any, context: Context) -> Context:
    """The estimator's context, in which the steps' output stands for the user's rows."""
    is_sparse = is_sparse_matrix(output)
    frame = None if is_sparse else pd.DataFrame(as_frame_or_array(output))
    names = [f"column {position}" for position in range(np.shape(output)[1])]
    if frame is not None and frame.columns.is_unique and all(isinstance(n, str) for n in frame):
        names = list(frame.columns)
    inputs = Inputs(names, [Numbers(name) for name in names], True, is_sparse=is_sparse)
    if frame is None or context.raw_data is None:
        return replace(context, inputs=inputs, data=None, raw_data=None)
    frame = frame.set_axis(names, axis="columns")
    return replace(context, inputs=inputs, data=Table(frame), raw_data=frame)


def _untested_columns(prober: Prober, survey: Survey, names: Sequence[str]) -> list[Column]:
    """Of the raw columns that no tree depends on, those that the spec declares all the same.

    Free text and dates are left out. So is what the steps drop, which may be names or addresses.
    """
    columns: dict[str, Column] = {}
    for name in names:
        raw = prober.columns[name]
        if not survey.is_category(name):
            columns[name] = Numbers(name)
        elif raw.is_listable and 0 < len(raw.distinct) <= MANY_VALUES:
            values = raw.distinct.tolist()
            columns[name] = Numbers(name).over(values if raw.has_levels else sorted(values))
    dropped = _dropped_by_steps(prober, list(columns))
    return [column for name, column in columns.items() if name not in dropped]


def _dropped_by_steps(prober: Prober, names: Sequence[str]) -> set[str]:
    """Those of the raw columns whose values change nothing in the steps' output.

    One run tells: each column has a few rows of its own, in which only it varies.
    """
    if not names:
        return set()
    n_values, questions = 4, {}
    for position, name in enumerate(names):
        raw = prober.columns[name]
        present = np.flatnonzero(pd.notna(raw.cells))
        values = np.unique(raw.cells[present]) if len(present) else raw.cells
        cells = raw.cells[np.full(n_values * len(names), prober.writer.ordinary_row)]
        chosen = np.linspace(0, len(values) - 1, n_values).astype(int)
        cells[n_values * position : n_values * (position + 1)] = values[chosen]
        questions[name] = cells
    try:
        output = transformed(prober.steps, prober.rows.passed(prober.writer.frame_of(questions)))
    except StepFailure:
        return set()
    is_passed_on = np.zeros(len(names), bool)
    for cells in output_columns(output):
        codes = pd.factorize(cells)[0].reshape(len(names), n_values)
        is_passed_on |= (codes != codes[:, :1]).any(axis=1)
    return {name for name, passed in zip(names, is_passed_on, strict=True) if not passed}
