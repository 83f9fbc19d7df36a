"""The regions in which two single trees differ."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import sub
from typing import Any, NamedTuple, TypeAlias

from treespec.model import Model, Region
from treespec.model.merging import Merged, merge_regions
from treespec.model.outcomes import Decision, Effect, effects
from treespec.model.overlay import Cell, overlay
from treespec.model.traversal import BranchMap, Destination, cuts_of
from treespec.review.diff.alignment import Alignment
from treespec.review.diff.records import Change
from treespec.review.diff.sizes import Sizes
from treespec.review.diff.slivers import finely_cut, part_slivers

MOST_OVERLAPS = 2_000_000
_FLOAT_NOISE = 1e-12

# Counts a region's rows, given the pairs of ends that they can reach.
RowCounter: TypeAlias = Callable[[Region, Iterable[tuple[Destination, Destination]]], int]
_Groups: TypeAlias = dict[tuple[Any, Any], list[Cell]]


class TreeDiff(NamedTuple):
    changes: list[Change]
    shifts: list[Change]
    is_complete: bool


def gap(old: Decision, new: Decision, is_regression: bool) -> float:
    """How far apart two decisions are. Only predicted numbers can be near each other."""
    if old == new:
        return 0.0
    if is_regression and old is not None and new is not None:
        return abs(float(old) - float(new))
    return float("inf")


def compare_trees(
    old: Model, new: Model, alignment: Alignment, tolerance: float, count: RowCounter | None
) -> TreeDiff:
    is_regression = old.classes is None and new.classes is None
    classes = tuple(dict.fromkeys([*(old.classes or ()), *(new.classes or ())]))
    before, after = _ends(old, classes), _ends(new, classes)
    ways: list[BranchMap] = [alignment.ways(model.tree) for model in (old, new)]
    changed: _Groups = defaultdict(list)
    shifted: _Groups = defaultdict(list)
    cells = overlay(ways[0], ways[1])
    for cell in islice(cells, MOST_OVERLAPS):
        (was, old_shares), (now, new_shares) = before[cell[1]], after[cell[2]]
        if gap(was, now, is_regression) > tolerance:
            changed[was, now].append(cell)
        elif _shift(old_shares, new_shares) > max(tolerance, _FLOAT_NOISE):
            shifted[old_shares, new_shares].append(cell)
    is_complete = next(cells, None) is None
    if not changed and not shifted:
        return TreeDiff([], [], is_complete)
    cuts = cuts_of(ways)
    sizes, suspects = Sizes([old.tree, new.tree], ways, cuts), finely_cut(cuts)

    def ranked(
        groups: _Groups, weigh: Callable[..., float], show: Callable[..., Any]
    ) -> list[Change]:
        found = []
        for outcomes, group in groups.items():
            weight, (was, now) = weigh(*outcomes), map(show, outcomes)
            for region, is_thin, parts in _merged(group, suspects):
                rows = count(region, {part[1:] for part in parts}) if count else None
                is_sliver = is_thin and not rows
                size = weight * sum([sizes.of(*part) for part in parts])
                change = Change(region, was, now, rows, is_sliver, alignment.features)
                found.append(((is_sliver, -(rows or 0), -size), change))
        return [change for _, change in sorted(found, key=lambda entry: entry[0])]

    def distance(was: Decision, now: Decision) -> float:
        return gap(was, now, True) if is_regression and None not in (was, now) else 1.0

    return TreeDiff(
        ranked(changed, distance, lambda decision: decision),
        ranked(shifted, _shift, lambda shares: dict(zip(classes, shares, strict=True))),
        is_complete,
    )


def _ends(model: Model, classes: tuple[Any, ...]) -> dict[Destination, Effect]:
    """Each end's decision, and its probabilities for the classes of both models."""
    ends = {}
    for place, (decision, scores) in effects(model, model.tree).items():
        by_class = dict(zip(model.classes or (), scores, strict=False))
        ends[place] = decision, tuple([by_class.get(label, 0.0) for label in classes if by_class])
    return ends


def _shift(old: tuple[float, ...], new: tuple[float, ...]) -> float:
    return max(map(abs, map(sub, old, new)), default=0.0)


def _merged(cells: list[Cell], suspects: set[str]) -> Iterator[tuple[Region, bool, list[Cell]]]:
    """Few regions for the cells, each with whether it is a sliver and the cells that it meets."""
    regions = [cell[0] for cell in cells]
    for union, sources in merge_regions(regions) if cells[1:] else [Merged(regions[0], [0])]:
        parts = [cells[source] for source in sources]
        for region, is_sliver in part_slivers(union, suspects):
            yield region, is_sliver, parts
