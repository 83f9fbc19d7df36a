"""An estimator's own model -> the same model on the user's raw columns."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treespec.importers.builder import Builder, SourceBranches, build_tree, covering_numbers
from treespec.importers.columns import REFUSED, Categories, Column, Hole, Numbers
from treespec.importers.context import Inputs
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.scikit_learn.probing.copies import divide_leaf_weights, marked
from treespec.importers.sources.scikit_learn.probing.functions import Lookup, Pieces, RawFunction
from treespec.importers.sources.scikit_learn.probing.prober import (
    MISSING_BUCKET,
    REFUSED_BUCKET,
    TestedColumn,
)
from treespec.model import Condition, Feature, Interval, Leaf, Model, NoPrediction, Split, Tree
from treespec.model.features import plain_values
from treespec.model.float_arrays import cuts_at
from treespec.model.floats import INF, above, below

_NO_CHILD = -1
_FLOAT32_SPACING = 2.0**-22


def _raw_columns(folded: Sequence[RawFunction], seen_missing: Collection[str]) -> list[Column]:
    """For each tested column, a column from which ``Builder`` declares the raw feature. Its cells
    are buckets, for a category."""
    by_name: dict[str, list[Any]] = defaultdict(list)
    for name, function in folded:
        by_name[name].append(function)
    numbers = {
        name: _numbers(name, functions)
        for name, functions in by_name.items()
        if isinstance(functions[0], Pieces)
    }
    values = {
        name: plain_values(functions[0].values, f"the categories of {name!r}")
        for name, functions in by_name.items()
        if name not in numbers
    }
    found: list[Column] = []
    for name, function in folded:
        if isinstance(function, Lookup):
            groups: dict[int, int] = defaultdict(int)
            for bit, bucket in enumerate(function.buckets):
                if bucket != REFUSED_BUCKET:
                    groups[bucket] |= 1 << bit
            found.append(Categories(name, values=values[name], groups=dict(groups)))
        else:
            found.append(numbers[name])
    return [replace(column, seen_missing=column.name in seen_missing) for column in found]


def _numbers(name: str, functions: Sequence[Pieces]) -> Numbers:
    edges = np.concatenate([function.edges for function in functions])
    with np.errstate(over="ignore"):
        nearest = edges.astype(np.float32).astype(float)
    is_float32 = bool((cuts_at(nearest, True, np.ones(len(edges), bool)) == edges).all())
    first = functions[0]
    if (span := _span_like_missing(functions)) is not None:
        return Numbers(name, is_float32, holes=(Hole(*span, None),))
    ends = {end for end in (0, len(first.edges)) if first.buckets[end] == REFUSED_BUCKET}
    holes = tuple(Hole(*first.span(end), REFUSED) for end in ends)
    missing_cell = REFUSED if first.missing == REFUSED_BUCKET else None
    return Numbers(name, is_float32, holes=holes, missing_cell=missing_cell)


def _span_like_missing(functions: Sequence[Pieces]) -> tuple[float, float] | None:
    """Raw numbers that the steps turn into missing values, as a logarithm does those below zero.

    As the feature's ``missing_range``, they need no branch at each split. If an imputer has then
    filled them, they show as one number, or a range up to infinity, whose bucket is out of order.
    """
    for function in functions:
        pieces = np.flatnonzero(function.buckets == function.missing).tolist()
        is_out_of_order = len(pieces) > 1 and len(set(function.buckets.tolist())) > 2
        if function.missing == REFUSED_BUCKET or not (
            function.missing == MISSING_BUCKET or is_out_of_order
        ):
            continue
        for first, last in map(function.span, pieces):
            is_marker = math.isclose(first, last, rel_tol=_FLOAT32_SPACING, abs_tol=1e-44)
            stands_out = function.missing == MISSING_BUCKET or is_marker or INF in (-first, last)
            if stands_out and all(_is_like_missing(other, first, last) for other in functions):
                return first, last
    return None


def _is_like_missing(function: Pieces, first: float, last: float) -> bool:
    start, end = np.searchsorted(function.edges, [first, last])
    return bool(start == end and function.buckets[start] == function.missing)


class _NumberSplits:
    """Translates the splits on one tested column, which follows a raw number."""

    def __init__(self, feature: Feature, pieces: Pieces) -> None:
        self._feature, self._missing = feature, pieces.missing
        # Numbers outside the feature's range, or in its missing_range, reach no split as numbers.
        # Their pieces are dropped, and a neighbour covers them.
        low, high = feature.range_span or (-INF, INF)
        first, last = feature.missing_span or (INF, -INF)
        starts = np.array([-INF, *map(above, pieces.edges.tolist())])
        ends = np.append(pieces.edges, INF)
        unreachable = np.flatnonzero(
            (ends < low) | (starts > high) | ((first <= starts) & (ends <= last))
        )
        if len(unreachable) == len(pieces.buckets):
            unreachable = unreachable[1:]
        self._buckets: list[int] = np.delete(pieces.buckets, unreachable).tolist()
        self._edges: list[float] = np.delete(ends, unreachable)[:-1].tolist()
        # For each cut, the edges at which the cells cross it. Other edges matter to every split.
        self._crossings: dict[int, list[int]] = defaultdict(list)
        self._special: list[int] = []
        for edge, pair in enumerate(zip(self._buckets, self._buckets[1:], strict=False)):
            if min(pair) < 0:
                self._special.append(edge)
            else:
                for cut in range(min(pair), max(pair)):
                    self._crossings[cut].append(edge)

    def branches(
        self, cuts: Sequence[int] | None, child_of: Callable[[int], int]
    ) -> SourceBranches:
        """``cuts`` are the positions of the split's cuts; None if it tests a category."""
        edges: Sequence[int] = range(len(self._edges))
        if cuts is not None:
            edges = sorted({*self._special, *(e for cut in cuts for e in self._crossings[cut])})
        pieces, first = [], -INF
        for edge in edges:
            last = self._edges[edge]
            pieces.append((Interval(self._feature, first, last), child_of(self._buckets[edge])))
            first = above(last)
        pieces.append((Interval(self._feature, first, INF), child_of(self._buckets[-1])))
        missing = child_of(self._missing)
        return covering_numbers(pieces, None if missing == _NO_CHILD else missing)


