"""What ``fit`` tells its user."""

from dataclasses import dataclass

import numpy as np

from treespec.explanations.importances import importances
from treespec.learning.fitting import Fitted
from treespec.learning.growing import as_grown
from treespec.learning.plots import METRIC_NAMES, score_text
from treespec.learning.preparing import Prepared
from treespec.learning.split_gains import node_gains
from treespec.model.costs import best_class, stored_costs
from treespec.text.environment import fill


@dataclass(frozen=True)
class FitReport:
    """Prints as how each column was typed, the task, and the tree's size and scores."""

    fitted: Fitted
    prepared: Prepared

    def __str__(self) -> str:
        data = self.prepared.data
        return fill(
            "learning/fit.txt.j2",
            **self.fitted._asdict(),
            prepared=self.prepared,
            names=METRIC_NAMES,
            score_text=score_text,
            baselines=self._baselines(),
            is_reweighted=as_grown(data, self.fitted.settings) is not data,
            n_copies=0 if data.groups is not None else len(data) - data.n_cases,
        ).rstrip()

    def _baselines(self) -> dict[str, tuple[object, float]]:
        """For accuracy and cost: the best class to predict for every row, and its score."""
        data = self.prepared.data
        if data.classes is None:
            return {}
        probabilities = np.bincount(data.targets, data.weights, len(data.classes)).astype(float)
        probabilities /= probabilities.sum()
        baselines: dict[str, tuple[object, float]] = {
            "accuracy": (data.classes[probabilities.argmax()], float(probabilities.max()))
        }
        if costs := stored_costs(self.fitted.model):
            best, class_costs = best_class(probabilities.tolist(), costs), probabilities * costs
            baselines["cost"] = data.classes[best], float(class_costs.sum() - class_costs[best])
        return baselines

    def explanation(self) -> str:
        """What ``--explain`` prints: every feature's gain at each split, and the importances."""
        model, settings = self.fitted.model, self.fitted.settings
        return fill(
            "learning/split_gains.txt.j2",
            nodes=node_gains(model, self.prepared.data, settings),
            importances=importances(model).items(),
            measure=settings.measure(model.classes is None),
        )
