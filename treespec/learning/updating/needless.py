"""Removing the splits that new labels or new subtrees have left with nothing to decide."""

from treespec.model import Condition, Leaf, Region, ScoreLeaf, Split, Tree
from treespec.model.overlay import overlay
from treespec.model.traversal import Destination, branches_of

_Handle = tuple[int, Region | None]


def without_needless(tree: Tree) -> Tree:
    """Put a child in place of each split whose rows it gives the same decisions and notes.

    Unlike ``simplify``, this rewrites no condition. The leaves then need recounting.
    """
    ways = branches_of(tree)
    says: dict[Destination, object] = {
        index: (leaf.predict, leaf.note)
        for index, leaf in tree.leaves()
        if not isinstance(leaf, ScoreLeaf)
    }

    def can_replace(child: int, index: int, region: Region) -> bool:
        cells = overlay(ways, ways, (region, index, child), skip=lambda one, other: one == other)
        return all(says.get(old) == says.get(new) for _, old, new in cells)

    def expand(handle: _Handle) -> Leaf | list[tuple[Condition, _Handle]]:
        index, region = handle
        while isinstance(node := tree.nodes[index], Split):
            heirs = (
                child for child in node.children if region and can_replace(child, index, region)
            )
            if (heir := next(heirs, None)) is None:
                return [
                    (condition, (child, region and region.restrict(way)))
                    for condition, child, (way, _) in zip(*node, ways[index], strict=False)
                ]
            index = heir
        return node

    root: _Handle = (0, Region())
    return Tree.build(root, expand)
