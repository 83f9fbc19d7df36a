"""Building the tidy tree that decides as a given one does."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Value
from treespec.model.floats import INF, above
from treespec.model.leaves import Leaf, NoPrediction
from treespec.model.regions import Region
from treespec.model.splits import Split
from treespec.model.tree import Tree

Handle = TypeVar("Handle")
Target = TypeVar("Target")


# Of missing and unlisted values, a split says this by having no branch for them.
_UNSAID = NoPrediction()

Expansion: TypeAlias = Leaf | list[tuple[Condition, Handle]]
Expand: TypeAlias = Callable[[Handle], Expansion[Handle]]


class _Fork(NamedTuple):
    """A source's split, as the rows of ``region`` meet it.

    ``ways`` hold only what those rows can take; a handle of None is no prediction.
    """

    region: Region
    branches: list[tuple[Condition, Any]]
    ways: list[tuple[Condition, Any]]


def reshape(root: Handle, expand: Expand[Handle], output: Value | None = None) -> Tree:
    """As ``Tree.build``, but branches that no row can reach drop out, and a chain of splits on
    one feature becomes one split. The depth limit applies to the result.

    ``expand`` is called at most once for each way to a node, and no subtree is copied. Its
    branches mean what a split's do, but may be empty. None cannot be a handle.
    """
    reshaper = _Reshaper(expand)
    top = reshaper.settle(expand(root), Region())
    return Tree.build(top, reshaper.branches, output)


class _Reshaper(Generic[Handle]):
    def __init__(self, expand: Expand[Handle]) -> None:
        self.expand = expand

    def settle(self, node: Expansion[Handle], region: Region) -> _Fork | Leaf:
        """The first node, from this one down, that is a leaf or parts the region's rows."""
        while isinstance(node, list):
            ways, allowed = _destinations(node), region.on(node[0][0].feature)
            if not (allowed.missing and allowed.takes_all_values):
                ways = [(allowed.intersect(condition), child) for condition, child in ways]
            ways = [way for way in ways if not way[0].is_empty]
            if len(ways) > 1 or ways[0][1] is None:
                return _Fork(region, node, ways)
            node = self.expand(ways[0][1])
        return node

    def branches(self, fork: _Fork | Leaf) -> Leaf | list[tuple[Condition, _Fork | Leaf]]:
        if not isinstance(fork, _Fork):
            return fork
        name = fork.branches[0][0].feature.name
        kept: list[tuple[Condition, _Fork | Leaf]] = []
        unsaid: list[Condition] = []
        pending, is_changed = fork.ways[::-1], False
        while pending:
            condition, handle = pending.pop()
            child: _Fork | Expansion[Handle] = _UNSAID if handle is None else self.expand(handle)
            if isinstance(child, list):
                child = self.settle(child, fork.region.replace(condition))
            if isinstance(child, NoPrediction) and child == _UNSAID:
                unsaid.append(condition)
            elif isinstance(child, _Fork) and _continues(child, name):
                pending += child.ways[::-1]
                is_changed = True
            else:
                kept.append((condition, child))
        if not kept:
            return _UNSAID
        # Without a branch of their own, unlisted values would follow the missing ones.
        decides_missing = any(condition.missing for condition, _ in kept)
        refused = []
        for denied in unsaid:
            written = denied if decides_missing else _must_decide(denied)
            kept += [] if written is None else [(written, _UNSAID)]
            refused += [] if written == denied else [denied]
        if (
            not (is_changed or unsaid)
            and len(kept) == len(fork.branches)
            and isinstance(condition, Interval)
        ):
            return [(b[0], k[1]) for b, k in zip(fork.branches, kept, strict=True)]
        takes_missing = not refused and any(condition.missing for condition, _ in fork.branches)
        return covering(kept, takes_missing, any(map(_takes_unlisted, refused)))


def _destinations(branches: list[tuple[Condition, Any]]) -> list[tuple[Condition, Any]]:
    if isinstance(branches[0][0], Interval) and (branches[0][0].missing or branches[-1][0].missing):
        return branches
    return Split(*zip(*branches, strict=True)).destinations()


def _must_decide(condition: Condition) -> Condition | None:
    """The numbers or listed values in a condition, which a split cannot leave without a branch."""
    if isinstance(condition, Membership):
        return Membership(condition.feature, condition.mask) if condition.mask else None
    return condition.with_missing(False) if condition.takes_values else None


def _takes_unlisted(condition: Condition) -> bool:
    return isinstance(condition, Membership) and condition.unlisted


def _continues(fork: _Fork, name: str) -> bool:
    """Whether the fork can merge into its parent, which tests the feature ``name``."""
    if fork.branches[0][0].feature.name != name:
        return False
    # One split cannot refuse unlisted values and yet decide on missing ones.
    last, handle = fork.ways[-1]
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
    places = [place for place, condition in enumerate(conditions) if condition.takes_values]
    places.sort(key=lambda place: conditions[place].first)
    first = -INF
    for place in places or [0]:
        feature, _, last, missing = conditions[place]
        last = INF if not places or place == places[-1] else last
        conditions[place] = Interval(feature, first, last, missing or add_missing)
        first, add_missing = above(last), False


def _widen_categories(
    conditions: list[Membership], add_missing: bool, refuses_unlisted: bool
) -> None:
    feature = conditions[0].feature
    place = max(
        range(len(conditions)),
        key=lambda i: (
            conditions[i].unlisted and feature.has_unlisted,
            conditions[i].mask.bit_count(),
        ),
    )
    others = 0
    for other, condition in enumerate(conditions):
        if other != place:
            others |= condition.mask
            conditions[other] = condition._replace(unlisted=False)
    mask, missing = feature.all_values_mask ^ others, conditions[place].missing or add_missing
    # Unlisted values follow missing ones unless a branch is negated, so that may go unsaid.
    must_negate = conditions[place].unlisted and feature.has_unlisted and not missing
    is_shorter = others.bit_count() < mask.bit_count()
    negated = must_negate or (is_shorter and not refuses_unlisted)
    conditions[place] = Membership(feature, mask, negated, missing)
