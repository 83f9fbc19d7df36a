"""Two rows that differ in one feature, written as one row with a further column."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from treespec.model.conditions import Condition
from treespec.model.features import Feature, Value


class Twin(NamedTuple):
    """``feature`` is a copy of ``original``, and holds its value in the second row."""

    original: Feature
    feature: Feature

    @classmethod
    def of(cls, feature: Feature, others: Iterable[Feature]) -> "Twin":
        longest = max((one.name for one in (feature, *others)), key=len)
        return cls(feature, replace(feature, name=longest + "'"))

    def as_original(self, condition: Condition) -> Condition:
        """A condition on the twin becomes one on the original; any other stays as it is."""
        is_own = condition.feature.name == self.feature.name
        return condition._replace(feature=self.original) if is_own else condition

    def rows(self, both: Mapping[str, Value | None]) -> list[dict[str, Value | None]]:
        first = {name: value for name, value in both.items() if name != self.feature.name}
        return [first, first | {self.original.name: both[self.feature.name]}]
