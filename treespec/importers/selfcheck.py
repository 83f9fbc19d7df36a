"""Comparing an imported model with its live source.

Generated rows try the splits, but the importer has to infer the types in which the source takes
them. The user's own rows are passed in their own types, and so expose a wrong inference.
"""

import copy
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.check_rows import as_source_takes, generated_rows, rebuilt_rows
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import DATA_OPTION, SourceError
from treespec.importers.source import Imported
from treespec.importers.user_rows import is_arrow, is_sparse_matrix, source_rows, source_table
from treespec.model import Model, ScoreLeaf

_DENSE_CELLS = 8_000_000
_REPORT = "please report this, with the library's version."
_GENERATED_REMEDY = f"The library's way of predicting may have changed: {_REPORT}"
_DATA_REMEDY = (
    f"Pass {DATA_OPTION} the rows just as the model was trained on them: with the same float "
    "types, pandas categories and missing values (None or NaN), and sparse only if they were. If "
    f"they are, {_REPORT}"
)


class _Answers(NamedTuple):
    """``predictions`` has shape (rows,), and ``probabilities`` (rows, classes) or is None."""

    predictions: Any
    probabilities: Any


def check_against_source(imported: Imported, context: Context) -> None:
    """Raise SourceError, showing the row, unless the model answers as the source does."""
    model, inputs = imported.model, imported.inputs
    assert inputs is not None
    rows, written = _in_both_forms(imported, generated_rows(model, inputs))
    theirs = _source_answers(imported, written, len(rows), "test rows")
    ours = _model_answers(model, rows)
    _compare(imported, theirs, ours, lambda at: rows.iloc[[at]], "test rows", _GENERATED_REMEDY)
    if is_sparse_matrix(context.raw_data):
        _check_sparse_rows(imported, inputs, context.raw_data)
    elif context.data is not None and len(context.data):
        _check_table(imported, inputs, context)


