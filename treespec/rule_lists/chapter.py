"""One tree's rules, chosen and numbered for a reader."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from treespec.errors import OptionError
from treespec.model import Value
from treespec.model.outcomes import Outcome
from treespec.model.paths import as_region
from treespec.rule_lists.rule import Figures, Rule, RuleList
from treespec.text.wording import Wording, bracketed


class Chapter(NamedTuple):
    """The rules of tree ``number`` that the filters kept.

    Attributes:
        numbers: Each rule's number in the unfiltered list.
        n_read: People are shown this many rules, from the first. JSON has the rest too.
        total: How many people would be shown without filters.
        is_complete: Whether the filters kept every rule.
    """

    number: int
    listed: RuleList
    numbers: Sequence[int]
    n_read: int
    total: int
    is_complete: bool

    @property
    def otherwise(self) -> Rule | None:
        return self.listed.otherwise

    @property
    def has_weighted_figures(self) -> bool:
        read = self.listed.figures[: self.n_read]
        if self.otherwise:
            read.append(self.otherwise.figures)
        return any(is_weighted for _, _, is_weighted, _, _ in read)

    @property
    def has_errors(self) -> bool:
        return any(error is not None for _, _, _, error, _ in self.listed.figures)

    def table(self, wording: Wording, escape: Callable[[str], str] = str) -> "Table":
        """What people read, with each rule's conditions on one line, and "otherwise" last.

        ``escape`` is applied to each condition's phrase, once for all the rules that share it.
        """
        listed, read = self.listed, slice(self.n_read)
        phrases = list(map(escape, wording.phrase_each(listed.conditions)))
        in_brackets = list(map(bracketed, phrases))
        texts = []
        for path in listed.paths[read]:
            said = [in_brackets[position] for position in path if in_brackets[position]]
            if len(said) > 1:
                texts.append(" and ".join(said))
            else:
                texts.append("".join([phrases[position] for position in path]) or "always")
        notes = [listed.notes.get(position, ()) for position in range(self.n_read)]
        table = Table(
            list(self.numbers[read]),
            texts,
            listed.outcomes[read],
            listed.figures[read],
            notes,
            listed.leaves[read],
        )
        if last := self.otherwise:
            table.numbers.append(self.total + 1)
            table.conditions.append("otherwise" if self.total else "always")
            table.outcomes.append(last.outcome)
            table.figures.append(last.figures)
            table.notes.append(last.notes)
            table.leaves.append(last.leaves)
        return table


class Table(NamedTuple):
    """The columns of a table of rules."""

    numbers: list[int]
    conditions: list[str]
    outcomes: list[Outcome]
    figures: list[Figures]
    notes: list[tuple[str, ...]]
    leaves: list[tuple[int, ...]]


def chapter_of(
    number: int,
    listed: RuleList,
    wording: Wording,
    *,
    is_compact: bool = False,
    label: Value | None = None,
    min_rows: float = 0,
) -> Chapter:
    """Number the rules, and keep those for the class ``label`` that have ``min_rows`` rows."""
    size = total = len(listed.paths)
    if is_compact:
        matters = [_matters(listed, position, wording) for position in range(size)]
        listed = listed.take(sorted(range(size), key=lambda position: not matters[position]))
        total = sum(matters)
    if label is None and min_rows <= 0:
        return Chapter(number, listed, range(1, size + 1), total, total, is_complete=True)
    rows = [figures[0] for figures in listed.figures]
    if min_rows > 0 and rows and all(n_rows is None for n_rows in rows):
        raise OptionError(
            "the spec does not say how many rows its leaves have, so rules cannot be chosen by "
            "rows. Give a table to count with --data."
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
    n_read = sum(position < total for position in kept)
    return Chapter(number, listed, numbers, n_read, total, is_complete)


def _matters(listed: RuleList, position: int, wording: Wording) -> bool:
    """A compact rule may be there just for unexpected rows; then it matters once data has some."""
    rows = listed.figures[position][0]
    return bool(rows) or wording.is_expected(as_region(listed.conditions, listed.paths[position]))
