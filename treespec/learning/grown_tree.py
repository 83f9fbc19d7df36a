"""A tree as the grower leaves it, before it is pruned and assembled."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.learning.dataset import Column, Dataset
from treespec.learning.grower import structures
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.grower.walks import add_to_parents
from treespec.learning.settings import Settings
from treespec.learning.thresholds import between
from treespec.model.costs import Costs, class_costs

_MOST_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class GrownTree:
    """An unpruned tree. A pruning of it is a mask of shape (nodes,), true for the splits kept.

    Attributes:
        nodes: Of ``structures.NODE``. Parents come before their children.
        members: The codes and branches of the splits by values, which ``nodes`` point into.
        order: The training rows, with each node's in one run.
        is_reweighted: Whether it was grown with other weights than the data's. The statistics in
            ``nodes`` then serve only to prune it.
    """

    data: Dataset
    settings: Settings
    nodes: NDArray[Any]
    members: Ints
    order: Ints
    is_reweighted: bool = False

    @property
    def all_splits(self) -> NDArray[np.bool_]:
        return np.asarray(self.nodes["n_children"] > 0)

    @cached_property
    def cuts(self) -> Floats:
        """Shape (nodes,); ``thresholds_at`` for the splits that have one, and otherwise 0."""
        nodes, cuts = self.nodes, np.zeros(len(self.nodes))
        splits = np.flatnonzero(self.all_splits & structures.has_threshold(nodes["kind"]))
        sides = (nodes[field][splits] for field in ("column", "low", "high"))
        cuts[splits] = thresholds_at(self.data.columns, *sides)
        return cuts

    @cached_property
    def n_branches(self) -> Ints:
        """For each split: its children, and the empty branches of values that no row brought."""
        n_codes = np.array([column.n_codes for column in self.data.columns] or [0])
        is_multiway = self.all_splits & (self.nodes["kind"] == structures.MULTIWAY)
        return np.where(is_multiway, n_codes[self.nodes["column"] * is_multiway], 2)

    def gains(self, losses: Floats) -> Floats:
        """How much each split lowers ``losses``, such as the nodes' impurity; 0 at leaves.

        On a guarded category, the part that chance explains is taken off. Shapes are (nodes,).
        """
        splits, gains = self._splits_by_first_child, np.zeros(len(self.nodes))
        if len(splits):
            children = np.add.reduceat(losses, self.nodes["first_child"][splits])
            gains[splits] = losses[splits] - children
        return np.asarray(gains * self.nodes["credit"])

    @cached_property
    def parents(self) -> Ints:
        """Shape (nodes,). The root is its own parent."""
        splits = self._splits_by_first_child
        return np.concatenate([[0], np.repeat(splits, self.nodes["n_children"][splits])])

    @cached_property
    def _splits_by_first_child(self) -> Ints:
        splits = np.flatnonzero(self.all_splits)
        return splits[np.argsort(self.nodes["first_child"][splits], kind="stable")]

    def summed_upwards(self, values: Floats) -> Floats:
        """Make each node's entry in ``values``, of shape (any, nodes), its subtree's total."""
        add_to_parents.sized(values.size)(self.parents, values)
        return values

    def class_weights(
        self, rows: Ints | None = None, reached: Ints | None = None
    ) -> Iterator[Floats]:
        """Each class's weight in each node, in the dataset's ``weight_unit``.

        It comes in blocks of shape (some classes, nodes), since a large tree with many classes
        would not fit in memory at once.

        Args:
            rows, reached: Rows, and the node where each stops. By default, the training rows.
        """
        data, n_nodes = self.data, len(self.nodes)
        if rows is None or reached is None:
            leaves = np.flatnonzero(~self.all_splits)
            leaves = leaves[np.argsort(self.nodes["start"][leaves])]
            rows = self.order
            reached = np.repeat(leaves, (self.nodes["stop"] - self.nodes["start"])[leaves])
        cells = data.targets[rows].astype(np.int64) * n_nodes + reached
        weights = np.ones(len(rows)) if data.weights is None else data.whole_weights[rows]
        n_cells = len(data.classes or ()) * n_nodes
        block_cells = max(1, _MOST_BLOCK_CELLS // n_nodes) * n_nodes
        for start in range(0, n_cells, block_cells):
            size = min(block_cells, n_cells - start)
            own = slice(None) if size == n_cells else (start <= cells) & (cells < start + size)
            sums = np.bincount(cells[own] - start, weights[own], size).astype(float, copy=False)
            yield self.summed_upwards(sums.reshape(-1, n_nodes))

    @cached_property
    def weights(self) -> Floats:
        """Shape (nodes,); each one's weight, in the dataset's ``weight_unit``."""
        if not self.is_reweighted:
            return self.nodes["weight"]
        return np.asarray(sum(block.sum(axis=0) for block in self.class_weights()))

    @cached_property
    def costs(self) -> Costs:
        return class_costs(self.settings.cost, self.data.classes)

    @property
    def predictions(self) -> Floats:
        """Shape (nodes,); the class position, or the scaled mean, that each gives as a leaf."""
        return self._decisions[0]

    @property
    def losses(self) -> Floats:
        """Shape (nodes,); as a NODE's ``loss``. With costs, each miss counts at its cost."""
        return self._decisions[1]

    @cached_property
    def _decisions(self) -> tuple[Floats, Floats]:
        if self.costs is None and not self.is_reweighted:
            return self.nodes["value"].copy(), self.nodes["loss"].copy()
        # Each node predicts the class whose weight times cost is highest, and loses the rest.
        labels, highest, total = np.zeros((3, len(self.nodes)))
        each_class = (weights for block in self.class_weights() for weights in block)
        costs = self.costs or [1.0] * len(self.data.classes or ())
        for label, (cost, weights) in enumerate(zip(costs, each_class, strict=True)):
            at_stake = cost * weights
            labels[at_stake > highest] = label
            highest, total = np.maximum(highest, at_stake), total + at_stake
        return labels, total - highest


def thresholds_at(columns: Sequence[Column], positions: Ints, low: Ints, high: Ints) -> Floats:
    """The thresholds of some splits. On an ordered category, that is the last code on the left.

    Args:
        positions: Shape (splits,); each one's position in ``columns``.
        low, high: Shape (splits,); the two sides of each cut, as in a NODE.
    """
    # The smallest type that holds the columns is the quickest to sort.
    by_column = np.argsort(positions.astype(np.min_scalar_type(len(columns))), kind="stable")
    sizes = np.bincount(positions)
    stops = sizes.cumsum()
    cuts, below, above = np.zeros((3, len(positions)))
    is_whole = np.zeros(len(positions), bool)
    for position in np.flatnonzero(sizes).tolist():
        column = columns[position]
        own = by_column[stops[position] - sizes[position] : stops[position]]
        if column.edges is not None:
            cuts[own] = column.edges[(low[own] + high[own] - 1) // 2]
        elif column.feature.is_category:
            cuts[own] = (low[own] + high[own] - 1) // 2
        else:
            values = column.cells if column.levels is None else column.levels
            below[own], above[own] = values[low[own]], values[high[own]]
            is_whole[own] = column.is_whole
    on_numbers = np.flatnonzero(below < above)
    cuts[on_numbers] = between(below[on_numbers], above[on_numbers], is_whole[on_numbers])
    return cuts
