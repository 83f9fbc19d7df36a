"""What scikit-learn's fitted transformers make of their columns."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from treespec.importers.columns import REFUSED, Column, Numbers, cell_of, common_dtype
from treespec.importers.context import Inputs
from treespec.importers.errors import PASS_DATA, SourceError, check_fitted
from treespec.importers.overrides import overridden
from treespec.importers.source import is_a
from treespec.importers.sources.scikit_learn import encoders, scalers
from treespec.importers.sources.scikit_learn.steps import Step, active_steps, nested_steps

# These are monotone by design, so they can be probed without the user's rows.
_MONOTONE_STEPS = ("PowerTransformer", "QuantileTransformer", "Binarizer", "KBinsDiscretizer")
_MONOTONE_FUNCTIONS = (
    *(np.log, np.log1p, np.log2, np.log10, np.sqrt, np.cbrt, np.exp, np.expm1),
    *(np.negative, np.tanh, np.arcsinh, np.floor, np.ceil),
)
_CONTAINERS = ("Pipeline", "FrozenEstimator", "ColumnTransformer", "FeatureUnion")


def have_known_folds(steps: Iterable[Step]) -> bool:
    """Whether ``inputs_after`` is exact for these steps."""
    return all(_has_known_fold(step.transformer) for step, _ in nested_steps(steps))


def check_needs_no_rows(steps: Iterable[Step]) -> None:
    """Stop and ask for the user's rows, unless ``inputs_after`` can at least outline every step."""
    for step, _ in nested_steps(steps):
        transformer = step.transformer
        is_outlined = _is_monotone(transformer) or is_a(transformer, "sklearn", *_CONTAINERS)
        if (method := overridden(transformer)) or not (is_outlined or _has_known_fold(transformer)):
            which = f", which has its own {method} method," if method else ""
            raise SourceError(
                f"{step}{which} must be tried on rows, to see that it takes each column by "
                f"itself, and keeps the order of numbers. {PASS_DATA}"
            )


def _has_known_fold(transformer: Any) -> bool:
    if overridden(transformer) or getattr(transformer, "transformer_weights", None):
        return False
    return _is_identity(transformer) or is_a(transformer, "sklearn", *_CONTAINERS, *_FOLDS)


def _is_identity(transformer: Any) -> bool:
    return is_a(transformer, "sklearn", "FunctionTransformer") and transformer.func is None


def _is_monotone(transformer: Any) -> bool:
    if is_a(transformer, "sklearn", "FunctionTransformer"):
        return not transformer.kw_args and any(transformer.func is f for f in _MONOTONE_FUNCTIONS)
    return is_a(transformer, "sklearn", *_MONOTONE_STEPS)


def inputs_after(steps: Iterable[Any], inputs: Inputs) -> Inputs:
    """The inputs after the steps of a pipeline.

    Unless they ``have_known_folds``, this is only an *outline*: it shows each raw column's
    categories and float type, but not the numbers that the column becomes.
    """
    for step in steps:
        inputs = _transformed(step, inputs)
    return inputs


