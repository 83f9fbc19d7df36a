"""The rules and the segments, as the page's ``table.js`` takes them.

A table has ``columns`` and ``rows``. A column has a ``title``, and a ``kind`` that says how it is
laid out. A row has a text in ``cells`` and a number or None in ``keys`` for each column, the
``nodes`` of its leaves, and perhaps the ``code`` of its class and a ``note``.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from treespec.model import Model, Value
from treespec.model.outcomes import Outcome, decides_classes, leaves_before
from treespec.pictures.content import Painter, has_long_target, note_text
from treespec.pictures.page.pooling import Pools
from treespec.pictures.statistics import Counts
from treespec.rule_lists.disjoint import disjoint_rules
from treespec.rule_lists.leaf_totals import LeafTotals, training_totals
from treespec.rule_lists.rule import exact_texts
from treespec.rule_lists.segment_table import SegmentTable
from treespec.rule_lists.segmenting import segments_of_totals
from treespec.rule_lists.tree_rules import numbered_rules
from treespec.text.numbers import amount_text, percent_text, rounded
from treespec.text.phrases import Phrases, is_distilled, label_text, spell_each
from treespec.text.wording import bracketed

DIGITS = 6
# A column: its title, its kind, its texts and its keys.
_Column = tuple[str, str, Sequence[str], Sequence[Any]]
_OUTCOME_COLUMNS = ("positives", "rate", "rate_low", "rate_high", "lift", "mean")


def rule_table(
    painter: Painter, number: int, counts: Counts | None, pools: Pools | None
) -> dict[str, Any]:
    """The rules of tree ``number``. Each also has a ``path`` into the table's ``exact`` conditions,
    which are true of missing and unlisted values too."""
    model, wording = painter.model, painter.wording
    tree = model.trees[number - 1]
    listed = disjoint_rules(model, tree, wording)
    rules = numbered_rules(number, listed, wording).table(wording)
    before = leaves_before(tree)
    groups = [[before[node] + 1 for node in nodes] for nodes in rules.leaves]
    codes = _codes(model, rules.outcomes)
    columns: list[_Column] = [
        ("Rule", "number", [*map(str, rules.numbers)], rules.numbers),
        ("If", "text", rules.conditions, [None] * len(codes)),
        _outcome_column(model, rules.outcomes),
    ]
    if counts is None:
        n_rows, rights, are_weighted, _, _ = map(list, zip(*rules.statistics, strict=True))
        totals = None if model.combine else training_totals(model)
        columns.append(_amounts("Rows", n_rows))
    else:
        totals = counts.totals
        columns.append(_amounts("Rows", [_total(totals.rows, group) for group in groups]))
        rights, are_weighted = _rates(totals, groups, codes, pools), [False] * len(groups)
    plain = " expected" if counts is None and is_distilled(model) else ""
    columns.append(_percents("Right", rights, [" weighted" if w else plain for w in are_weighted]))
    if totals and painter.positive is not None:
        positive = model.outputs.class_codes[painter.positive]
        rates = _rates(totals, groups, [positive] * len(groups), pools)
        title = f"Rate of {painter.words.class_name(painter.positive)}"
        columns.append(
            _percents(title, rates, [" weighted" if totals.is_weighted else plain] * len(rates))
        )
    elif counts and model.classes is None:
        means = _rates(counts.totals, groups, [0] * len(groups), pools)
        columns.append(("Mean", "number", [_number_cell(mean) for mean in means], _keys(means)))
    table = _table(columns, rules.leaves, codes)
    for row, notes, path in zip(table["rows"], rules.notes, listed.paths, strict=False):
        row["path"] = path
        if notes:
            row["note"] = "\n".join(map(note_text, notes))
    return table | {"exact": [*map(bracketed, exact_texts(listed.conditions))]}


def pooled_segments(
    painter: Painter, counts: Counts, pools: Pools, positive: Value | None
) -> SegmentTable:
    """``segments`` of the counted table, with one line for all the leaves of a pool. The cells of
    "segment", "if" and "then" are tuples, with an item for each of those leaves."""
    model, training = painter.model, training_totals(painter.model)
    found = segments_of_totals(
        model,
        painter.wording,
        training and pools.merged(training),
        pools.merged(counts.totals),
        positive,
    )
    by_column = {name: cells for name, cells in found.by_column.items() if name != "note"}
    position_of = {leaf: position for position, leaf in enumerate(by_column["segment"])}
    group_of = {group[0]: group for group in pools.groups}
    absorbed = {leaf for group in pools.groups for leaf in group[1:]}
    lines = [
        [position_of[leaf] for leaf in group_of.get(first, [first])]
        for first in by_column["segment"]
        if first not in absorbed
    ]
    columns = {name: [cells[line[0]] for line in lines] for name, cells in by_column.items()}
    for name in ("segment", "if", "then"):
        columns[name] = [tuple(by_column[name][position] for position in line) for line in lines]
    return replace(found, by_column=columns)


def without_small_lines(segments: SegmentTable, pools: Pools) -> SegmentTable:
    """With no outcomes for rows that are too few and in no pool, such as those with no leaf."""
    columns = dict(segments.by_column)
    may_show = [*map(pools.may_show, columns["segment"])]
    for name in columns.keys() & _OUTCOME_COLUMNS:
        pairs = zip(columns[name], may_show, strict=True)
        columns[name] = [cell if is_shown else None for cell, is_shown in pairs]
    return replace(segments, by_column=columns)


def segment_table(segments: SegmentTable) -> dict[str, Any]:
    """``pooled_segments``, with its figures spelled as ``segments`` prints them."""
    model, by_column = segments.model, segments.by_column
    say, nodes = Phrases(model), [-1, *model.tree.leaf_indexes()]
    names = [", ".join(map(str, leaves)) for leaves in by_column["segment"]]
    outcomes = [list(dict.fromkeys(own)) for own in by_column["then"]]
    columns: list[_Column] = [
        ("Segment", "number", names, [leaves[0] for leaves in by_column["segment"]]),
        ("If", "text", ["\nor ".join(own) for own in by_column["if"]], [None] * len(names)),
    ]
    codes = _codes(model, [own[0] if len(own) == 1 else None for own in outcomes])
    if model.classes:
        columns.append(("Then", "class", [" or ".join(map(say.value, o)) for o in outcomes], codes))
    for name, title, texts in segments.number_columns():
        if name != "segment":
            keys = by_column["rate_low" if name == "interval" else name]
            columns.append((title, "number", texts, _keys(keys)))
    leaves = [[nodes[leaf] for leaf in own if leaf] for own in by_column["segment"]]
    return _table(columns, leaves, codes)


def _table(
    columns: list[_Column], nodes: Sequence[Sequence[int]], codes: list[int | None]
) -> dict[str, Any]:
    titles, kinds, texts, keys = zip(*(column for column in columns if any(column[2])), strict=True)
    rows = zip(zip(*texts, strict=True), zip(*keys, strict=True), nodes, codes, strict=True)
    return {
        "columns": [{"title": t, "kind": kind} for t, kind in zip(titles, kinds, strict=True)],
        "rows": [dict(zip(("cells", "keys", "nodes", "code"), row, strict=True)) for row in rows],
    }


def _codes(model: Model, outcomes: Sequence[Outcome]) -> list[int | None]:
    codes: dict[Any, int] = model.outputs.class_codes if decides_classes(model) else {}
    return [codes.get(outcome) for outcome in outcomes]


def _outcome_column(model: Model, outcomes: list[Outcome]) -> _Column:
    say = Phrases(model)
    spell = say.value if has_long_target(model) else say.verdict
    if decides_classes(model):
        return "Then", "class", spell_each(spell, outcomes), _codes(model, outcomes)
    texts, keys = [], []
    for outcome in outcomes:
        if isinstance(outcome, tuple):
            texts.append(spell(tuple([rounded(number) for number in outcome])))
            keys.append(_keys(outcome)[-1])
        else:
            number = None if outcome is None else rounded(float(outcome), DIGITS)
            texts.append(spell(number))
            keys.append(number)
    return "Then", "class", texts, keys


def _total(by_leaf: Sequence[float], leaves: list[int]) -> float:
    """A rule with no leaves is for the rows that reach none."""
    return sum(by_leaf[leaf] for leaf in leaves or [0])


def _rates(
    totals: LeafTotals, groups: list[list[int]], codes: Sequence[int | None], pools: Pools | None
) -> list[float | None]:
    """For each group of leaves, the rate of its entry of ``codes``, or in regression the mean."""
    rates: list[float | None] = []
    for group, code in zip(groups, codes, strict=True):
        known = sum(totals.known[leaf] for leaf in group)
        if (
            totals.sums is None
            or code is None
            or not known
            or (pools and not pools.may_show(group))
        ):
            rates.append(None)
        else:
            rates.append(sum(totals.sums[leaf][code] for leaf in group) / known)
    return rates


def _amounts(title: str, amounts: list[float | None]) -> _Column:
    return title, "number", ["" if n is None else amount_text(n) for n in amounts], amounts


def _percents(title: str, fractions: list[float | None], qualifiers: list[str]) -> _Column:
    pairs = zip(fractions, qualifiers, strict=True)
    texts = [
        "" if own is None else percent_text(own, keep_zeros=True) + word for own, word in pairs
    ]
    return title, "number", texts, _keys(fractions)


def _number_cell(number: float | None) -> str:
    return "" if number is None else label_text(rounded(number, DIGITS))


def _keys(numbers: Sequence[float | None]) -> list[float | None]:
    """Enough digits to sort by, and no more than the page shows."""
    return [number and rounded(number, DIGITS) for number in numbers]
