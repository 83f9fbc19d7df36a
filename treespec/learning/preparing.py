"""A user's table, target and weights -> a Dataset, with what was decided on the way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from treespec.errors import DataError, OptionError
from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Dataset
from treespec.learning.groups import read_groups
from treespec.learning.grower.structures import Floats, Ints
from treespec.learning.ordering import ordered_column, read_orders
from treespec.learning.settings import Settings
from treespec.learning.targets import read_target, rows_with_target
from treespec.learning.weights import read_weights
from treespec.model import Feature, Model, Value
from treespec.model.guards import admitted, is_guarded
from treespec.prediction.routing import passing
from treespec.tables.binding import Truth
from treespec.tables.columns import read_column
from treespec.tables.inference import TypedColumn, infer_column
from treespec.tables.screening import screen
from treespec.tables.sources import as_table, column_of
from treespec.tables.table import Table

if TYPE_CHECKING:
    from treespec.learning.policies.policy import Policy


@dataclass(frozen=True)
class Roles:
    """``fit``'s keywords that say what the columns are for."""

    target: Any
    task: str | None = None
    drop: Iterable[str] | str | None = None
    keep: Iterable[str] | str | None = None
    categorical: Iterable[str] | str | None = None
    weights: Any = None
    class_weight: Mapping[Any, float] | str | None = None
    ordered: Mapping[str, Iterable[Any] | str] | None = None
    group: Any = None
    policy: Any = None


@dataclass
class Prepared:
    """A table that is ready to learn from.

    Attributes:
        data: The usable rows. It lacks any of the ``columns`` that the ``policy`` forbids.
        target: Its name, if it has one.
        columns: The features, as they were typed.
        training: What a spec records of the ``Roles``.
        remarks: For the user, on what was left out.
    """

    data: Dataset
    target: str | None
    columns: list[TypedColumn]
    training: dict[str, Any]
    remarks: list[str] = field(default_factory=list)
    policy: "Policy | None" = None


def prepare(source: Any, roles: Roles, settings: Settings, threads: int) -> Prepared:
    table = as_table(source)
    if not len(table):
        raise DataError(f"{table.source} has no rows. A tree needs at least one to learn from.")
    if roles.target is None:
        raise OptionError("there is no target. Name its column with target=, or pass its values.")
    if isinstance(roles.target, pd.DataFrame) and roles.target.shape[1] == 1:
        roles = replace(roles, target=roles.target.iloc[:, 0])  # A Series, which has a name.
    drop, keep = _names(table, roles.drop), _names(table, roles.keep)
    categorical = _names(table, roles.categorical)
    target_table, target_name = column_of(table, roles.target, "target")
    target = read_target(target_table, target_name, roles.task, settings, categorical)
    weights, training = read_weights(table, roles.weights, roles.class_weight, target)
    groups, stated_group = read_groups(table, roles.group)
    remarks: list[str] = []
    classes = target.feature.values or None
    has_target = rows_with_target(target)
    if target.n_missing:
        remarks.append(f"Left out {target.n_missing:,} of {len(table):,} rows that have no target.")

    unused = {*drop, *(_own_name(table, own) for own in (roles.target, roles.weights, roles.group))}
    names = [name for name in table.names if name not in unused]
    orders = read_orders(table, roles.ordered)

    def typed(name: str) -> TypedColumn:
        if name in orders:
            return ordered_column(table, name, orders[name])
        return infer_column(table, name, name in categorical)

    columns = in_parallel(typed, names, threads if len(table) * len(names) >= PARALLEL_CELLS else 1)
    columns, left_out, notes = screen(table, columns, target, [*keep, *categorical, *orders])
    drop += left_out
    remarks += notes
    if not columns:
        raise DataError(
            f"{table.source} has no column to learn from besides the target. "
            + (" ".join(notes) or "Check its separator, and what was dropped.")
        )
    cells = [(column.feature, column.cells) for column in columns]
    data = _dataset(
        table, cells, target.cells, classes, weights, has_target, settings, threads, groups
    )
    if groups is not None and data.n_groups < 2 <= len(data):
        raise DataError(
            f"{table.source}: every row is in the same group, so none can be held out. Check "
            "--group (in Python, group=)."
        )
    dropped = [name for name in table.names if name in drop]
    training = ({"drop": dropped} if dropped else {}) | training | stated_group
    is_named = target_table is table or getattr(roles.target, "name", None) is not None
    name = target_name if is_named else None
    if roles.policy is None:
        return Prepared(data, name, columns, training, remarks)
    from treespec.learning.policies.policy import Policy

    policy = Policy.for_data(roles.policy, data, name)
    training["policy"] = policy.texts
    remarks += policy.remarks_on_unknown_columns(table.names)
    return Prepared(policy.usable(data), name, columns, training, remarks, policy)


def prepare_for(
    model: Model,
    table: Table,
    truth: Truth,
    weights: Floats | None,
    settings: Settings,
    groups: Ints | None = None,
) -> Dataset:
    """A bound table's rows as an existing model reads them. Those with a class that it does not
    know are left out, and so are those that a feature's own keys deny a prediction. Without
    ``groups``, the rows are grouped by the model's ``group`` column, if the table has it."""
    usable = truth.is_known
    if model.classes is not None:
        usable = usable & (truth.values < len(model.classes))
    cells = [(feature, read_column(table, feature)) for feature in model.features.values()]
    for feature, column in cells:
        if is_guarded(feature):
            usable = usable & passing(admitted(feature), column)
    if groups is None and model.training.get("group") in table.names:
        groups, _ = read_groups(table, model.training["group"])
    return _dataset(table, cells, truth.values, model.classes, weights, usable, settings, 1, groups)


def _dataset(
    table: Table,
    cells: list[tuple[Feature, Any]],
    targets: Any,
    classes: tuple[Value, ...] | None,
    weights: Floats | None,
    has_target: Any,
    settings: Settings,
    threads: int = 1,
    groups: Ints | None = None,
) -> Dataset:
    usable = has_target if weights is None else has_target & (weights > 0)
    if not usable.any():
        raise DataError(f"{table.source} has no row with a known target and a weight above 0.")
    rows = slice(None) if usable.all() else usable
    kept = [(feature, column[rows]) for feature, column in cells]
    kept_weights = None if weights is None else weights[rows]
    kept_groups = None if groups is None else groups[rows]
    return Dataset.of(
        kept, targets[rows], classes, kept_weights, settings.bins, threads, kept_groups
    )


def _own_name(table: Table, given: Any) -> str | None:
    """The table's column that ``given`` names or, as in ``fit(frame, frame["y"])``, repeats."""
    if isinstance(given, str | int):
        return str(given)
    name = str(getattr(given, "name", None))
    is_repeat = name in table.names and table.column(name).array.equals(pd.Series(given).array)
    return name if is_repeat else None


def _names(table: Table, given: Any) -> list[str]:
    """The table's columns that ``given`` names: none, one, or a list."""
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str)
    return [table.names[table.position(str(name))] for name in (given if is_list else [given])]
