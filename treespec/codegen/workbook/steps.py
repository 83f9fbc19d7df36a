"""A tree as a table of steps that a spreadsheet can follow exactly."""

import sys
from typing import NamedTuple

from treespec.errors import ModelError, brief
from treespec.model import Condition, Feature, Interval, Membership, Split, Tree
from treespec.model.floats import INF, above, below, number_text

# How a step picks its branch: by a text's code, by a cut, or by whether a number is below 0.
BY_CODE, BY_CUT, BY_SIGN = 1, 2, 3
# A step's first branch is for missing values. A text's code is the position of its branch.
UNLISTED_CODE, FIRST_CODE = 2, 3

# Within these, every number that a comparison needs is one that Excel holds.
_SMALLEST_CUT, _LARGEST_CUT = 1e-290, 1e290


class Step(NamedTuple):
    """``branches`` hold a step's number, from 1, or a result's number, from -1 down.

    By a cut, a number x takes the last branch if ``x - near > rest``.
    """

    feature: Feature
    kind: int
    near: float | None
    rest: float | None
    branches: list[int]


class Steps:
    """The steps of one tree.

    Attributes:
        result_nodes: The nodes at which rows stop: leaves, and splits that have no branch for some.
        start: Where every row begins.
        depth: The most steps that a row takes.
    """

    def __init__(self, tree: Tree) -> None:
        self.steps: list[Step] = []
        self.result_nodes: list[int] = []
        self._depths: list[int] = []
        reached: dict[int | None, int] = {}
        # Children come first, so that each step can name those that follow it.
        for index, node in reversed(list(enumerate(tree.nodes))):
            if not isinstance(node, Split):
                reached[index] = self._add_result(index)
                continue
            destinations = node.destinations()
            if destinations[-1][1] is None:
                reached[None] = self._add_result(index)
            branches = [(condition, reached.pop(child)) for condition, child in destinations]
            reached[index] = self._split(node.feature, branches)
        self.start = reached[0]
        self.depth = self._depth(self.start)

    def _add_result(self, index: int) -> int:
        self.result_nodes.append(index)
        return -len(self.result_nodes)

    def _depth(self, number: int) -> int:
        return self._depths[number - 1] if number > 0 else 0

    def _add(self, step: Step) -> int:
        self.steps.append(step)
        self._depths.append(1 + max(map(self._depth, step.branches)))
        return len(self.steps)

    def _split(self, feature: Feature, branches: list[tuple[Condition, int]]) -> int:
        if_missing = next(to for condition, to in branches if condition.missing)
        if feature.kind == "text":
            if_unlisted, by_code = _by_code(feature, branches)
            return self._add(
                Step(feature, BY_CODE, None, None, [if_missing, if_unlisted, *by_code])
            )
        runs = _runs(feature, branches, if_missing)

        def search(first: int, last: int) -> int:
            if first == last:
                return runs[first][1]
            middle = (first + last) // 2
            sides = [if_missing, search(first, middle), search(middle + 1, last)]
            return self._add(Step(feature, *_comparison(feature, runs[middle][0]), sides))

        if len(runs) == 1:
            return self._add(Step(feature, BY_SIGN, None, None, [if_missing, *[runs[0][1]] * 2]))
        return search(0, len(runs) - 1)


def _by_code(feature: Feature, branches: list[tuple[Condition, int]]) -> tuple[int, list[int]]:
    """Where a category's unlisted values go, and where each listed one does."""
    if_unlisted, by_code = 0, [0] * len(feature.values)
    for condition, to in branches:
        assert isinstance(condition, Membership)
        if_unlisted = to if condition.unlisted else if_unlisted
        for code in condition.codes:
            by_code[code] = to
    return if_unlisted, by_code


def _runs(
    feature: Feature, branches: list[tuple[Condition, int]], if_missing: int
) -> list[tuple[float, int]]:
    """The finite numbers as rising runs: each one's last number, and where it goes."""
    if feature.is_category:
        if_unlisted, by_code = _by_code(feature, branches)
        runs = []
        for value, to in sorted(zip(map(float, feature.values), by_code, strict=True)):
            runs += [(below(value), if_unlisted), (value, to)]
        runs.append((INF, if_unlisted))
    else:
        runs = [(c.last, to) for c, to in branches if isinstance(c, Interval) and c.takes_values]
    if span := feature.missing_span:
        before = [(min(last, below(span[0])), to) for last, to in runs]
        runs = [*before, (span[1], if_missing), *runs]
    merged: list[tuple[float, int]] = []
    reached = -INF
    for last, to in runs:
        if last > reached and reached < sys.float_info.max:
            if merged and merged[-1][1] == to:
                merged.pop()
            merged.append((last, to))
            reached = last
    return merged


def _comparison(feature: Feature, cut: float) -> tuple[int, float | None, float | None]:
    """The kind, ``near`` and ``rest`` that test for ``x > cut``.

    Spreadsheets take numbers that agree to 15 digits for equal, and keep no more in a file that
    they save. Subtracting a short number near the cut is exact, and moves the digits that decide
    to the front. ``rest`` then lies halfway to the next float, far from either.
    """
    if cut == 0:
        return BY_CUT, 0.0, 0.0
    if above(cut) == 0:
        return BY_SIGN, None, None
    if not _SMALLEST_CUT <= abs(cut) <= _LARGEST_CUT:
        raise ModelError(
            f"{brief(feature.name)} is compared with {number_text(cut)}, but a spreadsheet is "
            f"exact only for sizes from {_SMALLEST_CUT} to {_LARGEST_CUT}, and 0. Rescale it."
        )
    near = float(f"{cut * (1 - 1e-6):.9g}")
    rest = (cut - near) + (above(cut) - cut) / 2
    return BY_CUT, near, float(f"{rest:.14g}")
