"""The lines of one tree's rules, in each format. The templates put headings around them."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from treespec.rule_lists.rule import RuleStatistics, exact_texts, plain_phrases
from treespec.rule_lists.tree_rules import RuleTable, TreeRules
from treespec.text.escaping import (
    csv_cell,
    csv_line,
    markdown_inline,
    markdown_start,
    markdown_text,
)
from treespec.text.numbers import amount_text, percent_text, rounded_text
from treespec.text.phrases import Phrases, label_text, spell_each, support_text
from treespec.text.wording import Wording

json_text = json.JSONEncoder(ensure_ascii=False, default=asdict).encode


def text_lines(tree_rules: TreeRules, wording: Wording, say: Phrases) -> str:
    """Each rule as a paragraph, after a blank line."""
    listed, width = tree_rules.listed, len(str(tree_rules.total))
    margin = " " * (width + 2)
    phrases = plain_phrases(listed.conditions, wording)
    verdicts = spell_each(say.verdict, listed.outcomes)
    supports = spell_each(lambda statistics: support_text(*statistics), listed.statistics)
    for position, notes in listed.notes.items():
        supports[position] += _note_lines(notes, margin)
    joined = f"\n{margin}and  ".join
    paragraphs = []
    for number, path, verdict, support in zip(
        tree_rules.numbers[: tree_rules.n_shown], listed.paths, verdicts, supports, strict=False
    ):
        said = joined(filter(None, map(phrases.__getitem__, path)))
        label = str(number).rjust(width)
        if said:
            paragraphs.append(f"\n{label}. if   {said}\n{margin}then {verdict}{support}\n")
        else:
            paragraphs.append(f"\n{label}. always {verdict}{support}\n")
    if last := tree_rules.otherwise:
        word = "Otherwise" if tree_rules.total else "Always"
        support = support_text(*last.statistics) + _note_lines(last.notes, margin)
        paragraphs.append(f"\n{word} {say.verdict(last.outcome)}{support}\n")
    return "".join(paragraphs)


def _note_lines(notes: tuple[str, ...], margin: str) -> str:
    return "".join(f"\n{margin}# {label_text(note)}" for note in notes)


def markdown_rows(tree_rules: TreeRules, wording: Wording, columns: list[str], say: Phrases) -> str:
    def cells(statistics: RuleStatistics) -> str:
        rows, right, is_weighted, error, is_partial = statistics
        text = " |"
        if rows is not None:
            text = f" {'at least ' if is_partial else ''}{amount_text(rows)} |"
        if "right" in columns:
            percent = "" if right is None else percent_text(right)
            text += f" {percent}{' weighted' if is_weighted else ''} |"
        if "error" in columns:
            text += "  |" if error is None else f" {rounded_text(error, 4)} |"
        return text

    table = tree_rules.table(wording, escape=markdown_inline)
    verdicts = spell_each(lambda outcome: markdown_text(say.verdict(outcome)), table.outcomes)
    tails = spell_each(cells, table.statistics)
    if "note" in columns:
        for position, notes in enumerate(table.notes):
            tails[position] += f" {markdown_text('; '.join(notes))} |"
    rows = zip(table.numbers, table.conditions, verdicts, tails, strict=True)
    return "".join(
        f"| {number} | {markdown_start(conditions)} | {verdict} |{tail}\n"
        for number, conditions, verdict, tail in rows
    )


def records(tree: int, table: RuleTable, columns: list[str]) -> Iterator[tuple[Any, ...]]:
    """The table's rows, with a cell for each of ``columns``."""
    if not table.numbers:
        return iter(())
    rows, right, is_weighted, error, is_partial = zip(*table.statistics, strict=True)
    cells: dict[str, Any] = {
        "tree": [tree] * len(table.numbers),
        "rule": table.numbers,
        "if": table.conditions,
        "then": table.outcomes,
        "rows": rows,
        "at_least": is_partial,
        "right": right,
        "weighted": is_weighted,
        "error": error,
        "note": map("; ".join, table.notes),
    }
    return zip(*(cells[name] for name in columns), strict=True)


def csv_rows(tree: int, table: RuleTable, columns: list[str], say: Phrases) -> str:
    def last_cells(cells: tuple[Any, ...]) -> str:
        outcome, *statistics = cells
        return csv_line(
            [say.value(outcome) if isinstance(outcome, bool | tuple) else outcome, *statistics]
        )

    # The cells from "then" on repeat from rule to rule.
    tails = spell_each(last_cells, list(records(tree, table, columns[columns.index("then") :])))
    start = f"{tree}," if "tree" in columns else ""
    rows = zip(table.numbers, map(csv_cell, table.conditions), tails, strict=True)
    return "".join([f"{start}{number},{conditions},{tail}\n" for number, conditions, tail in rows])


def json_rules(tree_rules: TreeRules, margin: str) -> str:
    """Each rule as an object on a line of its own, with its conditions in full."""
    listed = tree_rules.listed
    conditions = list(map(json.encoder.encode_basestring, exact_texts(listed.conditions)))
    outcomes = spell_each(json_text, listed.outcomes)
    statistics = spell_each(json_statistics, listed.statistics)
    for position, notes in listed.notes.items():
        statistics[position] = json_statistics(listed.statistics[position], notes)
    lines = []
    for number, path, outcome, own in zip(
        tree_rules.numbers, listed.paths, outcomes, statistics, strict=True
    ):
        said = ", ".join([conditions[position] for position in path])
        lines.append(f'{margin}{{"rule": {number}, "if": [{said}], "then": {outcome}, {own}}}')
    return ",\n".join(lines) + "\n" if lines else ""


def json_statistics(statistics: RuleStatistics, notes: tuple[str, ...] = ()) -> str:
    """The keys and values, without braces."""
    rows, right, is_weighted, error, is_partial = statistics
    fields: dict[str, Any] = {"rows": rows, "right": right}
    if is_partial:
        fields["at_least"] = True
    if is_weighted:
        fields["weighted"] = True
    if error is not None:
        fields["error"] = error
    if notes:
        fields["notes"] = notes
    return json_text(fields)[1:-1]
