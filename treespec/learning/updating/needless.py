"""Removing the splits that new labels or new subtrees have left with nothing to decide."""

from operator import attrgetter

from treespec.model import Tree
from treespec.review.folding import Folding


def without_needless(tree: Tree) -> Tree:
    """Put a child in place of each split whose rows it gives the same decisions and notes.

    Unlike ``simplify``, this rewrites no condition. The leaves then need recounting.
    """
    return Folding(tree, key=attrgetter("predict", "note")).tree()
