"""What ``tune`` found: as a table, as text and as plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from treespec.files import PathLike
from treespec.learning.plots import METRIC_NAMES, round_ticks, score_text
from treespec.learning.validation import CrossValidation
from treespec.model import Model
from treespec.prediction.evaluation import Evaluation
from treespec.text.display import Svg, shown_or_saved
from treespec.text.environment import fill
from treespec.text.grids import text_grid

_MOST_PRINTED = 5


@dataclass(frozen=True, eq=False)
class Tuning:
    """``model`` has the ``best`` settings; ``test`` is its score on the rows set aside, if any."""

    model: Model
    grid: dict[str, list[Any]]
    ranked: list[tuple[dict[str, Any], CrossValidation]]
    test: Evaluation | None

    @property
    def best(self) -> dict[str, Any]:
        """The winning value of each setting in the grid, as keywords for ``fit``."""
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

    def to_frame(self) -> pd.DataFrame:
        """A copy of ``results``: a row for each combination, best first."""
        return self.results.copy()

    def plot(self, path: "PathLike | None" = None) -> Svg | None:
        """For each setting, the best score that each value reached, as SVG.

        It is written to ``path`` or, with no path, returned for a notebook to display.
        """
        return shown_or_saved(self._repr_svg_(), path)

    def _repr_svg_(self) -> str:
        panels = {}
        for name, values in self.grid.items():
            best_for = {choice[name]: validation for choice, validation in reversed(self.ranked)}
            panels[name] = [(value, *best_for[value].scores[self.metric]) for value in values]
        points = [point for panel in panels.values() for point in panel]
        bounds = [score + side * error for _, score, error in points for side in (-1, 1)]
        ticks = round_ticks(min(bounds, default=0), max(bounds, default=1))
        name = METRIC_NAMES[self.metric]
        return fill("learning/tuning.svg.j2", tuning=self, panels=panels, ticks=ticks, metric=name)

    def __str__(self) -> str:
        return fill("learning/tuning.txt.j2", tuning=self, table=self._table()).rstrip()

    def _table(self) -> str:
        """The best few combinations."""
        adds_accuracy = self.model.classes is not None and self.metric != "accuracy"
        rows = [[*self.grid, self.metric, "leaves", *(["accuracy"] if adds_accuracy else [])]]
        for choice, validation in self.ranked[:_MOST_PRINTED]:
            row = [str(value).lower() for value in choice.values()]
            row += [score_text(self.metric, *validation.scores[self.metric])]
            row += [f"{validation.leaves:.1f}"]
            if adds_accuracy:
                row += [score_text("accuracy", validation.scores["accuracy"].value)]
            rows.append(row)
        return text_grid(rows, left=range(len(self.grid)))

    __repr__ = __str__
