"""``fit_report``: a learned tree, with what the ``fit`` command says about it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import OptionError, brief
from treespec.explanations.importances import importances
from treespec.jit import thread_count
from treespec.learning.fitting import Fitted, fit_prepared, roles_and_settings
from treespec.learning.growing import as_grown
from treespec.learning.plots import METRIC_NAMES, score_text
from treespec.learning.preparing import Prepared, prepare
from treespec.learning.pruning_paths import PruningPath, check_has_path, path_of
from treespec.learning.split_gains import node_gains
from treespec.learning.validation import Score
from treespec.model import Model
from treespec.model.costs import best_class, stored_costs
from treespec.text.display import Lines
from treespec.text.environment import fill
from treespec.text.numbers import percent_and_error_text


def fit_report(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    pruning_path: bool = False,
    threads: int | None = None,
    **keywords: Any,
) -> "FitReport":
    """Learn the same tree as ``fit``, and say how well it does by cross-validation.

    Args:
        data, y, target: The table and what to predict, as in ``fit``.
        pruning_path: Also work out the tree's ``pruning_path``.
        threads: By default, every core.
        keywords: Any other keyword of ``fit``.

    Returns:
        A report that prints as the ``fit`` command's does, with ``.model`` and ``.metrics``.
    """
    roles, settings = roles_and_settings(y, target, keywords, fit_report)
    if not isinstance(pruning_path, bool | np.bool_):
        raise OptionError(f"pruning_path is {brief(pruning_path)}, but must be True or False.")
    if pruning_path:
        check_has_path(settings, roles.policy)
    n_threads = thread_count(threads)
    prepared = prepare(data, roles, settings, n_threads)
    fitted = fit_prepared(prepared, settings, n_threads, wants_scores=True)
    path = None
    if pruning_path:
        path = path_of(fitted.model, prepared.data, fitted.settings, fitted.ccp_alpha, n_threads)
    return FitReport(fitted, prepared, path)


@dataclass(frozen=True, eq=False)
class FitReport:
    """Prints as how each column was typed, the task, and the tree's size and scores.

    Attributes:
        pruning_path: None unless it was asked for.
    """

    _fitted: Fitted
    _prepared: Prepared
    pruning_path: PruningPath | None

    @property
    def model(self) -> Model:
        return self._fitted.model

    @property
    def metrics(self) -> dict[str, float]:
        """Each cross-validated score, by name. It is empty if no row could be held out."""
        return {name: score.value for name, score in self._scores.items()}

    def to_frame(self) -> pd.DataFrame:
        """A row for each score, with the columns ``metric``, ``value`` and ``standard_error``."""
        rows = [(name, *score) for name, score in self._scores.items()]
        return pd.DataFrame(rows, columns=["metric", "value", "standard_error"])

    @property
    def _scores(self) -> dict[str, Score]:
        validation = self._fitted.validation
        return dict(validation.scores) if validation else {}

    def __str__(self) -> str:
        data = self._prepared.data
        return fill(
            "learning/fit.txt.j2",
            **self._fitted._asdict(),
            prepared=self._prepared,
            scores=self._scores,
            names=METRIC_NAMES,
            score_text=_score_text,
            baselines=self._baselines(),
            is_reweighted=as_grown(data, self._fitted.settings) is not data,
            n_copies=0 if data.groups is not None else len(data) - data.n_cases,
        ).rstrip()

    __repr__ = __str__

    def _baselines(self) -> dict[str, tuple[object, float]]:
        """For accuracy and cost: the best class to predict for every row, and its score."""
        data = self._prepared.data
        if data.classes is None:
            return {}
        probabilities = np.bincount(data.targets, data.weights, len(data.classes)).astype(float)
        probabilities /= probabilities.sum()
        baselines: dict[str, tuple[object, float]] = {
            "accuracy": (data.classes[probabilities.argmax()], float(probabilities.max()))
        }
        if costs := stored_costs(self._fitted.model):
            best, class_costs = best_class(probabilities.tolist(), costs), probabilities * costs
            baselines["cost"] = data.classes[best], float(class_costs.sum() - class_costs[best])
        return baselines

    def gains(self) -> str:
        """What ``--explain`` prints: every feature's gain at each split, and the importances."""
        model, settings = self._fitted.model, self._fitted.settings
        text = fill(
            "learning/split_gains.txt.j2",
            nodes=node_gains(model, self._prepared.data, settings),
            importances=importances(model).items(),
            measure=settings.measure(model.classes is None),
        )
        return Lines(text)


def _score_text(metric: str, value: float, error: float | None = None) -> str:
    """A score in a sentence. Tables of scores use ``score_text``, whose decimals line up."""
    if metric == "accuracy":
        return percent_and_error_text(value, error)
    if metric == "auc":
        return f"{value:.3f} ± {error:.3f}"
    return score_text(metric, value, error)
