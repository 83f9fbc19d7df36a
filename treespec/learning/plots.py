"""What the tables and plots of tuning and of pruning share."""

import math

from treespec.text.numbers import rounded_text

METRIC_NAMES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "brier": "Brier score",
    "cost": "cost per row",
    "error": "error rate",
    "log_loss": "log loss",
    "mae": "MAE",
    "rmse": "RMSE",
}
_MOST_TICKS = 6


def score_text(metric: str, value: float, error: float | None = None) -> str:
    """A score, and its standard error. Those in the user's own units may be of any size."""
    if metric in ("rmse", "mae", "cost"):
        text = rounded_text(value, 4, commas=True)
        return text if error is None else f"{text} ± {rounded_text(error, 2, commas=True)}"
    return f"{value:.4f}" if error is None else f"{value:.4f} ± {error:.4f}"


def round_ticks(low: float, high: float) -> list[float]:
    """A few round numbers, evenly spaced, that span ``low`` to ``high``."""
    span = (high - low) or abs(high) / 10 or 1
    power = 10.0 ** math.floor(math.log10(span / _MOST_TICKS))
    step = next(size * power for size in (1, 2, 5, 10, 20) if span <= size * power * _MOST_TICKS)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
