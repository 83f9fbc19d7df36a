"""Shortening thresholds that float32 or a scaler has left with a long tail."""

import math
from collections import defaultdict
from typing import NamedTuple

from treespec.analysis.diff.slivers import FLOAT32_BLUR
from treespec.model import Condition, Feature, Interval, Leaf, Model, Split, Tree
from treespec.model.conditions import interval
from treespec.model.floats import INF, above, below, cut_at, shortest_threshold, written_threshold
from treespec.model.reshape import reshape

_DIGITS = 7
# LightGBM writes its thresholds at zero as 1e-35.
_NEARLY_ZERO = 1e-30


class Move(NamedTuple):
    """A threshold as it was written, and as it is written now."""

    feature: str
    old: float
    new: float

    @property
    def distance(self) -> float:
        return abs(self.new - self.old)


class Rounding:
    """Moves each threshold to the shortest decimal within float32's precision of it. That decimal
    stays on its side, and so does every whole number."""

    def __init__(self, model: Model) -> None:
        cuts: dict[Feature, set[float]] = defaultdict(set)
        for tree in model.trees:
            for _, split in tree.splits():
                ends = (c.last for c in split.conditions if isinstance(c, Interval))
                cuts[split.feature].update(filter(math.isfinite, ends))
        self.moves: list[Move] = []
        self._cuts: dict[tuple[str, float], float] = {}
        for feature, found in cuts.items():
            floor = -INF
            for cut in sorted(found):
                # Thresholds may meet but never cross, or branches would overlap.
                floor = self._cuts[feature.name, cut] = max(floor, _short_cut(feature, cut))
                if floor != cut:
                    written = (shortest_threshold(c, feature.is_float32)[0] for c in (cut, floor))
                    self.moves.append(Move(feature.name, *written))

    def apply(self, tree: Tree) -> Tree:
        def expand(index: int) -> Leaf | list[tuple[Condition, int]]:
            node = tree.nodes[index]
            if not isinstance(node, Split):
                return node
            branches = zip(map(self._moved, node.conditions), node.children, strict=True)
            return [(c, child) for c, child in branches if c.takes_values or c.missing]

        return reshape(0, expand, tree.output)

    def _moved(self, condition: Condition) -> Condition:
        if not isinstance(condition, Interval) or not condition.takes_values:
            return condition
        feature, first, last, missing = condition
        if (cut := self._cuts.get((feature.name, below(first)))) is not None:
            first = above(cut)
        return interval(feature, first, self._cuts.get((feature.name, last), last), missing)


def _short_cut(feature: Feature, cut: float) -> float:
    written, _ = shortest_threshold(cut, feature.is_float32)
    if float(f"{written:.{_DIGITS}g}") == written:
        return cut
    if abs(written) < _NEARLY_ZERO:
        candidates = [0.0]
    else:
        rounded = (float(f"{written:.{digits}g}") for digits in range(1, 17))
        candidates = [n for n in rounded if abs(n - written) <= FLOAT32_BLUR * abs(written)]
    for number in candidates:
        threshold = written_threshold(number, feature.is_float32)
        moved = cut_at(threshold, number <= cut, feature.is_float32)
        if math.isfinite(moved) and math.floor(moved) == math.floor(cut):
            return moved
    return cut
