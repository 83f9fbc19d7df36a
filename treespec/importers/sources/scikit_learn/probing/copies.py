"""Leaves that an import copies, since several ranges of a number lead to one of the source's.

Each copy would claim all of that leaf's training rows, so they are divided among the copies.
"""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from treespec.model import ClassLeaf, Leaf, Model, Tree

_MOST_CELLS = 20_000_000


def marked(leaf: Leaf, origin: int) -> Leaf:
    """The leaf, with a note by which ``divide_leaf_weights`` knows its copies."""
    return leaf._replace(note=str(origin))


def divide_leaf_weights(model: Model, rows: Any) -> Model:
    """The model without its marks. A leaf's copies get its weight in proportion to the ``rows``
    that reach them, or evenly where that frame is None."""
    if not any(tree.has_notes for tree in model.trees):
        return model
    reached = np.zeros((0, len(model.trees)), int)
    if rows is not None:
        from treespec.prediction.scorer import leaf_numbers

        rows = rows.iloc[:: 1 + len(rows) * len(model.trees) // _MOST_CELLS]
        reached = leaf_numbers(model, rows, None).reshape(len(rows), -1)
    trees = [
        _divided(tree, np.bincount(own, minlength=tree.n_leaves + 1)[1:].tolist())
        for tree, own in zip(model.trees, reached.T, strict=True)
    ]
    return replace(model, trees=tuple(trees))


def _divided(tree: Tree, n_reaching: list[int]) -> Tree:
    if not tree.has_notes:
        return tree
    leaves = [leaf for _, leaf in tree.leaves()]
    copies = defaultdict(list)
    for position, leaf in enumerate(leaves):
        if leaf.note is not None:
            copies[leaf.note].append(position)
    for positions in copies.values():
        total = sum(n_reaching[position] for position in positions)
        for position in positions:
            fraction = n_reaching[position] / total if total else 1 / len(positions)
            leaf = leaves[position]._replace(note=None)
            is_counted = total == leaf.n_rows
            leaves[position] = _part(leaf, fraction, n_reaching[position] if is_counted else None)
    return tree.with_leaves(leaves)


def _part(leaf: Leaf, fraction: float, n_rows: int | None) -> Leaf:
    """A copy that predicts as the leaf does. ``n_rows`` are its own training rows, if known."""
    if fraction == 1:
        return leaf
    weight = leaf.n_rows if leaf.weight is None else leaf.weight
    if isinstance(leaf, ClassLeaf) and leaf.counts is not None and any(leaf.counts):
        weight = sum(leaf.counts)
        leaf = leaf._replace(counts=None, proba=tuple(count / weight for count in leaf.counts))
    if weight is not None:
        weight = float(f"{weight * fraction:.6g}")
    return leaf._replace(rows=n_rows, weight=None if weight == n_rows else weight)
