"""Building the tidy tree that decides as a given one does."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from treespec.model.conditions import Condition, Interval, Membership, takes_unlisted
from treespec.model.features import Value
from treespec.model.floats import INF, above
from treespec.model.leaves import Leaf, NoPrediction
from treespec.model.regions import Region
from treespec.model.splits import Split
from treespec.model.tree import Tree

Handle = TypeVar("Handle")
Target = TypeVar("Target")


# What missing and unlisted values get from a split that has no branch for them.
_NULL_LEAF = NoPrediction()

Expansion: TypeAlias = Leaf | list[tuple[Condition, Handle]]
Expand: TypeAlias = Callable[[Handle], Expansion[Handle]]


class _ReachedSplit(NamedTuple):
    """A source's split, as the rows of ``region`` meet it.

    ``taken`` are its branches, narrowed to those rows. A handle of None is no prediction.
    """

    region: Region
    branches: list[tuple[Condition, Any]]
    taken: list[tuple[Condition, Any]]


def reshape(
    root: Handle,
    expand: Expand[Handle],
    output: Value | None = None,
    *,
    region: Region | None = None,
    keep_null_leaves: bool = False,
) -> Tree:
    """As ``Tree.build``, but branches that no row can reach drop out, and a chain of splits on
    one feature becomes one split. The depth limit applies to the result.

    Args:
        root: The source's first node. None cannot be a handle.
        expand: Called at most once for each path to a node, so no subtree is copied. Its branches
            mean what a split's do, but may be empty.
        region: The rows that matter, if not all do.
        keep_null_leaves: Keep a branch that only gives missing or unlisted values no prediction.
            Otherwise the split says the same by having no such branch.
    """
    reshaper = _Reshaper(expand, keep_null_leaves)
    top = reshaper.settle(expand(root), region or Region())
    return Tree.build(top, reshaper.branches, output)


class _Reshaper(Generic[Handle]):
    def __init__(self, expand: Expand[Handle], keep_null_leaves: bool) -> None:
        self.expand, self.keep_null_leaves = expand, keep_null_leaves

    def settle(self, node: Expansion[Handle], region: Region) -> _ReachedSplit | Leaf:
        """The first node, from this one down, that is a leaf or parts the region's rows."""
        while isinstance(node, list):
            taken, allowed = _destinations(node), region.on(node[0][0].feature)
            if not (allowed.missing and allowed.takes_all_values):
                taken = [(allowed.intersect(condition), child) for condition, child in taken]
            taken = [branch for branch in taken if not branch[0].is_empty]
            if len(taken) > 1 or taken[0][1] is None:
                return _ReachedSplit(region, node, taken)
            node = self.expand(taken[0][1])
        return node

    def branches(
        self, split: _ReachedSplit | Leaf
    ) -> Leaf | list[tuple[Condition, _ReachedSplit | Leaf]]:
        if not isinstance(split, _ReachedSplit):
            return split
        name = split.branches[0][0].feature.name
        kept: list[tuple[Condition, _ReachedSplit | Leaf]] = []
        undecided: list[Condition] = []
        pending, is_changed = split.taken[::-1], False
        while pending:
            condition, handle = pending.pop()
            child: _ReachedSplit | Expansion[Handle] = (
                _NULL_LEAF if handle is None else self.expand(handle)
            )
            if isinstance(child, list):
                child = self.settle(child, split.region.replace(condition))
            is_null = isinstance(child, NoPrediction) and child == _NULL_LEAF
            if handle is None or (is_null and not self.keep_null_leaves):
                undecided.append(condition)
            elif isinstance(child, _ReachedSplit) and _continues(child, name):
                pending += child.taken[::-1]
                is_changed = True
            else:
                kept.append((condition, child))
        if not kept:
            return _NULL_LEAF
        # Without a branch of their own, unlisted values would follow the missing ones.
        decides_missing = any(condition.missing for condition, _ in kept)
        refused = []
        for denied in undecided:
            written = denied if decides_missing else _must_decide(denied)
            if written is not None:
                kept.append((written, _NULL_LEAF))
            if written != denied:
                refused.append(denied)
        if (
            not (is_changed or undecided)
            and len(kept) == len(split.branches)
            and isinstance(condition, Interval)
        ):
            pairs = zip(split.branches, kept, strict=True)
            return [(written, child) for (written, _), (_, child) in pairs]
        takes_missing = not refused and any(condition.missing for condition, _ in split.branches)
        return covering(kept, takes_missing, any(map(takes_unlisted, refused)))


def _destinations(branches: list[tuple[Condition, Any]]) -> list[tuple[Condition, Any]]:
    if isinstance(branches[0][0], Interval) and (branches[0][0].missing or branches[-1][0].missing):
        return branches
    return Split(*zip(*branches, strict=True)).destinations()


def _must_decide(condition: Condition) -> Condition | None:
    """The numbers or listed values in a condition, which a split cannot leave without a branch."""
    if isinstance(condition, Membership):
        return Membership(condition.feature, condition.mask) if condition.mask else None
    return condition.with_missing(False) if condition.takes_values else None


def _continues(split: _ReachedSplit, name: str) -> bool:
    """Whether the split can merge into its parent, which tests the feature ``name``."""
    if split.branches[0][0].feature.name != name:
        return False
    # One split cannot refuse unlisted values and yet decide on missing ones.
    last, handle = split.taken[-1]
    return handle is not None or last.missing


def covering(
    branches: list[tuple[Condition, Target]], takes_missing: bool, refuses_unlisted: bool = False
) -> list[tuple[Condition, Target]]:
    """Widen branches that hold only what can reach them, until they make a whole split.

    What they lack goes where it reads best: missing values only if ``takes_missing``, and
    unlisted ones unless ``refuses_unlisted``.
    """
    conditions: list[Any] = [condition for condition, _ in branches]
    add_missing = takes_missing and not any(condition.missing for condition in conditions)
    if isinstance(conditions[0], Interval):
        _widen_numbers(conditions, add_missing)
    else:
        _widen_categories(conditions, add_missing, refuses_unlisted)
    return [(wide, target) for wide, (_, target) in zip(conditions, branches, strict=True)]


def _widen_numbers(conditions: list[Interval], add_missing: bool) -> None:
    positions = [
        position for position, condition in enumerate(conditions) if condition.takes_values
    ]
    positions.sort(key=lambda position: conditions[position].first)
    first = -INF
    for position in positions or [0]:
        feature, _, last, missing = conditions[position]
        last = INF if not positions or position == positions[-1] else last
        conditions[position] = Interval(feature, first, last, missing or add_missing)
        first, add_missing = above(last), False


def _widen_categories(
    conditions: list[Membership], add_missing: bool, refuses_unlisted: bool
) -> None:
    feature = conditions[0].feature
    position = max(
        range(len(conditions)),
        key=lambda i: (
            conditions[i].unlisted and feature.has_unlisted,
            conditions[i].mask.bit_count(),
        ),
    )
    others = 0
    for other, condition in enumerate(conditions):
        if other != position:
            others |= condition.mask
            conditions[other] = condition._replace(unlisted=False)
    mask, missing = feature.all_values_mask ^ others, conditions[position].missing or add_missing
    # Unlisted values follow missing ones unless a branch is negated, so that need not be written.
    must_negate = conditions[position].unlisted and feature.has_unlisted and not missing
    is_shorter = others.bit_count() < mask.bit_count()
    negated = must_negate or (is_shorter and not refuses_unlisted)
    conditions[position] = Membership(feature, mask, negated, missing)
