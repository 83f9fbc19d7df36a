"""``counterfactual``: the least change to a row that gives it another decision."""

import logging
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from treespec.errors import OptionError, brief, check_choice, suggest
from treespec.explanations.moves import MOST_DISTANCE, CategoryMoves, NumberMoves
from treespec.explanations.rows import bind_rows, cell_text, outcome_text, row_title
from treespec.model import Condition, Model, Region, Value
from treespec.model.arrays import Floats
from treespec.model.floats import INF, above, below, number_text
from treespec.model.parsing import class_named
from treespec.model.spelling import NUMBER_PATTERN, name_text
from treespec.search import Budget, Outcomes, Question, cheapest
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, warn_of_values
from treespec.tables.columns import read_column
from treespec.tables.names import matched_names
from treespec.tables.table import Table
from treespec.tables.typed_row import TypedRow
from treespec.text.environment import fill
from treespec.text.escaping import csv_text, markdown_text
from treespec.text.grids import markdown_grid
from treespec.text.json_document import json_document
from treespec.text.phrases import Phrases, label_text

logger = logging.getLogger("treespec")

FORMATS = ("text", "markdown", "csv", "json")
_COLUMNS = ["feature", "from", "to"]
_BOUND = re.compile(rf"\s*(<=|>=|<|>|)\s*({NUMBER_PATTERN})\s*")

Moves: TypeAlias = dict[str, CategoryMoves | NumberMoves]


class Goal(NamedTuple):
    """The prediction to reach: in words, as a test, and as a question for the search."""

    text: str
    is_met_by: Callable[[Any], bool]
    question: Callable[[Outcomes], Question]


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """The answer for one row. It prints.

    Attributes:
        row: The changed row, or None if none was found.
        changes: For each changed feature, its old and its new value.
        is_proven: Whether no lesser change exists or, without a ``row``, none at all. It is False
            if the search ran out of its budget.
    """

    row: dict[str, Any] | None
    changes: dict[str, tuple[Value | None, Value]]
    is_proven: bool
    _context: dict[str, Any] = field(repr=False)

    def format(self, format: str = "text") -> str:
        """As "text", "markdown" or "json", or the changes as "csv"."""
        check_choice("format", format, FORMATS)
        if format == "csv":
            return csv_text([_COLUMNS, *self._records])
        if format == "json":
            return json_document(self.to_dict())
        suffix = "md" if format == "markdown" else "txt"
        changes = [(name_text(name), *map(cell_text, values)) for name, *values in self._records]
        return fill(
            f"explanations/counterfactual.{suffix}.j2",
            answer=self,
            changes=changes,
            escaped=markdown_text if format == "markdown" else str,
            markdown_grid=markdown_grid,
            **self._context,
        )

    def to_dict(self) -> dict[str, Any]:
        """What the JSON format holds."""
        changes = [
            dict(zip(_COLUMNS, map(_json_value, record), strict=True)) for record in self._records
        ]
        return {
            "goal": self._context["goal"],
            "found": self.row is not None,
            "proven": self.is_proven,
            "changes": changes,
            "fixed": self._context["fixed"],
        }

    def to_frame(self) -> pd.DataFrame:
        """A row for each change, with the columns ``feature``, ``from`` and ``to``."""
        return pd.DataFrame(self._records, columns=_COLUMNS, dtype=object)

    @property
    def _records(self) -> list[tuple[str, Value | None, Value]]:
        return [(feature, old, new) for feature, (old, new) in self.changes.items()]

    def __str__(self) -> str:
        return self.format().rstrip()

    __repr__ = __str__

    def _repr_markdown_(self) -> str:
        return self.format("markdown")


