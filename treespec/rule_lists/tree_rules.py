"""One tree's rules, chosen and numbered for a reader."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from treespec.errors import OptionError
from treespec.model import Value
from treespec.model.outcomes import Outcome
from treespec.rule_lists.rule import Rule, RuleList, RuleStatistics, one_line_each, plain_phrases
from treespec.text.wording import Wording


class TreeRules(NamedTuple):
    """The rules of tree ``number`` that the filters kept.

    Attributes:
        numbers: Each rule's number in the unfiltered list.
        n_shown: People are shown this many rules, from the first. JSON has the rest too.
        total: How many people would be shown without filters.
        is_complete: Whether the filters kept every rule.
    """

    number: int
    listed: RuleList
    numbers: Sequence[int]
    n_shown: int
    total: int
    is_complete: bool

    @property
    def otherwise(self) -> Rule | None:
        return self.listed.otherwise

    @property
    def has_weighted_accuracy(self) -> bool:
        shown = self.listed.statistics[: self.n_shown]
        if self.otherwise:
            shown.append(self.otherwise.statistics)
        return any(is_weighted for _, _, is_weighted, _, _ in shown)

    @property
    def has_errors(self) -> bool:
        return any(error is not None for _, _, _, error, _ in self.listed.statistics)

    def table(self, wording: Wording, escape: Callable[[str], str] = str) -> "RuleTable":
        """What people read, with each rule's conditions on one line, and "otherwise" last.

        ``escape`` is applied to each condition's phrase, once for all the rules that share it.
        """
        listed, shown = self.listed, slice(self.n_shown)
        phrases = list(map(escape, plain_phrases(listed.conditions, wording)))
        texts = one_line_each(phrases, listed.paths[shown])
        notes = [listed.notes.get(position, ()) for position in range(self.n_shown)]
        table = RuleTable(
            list(self.numbers[shown]),
            texts,
            listed.outcomes[shown],
            listed.statistics[shown],
            notes,
            listed.leaves[shown],
        )
        if last := self.otherwise:
            table.numbers.append(self.total + 1)
            table.conditions.append("otherwise" if self.total else "always")
            table.outcomes.append(last.outcome)
            table.statistics.append(last.statistics)
            table.notes.append(last.notes)
            table.leaves.append(last.leaves)
        return table


class RuleTable(NamedTuple):
    """The columns of a table of rules."""

    numbers: list[int]
    conditions: list[str]
    outcomes: list[Outcome]
    statistics: list[RuleStatistics]
    notes: list[tuple[str, ...]]
    leaves: list[tuple[int, ...]]


def numbered_rules(
    number: int,
    listed: RuleList,
    wording: Wording,
    *,
    is_compact: bool = False,
    label: Value | None = None,
    min_rows: float = 0,
) -> TreeRules:
    """Number the rules, and keep those for the class ``label`` that have ``min_rows`` rows."""
    size = total = len(listed.paths)
    if is_compact:
        is_shown = [_is_shown(listed, position, wording) for position in range(size)]
        listed = listed.take(sorted(range(size), key=lambda position: not is_shown[position]))
        total = sum(is_shown)
    if label is None and min_rows <= 0:
        return TreeRules(number, listed, range(1, size + 1), total, total, is_complete=True)
    rows = [statistics[0] for statistics in listed.statistics]
    if min_rows > 0 and rows and all(n_rows is None for n_rows in rows):
        raise OptionError(
            "the spec does not say how many rows its leaves have, so rules cannot be chosen by "
            "rows. Give a table to count with --data (in Python, data=)."
        )
    kept = [
        position
        for position, outcome in enumerate(listed.outcomes)
        if label in (None, outcome) and (rows[position] or 0) >= min_rows
    ]
    is_complete = len(kept) == size
    if not is_complete:
        listed = listed.take(kept)._replace(otherwise=None)
    numbers = [position + 1 for position in kept]
    n_shown = sum(position < total for position in kept)
    return TreeRules(number, listed, numbers, n_shown, total, is_complete)


def _is_shown(listed: RuleList, position: int, wording: Wording) -> bool:
    """A compact rule that only missing or new values can match is hidden, unless it has rows."""
    rows = listed.statistics[position][0]
    return bool(rows) or wording.is_expected(listed.region(position))
