"""``str(condition)`` for a list of conditions, with each threshold spelled once.

``branch_texts`` does the same for arrays. Tests hold both equal to ``str``.
"""

from collections.abc import Callable, Container, Sequence
from math import nextafter
from typing import Any

from treespec.model.bulk import suits_arrays
from treespec.model.conditions import Condition
from treespec.model.features import Feature
from treespec.model.floats import INF, number_text, shortest_threshold
from treespec.model.spelling import OR_MISSING, name_text


def condition_texts(
    conditions: Sequence[Any],
    with_missing: Container[str] | None = None,
    other_text: Callable[[Condition], str] = str,
) -> list[str]:
    """The text of each condition, and "" for each None.

    Args:
        with_missing: The features whose bounds may say "or missing"; by default, all.
        other_text: Spells whatever is not a bound on a number with no ``missing_range``.
    """
    thresholds = {False: _Thresholds(is_float32=False), True: _Thresholds(is_float32=True)}
    if suits_arrays(len(conditions)):
        thresholds[True].prepare({c.last for c in conditions if c and c.feature.is_float32})

    def style_of(feature: Feature) -> tuple[str, str, _Thresholds | None]:
        is_plain = feature.is_plain_number
        or_missing = OR_MISSING if with_missing is None or feature.name in with_missing else ""
        return (
            name_text(feature.name),
            or_missing,
            thresholds[feature.is_float32] if is_plain else None,
        )

    styles: dict[str, tuple[str, str, _Thresholds | None]] = {}
    texts = []
    for condition in conditions:
        if condition is None:
            texts.append("")
            continue
        feature, first, last, missing = condition
        style = styles.get(feature.name)
        if style is None:
            style = styles[feature.name] = style_of(feature)
        name, or_missing, spelled = style
        if spelled is None or first > last or (first == -INF and last == INF):
            texts.append(other_text(condition))
            continue
        if last == INF:
            low, stays_below = spelled[nextafter(first, -INF)]
            text = f"{name} > {low}" if stays_below else f"{name} >= {low}"
        else:
            high, stays_below = spelled[last]
            text = f"{name} <= {high}" if stays_below else f"{name} < {high}"
            if first != -INF:
                low, stays_below = spelled[nextafter(first, -INF)]
                text = f"{low} < {text}" if stays_below else f"{low} <= {text}"
        texts.append(text + or_missing if missing else text)
    return texts


class _Thresholds(dict[float, tuple[str, bool]]):
    """By cut: its shortest text, and whether that number is on the cut's low side."""

    def __init__(self, is_float32: bool) -> None:
        self._is_float32 = is_float32

    def __missing__(self, cut: float) -> tuple[str, bool]:
        threshold, stays_below = shortest_threshold(cut + 0.0, self._is_float32)
        spelled = self[cut] = number_text(threshold), stays_below
        return spelled

    def prepare(self, cuts: set[float]) -> None:
        """Spell many cuts at once, which is quicker than one by one."""
        finite = list(cuts - {INF, -INF})
        if not finite:
            return
        import numpy as np

        from treespec.model.float_arrays import shortest_thresholds

        numbers, stays_below = shortest_thresholds(np.array(finite), self._is_float32)
        spelled = zip(map(number_text, numbers.tolist()), stays_below.tolist(), strict=True)
        self.update(zip(finite, spelled, strict=True))
