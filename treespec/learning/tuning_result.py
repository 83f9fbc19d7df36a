"""What ``tune`` found: as a table, as text and as plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from treespec.files import PathLike
from treespec.learning.plots import METRIC_NAMES, round_ticks, shown_or_saved
from treespec.learning.validation import CrossValidation
from treespec.model import Model
from treespec.prediction.evaluation import Evaluation
from treespec.text.display import Svg
from treespec.text.environment import fill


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
        """What the combinations are ranked by."""
        return next(iter(self.ranked[0][1].scores))

    @cached_property
    def results(self) -> pd.DataFrame:
        """A row for each combination, best first: its settings, its cross-validated score with
        the standard error over the folds, its mean number of leaves and, for classes, its
        accuracy."""
        choices = pd.DataFrame([choice for choice, _ in self.ranked], dtype=object)
        validations = [validation for _, validation in self.ranked]
        statistics = pd.DataFrame(
            [(*own.scores[self.metric], own.leaves) for own in validations],
            columns=[self.metric, "standard_error", "leaves"],
        )
        if self.model.classes is not None:
            statistics["accuracy"] = [own.scores["accuracy"].value for own in validations]
        return pd.concat([choices.convert_dtypes(), statistics], axis="columns")

    def plot(self, path: "PathLike | None" = None) -> Svg | None:
        """For each setting, the best score that each value reached, as SVG: written to ``path``,
        or else given, for a notebook to display."""
        return shown_or_saved(self._repr_svg_(), path)

    def _repr_svg_(self) -> str:
        panels = {}
        for name, values in self.grid.items():
            best_for = {choice[name]: validation for choice, validation in reversed(self.ranked)}
            panels[name] = [(value, *best_for[value].scores[self.metric]) for value in values]
        bounds = [s + side * e for p in panels.values() for _, s, e in p for side in (-1, 1)]
        ticks = round_ticks(min(bounds, default=0), max(bounds, default=1))
        name = METRIC_NAMES[self.metric]
        return fill("learning/tuning.svg.j2", tuning=self, panels=panels, ticks=ticks, metric=name)

    def __str__(self) -> str:
        return fill("learning/tuning.txt.j2", tuning=self).rstrip()

    __repr__ = __str__
