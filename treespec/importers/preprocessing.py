"""What scikit-learn's fitted transformers make of their columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from treespec.errors import brief
from treespec.importers.arithmetic import Step
from treespec.importers.columns import REFUSED, Cell, Column, Numbers
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.source import Inputs, is_a


def transformed(transformer: Any, inputs: Inputs) -> Inputs:
    """The inputs after one step of a pipeline."""
    if transformer is None or transformer == "passthrough":
        return inputs
    if is_a(transformer, "sklearn", "Pipeline"):
        for _, step in transformer.steps:
            inputs = transformed(step, inputs)
        return inputs
    if is_a(transformer, "sklearn", "FunctionTransformer") and transformer.func is None:
        return inputs
    for class_name, fold in _FOLDS.items():
        if is_a(transformer, "sklearn", class_name):
            check_fitted(transformer, hasattr(transformer, "n_features_in_"))
            return fold(transformer, inputs)
    raise unsupported(
        f"the pipeline step {type(transformer).__name__}",
        f"It folds {', '.join(_FOLDS)}. Import the final estimator by itself, and give it rows "
        "that are already transformed.",
    )


def ordinal(encoder: Any, columns: Sequence[Column]) -> list[Column]:
    """Columns after an OrdinalEncoder."""
    is_lenient = encoder.handle_unknown == "use_encoded_value"
    other = _cell(encoder.unknown_value) if is_lenient else REFUSED
    encoded = []
    for position, column in enumerate(columns):
        levels = encoder.categories_[position].tolist()
        # NaN has a code of its own, whatever its frequency; None is a category like any other.
        codes = _codes(encoder, position, [level for level in levels if level == level])
        if len(codes) < len(levels):
            codes[levels[-1]] = _cell(encoder.encoded_missing_value)
        encoded.append(_encoded(column, codes, other))
    return encoded


def _side_by_side(transformer: Any, inputs: Inputs) -> Inputs:
    if transformer.transformer_weights:
        raise unsupported("a ColumnTransformer's transformer_weights")
    columns: list[Column] = []
    for name, step, _ in transformer.transformers_:
        chosen = [inputs.columns[i] for i in transformer._transformer_to_input_indices[name]]
        if chosen and step != "drop":
            part = transformed(step, inputs.with_columns(chosen))
            columns += part.columns
            inputs = replace(inputs, idle=part.idle)
    return replace(inputs, columns=columns, is_sparse=transformer.sparse_output_)


def _one_hot(encoder: Any, inputs: Inputs) -> Inputs:
    columns: list[Column] = []
    idle = list(inputs.idle)
    for position, column in enumerate(inputs.columns):
        levels = encoder.categories_[position].tolist()
        codes = _codes(encoder, position, levels)
        slots = sorted(set(codes.values()))
        other = REFUSED if encoder.handle_unknown == "error" else -1
        if encoder.handle_unknown not in ("error", "ignore") and _rare(encoder, position):
            other = slots[-1]
        if encoder.drop_idx_ is not None and encoder.drop_idx_[position] is not None:
            slots.remove(codes[levels[encoder.drop_idx_[position]]])
        coded = _encoded(column, codes, other)
        columns += map(coded.one_hot, slots)
        idle += [] if slots else [coded]
    return replace(inputs, columns=columns, idle=idle, is_sparse=encoder.sparse_output)


def _rare(encoder: Any, position: int) -> list[Any]:
    rare = getattr(encoder, "infrequent_categories_", None)
    return [] if rare is None or rare[position] is None else list(rare[position].tolist())


def _codes(encoder: Any, position: int, levels: list[Any]) -> dict[Any, Cell]:
    """Frequent levels count up from 0, and infrequent ones share the next code."""
    rare = set(map(_cell, _rare(encoder, position)))
    frequent = [level for level in levels if _cell(level) not in rare]
    return dict.fromkeys(levels, len(frequent)) | {v: code for code, v in enumerate(frequent)}


def _encoded(column: Column, codes: dict[Any, Cell], other: Cell) -> Column:
    gaps = [level for level in codes if _cell(level) is None]
    if len(gaps) > 1 or (gaps == [None] and column.gap is not None):
        raise unsupported(
            f"a model that tells None from NaN in {brief(column.name)}",
            "Write every gap as NaN before fitting.",
        )
    if gaps:
        column = replace(column, seen_missing=True, blank=None if None in gaps else column.blank)
    present = {level: code for level, code in codes.items() if _cell(level) is not None}
    return column.encoded(present, codes[gaps[0]] if gaps else other, other)


def _cell(value: Any) -> Cell:
    is_gap = value is None or type(value).__name__ == "NAType" or value != value
    return None if is_gap else value


def _imputed(imputer: Any, inputs: Inputs) -> Inputs:
    columns = [_marked(column, imputer.missing_values).noting_gaps() for column in inputs.columns]
    # A column that was empty in training has nothing to fill with, and is dropped.
    kept = [i for i, fill in enumerate(imputer.statistics_.tolist()) if fill == fill]
    fills = imputer.statistics_[kept].astype(getattr(imputer, "_fill_dtype", object)).tolist()
    filled = [columns[i].with_gap(fill) for i, fill in zip(kept, fills, strict=True)]
    if imputer.add_indicator:
        filled += [columns[i].indicator() for i in imputer.indicator_.features_]
    return inputs.with_columns(filled)


def _marked(column: Column, marker: Any) -> Column:
    """The column, for an imputer that knows a gap by ``marker``."""
    if marker is not None and _cell(marker) is None:
        return column
    if marker is not None and not isinstance(marker, str):
        marker = float(marker)
    if isinstance(column, Numbers) and not column.steps:
        column = replace(column, blank=marker)
    if marker is None:
        return column
    return column.with_hole(marker, marker, None)


def _scaled(inputs: Inputs, *steps: tuple[Any, Any]) -> Inputs:
    """Each step is an operation with an operand for each column, or with None to skip it."""
    taken = [(operation, operands) for operation, operands in steps if operands is not None]
    columns = []
    for position, column in enumerate(inputs.columns):
        own: list[Step] = [(operation, float(by[position])) for operation, by in taken]
        columns.append(column.computed(*own))
    return inputs.with_columns(columns)


def _centred(inputs: Inputs, centre: Any, scale: Any) -> Inputs:
    if inputs.is_sparse and scale is not None:
        # Sparse matrices are multiplied by the reciprocal, which rounds differently.
        return _scaled(inputs, ("*", 1 / scale))
    return _scaled(inputs, ("-", centre), ("/", scale))


def _min_max(scaler: Any, inputs: Inputs) -> Inputs:
    low, high = ([end] * len(inputs.columns) for end in scaler.feature_range)
    clips = [("max", low), ("min", high)] if scaler.clip else []
    return _scaled(inputs, ("*", scaler.scale_), ("+", scaler.min_), *clips)


_FOLDS: dict[str, Callable[[Any, Inputs], Inputs]] = {
    "ColumnTransformer": _side_by_side,
    "OneHotEncoder": _one_hot,
    "OrdinalEncoder": lambda encoder, inputs: inputs.with_columns(ordinal(encoder, inputs.columns)),
    "SimpleImputer": _imputed,
    "StandardScaler": lambda s, inputs: _centred(
        inputs, s.mean_ if s.with_mean else None, s.scale_
    ),
    "MinMaxScaler": _min_max,
    "RobustScaler": lambda scaler, inputs: _centred(inputs, scaler.center_, scaler.scale_),
}
