"""The splits that a policy's own conditions call for."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TypeAlias, TypeVar

from treespec.model import Condition, Feature, Interval, Membership, Region, Split
from treespec.model.conditions import anything, only_missing
from treespec.model.floats import INF

# The branches of one split, as a spec writes them.
Conditions: TypeAlias = tuple[Condition, ...]
Target = TypeVar("Target")


def splits_along(
    conditions: Iterable[Condition], region: Region, at_every_run: bool = False
) -> list[Conditions]:
    """The two-way splits that cut the region at a boundary of one of the conditions.

    Args:
        at_every_run: Also cut an ordered category wherever a run of a condition's values ends.
    """
    tests = (test for whole in conditions for test in _simple_tests(whole, at_every_run))
    splits = (_split_by(test, region) for test in dict.fromkeys(tests))
    return [split for split in dict.fromkeys(splits) if split is not None]


def _simple_tests(condition: Condition, at_every_run: bool) -> Iterator[Condition]:
    """Conditions that two branches can test, and that all hold just where this one does."""
    feature = condition.feature
    if isinstance(condition, Interval) and -INF < condition.first <= condition.last < INF:
        yield condition._replace(last=INF)
        yield condition._replace(first=-INF)
        return
    yield condition
    if at_every_run and isinstance(condition, Membership) and feature.ordered:
        is_taken = [condition.takes(value) for value in feature.values]
        for position, (one, following) in enumerate(pairwise(is_taken)):
            if one != following:
                yield Membership(feature, (2 << position) - 1)


def _split_by(test: Condition, region: Region) -> Conditions | None:
    feature, rest = test.feature, test.complement()
    sides = [region.on(feature).intersect(side) for side in (test, *rest)]
    if len(sides) < 2 or any(side.is_empty for side in sides):
        return None
    if any(side.with_missing(False).is_empty for side in sides):
        return presence_split(feature)
    return tuple(map(_plainly, (test, *rest)))


def presence_split(feature: Feature) -> Conditions:
    return anything(feature).with_missing(False), only_missing(feature)


def _plainly(condition: Condition) -> Condition:
    """Unlisted values follow missing ones anyway, and without them a run reads ``grade > C``."""
    if isinstance(condition, Membership) and condition.bounds is None and condition.missing:
        listed = condition._replace(unlisted=False)
        return condition if listed.bounds is None else listed
    return condition


def inputs_taken(conditions: Conditions) -> list[Condition]:
    """For each branch, all that it takes, with any unlisted values that follow missing ones."""
    destinations = Split(conditions, tuple(range(len(conditions)))).destinations()
    return [taken for taken, child in destinations if child is not None]


def without_unreachable(
    branches: list[tuple[Condition, Target]], region: Region
) -> list[tuple[Condition, Target]]:
    """A split's branches, in canonical order, with any that the region cannot reach joined to a
    neighbour."""
    taken = inputs_taken(tuple(condition for condition, _ in branches))
    kept: list[tuple[Condition, Target]] = []
    is_last_reached = True
    for (condition, target), inputs in zip(branches, taken, strict=True):
        is_reached = region.restrict(inputs) is not None
        if (is_reached and is_last_reached) or not kept:
            kept.append((condition, target))
            is_last_reached = is_reached
            continue
        joined = kept[-1][0].join(condition)
        assert joined is not None
        kept[-1] = joined, target if is_reached else kept[-1][1]
        is_last_reached = is_last_reached or is_reached
    return kept