def counterfactual(
    model: ModelLike,
    row: Any,
    to: Value | None = None,
    fixed: Iterable[str] | str = (),
    data: Any = None,
    *,
    effort: float = 1,
) -> Counterfactual:
    """The least change to a row that gives the prediction ``to``, or a proof that there is none.

    The least change is the one to the fewest features and, among those, over the shortest distance:
    a category counts 1, and a number the fraction of its range that it moves.

    Args:
        model: A model, or its spec's path.
        row: A dict, or a table of one row.
        to: A class; by default any other than the row's. In regression, a bound such as ">= 20".
        fixed: The features that must not change.
        data: Typical rows. Numbers then stay within their ranges there wherever that can be done,
            and whole where they are whole there.
        effort: A multiple of the search's usual budget.

    Returns:
        An answer that prints, with ``.row``, ``.changes`` and ``.is_proven``.
    """
    model, budget = as_model(model), Budget.for_effort(effort)
    table = bind_rows(model, row)
    cells = TypedRow(model, table)
    warn_of_values(table, model)
    predicted = _prediction(model, table)
    goal, fixed_names = _goal(model, to, predicted), _fixed_names(model, table, fixed)
    typical = None if data is None else bind(model, data)
    if typical is not None:
        warn_of_values(typical, model)

    values: dict[str, Value] | None = {}
    is_proven, is_limited, is_beyond, has_whole_numbers = True, False, False, False
    if not goal.is_met_by(predicted):
        moves = _moves(model, cells, typical, keeps_ranges=True)
        free = [own for name, own in moves.items() if name not in fixed_names]
        is_limited = any(isinstance(own, NumberMoves) and own.is_limited for own in free)
        has_whole_numbers = any(isinstance(own, NumberMoves) and own.is_whole for own in free)
        values, is_proven = _least_change(model, moves, fixed_names, goal, budget)
        if values is None and is_proven and is_limited:
            # No change within the data's ranges will do, so numbers may leave them.
            is_limited, is_beyond = False, True
            moves = _moves(model, cells, typical, keeps_ranges=False)
            values, is_proven = _least_change(model, moves, fixed_names, goal, budget)
    if not is_proven:
        logger.warning(
            "The search ran out of its budget, so its answer is not proven. Raise --effort (in "
            "Python, effort=), or fix more features."
        )

    changed, outcome = None, None
    if values is not None:
        changed = _as_given(model, table, cells) | values
        changed_table = bind_rows(model, changed)
        assert goal.is_met_by(_prediction(model, changed_table)), "predict must confirm the row"
        outcome = outcome_text(model, changed_table)
    context = {
        "title": row_title(table, outcome_text(model, table)),
        "goal": goal.text,
        "outcome": outcome,
        "fixed": fixed_names,
        "source": None if typical is None else typical.source,
        "is_limited": is_limited,
        "is_beyond": is_beyond,
        "has_whole_numbers": has_whole_numbers,
    }
    changes = {name: (_plain(cells[name]), value) for name, value in (values or {}).items()}
    return Counterfactual(changed, changes, is_proven, context)


def _least_change(
    model: Model, moves: Moves, fixed: list[str], goal: Goal, budget: Budget
) -> tuple[dict[str, Value] | None, bool]:
    """The features' new values, or None; and whether the search came to its end."""
    region = Region(own.present if name in fixed else own.allowed for name, own in moves.items())
    question = goal.question(Outcomes(model, [region]))

    def is_kept(cell: Condition) -> bool:
        return not cell.intersect(moves[cell.feature.name].present).is_empty

    def cost(cell: Condition) -> float:
        if is_kept(cell):
            return 0.0
        move = moves[cell.feature.name].into(cell)
        # All the distances together count for less than one more change.
        return math.inf if move is None else 1 + move.distance / (MOST_DISTANCE * (len(moves) + 1))

    found, is_complete = cheapest(question, cost, budget)
    if found is None:
        return None, is_complete
    values: dict[str, Value] = {}
    for cell in found.cells:
        if not is_kept(cell) and (move := moves[cell.feature.name].into(cell)):
            values[cell.feature.name] = move.value
    # Where several values of a category would do, the commonest is the most believable.
    example = found.row()
    for name in values:
        if isinstance(own := moves[name], CategoryMoves):
            tried = (v for v in own.commonest_first if question.accepts(example | {name: v}))
            values[name] = example[name] = next(tried, values[name])
    return values, is_complete


