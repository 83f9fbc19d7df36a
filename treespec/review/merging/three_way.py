"""The rules of a three-way merge, for single values and for lists."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
U = TypeVar("U")
Key = TypeVar("Key", bound=Hashable)

BASE, OURS, THEIRS = range(3)
SIDE_NAMES = ("base", "ours", "theirs")
# Each side, with the other.
SIDE_PAIRS = ((OURS, THEIRS), (THEIRS, OURS))


class Three(NamedTuple, Generic[T_co]):
    """One thing in each of the three versions."""

    base: T_co
    ours: T_co
    theirs: T_co

    def map(self, function: Callable[[T_co], U]) -> "Three[U]":
        return Three(function(self.base), function(self.ours), function(self.theirs))

    def with_side(self, side: int, value: Any) -> "Three[T_co]":
        return self._replace(**{SIDE_NAMES[side]: value})


def winner(values: Three[Any]) -> int | None:
    """The side whose value a merge takes, or None if both changed it, and differently."""
    if values.theirs in (values.base, values.ours):
        return OURS
    return THEIRS if values.ours == values.base else None


def preferred(values: Three[T]) -> T:
    """As ``winner``, but ours wins a conflict. For choices of style, such as a spelling."""
    return values[winner(values) or OURS]


def is_kept(is_present: Three[bool]) -> bool:
    """Whether the merge has a thing, given which versions have it."""
    return preferred(is_present)


class Order(NamedTuple, Generic[Key]):
    """The keys of both sides in one order, which does not depend on which side is which.

    Attributes:
        is_disputed: Both sides reordered the keys, and differently.
        is_tied: Both sides put keys of their own in one place.
    """

    keys: list[Key]
    is_disputed: bool
    is_tied: bool


def merged_order(lists: Three[Sequence[Key]], rank: Callable[[Key], Any] = str) -> Order[Key]:
    """Every key of either side. One that a side alone has follows its neighbour on that side;
    ``rank`` breaks ties."""

    def ranks(keys: list[Key]) -> list[Any]:
        return [rank(key) for key in keys]

    shared = set(lists.ours) & set(lists.theirs)
    orders = lists.map(lambda keys: [key for key in keys if key in shared])
    anchors, is_disputed = orders.ours, False
    if orders.ours != orders.theirs:
        old = set(orders.base)
        old_orders = orders.map(lambda keys: [key for key in keys if key in old])
        side = winner(old_orders)
        if side is None or old_orders.ours == old_orders.theirs:
            anchors, is_disputed = min(orders.ours, orders.theirs, key=ranks), True
        else:
            anchors = orders[side]
    runs: dict[int, tuple[list[Key], list[Key]]] = defaultdict(lambda: ([], []))
    position_of = {key: position for position, key in enumerate(anchors)}
    for run, keys in enumerate((lists.ours, lists.theirs)):
        after = -1
        for key in keys:
            if key in shared:
                after = position_of[key]
            else:
                runs[after][run].append(key)
    merged: list[Key] = []
    for position in range(-1, len(anchors)):
        if position >= 0:
            merged.append(anchors[position])
        if position in runs:
            first, second = sorted(runs[position], key=ranks)
            merged += first + second
    in_base = set(lists.base)
    is_tied = any(set(one) - in_base and set(other) - in_base for one, other in runs.values())
    return Order(merged, is_disputed, is_tied)


def merged_list(lists: Three[Sequence[Key]]) -> Order[Key]:
    """As ``merged_order``, without the keys that a side removed."""
    order = merged_order(lists)
    removed = set(lists.base) - (set(lists.ours) & set(lists.theirs))
    return order._replace(keys=[key for key in order.keys if key not in removed])


def rival_replacements(lists: Three[Sequence[Key]]) -> int:
    """If both sides removed one key, how many of them added a key that the other lacks."""
    base, ours, theirs = lists.map(set)
    if not base - ours - theirs:
        return 0
    return bool(ours - base - theirs) + bool(theirs - base - ours)
