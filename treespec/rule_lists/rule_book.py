"""A model's rules, chosen and numbered, in each format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from treespec.errors import OptionError
from treespec.files import PathLike, check_suffix, write_file
from treespec.model import ClassLeaf, Model, Value
from treespec.model.outcomes import decides_classes
from treespec.model.parsing import class_named
from treespec.model.traversal import splits_without_missing
from treespec.rule_lists import lines
from treespec.rule_lists.advice import advice_on
from treespec.rule_lists.compact import compact_rules
from treespec.rule_lists.disjoint import disjoint_rules, stops_expected_rows
from treespec.rule_lists.listing import TABLE_SUFFIXES, Listing, check_target_has_data
from treespec.rule_lists.outline import tree_numbers
from treespec.rule_lists.rule import Rule, RuleList
from treespec.rule_lists.tree_rules import TreeRules, numbered_rules
from treespec.spec import ModelLike, as_model
from treespec.text.environment import environment
from treespec.text.escaping import csv_line, markdown_text
from treespec.text.numbers import count_text
from treespec.text.phrases import Phrases
from treespec.text.wording import Wording
from treespec.text.xlsx import xlsx_bytes

# The rules of a larger ensemble are not kept, but made again for each reading.
_MOST_NODES_KEPT = 100_000


@dataclass(frozen=True)
class _RulesOnDemand:
    """Every tree's unfiltered rules, with only one tree's in memory at a time."""

    model: Model
    wording: Wording

    def __iter__(self) -> Iterator[TreeRules]:
        for number, tree in enumerate(self.model.trees, 1):
            yield numbered_rules(
                number, disjoint_rules(self.model, tree, self.wording), self.wording
            )


@dataclass(frozen=True, repr=False)
class RuleBook(Listing):
    """What ``rules`` gives. It prints as text, and iterates over its rules."""

    _sheet_name = "Rules"
    _formats = (*Listing._formats, "table")

    model: Model
    by_tree: list[TreeRules] | _RulesOnDemand
    is_compact: bool
    is_recounted: bool
    wording: Wording = field(compare=False)

    @property
    def assumption(self) -> str:
        return self.wording.assumption

    @property
    def has_every_tree(self) -> bool:
        return not isinstance(self.by_tree, list) or len(self.by_tree) == len(self.model.trees)

    @cached_property
    def advice(self) -> str:
        """A line that names a command that shows more than these rules do; usually empty."""
        return advice_on(self.model, self.by_tree)

    def remarks(self) -> list[str]:
        say = Phrases(self.model)
        heading = f"{self.heading(say)} {self.reading(say)}"
        return [heading, *filter(None, [self.assumption, self.advice])]

    def format(self, format: str = "text") -> str:
        """The rules as "text", "markdown", "csv" or "json", or as a decision "table" in CSV."""
        if format != "table":
            return super().format(format)
        from treespec.rule_lists.decision_table import table_csv

        return table_csv(self._table_rows())

    def save(self, path: PathLike, format: str | None = None) -> None:
        """Write a file, by default in the format that its suffix names. That may be "xlsx". A
        decision "table" is a workbook or CSV, as the suffix says."""
        if format != "table":
            return super().save(path, format)
        from treespec.rule_lists.decision_table import table_sheet

        check_suffix(path, TABLE_SUFFIXES)
        if Path(path).suffix.lower() == ".xlsx":
            return write_file(path, xlsx_bytes([table_sheet(self._table_rows())]))
        text = self.format(format)
        # Without the byte order mark, Excel would not take the file for UTF-8.
        return write_file(path, text if text.isascii() else f"\ufeff{text}")

    def _table_rows(self) -> list[list[str]]:
        from treespec.rule_lists.decision_table import table_rows

        if self.model.combine:
            return table_rows(self.model)
        (tree_rules,) = self.by_tree
        if self.is_recounted or not tree_rules.is_complete:
            raise OptionError(
                "a decision table holds the whole tree, with its own counts. Leave out --class, "
                "--min-rows and --data (in Python, label=, min_rows= and data=)."
            )
        return table_rows(self.model, tree_rules.listed if self.is_compact else None)

    def _pieces(self, format: str) -> Iterable[str]:
        """The text, made one tree at a time."""
        say = Phrases(self.model)
        if format == "text":
            return self._text(say)
        if format == "csv":
            return self._csv(say)
        path = "rules/rules.md.j2" if format == "markdown" else "rules/rules.json.j2"
        template = environment().get_template(path)
        return template.generate(
            book=self, model=self.model, say=say, lines=lines, markdown=markdown_text
        )

    def _text(self, say: Phrases) -> Iterator[str]:
        yield f"{self.heading(say)} {self.reading(say)}\n"
        if assumption := self.assumption:
            yield f"{assumption}\n"
        for tree_rules in self.by_tree:
            if self.model.combine:
                yield f"\n{self.summary(tree_rules, say)}\n"
            yield lines.text_lines(tree_rules, self.wording, say)
        if self.advice:
            yield f"\n{self.advice}\n"

    def _csv(self, say: Phrases) -> Iterator[str]:
        yield csv_line(self.columns) + "\n"
        for tree_rules in self.by_tree:
            yield lines.csv_rows(
                tree_rules.number, tree_rules.table(self.wording), self.columns, say
            )

    def heading(self, say: Phrases) -> str:
        return say.combining() or self.summary(next(iter(self.by_tree)), say)

    def summary(self, tree_rules: TreeRules, say: Phrases) -> str:
        """How many rules one tree has."""
        count = count_text(tree_rules.total, "rule")
        if not tree_rules.is_complete:
            count = f"{tree_rules.n_shown:,} of {count}"
        if self.model.combine:
            return f"{say.tree_title(tree_rules.number)}: {count}."
        return f"{count} for {say.target}."

    def reading(self, say: Phrases) -> str:
        """How the rules and their statistics are to be read."""
        is_ensemble = self.model.combine is not None
        if self.is_compact:
            text = "Order does not matter: where rules overlap, they agree."
        elif self._leaves_rows_out():
            text = f"No row matches two{' rules of one tree' if is_ensemble else ''}."
        else:
            text = f"Each row matches exactly one{' rule of each tree' if is_ensemble else ''}."
        remark = "Figures are counted on the given data." if self.is_recounted else say.weighting()
        return f"{text} {remark}" if remark else text

    def _leaves_rows_out(self) -> bool:
        if isinstance(self.by_tree, list):
            return any(
                tree_rules.otherwise or not tree_rules.is_complete for tree_rules in self.by_tree
            )
        return any(
            stops_expected_rows(tree, splits_without_missing(tree), self.wording)
            for tree in self.model.trees
        )

    @cached_property
    def columns(self) -> list[str]:
        model, by_tree = self.model, self.by_tree
        # Cheap tests come first: a look at the rules may have to make every tree's.
        is_used = {
            "tree": model.combine,
            "rule": True,
            "if": True,
            "then": True,
            "rows": True,
            "at_least": self.is_compact and not self.is_recounted,
            "right": model.outputs.leaf_type is ClassLeaf,
            "weighted": decides_classes(model) and any(c.has_weighted_accuracy for c in by_tree),
            "error": self.is_recounted and any(c.has_errors for c in by_tree),
            "note": any(t.has_notes for t in model.trees) and any(c.listed.notes for c in by_tree),
        }
        return [name for name, used in is_used.items() if used]

    def cells(self) -> Iterator[Sequence[Any]]:
        """The rules that people read, and then each tree's "otherwise"."""
        for tree_rules in self.by_tree:
            yield from lines.records(
                tree_rules.number, tree_rules.table(self.wording), self.columns
            )

    def _sheet_cells(self) -> Iterator[Sequence[Any]]:
        say = Phrases(self.model)
        for cells in self.cells():
            yield [say.value(cell) if isinstance(cell, tuple) else cell for cell in cells]

    def __iter__(self) -> Iterator[Rule]:
        return (rule for tree_rules in self.by_tree for rule in tree_rules.listed.rules())

    def __len__(self) -> int:
        return sum(len(tree_rules.numbers) for tree_rules in self.by_tree)


