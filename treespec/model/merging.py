"""Merging disjoint regions into fewer disjoint regions that hold the same rows."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter, itemgetter
from typing import NamedTuple

from treespec.model import Condition, Interval, Region

_NAME, _SET = attrgetter("feature.name"), itemgetter(1, 2, 3)


class Merged(NamedTuple):
    """A union of regions; ``sources`` are their positions in the input, ascending."""

    region: Region
    sources: list[int]


def merge_regions(regions: Iterable[Region]) -> list[Merged]:
    """Join regions that differ on one feature until no two can be joined.

    The result is ordered by first source. It is small, though not always the smallest there is.
    """
    merger = _Merger()
    for position, region in enumerate(regions):
        merger.add(Merged(region, [position]))
    return merger.finish()


class _Merger:
    """Finds partners by lookup: a line holds the regions that agree on all features but one."""

    def __init__(self) -> None:
        self.alive: dict[int, Merged] = {}
        # Most lines hold one region and need no list.
        self.firsts: dict[int, Merged] = {}
        self.lines: dict[int, list[Merged]] = {}
        self.crowded: dict[int, None] = {}

    def add(self, part: Merged) -> None:
        self.alive[part.sources[0]] = part
        for key in _line_keys(part.region):
            if (first := self.firsts.setdefault(key, part)) is not part:
                self.lines.setdefault(key, [first]).append(part)
                self.crowded[key] = None

    def finish(self) -> list[Merged]:
        while self.crowded:
            # The newest line first, so that the leaves of a tree fold up from the bottom.
            key, _ = self.crowded.popitem()
            line = self.lines[key] = [p for p in self.lines[key] if self._is_alive(p)]
            for neighbours in _exact_lines(key, line) if line[1:] else ():
                for condition, parts in _runs(neighbours):
                    if len(parts) > 1 and all(map(self._is_alive, parts)):
                        for part in parts:
                            del self.alive[part.sources[0]]
                        sources = sorted(source for part in parts for source in part.sources)
                        self.add(Merged(parts[0].region.replace(condition), sources))
        return [self.alive[first] for first in sorted(self.alive)]

    def _is_alive(self, part: Merged) -> bool:
        return self.alive.get(part.sources[0]) is part


def _line_keys(region: Region) -> list[int]:
    """For each condition, a hash of all the others. No Python code runs for a single condition."""
    hashes = list(map(hash, zip(map(_NAME, region), map(_SET, region), strict=True)))
    return list(map(sum(hashes).__sub__, hashes))


def _exact_lines(key: int, parts: list[Merged]) -> Iterable[list[tuple[Condition, Merged]]]:
    """Hashes may collide, so the parts are grouped again by the conditions themselves."""
    lines = defaultdict(list)
    for part in parts:
        for condition, its_key in zip(part.region, _line_keys(part.region), strict=True):
            if its_key == key:
                others = frozenset(part.region) - {condition}
                lines[condition.feature.name, others].append((condition, part))
    return lines.values()


def _runs(line: list[tuple[Condition, Merged]]) -> list[tuple[Condition, list[Merged]]]:
    """The line's neighbours in groups, each with the union of their conditions."""
    runs: list[tuple[Condition, list[Merged]]] = []
    for condition, part in sorted(line, key=lambda entry: _start(entry[0])):
        if runs and (joined := runs[-1][0].join(condition)) is not None:
            runs[-1][1].append(part)
            runs[-1] = (joined, runs[-1][1])
        else:
            runs.append((condition, [part]))
    return runs


def _start(condition: Condition) -> float:
    return condition.first if isinstance(condition, Interval) else 0.0
