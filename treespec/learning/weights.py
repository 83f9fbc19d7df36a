"""How much each training row counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from treespec.errors import DataError, OptionError, brief, check_choice, suggest
from treespec.learning.grower.structures import Floats
from treespec.learning.targets import rows_with_target
from treespec.model import Feature, Model, Value
from treespec.model.weighting import has_row_weights
from treespec.tables.binding import Truth
from treespec.tables.cells import MISSING, code_in
from treespec.tables.columns import read_column
from treespec.tables.inference import TypedColumn
from treespec.tables.sources import column_of
from treespec.tables.table import Table


def read_weights(
    table: Table, given: Any, class_weight: Any, target: TypedColumn
) -> tuple[Floats | None, dict[str, Any]]:
    """Row weights times class weights, and what a spec should record of them."""
    has_target = rows_with_target(target)
    weights = None
    training: dict[str, Any] = {}
    if given is not None:
        source, name = column_of(table, given, "weights")
        weights = read_column(source, Feature(name)).astype(np.float64)
        # A row without a target is left out, so it may lack a weight too.
        weights[np.isnan(weights) & ~has_target] = 0
        if (is_bad := ~((weights >= 0) & (weights < 1e150))).any():
            location = source.place(name, int(is_bad.argmax()))
            raise DataError(f"{location}: a weight must be a finite number from 0 up.")
        if source is table:
            training["weights"] = name
    if class_weight is not None:
        by_class = _class_weights(class_weight, target.feature, target.cells, weights)
        # A missing target has the code -1, and so gets the weight that is appended.
        weights = np.append(by_class, 0)[target.cells] * (1 if weights is None else weights)
        stated: Mapping[Value, float] = dict(
            zip(target.feature.values, by_class.tolist(), strict=True)
        )
        training["class_weight"] = "balanced" if isinstance(class_weight, str) else stated
    return (None if weights is None or (weights[has_target] == 1).all() else weights), training


def weights_as_trained(
    model: Model, table: Table, truth: Truth, given: Any = None, class_weight: Any = None
) -> tuple[Floats | None, dict[str, Any]]:
    """As ``read_weights``, for new rows of an existing tree. What is not given is as the model's
    ``training`` says. ``given`` is False for no row weights."""
    if given is None:
        given = model.training.get("weights")
        if given is None and class_weight is None and has_row_weights(model):
            raise OptionError(
                "the tree was trained with weights that its spec does not hold. Give them with "
                "--weights or --class-weight, or pass --no-weights to do without (in Python, "
                "weights=, class_weight= or weights=False)."
            )
    if class_weight is None:
        class_weight = model.training.get("class_weight")
    target, cells = Feature(truth.name), truth.values
    if model.classes is not None:
        target = Feature(truth.name, "category", model.classes)
        cells = np.where(cells < len(model.classes), cells, MISSING)
    row_weights = None if given is False else given
    return read_weights(table, row_weights, class_weight, TypedColumn(target, cells, 0))


def _class_weights(
    given: Mapping[Any, float] | str, target: Feature, codes: Any, weights: Floats | None
) -> Floats:
    """Each class's weight. ``balanced`` gives every class the same total."""
    if not target.is_category:
        raise OptionError("class_weight needs classes, but this is regression. Use weights.")
    if not isinstance(given, Mapping):
        check_choice("class_weight", given, ("balanced",))
        # Weights are added in sorted order, so that the order of the rows changes nothing.
        rows = np.arange(len(codes)) if weights is None else np.argsort(weights)
        size = len(target.values) + 1
        totals = np.bincount(codes[rows] + 1, None if weights is None else weights[rows], size)[1:]
        return np.asarray(totals.sum() / np.count_nonzero(totals) / np.where(totals, totals, 1))
    by_class = np.ones(len(target.values))
    for label, weight in given.items():
        code = code_in(label, target, is_text=True, missing_words=frozenset())
        if code is None or not 0 <= code < len(by_class):
            hint = suggest(label, target.values)
            raise OptionError(f"class_weight names {brief(label)}, which is not a class. {hint}")
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < 1e150:
            raise OptionError(f"the weight of class {brief(label)} must be a number from 0 up.")
        by_class[code] = weight
    return by_class
