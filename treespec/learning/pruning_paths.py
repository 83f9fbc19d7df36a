"""``pruning_path``: every tree that cost-complexity pruning passes through, with its scores."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treespec.errors import DataError, OptionError
from treespec.files import PathLike
from treespec.jit import thread_count
from treespec.learning.dataset import Dataset
from treespec.learning.fitting import fit_prepared, log_remarks, roles_and_settings
from treespec.learning.folds import shuffled
from treespec.learning.grower.structures import Ints
from treespec.learning.growing import grow
from treespec.learning.held_out import HeldOut
from treespec.learning.plots import METRIC_NAMES, round_ticks, score_text
from treespec.learning.preparing import prepare
from treespec.learning.pruning import split_alphas, within_limits
from treespec.learning.settings import Settings
from treespec.learning.validation import Score, over_folds, score_prunings, scores, with_accuracy
from treespec.model import Model
from treespec.text.display import Svg, shown_or_saved
from treespec.text.environment import fill
from treespec.text.numbers import rounded_up

# A longer path keeps its smallest trees, and is thinned among the others.
_MOST_STEPS, _MOST_PRINTED = 1000, 30
# Alphas this close differ by rounding alone.
_TIE = 1e-9


class Step(NamedTuple):
    """The tree that pruning leaves from ``alpha`` up to the next step's. Scores are by name."""

    alpha: float
    leaves: int
    training: dict[str, float]
    held_out: dict[str, Score]


@dataclass(frozen=True, eq=False)
class PruningPath:
    """``steps`` run from the root alone to the largest tree. ``model`` is the one at ``chosen``."""

    model: Model
    steps: list[Step]
    chosen: int
    n_folds: int

    def to_frame(self) -> pd.DataFrame:
        """A row for each step. ``fit(prune=alpha)`` gives that step's tree.

        ``error`` is the fraction misclassified. Held-out scores are cross-validated.
        """
        columns: dict[str, Any] = {
            "alpha": [step.alpha for step in self.steps],
            "leaves": [step.leaves for step in self.steps],
        }
        for name in self.steps[0].training:
            columns[f"training_{name}"] = [step.training[name] for step in self.steps]
            columns[f"held_out_{name}"] = [step.held_out[name].value for step in self.steps]
            columns[f"held_out_{name}_se"] = [step.held_out[name].error for step in self.steps]
        return pd.DataFrame(columns | {"chosen": np.arange(len(self.steps)) == self.chosen})

    def plot(self, path: "PathLike | None" = None) -> Svg | None:
        """Training and held-out scores against size, as SVG.

        It is written to ``path`` or, with no path, returned for a notebook to display.
        """
        return shown_or_saved(self._repr_svg_(), path)

    def _repr_svg_(self) -> str:
        ticks = {}
        for name in self.steps[0].training:
            held_out = [step.held_out[name] for step in self.steps]
            bounds = [value + side * error for value, error in held_out for side in (-1, 1)]
            bounds += [step.training[name] for step in self.steps]
            if known := [max(bound, 0) for bound in bounds if not math.isnan(bound)]:
                ticks[name] = round_ticks(min(known), max(known))
        most = max(self.steps[-1].leaves, 2)
        round_sizes = [digit * 10**power for power in range(9) for digit in (1, 2, 5)]
        if most > 5000:  # There is room for the powers of ten only.
            round_sizes = round_sizes[::3]
        sizes = [size for size in round_sizes if size <= most]
        return fill(
            "learning/pruning_path.svg.j2",
            path=self,
            ticks=ticks,
            names=METRIC_NAMES,
            sizes=sizes,
            across=lambda leaves: math.log(leaves) / math.log(most),
            alpha_text=self._alpha_text,
        )

    def _alpha_text(self, position: int) -> str:
        """A short number which, as ``prune``, gives that step's tree."""
        alpha = self.steps[position].alpha
        if alpha == 0:
            return "0"
        ceiling = self.steps[position - 1].alpha if position else math.inf
        for digits in range(3, 12):
            if (short := rounded_up(alpha, digits)) < ceiling:
                return f"{short:.{digits}g}"
        return repr(alpha)

    def __str__(self) -> str:
        shown = sorted({*_thinned(len(self.steps), _MOST_PRINTED).tolist(), self.chosen})
        return fill(
            "learning/pruning_path.txt.j2",
            path=self,
            shown=shown,
            score_text=score_text,
            names=METRIC_NAMES,
            alpha_text=self._alpha_text,
        ).rstrip()

    __repr__ = __str__