def _in_both_forms(imported: Imported, rows: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    """Test rows, for the model and as the source takes them."""
    assert imported.inputs is not None
    if imported.rewrite is not None:
        return imported.rewrite(rows)
    return rows, as_source_takes(rows, imported.model, imported.inputs)


def _check_table(imported: Imported, inputs: Inputs, context: Context) -> None:
    assert context.data is not None
    model, what = imported.model, f"rows of {DATA_OPTION}"
    if not inputs.by_name:
        _check_width(len(context.data.names), inputs, may_have_more=True)
    table = source_table(context.data, inputs.names, inputs.by_name)
    columns = [table.position(name, "column for the model's input") for name in model.features]
    theirs = None
    if not table.is_text:
        # It fails if it has text in place of pandas categories, or rows that training left out.
        with suppress(SourceError):
            theirs = _source_answers(imported, _as_passed(context, inputs), len(table), what)
    if theirs is None:
        rows = rebuilt_rows(table, model, inputs)
        if rows.empty:
            return
        rows, written = _in_both_forms(imported, rows)
        theirs = _source_answers(imported, written, len(rows), what, _DATA_REMEDY)
        ours = _model_answers(model, rows)
    else:
        rows, ours = table.frame.iloc[:, columns], _model_answers(model, table)
    _compare(imported, theirs, ours, lambda at: rows.iloc[[at]], what, _DATA_REMEDY)


def _as_passed(context: Context, inputs: Inputs) -> Any:
    assert context.data is not None
    if inputs.by_name and is_arrow(context.raw_data):
        present = set(context.data.names)
        return context.raw_data.select([name for name in inputs.names if name in present])
    # A step with copy=False writes into the rows that it is given.
    return copy.deepcopy(source_rows(context.data, inputs.names, inputs.by_name))


def _check_sparse_rows(imported: Imported, inputs: Inputs, matrix: Any) -> None:
    """The spec gets the same rows with their zeros written out, a few at a time."""
    model, what = imported.model, f"rows of {DATA_OPTION}"
    n_rows, width = matrix.shape
    _check_width(width, inputs, may_have_more=False)
    if not n_rows:
        return
    matrix = matrix.tocsr()
    theirs = _source_answers(imported, matrix.copy(), n_rows, what, _DATA_REMEDY)
    positions = {name: position for position, name in enumerate(inputs.names)}
    names = [feature.name for feature in model.used_features] or list(model.features)[:1]
    used = matrix[:, [positions[name] for name in names]]

    def dense(start: int, count: int = 1) -> pd.DataFrame:
        return pd.DataFrame(used[start : start + count].toarray(), columns=names)

    count = max(1, _DENSE_CELLS // len(names))
    parts = [_model_answers(model, dense(start, count)) for start in range(0, n_rows, count)]
    ours = _Answers(
        np.concatenate([part.predictions for part in parts]),
        None if model.classes is None else np.concatenate([part.probabilities for part in parts]),
    )
    _compare(imported, theirs, ours, dense, what, _DATA_REMEDY)


def _check_width(width: int, inputs: Inputs, may_have_more: bool) -> None:
    if width < len(inputs.names) or (width > len(inputs.names) and not may_have_more):
        raise SourceError(
            f"the model takes {len(inputs.names)} columns, but {DATA_OPTION} has {width}. "
            "Pass the rows that it was trained on."
        )


def _model_answers(model: Model, rows: Any) -> _Answers:
    """From the scorer itself, which does not warn of the test rows' unlisted categories."""
    probabilities = None if model.classes is None else model.scorer.predict_proba(rows)
    return _Answers(model.scorer.predict(rows), probabilities)


def _source_answers(
    imported: Imported, rows: Any, n_rows: int, what: str, remedy: str = ""
) -> _Answers:
    assert imported.predict is not None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Test rows hold unseen categories on purpose.
            predictions, probabilities = imported.predict(rows)
        return _Answers(np.asarray(predictions).reshape(n_rows), probabilities)
    except Exception as error:
        raise SourceError(
            f"the import cannot be checked, as the source fails on the {what} with "
            f"{type(error).__name__}: {str(error).strip()[:300]} {remedy}".strip()
        ) from error


def _compare(
    imported: Imported,
    theirs: _Answers,
    ours: _Answers,
    row_at: Callable[[int], pd.DataFrame],
    what: str,
    remedy: str,
) -> None:
    """Raise SourceError at the first row that differs. ``row_at`` gives a row as a frame."""
    agrees = _predictions_agree(imported.model, theirs, ours, imported.tolerance)
    shown = theirs.predictions, ours.predictions
    if agrees.all() and imported.model.classes is not None and theirs.probabilities is not None:
        shown = np.asarray(theirs.probabilities), ours.probabilities
        agrees = np.isclose(shown[1], shown[0], imported.tolerance, imported.tolerance).all(axis=1)
    if agrees.all():
        return
    position = int(np.argmin(agrees))
    row = row_at(position).astype(object).iloc[0]
    their_answer, our_answer = (brief(answers.tolist()[position]) for answers in shown)
    raise SourceError(
        f"the import differs from its source on {(~agrees).sum()} of {len(agrees)} {what}. For "
        f"{row.where(row.notna(), None).to_dict()} the source gives {their_answer} and the import "
        f"{our_answer}. {remedy}"
    )


def _predictions_agree(model: Model, theirs: _Answers, ours: _Answers, tolerance: float) -> Any:
    """A mask of the rows."""
    if model.classes is None:
        # A sum that cancels is off by a fraction of its terms, not of its own small size.
        slack = tolerance * np.mean(np.abs(theirs.predictions))
        return np.isclose(ours.predictions, theirs.predictions, tolerance, slack)
    agrees = theirs.predictions.astype(object) == ours.predictions.astype(object)
    if model.outputs.leaf_type is not ScoreLeaf:
        return agrees
    # A source that picks its class from rounded probabilities may call a near tie either way.
    runner_up, best = np.sort(ours.probabilities, axis=1)[:, -2:].T
    margin = best - runner_up
    if model.outputs.is_binary_score and model.combine is not None:
        margin = 2 * np.abs(ours.probabilities[:, 1] - model.combine.threshold)
    return agrees | (margin < tolerance)
