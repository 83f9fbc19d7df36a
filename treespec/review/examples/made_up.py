"""Values for a row when there is no data, going by where the model's trees cut each number."""

import math
import random
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from treespec.model import Condition, Feature, Interval, Membership, Model, Value
from treespec.model.bulk import suits_arrays
from treespec.model.conditions import anything, interval
from treespec.model.guards import admitted
from treespec.model.traversal import branches_of, cuts_of
from treespec.prediction.cases import Row, example_value

_MOST_THRESHOLDS = 101
# How hard each kind of value is to believe.
_SEEN_MISSING, _ODD_NUMBER, _NEWLY_MISSING, _UNLISTED, _REFUSED = 1.0, 2.0, 3.0, 4.0, 4.0


class _Scale(NamedTuple):
    """A sorted sample of a number's thresholds, with the least and the greatest among them.
    ``is_whole`` says that they look like cuts between whole numbers."""

    thresholds: list[float]
    is_whole: bool


def usual_inputs(feature: Feature) -> Condition:
    """Any number or listed category, and a missing value if training had some."""
    if feature.is_category:
        return Membership(feature, feature.all_values_mask, missing=feature.seen_missing)
    return Interval(feature, missing=feature.seen_missing)


class MadeUp:
    """Picks each value by itself. A model says too little about which values go together."""

    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    def value(self, condition: Condition) -> Value | None:
        """A listed value, or a short number in the span of the thresholds or just beside it,
        wherever the condition allows one."""
        if not (within := condition.intersect(admitted(condition.feature))).is_empty:
            condition = within
        plain, scale = example_value(condition), self._scales.get(condition.feature.name)
        if scale is None or plain is None or isinstance(condition, Membership):
            return plain
        low, high = scale.thresholds[0], scale.thresholds[-1]
        if condition.takes_all_values:
            middle = scale.thresholds[len(scale.thresholds) // 2]
            near = (middle // 1,) * 2 if scale.is_whole else _around(middle, high - low, 20)
        elif scale.is_whole:
            return plain
        else:
            ends = [end for end in (condition.first, condition.last) if math.isfinite(end)]
            least, _ = _around(min(low, *ends, high), high - low, 4)
            _, most = _around(max(low, *ends, high), high - low, 4)
            if len(ends) != 1 or least <= float(plain) <= most:
                return plain
            near = _around(ends[0], high - low, 4)
        value = example_value(condition.intersect(interval(condition.feature, near[0], near[1])))
        return plain if value is None else value

    def oddness(self, condition: Condition) -> float:
        """0 if the condition takes a value that a real row might well have, and otherwise more."""
        feature = condition.feature
        is_guarded = feature.range or feature.required or feature.listed_only
        if is_guarded and condition.intersect(admitted(feature)).is_empty:
            return _REFUSED
        oddness = math.inf
        if condition.missing:
            oddness = _SEEN_MISSING if feature.seen_missing else _NEWLY_MISSING
        if isinstance(condition, Membership):
            return 0.0 if condition.mask else min(oddness, _UNLISTED)
        if not condition.takes_values:
            return oddness
        is_odd = self._is_odd(condition, self._scales.get(feature.name))
        return min(oddness, _ODD_NUMBER) if is_odd else 0.0

    def random_rows(self, features: Iterable[Feature], count: int) -> list[Row]:
        """Rows that are spread over the model's thresholds and listed values."""
        rng, pools = random.Random(0), {}
        for feature in features:
            pool: list[Value | None] = [*feature.values] or [self.value(anything(feature))]
            if not feature.is_category and (scale := self._scales.get(feature.name)):
                sides = [Interval(feature, first=threshold) for threshold in scale.thresholds]
                sides.append(Interval(feature, last=scale.thresholds[0]))
                pool += map(self.value, sides[:: len(sides) // 20 + 1])
            pools[feature.name] = pool
        return [{name: rng.choice(pool) for name, pool in pools.items()} for _ in range(count)]

    @staticmethod
    def _is_odd(condition: Interval, scale: _Scale | None) -> bool:
        """A count of -1, an age of 31.3, or a number that takes many digits to hit."""
        first, last = condition.first, condition.last
        if first == math.inf or last == -math.inf:
            return True
        if scale is None:
            return False
        if last < 0 <= scale.thresholds[0]:
            return True
        if first == -math.inf or math.ceil(first) <= last:
            return False
        return scale.is_whole or last - first < 1e-6 * abs(last)

    @cached_property
    def _scales(self) -> dict[str, _Scale]:
        cuts: dict[str, list[float]] = {}
        for model in self._models:
            for name, own in _some_cuts(model).items():
                cuts.setdefault(name, []).extend(own)
        scales = {}
        for name, own in cuts.items():
            # Rounding takes off what float32 and LightGBM add: 30.500000000000004, or 1e-35 for 0.
            thresholds = sorted(float(f"{cut:.6g}") if abs(cut) > 1e-30 else 0.0 for cut in own)
            scales[name] = _Scale(thresholds, all(cut % 0.5 == 0 for cut in thresholds))
        return scales


def _around(number: float, span: float, parts: int) -> tuple[float, float]:
    """A small stretch on each side of a number, which does not cross zero from above."""
    step = (span or abs(number) or 1.0) / parts
    return max(number - step, 0.0 if number >= 0 else -math.inf), number + step


def _some_cuts(model: Model) -> dict[str, Sequence[float]]:
    """For each number, some of its cuts, evenly spread from the least to the greatest."""
    cuts: dict[str, Sequence[float]]
    if suits_arrays(sum(tree.n_nodes for tree in model.trees)):
        import numpy as np

        from treespec.search.space import by_feature

        branches = model.scorer.forest.branches
        cuts = {}
        for feature, own in zip(branches.features, by_feature(branches), strict=True):
            lasts = np.unique(branches.last[own])
            if not feature.is_category and np.isfinite(lasts).any():
                cuts[feature.name] = lasts[np.isfinite(lasts)].tolist()
    else:
        cuts = dict(cuts_of(map(branches_of, model.guarded.trees)))
    # A huge cut, which only sets infinity or missing values apart, says nothing of the scale.
    cuts = {name: [cut for cut in own if abs(cut) < 1e30] for name, own in cuts.items()}
    return {
        name: [*own[: -1 : len(own) // _MOST_THRESHOLDS + 1], own[-1]]
        for name, own in cuts.items()
        if own
    }
