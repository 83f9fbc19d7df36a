"""Bounds that a model's metrics must keep, as in a check before a release."""

import math
import numbers
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from treespec.errors import OptionError, brief, suggest
from treespec.text.numbers import rounded, rounded_text

Side: TypeAlias = Literal["min", "max"]

_LOWER_IS_BETTER = ("log_loss", "brier", "cost", "rmse", "mae")


class Limit(NamedTuple):
    """``metric`` has ``value``, and must be at least or at most ``bound``. NaN never holds."""

    metric: str
    side: Side
    bound: float
    value: float
    holds: bool

    @property
    def value_text(self) -> str:
        """Four digits, or as many more as it takes to show which side of the bound it is on."""
        if math.isnan(self.value):
            return "unknown"
        for digits in range(4, 16):
            shown = rounded(self.value, digits)
            if min(shown, self.value) > self.bound or max(shown, self.value) < self.bound:
                return rounded_text(self.value, digits)
        return repr(self.value)


def checked_limits(
    metrics: Mapping[str, float], least: Mapping[str, float], most: Mapping[str, float]
) -> tuple[Limit, ...]:
    return (
        *(_checked(metrics, name, "min", bound) for name, bound in least.items()),
        *(_checked(metrics, name, "max", bound) for name, bound in most.items()),
    )


def _checked(metrics: Mapping[str, float], name: str, side: Side, bound: float) -> Limit:
    if name not in metrics:
        raise OptionError(f"this model has no metric {brief(name)}. {suggest(name, metrics)}")
    if not isinstance(bound, numbers.Real) or not math.isfinite(bound):
        raise OptionError(f"the bound on {name} is {brief(bound)}, but must be a finite number.")
    wanted = "max" if name in _LOWER_IS_BETTER else "min"
    if side != wanted:
        better = "lower" if wanted == "max" else "higher"
        raise OptionError(
            f"a {better} {name} is better, so this bound would pass the worst models. "
            f"Use --{wanted} (in Python, {wanted}=)."
        )
    value = metrics[name]
    return Limit(
        name, side, float(bound), value, value >= bound if side == "min" else value <= bound
    )
