"""The rows that are explained, and how a report speaks of one."""

import math
from typing import Any

from treespec.model import Model, Value
from treespec.model.spelling import value_text
from treespec.prediction.leaf_values import NO_CLASS
from treespec.prediction.single_row import is_single_row
from treespec.tables.binding import bind
from treespec.tables.sources import one_row_table
from treespec.tables.table import Table
from treespec.text.numbers import percent_text, rounded_text
from treespec.text.phrases import Phrases, label_text

_NO_FILE = ("the row", "the table", "the array")


def bind_rows(model: Model, rows: Any) -> Table:
    """As ``bind``, for a table or for one row given as a dict."""
    return bind(model, one_row_table(rows) if is_single_row(rows) else rows)


def is_from_file(table: Table) -> bool:
    return table.source not in _NO_FILE


def row_title(row: Table, text: str) -> str:
    """``text``, after the row's number and file, if it comes from a file."""
    return f"Row {row.first_row + 1} of {row.source}: {text}" if is_from_file(row) else text


def cell_text(value: Value | None) -> str:
    return "missing" if value is None else value_text(value)


def outcome_text(model: Model, row: Table) -> str:
    """Such as "approved = no (probability 93%)", for a table of one row."""
    target = Phrases(model).target
    if model.classes is None:
        number = float(model.scorer.predict(row)[0])
        return "no prediction" if math.isnan(number) else f"{target} = {rounded_text(number)}"
    code = int(model.scorer.class_codes(row)[0])
    if code == NO_CLASS:
        return "no prediction"
    # A counterfactual ends just past the threshold, and should not seem to stand on it.
    threshold = model.combine.threshold if model.combine else 0.5
    if code == 0:
        threshold = 1 - threshold
    probability = percent_text(float(model.scorer.predict_proba(row)[0, code]), beside=threshold)
    return f"{target} = {label_text(model.classes[code])} (probability {probability})"
