"""A source's tests on its own columns -> conditions on the user's features."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeAlias

from treespec.errors import brief
from treespec.importers.arithmetic import cut_before
from treespec.importers.columns import REFUSED, Categories, Cell, Column, Hole, Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import PASS_DATA, NeedsProbing, SourceError
from treespec.model import Condition, Feature, Interval, Membership, Tree, Value
from treespec.model.conditions import interval, only_missing
from treespec.model.floats import INF, above, below, cut_at, to_float32
from treespec.model.reshape import Expand, Expansion, Handle, reshape

# Conditions, each with the position of the source's child that it leads to.
SourceBranches: TypeAlias = list[tuple[Condition, int]]
LEFT, RIGHT = 0, 1

_MOST_COPIES = 64
_NODES_ALWAYS_ALLOWED = 1 << 18


class Builder:
    """Declares the features behind an estimator's inputs, and translates its tests."""

    def __init__(
        self, inputs: Inputs, always_read: Container[str] = (), ordered: Iterable[str] = ()
    ) -> None:
        """
        Args:
            always_read: Features that the source reads for every row, whatever its path. The
                values that it refuses in them become the feature's ``range`` or ``listed_only``,
                and need no branch at each split.
            ordered: Categories whose values are in rising order.
        """
        uses: dict[str, list[Column]] = defaultdict(list)
        for column in (*inputs.columns, *inputs.idle):
            uses[column.name].append(column)
        # An array's columns go by position, so even those that are dropped must be declared.
        self.features = {
            name: (_guarded_feature if name in always_read else _feature)(name, uses[name])
            for name in inputs.names
            if uses[name] or not inputs.by_name
        }
        for name in ordered:
            self.features[name] = replace(self.features[name], ordered=True)
        self.columns = [_for_feature(self.features[c.name], c) for c in inputs.columns]
        self._known: dict[tuple[int, float, bool, int, int | None], SourceBranches] = {}

    def cut(
        self,
        index: int,
        threshold: float,
        inclusive: bool,
        missing: int,
        refused: int | None = None,
    ) -> SourceBranches:
        """LEFT where column ``index`` is below the threshold (or on it, if ``inclusive``), RIGHT
        where it is above, and ``missing`` where it is missing. Inputs that the source refuses go
        to ``refused``, or have no branch."""
        key = (index, threshold, inclusive, missing, refused)
        if (branches := self._known.get(key)) is None:
            column = self.columns[index]
            cut = cut_at(threshold, inclusive, column.float32)

            def side_of(cell: Cell) -> int:
                return missing if cell is None else LEFT if cell <= cut else RIGHT

            if isinstance(column, Categories):
                branches = self.by_cell(index, side_of, refused)
            else:
                feature, raw_cut = self.features[column.name], cut_before(column.steps, cut)
                branches = _number_branches(feature, column, raw_cut, side_of, refused)
            self._known[key] = branches
        return branches

    def among(self, index: int, cells: Container[Cell], side: int, missing: int) -> SourceBranches:
        """``side`` where column ``index`` holds one of ``cells``, the opposite side where it holds
        another, and ``missing`` where it is missing."""
        column = self.columns[index]
        feature = self.features[column.name]

        def side_of(cell: Cell) -> int:
            return missing if cell is None else side if cell in cells else RIGHT - side

        if isinstance(column, Categories):
            return self.by_cell(index, side_of)
        if not column.is_constant:
            raise SourceError(f"{brief(column.name)} is a number, but is split as a category.")
        cut = INF if side_of(column.present) == LEFT else math.nan
        return _number_branches(feature, column, cut, side_of)

    def by_cell(
        self, index: int, side_of: Callable[[Cell], int], refused: int | None = None
    ) -> SourceBranches:
        """Any test of the category column ``index``: each cell goes to its ``side_of``."""
        column = self.columns[index]
        assert isinstance(column, Categories)
        feature = self.features[column.name]
        masks: dict[int, int] = defaultdict(int)
        for cell, mask in column.groups.items():
            masks[side_of(cell)] |= mask
        if refused is not None and (mask := _refused_mask(feature, column)):
            masks[refused] |= mask
        unlisted = 1 << len(feature.values)
        missing = unlisted << 1
        if feature.listed_only:
            # No unlisted value gets this far. With missing values, they need no branch.
            masks = {side: m | unlisted if m & missing else m for side, m in masks.items()}
        listed = feature.all_values_mask
        return [
            (Membership(feature, mask & listed, bool(mask & unlisted), bool(mask & missing)), side)
            for side, mask in masks.items()
        ]

    def refuses_some(self, index: int) -> bool:
        """Whether a test of column ``index`` can meet an input that the source refuses."""
        column = self.columns[index]
        if isinstance(column, Categories):
            return bool(_refused_mask(self.features[column.name], column))
        return column.missing_cell is REFUSED or any(hole.cell is REFUSED for hole in column.holes)


