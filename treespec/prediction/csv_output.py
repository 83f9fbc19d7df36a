"""A table file and a model -> the same rows as CSV, with predictions, a part at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import chain, filterfalse, islice
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import OptionError, brief
from treespec.model import Model, Value
from treespec.prediction.output_columns import leaf_column_names, output_columns, reason_columns
from treespec.prediction.scorer import leaves_by_tree
from treespec.tables.cells import folded, read_number
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.opening import OpenTable
from treespec.tables.table import Table
from treespec.text.escaping import spreadsheet_text

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SIGNS = re.compile(r"[-+]+")


@dataclass(frozen=True)
class Wanted:
    """What to add besides the prediction. ``raw_labels`` forgoes the guard against formulas.

    ``reasons`` gives a frame with the columns of ``reason_columns(n_reasons)``.
    """

    proba: bool = False
    explain: Callable[[Table, int | None], list[str]] | None = None
    raw_labels: bool = False
    leaf: bool = False
    reasons: Callable[[Table], pd.DataFrame] | None = None
    n_reasons: int = 0


def predicted_csv(
    model: Model,
    opened: OpenTable,
    wanted: Wanted,
    tell: Callable[[str], None],
    threads: int | None = None,
) -> Iterator[str]:
    """The header and then blocks of lines. A CSV file's rows keep their own text."""
    if wanted.proba and model.classes is None:
        raise OptionError("a regression model has no probabilities. Leave out --proba.")
    file, used = opened.file, [feature.name for feature in model.used_features]
    no_lines = np.zeros(0) if opened.is_csv else None
    no_rows = Table(pd.DataFrame(columns=file.names), opened.source, lines=no_lines)
    for name in used:
        no_rows.position(name)  # An absent column is an error before anything is written.
    parts: Iterator[tuple[Table, list[Any]]] = file.parts(set(used))
    parts = chain(list(islice(parts, 1)), parts)  # The first may be what shows the decimal mark.
    cells = _Cells(file.separator, file.decimal)
    labels = [cells.label(label, wanted.raw_labels, tell) for label in model.classes or ()]
    own = file.header if opened.is_csv else map(_inert, file.header)
    header = cells.line([*own, *_new_names(model, wanted, file.names, tell)]) + "\n"
    warnings, n_rows, n_undecided, first_undecided = DataWarnings(), 0, 0, 0
    for table, rows in parts:
        watched = replace(table, warnings=warnings)
        if model.classes is None:
            predicted = model.scorer.predict(watched, threads)
            is_undecided, added = np.isnan(predicted), [cells.numbers(predicted)]
        else:
            codes = model.scorer.class_codes(watched, threads)
            is_undecided, added = codes < 0, [np.array([*labels, ""], object)[codes].tolist()]
        if is_undecided.any() and not n_undecided:
            first_undecided = n_rows + int(is_undecided.argmax()) + 1
        n_rows, n_undecided = n_rows + len(table), n_undecided + int(is_undecided.sum())
        if wanted.proba:
            added += map(cells.numbers, model.scorer.predict_proba(table, threads).T)
        if wanted.leaf:
            added += map(cells.leaves, leaves_by_tree(model, table, threads).T)
        if wanted.reasons:
            added += (cells.reasons(column) for _, column in wanted.reasons(table).items())
        if wanted.explain:
            added.append(list(map(cells.text, wanted.explain(table, threads))))
        if not opened.is_csv:
            rows = cells.lines(rows)
        # The header waits for the first rows, so that most bad input leaves no output at all.
        yield header + "\n".join(map(file.separator.join, zip(rows, *added, strict=True))) + "\n"
        header = ""
    yield header
    for message in warnings.messages(n_rows):
        tell(message)
    if n_undecided:
        tell(
            f"No prediction for {n_undecided:,} of {n_rows:,} rows, first row "
            f"{first_undecided:,}: the model gives none for some value in them. --explain shows "
            "which."
        )


def _new_names(
    model: Model, wanted: Wanted, taken: Sequence[str], tell: Callable[[str], None]
) -> list[str]:
    extra = leaf_column_names(model) if wanted.leaf else []
    extra += reason_columns(wanted.n_reasons)
    if wanted.explain:
        extra.append("explanation")
    names, clash, suffix = output_columns(
        (model.classes or ()) if wanted.proba else (),
        extra=extra,
        taken=taken,
        key=folded,
    )
    if clash is not None:
        tell(f"The table already has {brief(clash)}, so the new columns end in {suffix}.")
    return names


def _inert(text: str) -> str:
    """The text, guarded if a spreadsheet would run it. Numbers and bare signs run nothing."""
    guarded = spreadsheet_text(text)
    if guarded is text or _SIGNS.fullmatch(text) or read_number(text) is not None:
        return text
    return guarded


class _Cells:
    """Spells cells with the separator and the decimal mark of the file that they join."""

    def __init__(self, separator: str, decimal: str | None) -> None:
        self._separator, self._decimal = separator, decimal or "."
        self._needs_quotes = re.compile(f'[{re.escape(separator)}"\r\n]').search
        self.text = lru_cache(1 << 12)(lambda text: self._quoted(_inert(text)))

    def line(self, texts: Iterable[str]) -> str:
        return self._separator.join(map(self._quoted, texts))

    def lines(self, rows: Sequence[Sequence[str]]) -> list[str]:
        """Rows of a Parquet or Excel file. Each different text in a column is looked at once."""
        columns: list[Iterable[str]] = []
        for column in zip(*rows, strict=True):
            words = filterfalse(_PLAIN_NUMBER.fullmatch, set(column))
            changed = {word: cell for word in words if (cell := self.text(word)) != word}
            columns.append(map(changed.get, column, column) if changed else column)
        return list(map(self._separator.join, zip(*columns, strict=True)))

    def label(self, label: Value, is_raw: bool, tell: Callable[[str], None]) -> str:
        if not isinstance(label, str):
            return self._number(label)
        if is_raw or _inert(label) == label:
            return self._quoted(label)
        tell(
            f"The class {brief(label)} is written behind an apostrophe, or a spreadsheet would "
            "run it as a formula. --raw-labels writes it as it is."
        )
        return self.text(label)

    def numbers(self, numbers: Any) -> list[str]:
        # A tree gives few different numbers, and spelling one is slow.
        indexes, distinct = pd.factorize(numbers)
        spelled = map(repr if self._decimal == "." else self._number, distinct.tolist())
        return list(np.array([*spelled, ""], object)[indexes].tolist())

    def leaves(self, numbers: Any) -> list[str]:
        """Leaves are numbered from 1, and 0 is none."""
        indexes, distinct = pd.factorize(numbers)
        spelled = [str(number or "") for number in distinct.tolist()]
        return list(np.array(spelled, object)[indexes].tolist())

    def reasons(self, column: "pd.Series[Any]") -> list[str]:
        """Features' names, or their contributions."""
        if column.dtype == object:
            return ["" if name is None else self.text(name) for name in column.tolist()]
        return self.numbers(column.to_numpy())

    def _number(self, number: float) -> str:
        return self._quoted(str(number).replace(".", self._decimal))

    def _quoted(self, text: str) -> str:
        return '"' + text.replace('"', '""') + '"' if self._needs_quotes(text) else text
