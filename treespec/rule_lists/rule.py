"""Rules, and lists of them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from treespec.model import Model, Region, Tree
from treespec.model.condition_texts import condition_texts
from treespec.model.outcomes import Outcome, leaf_notes, leaf_outcomes, leaves_before
from treespec.model.paths import Path, as_paths, as_region
from treespec.model.statistics import accuracies, leaf_statistics
from treespec.text.wording import Wording, bracketed

if TYPE_CHECKING:
    from treespec.model.arrays import Branches

# What the paths of rules point into. A large tree's are kept as arrays.
Conditions: TypeAlias = "list[Any] | Branches"
# A rule's rows, right, is_weighted, error and is_partial, as ``support_text`` takes them.
RuleStatistics: TypeAlias = tuple[float | None, float | None, bool, float | None, bool]


class Rule(NamedTuple):
    """Every row in ``region`` gets ``outcome``.

    Attributes:
        leaves: The nodes at which those rows stop.
        rows: How many training rows it takes.
        right: The fraction of them that has the rule's class. If ``is_weighted``, it is the
            fraction of their training weight.
        error: A predicted number's mean distance from the truth, which only a recount knows.
        is_partial: Whether the rule takes only part of some leaves, which its statistics leave out.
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
    def statistics(self) -> RuleStatistics:
        return self.rows, self.right, self.is_weighted, self.error, self.is_partial


class RuleList(NamedTuple):
    """Rules as lists with one entry for each, so that printing them needs no ``Rule`` objects.

    Attributes:
        notes: By the rule's position, for those that have any.
        otherwise: The rule for the rows that match no other. If it is None, such rows get no
            prediction, and all of them have a missing or unlisted value that goes unmentioned.
    """

    conditions: Conditions
    paths: list[Path]
    outcomes: list[Outcome]
    leaves: list[tuple[int, ...]]
    statistics: list[RuleStatistics]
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
            statistics=[rule.statistics for rule in rules],
            notes={position: rule.notes for position, rule in enumerate(rules) if rule.notes},
            otherwise=otherwise,
        )

    def region(self, position: int) -> Region:
        conditions, path = self.conditions, self.paths[position]
        if isinstance(conditions, list):
            return as_region(conditions, path)
        return Region(map(conditions.condition, path))

    def rule(self, position: int) -> Rule:
        rows, right, is_weighted, error, is_partial = self.statistics[position]
        return Rule(
            self.region(position),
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
            statistics=[self.statistics[position] for position in positions],
            notes={new: self.notes[old] for new, old in enumerate(positions) if old in self.notes},
        )


def plain_phrases(conditions: Conditions, wording: Wording) -> list[str]:
    """Each condition as people read it; empty where there is nothing to say."""
    if isinstance(conditions, list):
        return wording.phrase_each(conditions)
    return list(wording.phrase_branches(conditions).tolist())


def exact_texts(conditions: Conditions) -> list[str]:
    """Each condition in full, as a spec has it."""
    if isinstance(conditions, list):
        return condition_texts(conditions)
    from treespec.model.branch_texts import branch_texts

    return list(branch_texts(conditions).tolist())


def one_line_each(phrases: list[str], paths: Iterable[Path]) -> list[str]:
    """``conjunction`` of each path's phrases, or "always"."""
    in_brackets = list(map(bracketed, phrases))
    lines = []
    for path in paths:
        said = [*filter(None, map(in_brackets.__getitem__, path))]
        if len(said) > 1:
            lines.append(" and ".join(said))
        else:
            lines.append("".join([phrases[position] for position in path]) or "always")
    return lines


class LeafFacts:
    """What one tree's leaves say, from which rules get their statistics and notes."""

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

    def statistics(
        self, groups: Sequence[Sequence[int]], outcomes: list[Outcome]
    ) -> list[RuleStatistics]:
        """The statistics of rules, given each one's leaves (one or more) and its outcome."""
        of_leaves, positions = self._statistics, self._positions
        firsts = [positions[leaves[0]] for leaves in groups]
        rows = [of_leaves.rows[first] for first in firsts]
        sums = [of_leaves.sums[first] for first in firsts]
        are_weighted = [of_leaves.is_weighted[first] for first in firsts]
        for rule, leaves in enumerate(groups):
            if len(leaves) > 1:
                pooled = of_leaves.pooled([positions[leaf] for leaf in leaves])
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
        rows, right, is_weighted, _, _ = self.statistics([leaves], [outcome])[0]
        notes = self.notes(leaves)
        return Rule(region, outcome, leaves, rows, right, notes=notes, is_weighted=is_weighted)
