"""A model's rules, chosen and numbered, in each format."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from treespec.errors import OptionError, brief, check_choice, suggest
from treespec.files import PathLike
from treespec.model import ClassLeaf, Model, Value
from treespec.rule_lists.compact import compact_rules
from treespec.rule_lists.disjoint import disjoint_rules
from treespec.rule_lists.outline import tree_numbers
from treespec.rule_lists.rule import Rule, RuleList
from treespec.spec import as_model
from treespec.text.environment import fill
from treespec.text.escaping import csv_line, markdown_text
from treespec.text.phrases import label_text, phrases_for
from treespec.text.wording import Wording, conjunction

if TYPE_CHECKING:
    import pandas as pd

_TEMPLATES = {"text": "txt", "markdown": "md", "csv": "csv", "json": "json"}


class Line(NamedTuple):
    """A rule as it is listed. One that ``is_read`` is shown to people; JSON has the rest too."""

    number: int
    rule: Rule
    phrases: list[str]
    is_read: bool


class Chapter(NamedTuple):
    """One tree's rules. ``total`` counts those that are read, before any filter."""

    number: int
    lines: list[Line]
    otherwise: Rule | None
    total: int
    is_complete: bool

    @property
    def read(self) -> list[Line]:
        return [line for line in self.lines if line.is_read]

    @property
    def table(self) -> list[tuple[int, str, Rule]]:
        """What people read, with each rule's conditions on one line, and "otherwise" last."""
        table = [(n, conjunction(phrases) or "always", rule) for n, rule, phrases, _ in self.read]
        if self.otherwise:
            table.append((self.total + 1, "otherwise" if self.total else "always", self.otherwise))
        return table


@dataclass(frozen=True, repr=False)
class RuleBook:
    """What ``rules`` gives. It prints as text, and iterates over its rules."""

    model: Model
    chapters: list[Chapter]
    is_compact: bool
    is_recounted: bool
    assumption: str

    def format(self, name: str = "text") -> str:
        """The rules as "text", "markdown", "csv" or "json"."""
        check_choice("format", name, _TEMPLATES)
        return fill(
            f"rules/rules.{_TEMPLATES[name]}.j2",
            book=self,
            model=self.model,
            say=phrases_for(self.model),
            label=label_text,
            markdown=markdown_text,
            csv_line=csv_line,
            json=partial(json.dumps, ensure_ascii=False, default=asdict),
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row for each rule, with the columns of the CSV format."""
        import pandas as pd

        return pd.DataFrame(self.records(), columns=self.columns)

    @property
    def columns(self) -> list[str]:
        model = self.model
        is_used = {
            "tree": model.combine,
            "rule": True,
            "if": True,
            "then": True,
            "rows": True,
            "at_least": self.is_compact and not self.is_recounted,
            "right": model.outputs.leaf_type is ClassLeaf,
            "weighted": any(rule.is_weighted for c in self.chapters for _, _, rule in c.table),
            "error": any(rule.error is not None for rule in self),
            "note": any(rule.notes for rule in self),
        }
        return [name for name, used in is_used.items() if used]

    def records(self) -> list[dict[str, Any]]:
        """The rules that people read, and then each tree's "otherwise", by column."""
        columns = self.columns
        records = (
            {"tree": chapter.number, "rule": number, "if": text, "then": rule.outcome}
            | {"rows": rule.rows, "at_least": rule.is_partial, "right": rule.right}
            | {"weighted": rule.is_weighted, "error": rule.error, "note": "; ".join(rule.notes)}
            for chapter in self.chapters
            for number, text, rule in chapter.table
        )
        return [{name: record[name] for name in columns} for record in records]

    def __iter__(self) -> Iterator[Rule]:
        return (line.rule for chapter in self.chapters for line in chapter.lines)

    def __len__(self) -> int:
        return sum(len(chapter.lines) for chapter in self.chapters)

    def __repr__(self) -> str:
        return self.format().removesuffix("\n")

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def rules(
    model: "Model | PathLike",
    compact: bool = False,
    *,
    data: Any = None,
    label: Value | None = None,
    min_rows: float = 0,
    tree: int | None = None,
) -> RuleBook:
    """The model as rules. Each row matches one, or with ``compact`` any number that agree.

    ``data``, a table or its path, is counted in place of the training rows. ``label`` keeps the
    rules for one class, ``min_rows`` those with that many rows, and ``tree`` those of one tree of
    an ensemble, counting from 1.
    """
    model = as_model(model)
    wording = Wording(model)
    wanted = None if label is None else _class_named(model, label)
    # "Otherwise" means nothing once a filter has hidden some of the rules before it.
    has_otherwise = label is None and min_rows <= 0
    list_rules = partial(compact_rules, otherwise=has_otherwise) if compact else disjoint_rules
    lists = {
        number: list_rules(model, model.trees[number - 1], wording)
        for number in tree_numbers(model, tree)
    }
    if data is not None:
        from treespec.rule_lists.recount import recounted

        lists = recounted(model, lists, data, overlapping=compact)
    chapters = [
        _chapter(number, listed, wording, compact, wanted, min_rows)
        for number, listed in lists.items()
    ]
    return RuleBook(model, chapters, compact, data is not None, wording.assumption)


def _chapter(
    number: int,
    listed: RuleList,
    wording: Wording,
    compact: bool,
    label: Value | None,
    min_rows: float,
) -> Chapter:
    lines = [
        Line(0, rule, wording.phrases(rule.region), not compact or _matters(rule, wording))
        for rule in listed.rules
    ]
    lines.sort(key=lambda line: not line.is_read)
    if min_rows > 0 and lines and all(line.rule.rows is None for line in lines):
        raise OptionError(
            "the spec does not say how many rows its leaves have, so rules cannot be chosen by "
            "rows. Give a table to count with --data."
        )
    kept = [
        line._replace(number=position)
        for position, line in enumerate(lines, 1)
        if label in (None, line.rule.outcome) and (line.rule.rows or 0) >= min_rows
    ]
    is_complete = len(kept) == len(lines)
    otherwise = listed.otherwise if is_complete else None
    return Chapter(number, kept, otherwise, sum(line.is_read for line in lines), is_complete)


def _matters(rule: Rule, wording: Wording) -> bool:
    """A compact rule may be there just for unexpected rows; then it matters once data has some."""
    return bool(rule.rows) or wording.is_expected(rule.region)


def _class_named(model: Model, label: Value) -> Value:
    """The class itself, given it or its text."""
    if model.outputs.leaf_type is not ClassLeaf or (
        model.combine and model.combine.method != "vote"
    ):
        raise OptionError("this model's rules give numbers, not classes. Leave out the class.")
    classes = model.classes or ()
    for known in classes:
        if label in (known, str(known), label_text(known)):
            return known
    raise OptionError(f"{brief(label)} is not one of the classes. {suggest(label, classes)}")
