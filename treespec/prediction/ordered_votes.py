"""``ties: earliest`` in one pass over the trees, by kernels that can only add.

The trees are taken in blocks, and each block has a total for each class. A vote adds 1, and a
fraction that marks its tree: 1/2 for the block's first, 1/4 for its second, and so on. So the whole
part of a total counts the votes, and of two classes the one with the larger fraction was voted for
first. A block is small enough for its totals to be exact.
"""

from typing import Any

import numpy as np

from treespec.model.arrays import Forest
from treespec.prediction.leaf_values import NO_CLASS, NodeValues

# A float64 has 53 bits: 47 for the marks, and 6 to count that many votes.
_BLOCK_TREES = 47


def marked_votes(votes: NodeValues, forest: Forest) -> NodeValues:
    """``votes``, in which a leaf adds 1 to its class, with an output for each block and class."""
    n_classes = len(votes.base)
    block, position = np.divmod(np.arange(len(votes.widths)), _BLOCK_TREES)
    worth_of_node = np.repeat(1 + np.ldexp(0.5, -position), np.diff(forest.roots))
    table = votes.table.copy()
    table[:-1] *= worth_of_node[forest.is_leaf, None]  # The last row is for no prediction.
    base = np.zeros((block[-1] + 1) * n_classes)
    return NodeValues(table, votes.row_of_node, block * n_classes, votes.widths, base)


def earliest_argmax(totals: Any, n_classes: int) -> Any:
    """The position of the winning class, or NO_CLASS.

    Args:
        totals: The sums of ``marked_votes``, of shape (outputs,) or (outputs, rows).
    """
    totals = np.asarray(totals)
    by_block = totals.reshape(len(totals) // n_classes, n_classes, *totals.shape[1:])
    marks, counts = np.modf(by_block)
    votes = counts.sum(axis=0)
    most = votes.max(axis=0)
    marks *= votes == most
    first_block = marks.any(axis=1, keepdims=True).argmax(axis=0, keepdims=True)
    winner = np.take_along_axis(marks, first_block, axis=0)[0].argmax(axis=0)
    return np.where(np.isnan(most), NO_CLASS, winner)