def rules(
    model: ModelLike,
    compact: bool = False,
    *,
    data: Any = None,
    target: str | None = None,
    label: Value | None = None,
    min_rows: float = 0,
    tree: int | None = None,
) -> RuleBook:
    """The model as if-then rules, of which each row matches one.

    Args:
        model: A model, or its spec's path.
        compact: Shorten the rules. A row may then match any number of them that agree.
        data: A table, which is counted in place of the training rows.
        target: The column of ``data`` with the true values; by default the model's target.
        label: List only the rules for this class.
        min_rows: List only the rules with at least this many rows.
        tree: List only this tree of an ensemble, counting from 1.

    Returns:
        Rules that print, with ``.to_frame()``.
    """
    check_target_has_data(target, data)
    model = as_model(model)
    wording = Wording(model)
    wanted = None if label is None else _class_named(model, label)
    numbers = tree_numbers(model, tree)
    table = None
    if data is not None:
        from treespec.rule_lists.recount import bind_for_wording, recounted

        table = bind_for_wording(model, data, wording, target)
    is_unfiltered = label is None and min_rows <= 0
    is_large = len(numbers) > 1 and sum(t.n_nodes for t in model.trees) > _MOST_NODES_KEPT
    if is_large and is_unfiltered and not compact and data is None:
        on_demand = _RulesOnDemand(model, wording)
        return RuleBook(model, on_demand, is_compact=False, is_recounted=False, wording=wording)
    # "Otherwise" means nothing once a filter has hidden some of the rules before it.
    list_rules = partial(compact_rules, otherwise=is_unfiltered) if compact else disjoint_rules
    lists: Iterable[tuple[int, RuleList]]
    lists = ((number, list_rules(model, model.trees[number - 1], wording)) for number in numbers)
    if table is not None:
        lists = recounted(model, dict(lists), table, overlapping=compact, target=target).items()
    by_tree = [
        numbered_rules(number, listed, wording, is_compact=compact, label=wanted, min_rows=min_rows)
        for number, listed in lists
    ]
    return RuleBook(model, by_tree, compact, data is not None, wording)


def _class_named(model: Model, label: Value) -> Value:
    """The class itself, given it or its text."""
    if not decides_classes(model):
        raise OptionError(
            "this model's rules give numbers, not classes. Leave out --class (label=)."
        )
    return class_named(model.classes or (), label)
