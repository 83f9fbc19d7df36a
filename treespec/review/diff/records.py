"""What a diff finds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from treespec.model import Feature, Model, Region
from treespec.model.outcomes import Decision
from treespec.prediction.cases import Row
from treespec.review.examples import Examples, Source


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
    examples: Examples = field(repr=False, compare=False)

    @property
    def conditions(self) -> list[str]:
        return [str(condition) for condition in self.region]

    @property
    def example(self) -> Row:
        """A row of the region, with every column that either model reads. With data, it is the
        one that is nearest to a real row."""
        return self.examples.of_region(self.region, self.features.values()).row


@dataclass(frozen=True)
class Abridged:
    """Stands for regions that are too many to merge unless someone asks for ``all``.

    Attributes:
        largest: What the largest cells merge into, without slivers; never empty. One of these may
            be only a part of a region of ``all``.
        n_cells: The number of regions before any are merged.
    """

    largest: list[Change]
    n_cells: int
    merge_all: Callable[[], list[Change]]

    @cached_property
    def all(self) -> list[Change]:
        return self.merge_all()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.all,)


Listing: TypeAlias = list[Change] | Abridged


def in_full(listing: Listing) -> list[Change]:
    return listing.all if isinstance(listing, Abridged) else listing


class Edit(NamedTuple):
    """A change to what the spec declares. ``name`` is the feature, setting or leaf, if any."""

    subject: str
    name: str | None
    old: Any
    new: Any


class TreeChange(NamedTuple):
    """A tree of an ensemble, by its numbers in the two specs, counted from 1."""

    status: Literal["changed", "added", "removed", "moved"]
    old: int | None
    new: int | None


class Witness(NamedTuple):
    """A row that two models decide differently or, for a shift, their probabilities by class.
    With data, ``source`` is the real row that it was made from."""

    row: Row
    old: Any
    new: Any
    source: Source | None = None


class ScoreChange(NamedTuple):
    """The row at which a score was found to change most, and a proven ``ceiling`` on the change
    for any row. ``score`` is "prediction", or the "probability" or "raw score" of ``label``.

    ``usual_only`` says that the row was chosen among those with no unlisted category, and no
    missing value where training had none. Some other row changes as much or more.
    """

    score: str
    label: Decision
    row: Row
    old: float
    new: float
    ceiling: float
    usual_only: bool = False


class RowChange(NamedTuple):
    """A row of the data, counted from 1 below the header, whose prediction changed."""

    row: int
    old: Decision
    new: Decision


class Metric(NamedTuple):
    name: str
    old: float
    new: float


class RowRule(NamedTuple):
    """Of a move's ``eligible`` rows, ``rows`` are in the region, and ``changed`` of those moved."""

    region: Region
    changed: int
    rows: int


class Move(NamedTuple):
    """The rows of the data that go from ``old`` to ``new``. A number that stays one "rises" or
    "falls", as ``new`` then says.

    Attributes:
        eligible: The rows that had ``old`` or, for numbers, all the rows.
        covered: The changed rows that meet one of the ``rules``, which may overlap.
    """

    old: Decision
    new: Decision
    changed: int
    eligible: int
    rules: list[RowRule]
    covered: int


class Impact(NamedTuple):
    """What the change does to a table. There is a metric where the table has the target.
    Ensembles, which have no regions to show, also get ``moves``. They, and trees that were grown
    for their probabilities, get an ``auc`` unless the rows are weighted."""

    total: int
    changed: list[RowChange]
    metric: Metric | None
    auc: Metric | None = None
    moves: Sequence[Move] = ()


@dataclass(frozen=True, repr=False)
class Diff:
    """``equivalent`` is True if every input is proven to get the same decision, False if one is
    known not to, and None if neither is known.

    ``changes`` and ``shifts`` are disjoint, largest first. They are all there is unless
    ``obstacle`` names what prevented that. Between large trees they are listed on first use.

    The rest is for ensembles. Where trees have changed places, ``is_up_to_rounding`` says that the
    proof leaves out what the order of a float64 sum can do. ``shifts_are_within`` says whether
    every probability moves by at most a given ``tolerance``, and ``shift`` is a row where not.
    """

    old: Model
    new: Model
    tolerance: float
    equivalent: bool | None
    features: Mapping[str, Feature]
    edits: list[Edit]
    impact: Impact | None
    examples: Examples = field(compare=False)
    obstacle: Literal["ensemble", "types", "size"] | None = None
    change_listing: Listing = field(default_factory=list)
    shift_listing: Listing = field(default_factory=list)
    trees: list[TreeChange] = field(default_factory=list)
    witness: Witness | None = None
    is_up_to_rounding: bool = False
    largest: ScoreChange | None = None
    shifts_are_within: bool | None = None
    shift: Witness | None = None

    @property
    def changes(self) -> list[Change]:
        return in_full(self.change_listing)

    @property
    def shifts(self) -> list[Change]:
        return in_full(self.shift_listing)

    @property
    def has_regions(self) -> bool:
        """Whether some change or shift is more than a sliver. This needs no full list."""
        return any(
            isinstance(listing, Abridged) or not all(change.is_sliver for change in listing)
            for listing in (self.change_listing, self.shift_listing)
        )
