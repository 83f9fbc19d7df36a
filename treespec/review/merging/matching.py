"""Which part of an edited spec stands for which part of the base. Specs have no ids to say so.

What has no clear counterpart gets none. It then counts as replaced, and an edit to it conflicts.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from operator import eq, itemgetter
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from treespec.model import Interval
from treespec.review.merging.nodes import TreeNode

T = TypeVar("T")
# For each branch of the base that has a counterpart, that counterpart.
Counterparts: TypeAlias = dict[TreeNode, TreeNode]

# A subtree whose own threshold has changed too is sought only this many levels away.
_NEARBY = 2
# Trees that changed beyond their leaves are compared in at most this many pairs in each stretch.
_MOST_TREE_PAIRS = 400
_AFTER_KEY = re.compile(r": .*|^ +", re.MULTILINE)


class Relation(NamedTuple):
    """What a side did to a node of the base: kept it in place, perhaps edited; lowered it below
    new splits; or raised one of its subtrees into its place.

    ``route`` leads to the moved subtree: in the side if it was lowered, and else in the base.
    """

    kind: Literal["kept", "lowered", "raised"]
    route: tuple[TreeNode, ...] = ()


KEPT = Relation("kept")


def relate(base: TreeNode, side: TreeNode) -> Relation | None:
    """None if the side replaced the node, or if two interpretations are equally good."""
    if base.conditions == side.conditions:
        return KEPT
    if side.is_leaf:
        return None
    if base.is_leaf:
        copies = [route for node, route in side.walk() if node.entry.body == base.entry.body]
        return Relation("lowered", copies[0]) if len(copies) == 1 else None
    shapes = [[None if b.is_leaf else _shape(b) for b in node.in_order] for node in (base, side)]
    if base.feature == side.feature and shapes[0] == shapes[1]:
        return KEPT
    candidates = [(likeness(base, side), KEPT)] if base.feature == side.feature else []
    lowered = [*_lookalikes(base, side)]
    if sum(route[-1].conditions == base.conditions for route in lowered) > 1:
        return None  # It was copied, and an edit may be meant for any of the copies.
    moves = [(base, route[-1], Relation("lowered", route)) for route in lowered]
    moves += [(route[-1], side, Relation("raised", route)) for route in _lookalikes(side, base)]
    for old, new, relation in moves:
        if 2 * (score := likeness(old, new)) > _size(old):
            candidates.append((score, relation))
    candidates.sort(key=itemgetter(0), reverse=True)
    if not candidates or (len(candidates) > 1 and candidates[0][0] == candidates[1][0]):
        return None
    return candidates[0][1]


def pair_branches(base: TreeNode, side: TreeNode) -> Counterparts:
    """Pair the branches of two splits on one feature."""
    old, new = base.in_order, side.in_order
    pairs: Counterparts = {}
    _pair_unique(pairs, old, new, lambda node: None if node.is_leaf else node.entry.body)
    is_moved = any(a in pairs and pairs[a] is not b for a, b in zip(old, new, strict=False))
    _pair_unique(pairs, old, new, _values_taken)
    if not is_moved and _numbers_taken(old) == _numbers_taken(new) != []:
        by_position = dict(zip(old, new, strict=True))
        agrees = all(by_position[a] is b for a, b in pairs.items())
        bodies = [[node.entry.body for node in nodes] for nodes in (old, new)]
        is_shuffled = bodies[0] != bodies[1] and sorted(bodies[0]) == sorted(bodies[1])
        if is_shuffled and base.conditions != side.conditions:
            return {}  # The test may have been turned round, or its leaves relabelled.
        if agrees or all(a.content == b.content for a, b in by_position.items()):
            return by_position
    _pair_unique(pairs, old, new, lambda node: (node.is_else and not node.condition) or None)
    for is_alike in (_has_same_body, _has_same_content, lambda a, b: True):
        _pair_overlapping(pairs, old, new, is_alike)
    return pairs


def aligned(base: TreeNode, side: TreeNode) -> Iterator[tuple[TreeNode, TreeNode]]:
    """The pairs of nodes that stand in one place, down to those whose text is the same."""
    pending = [(base, side)]
    while pending:
        old, new = pending.pop()
        yield old, new
        if not old.is_leaf and old.feature == new.feature and not _has_same_body(old, new):
            pending += pair_branches(old, new).items()


def likeness(base: TreeNode, side: TreeNode) -> int:
    """How many conditions and decisions of a subtree another has in the same places."""
    score = 0
    for old, new in aligned(base, side):
        score += old is not base and old.condition == new.condition
        if _has_same_body(old, new):
            score += _size(old)
        elif old.is_leaf and new.is_leaf:
            score += old.decision == new.decision
    return score


def pair_trees(
    base: Sequence[TreeNode], side: Sequence[TreeNode], output: Callable[[TreeNode], Hashable]
) -> Counterparts:
    """Pair the trees of two ensembles. ``output`` gives the class that a tree feeds."""
    pairs: Counterparts = {}
    _pair_unique(pairs, base, side, _text)
    for label in dict.fromkeys(map(output, base)):
        # A tree that was given to another class is paired already, and is no part of either's list.
        given = {tree for a, b in pairs.items() if output(a) != output(b) for tree in (a, b)}
        old, new = ([t for t in ts if output(t) == label and t not in given] for ts in (base, side))
        pairs |= _pair_alike_trees(old, new)
    return pairs


def _pair_alike_trees(base: Sequence[TreeNode], side: Sequence[TreeNode]) -> Counterparts:
    """By their text, their conditions, their likeness and, failing all that, their place between
    trees that are paired."""
    pairs: Counterparts = {}
    for key in (_text, _shape):
        _pair_unique(pairs, base, side, key)
    for key in (_text, _shape):
        for old, new in _stretches(pairs, base, side):
            pairs |= _pair_in_order(old, new, key)
    for old, new in _stretches(pairs, base, side):
        if 1 < len(old) * len(new) <= _MOST_TREE_PAIRS:
            scored = [(likeness(a, b), a, b) for a in old for b in new]
            for score, a, b in sorted(scored, key=itemgetter(0), reverse=True):
                if a not in pairs and b in new and 2 * score > _size(a):
                    pairs[a] = b
                    new.remove(b)
    for old, new in _stretches(pairs, base, side):
        pairs.update(zip(old, new, strict=False))
    return pairs


def _lookalikes(wanted: TreeNode, within: TreeNode) -> Iterator[tuple[TreeNode, ...]]:
    """The routes to the splits below ``within`` that may be ``wanted``."""
    for node, route in within.walk():
        is_nearby = len(route) <= _NEARBY and node.feature == wanted.feature
        if route and (is_nearby or node.conditions == wanted.conditions):
            yield route


def _size(node: TreeNode) -> int:
    """Its conditions and decisions."""
    return sum(len(below.branches) or 1 for below, _ in node.walk())


def _text(node: TreeNode) -> str:
    return node.entry.body


def _shape(node: TreeNode) -> str:
    """A split's text without its leaves. A leaf has only its text to be known by."""
    return _text(node) if node.is_leaf else _AFTER_KEY.sub("", node.entry.body)