def _moves(model: Model, cells: TypedRow, typical: Table | None, keeps_ranges: bool) -> Moves:
    features = model.used_features
    moves: Moves = {}
    branches = model.scorer.forest.branches
    for position, feature in enumerate(features):
        seen = None if typical is None else read_column(typical, feature)
        value: Any = cells[feature.name]
        if feature.is_category:
            moves[feature.name] = CategoryMoves(feature, value, seen)
        else:
            thresholds: Floats = branches.last[branches.feature == position]
            moves[feature.name] = NumberMoves(feature, value, thresholds, seen, keeps_ranges)
    return moves


def _prediction(model: Model, row: Table) -> Any:
    (predicted,) = model.scorer.predict(row).tolist()
    return predicted if predicted == predicted else None


def _goal(model: Model, to: Value | None, predicted: Any) -> Goal:
    if model.classes is None:
        return _numeric_goal(Phrases(model).target, to, predicted)
    if to is None:
        labels = [label for label in model.classes if label != predicted]
    else:
        labels = [class_named(model.classes, to)]
    text = "another class"
    if len(labels) == 1:
        text = f"{Phrases(model).target} = {label_text(labels[0])}"
    return Goal(text, labels.__contains__, lambda outcomes: outcomes.decision_in(labels))


def _numeric_goal(target: str, to: Value | None, predicted: float | None) -> Goal:
    """A bare number is to be reached from the side that the row is on."""
    match = _BOUND.fullmatch(str(to))
    if match is None or (not match[1] and predicted is None):
        raise OptionError(
            "the model predicts a number, so --to (in Python, to=) must be a bound such as '>= 20'"
            + ("." if to is None else f", not {brief(to)}.")
        )
    bound = float(match[2])
    sign = match[1] or ("<=" if predicted is not None and bound < predicted else ">=")
    least, most = {
        ">=": (bound, INF),
        ">": (above(bound), INF),
        "<=": (-INF, bound),
        "<": (-INF, below(bound)),
    }[sign]
    return Goal(
        f"{target} {sign} {number_text(bound)}",
        lambda number: number is not None and least <= number <= most,
        lambda outcomes: outcomes.measure_in([(least, most)]),
    )


def _fixed_names(model: Model, row: Table, fixed: Iterable[str] | str) -> list[str]:
    """A column of the row that the model does not read may be named too."""
    given = [fixed] if isinstance(fixed, str) else list(map(str, fixed))
    names = matched_names(given, list(model.features), row.is_text)
    for name in names:
        if name not in model.features and name not in row.names:
            hint = suggest(name, model.features)
            raise OptionError(f"cannot keep {brief(name)} fixed: there is no such column. {hint}")
    return list(dict.fromkeys(names))


def _as_given(model: Model, row: Table, cells: TypedRow) -> dict[str, Any]:
    """Every cell of the row as a built-in type. A file's features are as the model reads them."""
    columns = (column.iloc[0] for _, column in row.frame.items())
    given = {
        name: cell.item() if isinstance(cell, np.number | np.bool_) else cell
        for name, cell in zip(row.names, columns, strict=True)
    }
    if row.is_text:
        given |= {feature.name: _plain(cells[feature.name]) for feature in model.used_features}
    return given


def _plain(cell: Value | None) -> Value | None:
    """A whole float as an int, which prints without a decimal point."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole and cell is not None else cell


def _json_value(cell: Value | None) -> Value | None:
    """JSON has no infinite numbers, so those are given as text."""
    return cell_text(cell) if isinstance(cell, float) and math.isinf(cell) else cell
