"""Which rules of an ordered list can still win in a box of inputs."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, reduce
from operator import and_
from typing import Any, NamedTuple, TypeAlias

from treespec.importers.first_match.atoms import Atoms
from treespec.model import Condition, Feature, Region
from treespec.prediction.cases import Row, example_row

# For each feature, a set of its atoms.
Box: TypeAlias = tuple[int, ...]


class ListedRule(NamedTuple):
    """Matches a row that, for each name in ``tests``, passes one of its conditions.

    Rules with equal outcomes may share a leaf.
    """

    tests: Mapping[str, Sequence[Condition]]
    outcome: Hashable


class Part(NamedTuple):
    """A box, with sets of rules.

    Attributes:
        live: The rules that match some of the box, and have not been ruled out as winners.
        covering: For each feature, the rules that take all of the box's atoms.
    """

    box: Box
    live: int
    covering: tuple[int, ...]


def first_of(rules: int) -> int:
    return (rules & -rules).bit_length() - 1


class RuleSpace:
    """The rules, and after them one more that takes any input: number ``fallback``, whose outcome
    is ``otherwise``."""

    def __init__(
        self, features: Sequence[Feature], rules: Sequence[ListedRule], otherwise: Hashable
    ) -> None:
        self.fallback = len(rules)
        self.outcomes: list[Any] = [*(rule.outcome for rule in rules), otherwise]
        tested: dict[str, dict[int, Sequence[Condition]]] = defaultdict(dict)
        for number, rule in enumerate(rules):
            for name, conditions in rule.tests.items():
                tested[name][number] = conditions
        # A feature that no rule tests has no part in any box.
        self.axes = [Atoms(f, tested[f.name], len(rules) + 1) for f in features if f.name in tested]
        self.whole: Box = tuple(axis.possible for axis in self.axes)
        self.tests_of = cache(self._tests_of)

    def box_of(self, rule: int) -> Box:
        return tuple(axis.of_rule.get(rule, axis.possible) for axis in self.axes)

    def part(self, box: Box) -> Part:
        live, covering = (2 << self.fallback) - 1, []
        for axis, atoms in zip(self.axes, box, strict=True):
            some, every = axis.rules_for(atoms)
            live &= some
            covering.append(every)
        return Part(box, live, tuple(covering))

    def narrowed(self, part: Part, feature: int, atoms: int) -> Part:
        box, live, covering = part
        some, every = self.axes[feature].rules_for(atoms)
        return Part(
            (*box[:feature], atoms, *box[feature + 1 :]),
            live & some,
            (*covering[:feature], every, *covering[feature + 1 :]),
        )

    def open_tests(self, part: Part, rule: int) -> Iterator[tuple[int, list[int]]]:
        """Each feature on which the rule does not take the whole box, with tests for it."""
        for feature, atoms, tests in self.tests_of(rule):
            if part.box[feature] & ~atoms:
                yield feature, tests

    def first_to_cover(self, box: Box) -> int:
        """The first rule that takes every input in the box."""
        part = self.part(box)
        return first_of(reduce(and_, part.covering, part.live))

    def example(self, box: Box) -> Row:
        return example_row(Region(map(Atoms.piece, self.axes, box)))

    def winner(self, row: Row) -> int:
        """The first rule that matches a row of typed values."""
        return first_of(self.part(tuple(a.atom_of(row[a.feature.name]) for a in self.axes)).live)

    def _tests_of(self, rule: int) -> list[tuple[int, int, list[int]]]:
        return [
            (feature, axis.of_rule[rule], axis.tests_for(axis.of_rule[rule]))
            for feature, axis in enumerate(self.axes)
            if rule in axis.of_rule
        ]
