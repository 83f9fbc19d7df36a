"""The public ``diff``."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from statistics import median
from typing import Any, NamedTuple

from treespec.model import ClassLeaf, Condition, Feature, Model, Region, Value
from treespec.model.outcomes import Decision
from treespec.model.spelling import value_text
from treespec.review.diff.comparing import compare
from treespec.review.diff.records import (
    Abridged,
    Change,
    Diff,
    Listing,
    Move,
    RowChange,
    ScoreChange,
    Witness,
    in_full,
)
from treespec.review.examples.made_up import usual_inputs
from treespec.review.report import Report, checked_effort, json_row, json_source, json_value
from treespec.rule_lists.leaf_totals import positive_class, training_totals
from treespec.spec import ModelLike, as_model
from treespec.spec.scalars import write_flow
from treespec.text.numbers import rounded_up
from treespec.text.wording import Wording, conjunction

_CHANGES_PER_SHIFT = 3
_MOST_SHOWN_ABRIDGED = 1000
# Finding the nearest real row takes a pass over the table, so JSON does it for the largest regions.
_MOST_NEAR_REAL_ROWS = 200


def diff(
    old: ModelLike,
    new: ModelLike,
    data: Any = None,
    *,
    tolerance: float = 0.0,
    effort: float = 1.0,
) -> "DiffReport":
    """Say whose prediction differs between two models or spec files.

    For two trees the answer is exact: a row is in one of ``changes`` if its decision differs, and
    in none otherwise. Ensembles are proven equivalent or get a ``witness``, and the ``largest``
    change of a score.

    Args:
        old, new: Each is a model, a spec's path, or ``REV:path`` in git.
        data: A table in which to count the rows affected.
        tolerance: Predicted numbers and probabilities that move by this much or less count as
            unchanged.
        effort: Multiplies the work that comparing ensembles may take.
    """
    effort = checked_effort(effort)
    old, new = as_model(old), as_model(new)
    if data is not None:
        from treespec.tables.binding import bind, warn_of_values

        data = bind(new, data, old.target, *old.features)
        warn_of_values(data, old, new)
    return DiffReport.of(compare(old, new, data, tolerance, effort=effort))


class DiffReport(Diff, Report):
    """A ``Diff`` that prints well."""

    _template = "diff"

    @classmethod
    def of(cls, diff: Diff) -> "DiffReport":
        return cls(**vars(diff))

    def to_dict(self) -> dict[str, Any]:
        entry = self._entry_maker()
        impact = self.impact
        return {
            "equivalent": self.equivalent,
            "obstacle": self.obstacle,
            "tolerance": self.tolerance,
            "features": {name: _declared(feature) for name, feature in self.features.items()},
            "changes": [entry(*numbered) for numbered in enumerate(self.changes)],
            "shifts": [entry(*numbered) for numbered in enumerate(self.shifts)],
            "edits": [
                edit._asdict() | {"old": _spelled(edit.old), "new": _spelled(edit.new)}
                for edit in self.edits
            ],
            "trees": [tree._asdict() for tree in self.trees],
            "witness": _witness_entry(self.witness),
            "up_to_rounding": self.is_up_to_rounding,
            "largest": _largest_entry(self.largest),
            "shifts_within_tolerance": self.shifts_are_within,
            "shift": _witness_entry(self.shift),
            "total_rows": impact and impact.total,
            "changed_rows": impact and [row._asdict() for row in impact.changed],
            "metric": impact and impact.metric and impact.metric._asdict(),
            "auc": impact and impact.auc and impact.auc._asdict(),
            "moves": impact and [*map(_move_entry, impact.moves)],
        }

    def _entry_maker(self) -> Callable[[int, Change], dict[str, Any]]:
        """Regions share most of their conditions, so each is spelled only once."""
        value_of = self.examples.made_up.value
        plain = {name: value_of(Region().on(feature)) for name, feature in self.features.items()}

        @cache
        def described(condition: Condition) -> tuple[str, dict[str, Any]]:
            return str(condition), json_row({condition.feature.name: value_of(condition)})

        def entry(position: int, change: Change) -> dict[str, Any]:
            conditions, example = [], dict(plain)
            for text, cell in map(described, change.region):
                conditions.append(text)
                example.update(cell)
            if position < _MOST_NEAR_REAL_ROWS and self.examples.real:
                example = json_row(change.example)
            found = {"if": conditions, "old": change.old, "new": change.new, "example": example}
            return found | {"rows": change.rows, "sliver": change.is_sliver}

        return entry

    @cached_property
    def _positive_class(self) -> Value | None:
        """Of two classes, the one whose rate ``segments`` would show."""
        if len(self.new.classes or ()) != 2:
            return None
        return positive_class(
            self.new, None, None if self.new.combine else training_totals(self.new)
        )

    def _context(self, limit: int | None) -> dict[str, Any]:
        moves: dict[tuple[Decision, Decision], list[int]] = defaultdict(list)
        is_regression = self.old.classes is None or self.new.classes is None
        for row, old, new in self.impact.changed if self.impact else ():
            moves[(None, None) if is_regression else (old, new)].append(row)
        changes = _section(self.change_listing, limit)
        # Without counts nearly every region shifts, which would hide what someone has changed.
        may_hide_shifts = bool(limit and self.shift_listing)
        has_lost_counts = may_hide_shifts and _has_lost_counts(self.old, self.new)
        shift_listing = [] if has_lost_counts else self.shift_listing
        shifts = _section(shift_listing, limit and math.ceil(limit / _CHANGES_PER_SHIFT))
        is_shifted = bool(shifts.shown or self.shift)
        is_whole = not (self.obstacle or changes.is_abridged)
        return {
            "changes": changes,
            "shifts": shifts,
            "has_lost_counts": has_lost_counts,
            "wording": Wording(self.old, self.new) if changes.shown or shifts.shown else None,
            "is_only_unexpected": is_whole
            and all(_is_only_unusual(c.region) for c in self.changes),
            "conjunction": conjunction,
            "example_of": lambda region: self.examples.of_region(
                region, (c.feature for c in region)
            ),
            "rounded_up": _ceiling_text,
            "shifted_class": partial(_shifted_class, self._positive_class) if is_shifted else None,
            "flow": write_flow,
            "gained_values": _gained_values,
            "moves": sorted(moves.items(), key=lambda move: -len(move[1])),
            "is_regression": is_regression,
            "number_changes": is_regression
            and self.impact
            and _number_changes(self.impact.changed),
        }


def _shifted_class(positive: Value | None, shift: Change | Witness) -> Value:
    """The class by which to word a shift of probabilities.

    Of two, that is the positive class. Of more, it is the one that gains most in a region, and the
    one that moves most for a row that is past the tolerance.
    """
    gains: dict[Value, float] = {label: new - shift.old[label] for label, new in shift.new.items()}
    if len(gains) == 2 and positive is not None:
        return positive
    if isinstance(shift, Witness):
        return max(gains, key=lambda label: abs(gains[label]))
    return max(gains, key=gains.__getitem__)


def _number_changes(changed: Iterable[RowChange]) -> dict[str, Any] | None:
    """Which way and how far the rows' predicted numbers move, if any do."""
    steps = {
        row: new - old
        for row, old, new in changed
        if isinstance(old, float) and isinstance(new, float)
    }
    if not steps:
        return None
    n_rises = sum(step > 0 for step in steps.values())
    farthest = max(steps, key=lambda row: abs(steps[row]))
    return {
        "rises": n_rises,
        "falls": len(steps) - n_rises,
        "median": median(map(abs, steps.values())),
        "most": abs(steps[farthest]),
        "row": farthest,
    }


