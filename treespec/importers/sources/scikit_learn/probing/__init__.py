"""Folding any steps into the raw columns, by what they do.

The estimator is imported by itself, on the columns that the steps give it. The steps are then run
on made-up rows, to learn how each column that it tests follows from one raw column: ``survey.py``.
Last, its splits are rewritten as splits on those raw columns: ``substitution.py``.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from treespec.importers.columns import Column, Numbers
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import PASS_DATA, SourceError, unsupported
from treespec.importers.source import Imported, is_a, read_source
from treespec.importers.sources.scikit_learn.estimators import inputs_of
from treespec.importers.sources.scikit_learn.preprocessing import check_needs_no_rows, through
from treespec.importers.sources.scikit_learn.probing import refusals, without_data
from treespec.importers.sources.scikit_learn.probing.narrowing import narrowed
from treespec.importers.sources.scikit_learn.probing.prober import Prober, tested_columns
from treespec.importers.sources.scikit_learn.probing.rows import Rows, readings
from treespec.importers.sources.scikit_learn.probing.substitution import Substitution
from treespec.importers.sources.scikit_learn.probing.survey import Survey
from treespec.importers.sources.scikit_learn.probing.trial import answerable_rows
from treespec.importers.sources.scikit_learn.steps import (
    Step,
    StepFailure,
    as_frame_or_array,
    transformed,
    trying,
)
from treespec.importers.user_rows import is_sparse_matrix
from treespec.tables.table import Table

_MOST_IDLE_VALUES = 100


def read(steps: Sequence[Step], estimator: Any, context: Context) -> Imported:
    """The estimator's model on the raw columns. Its ``predict`` is still that of the estimator."""
    outline = None
    if context.raw_data is None:
        check_needs_no_rows(steps)
        raw = inputs_of(steps[0].transformer, context)
        outline = through((step.transformer for step in steps), raw)
        candidates: Iterable[Rows] = [without_data.made_up_rows(outline)]
    else:
        candidates = readings(steps, estimator, context)
    has_rows, is_xgboost = outline is None, is_a(estimator, "xgboost", "XGBModel")
    rows, output = _first_that_runs(candidates, steps, estimator, are_given=has_rows)
    inner = read_source(estimator, _inner_context(output, context))
    assert inner.inputs is not None
    prober = Prober(steps, rows, tested_columns(inner.model, inner.inputs, is_xgboost))
    if not has_rows and any(tested.feature.is_category for tested in prober.tested):
        raise SourceError(f"the steps do not record what the model's categories are. {PASS_DATA}")
    _check_levels(prober, output, inner)
    given = prober.cells_in(output)
    survey = Survey(prober, given)

    if outline is None:
        seen_missing = {name for name, raw in prober.columns.items() if pd.isna(raw.cells).any()}
        if context.data is not None and context.data.is_text:
            without_data.check_file(prober, given)
    else:
        seen_missing = {column.name for column in outline.columns if column.seen_missing}
        without_data.check_edges(prober, survey.folded, outline, cuts_on_values=is_xgboost)

    sources = {name for name, _ in survey.folded}
    idle = [_idle_column(prober, survey, name) for name in rows.names if name not in sources]
    inputs = Inputs(rows.names, [], rows.by_name, [c for c in idle if c is not None])
    substitution = Substitution(prober.tested, survey.folded, inputs, seen_missing)
    folded = narrowed(prober, survey.folded, substitution, inner.model, has_rows)
    if folded is not survey.folded:
        substitution = Substitution(prober.tested, folded, inputs, seen_missing)
    own_rows = pd.DataFrame({name: prober.columns[name].cells for name in sources})
    return inner._replace(
        model=substitution.model(inner.model, own_rows if has_rows else None),
        inputs=replace(substitution.inputs, idle=()),
        rewrite=partial(answerable_rows, prober, folded, inner.inputs),
    )


def _first_that_runs(
    candidates: Iterable[Rows], steps: Sequence[Step], estimator: Any, are_given: bool
) -> tuple[Rows, Any]:
    """The first rows that the pipeline can predict, and what its steps give for them."""
    problems = []
    for rows in (rows for rows in candidates if len(rows.frame)):
        try:
            output = transformed(steps, rows.passed(rows.frame))
            if np.shape(output)[0] != len(rows.frame):
                raise StepFailure(f"{len(rows.frame)} rows go in, and others come out")
            with trying():
                estimator.predict(_two_rows(output, 0))
        except StepFailure as failure:
            problems.append((rows, failure))
        else:
            return rows, output
    if not (are_given and problems):
        raise SourceError(f"the pipeline's steps cannot be tried without rows. {PASS_DATA}")
    rows, problem = problems[0]
    step = refusals.failing_step(Prober(steps, rows, []), rows.frame)
    raise SourceError(
        f"{step} fails on the rows of --data (in Python, data=), with {problem}. "
        "Pass just the columns that it was trained on, in the same order and types."
    )


def _two_rows(output: Any, start: int) -> Any:
    if is_sparse_matrix(output):
        return output.tocsr()[start : start + 2]
    dense = as_frame_or_array(output)
    return (dense if isinstance(dense, np.ndarray) else dense.iloc)[start : start + 2].copy()


def _inner_context(output: Any, context: Context) -> Context:
    """The estimator's context, in which the steps' output stands for the user's rows."""
    is_sparse = is_sparse_matrix(output)
    frame = None if is_sparse else pd.DataFrame(as_frame_or_array(output))
    names = [f"column {position}" for position in range(np.shape(output)[1])]
    if (
        frame is not None
        and all(isinstance(label, str) for label in frame)
        and frame.columns.is_unique
    ):
        names = list(frame.columns)
    inputs = Inputs(names, [Numbers(name) for name in names], True, is_sparse=is_sparse)
    if frame is None or context.raw_data is None:
        return replace(context, inputs=inputs, data=None, raw_data=None)
    frame = frame.set_axis(names, axis="columns")
    return replace(context, inputs=inputs, data=Table(frame), raw_data=frame)


def _check_levels(prober: Prober, output: Any, inner: Imported) -> None:
    """Refuse levels that come from the batch, as astype("category") makes them, before an estimator
    that reads their codes and not their names."""
    if not is_a(output, "pandas", "DataFrame") or not any(output.dtypes == "category"):
        return
    assert inner.predict is not None
    ask, frame = inner.predict, prober.rows.frame
    for start in range(0, len(frame) - 1, 1 + len(frame) // 8):
        with suppress(StepFailure):  # A booster may refuse a column that has no level at all.
            alone = transformed(prober.steps, prober.rows.passed(frame.iloc[start : start + 2]))
            with trying():
                answers = ask(alone), ask(_two_rows(output, start))
            cells = prober.cells_in(alone), prober.cells_in(_two_rows(output, start))
            is_same = np.array_equal(*cells, equal_nan=True)
            if is_same and not all(map(np.array_equal, *answers)):
                name = next(str(label) for label in output if output[label].dtype == "category")
                raise unsupported(
                    f"the steps that take the levels of {name!r} from each batch, since this "
                    "release of XGBoost reads only their codes",
                    "Give them a fixed pandas CategoricalDtype, or use XGBoost 3.1 or later.",
                )


def _idle_column(prober: Prober, survey: Survey, name: str) -> Column | None:
    """The column of an input that no tree depends on; None for free text, dates and the like."""
    raw = prober.columns[name]
    if not survey.is_category(name):
        return Numbers(name)
    if raw.is_listable and 0 < len(raw.distinct) <= _MOST_IDLE_VALUES:
        values = raw.distinct.tolist()
        return Numbers(name).over(values if raw.has_levels else sorted(values))
    return None
