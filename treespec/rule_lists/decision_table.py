"""A single tree as a decision table, which imports to a tree that decides alike."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from treespec.errors import OptionError, brief
from treespec.model import (
    ClassLeaf,
    Condition,
    Interval,
    Leaf,
    Membership,
    Model,
    NoPrediction,
    Region,
    Value,
    ValueLeaf,
)
from treespec.model.conditions import takes_unlisted
from treespec.model.features import stated_fields
from treespec.model.floats import number_text
from treespec.model.guards import admitted
from treespec.model.spelling import quoted
from treespec.model.traversal import leaf_regions
from treespec.rule_lists.rule import RuleList
from treespec.rule_lists.table_format import (
    MAX_ROWS,
    NO_PREDICTION,
    NOTE_NAMES,
    TRAINING,
    class_key,
    conditions_id,
    label_id,
)
from treespec.spec.scalars import write_flow
from treespec.tables.cells import tidy
from treespec.text.escaping import csv_cell
from treespec.text.xlsx import MAX_TEXT, Column, Sheet, is_kept

_ANYTHING = "-"
# Text that a spreadsheet would turn into something else starts with no letter, or is one of these.
_CONVERTED = re.compile(
    r"true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W*\d.*|type ?:.*", re.I
)
_PLAIN_VALUE = re.compile(r"[^\W\d_](?:[\w/+-]|[ .'](?=\w))*")
_GRAMMAR = re.compile(r"(?:not|is|in) .*|.*\b(?:or|and)\b.*|not|missing|unlisted", re.I)
# Spreadsheets save a number as they show it, with about ten characters.
_SHORT_NUMBER = re.compile(r"(?!.{11})(?!-?0\.0000)-?[\d.]+")
_WIDEST_COLUMN, _SHOWN_OF_TYPE = 60, 40


def table_rows(model: Model, compact: RuleList | None = None) -> list[list[str]]:
    """The header, the row of types, and a row for each leaf or else for each ``compact`` rule."""
    if model.combine is not None:
        raise OptionError(
            "a decision table holds a single tree, and this model is an ensemble. Make one tree "
            "that follows it with distill, or write its rules as json."
        )
    if model.tree.n_leaves > MAX_ROWS:
        raise OptionError(
            f"the tree has {model.tree.n_leaves:,} leaves, and a decision table has {MAX_ROWS:,} "
            "rows at most. Use a smaller tree."
        )
    cell_for, rows = cache(_condition_cell), []
    for region, leaf in _leaves(model) if compact is None else _rules(model, compact):
        tests = {condition.feature.name: cell_for(condition) for condition in region}
        if None not in tests.values():
            said = {name: text for name, text in tests.items() if text and text != _ANYTHING}
            cells = [said.get(name, _ANYTHING) for name in model.features]
            note = _text_cell(leaf.note) if leaf.note else ""
            rows.append([*cells, _decision_cell(leaf), note, _training_cell(model, leaf, said)])
    rows = rows or [[*[_ANYTHING] * len(model.features), NO_PREDICTION, "", ""]]
    names = [*model.features, "prediction" if model.target is None else model.target]
    types = [_keys_cell(stated_fields(feature, "type")) for feature in model.features.values()]
    table = [
        [*map(_text_cell, names), NOTE_NAMES[0], TRAINING],
        [*types, _keys_cell(_target_keys(model)), "", ""],
        *rows,
    ]
    return table if any(row[-1] for row in rows) else [row[:-1] for row in table]


def table_csv(rows: list[list[str]]) -> str:
    def cell(text: str) -> str:
        is_harmless = text == _ANYTHING or _SHORT_NUMBER.fullmatch(text)
        return text if is_harmless else csv_cell(text)

    return "".join([",".join(map(cell, row)) + "\n" for row in rows])


def table_sheet(rows: list[list[str]]) -> Sheet:
    """Its cells have the format Text, so that a spreadsheet keeps what is typed into them."""
    for row in rows:
        for name, text in zip(rows[0], row, strict=True):
            if not is_kept(text):
                raise OptionError(
                    f"the column {brief(name)} needs a cell of {len(text):,} characters, and a "
                    f"workbook's cells hold {MAX_TEXT:,}. Write the table as CSV."
                )
    looks = {}
    for position, (name, declared, *cells) in enumerate(zip(*rows, strict=True)):
        width = max(map(len, [name, declared[:_SHOWN_OF_TYPE], *cells])) + 4
        looks[position] = Column(min(width, _WIDEST_COLUMN), number_format="@")
    cells_or_none = [[text or None for text in row] for row in rows]
    return Sheet("Decision table", cells_or_none, looks, cursor=(2, 0))


def _leaves(model: Model) -> Iterator[tuple[Region, Leaf]]:
    for region, index in leaf_regions(model.tree):
        if index is not None:
            yield region, model.tree.leaf(index)


def _rules(model: Model, listed: RuleList) -> Iterator[tuple[Region, Leaf]]:
    for rule in [*listed.rules(), *filter(None, [listed.otherwise])]:
        outcome: Any = rule.outcome
        leaf: Leaf = NoPrediction()
        if outcome is not None:
            leaf = ValueLeaf(outcome) if model.classes is None else ClassLeaf(outcome)
        yield rule.region, leaf._replace(note="; ".join(rule.notes))


def _target_keys(model: Model) -> dict[str, Any]:
    keys = {
        "type": "regression" if model.classes is None else "classification",
        "values": model.classes,
        "named": False if model.target is None else None,
        "training": dict(model.training) or None,
        "note": model.note,
    }
    return {key: value for key, value in keys.items() if value is not None}


def _keys_cell(keys: dict[str, Any]) -> str:
    return write_flow(keys)[1:-1]


def _training_cell(model: Model, leaf: Leaf, tests: dict[str, str]) -> str:
    keys: dict[str, Any] = {}
    for key in ("counts", "proba", "rows", "weight", "mean"):
        if isinstance(value := getattr(leaf, key, None), tuple):
            by_class = zip(model.classes or (), value, strict=True)
            keys[key] = {class_key(label): number for label, number in by_class if number}
        elif value is not None:
            keys[key] = value
    if not keys:
        return ""
    label = leaf.predict if isinstance(leaf, ClassLeaf) else None
    return _keys_cell({**keys, "id": conditions_id(tests.items()) + label_id(label)})


def _decision_cell(leaf: Leaf) -> str:
    decision = leaf.predict if isinstance(leaf, ClassLeaf | ValueLeaf) else None
    if decision is None:
        return NO_PREDICTION
    if isinstance(decision, str):
        return quoted(decision) if decision.lower() == NO_PREDICTION else _text_cell(decision)
    return _value_text(decision)


def _text_cell(text: str) -> str:
    """A cell with one text, in quotes if a spreadsheet or the reader would change it."""
    is_plain = text[:1].isalpha() and text.isprintable() and tidy(text) == text
    return text if is_plain and not _CONVERTED.fullmatch(text) else quoted(text)


def _value_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, str):
        text = number_text(value)
        return text if _SHORT_NUMBER.fullmatch(text) else quoted(text)
    is_plain = _PLAIN_VALUE.fullmatch(value) and not _GRAMMAR.fullmatch(value)
    return _text_cell(value) if is_plain else quoted(value)


def _condition_cell(condition: Condition) -> str | None:
    """None if the feature's own keys turn away all that the condition takes."""
    allowed = admitted(condition.feature)
    taken = condition.intersect(allowed)
    if taken.is_empty:
        return None
    if all(piece.intersect(allowed).is_empty for piece in condition.complement()):
        return _ANYTHING
    if isinstance(condition, Interval):
        text = _interval_text(condition)
    else:
        assert isinstance(taken, Membership)
        is_open = condition.feature.has_unlisted and takes_unlisted(allowed)
        text = _membership_text(taken, is_open)
    return " or ".join(filter(None, [text, "missing" * taken.missing]))