class _Section(NamedTuple):
    """The regions that a report shows, and those that it only counts.

    If it ``is_abridged``, ``n_regions`` is their number before merging, and the rest is not known.
    """

    shown: list[Change]
    n_regions: int
    rest: list[Change]
    n_slivers: int
    is_abridged: bool


def _section(listing: Listing, limit: int | None) -> _Section:
    if isinstance(listing, Abridged) and limit is not None and limit <= _MOST_SHOWN_ABRIDGED:
        return _Section(listing.largest[:limit], listing.n_cells, [], 0, is_abridged=True)
    everything = in_full(listing)
    regions = [change for change in everything if not change.is_sliver]
    shown, n_slivers = regions[:limit], len(everything) - len(regions)
    return _Section(shown, len(regions), regions[len(shown) :], n_slivers, is_abridged=False)


def _witness_entry(witness: Witness | None) -> dict[str, Any] | None:
    if witness is None:
        return None
    old, new = (x if isinstance(x, dict) else json_value(x) for x in (witness.old, witness.new))
    return {
        "row": json_row(witness.row),
        "old": old,
        "new": new,
        "source": json_source(witness.source),
    }


def _largest_entry(largest: ScoreChange | None) -> dict[str, Any] | None:
    if largest is None:
        return None
    numbers = {key: json_value(getattr(largest, key)) for key in ("old", "new", "ceiling")}
    return largest._asdict() | {"row": json_row(largest.row), **numbers}


def _move_entry(move: Move) -> dict[str, Any]:
    rules = [
        {"if": [*map(str, region)], "changed": changed, "rows": rows}
        for region, changed, rows in move.rules
    ]
    return move._asdict() | {"rules": rules}


def _ceiling_text(ceiling: float) -> str:
    """Three digits that are still a ceiling."""
    return f"{rounded_up(ceiling, 3):g}"


def _has_lost_counts(old: Model, new: Model) -> bool:
    """Whether only the old model has probabilities, as when the new one was made from rules."""

    def has_probabilities(model: Model) -> bool:
        leaves = (leaf for tree in model.trees for _, leaf in tree.leaves())
        return any(isinstance(leaf, ClassLeaf) and (leaf.counts or leaf.proba) for leaf in leaves)

    return has_probabilities(old) and not has_probabilities(new)


def _is_only_unusual(region: Region) -> bool:
    """Whether each of its rows has a new category, or lacks a value that training always had."""
    return any(c.intersect(usual_inputs(c.feature)).is_empty for c in region)


def _declared(feature: Feature) -> dict[str, Any]:
    declared: dict[str, Any] = {"type": feature.type}
    if feature.is_category:
        declared["values"] = feature.values
    if feature.ordered:
        declared["ordered"] = True
    if feature.missing_range is not None:
        declared["missing_range"] = list(map(json_value, feature.missing_range))
    return declared


def _spelled(value: Any) -> str | None:
    return None if value is None else write_flow(value)


def _gained_values(old: tuple[Value, ...], new: tuple[Value, ...]) -> list[str]:
    known = set(old)
    return [value_text(value) for value in new if value not in known]
