"""What scikit-learn's fitted transformers make of their columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

from treespec.importers.columns import REFUSED, Column, Numbers, cell_of, common_dtype
from treespec.importers.context import Inputs
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.source import is_a
from treespec.importers.sources.scikit_learn import encoders, scalers


def through(steps: Iterable[Any], inputs: Inputs) -> Inputs:
    """The inputs after the steps of a pipeline."""
    for step in steps:
        inputs = _transformed(step, inputs)
    return inputs


def _transformed(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer is None or transformer == "passthrough":
        return inputs
    refuse_overrides(transformer)
    if is_a(transformer, "sklearn", "Pipeline"):
        return through((step for _, step in transformer.steps), inputs)
    if is_a(transformer, "sklearn", "FunctionTransformer") and transformer.func is None:
        return inputs
    for class_name, fold in _FOLDS.items():
        if is_a(transformer, "sklearn", class_name):
            check_fitted(transformer, hasattr(transformer, "n_features_in_"))
            output = fold(transformer, _noting_type(transformer, inputs))
            return output.with_columns([c.stored(output.is_sparse) for c in output.columns])
    raise unsupported(
        f"the pipeline step {type(transformer).__name__}",
        "It folds ColumnTransformer, SimpleImputer, feature selectors, one-hot, ordinal and target "
        "encoders, and linear scalers. Import the final estimator by itself, and give it rows "
        "that are already transformed.",
    )


def _noting_type(transformer: Any, inputs: Inputs) -> Inputs:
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


def _side_by_side(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer.transformer_weights:
        raise unsupported("a ColumnTransformer's transformer_weights")
    columns: list[Column] = []
    for name, step, _ in transformer.transformers_:
        chosen = [inputs.columns[i] for i in transformer._transformer_to_input_indices[name]]
        if chosen and step != "drop":
            part = _transformed(step, inputs.with_columns(chosen))
            columns += part.columns
            inputs = replace(inputs, idle=part.idle, untyped_scalers=part.untyped_scalers)
    joined = replace(inputs, columns=columns, is_sparse=transformer.sparse_output_)
    return _in_one_array(transformer, joined)


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    columns = [
        _marked(column, imputer.missing_values).with_seen_missing() for column in inputs.columns
    ]
    dtype = scalers.fitted_dtype(imputer)
    if dtype == "float32" or (dtype != "object" and common_dtype(columns) == "float32"):
        columns = [column.given_as_float32() for column in columns]
    else:
        columns = [replace(column, dtype=dtype) for column in columns]
    # A column that was empty in training has nothing to fill with, and is dropped.
    kept = [i for i, fill in enumerate(imputer.statistics_.tolist()) if fill == fill]
    fills = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", object)).tolist()
    # Among objects, an imputer that looks for NaN takes None for a value like any other.
    marker = imputer.missing_values
    passes_none = dtype == "object" and isinstance(marker, float) and marker != marker
    has_text = any(isinstance(fill, str) for fill in fills)
    filled = []
    for position, fill in zip(kept, fills, strict=True):
        column = columns[position]
        if passes_none and column.holds_none:
            filled.append(replace(column, blank=None))
        elif passes_none and column.holds_none is None and column.missing_cell is None:
            # Numbers are objects beside text. By themselves, they are so mostly because of None.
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


def _marked(column: Column, marker: Any) -> Column:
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
    "ColumnTransformer": _side_by_side,
    "OneHotEncoder": encoders.one_hot,
    "OrdinalEncoder": encoders.ordinal,
    "TargetEncoder": encoders.by_target,
    "SimpleImputer": _imputed,
    "StandardScaler": scalers.standard,
    "MinMaxScaler": scalers.min_max,
    "MaxAbsScaler": scalers.max_abs,
    "RobustScaler": scalers.robust,
    "SelectorMixin": _selected,
}
