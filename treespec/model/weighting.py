"""Telling true counts of rows from weighted ones.

A leaf's ``counts`` are weighted where its training was. If only the classes had weights, dividing
by those gives the rows back. That is trusted only where it comes out whole in every leaf.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from treespec.model.leaves import ClassLeaf, Leaf

if TYPE_CHECKING:
    from treespec.model.model import Model

# Weighted counts are stored to nine digits, and are summed from weights of limited precision.
_SLACK = 1e-6


def is_weighted(leaf: Leaf) -> bool:
    if isinstance(leaf, ClassLeaf) and leaf.counts is not None:
        return sum(leaf.counts) != leaf.n_rows
    return leaf.weight not in (None, leaf.rows)


def has_row_weights(model: "Model") -> bool:
    """Whether the leaves show weights that the recorded class weights do not account for."""
    leaves = (leaf for tree in model.trees for _, leaf in tree.leaves())
    return model.class_weights is None and any(map(is_weighted, leaves))


def row_counts(
    counts: Sequence[float], n_rows: float | None, class_weights: Sequence[float]
) -> tuple[int, ...] | None:
    """Each class's rows in a leaf, or None if these weights do not explain its counts."""
    pairs = zip(counts, class_weights, strict=True)
    exact = [count / weight if weight else 0.0 for count, weight in pairs]
    if not all(map(math.isfinite, exact)):
        return None
    whole = tuple(map(round, exact))
    is_whole = all(abs(a - b) <= _SLACK * max(1, b) for a, b in zip(exact, whole, strict=True))
    return whole if is_whole and sum(whole) == n_rows else None


def class_weights_of(model: "Model") -> tuple[float, ...] | None:
    """The weight that each class had, if a single tree records that and it explains each leaf."""
    stated = model.training.get("class_weight")
    if not stated or model.classes is None or model.combine or "weights" in model.training:
        return None
    leaves = [n for _, n in model.tree.leaves() if isinstance(n, ClassLeaf) and n.counts]
    if not leaves:
        return None
    if isinstance(stated, Mapping):
        weights = [stated.get(label, 1) for label in model.classes]
    else:
        weights = _solved_weights(leaves)
    if not all(isinstance(weight, int | float) for weight in weights):
        return None
    is_explained = all(row_counts(leaf.counts or (), leaf.n_rows, weights) for leaf in leaves)
    return tuple(weights) if is_explained else None


def _solved_weights(leaves: list[ClassLeaf]) -> list[float | None]:
    """``balanced`` does not say what the weights were, but each leaf is an equation for them:
    its counts, each divided by its class's weight, add up to its rows."""
    import numpy as np

    counts = np.array([leaf.counts for leaf in leaves], float)
    inverses, _, rank, _ = np.linalg.lstsq(
        counts, np.array([leaf.n_rows for leaf in leaves], float)
    )
    if rank < np.count_nonzero(counts.any(axis=0)):
        return [None]
    return [1 / inverse if inverse > 0 else 0.0 for inverse in inverses.tolist()]
