"""Which trees of two ensembles belong together, and which of them differ."""

from collections import defaultdict, deque
from collections.abc import Callable
from difflib import SequenceMatcher
from itertools import count, takewhile
from typing import Any, TypeAlias

from treespec.model import Model, Region, Tree
from treespec.model.overlay import overlay
from treespec.review.admitted import admitted_rows
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.records import TreeChange
from treespec.review.leaf_effects import LazyEffects

# The positions of an old tree and of the new one that stands for it.
Pairing: TypeAlias = list[tuple[int | None, int | None]]


def counterparts(old: Model, new: Model) -> Pairing:
    """Pairs of positions, with each tree in one. Equal trees pair up wherever they stand, and the
    rest in their order. A tree that is left over is paired with None."""
    partner = {n: n for n, (a, b) in enumerate(zip(old.trees, new.trees, strict=False)) if a == b}
    if len(old.trees) != len(new.trees):
        blocks = SequenceMatcher(None, old.trees, new.trees, autojunk=False).get_matching_blocks()
        partner = {a + step: b + step for a, b, size in blocks for step in range(size)}
    keys: list[Callable[[Tree], Any]] = [lambda tree: tree, lambda tree: tree.output]
    for key in keys:
        taken, waiting = set(partner.values()), defaultdict[Any, deque[int]](deque)
        for b, tree in enumerate(new.trees):
            if b not in taken:
                waiting[key(tree)].append(b)
        for a, tree in enumerate(old.trees):
            if a not in partner and waiting[key(tree)]:
                partner[a] = waiting[key(tree)].popleft()
    added = set(range(len(new.trees))).difference(partner.values())

    def added_after(b: int) -> Pairing:
        """An added tree follows the new tree before it, which keeps both sides in order."""
        return [(None, later) for later in takewhile(added.__contains__, count(b + 1))]

    pairs = added_after(-1)
    for a in range(len(old.trees)):
        pairs.append((a, partner.get(a)))
        if a in partner:
            pairs += added_after(partner[a])
    return pairs


def changed_trees(old: Model, new: Model, pairs: Pairing, alignment: Alignment) -> list[TreeChange]:
    """The trees that are out of order, or do not give every row their counterpart's scores."""
    found = []
    kept = [(a, b) for a, b in pairs if a is not None and b is not None]
    in_order = dict(zip((a for a, _ in kept), sorted(b for _, b in kept), strict=True))
    for a, b in pairs:
        if a is None or b is None:
            numbers = (None if position is None else position + 1 for position in (a, b))
            found.append(TreeChange("added" if a is None else "removed", *numbers))
        elif in_order[a] != b and old.trees[a] == new.trees[b]:
            found.append(TreeChange("moved", a + 1, b + 1))
        elif in_order[a] != b or not _is_alike(old.guarded, a, new.guarded, b, alignment):
            found.append(TreeChange("changed", a + 1, b + 1))
    return found


def is_proven_alike(old: Model, new: Model, trees: list[TreeChange]) -> bool:
    return not trees and (old.combine, old.classes) == (new.combine, new.classes)


def is_only_reordered(old: Model, new: Model, trees: list[TreeChange]) -> bool:
    """Whether the models add up the same numbers for every row, if in another order."""
    headers = [(model.features, model.combine, model.classes) for model in (old, new)]
    has_same_trees = all(tree.status == "moved" for tree in trees)
    return has_same_trees and headers[0] == headers[1] and not old.outputs.has_ordered_votes


def in_old_order(new: Model, pairs: Pairing) -> Model:
    """The new model with its trees in the order of their counterparts."""
    order = [b for _, b in pairs if b is not None]
    if order == sorted(order):
        return new
    trees = [new.trees[b] for b in order]
    return Model(trees, new.features, new.classes, new.target, new.combine, check=False)


def _is_alike(old: Model, a: int, new: Model, b: int, alignment: Alignment) -> bool:
    one, other = old.trees[a], new.trees[b]
    if one == other and old.outputs == new.outputs:
        return True
    tested = {*one.features, *other.features}
    if one.output != other.output or not tested.isdisjoint(alignment.conflicts):
        return False
    # A first tree holds its model's guards, so the others matter only for the rows that pass.
    start = Region() if a == b == 0 else alignment.around(admitted_rows(old))
    before, after = LazyEffects(old, one), LazyEffects(new, other)
    cells = overlay(alignment.branches(one), alignment.branches(other), (start, 0, 0))
    return all(before[was][1] == after[now][1] for _, was, now in cells)
