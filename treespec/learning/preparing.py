"""A user's table, target and weights -> a Dataset, with what was decided on the way."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import DataError, OptionError, brief, check_choice, suggest
from treespec.jit import in_parallel
from treespec.learning.dataset import PARALLEL_CELLS, Dataset
from treespec.learning.grower.encoding import few_values
from treespec.learning.grower.layout import Floats
from treespec.learning.settings import Settings
from treespec.model import Feature, Model, Value
from treespec.scoring.metrics import read_truth
from treespec.tables import Table, as_table, read_column
from treespec.tables.cells import MISSING, code_in
from treespec.tables.given import column_of
from treespec.tables.inference import TypedColumn, infer_column
from treespec.tables.screening import screen

_MOST_NUMBERED_CLASSES = 20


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


@dataclass
class Prepared:
    """``training`` is what a spec records of the roles; ``remarks`` tell what was left out."""

    data: Dataset
    target: str | None
    columns: list[TypedColumn]
    training: dict[str, Any]
    remarks: list[str] = field(default_factory=list)


def prepare(source: Any, roles: Roles, settings: Settings, threads: int) -> Prepared:
    table = as_table(source)
    if not len(table):
        raise DataError(f"{table.source} has no rows. A tree needs at least one to learn from.")
    if roles.target is None:
        raise OptionError("there is no target. Name its column with target=, or pass its values.")
    drop, keep, categorical = (
        _names(table, names) for names in (roles.drop, roles.keep, roles.categorical)
    )
    target_table, target_name = column_of(table, roles.target, "target")
    target = _read_target(target_table, target_name, roles.task, settings, categorical)
    training: dict[str, Any] = {}
    weights = _weights(table, roles, target, training)
    remarks: list[str] = []
    classes = target.feature.values or None
    has_target = target.cells != MISSING if classes else ~np.isnan(target.cells)
    if target.n_gaps:
        remarks.append(f"Left out {target.n_gaps:,} of {len(table):,} rows that have no target.")

    unused = {*drop, _own_name(table, roles.target), _own_name(table, roles.weights)}
    names = [name for name in table.names if name not in unused]
    columns = in_parallel(
        lambda name: infer_column(table, name, name in categorical),
        names,
        threads if len(table) * len(names) >= PARALLEL_CELLS else 1,
    )
    columns, left_out, notes = screen(table, columns, target, [*keep, *categorical])
    drop += left_out
    remarks += notes
    if not columns:
        raise DataError(
            f"{table.source} has no column to learn from besides the target. "
            + (" ".join(notes) or "Check its separator, and what was dropped.")
        )
    cells = [(column.feature, column.cells) for column in columns]
    data = _dataset(table, cells, target.cells, classes, weights, has_target, settings, threads)
    dropped = [name for name in table.names if name in drop]
    training = ({"drop": dropped} if dropped else {}) | training
    is_named = target_table is table or getattr(roles.target, "name", None) is not None
    return Prepared(data, target_name if is_named else None, columns, training, remarks)


def prepare_for(model: Model, source: Any, y: Any, settings: Settings) -> Dataset:
    """The rows as an existing model reads them, weighted as its ``training`` says. Rows with a
    class that it does not know are left out, and values that it does not list are gaps."""
    table = as_table(source, list(model.features))
    if y is None and model.target is None:
        raise OptionError("the model does not name its target. Pass the target's values.")
    target_table, name = column_of(table, model.target if y is None else y, "target")
    truth, usable = read_truth(model, target_table, name)
    feature = Feature(name)
    if model.classes is not None:
        feature, usable = (
            Feature(name, "category", model.classes),
            usable & (truth < len(model.classes)),
        )
        truth = np.where(usable, truth, MISSING)
    roles = Roles(name, **{key: model.training.get(key) for key in ("weights", "class_weight")})
    weights = _weights(table, roles, TypedColumn(feature, truth, 0), {})
    cells = [(feature, read_column(table, feature)) for feature in model.features.values()]
    return _dataset(table, cells, truth, model.classes, weights, usable, settings)


def _dataset(
    table: Table,
    cells: list[tuple[Feature, Any]],
    targets: Any,
    classes: tuple[Value, ...] | None,
    weights: Floats | None,
    has_target: Any,
    settings: Settings,
    threads: int = 1,
) -> Dataset:
    usable = has_target if weights is None else has_target & (weights > 0)
    if not usable.any():
        raise DataError(f"{table.source} has no row with a known target and a weight above 0.")
    rows = slice(None) if usable.all() else usable
    kept = [(feature, column[rows]) for feature, column in cells]
    kept_weights = None if weights is None else weights[rows]
    return Dataset.of(kept, targets[rows], classes, kept_weights, settings.bins, threads)


def _own_name(table: Table, given: Any) -> str | None:
    """The table's column that ``given`` names or, as in ``fit(frame, frame["y"])``, repeats."""
    if isinstance(given, str | int):
        return str(given)
    name = str(getattr(given, "name", None))
    is_repeat = name in table.names and table.column(name).array.equals(pd.Series(given).array)
    return name if is_repeat else None


