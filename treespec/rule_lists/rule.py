"""Rules, and lists of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from treespec.model import Model, Region, Tree
from treespec.model.outcomes import Outcome, leaf_notes, leaf_outcomes, leaves_before
from treespec.model.paths import Path, as_paths, as_region
from treespec.model.statistics import accuracies, leaf_statistics

# A rule's rows, right, is_weighted, error and is_partial, as ``support_text`` takes them.
Figures: TypeAlias = tuple[float | None, float | None, bool, float | None, bool]


class Rule(NamedTuple):
    """Every row in ``region`` gets ``outcome``.

    Attributes:
        leaves: The nodes at which those rows stop.
        rows: How many training rows it takes.
        right: The fraction of them that has the rule's class. If ``is_weighted``, it is the
            fraction of their training weight.
        error: A predicted number's mean distance from the truth, which only a recount knows.
        is_partial: Whether the rule takes only part of some leaves, which its figures leave out.
    """

    region: Region
    outcome: Outcome
    leaves: tuple[int, ...] = ()
    rows: float | None = None
    right: float | None = None
    error: float | None = None
    is_partial: bool = False
    notes: tuple[str, ...] = ()
    is_weighted: bool = False

    @property
    def figures(self) -> Figures:
        return self.rows, self.right, self.is_weighted, self.error, self.is_partial


class RuleList(NamedTuple):
    """Rules as lists with one entry for each, so that printing them needs no ``Rule`` objects.

    Attributes:
        conditions: What ``paths`` point into.
        notes: By the rule's position, for those that have any.
        otherwise: For a row that matches no rule; its region says nothing. Without it such a row
            gets no prediction, but none that the wording expects is left so.
    """

    conditions: list[Any]
    paths: list[Path]
    outcomes: list[Outcome]
    leaves: list[tuple[int, ...]]
    figures: list[Figures]
    notes: dict[int, tuple[str, ...]]
    otherwise: Rule | None

    @classmethod
    def of(cls, rules: Sequence[Rule], otherwise: Rule | None) -> "RuleList":
        conditions, paths = as_paths(rule.region for rule in rules)
        return cls(
            conditions,
            paths,
            outcomes=[rule.outcome for rule in rules],
            leaves=[rule.leaves for rule in rules],
            figures=[rule.figures for rule in rules],
            notes={position: rule.notes for position, rule in enumerate(rules) if rule.notes},
            otherwise=otherwise,
        )

    def rule(self, position: int) -> Rule:
        rows, right, is_weighted, error, is_partial = self.figures[position]
        return Rule(
            as_region(self.conditions, self.paths[position]),
            self.outcomes[position],
            self.leaves[position],
            rows=rows,
            right=right,
            error=error,
            is_partial=is_partial,
            notes=self.notes.get(position, ()),
            is_weighted=is_weighted,
        )

    def rules(self) -> list[Rule]:
        return list(map(self.rule, range(len(self.paths))))

    def take(self, positions: Sequence[int]) -> "RuleList":
        return self._replace(
            paths=[self.paths[position] for position in positions],
            outcomes=[self.outcomes[position] for position in positions],
            leaves=[self.leaves[position] for position in positions],
            figures=[self.figures[position] for position in positions],
            notes={new: self.notes[old] for new, old in enumerate(positions) if old in self.notes},
        )


class LeafFacts:
    """What one tree's leaves say, from which rules get their figures and notes."""

    def __init__(self, model: Model, tree: Tree) -> None:
        self._model = model
        self._statistics = leaf_statistics(model, tree)
        self._positions = leaves_before(tree)
        self._notes = leaf_notes(tree)
        self._outcomes = leaf_outcomes(model, tree)

    def outcome(self, leaf: int) -> Outcome:
        return self._outcomes[self._positions[leaf]]

    def n_rows(self, leaf: int) -> Any:
        return self._statistics.rows[self._positions[leaf]]

    def outcomes(self) -> list[Outcome]:
        """Each leaf's, in pre-order."""
        return self._outcomes

    def figures(self, groups: Sequence[Sequence[int]], outcomes: list[Outcome]) -> list[Figures]:
        """The figures of rules, given each one's leaves (one or more) and its outcome."""
        statistics, positions = self._statistics, self._positions
        firsts = [positions[leaves[0]] for leaves in groups]
        rows = [statistics.rows[first] for first in firsts]
        sums = [statistics.sums[first] for first in firsts]
        are_weighted = [statistics.is_weighted[first] for first in firsts]
        for rule, leaves in enumerate(groups):
            if len(leaves) > 1:
                pooled = statistics.pooled([positions[leaf] for leaf in leaves])
                rows[rule], _, sums[rule], are_weighted[rule] = pooled
        accuracy = accuracies(self._model, outcomes, sums)
        return [
            (n_rows, right, is_weighted and right is not None, None, False)
            for n_rows, right, is_weighted in zip(rows, accuracy, are_weighted, strict=True)
        ]

    def notes(self, leaves: Iterable[int]) -> tuple[str, ...]:
        found = (self._notes.get(self._positions[leaf]) for leaf in leaves)
        return tuple(dict.fromkeys(filter(None, found)))

    def rule(self, region: Region, outcome: Outcome, leaves: tuple[int, ...]) -> Rule:
        if not leaves:
            return Rule(region, outcome)
        rows, right, is_weighted, _, _ = self.figures([leaves], [outcome])[0]
        notes = self.notes(leaves)
        return Rule(region, outcome, leaves, rows, right, notes=notes, is_weighted=is_weighted)
