"""The regions in which two single trees differ."""

from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from treespec.model import Model, Tree
from treespec.model.overlay import Cell, overlay
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.listing import TreePair
from treespec.review.diff.records import Listing

if TYPE_CHECKING:
    from treespec.review.diff.impact import RegionCounter

# A cell is where a leaf of one tree overlaps a leaf of the other. Up to this many are merged into
# regions at once, which takes a third of a second. More are merged only when someone asks for all.
MOST_MERGED = 10_000
# The comparison stops after this many cells, or once this many of them differ.
MOST_OVERLAPS, MOST_DIFFERING = 20_000_000, 2_000_000
# From this many cells, their total is estimated.
_SAMPLE = 3000


class TreeDiff(NamedTuple):
    changes: Listing
    shifts: Listing
    is_complete: bool


def compare_trees(
    old: Model, new: Model, alignment: Alignment, tolerance: float, counter: "RegionCounter | None"
) -> TreeDiff:
    if old.classes == new.classes and old.tree == new.tree:
        return TreeDiff([], [], is_complete=True)
    trees = TreePair(old, new, alignment, tolerance, counter)
    if (cells := _few_cells(trees, old.tree, new.tree)) is not None:
        changed: list[Cell] = []
        shifted: list[Cell] = []
        for cell in cells:
            if trees.is_changed(cell):
                changed.append(cell)
            elif trees.is_shifted(cell):
                shifted.append(cell)
        if max(len(changed), len(shifted)) <= MOST_MERGED:
            changes = trees.merged(changed, is_shift=False)
            return TreeDiff(changes, trees.merged(shifted, is_shift=True), is_complete=True)
    return _compare_in_bulk(trees)


def _compare_in_bulk(trees: TreePair) -> TreeDiff:
    from treespec.review.diff.large_trees import LargeTreePair

    large = LargeTreePair(trees)
    changed, shifted, is_complete = large.scan(MOST_OVERLAPS, MOST_DIFFERING)
    return TreeDiff(
        large.listing(changed, is_shift=False, most_merged=MOST_MERGED),
        large.listing(shifted, is_shift=True, most_merged=MOST_MERGED),
        is_complete,
    )


def _few_cells(trees: TreePair, old: Tree, new: Tree) -> list[Cell] | None:
    """All the cells, or None if there seem to be so many that arrays are quicker."""
    # Making the arrays costs more for each leaf than the walk does for each cell.
    most = min(max(MOST_MERGED, old.n_leaves + new.n_leaves), MOST_OVERLAPS)
    walk = overlay(*trees.branches)
    cells = list(islice(walk, _SAMPLE))
    if len(cells) == _SAMPLE:
        # The cells come in the order of the old tree's nodes.
        fraction_done = max(node or 1 for _, node, _ in cells) / old.n_nodes
        if _SAMPLE / fraction_done > 2 * most:
            return None
    cells += islice(walk, max(0, most + 1 - len(cells)))
    return cells if len(cells) <= most else None
