"""Removing the splits that new labels or new subtrees have left with nothing to decide."""

from operator import attrgetter

from treespec.model import Tree
from treespec.review.folding import Folding


def without_needless(tree: Tree) -> Tree:
    """Put a child in place of each split whose rows it gives the same decisions and notes.

    Unlike ``simplify``, this rewrites no condition. The leaves then need recounting.
    """
    # A child that takes over its siblings' rows may meet them with splits that no row had reached.
    while (trimmed := Folding(tree, key=attrgetter("predict", "note")).tree()) is not tree:
        tree = trimmed
    return tree
