"""Regions: sets of rows, each an AND of at most one condition per feature."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from treespec.model.conditions import Condition, anything
from treespec.model.features import Feature


class Region:
    """An immutable, never empty set of rows. Operations give None where the result is empty.

    Its conditions mean exactly what they say: one that does not take missing or unlisted values
    leaves them out. ``Region()`` is every row.
    """

    __slots__ = ("_by_name",)

    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        """``conditions`` must be on different features; ``restrict`` takes any."""
        self._by_name = {
            condition.feature.name: condition
            for condition in conditions
            if not (condition.missing and condition.takes_all_values)
        }

    def on(self, feature: Feature) -> Condition:
        """What the region allows for one feature."""
        return self._by_name.get(feature.name) or anything(feature)

    def restrict(self, condition: Condition) -> "Region | None":
        current = self._by_name.get(condition.feature.name)
        narrowed = condition if current is None else current.intersect(condition)
        return None if narrowed.is_empty else self.replace(narrowed)

    def replace(self, condition: Condition) -> "Region":
        """The same region with ``condition`` in place of what it says of that feature."""
        region = Region.__new__(Region)
        region._by_name = {**self._by_name, condition.feature.name: condition}
        if condition.missing and condition.takes_all_values:
            del region._by_name[condition.feature.name]
        return region

    def intersect(self, other: "Region") -> "Region | None":
        shared = dict(self._by_name)
        for name, condition in other._by_name.items():
            shared[name] = shared[name].intersect(condition) if name in shared else condition
            if shared[name].is_empty:
                return None
        return Region(shared.values())

    def join(self, other: "Region") -> "Region | None":
        """The union, where the two differ on one feature at most and it is one region."""
        differing = {
            condition.feature.name: condition.feature
            for condition in (*self, *other)
            if self.on(condition.feature) != other.on(condition.feature)
        }
        if len(differing) != 1:
            return None if differing else self
        (feature,) = differing.values()
        joined = self.on(feature).join(other.on(feature))
        return None if joined is None else self.replace(joined)

    def covers(self, other: "Region") -> bool:
        return all(
            piece.intersect(other.on(condition.feature)).is_empty
            for condition in self
            for piece in condition.complement()
        )

    def takes(self, row: Mapping[str, Any]) -> bool:
        return all(condition.takes(row[name]) for name, condition in self._by_name.items())

    def __iter__(self) -> Iterator[Condition]:
        return iter(self._by_name.values())

    def __len__(self) -> int:
        return len(self._by_name)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Region) and self._by_name == other._by_name

    def __hash__(self) -> int:
        return hash(frozenset(self))

    def __str__(self) -> str:
        return " and ".join(map(str, self)) or "every row"

    def __repr__(self) -> str:
        return f"<Region {self}>"
