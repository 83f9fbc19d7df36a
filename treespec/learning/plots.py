"""What the tables and plots of tuning and of pruning share."""

import math

from treespec.errors import OptionError
from treespec.files import PathLike, write_file
from treespec.text.display import Svg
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


def shown_or_saved(svg: str, path: "PathLike | None") -> Svg | None:
    """Write the plot to ``path``, or with no path return it, for a notebook to display."""
    if path is None:
        return Svg(svg)
    check_plot_path(path)
    write_file(path, svg)
    return None


def check_plot_path(path: PathLike) -> None:
    if not str(path).lower().endswith(".svg"):
        raise OptionError(f"the plots are SVG, so the name {path} must end in .svg.")


def round_ticks(low: float, high: float) -> list[float]:
    """A few round numbers, evenly spaced, that span ``low`` to ``high``."""
    span = (high - low) or abs(high) / 10 or 1
    power = 10.0 ** math.floor(math.log10(span / _MOST_TICKS))
    step = next(size * power for size in (1, 2, 5, 10, 20) if span <= size * power * _MOST_TICKS)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
