"""``evaluate``: a model's scores on labelled rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.errors import DataError, brief, check_choice
from treespec.model import Value
from treespec.model.costs import Costs, best_class, class_costs, stored_costs
from treespec.model.features import plain_value
from treespec.model.spelling import value_text
from treespec.prediction.limits import Limit, checked_limits
from treespec.prediction.metrics import probability_metrics
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.text.environment import columns, fill
from treespec.text.escaping import csv_text, markdown_text
from treespec.text.json_document import json_document

FORMATS = ("text", "markdown", "csv", "json")
_OTHER, _NONE = "(other)", "(none)"


class Baseline(NamedTuple):
    """A metric's ``value`` if every row were predicted to be ``label``."""

    label: Value
    value: float


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What ``evaluate`` gives. It prints as text.

    A row that gets no prediction counts as wrong in accuracy and cost, and is left out of the rest.

    Attributes:
        metrics: For classes accuracy, auc, log_loss and brier, with ks if there are two and cost
            if there are costs; or else rmse, mae and r2. One that the rows cannot give is NaN.
        baselines: For accuracy and any cost, the best that a constant prediction does on the table.
        confusion: Rows by true class (down) and predicted (across).
        per_class: Each class's precision, recall and rows.
        limits: The bounds that were asked of the metrics, and whether each holds.
    """

    rows: int
    without_target: int
    without_prediction: int
    metrics: dict[str, float]
    per_class: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    baselines: dict[str, Baseline] = field(default_factory=dict)
    limits: tuple[Limit, ...] = ()

    @property
    def baseline(self) -> float | None:
        """The accuracy of always predicting the table's commonest class; None in regression."""
        return self.baselines["accuracy"].value if self.baselines else None

    @property
    def passed(self) -> bool:
        return all(limit.holds for limit in self.limits)

    def format(self, format: str = "text") -> str:
        """The report as "text", "markdown" or "json", or its metrics alone as "csv"."""
        check_choice("format", format, FORMATS)
        if format == "json":
            return json_document(self.to_dict())
        if format == "csv":
            rows = [(name, _finite(value)) for name, value in self.metrics.items()]
            return csv_text([("metric", "value"), *rows])
        context = {**vars(self), "label_text": _label_text}
        if format == "markdown":
            return fill("prediction/evaluation.md.j2", markdown=markdown_text, **context)
        if self.confusion is not None:
            names = map(_label_text, [*self.confusion.columns, *self.confusion.index])
            context["width"] = max(9, *map(columns, names))
        return fill("prediction/evaluation.txt.j2", **context)

    def to_frame(self) -> pd.DataFrame:
        """A row for each metric, with the columns ``metric`` and ``value``."""
        return pd.DataFrame(list(self.metrics.items()), columns=["metric", "value"])

    def to_dict(self) -> dict[str, Any]:
        """What the JSON format holds."""
        document: dict[str, Any] = {
            "rows": self.rows,
            "without_target": self.without_target,
            "without_prediction": self.without_prediction,
            "metrics": {name: _finite(value) for name, value in self.metrics.items()},
        }
        if self.per_class is not None and self.confusion is not None:
            document["baselines"] = {
                name: {"class": plain_value(label), "value": value}
                for name, (label, value) in self.baselines.items()
            }
            document["per_class"] = [
                {"class": plain_value(label), "precision": _finite(precision)}
                | {"recall": _finite(recall), "rows": rows}
                for label, precision, recall, rows in self.per_class.itertuples()
            ]
            document["confusion"] = self.confusion.to_numpy().tolist()
        limits = [limit._asdict() | {"value": _finite(limit.value)} for limit in self.limits]
        return document | {"limits": limits, "passed": self.passed}

    def __repr__(self) -> str:
        return self.format().rstrip()

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def evaluate(
    model: ModelLike,
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    cost: Mapping[Any, float] | None = None,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
) -> Evaluation:
    """Score a model on a table.

    Args:
        model: A model, or its spec's path.
        data: A table, such as a DataFrame or a file's path.
        y, target: The true values, or the name of their column; by default the model's target.
        cost: The cost of missing each class, by default the one that the model was fitted with.
        min, max: Bounds on metrics, such as ``{"auc": 0.7}``. ``.passed`` says if all hold.
    """
    model = as_model(model)
    costs = stored_costs(model) if cost is None else class_costs(cost, model.classes)
    table = bind(model, data, target)
    name, truth, is_known = read_truth(model, table, target if y is None else y)
    warn_of_values(table, model)
    if np.isinf(truth).any():
        raise DataError(
            f"{table.source}: the target {brief(name)} is infinite in row "
            f"{int(np.isinf(truth).argmax()) + 1:,}. Correct it, or leave it empty."
        )
    truth, n_unknown = truth[is_known], len(table) - int(is_known.sum())
    if model.classes is None:
        found = _of_numbers(truth, model.scorer.predict(table)[is_known], n_unknown)
    else:
        codes = model.scorer.class_codes(table)[is_known]
        probabilities = model.scorer.predict_proba(table)[is_known]
        found = _of_classes(list(model.classes), truth, codes, probabilities, costs, n_unknown)
    return replace(found, limits=checked_limits(found.metrics, min or {}, max or {}))


