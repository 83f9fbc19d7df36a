"""The one binding of a table to a model: its columns' names, its target, and the warnings.

Every function and command that puts rows to a model goes through here, so all see the same rows.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.errors import DataError, OptionError, brief
from treespec.model import Feature, Model
from treespec.tables.cells import MISSING
from treespec.tables.columns import read_column
from treespec.tables.data_warnings import DataWarnings
from treespec.tables.sources import as_table, column_of
from treespec.tables.table import Table


class Truth(NamedTuple):
    """A table's target column.

    ``values`` has shape (rows,). It holds numbers, or else positions in the model's classes, with
    one past the last for a label that the model does not know. ``is_known`` is False for the rows
    that have no target.
    """

    name: str
    values: NDArray[Any]
    is_known: NDArray[np.bool_]


def bind(model: Model, data: Any, *other_names: str | None) -> Table:
    """``data`` as a table whose columns bear the model's names for its features and its target.

    ``other_names`` are further columns that the job will ask for.
    """
    table = as_table(data, list(model.features))
    others = [name for name in (model.target, *other_names) if name is not None]
    return table.named_like([*model.features, *others]) if others else table


def warn_of_values(table: Table, *models: Model) -> None:
    """Log the table's categories that are not spelled as the models list them."""
    warnings = DataWarnings()
    watched = replace(table, warnings=warnings)
    for feature in dict.fromkeys(f for model in models for f in model.used_features):
        if feature.is_category:
            read_column(watched, feature)
    warnings.log(len(table))


def read_truth(model: Model, table: Table, target: Any = None) -> Truth:
    """The target of a bound table: the model's own, or else a column's name, or its values."""
    if target is None and model.target is None:
        raise OptionError(
            "the model does not name its target. Name the column with --target (in Python, "
            "target=)."
        )
    source, name = column_of(table, model.target if target is None else target, "target")
    truth = _column_as_truth(model, source, name)
    if not truth.is_known.any():
        raise DataError(f"{source.source} has no row with a value for the target {brief(name)}.")
    return truth


def truth_if_present(model: Model, table: Table, target: str | None) -> Truth | None:
    """As ``read_truth``, but None for rows that still await their outcome."""
    if target is None or target not in table.names:
        return None
    truth = _column_as_truth(model, table, target)
    return truth if truth.is_known.any() else None


def _column_as_truth(model: Model, table: Table, name: str) -> Truth:
    if model.classes is None:
        numbers = read_column(table, Feature(name))
        return Truth(name, numbers, ~np.isnan(numbers))
    try:
        codes = read_column(table, Feature(name, "category", model.classes))
    except DataError as error:  # Such as Y and N, where the classes are 0 and 1.
        raise DataError(
            f"{error} The model's classes are spelled like {brief(model.classes[0])}."
        ) from None
    is_known = codes != MISSING
    # Labels that are all spelled otherwise would make every prediction look wrong.
    if is_known.any() and (codes[is_known] == len(model.classes)).all():
        raise DataError(
            f"{table.source}: no value of {brief(name)} is one of the model's classes, such as "
            f"{brief(model.classes[0])}. Spell them as the spec does."
        )
    return Truth(name, codes, is_known)
