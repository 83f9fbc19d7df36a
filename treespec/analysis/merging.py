"""Merging disjoint regions into fewer disjoint regions that hold the same rows."""

import random
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from treespec.model import Condition, Interval, Region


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
        # A sum of random tags names a set of conditions, and one subtraction leaves one out.
        draw = random.Random(0).getrandbits
        self.tags: dict[Condition, int] = defaultdict(lambda: draw(128))
        self.lines: dict[tuple[str, int], list[tuple[Condition, Merged]]] = defaultdict(list)
        self.crowded: dict[tuple[str, int], None] = {}
        self.alive: dict[int, Merged] = {}

    def add(self, part: Merged) -> None:
        self.alive[part.sources[0]] = part
        tags = [self.tags[condition] for condition in part.region]
        total = sum(tags)
        for condition, tag in zip(part.region, tags, strict=True):
            key = (condition.feature.name, total - tag)
            line = self.lines[key]
            line.append((condition, part))
            if len(line) > 1:
                self.crowded[key] = None

    def finish(self) -> list[Merged]:
        while self.crowded:
            # The newest line first, so that the leaves of a tree fold up from the bottom.
            key, _ = self.crowded.popitem()
            line = [e for e in self.lines[key] if self.alive.get(e[1].sources[0]) is e[1]]
            self.lines[key] = line
            for condition, parts in _runs(line):
                if len(parts) > 1:
                    for part in parts:
                        del self.alive[part.sources[0]]
                    sources = sorted(source for part in parts for source in part.sources)
                    self.add(Merged(parts[0].region.replace(condition), sources))
        return [self.alive[first] for first in sorted(self.alive)]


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
