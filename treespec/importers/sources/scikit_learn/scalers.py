"""What scikit-learn's fitted scalers make of their columns, rounding included."""

from typing import Any

from treespec.importers.arithmetic import ROUND, Operation, Step
from treespec.importers.context import Inputs


def standard(scaler: Any, inputs: Inputs) -> Inputs:
    from sklearn import __version__

    centre, scale = scaler.mean_ if scaler.with_mean else None, scaler.scale_
    release = tuple(map(int, __version__.split(".")[:2]))
    if _is_narrow(inputs) and not inputs.is_sparse and release >= (1, 8):
        # This scaler keeps float64 statistics, and casts them to the type of its input.
        centre, scale = (None if by is None else by.astype("float32") for by in (centre, scale))
    return _centred(inputs, centre, scale)


def robust(scaler: Any, inputs: Inputs) -> Inputs:
    return _centred(inputs, scaler.center_, scaler.scale_)


def max_abs(scaler: Any, inputs: Inputs) -> Inputs:
    return _clipped(scaler, _centred(inputs, None, scaler.scale_), -1, 1)


def min_max(scaler: Any, inputs: Inputs) -> Inputs:
    scaled = _scaled(inputs, ("*", scaler.scale_), ("+", scaler.min_))
    return _clipped(scaler, scaled, *scaler.feature_range)


def _centred(inputs: Inputs, centre: Any, scale: Any) -> Inputs:
    if inputs.is_sparse and scale is not None:
        # Sparse matrices are multiplied by the reciprocal, which rounds differently.
        return _scaled(inputs, ("*", 1 / scale))
    return _scaled(inputs, ("-", centre), ("/", scale))


def _clipped(scaler: Any, inputs: Inputs, low: float, high: float) -> Inputs:
    if not getattr(scaler, "clip", False):
        return inputs
    steps: list[Step] = [("max", low), ("min", high), *[ROUND] * _is_narrow(inputs)]
    return inputs.with_columns([column.computed(*steps) for column in inputs.columns])


def _scaled(inputs: Inputs, *operations: tuple[Operation, Any]) -> Inputs:
    """Each operation has an array with an operand for each column, or None to skip it."""
    taken = [(operation, operands) for operation, operands in operations if operands is not None]
    is_narrow = _is_narrow(inputs) or any(operands.dtype == "float32" for _, operands in taken)
    rounding = [ROUND] * is_narrow
    columns = []
    for position, column in enumerate(inputs.columns):
        steps = list(rounding)
        for operation, operands in taken:
            steps += [(operation, float(operands[position])), *rounding]
        columns.append((column.narrowed() if is_narrow else column).computed(*steps))
    return inputs.with_columns(columns)


def _is_narrow(inputs: Inputs) -> bool:
    """A scaler works in float32 where all its columns are that."""
    return all(column.is_narrow for column in inputs.columns)
