"""The whole path of cost-complexity pruning, in one pass over a tree."""

from typing import Any

from numpy.typing import NDArray

from treespec.jit import Kernel, subroutine
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.grower.walks import Mask

_LEFT, _RIGHT, _NONE = 0, 1, -1


@Kernel
def find_alphas(
    nodes: NDArray[Any], splits: Mask, saved: Floats, added: Floats, alphas: Floats, links: Ints
) -> None:
    """Find, for each split, the least penalty for a leaf at which it is pruned.

    That is the weakest-link alpha of the CART book: the loss that the split's subtree saves,
    divided by the leaves that it adds. Only those parts of the subtree count that would be pruned
    later than the split itself. So, from the leaves up, each split keeps its subtree's parts in a
    heap by their alpha, and absorbs them for as long as they raise its own. A last pass lowers each
    alpha to its parent's, since a split is pruned with its parent at the latest.

    Args:
        splits: Shape (nodes,); those of the tree to prune.
        saved, added: Shape (nodes,); each split's own fall in loss and its own rise in leaves.
            Both are overwritten.
        alphas: Shape (nodes,); set at ``splits``.
        links: Shape (nodes, 2); working memory for the heaps.
    """
    for index in range(len(nodes) - 1, -1, -1):
        if not splits[index]:
            continue
        first, top = int(nodes[index]["first_child"]), _NONE
        for child in range(first, first + nodes[index]["n_children"]):
            if splits[child]:
                top = _merged(top, child, alphas, links)
        while top != _NONE and alphas[top] > saved[index] / added[index]:
            saved[index] += saved[top]
            added[index] += added[top]
            top = _merged(links[top, _LEFT], links[top, _RIGHT], alphas, links)
        alphas[index] = saved[index] / added[index]
        links[index, _LEFT], links[index, _RIGHT] = top, _NONE
    for index in range(len(nodes)):
        if splits[index]:
            first = int(nodes[index]["first_child"])
            for child in range(first, first + nodes[index]["n_children"]):
                alphas[child] = min(alphas[child], alphas[index])


@subroutine
def _merged(one: int, other: int, keys: Floats, links: Ints) -> int:
    """Merge two skew heaps, whose highest key is on top, and give the new top."""
    if one == _NONE or other == _NONE:
        return max(one, other)
    if keys[one] < keys[other]:
        one, other = other, one
    top = one
    while other != _NONE:
        below = links[one, _RIGHT]
        if below == _NONE or keys[below] < keys[other]:
            below, other = other, below
        links[one, _LEFT], links[one, _RIGHT] = below, links[one, _LEFT]
        one = below
    return top