def pruning_path(
    data: Any,
    y: Any = None,
    *,
    target: str | None = None,
    threads: int | None = None,
    **keywords: Any,
) -> PruningPath:
    """Each tree that cost-complexity pruning passes through, with its alpha, leaves and scores.

    Args:
        data, y, target: The table and what to predict, as in ``fit``.
        threads: By default, every core.
        keywords: Any other keyword of ``fit`` but ``policy``. Here ``prune`` is "cv" unless it is
            given.

    Returns:
        A report that prints, with ``.to_frame()``, ``.plot()`` and the chosen ``.model``.
    """
    roles, settings = roles_and_settings(y, target, {"prune": "cv"} | keywords, pruning_path)
    check_has_path(settings, roles.policy)
    n_threads = thread_count(threads)
    prepared = prepare(data, roles, settings, n_threads)
    fitted = fit_prepared(prepared, settings, n_threads)
    log_remarks([*prepared.remarks, *fitted.advice])
    return path_of(fitted.model, prepared.data, fitted.settings, fitted.ccp_alpha, n_threads)


def check_has_path(settings: Settings, policy: Any) -> None:
    if policy is not None:
        raise OptionError(
            "a tree that keeps a policy has no cost-complexity path, since pruning it that way "
            "could break the policy. tune compares its sizes."
        )
    if not settings.prunes_by_cost:
        raise OptionError(
            "a pruning path is that of cost-complexity pruning, which these settings do not use. "
            'Pass --prune cv (in Python, prune="cv").'
        )


def path_of(
    model: Model, data: Dataset, settings: Settings, ccp_alpha: float | None, threads: int
) -> PruningPath:
    """The path on which ``model`` lies, having been pruned with ``ccp_alpha``."""
    if data.n_groups < 2 or ccp_alpha is None:
        raise DataError("a pruning path needs at least two rows, to hold one out. Add rows.")
    tree, rows = grow(data, settings, threads=threads), shuffled(data, settings.seed)
    # Every alpha at which some split goes, from the highest down to 0.
    alphas = np.unique(np.append(split_alphas(tree, within_limits(tree, settings)), 0.0))[::-1]
    alphas = alphas[np.append(True, alphas[1:] < alphas[:-1] * (1 - _TIE))]
    chosen = min(int(np.count_nonzero(alphas > ccp_alpha)), len(alphas) - 1)
    # The folds are pruned in the middle of each step's range, as in the CART book.
    typical = np.append(np.inf, np.sqrt(alphas[1:]) * np.sqrt(alphas[:-1]))
    typical[chosen] = ccp_alpha
    kept = np.union1d(_thinned(len(alphas), _MOST_STEPS), [chosen])
    alphas, typical = alphas[kept], typical[kept]

    metrics = with_accuracy(data, settings)
    trained = score_prunings(HeldOut(tree, rows), settings, alphas, metrics)
    trials = over_folds(
        data, settings, rows, lambda fold: score_prunings(fold, settings, typical, metrics), threads
    )
    squared_unit = data.target_scale[1] ** 2
    steps = [
        Step(alpha * squared_unit, int(leaves), {}, {})
        for alpha, leaves in zip(alphas.tolist(), trained.leaves, strict=True)
    ]
    for metric in metrics:
        pairs = zip(scores(data, [trained], metric), scores(data, trials, metric), strict=True)
        for step, (training, held_out) in zip(steps, pairs, strict=True):
            if metric == "accuracy":
                step.training["error"] = 1 - training.value
                step.held_out["error"] = Score(1 - held_out.value, held_out.error)
            else:
                step.training[metric], step.held_out[metric] = training.value, held_out
    return PruningPath(model, steps, int(kept.searchsorted(chosen)), len(trials))


def _thinned(count: int, most: int) -> Ints:
    """At most ``most`` of ``count`` positions: the first half in a row, the rest ever sparser."""
    if count <= most:
        return np.arange(count)
    sparse = np.geomspace(most // 2, count - 1, most - most // 2).round().astype(int)
    return np.union1d(np.arange(most // 2), sparse)
