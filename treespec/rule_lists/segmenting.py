"""``segments``: each leaf of a tree with its rows and its rate, highest first."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, TypeAlias

from treespec.errors import OptionError
from treespec.model import Model, Value
from treespec.model.outcomes import leaf_notes, leaf_outcomes, leaves_before
from treespec.model.paths import paths_to
from treespec.rule_lists.leaf_totals import (
    LeafTotals,
    positive_class,
    table_totals,
    training_totals,
)
from treespec.rule_lists.listing import check_target_has_data
from treespec.rule_lists.rates import stability_terms, wilson_interval
from treespec.rule_lists.rule import one_line_each
from treespec.rule_lists.segment_table import SegmentTable
from treespec.spec import ModelLike, as_model
from treespec.text.wording import Wording

_Columns: TypeAlias = dict[str, list[Any]]

_NO_LEAF = 0


def segments(
    model: ModelLike, data: Any = None, positive: Value | None = None, *, target: str | None = None
) -> SegmentTable:
    """Each leaf's conditions, rows and rate of the class ``positive``, or in regression its mean.

    Args:
        model: A model, or its spec's path.
        data: A table. The figures are then its own, and those of training stand beside them.
        positive: A class. Of two, it is by default the rarer.
        target: The column of ``data`` with the true values; by default the model's target.

    Returns:
        A table that prints, with ``.to_frame()``.
    """
    check_target_has_data(target, data)
    model = as_model(model)
    if model.combine is not None:
        raise OptionError(
            "segments are the leaves of a single tree, and this model is an ensemble. "
            "Make one tree that follows it with distill."
        )
    wording, training, counted = Wording(model), training_totals(model), None
    if data is not None:
        from treespec.rule_lists.recount import bind_for_wording

        counted = table_totals(model, bind_for_wording(model, data, wording, target), target)
    return segments_of_totals(model, wording, training, counted, positive)


def segments_of_totals(
    model: Model,
    wording: Wording,
    training: LeafTotals | None,
    counted: LeafTotals | None,
    positive: Value | None,
) -> SegmentTable:
    """``segments``, once the rows have been counted."""
    shown = counted or training
    if shown is None:
        raise OptionError(
            "the spec does not say how many rows each leaf has. Give a table to count with --data "
            "(in Python, data=)."
        )
    positive = positive_class(model, positive, training, counted)
    code = 0 if positive is None else model.outputs.class_codes[positive]

    conditions, nodes, paths = paths_to(model.tree, set(model.tree.leaf_indexes()))
    before_node = leaves_before(model.tree)
    numbers = [before_node[node] + 1 for node in nodes]
    phrases = dict(zip(numbers, one_line_each(wording.phrase_each(conditions), paths), strict=True))
    # New rows keep the order of training: sorting by their own rates would flatter the tree.
    ranking = training if training and training.sums else shown
    order = _highest_first(numbers, _rates(model, ranking, code))
    if shown.rows[_NO_LEAF]:
        order.append(_NO_LEAF)
    columns: _Columns = {"segment": order, "if": [phrases.get(n, "otherwise") for n in order]}
    columns |= _statistics(model, shown, code, order)
    if counted and training and any(counted.rows):
        before = _statistics(model, training, code, order)
        kept = (name for name in ("rows", "share", "rate", "mean") if name in before)
        columns |= {f"training_{name}": before[name] for name in kept}
        columns["psi"] = stability_terms(before["rows"], columns["rows"])
    outcomes = [None, *leaf_outcomes(model, model.tree)]
    columns["then"] = [outcomes[number] for number in order]
    if notes := leaf_notes(model.tree):
        columns["note"] = [notes.get(number - 1, "") for number in order]
    return SegmentTable(
        model,
        positive,
        columns,
        conditions=conditions,
        paths=dict(zip(numbers, paths, strict=True)),
        assumption=wording.assumption,
        is_recounted=counted is not None,
        has_weighted_training=bool(training and training.is_weighted),
    )


def _rates(model: Model, totals: LeafTotals, code: int) -> list[float | None]:
    """By leaf number, the rate of the class at ``code``, or the mean; None where it is unknown."""
    if totals.sums is None:
        return [None] * len(totals.rows)
    return [
        _ratio(sums[code], known) for sums, known in zip(totals.sums, totals.known, strict=True)
    ]


def _highest_first(numbers: list[int], rates: Sequence[float | None]) -> list[int]:
    keys = [math.inf if rate is None else -rate for rate in rates]
    return sorted(numbers, key=keys.__getitem__)


def _statistics(model: Model, totals: LeafTotals, code: int, order: list[int]) -> _Columns:
    """The columns of statistics, for the leaves whose numbers are in ``order``."""
    rows = [totals.rows[number] for number in order]
    n_rows = sum(rows)
    columns: _Columns = {"rows": rows, "share": [_ratio(own, n_rows) for own in rows]}
    if totals.sums is None:
        return columns
    known = [totals.known[number] for number in order]
    sums = [totals.sums[number][code] for number in order]
    rates = [*map(_ratio, sums, known)]
    if model.classes is None:
        columns["mean"] = rates
    else:
        total = sum(sums)
        overall = _ratio(total, sum(known))
        columns["positives"], columns["rate"] = sums, rates
        columns["lift"] = [_ratio(rate, overall) for rate in rates]
        columns["capture"] = [_ratio(so_far, total) for so_far in accumulate(sums)]
        if not (totals.is_weighted or totals.is_estimated):  # An interval needs true counts.
            intervals = [
                wilson_interval(positives, size) if size else (None, None)
                for positives, size in zip(sums, known, strict=True)
            ]
            columns["rate_low"], columns["rate_high"] = map(list, zip(*intervals, strict=True))
    if known != rows:
        columns["weight" if totals.is_weighted else "with_target"] = known
    return columns


def _ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if whole and part is not None else None
