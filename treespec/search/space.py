"""The rows of a question, cut into cells that no tree or condition tells apart."""

import math
from collections import defaultdict
from collections.abc import Iterable, Reversible, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Feature, Interval, Membership, Region
from treespec.model.arrays import Branches, Floats, Ints, Mask
from treespec.model.conditions import is_missing, only_missing
from treespec.model.float_arrays import above, below
from treespec.prediction.cases import example_value
from treespec.prediction.routing import passing
from treespec.search.kernel.state import BITS, BITS_PER_COLUMN, HIGH, LOW

# Shape (..., 3): a run of cells from LOW to HIGH, and BITS for cells that have no order.
Limits: TypeAlias = NDArray[np.int32]
# Shape (columns, 3): the cells that each variable may take.
Box: TypeAlias = Limits
# Shape (variables,): one cell of each variable.
Point: TypeAlias = Ints

NO_CELLS = (0, -1, 0)


class Variable:
    """One feature's cells. The last is for a missing value.

    A number's other cells are intervals, in rising order. A category's are its values, and then one
    for all unlisted values. A set of cells is stored in ``n_columns`` rows of ``Limits``. If the
    variable ``is_ordered``, that is a run, and one bit for missing. Otherwise it is a bit for each.

    Args:
        starts: For a number, where its cells start, from minus infinity up.
        column: Its first column in a ``Box``.
    """

    def __init__(self, feature: Feature, starts: Floats, is_ordered: bool, column: int) -> None:
        self.feature, self.is_ordered, self.column = feature, is_ordered, column
        self.starts = starts
        self.firsts, self.lasts = starts, np.append(below(starts[1:]), np.inf)
        if span := feature.missing_span:
            is_number = (self.lasts < span[0]) | (self.firsts > span[1])
            self.firsts, self.lasts = self.firsts[is_number], self.lasts[is_number]
        n_values = len(feature.values) + feature.has_unlisted
        self.missing_cell = n_values if feature.is_category else len(self.firsts)
        self.n_cells = self.missing_cell + 1
        self.n_columns = 1 if is_ordered else -(-self.n_cells // BITS_PER_COLUMN)
        self.columns = slice(column, column + self.n_columns)
        self._inputs: dict[Feature, NDArray[Any]] = {}

    @cached_property
    def whole(self) -> Limits:
        """Shape (n_columns, 3): all the cells."""
        if self.is_ordered:
            return np.array([[0, self.missing_cell - 1, 1]], np.int32)
        return self.limits_of_sets(np.ones((1, self.n_cells), bool)).reshape(-1, 3)

    def cut_by(self, interval: Interval) -> "Variable":
        """The variable with cells that the interval takes whole, or not at all."""
        if not interval.takes_values:
            return self
        cuts = [interval.first]
        if interval.last < math.inf:
            cuts.append(math.nextafter(interval.last, math.inf))
        if self.starts.take(self.starts.searchsorted(cuts), mode="clip").tolist() == cuts:
            return self
        return Variable(self.feature, np.union1d(self.starts, cuts), self.is_ordered, self.column)

    def condition(self, cell: int) -> Condition:
        """The inputs of one cell."""
        feature = self.feature
        if cell == self.missing_cell:
            return only_missing(feature)
        if not feature.is_category:
            return Interval(feature, float(self.firsts[cell]), float(self.lasts[cell]))
        is_listed = cell < len(feature.values)
        return Membership(feature, is_listed << cell, unlisted=not is_listed)

    def cells_of(self, column: NDArray[Any]) -> Ints:
        """The cell of each value in a table's column, as ``read_column`` gives it."""
        if self.feature.is_category:
            return np.where(column < 0, self.missing_cell, column)
        cells = self.firsts.searchsorted(column.astype(np.float64), "right") - 1
        return np.where(passing(only_missing(self.feature), column), self.missing_cell, cells)

    def cells_in(self, limits: Limits) -> Ints:
        """The cells that its own columns of a box allow, in rising order."""
        if self.is_ordered:
            low, high, takes_missing = limits[0].tolist()
            return np.append(np.arange(low, high + 1), np.full(takes_missing, self.missing_cell))
        return np.flatnonzero(limits[:, BITS, None] >> np.arange(BITS_PER_COLUMN) & 1)

    def limits_of_cells(self, cells: Ints) -> Limits:
        """Shape (cells, n_columns, 3): each cell by itself."""
        limits = np.full((len(cells), self.n_columns, 3), NO_CELLS, np.int32)
        if self.is_ordered:
            is_number = cells != self.missing_cell
            limits[is_number, 0, LOW] = limits[is_number, 0, HIGH] = cells[is_number]
            limits[:, 0, BITS] = ~is_number
        else:
            column, bit = np.divmod(cells, BITS_PER_COLUMN)
            limits[np.arange(len(cells)), column, BITS] = 1 << bit
        return limits

    def limits_of_sets(self, is_taken: Mask) -> Limits:
        """Shape (sets, cells) -> (sets, n_columns, 3), for a variable without order."""
        bits = np.zeros((len(is_taken), self.n_columns * BITS_PER_COLUMN), bool)
        bits[:, : self.n_cells] = is_taken
        limits = np.full((len(is_taken), self.n_columns, 3), NO_CELLS, np.int32)
        by_column = bits.reshape(len(is_taken), self.n_columns, BITS_PER_COLUMN)
        words = np.packbits(by_column, axis=2, bitorder="little")
        limits[:, :, BITS] = words.view("<i4")[:, :, 0]
        return limits

    def limits_of(self, branches: Branches) -> Limits:
        """Shape (branches, n_columns, 3), for branches that are all on one model's feature."""
        if self.is_ordered:
            low = self.firsts.searchsorted(branches.first)
            high = self.lasts.searchsorted(branches.last, "right") - 1
            limits = np.stack([low, high, branches.takes_missing], axis=1).astype(np.int32)
            return tidied(limits)[:, None]
        conditions, choices = branches.distinct()
        return self.limits_of_sets(np.array([*map(self.is_taken_by, conditions)]))[choices]

    def limits_of_condition(self, condition: Condition) -> Limits:
        """Shape (n_columns, 3)."""
        if not (self.is_ordered and isinstance(condition, Interval)):
            return self.limits_of_sets(self.is_taken_by(condition)[None]).reshape(-1, 3)
        low = self.firsts.searchsorted(condition.first)
        high = self.lasts.searchsorted(condition.last, "right") - 1
        run = (low, high) if low <= high else NO_CELLS[:2]
        return np.array([[*run, condition.missing]], np.int32)

    def is_taken_by(self, condition: Condition) -> Mask:
        """Shape (cells,). The condition's model may declare the feature in another way."""
        own = condition.feature
        if own not in self._inputs:
            self._inputs[own] = self._one_input_of_each_cell(own)
        return passing(condition, self._inputs[own])

    def _one_input_of_each_cell(self, own: Feature) -> NDArray[Any]:
        if not (own.is_category or self.feature.is_category):
            return np.append(self.firsts, np.nan)
        values = (example_value(self.condition(cell)) for cell in range(self.n_cells))
        unlisted = len(own.values)
        return np.array([-1 if is_missing(own, v) else own.codes.get(v, unlisted) for v in values])  # type: ignore[arg-type]


class Space:
    """A variable for each feature, with their columns side by side."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.n_columns = _next_column(variables)
        self.positions = {v.feature.name: position for position, v in enumerate(variables)}
        self.first_columns = np.array([*(v.column for v in variables), self.n_columns])
        self.variable_of_column = np.repeat(np.arange(len(variables)), np.diff(self.first_columns))
        self.whole: Box = np.concatenate(
            [np.empty((0, 3), np.int32), *(v.whole for v in variables)]
        )

    @classmethod
    def of(cls, features: Iterable[Feature], branches: Sequence[Branches]) -> "Space":
        """The cells that some models' branches tell apart. ``features`` must be able to say all
        that those say, as the shared features of two models can."""
        ends: dict[str, list[Floats]] = defaultdict(list)
        declared: dict[str, list[Feature]] = defaultdict(list)
        for some in branches:
            for own, positions in zip(some.features, by_feature(some), strict=True):
                declared[own.name].append(own)
                if not own.is_category:
                    ends[own.name].append(np.stack([some.first[positions], some.last[positions]]))
        variables: list[Variable] = []
        for feature in features:
            owns = [feature, *declared[feature.name]]
            variables.append(_variable(owns, ends[feature.name], _next_column(variables)))
        return cls(variables)

    def refined(
        self,
        features: Iterable[Feature],
        conditions: Iterable[Condition],
        twin: tuple[str, Feature] | None = None,
    ) -> "Space":
        """One model's space with what a question adds. Its own variables keep their columns.

        Args:
            twin: A feature's name, and a last variable that is to have the same cells. It holds
                that feature's value in the second row of a pair.
        """
        variables = {variable.feature.name: variable for variable in self.variables}
        for feature in features:
            if feature.name not in variables:
                variables[feature.name] = _variable([feature], [], _next_column(variables.values()))
        for condition in conditions:
            if isinstance(condition, Interval):
                name = condition.feature.name
                variables[name] = variables[name].cut_by(condition)
        if twin:
            original, column = variables[twin[0]], _next_column(variables.values())
            variables[twin[1].name] = Variable(
                twin[1], original.starts, original.is_ordered, column
            )
        listed = [*variables.values()]
        return self if listed == self.variables else Space(listed)

    def __getitem__(self, name: str) -> Variable:
        return self.variables[self.positions[name]]

    def box_of(self, region: Iterable[Condition]) -> Box:
        """The cells of a region whose conditions the space was made with."""
        box = self.whole.copy()
        for condition in region:
            variable = self[condition.feature.name]
            box[variable.columns] = variable.limits_of_condition(condition)
        return box

    def box_at(self, point: Point) -> Box:
        """The box of one point."""
        box = np.full_like(self.whole, NO_CELLS)
        for variable, cell in zip(self.variables, point.tolist(), strict=True):
            if not variable.is_ordered:
                offset, bit = divmod(cell, BITS_PER_COLUMN)
                box[variable.column + offset, BITS] = 1 << bit
            elif cell == variable.missing_cell:
                box[variable.column, BITS] = 1
            else:
                box[variable.column] = cell, cell, 0
        return box

    def first_point(self, box: Box) -> Point:
        """Each variable's lowest cell in a box that is not empty."""
        limits, point = box.tolist(), []
        for variable in self.variables:
            if variable.is_ordered:
                low, high, _ = limits[variable.column]
                point.append(low if low <= high else variable.missing_cell)
            else:
                point.append(variable.cells_in(box[variable.columns])[0])
        return np.array(point, np.int64)

    def is_empty(self, box: Box) -> bool:
        return len(set(self.variable_of_column[has_cells(box)].tolist())) < len(self.variables)

    def region_around(self, point: Point, box: Box) -> Region:
        """A region within the box that holds the point: the whole box, wherever a condition can
        say that."""
        conditions: list[Condition] = []
        for variable, cell in zip(self.variables, point.tolist(), strict=True):
            condition = variable.condition(cell)
            if variable.feature.is_category:
                for other in variable.cells_in(box[variable.columns]).tolist():
                    condition = condition.join(variable.condition(other)) or condition
            elif variable.is_ordered and box[variable.column, HIGH] >= 0:
                low, high, takes_missing = box[variable.column].tolist()
                ends = float(variable.firsts[low]), float(variable.lasts[high])
                condition = Interval(variable.feature, *ends, bool(takes_missing))
            conditions.append(condition)
        return Region(conditions)

    def outside(self, box: Box, inner: Box) -> list[Box]:
        """Disjoint boxes that hold all of ``box`` but ``inner``, which lies within it."""
        pieces, rest = [], box.copy()
        for variable in self.variables:
            own = variable.columns
            no_run = np.full_like(rest[own], NO_CELLS)
            no_run[:, BITS] = rest[own, BITS] & ~inner[own, BITS]
            parts = [no_run]
            if variable.is_ordered:
                low, high, _ = rest[variable.column].tolist()
                inner_low, inner_high, _ = inner[variable.column].tolist()
                runs = [[low, inner_low - 1, 0]], [[max(low, inner_high + 1), high, 0]]
                parts += [tidied(np.array(run, np.int32)) for run in runs]
            for part in parts:
                if has_cells(part).any():
                    pieces.append(rest.copy())
                    pieces[-1][own] = part
            rest[own] = inner[own]
        return pieces


def by_feature(branches: Branches) -> list[Ints]:
    """For each of the branches' features, the positions of those that test it."""
    small = np.int16 if len(branches.features) < 2**15 else np.int32  # Which sorts by radix.
    order = np.argsort(branches.feature.astype(small), kind="stable")
    starts = branches.feature[order].searchsorted(np.arange(len(branches.features)))
    return [*np.split(order, starts)[1:]]


def has_cells(limits: Limits) -> Mask:
    return np.asarray((limits[..., LOW] <= limits[..., HIGH]) | (limits[..., BITS] != 0))


def tidied(limits: Limits) -> Limits:
    """Give each empty run, in place, the one form that the kernel expects."""
    has_run = limits[..., LOW] <= limits[..., HIGH]
    limits[..., LOW] *= has_run
    limits[..., HIGH] = np.where(has_run, limits[..., HIGH], NO_CELLS[HIGH])
    return limits


def intersection(one: Limits, other: Limits) -> Limits:
    shared = np.minimum(one, other)
    np.maximum(one[..., LOW], other[..., LOW], out=shared[..., LOW])
    np.bitwise_and(one[..., BITS], other[..., BITS], out=shared[..., BITS])
    return tidied(shared)


def hull(limits: Limits, starts: Ints) -> Limits:
    """The smallest limits round each group along the first axis. Groups begin at ``starts``."""
    lows = np.where(limits[..., HIGH] < 0, np.iinfo(np.int32).max, limits[..., LOW])
    fields = [
        np.minimum.reduceat(lows, starts),
        np.maximum.reduceat(limits[..., HIGH], starts),
        np.bitwise_or.reduceat(limits[..., BITS], starts),
    ]
    return tidied(np.stack(fields, axis=-1).astype(np.int32, copy=False))


def _variable(declared: list[Feature], ends: list[Floats], column: int) -> Variable:
    """For the first of ``declared``. The others are the same feature as each model has it."""
    feature = declared[0]
    # Otherwise some condition takes a set of cells that is not one run.
    is_ordered = all(
        not own.is_category and own.missing_span == feature.missing_span for own in declared
    )
    starts = _cell_starts([] if feature.is_category else declared, ends)
    return Variable(feature, starts, is_ordered, column)


def _next_column(variables: Reversible[Variable]) -> int:
    return next((variable.columns.stop for variable in reversed(variables)), 0)


def _cell_starts(declared: list[Feature], ends: list[Floats]) -> Floats:
    """``ends`` are arrays of shape (2, intervals): their first and their last numbers."""
    spans = [own.missing_span for own in declared if own.missing_span]
    spans += [(float(value), float(value)) for own in declared for value in own.values]
    first, last = np.concatenate([np.reshape([(-np.inf, np.inf), *spans], (-1, 2)).T, *ends], 1)
    first, last = first[first <= last], last[first <= last]
    return np.unique(np.append(first, above(np.unique(last[last < np.inf]))))
