"""``evaluate``: a model's scores on labelled rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treespec.files import PathLike
from treespec.model import Model
from treespec.model.spelling import value_text
from treespec.prediction.metrics import area_under_curve
from treespec.spec import as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.text.environment import columns, fill

_OTHER, _NONE = "(other)", "(none)"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """``metrics`` has accuracy and auc, or rmse, mae and r2; a metric that the rows cannot give
    is NaN. For classes, ``confusion`` counts rows by true class (down) and predicted (across),
    and ``per_class`` has precision, recall and rows.

    A row that gets no prediction counts as wrong among classes, and is left out of the others.
    """

    rows: int
    without_target: int
    without_prediction: int
    metrics: dict[str, float]
    per_class: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None

    def __str__(self) -> str:
        context = dict(vars(self))
        if self.confusion is not None:
            names = [
                *map(_label_text, self.confusion.columns),
                *map(_label_text, self.confusion.index),
            ]
            context |= {"label_text": _label_text, "width": max(9, *map(columns, names))}
        return fill("learning/evaluation.txt.j2", **context).rstrip()

    __repr__ = __str__


def evaluate(
    model: "Model | PathLike", data: Any, y: Any = None, *, target: str | None = None
) -> Evaluation:
    """Score a model on a table. The truth is ``y``, or else the column ``target``, which is by
    default the model's own."""
    model = as_model(model)
    table = bind(model, data, target)
    _, truth, is_known = read_truth(model, table, target if y is None else y)
    warn_of_values(table, model)
    truth, n_unknown = truth[is_known], len(table) - int(is_known.sum())
    if model.classes is None:
        return _of_numbers(truth, model.scorer.predict(table)[is_known], n_unknown)
    codes = model.scorer.class_codes(table)[is_known]
    shares = model.scorer.predict_proba(table)[is_known]
    return _of_classes(list(model.classes), truth, codes, shares, n_unknown)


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
    classes: list[Any],
    truth: NDArray[Any],
    codes: NDArray[Any],
    shares: NDArray[Any],
    n_unknown: int,
) -> Evaluation:
    size = len(classes) + 1
    cells = truth.astype(np.int64) * size + codes.astype(np.int64) % size
    counts = np.bincount(cells, minlength=size * size).reshape(size, size)
    right, predicted, actual = counts.diagonal()[:-1], counts.sum(0)[:-1], counts.sum(1)[:-1]
    with np.errstate(invalid="ignore"):
        figures = {"precision": right / predicted, "recall": right / actual, "rows": actual}
    n_down, n_across = size - (not counts[-1].any()), size - (not counts[:, -1].any())
    confusion = pd.DataFrame(
        counts[:n_down, :n_across], [*classes, _OTHER][:n_down], [*classes, _NONE][:n_across]
    )
    decided = codes >= 0
    areas = np.array(
        [
            area_under_curve(shares[decided, code], truth[decided] == code)
            for code in range(len(classes) == 2, len(classes))
        ]
    )
    auc = np.nan if np.isnan(areas).all() else float(np.nanmean(areas))
    metrics = {"accuracy": float(right.sum() / len(truth)), "auc": auc}
    per_class = pd.DataFrame(figures, classes)
    return Evaluation(len(truth), n_unknown, int((~decided).sum()), metrics, per_class, confusion)


def _label_text(label: Any) -> str:
    return value_text(label.item() if isinstance(label, np.generic) else label)