def _transformed(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer == "passthrough" or _is_identity(transformer):
        return inputs
    if is_a(transformer, "sklearn", "Pipeline"):
        return inputs_after((step.transformer for step in active_steps(transformer.steps)), inputs)
    if is_a(transformer, "sklearn", "FrozenEstimator"):
        return _transformed(transformer.estimator, inputs)
    if is_a(transformer, "sklearn", "FeatureUnion"):
        return _feature_union(transformer, inputs)
    check_fitted(transformer, hasattr(transformer, "n_features_in_"))
    fold = next((f for name, f in _FOLDS.items() if is_a(transformer, "sklearn", name)), _outlined)
    output = fold(transformer, _without_float64_scalers(transformer, inputs))
    return output.with_columns([c.stored(output.is_sparse) for c in output.columns])


def _outlined(transformer: Any, inputs: Inputs) -> Inputs:
    """For a monotone step. Adding 0 marks its columns as computed, which no encoder can fold."""
    inputs = scalers.typed(transformer, inputs)
    columns = [column.computed(("+", 0.0)) for column in inputs.columns]
    if "onehot" in getattr(transformer, "encode", ""):
        pairs = zip(columns, transformer.n_bins_, strict=True)
        columns = [column for column, n_bins in pairs for _ in range(n_bins)]
    return inputs.with_columns(columns)


def _without_float64_scalers(transformer: Any, inputs: Inputs) -> Inputs:
    """A step that was fitted on float64 shows that the scaler before it worked in float64."""
    if scalers.fitted_dtype(transformer) != "float64" or any(c.dtype for c in inputs.columns):
        return inputs
    names = {column.name for column in inputs.columns}
    untyped = {own: step for own, step in inputs.untyped_scalers.items() if not names <= own}
    return replace(inputs, untyped_scalers=untyped)


def _in_one_array(transformer: Any, inputs: Inputs) -> Inputs:
    """The columns in their common type, unless the step keeps them apart in a frame."""
    from sklearn import get_config

    chosen = getattr(transformer, "_sklearn_output_config", {}).get("transform")
    if (chosen or get_config()["transform_output"]) != "default":
        return inputs
    return inputs.with_dtype(common_dtype(inputs.columns))


def _column_transformer(transformer: Any, inputs: Inputs) -> Inputs:
    parts = [
        (step, [inputs.columns[i] for i in transformer._transformer_to_input_indices[name]])
        for name, step, _ in transformer.transformers_
    ]
    joined = replace(_side_by_side(parts, inputs), is_sparse=transformer.sparse_output_)
    return _in_one_array(transformer, joined)


def _feature_union(union: Any, inputs: Inputs) -> Inputs:
    joined = _side_by_side([(step, inputs.columns) for _, step in union.transformer_list], inputs)
    stored = [column.stored(joined.is_sparse) for column in joined.columns]
    return _in_one_array(union, joined.with_columns(stored))


def _side_by_side(parts: Iterable[tuple[Any, Sequence[Column]]], inputs: Inputs) -> Inputs:
    """What each step makes of its own columns, in one matrix that is sparse if any part is."""
    columns: list[Column] = []
    is_sparse = False
    for step, chosen in parts:
        if chosen and step != "drop":
            part = _transformed(step, inputs.with_columns(chosen))
            columns += part.columns
            is_sparse |= part.is_sparse
            inputs = replace(inputs, idle=part.idle, untyped_scalers=part.untyped_scalers)
    return replace(inputs, columns=columns, is_sparse=is_sparse)


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    columns = [
        _with_marker(column, imputer.missing_values).with_seen_missing()
        for column in inputs.columns
    ]
    dtype = scalers.fitted_dtype(imputer)
    if dtype == "float32" or (dtype != "object" and common_dtype(columns) == "float32"):
        columns = [column.given_as_float32() for column in columns]
    else:
        columns = [replace(column, dtype=dtype) for column in columns]
    # A column that was empty in training has nothing to fill with, and is dropped.
    kept = [i for i, fill in enumerate(imputer.statistics_.tolist()) if not _is_nan(fill)]
    fills = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", object)).tolist()
    # Among objects, an imputer that looks for NaN takes None for a value like any other.
    passes_none = dtype == "object" and _is_nan(imputer.missing_values)
    has_text = any(isinstance(fill, str) for fill in fills)
    filled = []
    for position, fill in zip(kept, fills, strict=True):
        column = columns[position]
        if passes_none and column.holds_none:
            filled.append(replace(column, blank=None))
        elif passes_none and column.holds_none is None and column.missing_cell is None:
            # Text makes a whole array objects. Without any text, the likely cause is None.
            filled.append(
                replace(column.with_missing_as(fill), none_risk="low" if has_text else "high")
            )
        else:
            filled.append(column.with_missing_as(fill))
    if imputer.add_indicator:
        for column in (columns[position] for position in imputer.indicator_.features_):
            is_overlooked = passes_none and column.holds_none
            column = replace(column.with_missing_as(0.0), blank=None) if is_overlooked else column
            filled.append(column.indicator())
    return inputs.with_columns(filled)


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and math.isnan(value)


def _with_marker(column: Column, marker: Any) -> Column:
    """The column, for an imputer that knows a missing value by ``marker``."""
    if marker is not None and cell_of(marker) is None:
        return column
    if marker is not None and not isinstance(marker, str):
        marker = float(marker)
    if isinstance(column, Numbers) and not column.steps:
        column = replace(column, blank=marker)
    if marker is None:
        return column
    return column.with_hole(marker, marker, None)


def _selected(selector: Any, inputs: Inputs) -> Inputs:
    columns = _in_one_array(selector, inputs).columns
    if not selector.__sklearn_tags__().input_tags.allow_nan:
        columns = [column.with_missing_as(REFUSED) for column in columns]
    is_kept = selector.get_support()
    idle = [*inputs.idle, *compress(columns, ~is_kept)]
    return replace(inputs, columns=list(compress(columns, is_kept)), idle=idle)


_FOLDS: dict[str, Callable[[Any, Inputs], Inputs]] = {
    "ColumnTransformer": _column_transformer,
    **dict.fromkeys(["OneHotEncoder", "OrdinalEncoder", "TargetEncoder"], encoders.encoded),
    "SimpleImputer": _imputed,
    "StandardScaler": scalers.standard,
    "MinMaxScaler": scalers.min_max,
    "MaxAbsScaler": scalers.max_abs,
    "RobustScaler": scalers.robust,
    "SelectorMixin": _selected,
}
