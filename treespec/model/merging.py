"""Merging disjoint regions into fewer disjoint regions that hold the same rows."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import partial
from random import Random
from typing import Any, NamedTuple

from treespec.model import Condition, Interval, Region
from treespec.model.paths import Path, as_paths, as_region

# Short enough that the sum of a region's hashes stays a small integer, which is quicker.
_HASH_BITS = 52


class Merged(NamedTuple):
    """A union of regions; ``sources`` are their positions in the input, ascending."""

    region: Region
    sources: list[int]


def merge_regions(regions: Iterable[Region]) -> list[Merged]:
    """Join regions that differ on one feature until no two can be joined.

    The result is ordered by first source. It is small, though not always the smallest there is.
    """
    regions = list(regions)
    conditions, paths = as_paths(regions)
    merged = {position: Merged(region, [position]) for position, region in enumerate(regions)}
    for path, sources in merge_paths(conditions, paths, groups=[None] * len(paths)):
        merged[sources[0]] = Merged(as_region(conditions, path), sources)
        for source in sources[1:]:
            del merged[source]
    return list(merged.values())


def merge_paths(
    conditions: list[Any], paths: Sequence[Path], groups: Sequence[Hashable]
) -> list[tuple[Path, list[int]]]:
    """``merge_regions`` for regions that share their conditions.

    Args:
        conditions: What the paths point into. The unions' new conditions are appended to it.
        groups: One for each path. Only paths of the same group are joined.

    Returns:
        Each union of two or more paths, with their positions, ascending.
    """
    return _Merger(conditions, paths, groups).unions()


class _Merger:
    """Finds partners by lookup. A *line* holds the regions that agree on all features but one.

    A line's key is the sum of the hashes of the conditions that its regions share, so a region
    gets the key of each of its lines by one subtraction. Regions are numbered by their position
    in ``paths``, which grows as unions are made.
    """

    def __init__(
        self, conditions: list[Any], paths: Sequence[Path], groups: Sequence[Hashable]
    ) -> None:
        # The sums of Python's own hashes of tuples often collide, and in each process otherwise.
        # That would change the order in which lines are joined, and so the result.
        self.hash_of: dict[Hashable, int] = defaultdict(partial(Random(0).getrandbits, _HASH_BITS))
        self.conditions, self.hashes = conditions, self._hashes(conditions)
        self.paths, self.groups = list(paths), list(groups)
        self.sources: dict[int, list[int]] = {}
        self.absorbed: set[int] = set()
        # Most lines hold one region and need no list.
        self.first_in_line: dict[int, int] = {}
        self.lines: dict[int, list[int]] = {}
        self.unchecked: dict[int, None] = {}
        sizes = Counter(groups)
        self._add([region for region, group in enumerate(groups) if sizes[group] > 1])

    def unions(self) -> list[tuple[Path, list[int]]]:
        while self.unchecked:
            # The newest line first, so that the leaves of a tree fold up from the bottom.
            key, _ = self.unchecked.popitem()
            line = self.lines[key] = [r for r in self.lines[key] if r not in self.absorbed]
            if len(line) < 2:
                continue
            for neighbours in self._exact_lines(key, line):
                for condition, regions in _runs(neighbours):
                    if len(regions) > 1 and self.absorbed.isdisjoint(regions):
                        self._join(regions, condition)
        return [(self.paths[region], sources) for region, sources in self.sources.items()]

    def _hashes(self, conditions: list[Any]) -> list[int]:
        hash_of = self.hash_of
        return [hash_of[_identity(c)] if c else 0 for c in conditions]

    def _add(self, regions: list[int]) -> None:
        hashes, paths, groups = self.hashes, self.paths, self.groups
        first_in_line = self.first_in_line.setdefault
        for region in regions:
            path = paths[region]
            total = self.hash_of[groups[region]]
            for position in path:
                total += hashes[position]
            for position in path:
                if first_in_line(total - hashes[position], region) != region:
                    key = total - hashes[position]
                    self.lines.setdefault(key, [self.first_in_line[key]]).append(region)
                    self.unchecked[key] = None

    def _exact_lines(self, key: int, line: list[int]) -> Iterable[list[tuple[Condition, int]]]:
        """Hashes may collide, so the regions are grouped again by the conditions themselves."""
        conditions, lines = self.conditions, defaultdict(list)
        for region in line:
            path, group = self.paths[region], self.groups[region]
            hashes = [self.hashes[position] for position in path]
            own = conditions[path[hashes.index(sum(hashes) + self.hash_of[group] - key)]]
            others = [_identity(conditions[p]) for p in path if conditions[p] is not own]
            lines[group, own.feature.name, frozenset(others)].append((own, region))
        return lines.values()

    def _join(self, regions: list[int], condition: Condition) -> None:
        """Replace the regions by their union, which has ``condition`` where they differ."""
        path = list(self.paths[regions[0]])
        differing = [self.conditions[p].feature.name for p in path].index(condition.feature.name)
        if condition.missing and condition.takes_all_values:
            del path[differing]
        else:
            path[differing] = len(self.conditions)
            self.conditions.append(condition)
            self.hashes += self._hashes([condition])
        sources = [source for region in regions for source in self.sources.pop(region, [region])]
        self.absorbed.update(regions)
        union = len(self.paths)
        self.paths.append(tuple(path))
        self.groups.append(self.groups[regions[0]])
        self.sources[union] = sorted(sources)
        self._add([union])


def _identity(condition: Condition) -> tuple[Any, ...]:
    """The condition with its feature's name for the feature, which is far quicker to hash."""
    feature, first, second, missing = condition
    return feature.name, first, second, missing


def _runs(line: list[tuple[Condition, int]]) -> list[tuple[Condition, list[int]]]:
    """The line's regions in groups of neighbours, each with the union of their conditions."""
    runs: list[tuple[Condition, list[int]]] = []
    for condition, region in sorted(line, key=lambda entry: _start(entry[0])):
        if runs and (joined := runs[-1][0].join(condition)) is not None:
            runs[-1][1].append(region)
            runs[-1] = (joined, runs[-1][1])
        else:
            runs.append((condition, [region]))
    return runs


def _start(condition: Condition) -> float:
    return condition.first if isinstance(condition, Interval) else 0.0
