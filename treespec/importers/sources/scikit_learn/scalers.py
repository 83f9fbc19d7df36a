"""What scikit-learn's fitted scalers make of their columns, rounding included."""

from dataclasses import replace
from typing import Any

from treespec.importers.arithmetic import ROUND, ArithmeticStep, Operation
from treespec.importers.columns import common_dtype
from treespec.importers.context import Inputs
from treespec.importers.errors import unsupported
from treespec.importers.sources.scikit_learn.estimators import scikit_learn_release

# The attributes that scalers keep in the type of their training rows.
_TYPED_STATISTICS = ("data_min_", "max_abs_", "center_", "lambdas_")


def fitted_dtype(step: Any) -> str | None:
    """The type of a step's training rows, if it has kept any trace of that."""
    if hasattr(step, "_fit_dtype"):
        return str(step._fit_dtype.name)
    for attribute in _TYPED_STATISTICS:
        if (statistics := getattr(step, attribute, None)) is not None:
            return str(statistics.dtype.name)
    # StandardScaler counts the rows of a sparse float32 matrix in float32.
    count = getattr(step, "n_samples_seen_", None)
    return "float32" if getattr(count, "dtype", None) == "float32" else None


def standard(scaler: Any, inputs: Inputs) -> Inputs:
    inputs = typed(scaler, inputs)
    centre, scale = scaler.mean_ if scaler.with_mean else None, scaler.scale_
    if _is_float32(inputs) and not inputs.is_sparse and scikit_learn_release() >= (1, 8):
        # This scaler keeps float64 statistics, and casts them to the type of its input.
        centre, scale = (None if by is None else by.astype("float32") for by in (centre, scale))
    return _centred(inputs, centre, scale)


def robust(scaler: Any, inputs: Inputs) -> Inputs:
    return _centred(typed(scaler, inputs), scaler.center_, scaler.scale_)


def max_abs(scaler: Any, inputs: Inputs) -> Inputs:
    return _clipped(scaler, _centred(typed(scaler, inputs), None, scaler.scale_), -1, 1)


def min_max(scaler: Any, inputs: Inputs) -> Inputs:
    scaled = _scaled(typed(scaler, inputs), ("*", scaler.scale_), ("+", scaler.min_))
    return _clipped(scaler, scaled, *scaler.feature_range)


def typed(scaler: Any, inputs: Inputs) -> Inputs:
    """The inputs in the type that the scaler works in. Where that is unknown, they are scaled as
    float64, and the scaler is listed in ``untyped_scalers``."""
    dtypes = (fitted_dtype(scaler), common_dtype(inputs.columns))
    if "float16" in dtypes:
        raise unsupported(
            f"a {type(scaler).__name__} that works in float16",
            "Convert the rows to float32 or float64, and fit the pipeline again.",
        )
    is_known = dtypes != (None, None)
    if "float32" in dtypes or (not is_known and all(c.is_given_float32 for c in inputs.columns)):
        return inputs.with_columns([column.given_as_float32() for column in inputs.columns])
    if is_known:
        return inputs.with_dtype("float64")
    names = frozenset(column.name for column in inputs.columns)
    untyped_scalers = {names: scaler, **inputs.untyped_scalers}
    return replace(inputs.with_dtype(None), untyped_scalers=untyped_scalers)


def _centred(inputs: Inputs, centre: Any, scale: Any) -> Inputs:
    if inputs.is_sparse and scale is not None:
        # Sparse matrices are multiplied by the reciprocal, which rounds differently.
        return _scaled(inputs, ("*", 1 / scale))
    return _scaled(inputs, ("-", centre), ("/", scale))


def _clipped(scaler: Any, inputs: Inputs, low: float, high: float) -> Inputs:
    if not getattr(scaler, "clip", False):
        return inputs
    steps: list[ArithmeticStep] = [("max", low), ("min", high), *_rounding(inputs)]
    return inputs.with_columns([column.computed(*steps) for column in inputs.columns])


def _scaled(inputs: Inputs, *operations: tuple[Operation, Any]) -> Inputs:
    """Each operation has an array with an operand for each column, or None to skip it."""
    taken = [(operation, operands) for operation, operands in operations if operands is not None]
    rounding = _rounding(inputs)
    columns = []
    for position, column in enumerate(inputs.columns):
        steps = list(rounding)
        for operation, operands in taken:
            steps += [(operation, float(operands[position])), *rounding]
        columns.append(column.computed(*steps))
    return inputs.with_columns(columns)


def _rounding(inputs: Inputs) -> list[ArithmeticStep]:
    return [ROUND] if _is_float32(inputs) else []


def _is_float32(inputs: Inputs) -> bool:
    return common_dtype(inputs.columns) == "float32"
