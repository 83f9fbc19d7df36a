"""The rows that probing starts from: ``data=`` as the pipeline takes it, or made-up ones."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import TreespecError
from treespec.importers.columns import Categories, Numbers, none_or_nan_error
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import DATA_OPTION, PASS_DATA, SourceError
from treespec.importers.source import is_a, library
from treespec.importers.sources.scikit_learn.probing import refusals
from treespec.importers.sources.scikit_learn.probing.prober import Prober
from treespec.importers.sources.scikit_learn.probing.rows import Rows
from treespec.importers.sources.scikit_learn.steps import (
    Step,
    StepFailure,
    nested_steps,
    transformed,
    trying,
    two_rows,
)
from treespec.importers.user_rows import is_sparse_matrix, source_rows, source_table
from treespec.tables.inference import infer_column
from treespec.tables.table import Table

_MOST_SPARSE_CELLS = 8_000_000
_ORDINARY_NUMBERS = [1.0, 2.0, 3.0]


def first_that_runs(
    candidates: Iterable[Rows], steps: Sequence[Step], estimator: Any, are_given: bool
) -> tuple[Rows, Any]:
    """The first rows that the pipeline can predict, and what its steps give for them."""
    problems = []
    for rows in candidates:
        if not len(rows.frame):
            continue
        try:
            output = transformed(steps, rows.passed(rows.frame))
            if np.shape(output)[0] != len(rows.frame):
                raise StepFailure(f"{len(rows.frame)} rows go in, and others come out")
            with trying():
                estimator.predict(two_rows(output, 0))
        except StepFailure as failure:
            problems.append((rows, failure))
        else:
            return rows, output
    if not (are_given and problems):
        raise SourceError(f"the pipeline's steps cannot be tried without rows. {PASS_DATA}")
    rows, problem = problems[0]
    step = refusals.failing_step(Prober(steps, rows, []), rows.frame)
    raise SourceError(
        f"{step} fails on the rows of {DATA_OPTION}, with {problem}. "
        "Pass just the columns that it was trained on, in the same order and types."
    )


def made_up_rows(outline: Inputs) -> Rows:
    """Rows with every category that the steps know, which their ``outline`` shows."""
    columns = {column.name: column for column in (*outline.idle, *outline.columns)}
    float32_names = outline.float32_names()
    listed = [len(c.values) for c in columns.values() if isinstance(c, Categories)]
    n_rows, cells = max([len(_ORDINARY_NUMBERS), *listed]), {}
    for name in outline.names:
        column = columns.get(name, Numbers(name))
        if column.none_risk or column.blank is None:
            raise none_or_nan_error(name)
        values: Sequence[Any] = _ORDINARY_NUMBERS
        if isinstance(column, Categories) and column.values:
            values = column.values
        repeated = pd.Series([values[row % len(values)] for row in range(n_rows)])
        is_float32 = name in float32_names and repeated.dtype.kind == "f"
        cells[name] = repeated.astype(np.float32) if is_float32 else repeated
    frame = pd.DataFrame(cells)
    return (
        Rows(frame, outline.names, True) if outline.by_name else _array_rows(frame, outline.names)
    )


def given_rows(steps: Sequence[Step], estimator: Any, context: Context) -> Iterator[Rows]:
    """The forms in which the pipeline may take ``data=``, the likeliest first.

    scikit-learn's steps record their columns, but a user's own class seldom does.
    """
    if is_sparse_matrix(context.raw_data):
        yield _sparse_rows(context.raw_data)
        return
    assert context.data is not None
    table = _typed(context.data) if context.data.is_text else context.data
    first = steps[0].transformer if steps else estimator
    if (recorded := getattr(first, "feature_names_in_", None)) is not None:
        found = [_rows(table, list(map(str, recorded)), True, context)]
    else:
        names = [name for name in table.names if name != context.target]
        later = [estimator, *(step.transformer for step, _ in nested_steps(steps))]
        known = {str(name) for step in later for name in getattr(step, "feature_names_in_", ())}
        count = getattr(first, "n_features_in_", None)
        known_names = [name for name in names if name in known]
        found = [_rows(table, own, True, context) for own in (names, known_names)]
        numbered = [f"x{position}" for position in range(count or len(names))]
        # scikit-learn's own steps would have recorded the names of a frame.
        is_array = isinstance(context.raw_data, np.ndarray) or (
            count and type(first).__module__.startswith("sklearn")
        )
        found.insert(0 if is_array else len(found), _rows(table, numbered, False, context))
    yield from (rows for rows in found if rows.names)
    if table is not context.data:
        # A file does not keep pandas' categories, which a booster may need.
        for rows in found:
            texts = [label for label, dtype in rows.frame.dtypes.items() if dtype.kind == "O"]
            yield replace(rows, frame=rows.frame.astype(dict.fromkeys(texts, "category")))


def _array_rows(frame: pd.DataFrame, names: Sequence[str]) -> Rows:
    return Rows(frame, names, False, lambda frame: frame.to_numpy(copy=True))


def _rows(table: Table, names: Sequence[str], by_name: bool, context: Context) -> Rows:
    present = set(source_table(table, names, by_name).names)
    taken = source_rows(table, names, by_name)
    names = [name for name in names if name in present]
    if isinstance(taken, np.ndarray):
        return _array_rows(pd.DataFrame(taken, dtype=taken.dtype), names)
    if is_a(context.raw_data, "polars", "DataFrame"):
        return Rows(taken, names, by_name, library("polars", "this pipeline").from_pandas)
    return Rows(taken, names, by_name)


def _sparse_rows(matrix: Any) -> Rows:
    from scipy.sparse import csr_matrix

    names = [f"x{position}" for position in range(matrix.shape[1])]
    frame = pd.DataFrame(matrix.tocsr()[: max(2, _MOST_SPARSE_CELLS // len(names))].toarray())
    return Rows(frame, names, False, lambda frame: csr_matrix(frame.to_numpy()))


def _typed(table: Table) -> Table:
    """A text file's columns in the types that pandas would give them."""
    columns: dict[str, Any] = {}
    for name in table.names:
        try:
            feature, cells, _ = infer_column(table, name)
        except TreespecError:
            columns[name] = table.column(name).to_numpy()  # Numbers mixed with words, say.
            continue
        if feature.is_category:
            # The code of a missing value is -1, and so picks the last entry.
            cells = np.array([*feature.values, math.nan], object)[cells].tolist()
        columns[name] = cells
    return Table(pd.DataFrame(columns), table.source)