def _of_numbers(truth: NDArray[Any], predicted: NDArray[Any], n_unknown: int) -> Evaluation:
    has_prediction = ~np.isnan(predicted)
    metrics = dict.fromkeys(("rmse", "mae", "r2"), np.nan)
    if has_prediction.any():
        errors, spread = (predicted - truth)[has_prediction], truth[has_prediction].var()
        squared = float(np.mean(errors**2))
        r2 = float(1 - squared / spread) if spread else np.nan
        metrics = {"rmse": squared**0.5, "mae": float(abs(errors).mean()), "r2": r2}
    return Evaluation(len(truth), n_unknown, int((~has_prediction).sum()), metrics)


def _of_classes(
    classes: list[Value],
    truth: NDArray[Any],
    codes: NDArray[Any],
    probabilities: NDArray[Any],
    costs: Costs,
    n_unknown: int,
) -> Evaluation:
    """The last code stands for a true class that the model lacks, and for no prediction."""
    size = len(classes) + 1
    cells = truth.astype(np.int64) * size + codes.astype(np.int64) % size
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    right, predicted, actual = counts.diagonal()[:-1], counts.sum(0)[:-1], counts.sum(1)[:-1]
    with np.errstate(invalid="ignore"):
        per_class = {"precision": right / predicted, "recall": right / actual, "rows": actual}
    down = [*classes, _OTHER] if counts[-1].any() else classes
    across = [*classes, _NONE] if counts[:, -1].any() else classes
    confusion = pd.DataFrame(counts[: len(down), : len(across)], down, across)
    decided = codes >= 0
    metrics = {"accuracy": float(right.sum() / len(truth))}
    metrics |= probability_metrics(probabilities[decided], truth[decided])
    baselines = {"accuracy": Baseline(classes[actual.argmax()], float(actual.max() / len(truth)))}
    if costs is not None:

        def mean_cost(missed: NDArray[Any]) -> float:
            return float((missed @ costs + counts[-1].sum()) / len(truth))

        metrics["cost"] = mean_cost(actual - right)
        best = best_class(actual.tolist(), costs)
        all_but_best = np.where(np.arange(len(classes)) == best, 0, actual)
        baselines["cost"] = Baseline(classes[best], mean_cost(all_but_best))
    return Evaluation(
        len(truth),
        n_unknown,
        int((~decided).sum()),
        metrics,
        per_class=pd.DataFrame(per_class, classes),
        confusion=confusion,
        baselines=baselines,
    )


def _finite(number: float) -> float | None:
    return number if math.isfinite(number) else None


def _label_text(label: Any) -> str:
    return value_text(plain_value(label))