def build_tree(
    root: Handle, expand: Expand[Handle], size: int, output: Value | None = None
) -> Tree:
    """Reshape a source's tree of ``size`` nodes, unless copies of its subtrees get out of hand."""
    allowance = max(_NODES_ALWAYS_ALLOWED, _MOST_COPIES * size)
    n_expanded = 0

    def counted(handle: Handle) -> Expansion[Handle]:
        nonlocal n_expanded
        n_expanded += 1
        if n_expanded > allowance:
            raise SourceError(
                f"a tree of {size} nodes unfolds to more than {allowance}: its tests share "
                "subtrees, as surrogate splits do, or lead in a circle. Export the model without "
                "surrogates, or with shallower trees."
            )
        return expand(handle)

    return reshape(root, counted, output)


def _feature(name: str, uses: Sequence[Column]) -> Feature:
    """The feature for a raw column, given all the columns that are made from it."""
    seen_missing = any(column.seen_missing for column in uses)
    numbers = [column for column in uses if isinstance(column, Numbers)]
    if categories := [column for column in uses if isinstance(column, Categories)]:
        values = categories[0].values
        is_shared = all(other.values is values or other.values == values for other in categories)
        if not is_shared or not all(column.is_constant for column in numbers):
            raise NeedsProbing(
                f"{brief(name)} is read both as a category and in another way. Give the model a "
                f"copy of the column under another name, unless it is a pipeline. {PASS_DATA}"
            )
        # A column that was empty in training has no values, so no split can test it.
        return Feature(name, "category" if values else "number", values, seen_missing)
    is_float32 = all(c.is_constant or c.starts_by_rounding for c in numbers) and bool(numbers)
    feature = Feature(name, "float32" if is_float32 else "number", seen_missing=seen_missing)
    spans = {_span_like_missing(column) for column in numbers}
    if len(spans) == 1 and (span := spans.pop()) is not None:
        if is_float32:
            ends = (_float32_name(span[0]), _float32_name(span[1]))
            rounding = replace(feature, seen_missing=True, missing_range=ends)
            if rounding.missing_span == span:
                return rounding
        return Feature(name, seen_missing=True, missing_range=span)
    holes = (hole for column in numbers for hole in _number_holes(column))
    return feature if all(map(_is_float32_span, holes)) else replace(feature, type="number")


def _guarded_feature(name: str, uses: Sequence[Column]) -> Feature:
    """The feature, with the guard that refuses what all of its columns do, if there is one."""
    feature = _feature(name, uses)
    if feature.is_category:
        is_closed = feature.has_unlisted and all(column.refuses_unlisted for column in uses)
        return replace(feature, listed_only=is_closed)
    numbers = [column for column in uses if isinstance(column, Numbers)]
    spans = set(map(_accepted_span, numbers))
    if len(spans) != 1 or (span := spans.pop()) == (-INF, INF) or feature.missing_range:
        return feature
    inner = _feature(name, [_within(span, column) for column in numbers])
    ends = (_float32_name(span[0]), _float32_name(span[1])) if inner.is_float32 else span
    if inner.missing_range or not ends[0] <= ends[1]:
        return feature
    guarded = replace(inner, range=ends)
    return guarded if guarded.range_span == span else replace(inner, type="number", range=span)


