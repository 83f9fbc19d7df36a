"""How the prunings of a grown tree score on rows that it has not seen."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from treespec.learning.grower import structures
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.grower.walks import Mask, find_leaves, follow_rows
from treespec.learning.growing import split_kind
from treespec.learning.grown_tree import GrownTree
from treespec.prediction.metrics import LEAST_PROBABILITY

# The power of a row's error that each of these metrics sums.
_POWERS = {"accuracy": 0, "cost": 0, "mae": 1, "rmse": 2}


class HeldOut:
    """Some rows, sent down a tree that was grown on others.

    Every metric is given as a loss, of which less is better: the fraction misclassified, the
    mean cost, the Brier score, the log loss, 1 less the AUC, or the mean absolute or
    squared error of the scaled targets.
    """

    def __init__(self, tree: GrownTree, rows: Ints) -> None:
        self.tree, self._rows = tree, rows
        self._cells = _cells(tree, rows)
        self._weights = np.ones(len(rows)) if tree.data.weights is None else tree.data.weights[rows]
        self._changes: dict[str, tuple[float, Floats]] = {}

    def losses(self, metric: str, prunings: Sequence[Ints]) -> tuple[Floats, float]:
        """Each pruning's mean loss times a weight, and that weight, so that folds can be added up.

        Args:
            prunings: For each, the nodes whose splits it keeps.
        """
        if metric == "auc":
            return self._auc_losses(prunings)
        if metric not in self._changes:
            find = self._error_changes if metric in _POWERS else self._probability_changes
            self._changes[metric] = find(metric)
        root_loss, changes = self._changes[metric]
        sums = np.array([root_loss + changes[kept].sum() for kept in prunings])
        return sums, float(self._weights.sum())

    def _error_changes(self, metric: str) -> tuple[float, Floats]:
        """The rows' loss at the root, and what each split adds to it, with shape (nodes,)."""
        tree, data, weights = self.tree, self.tree.data, self._weights
        if metric == "cost":
            weights = weights * np.array(tree.costs)[data.targets[self._rows]]
        truths, changes = data.scaled_targets[self._rows], np.zeros(len(tree.nodes))
        kernel, splits = follow_rows.sized(10 * len(weights)), (tree.nodes, tree.members, tree.cuts)
        root_loss = kernel(
            *splits, tree.predictions, self._cells, truths, weights, _POWERS[metric], changes
        )
        return root_loss, changes

    def _probability_changes(self, metric: str) -> tuple[float, Floats]:
        """As ``_error_changes``. A split adds what its children's rows lose by their own
        probabilities, less what they would lose by their parent's."""
        tree, parents = self.tree, self.tree.parents
        own, inherited = np.zeros((2, len(parents)))
        for probabilities, counts in self._class_blocks():
            if metric == "brier":
                # Over the classes, (p - is_true) ** 2 sums to 1 + sum(p ** 2) - 2 * p[true].
                for_each_row, for_true_class = (probabilities**2).sum(axis=0), -2 * probabilities
                own += self._sizes * for_each_row
                inherited += self._sizes * for_each_row[parents]
            else:
                for_true_class = -np.log(probabilities.clip(LEAST_PROBABILITY))
            own += (counts * for_true_class).sum(axis=0)
            inherited += (counts * for_true_class[:, parents]).sum(axis=0)
        root_loss = own[0] + (self._weights.sum() if metric == "brier" else 0)
        changes = np.bincount(parents, own - inherited, len(parents))
        # With two classes, the Brier score is one class's alone.
        scale = 0.5 if metric == "brier" and len(tree.data.classes or ()) == 2 else 1.0
        return float(root_loss * scale), np.asarray(changes * scale, np.float64)

    def _auc_losses(self, prunings: Sequence[Ints]) -> tuple[Floats, float]:
        """1 less the AUC of each class against the rest, summed over the classes that these rows
        have; and the number of those. Both are 0 if the rows are all of one class."""
        tree, sums = self.tree, np.zeros(len(prunings))
        n_present = np.count_nonzero(np.bincount(tree.data.targets[self._rows]))
        if n_present < 2:
            return sums, 0.0
        for probabilities, counts in self._class_blocks():
            for position, kept in enumerate(prunings):
                is_kept = np.zeros(len(tree.nodes), bool)
                is_kept[kept] = True
                # The root, and the children of the splits that are kept.
                nodes = np.flatnonzero(is_kept[tree.parents]) if len(kept) else np.zeros(1, int)
                parents = nodes.searchsorted(tree.parents[nodes[1:]])
                totals = _stopping(self._sizes[nodes], parents)
                for label in np.flatnonzero(counts[:, 0]):
                    positives = _stopping(counts[label, nodes], parents)
                    auc = grouped_auc(probabilities[label, nodes], positives, totals)
                    sums[position] += 1 - auc
        return sums, float(n_present)

    @cached_property
    def _sizes(self) -> Floats:
        """Shape (nodes,); the weight of the held-out rows that reach each."""
        sizes = np.bincount(self._leaves, self._weights, len(self.tree.nodes))
        return self.tree.summed_upwards(sizes.astype(np.float64)[None]).reshape(-1)

    @cached_property
    def _leaves(self) -> Ints:
        return _apply(self.tree, self.tree.all_splits, self._cells)

    def _class_blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """For a few classes at a time: each node's training probabilities, and the weight of the
        held-out rows that reach it. Both have shape (those classes, nodes)."""
        tree = self.tree
        held_out = tree.class_weights(self._rows, self._leaves)
        for trained, counts in zip(tree.class_weights(), held_out, strict=True):
            yield trained / tree.weights, counts * tree.data.weight_unit


def pruned_leaves(tree: GrownTree, splits: Mask, rows: Ints) -> Ints:
    """Shape (len(rows),); the node at which each row stops in a pruning.

    This spares assembling a tree that may only be tried and thrown away.
    """
    return _apply(tree, splits, _cells(tree, rows))


def _apply(tree: GrownTree, splits: Mask, cells: Floats) -> Ints:
    leaves = np.empty(len(cells), np.int64)
    find_leaves.sized(10 * len(cells))(tree.nodes, tree.members, tree.cuts, splits, cells, leaves)
    return leaves


def _stopping(reaching: Floats, parents: Ints) -> Floats:
    """The weight that stops at each node, given the weight that reaches it. Rows stop at leaves,
    and at a split where their value's branch is empty. ``parents`` leaves out the root's."""
    return np.asarray(reaching - np.bincount(parents, reaching[1:], len(reaching)))


def grouped_auc(scores: Floats, positives: Floats, totals: Floats) -> float:
    """The AUC of groups of rows that share a score. Each argument has shape (groups,)."""
    ranks = np.unique(scores, return_inverse=True)[1]
    hits, negatives = np.bincount(ranks, positives), np.bincount(ranks, totals - positives)
    beaten = negatives.cumsum() - negatives / 2
    return float((hits * beaten).sum() / (hits.sum() * negatives.sum()))


def _cells(tree: GrownTree, rows: Ints) -> Floats:
    """Shape (rows, columns), as ``follow_rows`` takes them."""
    cells = np.empty((len(rows), len(tree.data.columns)))
    for position, column in enumerate(tree.data.columns):
        has_threshold = structures.has_threshold(split_kind(column, tree.settings))
        if column.codes is None or (has_threshold and not column.feature.is_category):
            cells[:, position] = column.cells[rows]
        else:
            codes = column.codes[rows]
            cells[:, position] = np.where(codes == column.n_codes, np.nan, codes)
    return cells
