"""``explain``: what each feature adds to each row's score."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import OptionError, check_choice
from treespec.explanations import contribution_reports as reports
from treespec.explanations.explainer import Explainer
from treespec.explanations.rows import bind_rows
from treespec.explanations.weights import count_weights
from treespec.files import PathLike
from treespec.model import Model, Value
from treespec.model.arrays import Floats, Ints
from treespec.model.parsing import class_named
from treespec.prediction.leaf_values import NO_CLASS
from treespec.prediction.output_columns import distinct_columns
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, warn_of_values
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.table import Table
from treespec.text.display import Svg, shown_or_saved
from treespec.text.escaping import csv_text
from treespec.text.json_document import json_document

FORMATS = ("text", "markdown", "csv", "json", "svg")
USUAL_LIMIT = 15


def explain(
    model: ModelLike,
    data: Any,
    output: Value | None = None,
    *,
    background: Any = None,
    threads: int | None = None,
) -> "Explanation":
    """Each feature's exact TreeSHAP contribution to the score of each row.

    The score is a boosted model's raw score, and a tree's or forest's probability or number.

    Args:
        model: A model, or its spec's path.
        data: A table, or one row as a dict.
        output: The class to explain. By default it is the second of two, and otherwise each row's
            predicted class.
        background: The rows to compare with. By default they are the training rows or, if the spec
            does not have their weights, ``data``.
        threads: By default, every core.

    Returns:
        A report that prints, with ``.contributions``, ``.base``, ``.reasons()`` and ``.plot()``.
    """
    model = as_model(model)
    return explain_row(model, bind_rows(model, data), None, output, background, threads)


def explain_row(
    model: Model,
    table: Table,
    number: int | None,
    output: Value | None,
    background: Any,
    threads: int | None,
) -> "Explanation":
    """``explain(...)[number - 1]`` without the work for the other rows; for None, all rows."""
    if output is not None and model.classes is None:
        raise OptionError("a regression model has no classes. Leave out --class (or output=).")
    classes = model.classes or ()
    named = None if output is None else classes.index(class_named(classes, output))
    rows = table if number is None else table.row(number)
    if background is None:
        explainer = Explainer.for_table(
            model, lambda: count_weights(model, [table], table.source, threads)
        )
    else:
        others = bind(model, background)
        warn_of_values(others, model)
        counted = count_weights(model, [others], others.source, threads)
        explainer = Explainer.for_counts(model, counted)
    codes = explainer.explained_classes(rows, named, threads)
    warnings = DataWarnings()
    values = explainer.contributions(replace(rows, warnings=warnings), codes, threads)
    warnings.log(len(rows))
    return Explanation(explainer, rows, named, codes, values, threads)


@dataclass(frozen=True, eq=False)
class Explanation:
    """A row's ``contributions`` and the ``base`` add up to its ``score``.

    It prints, and a notebook shows its picture. ``explanation[i]`` is that of the row at position
    i alone. A row with no prediction has NaN.
    """

    _explainer: Explainer
    _table: Table
    _named: int | None
    _codes: Ints
    _values: Floats  # Shape (used features, rows).
    _threads: int | None

    @cached_property
    def contributions(self) -> pd.DataFrame:
        """A row for each row, and a column for each of the model's features."""
        model = self._explainer.model
        names, values = list(model.features), self._values
        if len(values) < len(names):
            used = {feature.name for feature in model.used_features}
            values = np.tile(np.where(self._codes == NO_CLASS, np.nan, 0.0), (len(names), 1))
            values[[name in used for name in names]] = self._values
        return pd.DataFrame(values.T, self._table.frame.index, names, copy=True)

    @property
    def output(self) -> "Value | pd.Series[Any] | None":
        """The class explained: one for all rows, or each row's own. None in regression."""
        classes = self._explainer.model.classes
        if self._common_code is None:
            return self._series(np.array([*(classes or ()), None], object)[self._codes], "output")
        return None if classes is None else classes[self._common_code]

    @property
    def base(self) -> "float | pd.Series[float]":
        """The mean score of that class: one number, or one for each row."""
        if self._common_code is None:
            return self._series(self._bases, "base")
        return float(self._explainer.bases[self._common_code])

    @property
    def score(self) -> "pd.Series[float]":
        return self._series(self._bases + self._values.sum(axis=0), "score")

    def reasons(self, count: int = 3) -> pd.DataFrame:
        """For each row, the features that do most for its prediction, or for the class that was
        named as ``output``: ``reason_1``, ``contribution_1``, ``reason_2`` and so on."""
        codes = None if self._named is None else self._codes
        return self._explainer.reasons(self._table, count, self._threads, codes)

    def to_frame(self) -> pd.DataFrame:
        """``contributions``, and then ``base``, ``score`` and, for classes, ``output``."""
        added = {"base": self._bases, "score": self.score.to_numpy()}
        if classes := self._explainer.model.classes:
            added["output"] = np.array([*classes, None], object)[self._codes]
        frame = self.contributions.copy()
        names = distinct_columns(list(added), taken=frame.columns)
        rest = pd.DataFrame(dict(zip(names, added.values(), strict=True)), frame.index)
        return pd.concat([frame, rest], axis="columns")

    def to_dict(self) -> dict[str, Any]:
        """What the JSON format holds. Rows are numbered from 1."""
        model = self._explainer.model
        n_features, rows = len(model.features), []
        for number, cells in enumerate(_cells(self.to_frame()), self._table.first_row + 1):
            row = {"row": number}
            # A regression has no output.
            row |= zip(("base", "score", "output"), cells[n_features:], strict=False)
            contributions = dict(zip(model.features, cells[:n_features], strict=True))
            rows.append(row | {"contributions": contributions})
        return {"explained": reports.subject_text(model, self._common_code), "rows": rows}

    def format(self, format: str = "text", limit: int = USUAL_LIMIT) -> str:
        """As "text", "markdown", "csv", "json" or "svg".

        CSV and JSON hold every feature. The others show ``limit`` features, or all for 0.
        """
        check_choice("format", format, FORMATS)
        if limit < 0:
            raise OptionError(f"limit is {limit}, but must be 0 or more.")
        if format == "csv":
            frame = self.to_frame()
            return csv_text([list(frame), *_cells(frame)])
        if format == "json":
            return json_document(self.to_dict())
        report = reports.report_of(
            self._explainer, self._table, self._common_code, self._codes, self._values, limit
        )
        if format == "markdown":
            return report.markdown()
        return report.text() if format == "text" else report.svg()

    def plot(self, path: "PathLike | None" = None, limit: int = USUAL_LIMIT) -> Svg | None:
        """A waterfall for one row, and for several a dot for each row and feature, as SVG.

        It is written to ``path`` or, with no path, returned for a notebook to display.
        """
        return shown_or_saved(self.format("svg", limit), path)

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, position: int) -> "Explanation":
        at = range(len(self))[position]
        if not isinstance(at, int):
            raise OptionError("pick one row, by its position. For several, use .contributions.")
        own = slice(at, at + 1)
        table = self._table.rows(at, at + 1)
        return replace(self, _table=table, _codes=self._codes[own], _values=self._values[:, own])

    def __str__(self) -> str:
        return self.format().rstrip()

    __repr__ = __str__

    def _repr_svg_(self) -> str:
        return self.format("svg")

    @property
    def _common_code(self) -> int | None:
        return self._explainer.common_class(self._named)

    @property
    def _bases(self) -> Floats:
        return np.append(self._explainer.bases, np.nan)[self._codes]

    def _series(self, values: Any, name: str) -> "pd.Series[Any]":
        return pd.Series(values, self._table.frame.index, values.dtype, name)


def _cells(frame: pd.DataFrame) -> list[list[Any]]:
    """Its rows, as built-in values, with None for NaN."""
    rows: list[list[Any]] = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return rows