def _accepted_span(column: Numbers) -> tuple[float, float]:
    """The first and last raw number between the refused ones at either end."""
    first, last = -INF, INF
    for hole in _number_holes(column):
        if hole.cell is REFUSED and hole.first == -INF:
            first = above(hole.last)
        if hole.cell is REFUSED and hole.last == INF:
            last = below(hole.first)
    return first, last


def _within(span: tuple[float, float], column: Numbers) -> Numbers:
    holes = (h for h in _number_holes(column) if h.first <= span[1] and span[0] <= h.last)
    return replace(column, holes=tuple(holes))


def _is_float32_span(hole: Hole) -> bool:
    """Whether a hole takes all of the numbers that round to the float32s in it."""
    cuts = [hole.last] if hole.first == -INF else [below(hole.first), hole.last]
    return all(cut_at(to_float32(cut), True, float32=True) == cut for cut in cuts)


def _float32_name(number: float) -> float:
    """The shortest decimal that rounds to the same float32."""
    import numpy as np

    return float(str(np.float32(number)))


def _number_holes(column: Numbers) -> list[Hole]:
    return [hole for hole in column.holes if not isinstance(hole.first, str)]


def _span_like_missing(column: Numbers) -> tuple[float, float] | None:
    """The raw numbers that this column treats as missing values, if they are its one hole."""
    holes = _number_holes(column)
    return holes[0][:2] if len(holes) == 1 and holes[0].cell == column.missing_cell else None


def _for_feature(feature: Feature, column: Column) -> Column:
    """The column without the holes that its feature deals with, or as a category if that is one."""
    if isinstance(column, Categories):
        return column
    if feature.is_category:
        return column.over(feature.values)
    if feature.missing_range:
        return replace(column, holes=())
    return _within(feature.range_span or (-INF, INF), column)


def _refused_mask(feature: Feature, column: Categories) -> int:
    """The inputs that reach a test of this column and are refused, as bits of its ``groups``."""
    unlisted = 1 << len(feature.values)
    inputs = feature.all_values_mask | unlisted << 1
    if not feature.listed_only:
        inputs |= unlisted
    return inputs & ~column.accepted


def _number_branches(
    feature: Feature,
    column: Numbers,
    cut: float,
    side_of: Callable[[Cell], int],
    refused: int | None = None,
) -> SourceBranches:
    """LEFT for raw numbers up to ``cut``, and RIGHT above it. Missing values and those in a hole
    go to the ``side_of`` their cell."""
    missing_side = refused if column.missing_cell is REFUSED else side_of(column.missing_cell)
    if not column.holes and -INF <= cut < INF and missing_side in (LEFT, RIGHT, None):
        return [
            (Interval(feature, -INF, cut, missing_side == LEFT), LEFT),
            (Interval(feature, above(cut), INF, missing_side == RIGHT), RIGHT),
        ]
    low = interval(feature, -INF, cut)
    pieces = [(low, LEFT), *((high, RIGHT) for high in low.complement())]
    for first, last, cell in column.holes:
        hole = Interval(feature, first, last)
        pieces = [(rest.intersect(p), side) for p, side in pieces for rest in hole.complement()]
        pieces = [piece for piece in pieces if piece[0].takes_values]
        pieces.append((hole, refused if cell is REFUSED and refused is not None else side_of(cell)))
    pieces = sorted((p for p in pieces if p[0].takes_values), key=lambda piece: piece[0].first)
    return covering_numbers(pieces, missing_side)


def covering_numbers(
    pieces: Sequence[tuple[Interval, int]], missing_side: int | None
) -> SourceBranches:
    """Branches from rising intervals that cover every number, each with its side. Neighbours on one
    side are joined. Missing values go to ``missing_side``, or have no branch if that is None."""
    feature = pieces[0][0].feature
    branches: SourceBranches = []
    for side, neighbours in groupby(pieces, key=lambda piece: piece[1]):
        run = [piece for piece, _ in neighbours]
        branches.append((Interval(feature, run[0].first, run[-1].last), side))
    for position, (condition, side) in enumerate(branches):
        if side == missing_side:
            branches[position] = (condition.with_missing(), side)
            return branches
    if missing_side is not None:
        branches.append((only_missing(feature), missing_side))
    return branches