def _interval_text(condition: Interval) -> str:
    if not condition.takes_values:
        return ""
    low, high = (end and (number_text(end[0]), end[1]) for end in (condition.low, condition.high))
    return _bounds_text(low, high)


def _bounds_text(low: tuple[str, bool] | None, high: tuple[str, bool] | None) -> str:
    if low and high:
        return f"{'[' if low[1] else '('}{low[0]}..{high[0]}{']' if high[1] else ')'}"
    if low:
        return f">{'=' * low[1]} {low[0]}"
    return f"<{'=' * high[1]} {high[0]}" if high else "not missing"


def _membership_text(taken: Membership, is_open: bool) -> str:
    """A short, exact form. ``is_open`` says that unlisted values can get a prediction."""
    has_unlisted = taken.unlisted and is_open
    listed = _listed(taken.values)
    if bounds := taken._replace(unlisted=False).bounds:
        low = None if bounds[0] is None else (_value_text(taken.values[0]), True)
        listed = _bounds_text(low, None if bounds[1] is None else (_value_text(bounds[1]), True))
    positive = f"{listed} or unlisted".removeprefix(" or ") if has_unlisted else listed
    # "not a" takes unlisted values, so it is exact only if those are taken or cannot occur.
    can_negate = has_unlisted or (taken.mask and not is_open)
    if bounds or not can_negate or (not has_unlisted and len(taken.values) <= len(taken.excluded)):
        return positive
    if len(taken.excluded) <= 1:
        return f"not {_listed(taken.excluded) or 'missing'}"
    return min(f"not ({_listed(taken.excluded)})", positive, key=len)


def _listed(values: Iterable[Value]) -> str:
    return ", ".join(map(_value_text, values))
