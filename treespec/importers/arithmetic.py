"""Running a scaler backwards: the exact cut on its input, for a cut on its output."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

from treespec.model.floats import INF, float_at_rank, last_float, rank_of, to_float32

Operation: TypeAlias = Literal["+", "-", "*", "/", "min", "max", "round"]
# Steps never reverse the order of numbers, so factors and divisors are positive.
ArithmeticStep: TypeAlias = tuple[Operation, float]
ROUND: ArithmeticStep = ("round", 0.0)  # To float32.

_FORWARD: dict[Operation, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "min": min,
    "max": max,
    "round": lambda number, _: to_float32(number),
}
_OPPOSITE: dict[Operation, Operation] = {"+": "-", "-": "+", "*": "/", "/": "*"}


def apply(steps: Sequence[ArithmeticStep], number: float) -> float:
    for operation, operand in steps:
        number = _FORWARD[operation](number, operand)
    return number


def apply_to_array(steps: Sequence[ArithmeticStep], numbers: Any) -> Any:
    """``apply`` for each number of a float64 array."""
    for operation, operand in steps:
        if operation == "round":
            numbers = numbers.astype("float32").astype("float64")
        elif operation == "min":
            numbers = numbers.clip(max=operand)
        elif operation == "max":
            numbers = numbers.clip(min=operand)
        else:
            numbers = _FORWARD[operation](numbers, operand)
    return numbers


def undo(steps: Sequence[ArithmeticStep], scaled: Any) -> Any:
    """Roughly the number, or the array, that the steps take to ``scaled``."""
    undone = [(_OPPOSITE[name], operand) for name, operand in reversed(steps) if name in _OPPOSITE]
    return apply(undone, scaled)


def cut_before(steps: Sequence[ArithmeticStep], cut: float) -> float:
    """The greatest float64 that the steps take to ``cut`` or below; NaN if there is none."""
    if not steps:
        return cut
    if not apply(steps, -INF) <= cut:
        return float("nan")
    if apply(steps, INF) <= cut:
        return INF

    def passes(rank: int) -> bool:
        return apply(steps, float_at_rank(rank)) <= cut

    # Undoing the steps rounds too, so the search only starts there, and widens its range.
    end = rank_of(INF)
    low = high = rank_of(undo(steps, cut))
    stride = 1
    while not passes(low):
        low, high, stride = max(low - stride, -end), low, stride * 2
    while passes(high):
        low, high, stride = high, min(high + stride, end), stride * 2
    return last_float(
        lambda number: apply(steps, number) <= cut, float_at_rank(low), float_at_rank(high)
    )
