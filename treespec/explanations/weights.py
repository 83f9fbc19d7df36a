"""The weight of each leaf: as in training, or as counted on a table."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from treespec.errors import DataError
from treespec.model import ClassLeaf, Model
from treespec.model.arrays import Floats, Forest
from treespec.model.columns import COUNTS, NO_PREDICTION, PROBABILITIES
from treespec.model.guards import GUARD
from treespec.prediction.scorer import apply_nodes, forest_of
from treespec.tables.table import Table
from treespec.text.numbers import count_text

# Rows are counted in slices of about this many (row, tree) pairs.
_SLICE_CELLS = 1 << 22


class CountedWeights(NamedTuple):
    """How many of a table's rows reach each leaf of all the trees, in order. Only the ``n_rows``
    that get a prediction are counted."""

    of_leaves: Floats
    n_rows: int
    source: str

    def __str__(self) -> str:
        return f"{count_text(self.n_rows, 'row')} of {self.source}"


def training_weights(model: Model, forest: Forest) -> Floats:
    """Shape (leaves,); NaN where the spec does not say, and 0 where there is no prediction."""
    leaves = forest.leaves
    counted = np.where(leaves.kind == COUNTS, sum(leaves.values.T), leaves.rows)
    if model.combine is None and (leaves.kind == PROBABILITIES).any():
        # A single tree's leaf may have counts beside its probabilities, which arrays leave out.
        for number, (_, leaf) in enumerate(model.tree.leaves()):
            if isinstance(leaf, ClassLeaf) and leaf.counts is not None:
                counted[number] = sum(leaf.counts)
    weights = np.where(np.isnan(leaves.weight), counted, leaves.weight)
    if (is_unknown := np.isnan(weights)).any():
        # A tree that is one leaf has no branches to weigh, so any weight will do.
        weights[is_unknown & (forest.depth[forest.is_leaf] == 0)] = 1.0
    weights[leaves.kind == NO_PREDICTION] = 0.0
    return weights


def count_weights(
    model: Model, parts: Iterable[Table], source: str, threads: int | None = None
) -> CountedWeights:
    """Count a bound table, given in parts."""
    forest = forest_of(model)
    predicts = np.zeros(len(forest.depth), bool)
    predicts[forest.is_leaf] = forest.leaves.kind != NO_PREDICTION
    counts, n_rows = np.zeros(len(predicts)), 0
    size = max(1, _SLICE_CELLS // len(model.trees))
    for part in parts:
        for start in range(0, len(part), size):
            stops = apply_nodes(model, part.rows(start, start + size), threads)
            stops = stops[stops[:, 0] != GUARD] + forest.roots[:-1]
            stops = stops[predicts[stops].all(axis=1)]
            counts += np.bincount(stops.ravel(), minlength=len(counts))
            n_rows += len(stops)
    return CountedWeights(counts[forest.is_leaf], n_rows, source)


def check_spread(model: Model, weights: CountedWeights, remedy: str) -> None:
    """Refuse rows that all reach the same leaves, since no feature would then seem to matter."""
    has_splits = any(tree.n_nodes > 1 for tree in model.trees)
    if has_splits and np.count_nonzero(weights.of_leaves) <= len(model.trees):
        problem = "only rows that reach the same leaves"
        if weights.n_rows < 2:
            problem = f"{'only one' if weights.n_rows else 'no'} row with a prediction"
        raise DataError(
            f"the weights of the model's branches are counted on {weights.source}, which has "
            f"{problem}. {remedy}"
        )