def _names(table: Table, names: Iterable[str] | str | None) -> list[str]:
    listed = [] if names is None else [names] if isinstance(names, str) else names
    return [table.names[table.position(str(name))] for name in listed]


def _read_target(
    table: Table, name: str, task: str | None, settings: Settings, categorical: list[str]
) -> TypedColumn:
    """A category for classification, or numbers for regression."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    if task == "regression":
        cells = read_column(table, Feature(name))
        column = TypedColumn(Feature(name), cells, int(np.count_nonzero(np.isnan(cells))))
    else:
        is_text = not table.is_text and pd.api.types.is_string_dtype(table.column(name))
        as_category = task == "classification" or name in categorical or is_text
        column = infer_column(table, name, as_category)
        if not column.feature.is_category:
            column = _numbered_classes(column, settings) or column
    if column.feature.is_category:
        return column
    if column.n_gaps == len(table):
        raise DataError(f"{table.source}: the target {brief(name)} is empty in every row.")
    settings.check_suits_regression(name)
    if (too_large := abs(column.cells) > 1e150).any():
        place = table.place(name, int(too_large.argmax()))
        raise DataError(f"{place}: the target is infinite or beyond 1e150. Correct or remove it.")
    return column


def _numbered_classes(column: TypedColumn, settings: Settings) -> TypedColumn | None:
    """The numbers as classes, if there are two, or a few whole ones that recur, or if the
    settings are for classes alone."""
    few = few_values(column.cells)
    if few is None or not len(values := few[1]) or not np.isfinite(values).all():
        return None
    most = min(_MOST_NUMBERED_CLASSES, (len(column.cells) - column.n_gaps) / 2)
    are_few = len(values) <= 2 or (len(values) <= most and (np.floor(values) == values).all())
    if not are_few and settings.algorithm == "cart" and settings.criterion is None:
        return None
    codes: Any = few[0].view(np.int8)
    codes[codes == len(values)] = MISSING
    if column.cells.dtype.kind in "iu" and abs(values).max() >= 2**53:
        values, codes = np.unique(column.cells, return_inverse=True)  # Floats would blur them.
    feature = Feature(column.feature.name, "category", tuple(values))
    return TypedColumn(feature, codes, column.n_gaps)


def _weights(
    table: Table, roles: Roles, target: TypedColumn, training: dict[str, Any]
) -> Floats | None:
    """Row weights times class weights; ``training`` gets what a spec should record of them."""
    weights = None
    if roles.weights is not None:
        source, name = column_of(table, roles.weights, "weights")
        weights = read_column(source, Feature(name)).astype(np.float64)
        if (is_bad := ~((weights >= 0) & (weights < 1e150))).any():
            place = source.place(name, int(is_bad.argmax()))
            raise DataError(f"{place}: a weight must be a finite number from 0 up.")
        if source is table:
            training["weights"] = name
    if roles.class_weight is not None:
        by_class = class_weights(roles.class_weight, target.feature, target.cells, weights)
        weights = np.append(by_class, 0)[target.cells] * (1 if weights is None else weights)
        stated: Mapping[Value, float] = dict(
            zip(target.feature.values, by_class.tolist(), strict=True)
        )
        training["class_weight"] = "balanced" if isinstance(roles.class_weight, str) else stated
    return None if weights is None or (weights == 1).all() else weights


def class_weights(
    given: Mapping[Any, float] | str, target: Feature, codes: Any, weights: Floats | None
) -> Floats:
    """Each class's weight. ``balanced`` gives every class the same total."""
    if not target.is_category:
        raise OptionError("class_weight needs classes, but this is regression. Use weights.")
    if not isinstance(given, Mapping):
        check_choice("class_weight", given, ("balanced",))
        rows = np.arange(len(codes)) if weights is None else np.argsort(weights)
        size = len(target.values) + 1
        totals = np.bincount(codes[rows] + 1, None if weights is None else weights[rows], size)[1:]
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
    by_class = np.ones(len(target.values))
    for label, weight in given.items():
        code = code_in(label, target, True, frozenset())
        if code is None or not 0 <= code < len(by_class):
            hint = suggest(label, target.values)
            raise OptionError(f"class_weight names {brief(label)}, which is not a class. {hint}")
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < 1e150:
            raise OptionError(f"the weight of class {brief(label)} must be a number from 0 up.")
        by_class[code] = weight
    return by_class