class Substitution:
    """Rewrites the estimator's trees. ``folded`` has an entry for each of ``tested``.

    Args:
        inputs: The raw columns' names, and the untested ones. ``self.inputs`` adds the others.
        seen_missing: The raw columns that had missing values in training.
    """

    def __init__(
        self,
        tested: Sequence[TestedColumn],
        folded: Sequence[RawFunction],
        inputs: Inputs,
        seen_missing: Collection[str],
    ) -> None:
        self.inputs = inputs.with_columns(_raw_columns(folded, seen_missing))
        # A step that raises does so for every row, whatever its path.
        self._builder = Builder(self.inputs, always_read={name for name, _ in folded})
        self._index = {column.feature.name: index for index, column in enumerate(tested)}
        self._cuts = [{cut: at for at, cut in enumerate(t.cuts.tolist())} for t in tested]
        self._numbers = {
            index: _NumberSplits(self._builder.features[name], function)
            for index, (name, function) in enumerate(folded)
            if isinstance(function, Pieces)
        }
        self._known: dict[tuple[Condition, ...], SourceBranches] = {}

    def model(self, inner: Model, rows: Any) -> Model:
        """``rows`` are the user's own, if any; they divide the weights of copied leaves."""
        trees = [self.tree(tree) for tree in inner.trees]
        parts = (inner.classes, inner.target, inner.combine, inner.training)
        return divide_leaf_weights(Model(trees, self._builder.features, *parts, check=False), rows)

    def tree(self, tree: Tree) -> Tree:
        splits, has_copies = {}, False
        for index, split in tree.splits():
            if (branches := self._known.get(split.conditions)) is None:
                branches = self._known[split.conditions] = self._branches(split.conditions)
            children = (*split.children, _NO_CHILD)
            splits[index] = [(condition, children[side]) for condition, side in branches]
            sides = [side for _, side in branches if side != _NO_CHILD]
            has_copies |= len(set(sides)) < len(sides)
        leaves: dict[int, Leaf] = {
            index: marked(leaf, index) if has_copies else leaf for index, leaf in tree.leaves()
        }
        nodes: dict[int, Any] = {**splits, **leaves, _NO_CHILD: NoPrediction()}
        try:
            return build_tree(0, nodes.__getitem__, tree.n_nodes, tree.output)
        except SourceError:
            raise unsupported(
                f"a tree of {tree.n_nodes:,} nodes whose splits each take several ranges of a "
                "number, as on one-hot bins: their subtrees would be copied too often",
                'Use shallower trees, or for bins, KBinsDiscretizer(encode="ordinal").',
            ) from None

    def _branches(self, conditions: tuple[Condition, ...]) -> SourceBranches:
        """Conditions on the raw feature, each with the position of the branch that it takes."""
        index = self._index[conditions[0].feature.name]
        destinations = Split(conditions, tuple(range(len(conditions)))).destinations()
        positions = self._cuts[index]
        taken: list[tuple[Container[int], int]] = []
        cuts, missing = [], _NO_CHILD
        for condition, side in destinations:
            side = _NO_CHILD if side is None else side
            missing = side if condition.missing else missing
            if not isinstance(condition, Interval):
                unlisted = [len(condition.feature.values)] if condition.unlisted else []
                taken.append(({*condition.codes, *unlisted}, side))
            elif condition.takes_values:
                first = positions.get(below(condition.first), -1) + 1
                last = positions.get(condition.last, len(positions))
                taken.append((range(first, last + 1), side))
                cuts.append(last)

        def child_of(bucket: int) -> int:
            if bucket < 0:
                return missing if bucket == MISSING_BUCKET else _NO_CHILD
            return next((side for buckets, side in taken if bucket in buckets), missing)

        if index in self._numbers:
            is_category = conditions[0].feature.is_category
            return self._numbers[index].branches(None if is_category else cuts, child_of)
        return self._builder.by_cell(index, child_of, refused=_NO_CHILD)
