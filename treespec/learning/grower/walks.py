"""Passes over a grown tree's nodes. Parents come before their children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, subroutine
from treespec.learning.grower.structures import (
    CODE_BITS,
    MAX_CODES,
    ORDERED,
    PRESENCE,
    SORTED,
    SUBSET,
    Floats,
    Ints,
)

Mask = NDArray[np.bool_]


@Kernel
def prune_by_cost(
    nodes: NDArray[Any], costs: Floats, slack: float, splits: Mask, best: Floats
) -> None:
    """Find the pruning of least cost, where a leaf costs ``costs[node]``.

    From the last node back, so that children come first, each split is compared with a leaf in its
    place. It is kept only if the best pruning of its subtree is cheaper by more than ``slack``.

    Args:
        costs: Shape (nodes,).
        splits: Shape (nodes,); the splits to choose among. Those that are pruned are cleared.
        best: Shape (nodes,); working memory.
    """
    for index in range(len(nodes) - 1, -1, -1):
        best[index] = costs[index]
        if splits[index]:
            first, subtree = nodes[index]["first_child"], 0.0
            for child in range(first, first + nodes[index]["n_children"]):
                subtree += best[child]
            if subtree + slack < best[index]:
                best[index] = subtree
            else:
                splits[index] = False
    _clear_below_leaves(nodes, splits)


@Kernel
def clear_below_leaves(nodes: NDArray[Any], splits: Mask) -> None:
    """Clear, in ``splits`` of shape (nodes,), every node below one that is already clear."""
    _clear_below_leaves(nodes, splits)


@subroutine
def _clear_below_leaves(nodes: NDArray[Any], splits: Mask) -> None:
    for index in range(len(nodes)):
        if not splits[index]:
            for branch in range(nodes[index]["n_children"]):
                splits[nodes[index]["first_child"] + branch] = False


@Kernel
def list_in_preorder(firsts: Ints, counts: Ints, children: Ints, order: Ints, stack: Ints) -> int:
    """Write the nodes that the root, 0, leads to into ``order``, and give their number.

    Node ``i`` has the children ``children[firsts[i] : firsts[i] + counts[i]]``. ``order`` and the
    working memory ``stack`` have shape (nodes,).
    """
    stack[0], n_waiting, n_listed = 0, 1, 0
    while n_waiting:
        n_waiting -= 1
        index = order[n_listed] = stack[n_waiting]
        n_listed += 1
        for branch in range(counts[index] - 1, -1, -1):
            stack[n_waiting] = children[firsts[index] + branch]
            n_waiting += 1
    return n_listed


@Kernel
def follow_rows(
    nodes: NDArray[Any],
    members: Ints,
    cuts: Floats,
    predictions: Floats,
    cells: Floats,
    truths: Floats,
    weights: Floats,
    power: int,
    changes: Floats,
) -> float:
    """Send held-out rows down the tree, and give their loss if the root were a leaf.

    On its path, each row adds to ``changes`` what each split does to its loss. The loss of any
    pruning is then the root's plus the changes of the splits that it keeps, so one pass scores them
    all.

    Args:
        cuts, predictions: Shape (nodes,); the thresholds, and the class positions or means.
        cells: Shape (rows, columns); numbers, or codes for a category or for a column that splits
            by values. NaN is a missing value.
        truths, weights: Shape (rows,).
        power: A row loses its absolute error to this power: 1 or 2, or 0 to count it if wrong.
        changes: Shape (nodes,).
    """
    root_loss = 0.0
    for row in range(len(cells)):
        index, parent, loss = 0, -1, 0.0
        while index >= 0:
            node = nodes[index]
            error = abs(predictions[index] - truths[row])
            if power == 0:
                error = 1.0 if error else 0.0
            elif power == 2:
                error *= error
            new_loss = weights[row] * error
            if parent < 0:
                root_loss += new_loss
            else:
                changes[parent] += new_loss - loss
            parent, loss = index, new_loss
            if not node["n_children"]:
                break
            branch = _branch_for(node, cells[row, node["column"]], cuts[index], members)
            index = node["first_child"] + branch if branch >= 0 else -1
    return root_loss


@Kernel
def find_leaves(
    nodes: NDArray[Any], members: Ints, cuts: Floats, splits: Mask, cells: Floats, leaves: Ints
) -> None:
    """Fill ``leaves``, of shape (rows,), with the node where each stops in the pruning ``splits``.

    The other arguments are as in ``follow_rows``.
    """
    for row in range(len(cells)):
        index = 0
        while splits[index]:
            node = nodes[index]
            branch = _branch_for(node, cells[row, node["column"]], cuts[index], members)
            if branch < 0:
                break
            index = node["first_child"] + branch
        leaves[row] = index


@Kernel
def add_to_parents(parents: Ints, sums: Floats) -> None:
    """Make each node's entry in ``sums``, of shape (any, nodes), the total of its subtree's."""
    for line in range(len(sums)):
        for index in range(len(parents) - 1, 0, -1):
            sums[line, parents[index]] += sums[line, index]


@subroutine
def _branch_for(node: Any, cell: float, cut: float, members: Ints) -> int:
    """The branch that a cell takes, or -1 for the empty branch of a value that no training row
    brought here."""
    if cell != cell:
        return int(node["missing_branch"])
    if node["kind"] == PRESENCE:
        return 0
    if node["kind"] == SORTED or node["kind"] == ORDERED:
        return int(cell > cut)
    low, high = int(node["low"]), int(node["high"])
    while low < high:
        middle = (low + high) // 2
        if members[middle] >> CODE_BITS == cell:
            return int(members[middle] & MAX_CODES)
        if members[middle] >> CODE_BITS < cell:
            low = middle + 1
        else:
            high = middle
    return int(node["missing_branch"]) if node["kind"] == SUBSET else -1
