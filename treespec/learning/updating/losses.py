"""What a tree loses on each row, and whether one tree's gain over another is real."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.row_losses import class_losses, number_losses
from treespec.learning.settings import Settings
from treespec.learning.updating.adapting import columns_of
from treespec.model import ClassLeaf, Tree, ValueLeaf
from treespec.model.costs import class_costs
from treespec.model.traversal import branches_of
from treespec.prediction.routing import Rows, routed


class Predictions(NamedTuple):
    """What some leaves predict.

    Attributes:
        labels: Shape (leaves,); positions among the classes, or -1 for none.
        values: Shape (leaves, classes) of probabilities, or (leaves, 1) of numbers.
    """

    labels: Ints
    values: Floats


class Predictor:
    """A tree's branches, and its predictions by node. A last entry is for rows that no
    branch takes."""

    def __init__(self, tree: Tree, data: Dataset) -> None:
        self.branches, self._n_nodes = branches_of(tree), tree.n_nodes
        self._columns = {n: cells for n, cells in columns_of(data).items() if n in tree.features}
        classes = data.classes or ()
        labels = np.full(tree.n_nodes + 1, -1)
        values = np.full((tree.n_nodes + 1, len(classes) or 1), data.target_scale[0])
        for index, leaf in tree.leaves():
            if isinstance(leaf, ClassLeaf):
                labels[index] = classes.index(leaf.predict)
                values[index] = leaf.probabilities(classes)
            elif isinstance(leaf, ValueLeaf):
                values[index] = leaf.predict
        self.predictions = Predictions(labels, values)

    def apply(self, rows: Rows, start: int = 0) -> Ints:
        """Shape (len(rows),); the entry of each row that goes down from the node ``start``."""
        columns = {name: cells[rows] for name, cells in self._columns.items()}
        leaves = np.full(len(rows), self._n_nodes)
        for node, positions in routed(self.branches, columns, np.arange(len(rows)), start):
            if node is not None and node not in self.branches:
                leaves[positions] = node
        return leaves


class RowLosses:
    """Losses in the units that the settings prune by, so that a leaf's cost is comparable.

    A tree that is grown for probabilities loses their squared errors. Any other loses a row's
    weight if it is wrong, times its class's cost, or its weighted squared error.
    """

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings = data, settings
        self._costs = class_costs(settings.cost, data.classes)
        self.weights = np.ones(len(data)) if data.weights is None else data.weights

    def of(self, predictions: Predictions, leaves: Ints, rows: Rows) -> Floats:
        """Shape (len(rows),). ``leaves`` has each row's position in ``predictions``."""
        data, (labels, values) = self._data, predictions
        if data.classes is None:
            return np.asarray(
                self.weights[rows] * number_losses(data, "rmse", values[leaves, 0], rows)
            )
        used, leaves = np.unique(leaves, return_inverse=True)
        labels, values = labels[used], values[used]
        if self._settings.wants_probabilities:
            by_class = self._brier_unit * class_losses("brier", labels, values, None)
        else:
            by_class = class_losses("cost", labels, values, self._costs)
        return np.asarray(self.weights[rows] * by_class[leaves, data.targets[rows]])

    @cached_property
    def _brier_unit(self) -> float:
        """About how much impurity a split removes for each unit of Brier score.

        For entropy the log loss would be exact, but one row in a leaf that rules out its class
        then drowns any gain. Both are nearly multiples of chi-squared, which gives the rate.
        """
        n_classes = len(self._data.classes or ())
        in_gini = 2.0 if n_classes == 2 else 1.0
        priors = np.bincount(self._data.targets, self.weights) / self.weights.sum()
        gini = 1 - float(np.square(priors).sum())
        if not self._settings.uses_entropy or gini <= 0:
            return in_gini
        return in_gini * min(n_classes - 1, 2) / (2 * math.log(2) * gini)

    def of_tree(self, tree: Predictor, rows: Rows, start: int = 0) -> Floats:
        return self.of(tree.predictions, tree.apply(rows, start), rows)

    def if_recounted(self, leaves: Ints, rows: Rows) -> Floats:
        """As ``of``, if each leaf had the probabilities of just these rows."""
        width, size = len(self._data.classes or ()), int(leaves.max()) + 1
        cells = leaves * width + self._data.targets[rows]
        counts = np.bincount(cells, self.weights[rows], size * width).reshape(size, width)
        totals = counts.sum(axis=1, keepdims=True)
        values = counts / np.where(totals > 0, totals, 1)
        return self.of(Predictions(values.argmax(axis=1), values), leaves, rows)

    def is_significant(self, gains: Floats, rows: Rows, cost: float, z: float) -> bool:
        """A paired test: whether the rows' gains, less the cost, exceed ``z`` standard errors.

        The rows of a group, or copies of one row, count as one case.
        """
        if (groups := self._data.fold_groups) is not None:
            cases = np.unique(groups[rows], return_inverse=True)[1]
            gains = np.bincount(cases, gains).astype(np.float64)
        # Rounding alone can favour a challenger by a hair on every row.
        slack = 1e-9 * float(self.weights[rows].sum()) * (self._data.classes is not None)
        return bool(gains.sum() - cost - slack > z * np.sqrt(np.square(gains).sum()))
