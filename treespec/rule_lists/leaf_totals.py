"""The rows and outcomes of each leaf of a single tree, in training or in a table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec.errors import OptionError
from treespec.model import Model, Value
from treespec.model.parsing import class_named
from treespec.model.statistics import leaf_statistics
from treespec.text.phrases import is_distilled

if TYPE_CHECKING:
    from treespec.model.arrays import Ints
    from treespec.tables.binding import Truth
    from treespec.tables.table import Table

# Stored probabilities are rounded, so a count that is worked out from them is not quite whole.
_WHOLE_SLACK = 1e-4


class LeafTotals(NamedTuple):
    """Lists by leaf number. Item 0 is for the rows that reach no leaf.

    Attributes:
        known: How many of the rows have a known outcome or, if ``is_weighted``, their weight.
        sums: For each leaf, how many of those each class has, or else the total of their targets.
            None if no outcome is known.
        is_estimated: Whether ``sums`` are what another model expects, and were not counted.
    """

    rows: Sequence[float]
    known: Sequence[float]
    sums: Sequence[Sequence[float]] | None
    is_weighted: bool = False
    is_estimated: bool = False


def training_totals(model: Model) -> LeafTotals | None:
    """What the spec says of the training rows; None unless it counts those of every leaf."""
    leaves = leaf_statistics(model, model.tree)
    if None in leaves.rows or not any(leaves.rows):
        return None
    rows, nothing = [0, *leaves.rows], (0,) * model.outputs.width
    if not any(leaves.sums):
        return LeafTotals(rows, [0] * len(rows), None)
    known = [weight if sums else 0 for weight, sums in zip(leaves.weight, leaves.sums, strict=True)]
    sums = [sums or nothing for sums in leaves.sums]
    is_weighted = any(leaves.is_weighted)
    if model.classes and not is_weighted:
        sums = [[*map(_whole_if_near, counts)] for counts in sums]
    return LeafTotals(rows, [0, *known], [nothing, *sums], is_weighted, is_distilled(model))


def table_totals(model: Model, table: "Table", target: str | None) -> LeafTotals:
    """The totals of a bound table, whose outcomes are in ``target`` or else the model's target."""
    from treespec.rule_lists.recount import true_values

    truth = true_values(model, table, target)
    return _totals(model, truth, model.apply(table), model.tree.n_leaves)


def totals_by_leaf(model: Model, table: "Table", leaves: "Ints", n_leaves: int) -> LeafTotals:
    """As ``table_totals``, for any of the model's trees, given each row's leaf number in it."""
    from treespec.tables.binding import truth_if_present

    return _totals(model, truth_if_present(model, table, model.target), leaves, n_leaves)


def _totals(model: Model, truth: "Truth | None", leaves: "Ints", n_leaves: int) -> LeafTotals:
    import numpy as np

    size = n_leaves + 1
    rows = np.bincount(leaves, minlength=size).tolist()
    if truth is None:
        return LeafTotals(rows, [0] * size, None)
    leaves, outcomes = leaves[truth.is_known].astype(np.int64), truth.values[truth.is_known]
    if model.classes is None:
        sums = np.bincount(leaves, outcomes, size)[:, None]
    else:
        width = len(model.classes) + 1  # The last code is for a label that the model lacks.
        counts = np.bincount(leaves * width + outcomes, minlength=size * width)
        sums = counts.reshape(size, width)[:, :-1]
    return LeafTotals(rows, np.bincount(leaves, minlength=size).tolist(), sums.tolist())


def positive_class(
    model: Model, positive: Value | None, *totals: LeafTotals | None
) -> Value | None:
    """The class whose rate is wanted, or None for a regression.

    Of two classes, the default is the rarer in the first of ``totals`` that knows, or else the
    second class.
    """
    if model.classes is None:
        if positive is not None:
            raise OptionError("a regression has no classes. Leave out --positive (positive=).")
        return None
    if positive is not None:
        return class_named(model.classes, positive)
    if len(model.classes) > 2:
        raise OptionError(
            f"the model has {len(model.classes)} classes. Name the one whose rate you want with "
            "--positive (in Python, positive=)."
        )
    sums = next((own.sums for own in totals if own and own.sums), [(0, 0)])
    counts = [sum(column) for column in zip(*sums, strict=True)]
    return model.classes[0 if counts[0] < counts[-1] else -1]


def _whole_if_near(count: float) -> float:
    return round(count) if abs(count - round(count)) < _WHOLE_SLACK else count