def _has_same_body(one: TreeNode, other: TreeNode) -> bool:
    return one.entry.body == other.entry.body


def _has_same_content(one: TreeNode, other: TreeNode) -> bool:
    return one.content == other.content


def _values_taken(branch: TreeNode) -> Hashable:
    return branch.condition and branch.condition.with_missing(False)


def _numbers_taken(branches: list[TreeNode]) -> list[bool]:
    """For each branch of a split on a number, whether it takes any; empty for other splits."""
    found = [b.condition.takes_values for b in branches if isinstance(b.condition, Interval)]
    return found if len(found) == len(branches) else []


def _unpaired(
    pairs: Counterparts, old: Sequence[TreeNode], new: Sequence[TreeNode]
) -> tuple[list[TreeNode], list[TreeNode]]:
    taken = set(pairs.values())
    return [a for a in old if a not in pairs], [b for b in new if b not in taken]


def _pair_unique(
    pairs: Counterparts,
    old: Sequence[TreeNode],
    new: Sequence[TreeNode],
    key: Callable[[TreeNode], Hashable],
) -> None:
    """Add the pairs whose key no other unpaired node has. None is no key."""
    groups: dict[Hashable, tuple[list[TreeNode], list[TreeNode]]] = defaultdict(lambda: ([], []))
    for version, nodes in enumerate(_unpaired(pairs, old, new)):
        for node in nodes:
            groups[key(node)][version].append(node)
    groups.pop(None, None)
    pairs.update((a[0], b[0]) for a, b in groups.values() if len(a) == len(b) == 1)


def _pair_overlapping(
    pairs: Counterparts,
    old: list[TreeNode],
    new: list[TreeNode],
    is_alike: Callable[[TreeNode, TreeNode], bool],
) -> None:
    """Add the pairs that share rows and are alike, where neither has another such partner."""
    old, new = _unpaired(pairs, old, new)
    found = [(a, b) for a in old for b in new if _share_values(a, b) and is_alike(a, b)]
    partners: dict[TreeNode, int] = defaultdict(int)
    for a, b in found:
        partners[a] += 1
        partners[b] += 1
    pairs.update((a, b) for a, b in found if partners[a] == partners[b] == 1)


def _share_values(one: TreeNode, other: TreeNode) -> bool:
    if one.condition is None or other.condition is None:
        return one.is_else and other.is_else
    return one.condition.intersect(other.condition).takes_values


def _stretches(
    pairs: Counterparts, base: Sequence[TreeNode], side: Sequence[TreeNode]
) -> list[tuple[list[TreeNode], list[TreeNode]]]:
    """The runs of unpaired trees of the base and of the side that follow the same paired tree."""
    runs: dict[TreeNode | None, tuple[list[TreeNode], list[TreeNode]]]
    runs = defaultdict(lambda: ([], []))
    anchors = (pairs, {tree: tree for tree in pairs.values()})
    for version, trees in enumerate((base, side)):
        after = None
        for tree in trees:
            if tree in anchors[version]:
                after = anchors[version][tree]
            else:
                runs[after][version].append(tree)
    return [(old, new) for old, new in runs.values() if old and new]


def _pair_in_order(
    old: list[TreeNode], new: list[TreeNode], key: Callable[[TreeNode], str]
) -> Counterparts:
    """Pair trees that have the same key, where some keys repeat."""
    old_keys, new_keys = [*map(key, old)], [*map(key, new)]
    blocks = SequenceMatcher(None, old_keys, new_keys, autojunk=False).get_matching_blocks()
    if len(old) == len(new) and sum(map(eq, old_keys, new_keys)) >= sum(b.size for b in blocks):
        return {a: b for a, b in zip(old, new, strict=True) if key(a) == key(b)}
    return {old[a + at]: new[b + at] for a, b, size in blocks for at in range(size)}
