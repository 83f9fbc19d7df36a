"""A source's tests on its own columns -> conditions on the user's features."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import groupby
from typing import TypeAlias

from treespec.errors import brief
from treespec.importers.arithmetic import cut_before
from treespec.importers.columns import REFUSED, Categories, Cell, Column, Hole, Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import SourceError
from treespec.model import Condition, Feature, Interval, Membership, Tree, Value
from treespec.model.conditions import interval, only_missing
from treespec.model.floats import INF, above, cut_at
from treespec.model.reshape import Expand, Expansion, Handle, reshape

# Conditions, each with the position of the source's child that it leads to.
Ways: TypeAlias = list[tuple[Condition, int]]
LEFT, RIGHT = 0, 1

_MOST_COPIES = 64
_NODES_ALWAYS_ALLOWED = 1 << 18


class Builder:
    """Declares the features behind an estimator's inputs, and translates its tests."""

    def __init__(self, inputs: Inputs) -> None:
        uses: dict[str, list[Column]] = defaultdict(list)
        for column in (*inputs.columns, *inputs.idle):
            uses[column.name].append(column)
        # An array's columns go by position, so even those that are dropped must be declared.
        self.features = {
            name: _feature(name, uses[name])
            for name in inputs.names
            if uses[name] or not inputs.by_name
        }
        self._columns = [_fitted_to(self.features[c.name], c) for c in inputs.columns]
        self._known: dict[tuple[int, float, bool, int], Ways] = {}

    def cut(self, index: int, threshold: float, inclusive: bool, missing: int) -> Ways:
        """LEFT where column ``index`` is below the threshold (or on it, if ``inclusive``), RIGHT
        where it is above, and ``missing`` where it is missing."""
        key = (index, threshold, inclusive, missing)
        if (ways := self._known.get(key)) is None:
            column = self._columns[index]
            cut = cut_at(threshold, inclusive, column.float32)

            def side_of(cell: Cell) -> int:
                return missing if cell is None else LEFT if cell <= cut else RIGHT

            feature = self.features[column.name]
            if isinstance(column, Categories):
                ways = _category_ways(feature, column, side_of)
            else:
                ways = _number_ways(feature, column, cut_before(column.steps, cut), side_of)
            self._known[key] = ways
        return ways

    def among(self, index: int, cells: Container[Cell], side: int, missing: int) -> Ways:
        """``side`` where column ``index`` holds one of ``cells``, the opposite side where it holds
        another, and ``missing`` where it is missing."""
        column = self._columns[index]
        feature = self.features[column.name]

        def side_of(cell: Cell) -> int:
            return missing if cell is None else side if cell in cells else RIGHT - side

        if isinstance(column, Categories):
            return _category_ways(feature, column, side_of)
        if not column.is_constant:
            raise SourceError(f"{brief(column.name)} is a number, but is split as a category.")
        cut = INF if side_of(column.present) == LEFT else math.nan
        return _number_ways(feature, column, cut, side_of)


def build_tree(
    root: Handle, expand: Expand[Handle], size: int, output: Value | None = None
) -> Tree:
    """Reshape a source's tree of ``size`` nodes, unless copies of its subtrees get out of hand."""
    allowance = max(_NODES_ALWAYS_ALLOWED, _MOST_COPIES * size)
    steps = iter(range(allowance))

    def counted(handle: Handle) -> Expansion[Handle]:
        if next(steps, None) is None:
            raise SourceError(
                f"a tree of {size} nodes unfolds to more than {allowance}: its tests share "
                "subtrees, as surrogate splits do, or lead in a circle. Export the model without "
                "surrogates, or with shallower trees."
            )
        return expand(handle)

    return reshape(root, counted, output)


def _feature(name: str, uses: Sequence[Column]) -> Feature:
    seen_missing = any(column.seen_missing for column in uses)
    numbers = [column for column in uses if isinstance(column, Numbers)]
    if categories := [column for column in uses if isinstance(column, Categories)]:
        values = categories[0].values
        is_shared = all(other.values is values or other.values == values for other in categories)
        if not is_shared or not all(column.is_constant for column in numbers):
            raise SourceError(
                f"{brief(name)} is read both as a category and in another way, which one feature "
                "cannot express. Give the model a copy of the column under another name."
            )
        # A column that was empty in training has no values, so no split can test it.
        return Feature(name, "category" if values else "number", values, seen_missing)
    is_plain = all(c.is_constant or c.starts_by_rounding for c in numbers) and bool(numbers)
    feature = Feature(name, "float32" if is_plain else "number", seen_missing=seen_missing)
    spans = {_span_like_gap(column) for column in numbers}
    if len(spans) == 1 and (span := spans.pop()) is not None:
        if is_plain:
            ends = (_float32_name(span[0]), _float32_name(span[1]))
            rounding = replace(feature, seen_missing=True, missing_range=ends)
            if rounding.missing_span == span:
                return rounding
        return Feature(name, seen_missing=True, missing_range=span)
    return replace(feature, type="number") if any(map(_number_holes, numbers)) else feature


def _float32_name(number: float) -> float:
    import numpy as np

    return float(str(np.float32(number)))


def _number_holes(column: Numbers) -> list[Hole]:
    return [hole for hole in column.holes if not isinstance(hole.first, str)]


def _span_like_gap(column: Numbers) -> tuple[float, float] | None:
    """The raw numbers that this column treats just as it does a gap, if they are its one hole."""
    holes = _number_holes(column)
    return holes[0][:2] if len(holes) == 1 and holes[0][2] == column.gap else None


def _fitted_to(feature: Feature, column: Column) -> Column:
    if isinstance(column, Categories):
        return column
    if feature.is_category:
        return column.over(feature.values)
    return replace(column, holes=() if feature.missing_range else tuple(_number_holes(column)))


def _category_ways(feature: Feature, column: Categories, side_of: Callable[[Cell], int]) -> Ways:
    masks: dict[int, int] = defaultdict(int)
    for cell, mask in column.groups.items():
        masks[side_of(cell)] |= mask
    listed, bit = feature.all_values_mask, len(feature.values)
    return [
        (Membership(feature, mask & listed, bool(mask >> bit & 1), bool(mask >> bit + 1)), side)
        for side, mask in masks.items()
    ]


def _number_ways(
    feature: Feature, column: Numbers, cut: float, side_of: Callable[[Cell], int]
) -> Ways:
    gap_side = None if column.gap is REFUSED else side_of(column.gap)
    if not column.holes and -INF <= cut < INF and gap_side in (LEFT, RIGHT, None):
        return [
            (Interval(feature, -INF, cut, gap_side == LEFT), LEFT),
            (Interval(feature, above(cut), INF, gap_side == RIGHT), RIGHT),
        ]
    low = interval(feature, -INF, cut)
    pieces = [(low, LEFT), *((high, RIGHT) for high in low.complement())]
    for first, last, cell in column.holes:
        hole = Interval(feature, first, last)
        pieces = [(rest.intersect(p), side) for p, side in pieces for rest in hole.complement()]
        pieces.append((hole, side_of(cell)))
    pieces = sorted((way for way in pieces if way[0].takes_values), key=lambda way: way[0].first)
    ways: Ways = []
    for side, neighbours in groupby(pieces, key=lambda way: way[1]):
        run = [piece for piece, _ in neighbours]
        ways.append((Interval(feature, run[0].first, run[-1].last), side))
    for position, (condition, side) in enumerate(ways):
        if side == gap_side:
            ways[position] = (condition.with_missing(), side)
            return ways
    return ways if gap_side is None else [*ways, (only_missing(feature), gap_side)]
