"""Passes over a grown tree's nodes. Parents come before their children."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel, subroutine
from treespec.learning.grower.layout import (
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
def keep_worthwhile(
    nodes: NDArray[Any], costs: Floats, price: float, slack: float, splits: Mask, best: Floats
) -> None:
    """Clear, in ``splits``, each split whose best subtree does not save more than ``slack``,
    and all below it. A leaf costs ``costs[node] + price``; ``best`` is working memory."""
    for index in range(len(nodes) - 1, -1, -1):
        best[index] = costs[index] + price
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
    _clear_below_leaves(nodes, splits)


@subroutine
def _clear_below_leaves(nodes: NDArray[Any], splits: Mask) -> None:
    for index in range(len(nodes)):
        if not splits[index]:
            for branch in range(nodes[index]["n_children"]):
                splits[nodes[index]["first_child"] + branch] = False


@Kernel
def list_in_preorder(firsts: Ints, counts: Ints, children: Ints, order: Ints, stack: Ints) -> int:
    """Node i has the children ``children[firsts[i]:firsts[i] + counts[i]]``; the root is 0."""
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
    cells: Floats,
    truths: Floats,
    weights: Floats,
    is_regression: bool,
    changes: Floats,
) -> float:
    """Send held-out rows down the tree. Gives their loss at the root, and adds to ``changes``
    what each split does to it, so that any pruning's loss is a sum over the splits it keeps.

    ``cells`` is (rows, columns): numbers, or codes for a column that splits by values.
    """
    root_loss = 0.0
    for row in range(len(cells)):
        index, parent, loss = 0, -1, 0.0
        while index >= 0:
            node = nodes[index]
            error = node["answer"] - truths[row]
            new_loss = weights[row] * (error * error if is_regression else 1.0 * (error != 0))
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


@subroutine
def _branch_for(node: Any, cell: float, cut: float, members: Ints) -> int:
    """-1 for the empty branch of a value that no training row brought here."""
    if cell != cell:
        return int(node["gaps_branch"])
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
    return int(node["gaps_branch"]) if node["kind"] == SUBSET else -1
