"""From the cells in which two trees differ to few regions, largest first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from operator import itemgetter, sub
from typing import TYPE_CHECKING, Any

from treespec.model import Model, Region, Value
from treespec.model.merging import merge_regions
from treespec.model.outcomes import Decision, Effect
from treespec.model.overlay import Cell
from treespec.model.traversal import Destination, cuts_of
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.records import Change
from treespec.review.diff.sizes import Sizes
from treespec.review.diff.slivers import finely_cut, separate_slivers
from treespec.review.leaf_effects import all_effects

if TYPE_CHECKING:
    from treespec.review.diff.impact import RegionCounter

_FLOAT_NOISE = 1e-12


def distance(old: Decision, new: Decision, is_regression: bool) -> float:
    """How far apart two decisions are. Only predicted numbers can be near each other."""
    if old == new:
        return 0.0
    if is_regression and old is not None and new is not None:
        return abs(float(old) - float(new))
    return math.inf


class TreePair:
    """Two single trees on shared features.

    Attributes:
        branches: The old tree's, and the new one's.
        before, after: Each leaf's decision, and its probabilities for the classes of both models.
        tolerance, shift_tolerance: The largest moves of a number and a probability that pass.
        counter: Counts a table's rows, if there is one.
    """

    def __init__(
        self,
        old: Model,
        new: Model,
        alignment: Alignment,
        tolerance: float,
        counter: "RegionCounter | None",
    ) -> None:
        self.features, self.counter, self._trees = alignment.features, counter, (old.tree, new.tree)
        self._examples = alignment.examples
        self.tolerance, self.shift_tolerance = tolerance, max(tolerance, _FLOAT_NOISE)
        self.is_regression = old.classes is None and new.classes is None
        self.classes = tuple(dict.fromkeys([*(old.classes or ()), *(new.classes or ())]))
        self.before, self.after = _effects(old, self.classes), _effects(new, self.classes)
        self.branches = alignment.branches(old.tree), alignment.branches(new.tree)

    def is_changed(self, cell: Cell) -> bool:
        _, old, new = cell
        return (
            distance(self.before[old][0], self.after[new][0], self.is_regression) > self.tolerance
        )

    def is_shifted(self, cell: Cell) -> bool:
        _, old, new = cell
        return _shift(self.before[old][1], self.after[new][1]) > self.shift_tolerance

    def merged(self, cells: Iterable[Cell], *, is_shift: bool) -> list[Change]:
        """Few regions for cells that all change their decision, or all shift probabilities."""
        groups: dict[tuple[Any, Any], list[Cell]] = defaultdict(list)
        outcome = itemgetter(1 if is_shift else 0)
        for cell in cells:
            groups[outcome(self.before[cell[1]]), outcome(self.after[cell[2]])].append(cell)
        ranked = []
        for (old, new), group in groups.items():
            if is_shift:
                weight = _shift(old, new)
                old, new = (dict(zip(self.classes, side, strict=True)) for side in (old, new))
            elif self.is_regression and None not in (old, new):
                weight = distance(old, new, is_regression=True)
            else:
                weight = 1.0
            for region, is_thin, parts in self._unions(group):
                rows = None
                if self.counter is not None:
                    rows = self.counter.count(region, {part[1:] for part in parts})
                is_sliver = is_thin and not rows
                size = weight * sum([self.sizes.of(*part) for part in parts])
                change = Change(region, old, new, rows, is_sliver, self.features, self._examples)
                ranked.append(((is_sliver, -(rows or 0), -size), change))
        return [change for _, change in sorted(ranked, key=itemgetter(0))]

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(self._trees, self.branches, self._cuts)

    @cached_property
    def _cuts(self) -> dict[str, list[float]]:
        return cuts_of(self.branches)

    @cached_property
    def _finely_cut(self) -> set[str]:
        return finely_cut(self._cuts)

    def _unions(self, cells: list[Cell]) -> Iterator[tuple[Region, bool, list[Cell]]]:
        """Few regions for the cells, each with whether it is thin and the cells that it meets."""
        regions = [cell[0] for cell in cells]
        for union, sources in merge_regions(regions) if len(cells) > 1 else [(regions[0], [0])]:
            parts = [cells[source] for source in sources]
            for region, is_thin in separate_slivers(union, self._finely_cut):
                yield region, is_thin, parts


def _effects(model: Model, classes: tuple[Value, ...]) -> dict[Destination, Effect]:
    effects = all_effects(model, model.tree)
    restated = {}
    for decision, scores in set(effects.values()):
        by_class = dict(zip(model.classes or (), scores, strict=False))
        probabilities = tuple([by_class.get(label, 0.0) for label in classes if by_class])
        restated[decision, scores] = decision, probabilities
    return {leaf: restated[effect] for leaf, effect in effects.items()}


def _shift(old: tuple[float, ...], new: tuple[float, ...]) -> float:
    return max(map(abs, map(sub, old, new)), default=0.0)
