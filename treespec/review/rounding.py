"""Shortening thresholds that float32 or a scaler has left with a long tail."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from treespec.model import Condition, Feature, Interval, Leaf, Model, Split, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.conditions import interval
from treespec.model.floats import INF, above, below, cut_at, shortest_threshold, written_threshold
from treespec.model.reshape import reshape
from treespec.model.traversal import branches_of, cuts_of
from treespec.review.diff.slivers import FLOAT32_BLUR, SHORT_DIGITS

# LightGBM writes its thresholds at zero as 1e-35.
_NEARLY_ZERO = 1e-30


class MovedThreshold(NamedTuple):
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
        self.moves: list[MovedThreshold] = []
        self._moved: dict[str, dict[float, float]] = {}
        for name, cuts in _cuts_by_feature(model).items():
            moved = self._moved[name] = {}
            feature, floor = model.features[name], -INF
            for cut in cuts:
                # Thresholds may meet but never cross, or branches would overlap.
                floor = moved[cut] = max(floor, _short_cut(feature, cut))
                if floor != cut:
                    written = (shortest_threshold(c, feature.is_float32)[0] for c in (cut, floor))
                    self.moves.append(MovedThreshold(feature.name, *written))

    def apply(self, tree: Tree) -> Tree:
        if suits_arrays(tree.n_nodes):
            from treespec.review.bulk_rounding import with_moved_cuts

            if (rounded := with_moved_cuts(tree, self._moved)) is not None:
                return rounded

        def expand(index: int) -> Leaf | list[tuple[Condition, int]]:
            node = tree.nodes[index]
            if not isinstance(node, Split):
                return node
            return moved_branches(node, lambda f, cut: self._moved.get(f.name, {}).get(cut, cut))

        return reshape(0, expand, tree.output, keep_null_leaves=True)


def _cuts_by_feature(model: Model) -> dict[str, list[float]]:
    if not suits_arrays(sum(tree.n_nodes for tree in model.trees)):
        return cuts_of(map(branches_of, model.trees))
    from treespec.review.bulk_rounding import distinct_cuts

    return distinct_cuts(model)


def moved_branches(
    split: Split, move: Callable[[Feature, float], float]
) -> list[tuple[Condition, int]]:
    """A split's branches with each cut moved, without those that are left with nothing."""
    branches: list[tuple[Condition, int]] = []
    for condition, child in zip(*split, strict=True):
        if isinstance(condition, Interval) and condition.takes_values:
            feature, first, last, missing = condition
            first = first if first == -INF else above(move(feature, below(first)))
            condition = interval(feature, first, move(feature, last), missing)
        if condition.takes_values or condition.missing:
            branches.append((condition, child))
    return branches


def _short_cut(feature: Feature, cut: float) -> float:
    written, _ = shortest_threshold(cut, feature.is_float32)
    if float(f"{written:.{SHORT_DIGITS}g}") == written:
        return cut
    candidates: Iterable[float]
    if abs(written) < _NEARLY_ZERO:
        candidates = [0.0]
    else:
        rounded = (float(f"{written:.{digits}g}") for digits in range(1, 17))
        candidates = (n for n in rounded if abs(n - written) <= FLOAT32_BLUR * abs(written))
    for number in candidates:
        threshold = written_threshold(number, feature.is_float32)
        moved = cut_at(threshold, number <= cut, feature.is_float32)
        if math.isfinite(moved) and math.floor(moved) == math.floor(cut):
            return moved
    return cut
