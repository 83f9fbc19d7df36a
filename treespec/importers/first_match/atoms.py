"""One feature's inputs, cut into the pieces that no rule tells apart.

A set of these atoms is an int with a bit for each, and so is a set of rules.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import and_, or_, xor

from treespec.model import Condition, Feature, Interval, Membership, Value
from treespec.model.conditions import is_missing, only_missing
from treespec.model.floats import INF, above, below
from treespec.model.guards import admitted

_REMEMBERED = 1 << 12


def runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of 1 bits."""
    while bits:
        lowest = bits & -bits
        carried = bits + lowest
        yield lowest.bit_length() - 1, (carried & -carried).bit_length() - 1
        bits &= carried


class Atoms:
    """A number's atoms are its intervals in rising order. A category's are its values, and then
    one for all unlisted values. The last atom of either is the missing value.

    Args:
        tested: By rule number, the conditions of which an input must pass one. Other rules take
            any input.

    Attributes:
        possible: The atoms that hold some input which the feature's own keys admit.
        ordinary: The atoms of numbers, or of listed values.
        of_rule: By rule number, for the rules in ``tested``.
    """

    def __init__(
        self, feature: Feature, tested: Mapping[int, Sequence[Condition]], n_rules: int
    ) -> None:
        self.feature = feature
        allowed = admitted(feature)
        conditions = [allowed, *(condition for own in tested.values() for condition in own)]
        intervals = [c for c in conditions if isinstance(c, Interval) and c.takes_values]
        firsts = {-INF, *(c.first for c in intervals)}
        self._firsts = sorted(firsts | {above(c.last) for c in intervals if c.last < INF})
        n_ordinary = len(feature.values) or len(self._firsts)
        self._size = n_ordinary + feature.is_category + 1
        self.everything, self.missing = (1 << self._size) - 1, 1 << (self._size - 1)
        self.ordinary = (1 << n_ordinary) - 1
        self._unlisted = self.everything ^ self.ordinary ^ self.missing
        self.possible = self.atoms_of([allowed]) & ~self._empty_atoms()
        self.of_rule = {rule: self.atoms_of(own) & self.possible for rule, own in tested.items()}
        takers = self._takers(n_rules)
        self._some, self._every = _segment_tree(takers, or_), _segment_tree(takers, and_)
        self.rules_for = lru_cache(_REMEMBERED)(self._rules_for)

    def tests_for(self, atoms: int) -> list[int]:
        """The binary splits that help to set ``atoms`` apart, each as the atoms of one side."""
        if self.feature.is_category:
            return [atoms]
        tests = []
        for start, stop in runs(atoms & self.ordinary):
            lower, upper = (1 << start) - 1, self.ordinary >> stop << stop
            for outside in filter(None, (lower, upper)):
                # Missing values go first with the rule if it takes them, or else away from it.
                both = [outside, outside | self.missing]
                tests += both if atoms & self.missing else both[::-1]
        return [*tests, self.missing]

    def conditions(self, groups: Sequence[int]) -> list[tuple[Condition, int]]:
        """The branches of a split into disjoint ``groups`` of atoms, each with its group's
        position. Atoms that are in no group cannot occur there, and join a neighbour."""
        if self.feature.is_category:
            return self._memberships(groups)
        starts = sorted(
            (start, group)
            for group, atoms in enumerate(groups)
            for start, _ in runs(atoms & self.ordinary)
        )
        starts = [own for at, own in enumerate(starts) if not at or own[1] != starts[at - 1][1]]
        firsts = [-INF, *(self._firsts[start] for start, _ in starts[1:])]
        lasts = [*map(below, firsts[1:]), INF]
        branches: list[tuple[Condition, int]] = [
            (Interval(self.feature, first, last), group)
            for first, last, (_, group) in zip(firsts, lasts, starts, strict=True)
        ]
        taker = next((at for at, atoms in enumerate(groups) if atoms & self.missing), None)
        if taker is None and self.feature.required:
            return branches
        for position, (condition, group) in enumerate(branches):
            if taker in (None, group):
                branches[position] = condition.with_missing(), group
                return branches
        assert taker is not None
        return [*branches, (only_missing(self.feature), taker)]

    def piece(self, atoms: int) -> Condition:
        """A condition that takes some of the atoms and no others. For a readable example, it
        prefers ordinary atoms to the missing value, and that to unlisted values."""
        if self.feature.is_category:
            listed = atoms & self.ordinary
            if listed or not atoms & self.missing:
                return Membership(self.feature, listed, unlisted=not listed)
        for start, stop in runs(atoms & self.ordinary):
            return self._interval(start, stop)
        return only_missing(self.feature)

    def atom_of(self, value: Value | None) -> int:
        if is_missing(self.feature, value) or value is None:
            return self.missing
        if self.feature.is_category:
            return 1 << self.feature.codes.get(value, len(self.feature.values))
        return 1 << (bisect_right(self._firsts, float(value)) - 1)

    def _memberships(self, groups: Sequence[int]) -> list[tuple[Condition, int]]:
        groups, reached = list(groups), sum(groups) & self.ordinary
        spare = self.everything ^ sum(groups)
        if self.feature.required:
            spare &= self.ordinary
        taker = next((at for at, atoms in enumerate(groups) if atoms & self._unlisted), -1)
        groups[taker] |= spare
        branches: list[tuple[Condition, int]] = []
        for group, atoms in enumerate(groups):
            listed, missing = atoms & self.ordinary, bool(atoms & self.missing)
            condition = Membership(self.feature, listed, bool(atoms & self._unlisted), missing)
            # Unlisted values follow missing ones unless a branch says otherwise.
            plain = condition._replace(unlisted=False)
            is_shorter = plain.bounds or 2 * listed.bit_count() <= len(self.feature.values)
            if (missing and is_shorter and listed & reached) or not self.feature.has_unlisted:
                condition = plain
            branches.append((condition, group))
        return branches

    def _interval(self, start: int, stop: int) -> Interval:
        last = below(self._firsts[stop]) if stop < len(self._firsts) else INF
        return Interval(self.feature, self._firsts[start], last)

    def _empty_atoms(self) -> int:
        if self.feature.is_category:
            return 0 if self.feature.has_unlisted else self._unlisted
        if self.feature.missing_range is None:
            return 0
        return sum(self._interval(at, at + 1).is_empty << at for at in range(len(self._firsts)))

    def atoms_of(self, conditions: Sequence[Condition]) -> int:
        atoms = 0
        for condition in conditions:
            if isinstance(condition, Membership):
                atoms |= condition.mask | self._unlisted * condition.unlisted
            elif condition.takes_values:
                start, stop = bisect_left(self._firsts, condition.first), len(self._firsts)
                if condition.last < INF:
                    stop = bisect_left(self._firsts, above(condition.last))
                atoms |= (1 << stop) - (1 << start)
            atoms |= self.missing * condition.missing
        return atoms

    def _takers(self, n_rules: int) -> list[int]:
        """For each atom, the rules that take it."""
        holders: dict[int, int] = defaultdict(int)
        for rule, atoms in self.of_rule.items():
            holders[atoms] |= 1 << rule
        toggles = [0] * (self._size + 1)
        toggles[0] = ((1 << n_rules) - 1) ^ sum(holders.values())
        for atoms, rules in holders.items():
            for start, stop in runs(atoms):
                toggles[start] ^= rules
                toggles[stop] ^= rules
        return list(accumulate(toggles[:-1], xor))

    def _rules_for(self, atoms: int) -> tuple[int, int]:
        """The rules that take some of the atoms, and those that take all of them."""
        some, every = 0, -1
        for start, stop in runs(atoms):
            start, stop = start + self._size, stop + self._size
            while start < stop:
                if start & 1:
                    some, every = some | self._some[start], every & self._every[start]
                if stop & 1:
                    some, every = some | self._some[stop - 1], every & self._every[stop - 1]
                start, stop = (start + 1) >> 1, stop >> 1
        return some, every


def _segment_tree(values: list[int], combine: Callable[[int, int], int]) -> list[int]:
    """The values are the second half. Each entry j before them combines 2j and 2j + 1."""
    entries = [0] * len(values) + values
    for entry in range(len(values) - 1, 0, -1):
        entries[entry] = combine(entries[2 * entry], entries[2 * entry + 1])
    return entries
