"""How much weight goes down each branch: as in training, or as counted on a table."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from treespec.errors import DataError
from treespec.model import ClassLeaf, Model
from treespec.model.arrays import Floats, Forest, Mask
from treespec.model.columns import COUNTS, NO_PREDICTION, PROBABILITIES
from treespec.model.guards import GUARD
from treespec.prediction.scorer import end_nodes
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
    counted = np.where(leaves.kind == COUNTS, leaves.values.sum(axis=1), leaves.rows)
    if model.combine is None and (leaves.kind == PROBABILITIES).any():
        # A single tree's leaf may have counts beside its probabilities, which arrays leave out.
        for number, (_, leaf) in enumerate(model.tree.leaves()):
            if isinstance(leaf, ClassLeaf) and leaf.counts is not None:
                counted[number] = sum(leaf.counts)
    weights = np.where(np.isnan(leaves.weight), counted, leaves.weight)
    weights[np.isnan(weights) & (forest.depth[forest.is_leaf] == 0)] = 1.0  # Any would do.
    weights[leaves.kind == NO_PREDICTION] = 0.0
    return weights


def count_weights(
    model: Model, parts: Iterable[Table], source: str, threads: int | None = None
) -> CountedWeights:
    """Count a bound table, given in parts."""
    forest = Forest.of(model.trees, model.used_features)
    predicts = forest.is_leaf & leads_to_prediction(forest)
    counts, n_rows = np.zeros(len(predicts)), 0
    size = max(1, _SLICE_CELLS // len(model.trees))
    for part in parts:
        for start in range(0, len(part), size):
            stops = end_nodes(model, part.rows(start, start + size), threads)
            stops = stops[stops[:, 0] != GUARD] + forest.roots[:-1]
            stops = stops[predicts[stops].all(axis=1)]
            counts += np.bincount(stops.ravel(), minlength=len(counts))
            n_rows += len(stops)
    return CountedWeights(counts[forest.is_leaf], n_rows, source)


def check_spread(model: Model, weights: CountedWeights, remedy: str) -> None:
    """Refuse rows that all go one way. Beside them, no feature would seem to matter."""
    has_splits = any(tree.n_nodes > 1 for tree in model.trees)
    if has_splits and np.count_nonzero(weights.of_leaves) <= len(model.trees):
        problem = {0: "no row with a prediction", 1: "only one row with a prediction"}.get(
            weights.n_rows, "only rows that reach the same leaves"
        )
        raise DataError(
            f"the weights of the model's branches are counted on {weights.source}, which has "
            f"{problem}. {remedy}"
        )


def leads_to_prediction(forest: Forest) -> Mask:
    """Shape (nodes,); whether some leaf of the node's subtree gives a prediction."""
    predicts = np.zeros(len(forest.depth) + 1, np.int64)
    predicts[1:][forest.is_leaf] = forest.leaves.kind != NO_PREDICTION
    n_before = np.cumsum(predicts)
    return np.asarray(n_before[forest.stop] > n_before[:-1])


def branch_fractions(forest: Forest, leaf_weights: Floats, predicts: Mask) -> Floats:
    """Shape (nodes,); each branch's share of its split's weight, and 0 for a root.

    Where a split has no weight at all, the branches that ``predicts`` marks share alike.
    """
    weights = subtree_sums(forest, leaf_weights[None])[0]
    children = np.flatnonzero(forest.depth > 0)
    parents = forest.parent[children]
    own = np.where(weights[parents] > 0, weights[children], predicts[children])
    totals = np.bincount(parents, own, len(weights))[parents]
    fractions = np.zeros(len(weights))
    fractions[children] = own / np.where(totals > 0, totals, 1)
    return fractions


def subtree_sums(forest: Forest, of_leaves: Floats, factors: Floats | None = None) -> Floats:
    """Shape (columns, leaves) -> (columns, nodes), summed a level at a time from the deepest.

    With the branches' fractions as ``factors``, the sums are means.
    """
    sums = np.zeros((len(of_leaves), len(forest.depth)))
    sums[:, forest.is_leaf] = of_leaves
    by_depth = np.argsort(forest.depth.astype(np.int16), kind="stable")
    levels = np.split(by_depth, np.bincount(forest.depth).cumsum()[:-1])
    for level in reversed(levels[1:]):
        parents = forest.parent[level]
        first_children = np.flatnonzero(level == parents + 1)
        terms = sums.take(level, axis=1)
        if factors is not None:
            terms *= factors[level]
        sums[:, parents[first_children]] = np.add.reduceat(terms, first_children, axis=1)
    return sums
