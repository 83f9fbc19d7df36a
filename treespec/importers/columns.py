"""An estimator's input column, as a function of one of the user's own columns.

Encoders, imputers and scalers each make a new column of an old one. A *cell* is what the column
holds for some raw value: None where that is missing, and REFUSED where the source would raise.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from treespec.errors import brief
from treespec.importers.arithmetic import ROUND, ArithmeticStep, apply, cut_before
from treespec.importers.errors import PASS_DATA, NeedsProbing, SourceError
from treespec.model import Value
from treespec.model.features import plain_values
from treespec.model.floats import INF, above, below

Cell: TypeAlias = Any
REFUSED = object()


class Hole(NamedTuple):
    """The raw values from ``first`` to ``last`` all become ``cell``, as a marker like -999 does."""

    first: Any
    last: Any
    cell: Cell


@dataclass(frozen=True)
class _Column:
    """What number and category columns share.

    Attributes:
        name: The user's raw column.
        float32: Whether the estimator rounds the cells to float32 before it compares them.
        seen_missing: Whether training had missing values in the raw column.
        blank: How the source expects a missing value to be written.
        dtype: The cells' numpy type at this point of a pipeline, if known.
        is_given_float32: Whether a step works in float32, and so takes the raw column as that.
        holds_none: Whether the training rows wrote missing values as None, if known.
        none_risk: Where that is unknown after an imputer that fills NaN but not None, how likely
            it is that None got through.
    """

    name: str
    float32: bool = False
    seen_missing: bool = False
    blank: Any = math.nan
    dtype: str | None = None
    is_given_float32: bool = False
    holds_none: bool | None = None
    none_risk: Literal["low", "high"] | None = None

    def changed(self, change: Callable[[Cell], Cell]) -> Self:
        raise NotImplementedError

    def with_missing_as(self, filling: Cell) -> Self:
        """Missing cells become ``filling``."""
        return self.changed(lambda cell: filling if cell is None else cell)

    def rounded(self) -> Self:
        return replace(self, float32=True)

    def given_as_float32(self) -> Self:
        return replace(self, dtype="float32", is_given_float32=True)

    def stored(self, is_sparse: bool) -> Self:
        """The column in a sparse matrix, or in a dense one."""
        return self

    def with_seen_missing(self) -> Self:
        return replace(self, seen_missing=True)


@dataclass(frozen=True)
class Numbers(_Column):
    """Raw numbers go through ``steps``, except in ``holes``. Missing ones become ``missing_cell``.

    Every raw column starts as this, until an encoder shows that it holds categories. In a sparse
    matrix, ``dense_steps`` counts the steps that came before its zeros were left out.
    """

    steps: tuple[ArithmeticStep, ...] = ()
    holes: tuple[Hole, ...] = ()
    missing_cell: Cell = None
    dense_steps: int | None = None

    @property
    def refuses_unlisted(self) -> bool:
        return False

    @property
    def present(self) -> float:
        """What every ordinary number becomes in a constant column."""
        return apply(self.steps, 0.0)

    @property
    def is_constant(self) -> bool:
        """Whether all ordinary numbers become one cell, as in an indicator of missing values."""
        return bool(self.steps) and apply(self.steps, -INF) == apply(self.steps, INF)

    @property
    def starts_by_rounding(self) -> bool:
        """Whether all that counts of a raw number is the float32 nearest to it."""
        return self.steps[0] == ROUND if self.steps else self.float32

    def changed(self, change: Callable[[Cell], Cell]) -> "Numbers":
        """Change the cells of the missing value and the holes."""
        holes = tuple(hole._replace(cell=_changed(hole.cell, change)) for hole in self.holes)
        return replace(self, holes=holes, missing_cell=_changed(self.missing_cell, change))

    def computed(self, *steps: ArithmeticStep) -> "Numbers":
        return replace(self.changed(_computing(steps)), steps=(*self.steps, *steps))

    def stored(self, is_sparse: bool) -> "Numbers":
        if is_sparse == (self.dense_steps is not None):
            return self
        return replace(self, dense_steps=len(self.steps) if is_sparse else None)

    def with_hole(self, first: Any, last: Any, filling: Cell) -> "Numbers":
        """Cells from ``first`` to ``last`` become ``filling``.

        In a sparse matrix, a hole at just 0 means the cells that are left out. A tiny number that
        a later step rounds to 0 is still stored.
        """
        column = self.changed(_filling(first, last, filling))
        steps = self.steps[: self.dense_steps] if first == last == 0 else self.steps
        if steps:
            before = cut_before(steps, below(first))
            first, last = -INF if math.isnan(before) else above(before), cut_before(steps, last)
        if not first <= last:
            return column
        return replace(column, holes=(Hole(first, last, filling), *column.holes))

    def indicator(self) -> "Numbers":
        """1 where the cell is missing, and otherwise 0."""
        return self._constant(0.0, _is_missing)

    def one_hot(self, cell: Cell) -> "Numbers":
        """1 where this constant column holds ``cell``, and otherwise 0."""
        return self._constant(float(self.present == cell), lambda other: float(other == cell))

    def _constant(self, present: float, change: Callable[[Cell], Cell]) -> "Numbers":
        steps: tuple[ArithmeticStep, ...] = (("min", present), ("max", present))
        return replace(self.changed(change), steps=steps, dense_steps=None, none_risk=None)

    def encoded(self, codes: Mapping[Any, Cell], missing_cell: Cell, other: Cell) -> "Column":
        """Cells become their ``codes``, or ``missing_cell`` if missing, or else ``other``."""
        if self.is_constant and self.present in codes:
            return self._constant(codes[self.present], _encoding(codes, missing_cell, other))
        if self.steps:
            raise NeedsProbing(
                f"{brief(self.name)} is scaled and then taken as a category, so the steps must be "
                f"tried on rows. {PASS_DATA}"
            )
        markers = [hole.first for hole in self.holes if hole.first not in codes]
        return self.over([*codes, *markers]).encoded(codes, missing_cell, other)

    def over(self, values: Iterable[Any]) -> "Categories":
        """This column as a function of a raw category with these values. It must have no steps,
        or be constant."""
        listed = plain_values(values, f"the categories of {brief(self.name)}")
        markers = {hole.first: hole.cell for hole in self.holes}
        cells = [
            markers.get(raw, self.present if self.steps else raw) for raw in (*listed, _UNLISTED)
        ]
        groups = _grouped((cell, 1 << bit) for bit, cell in enumerate([*cells, self.missing_cell]))
        return Categories(
            self.name, self.float32, self.seen_missing, self.blank, values=listed, groups=groups
        )

    def coded(self, codes: Iterable[int]) -> "Column":
        """The column of an estimator that takes these whole numbers as category codes."""
        return self.encoded({code: code for code in sorted(codes)}, None, -1)


@dataclass(frozen=True)
class Categories(_Column):
    """``groups`` gives, for each cell, the raw inputs that become it: bit i stands for
    ``values[i]``, the next bit for unlisted values, and the last for a missing value.

    ``levels_dtype`` is set where the source wants a pandas category with levels of that dtype.
    """

    values: tuple[Value, ...] = ()
    groups: Mapping[Cell, int] = field(default_factory=dict)
    levels_dtype: str | None = None

    @cached_property
    def accepted(self) -> int:
        return sum(self.groups.values())

    @property
    def missing_cell(self) -> Cell:
        bit = len(self.values) + 1
        return next((cell for cell, mask in self.groups.items() if mask >> bit), REFUSED)

    @property
    def refuses_unlisted(self) -> bool:
        return not self.accepted >> len(self.values) & 1

    def changed(self, change: Callable[[Cell], Cell]) -> "Categories":
        return replace(self, groups=_grouped((change(c), m) for c, m in self.groups.items()))

    def computed(self, *steps: ArithmeticStep) -> "Categories":
        return self.changed(_computing(steps))

    def with_hole(self, first: Any, last: Any, filling: Cell) -> "Categories":
        return self.changed(_filling(first, last, filling))

    def indicator(self) -> "Categories":
        return self.changed(_is_missing)

    def encoded(self, codes: Mapping[Any, Cell], missing_cell: Cell, other: Cell) -> "Categories":
        return self.changed(_encoding(codes, missing_cell, other))

    def coded(self, codes: Iterable[int]) -> "Categories":
        return self

    def one_hot(self, cell: Cell) -> "Categories":
        """1 where this column holds ``cell``, and otherwise 0."""
        hot = self.groups.get(cell, 0)
        return replace(self, groups=_grouped([(1.0, hot), (0.0, self.accepted ^ hot)]))


Column: TypeAlias = Numbers | Categories
_UNLISTED = object()


def cell_of(value: Any) -> Cell:
    is_missing = value is None or type(value).__name__ == "NAType" or value != value
    return None if is_missing else value


def from_pandas(column: Column, levels: Iterable[Any], dtype: str = "object") -> Column:
    """A pandas category as the boosting libraries read it: by code, and as missing if unseen."""
    codes = {level: code for code, level in enumerate(levels)}
    coded = column.encoded(codes, None, None)
    return replace(coded, levels_dtype=dtype) if isinstance(coded, Categories) else coded


def with_seen_missing(columns: Iterable[Column], seen: Container[int]) -> list[Column]:
    """Mark the columns at which an estimator has ``seen`` missing values, if those were the user's
    own. Stop where they may have been None that slipped past an imputer."""
    noted = []
    for index, column in enumerate(columns):
        is_filled = column.missing_cell is not None
        is_filled_with_text = isinstance(column.missing_cell, str)
        suggests_none = column.none_risk == "high" or index in seen or is_filled_with_text
        if column.none_risk and is_filled and suggests_none:
            raise none_or_nan_error(column.name)
        noted.append(column.with_seen_missing() if index in seen and not is_filled else column)
    return noted


def none_or_nan_error(name: str) -> SourceError:
    return SourceError(
        f"SimpleImputer fills NaN in {brief(name)} but not None, and the model does not record "
        "which of them its training rows had. Pass those rows as a pandas frame or an array with "
        "data= (a file given to --data cannot tell), or write every missing value as NaN and refit."
    )


def common_dtype(columns: Sequence[Column]) -> str | None:
    """The type of an array that holds all the columns; None if that is unknown."""
    import numpy as np

    known = {column.dtype for column in columns if column.dtype is not None}
    if not known:
        return None
    # Beside float32, a type that it cannot hold decides the matter whatever the unknown ones are.
    if any(column.dtype is None for column in columns):
        return None if np.result_type("float32", *known) == "float32" else "float64"
    return str(np.result_type(*known).name)


def _grouped(masks: Iterable[tuple[Cell, int]]) -> dict[Cell, int]:
    groups: dict[Cell, int] = defaultdict(int)
    for cell, mask in masks:
        if cell is not REFUSED and mask:
            groups[cell] |= mask
    return dict(groups)


def _changed(cell: Cell, change: Callable[[Cell], Cell]) -> Cell:
    return cell if cell is REFUSED else change(cell)


def _encoding(codes: Mapping[Any, Cell], missing_cell: Cell, other: Cell) -> Callable[[Cell], Cell]:
    return lambda cell: missing_cell if cell is None else codes.get(cell, other)


def _computing(steps: tuple[ArithmeticStep, ...]) -> Callable[[Cell], Cell]:
    return lambda cell: None if cell is None else apply(steps, float(cell))


def _filling(first: Any, last: Any, filling: Cell) -> Callable[[Cell], Cell]:
    def fill(cell: Cell) -> Cell:
        is_comparable = cell is not None and isinstance(cell, str) == isinstance(first, str)
        return filling if is_comparable and first <= cell <= last else cell

    return fill


def _is_missing(cell: Cell) -> float:
    return float(cell is None)
