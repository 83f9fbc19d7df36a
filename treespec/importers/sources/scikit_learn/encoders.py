"""What scikit-learn's fitted encoders make of their columns, found by encoding each value."""

from copy import copy
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.importers.columns import REFUSED, Cell, Column, Numbers, cell_of, none_or_nan_error
from treespec.importers.context import Inputs
from treespec.importers.errors import unsupported
from treespec.importers.sources.scikit_learn.steps import StepFailure, trying


def encoded(encoder: Any, inputs: Inputs) -> Inputs:
    """The inputs after an encoder that lists its ``categories_``."""
    is_one_hot = hasattr(encoder, "sparse_output")
    # This copy takes unnamed columns and gives an array, or a sparse matrix for one-hot columns.
    plain = copy(encoder)
    vars(plain).pop("feature_names_in_", None)
    plain._sklearn_output_config = {"transform": "default"}
    if is_one_hot:
        plain.set_params(sparse_output=True)
    levels = encoder.categories_
    n_rows = max(map(len, levels))
    try:
        answers = _answers(plain, levels, n_rows, with_unseen=True)
    except StepFailure:
        answers = _answers(plain, levels, n_rows, with_unseen=False)
    # Each output's name starts with that of its input.
    names = plain.get_feature_names_out(list(map(str, range(len(levels)))))
    sources = np.array([int(name.partition("_")[0]) for name in names])
    columns: list[Column] = []
    idle = list(inputs.idle)
    for position, column in enumerate(inputs.columns):
        outputs = np.flatnonzero(sources == position)
        values = levels[position].tolist()
        if not is_one_hot:
            columns += (_encoded(column, values, answers[:, output], n_rows) for output in outputs)
            continue
        # Encode each value as the number of its hot column, and then make each column from that.
        numbers = np.arange(1, len(outputs) + 1)
        coded = _encoded(column, values, answers[:, outputs] @ numbers, n_rows)
        columns += map(coded.one_hot, numbers.tolist())
        if not len(outputs):
            idle.append(coded)
    is_sparse = encoder.sparse_output if is_one_hot else inputs.is_sparse
    return replace(inputs, columns=columns, idle=idle, is_sparse=is_sparse).with_dtype(
        answers.dtype.name
    )


def _answers(encoder: Any, levels: list[Any], n_rows: int, with_unseen: bool) -> Any:
    """The output for rows that go through each column's levels side by side, and perhaps for a
    last row of unseen values."""
    columns = []
    for own in levels:
        is_object = own.dtype.kind not in "fiub"
        cells = np.resize(own.astype(object) if is_object else own, n_rows)
        if with_unseen:
            cells = np.append(cells, np.array([object() if is_object else _unseen_number(own)]))
        columns.append(pd.Series(cells, dtype=cells.dtype))
    with trying():
        return encoder.transform(pd.concat(columns, axis="columns"))


def _unseen_number(levels: Any) -> int:
    taken = set(levels.tolist())
    return next(number for number in count(2) if number not in taken)


def _encoded(column: Column, levels: list[Any], answers: Any, n_rows: int) -> Column:
    """``answers`` begin with those for the levels. Any after ``n_rows`` is for an unseen value."""
    cells = list(map(cell_of, answers.tolist()))
    codes: dict[Any, Cell] = dict(zip(levels, cells, strict=False))
    other = cells[n_rows] if len(cells) > n_rows else REFUSED
    missing = [level for level in codes if cell_of(level) is None]
    if missing == [None] and isinstance(column, Numbers) and column.none_risk:
        if column.missing_cell is not None and column.missing_cell in codes:
            raise none_or_nan_error(column.name)
        # The imputer's filling is no category, so training had None and never NaN.
        column = replace(column, missing_cell=None)
    if len(missing) > 1 or (missing == [None] and column.missing_cell is not None):
        raise unsupported(
            f"a model that tells None from NaN in {brief(column.name)}",
            "Write every missing value as NaN before fitting.",
        )
    if missing:
        column = replace(column, seen_missing=True, blank=None if None in missing else column.blank)
    present = {level: code for level, code in codes.items() if cell_of(level) is not None}
    return column.encoded(present, codes[missing[0]] if missing else other, other)
