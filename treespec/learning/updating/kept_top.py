"""The first levels of a tree, which ``update`` leaves as a person wrote them."""

from numbers import Integral
from typing import Any

from treespec.errors import OptionError, brief
from treespec.learning.dataset import Dataset
from treespec.learning.policies.writing import own_note
from treespec.model import Condition, Leaf, NoPrediction, Region, Tree
from treespec.model.conditions import only_missing
from treespec.model.traversal import LazyBranches, inputs_taken, next_split, splits_without_missing

# A node of a tree, and the rows that reach it, if any do.
_Handle = tuple[Tree, int, Region | None]


def checked_levels(levels: Any) -> int:
    if isinstance(levels, bool) or not isinstance(levels, Integral) or int(levels) < 0:
        raise OptionError(f"keep_top is {brief(levels)}, but must be a whole number from 0 up.")
    return int(levels)


def top_nodes(tree: Tree, levels: int) -> list[int]:
    """The splits of the first ``levels``, and those of their own leaves that have a note."""
    if not levels:
        return []
    return [
        index
        for index, depth in enumerate(tree.depths)
        if (
            depth <= levels and own_note(tree.leaf(index))
            if tree.is_leaf(index)
            else depth < levels
        )
    ]


def has_same_top(old: Tree, new: Tree, levels: int) -> bool:
    """Whether ``new`` has each node of the old top, at the same path."""
    kept, pending = set(top_nodes(old, levels)), [(0, 0)]
    while pending:
        one, other = pending.pop()
        if one not in kept:
            continue
        if old.is_leaf(one) or new.is_leaf(other):
            before, after = (getattr(n, "predict", n) for n in (old.nodes[one], new.nodes[other]))
            if before != after:
                return False
        elif old.split(one).conditions != new.split(other).conditions:
            return False
        else:
            pending += zip(old.children(one), new.children(other), strict=True)
    return True


def below_top(old: Tree, new: Tree, levels: int) -> Tree:
    """A tree that decides as ``new`` does, below the splits of the old top. Under each of their
    branches stands what those rows can reach of ``new``. The leaves then need recounting."""
    branches = LazyBranches(new)

    def expand(handle: _Handle) -> Leaf | list[tuple[Condition, _Handle]]:
        tree, index, region = handle
        if tree is old and (old.is_leaf(index) or old.depths[index] >= levels):
            tree, index = new, 0
        if tree is new and region is not None:
            reached, _ = next_split(branches, index, region)
            if reached is None:
                return NoPrediction()
            index = reached
        if tree.is_leaf(index):
            return tree.leaf(index)
        found = []
        for child in tree.children(index):
            rows = region and region.restrict(inputs_taken(tree, child))
            found.append((tree.condition(child), (tree, child, rows)))
        return found

    root: _Handle = (old, 0, Region())
    return Tree.build(root, expand)


def with_null_leaves_in_top(tree: Tree, levels: int, data: Dataset) -> Tree:
    """Add a ``{predict: null}`` leaf to each split of the top that has no branch for some rows.

    Below the top such rows join the largest branch, but here that would change a person's rule.
    """
    features = {column.feature.name: column.feature for column in data.columns}
    stopping = set()
    for index in splits_without_missing(tree).intersection(top_nodes(tree, levels)):
        split = tree.split(index)
        now, (stopped, _) = features[split.feature.name], split.destinations()[-1]
        has_new_values = stopped.takes_values and now.values != split.feature.values
        if has_new_values or (now.seen_missing and not now.required):
            stopping.add(index)
    if not stopping:
        return tree

    def expand(index: int | None) -> Leaf | list[tuple[Condition, int | None]]:
        if index is None or tree.is_leaf(index):
            return NoPrediction() if index is None else tree.leaf(index)
        split = tree.split(index)
        branches: list[tuple[Condition, int | None]] = list(zip(*split, strict=True))
        return [*branches, (only_missing(split.feature), None)] if index in stopping else branches

    root: int | None = 0
    return Tree.build(root, expand)
