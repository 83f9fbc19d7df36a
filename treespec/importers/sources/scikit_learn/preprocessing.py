"""What scikit-learn's fitted transformers make of their columns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from typing import Any

from treespec.importers.columns import REFUSED, Column, Numbers, cell_of
from treespec.importers.context import Inputs
from treespec.importers.errors import check_fitted, unsupported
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
    if is_a(transformer, "sklearn", "Pipeline"):
        return through((step for _, step in transformer.steps), inputs)
    if is_a(transformer, "sklearn", "FunctionTransformer") and transformer.func is None:
        return inputs
    for class_name, fold in _FOLDS.items():
        if is_a(transformer, "sklearn", class_name):
            check_fitted(transformer, hasattr(transformer, "n_features_in_"))
            return fold(transformer, inputs)
    raise unsupported(
        f"the pipeline step {type(transformer).__name__}",
        "It folds ColumnTransformer, SimpleImputer, feature selectors, one-hot, ordinal and target "
        "encoders, and linear scalers. Import the final estimator by itself, and give it rows "
        "that are already transformed.",
    )


def _side_by_side(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer.transformer_weights:
        raise unsupported("a ColumnTransformer's transformer_weights")
    columns: list[Column] = []
    for name, step, _ in transformer.transformers_:
        chosen = [inputs.columns[i] for i in transformer._transformer_to_input_indices[name]]
        if chosen and step != "drop":
            part = _transformed(step, inputs.with_columns(chosen))
            columns += part.columns
            inputs = replace(inputs, idle=part.idle)
    return replace(inputs, columns=columns, is_sparse=transformer.sparse_output_)


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    columns = [_marked(column, imputer.missing_values).noting_gaps() for column in inputs.columns]
    if imputer._fit_dtype == "float32":
        columns = [column.narrowed() for column in columns]
    # A column that was empty in training has nothing to fill with, and is dropped.
    kept = [i for i, fill in enumerate(imputer.statistics_.tolist()) if fill == fill]
    fills = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", object)).tolist()
    filled = [columns[i].with_gap(fill) for i, fill in zip(kept, fills, strict=True)]
    if imputer.add_indicator:
        filled += [columns[i].indicator() for i in imputer.indicator_.features_]
    return inputs.with_columns(filled)


def _marked(column: Column, marker: Any) -> Column:
    """The column, for an imputer that knows a gap by ``marker``."""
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
    columns = inputs.columns
    if not selector.__sklearn_tags__().input_tags.allow_nan:
        columns = [column.with_gap(REFUSED) for column in columns]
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
