"""What the page says of a table and of a policy."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from treespec.errors import DataError
from treespec.files import PathLike
from treespec.model import Model, Value
from treespec.pictures.colours import scale_colour
from treespec.pictures.content import Painter
from treespec.pictures.page.gains import Band, bands_of, score_bands
from treespec.pictures.page.pooling import FEWEST_ROWS, Pools
from treespec.pictures.page.tables import pooled_segments, segment_table, without_small_lines
from treespec.pictures.statistics import Counts, name_of
from treespec.prediction.evaluation import Evaluation, evaluate
from treespec.review.check_report import CheckReport
from treespec.review.policies.proving import verdict
from treespec.review.policies.reading import read_given_policy
from treespec.rule_lists.leaf_totals import LeafTotals, positive_class, training_totals
from treespec.tables.binding import Truth, truth_if_present, warn_of_values
from treespec.tables.table import Table
from treespec.text.environment import environment
from treespec.text.phrases import row_text

# With no positive class named, each of up to this many classes is ranked in turn.
_MOST_CLASSES_RANKED = 4
_MOST_SEGMENT_BANDS = 100


class Ranking(NamedTuple):
    """The table's rows, from the most to the least likely to have the class ``subject``; that is
    empty for a regression. A single tree has a ``table`` of segments, with ``remarks`` on it."""

    subject: str
    colour: str
    bands: list[Band]
    table: dict[str, Any] | None = None
    remarks: Iterable[str] = ()


class TableSections(NamedTuple):
    """A table without the target has no ``evaluation``."""

    table_name: str
    n_rows: int
    evaluation: Evaluation | None
    rankings: list[Ranking]


class PolicyVerdict(NamedTuple):
    """The verdict on one statement, in the words of ``check``."""

    status: str
    statement: str
    evidence: list[str]


def table_sections(
    painter: Painter, table: Table, counts: Counts | None, pools: Pools | None
) -> TableSections:
    """``counts`` and ``pools`` are those of a single tree."""
    model, name = painter.model, name_of(table)
    truth = truth_if_present(model, table, model.target)
    if (len(table) if truth is None else truth.is_known.sum()) < FEWEST_ROWS:
        raise DataError(
            f"{name} has fewer than {FEWEST_ROWS} rows{' with a target' if truth else ''}, so its "
            "figures would give them away. Give a larger table, or pick one row with --row (in "
            "Python, row=)."
        )
    if truth is None:
        warn_of_values(table, model)
    rankings = []
    for positive in _classes_to_rank(painter, truth):
        subject, colour = "", scale_colour(1)
        if positive is not None:
            subject = painter.words.class_name(positive)
            colour = painter.colours[model.outputs.class_codes[positive]]
        if counts and pools:
            segments = pooled_segments(painter, counts, pools, positive)
            bands = _segment_bands(segments.by_column)
            listed = segment_table(without_small_lines(segments, pools))
            rankings.append(Ranking(subject, colour, bands, listed, segments.remarks()))
        elif truth:
            rankings.append(Ranking(subject, colour, score_bands(model, table, truth, positive)))
    return TableSections(name, len(table), truth and evaluate(model, table), rankings)


def _classes_to_rank(painter: Painter, truth: Truth | None) -> list[Value | None]:
    model, classes = painter.model, painter.model.classes
    if classes is None or painter.positive is not None:
        return [painter.positive]
    if len(classes) > 2:
        return list(classes) if len(classes) <= _MOST_CLASSES_RANKED else []
    in_table = None
    if truth is not None:
        sizes = np.bincount(truth.values[truth.is_known], minlength=len(classes))[: len(classes)]
        in_table = LeafTotals([sizes.sum()], [sizes.sum()], [sizes.tolist()])
    return [
        positive_class(model, None, None if model.combine else training_totals(model), in_table)
    ]


def _segment_bands(by_column: dict[str, list[Any]]) -> list[Band]:
    """The curve follows the segments in their order, without the rows that reach no leaf."""
    rates = by_column.get("rate") or by_column.get("mean")
    if rates is None:
        return []
    known = by_column.get("with_target") or by_column["rows"]
    kept = [k for k, leaves in enumerate(by_column["segment"]) if known[k] and leaves != (0,)]
    rows, totals = [known[k] for k in kept], [known[k] * rates[k] for k in kept]
    return bands_of(rows, totals, _MOST_SEGMENT_BANDS)


def verdicts_of(model: Model, policy: "PathLike | Iterable[str] | None") -> list[PolicyVerdict]:
    """As in ``check``, the policy is by default the one that the model was trained with."""
    verdicts = [verdict(model, statement) for statement in read_given_policy(policy, model)]
    if not verdicts:
        return []
    # Called from here, and not from the page's template, the macros give plain text to escape.
    report = CheckReport(model, [], verdicts)
    context = {"report": report, "classes": model.classes, "limit": None, "row_text": row_text}
    say: Any = environment().get_template("review/check_words.j2").make_module(context)
    return [
        PolicyVerdict(say.status(found), found.statement.text, say.evidence(found).splitlines())
        for found in verdicts
    ]
