"""The public ``diff``."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import Any

from treespec.files import PathLike
from treespec.model import Condition, Feature, Membership, Model, Region, Value
from treespec.model.outcomes import Decision
from treespec.model.spelling import value_text
from treespec.prediction.cases import example_row, example_value
from treespec.review.diff.comparing import compare
from treespec.review.diff.records import Change, Diff
from treespec.review.report import Report, json_row, json_value
from treespec.spec import as_model
from treespec.spec.scalars import write_flow
from treespec.text.wording import Wording, conjunction


def diff(
    old: "Model | PathLike", new: "Model | PathLike", data: Any = None, *, tolerance: float = 0.0
) -> "DiffReport":
    """Say whose prediction differs between two models or spec files.

    For two trees the answer is exact: a row is in one of ``changes`` if its decision differs, and
    in none otherwise. With ``data``, a table, the rows affected are counted too. Predicted numbers
    and probabilities that move by ``tolerance`` or less count as unchanged.
    """
    old, new = as_model(old), as_model(new)
    if data is not None:
        from treespec.tables.binding import bind, warn_of_values

        data = bind(new, data, old.target, *old.features)
        warn_of_values(data, old, new)
    return DiffReport(**vars(compare(old, new, data, tolerance)))


class DiffReport(Diff, Report):
    """A ``Diff`` that prints well."""

    _template = "diff"

    def to_dict(self) -> dict[str, Any]:
        entry = self._entry_maker()
        witness, impact = self.witness, self.impact
        return {
            "equivalent": self.equivalent,
            "obstacle": self.obstacle,
            "tolerance": self.tolerance,
            "features": {name: _declared(feature) for name, feature in self.features.items()},
            "changes": [entry(change) for change in self.changes],
            "shifts": [entry(shift) for shift in self.shifts],
            "edits": [
                edit._asdict() | {"old": _spelled(edit.old), "new": _spelled(edit.new)}
                for edit in self.edits
            ],
            "trees": [tree._asdict() for tree in self.trees],
            "witness": witness and witness._asdict() | {"row": json_row(witness.row)},
            "total_rows": impact and impact.total,
            "changed_rows": impact and [row._asdict() for row in impact.changed],
            "metric": impact and impact.metric and impact.metric._asdict(),
        }

    def _entry_maker(self) -> Callable[[Change], dict[str, Any]]:
        """Regions share most of their conditions, so each is spelled only once."""
        plain = example_row(Region(), self.features.values())

        @cache
        def described(condition: Condition) -> tuple[str, dict[str, Any]]:
            return str(condition), json_row({condition.feature.name: example_value(condition)})

        def entry(change: Change) -> dict[str, Any]:
            conditions, example = [], dict(plain)
            for text, cell in map(described, change.region):
                conditions.append(text)
                example.update(cell)
            found = {"if": conditions, "old": change.old, "new": change.new, "example": example}
            return found | {"rows": change.rows, "sliver": change.is_sliver}

        return entry

    def _context(self) -> dict[str, Any]:
        moves: dict[tuple[Decision, Decision], list[int]] = defaultdict(list)
        is_regression = self.old.classes is None or self.new.classes is None
        for row, old, new in self.impact.changed if self.impact else ():
            moves[(None, None) if is_regression else (old, new)].append(row)
        wording = Wording(self.old, self.new)
        regions = (change.region for change in self.changes)
        return {
            "wording": wording,
            "is_only_unexpected": not self.obstacle and all(map(_is_only_unusual, regions)),
            "conjunction": conjunction,
            "example_row": example_row,
            "flow": write_flow,
            "gained_values": _gained_values,
            "moves": sorted(moves.items(), key=lambda move: -len(move[1])),
            "is_regression": is_regression,
        }


def _is_only_unusual(region: Region) -> bool:
    """Whether each of its rows has a new category, or lacks a value that training always had."""
    return any(
        not (c.mask if isinstance(c, Membership) else c.takes_values)
        and not (c.missing and c.feature.seen_missing)
        for c in region
    )


def _declared(feature: Feature) -> dict[str, Any]:
    declared: dict[str, Any] = {"type": feature.type}
    if feature.is_category:
        declared["values"] = feature.values
    if feature.missing_range is not None:
        declared["missing_range"] = list(map(json_value, feature.missing_range))
    return declared


def _spelled(value: Any) -> str | None:
    return None if value is None else write_flow(value)


def _gained_values(old: tuple[Value, ...], new: tuple[Value, ...]) -> list[str]:
    known = set(old)
    return [value_text(value) for value in new if value not in known]
