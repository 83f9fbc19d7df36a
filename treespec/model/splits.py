"""Splits, and the rules that their branches must keep."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from treespec.errors import BranchError, brief
from treespec.model.conditions import (
    Condition,
    Interval,
    Membership,
    anything,
    only_missing,
    takes_unlisted,
)
from treespec.model.features import Feature
from treespec.model.floats import INF, above, below

Target = TypeVar("Target")


class Split(NamedTuple):
    """An inner node: rows that pass ``conditions[i]`` go on to node ``children[i]``."""

    conditions: tuple[Condition, ...]
    children: tuple[int, ...]

    @property
    def feature(self) -> Feature:
        return self.conditions[0].feature

    def destinations(self) -> list[tuple[Condition, int | None]]:
        """Where every input goes: sets that never overlap and leave nothing out.

        This function alone routes what the written conditions do not mention. An unlisted
        value that no branch takes goes where missing values go. Where no branch takes those, a
        last entry leads to None, which is no prediction.
        """
        branches: list[tuple[Condition, int | None]]
        branches = list(zip(self.conditions, self.children, strict=True))
        if not any(condition.missing for condition in self.conditions):
            branches.append((only_missing(self.feature), None))
        if self.feature.is_category and not any(map(takes_unlisted, self.conditions)):
            unlisted = Membership(self.feature, 0, unlisted=True)
            for position, (condition, child) in enumerate(branches):
                if isinstance(condition, Membership) and condition.missing:
                    branches[position] = condition.join(unlisted), child
        return branches


def branch_order(conditions: Sequence[Condition]) -> list[int]:
    """Check one split's conditions, and give their positions in canonical order.

    Numbers go low to high. Categories go as declared, with a negated branch after the others.
    A branch for missing values alone goes last.
    """
    if _is_plain_cut(conditions):
        return [0, 1]
    if not conditions:
        raise BranchError("a split needs at least one branch.")
    feature = conditions[0].feature
    for position, condition in enumerate(conditions):
        if condition.feature is not feature and condition.feature != feature:
            raise BranchError(
                f"{_named(condition)} stands beside {_named(conditions[0])}, but the branches of "
                "one split must test one feature. Nest one test inside the other.",
                position,
            )
        if not condition.takes_values and not condition.missing:
            raise BranchError(
                f"this branch on {brief(feature.name)} takes no value at all. "
                "Correct its condition or remove it.",
                position,
            )
    for_missing = [position for position, c in enumerate(conditions) if c.missing]
    if len(for_missing) > 1:
        raise _overlap(conditions, for_missing[0], for_missing[1], only_missing(feature))
    order = sorted(range(len(conditions)), key=lambda position: _rank(conditions[position]))
    if feature.is_category:
        _check_categories(conditions)
    else:
        _check_numbers(conditions, order)
    return order


def _is_plain_cut(conditions: Sequence[Any]) -> bool:
    """The commonest split by far, known at a glance: the numbers up to a cut, then the rest."""
    if len(conditions) != 2 or type(conditions[0]) is not Interval:
        return False
    feature, first, cut, missing = conditions[0]
    other, start, last, also_missing = conditions[1]
    is_whole = other is feature and first == -INF and last == INF and start == above(cut) > cut
    return is_whole and not (missing and also_missing)


def with_else(
    branches: list[tuple[Condition, Target]], target: Target
) -> list[tuple[Condition, Target]]:
    """Add branches to ``target`` for all that ``branches`` leave, missing included."""
    left = _remainder([condition for condition, _ in branches]) if branches else []
    if not left:
        raise BranchError(
            "else has nothing to take: it needs other branches that leave something. Remove it.",
            len(branches),
        )
    return [*branches, *((condition, target) for condition in left)]


def _remainder(conditions: Sequence[Condition]) -> list[Condition]:
    feature = conditions[0].feature
    missing = not any(condition.missing for condition in conditions)
    if feature.is_category:
        mask = feature.all_values_mask
        for condition in conditions:
            if isinstance(condition, Membership):
                mask &= ~condition.mask
        rest = Membership(feature, mask, not any(map(takes_unlisted, conditions)), missing)
        return [] if rest.is_empty else [rest]
    holes: list[Condition] = list(_holes([c for c in conditions if isinstance(c, Interval)]))
    if not missing:
        return holes
    return [holes[0].with_missing(), *holes[1:]] if holes else [only_missing(feature)]


def _rank(condition: Condition) -> tuple[float, float]:
    if isinstance(condition, Interval):
        return condition.first, -condition.last
    group = 1 if condition.unlisted else 0 if condition.mask else 2
    return group, (condition.mask & -condition.mask).bit_length()


def _holes(intervals: Sequence[Interval]) -> list[Interval]:
    feature, holes, start = intervals[0].feature, [], -INF
    for first, last in sorted((c.first, c.last) for c in intervals if c.first <= c.last):
        if first > start:
            holes.append(Interval(feature, start, below(first)))
        if last == INF:
            return holes
        start = max(start, above(last))
    return [*holes, Interval(feature, start, INF)]


def _check_numbers(conditions: Sequence[Condition], order: list[int]) -> None:
    for one, other in pairwise(order):
        low, high = conditions[one], conditions[other]
        assert isinstance(low, Interval) and isinstance(high, Interval)
        if high.first <= low.last and high.takes_values:
            raise _overlap(conditions, one, other, low.intersect(high))
    if holes := _holes([c for c in conditions if isinstance(c, Interval)]):
        raise _uncovered(conditions, holes[0])


def _check_categories(conditions: Sequence[Condition]) -> None:
    feature = conditions[0].feature
    taken = Membership(feature, 0)
    for position, condition in enumerate(conditions):
        if taken.intersect(condition).takes_values:
            for earlier, rival in enumerate(conditions):
                if (shared := rival.intersect(condition)).takes_values:
                    raise _overlap(conditions, earlier, position, shared)
        taken = taken.join(condition)
    if left := feature.all_values_mask ^ taken.mask:
        raise _uncovered(conditions, Membership(feature, left))


def _named(condition: Condition) -> str:
    return brief(str(condition))


def _overlap(conditions: Sequence[Condition], a: int, b: int, shared: Condition) -> BranchError:
    earlier, later = sorted((a, b))
    everything = shared.with_missing() == anything(shared.feature)
    return BranchError(
        f"{_named(conditions[later])} overlaps {_named(conditions[earlier])}: both take "
        f"{'every value' if everything else _named(shared)}. "
        "Change one of them, so that each row takes one branch.",
        later,
    )


def _uncovered(conditions: Sequence[Condition], hole: Condition) -> BranchError:
    return BranchError(
        f"no branch of this split takes {_named(hole)}. Add a branch for it, or end with else.",
        len(conditions) - 1,
    )
