"""What ``tune`` found: as a table, as text and as plots."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from treespec.errors import OptionError
from treespec.files import PathLike, write_file
from treespec.learning.validation import CrossValidation
from treespec.model import Model
from treespec.prediction.evaluation import Evaluation
from treespec.text.environment import fill

_MOST_TICKS = 6


@dataclass(frozen=True, eq=False)
class Tuning:
    """``model`` has the ``best`` settings; ``test`` is its score on the rows set aside, if any."""

    model: Model
    grid: dict[str, list[Any]]
    ranked: list[tuple[dict[str, Any], CrossValidation]]
    test: Evaluation | None

    @property
    def best(self) -> dict[str, Any]:
        return self.ranked[0][0]

    @property
    def metric(self) -> str:
        return "rmse" if self.model.classes is None else "accuracy"

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each combination, best first: its settings, its cross-validated score with
        the standard error over the folds, and its mean number of leaves."""
        choices = pd.DataFrame([choice for choice, _ in self.ranked], dtype=object)
        scores = [(*self._score(validation), validation.leaves) for _, validation in self.ranked]
        statistics = pd.DataFrame(scores, columns=[self.metric, "standard_error", "leaves"])
        return pd.concat([choices.convert_dtypes(), statistics], axis="columns")

    def plot(self, path: PathLike) -> None:
        """Write an SVG that has, for each setting, the best score that each value reached."""
        check_plot_path(path)
        write_file(path, self._repr_svg_())

    def _repr_svg_(self) -> str:
        panels = {}
        for name, values in self.grid.items():
            best_for = {choice[name]: validation for choice, validation in reversed(self.ranked)}
            panels[name] = [(value, *self._score(best_for[value])) for value in values]
        bounds = [s + side * e for p in panels.values() for _, s, e in p for side in (-1, 1)]
        ticks = _ticks(min(bounds, default=0), max(bounds, default=1))
        return fill("learning/tuning.svg.j2", tuning=self, panels=panels, ticks=ticks)

    def _score(self, validation: CrossValidation) -> tuple[float, float]:
        if self.model.classes is not None:
            return 1 - validation.loss, validation.error
        rmse = math.sqrt(validation.loss)
        return rmse, validation.error / (2 * rmse) if rmse else 0.0

    def __str__(self) -> str:
        top = [
            (choice, *self._score(validation), validation.leaves)
            for choice, validation in self.ranked[:5]
        ]
        return fill("learning/tuning.txt.j2", tuning=self, top=top).rstrip()

    __repr__ = __str__


def check_plot_path(path: PathLike) -> None:
    if not str(path).lower().endswith(".svg"):
        raise OptionError(f"the plots are SVG, so the name {path} must end in .svg.")


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers, evenly spaced, that span ``low`` to ``high``."""
    span = (high - low) or abs(high) / 10 or 1
    power = 10.0 ** math.floor(math.log10(span / _MOST_TICKS))
    step = next(size * power for size in (1, 2, 5, 10, 20) if span <= size * power * _MOST_TICKS)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
