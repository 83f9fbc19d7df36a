"""What a diff finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from treespec.model import Feature, Model, Region
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row, example_row


@dataclass(frozen=True, slots=True)
class Change:
    """Every row of ``region`` got ``old`` and now gets ``new``.

    These are decisions, or for a shift the probabilities by class. ``rows`` counts the rows of
    the data, if there is any. A sliver is narrower than float32's rounding, and has no such rows.
    """

    region: Region
    old: Any
    new: Any
    rows: int | None
    is_sliver: bool
    features: Mapping[str, Feature] = field(repr=False)

    @property
    def conditions(self) -> list[str]:
        return [str(condition) for condition in self.region]

    @property
    def example(self) -> Row:
        """A row of the region, with every column that either model reads."""
        return example_row(self.region, self.features.values())


class Edit(NamedTuple):
    """A change to what the spec declares. ``name`` is the feature, setting or leaf, if any."""

    subject: str
    name: str | None
    old: Any
    new: Any


class TreeChange(NamedTuple):
    """A tree of an ensemble, by its numbers in the two specs, counted from 1."""

    status: Literal["changed", "added", "removed"]
    old: int | None
    new: int | None


class Witness(NamedTuple):
    """A row that two models decide differently."""

    row: Row
    old: Decision
    new: Decision


class RowChange(NamedTuple):
    """A row of the data, counted from 1 below the header, whose prediction changed."""

    row: int
    old: Decision
    new: Decision


class Metric(NamedTuple):
    name: str
    old: float
    new: float


class Impact(NamedTuple):
    """What the change does to a table. There is a metric where the table has the target."""

    total: int
    changed: list[RowChange]
    metric: Metric | None


@dataclass(frozen=True, repr=False)
class Diff:
    """``equivalent`` is True if every input is proven to get the same decision, False if one is
    known not to, and None if neither is known.

    ``changes`` and ``shifts`` are disjoint, largest first. They are all there is unless
    ``obstacle`` names what stood in the way.
    """

    old: Model
    new: Model
    tolerance: float
    equivalent: bool | None
    features: Mapping[str, Feature]
    edits: list[Edit]
    impact: Impact | None
    obstacle: Literal["ensemble", "types", "size"] | None = None
    changes: list[Change] = field(default_factory=list)
    shifts: list[Change] = field(default_factory=list)
    trees: list[TreeChange] = field(default_factory=list)
    witness: Witness | None = None
