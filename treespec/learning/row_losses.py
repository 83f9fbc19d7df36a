"""What a prediction loses on a row, by each metric that adds up over rows.

The units are those of ``HeldOut``, which gets the same sums from a grown tree's arrays.
"""

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats, Ints
from treespec.model.costs import Costs
from treespec.prediction.metrics import LEAST_PROBABILITY


def class_losses(metric: str, labels: Ints, probabilities: Floats, costs: Costs) -> Floats:
    """What each prediction loses on a row of each class.

    Args:
        metric: "accuracy", "cost", "brier" or "log_loss".
        labels: Shape (predictions,); positions among the classes.
        probabilities: Shape (predictions, classes), which is also that of the result.
    """
    n_classes = probabilities.shape[1]
    if metric == "log_loss":
        return np.asarray(-np.log(probabilities.clip(LEAST_PROBABILITY)))
    if metric == "brier":
        losses = 1 + np.square(probabilities).sum(axis=1, keepdims=True) - 2 * probabilities
        return np.asarray(losses / 2 if n_classes == 2 else losses)
    is_missed = labels[:, None] != np.arange(n_classes)
    return np.asarray(is_missed * np.array(costs if costs and metric == "cost" else 1.0))


def number_losses(data: Dataset, metric: str, numbers: Floats, rows: Ints) -> Floats:
    """Shape (len(rows),); the "mae" or "rmse" loss of predicting these numbers, unweighted."""
    centre, unit = data.target_scale
    errors = (numbers - centre) / unit - data.scaled_targets[rows]
    return np.asarray(abs(errors) if metric == "mae" else errors**2)
