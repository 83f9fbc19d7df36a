"""``str(condition)`` for many branches at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model.arrays import Branches, Floats, Mask
from treespec.model.float_arrays import below, shortest_thresholds
from treespec.model.floats import number_text
from treespec.model.spelling import OR_MISSING, name_text


def branch_texts(branches: Branches) -> NDArray[Any]:
    """An array of strings, with "" where there is no branch."""
    texts = np.full(len(branches.feature), "", object)
    is_branch, is_bounded = branches.feature >= 0, branches.is_bounded
    texts[is_bounded] = _bounded_texts(branches.take(is_bounded))
    others = np.flatnonzero(is_branch & ~is_bounded)
    conditions, choices = branches.take(others).distinct()
    texts[others] = strings([*map(str, conditions)])[choices]
    return texts


def strings(texts: list[str]) -> NDArray[Any]:
    """An array of Python's own strings, which numpy joins with ``+`` and never pads."""
    return np.fromiter(texts, object, len(texts))


def number_texts(numbers: Floats) -> NDArray[Any]:
    """``number_text`` for each, which differs from ``repr`` for whole numbers alone."""
    texts, is_whole = strings([*map(repr, numbers.tolist())]), numbers == np.floor(numbers)
    texts[is_whole] = strings([*map(number_text, numbers[is_whole].tolist())])
    return texts


def _bounded_texts(branches: Branches) -> NDArray[Any]:
    has_low, has_high = branches.first > -np.inf, branches.last < np.inf
    is_float32 = branches.is_float32
    names = [name_text(feature.name) for feature in branches.features]
    forms = strings([f"{name} {sign} " for name in names for sign in ("<", "<=", ">=", ">")])
    numbers, stays_low = _thresholds(
        np.where(has_high, branches.last, below(branches.first)), is_float32
    )
    texts = forms[4 * branches.feature + 2 * ~has_high + stays_low] + numbers
    both = np.flatnonzero(has_low & has_high)
    numbers, stays_low = _thresholds(below(branches.first[both]), is_float32[both])
    texts[both] = numbers + strings([" <= ", " < "])[stays_low.astype(int)] + texts[both]
    texts[branches.takes_missing] += OR_MISSING
    return np.asarray(texts)


def _thresholds(cuts: Floats, is_float32: Mask) -> tuple[NDArray[Any], Mask]:
    """Each cut's shortest text, and whether that number is on its low side."""
    texts, stays_low = np.empty(len(cuts), object), np.empty(len(cuts), bool)
    for is_single in (False, True):
        own = np.flatnonzero(is_float32 == is_single)
        distinct, choices = np.unique(cuts[own], return_inverse=True)
        numbers, inclusive = shortest_thresholds(distinct, is_single)
        texts[own] = number_texts(numbers)[choices]
        stays_low[own] = inclusive[choices]
    return texts, stays_low
