"""How a tree is to be grown and pruned."""

import dataclasses
import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from treespec.errors import OptionError, brief, check_choice
from treespec.model.costs import read_cost
from treespec.model.criteria import PROBABILITY_METRICS, uses_entropy
from treespec.model.tree import MAX_DEPTH

if TYPE_CHECKING:
    from treespec.learning.dataset import Dataset

MAX_BINS = 1000
_LARGEST_WHOLE = 2**61  # Twice this still fits the kernels' integers.
# With fewer rows, not counting copies, cross-validation is mere noise. Only the splits that do not
# lower the training loss are then pruned.
FEWEST_CASES_TO_PRUNE = 20
CLASS_METRICS = (*PROBABILITY_METRICS, "accuracy")
REGRESSION_METRICS = ("rmse", "mae")
# scikit-learn's keywords, and ours for the same thing.
_SCIKIT_LEARN_NAMES = {
    "max_leaf_nodes": "max_leaves",
    "min_impurity_decrease": "min_gain",
    "ccp_alpha": "prune",
    "random_state": "seed",
    "n_jobs": "threads",
    "sample_weight": "weights",
    "param_grid": "grid",
    "cv": "folds",
    "scoring": "metric",
}


def check_keywords(given: Iterable[str], known: Collection[str], what: str = "keyword") -> None:
    """Refuse names that are not ``known``. For one of scikit-learn's, say which to use."""
    for name in given:
        if _SCIKIT_LEARN_NAMES.get(name) in known:
            raise OptionError(f"unknown {what} {name!r}. Use {_SCIKIT_LEARN_NAMES[name]!r}.")
        check_choice(what, name, known)


@dataclass(frozen=True)
class Settings:
    """``fit``'s keywords that shape the tree. None is the algorithm's own default, or no limit.

    Attributes:
        min_samples_leaf: Rows, or a fraction of all the training rows.
        prune: "auto", "none", "cv", or the penalty for a leaf in the user's units.
        metric: What cross-validation selects by. After ``for_data``, None means accuracy or RMSE,
            as it does in a spec's ``training``.
        cost: The cost of missing each class, as in ``model.costs``.
    """

    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_split: int | None = None
    min_samples_leaf: float | None = None
    min_gain: float | None = None
    prune: str | float = "auto"
    bins: int | None = None
    seed: int = 0
    metric: str | None = None
    cost: Mapping[Any, float] | None = None

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ("cart", "id3", "c4.5"))
        if self.criterion is not None:
            check_choice("criterion", self.criterion, ("gini", "entropy"))
        if self.algorithm == "c4.5" and self.criterion == "gini":
            raise OptionError("C4.5 always uses the gain ratio of entropy. Leave criterion out.")
        if self.metric is not None:
            check_choice("metric", self.metric, CLASS_METRICS + REGRESSION_METRICS)
        checked = {
            "prune": _checked_prune(self.prune, self.algorithm),
            "seed": whole_number("seed", self.seed, least=0),
            "min_samples_leaf": _checked_leaf_size(self.min_samples_leaf),
            "min_gain": _checked_gain(self.min_gain),
        }
        for name, least in (("max_depth", 0), ("max_leaves", 1), ("min_samples_split", 2)):
            if getattr(self, name) is not None:
                checked[name] = whole_number(name, getattr(self, name), least)
        if self.bins is not None:
            checked["bins"] = whole_number("bins", self.bins, least=2, most=MAX_BINS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_training(cls, training: Mapping[str, Any]) -> "Settings":
        """The settings among a model's ``training``."""
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(**{name: training[name] for name in names if name in training})

    def for_data(self, data: "Dataset", name: str | None, is_searched: bool = False) -> "Settings":
        """A user's settings with the defaults that depend on the data, as a spec records them.

        Args:
            name: The target's, for messages.
            is_searched: Whether the tree is cross-validated even if not pruned, as in ``tune``.
        """
        classes = data.classes
        suitable = REGRESSION_METRICS if classes is None else CLASS_METRICS
        if self.metric not in (None, *suitable):
            kind = "a number to predict" if classes is None else "taken as classes"
            raise OptionError(
                f"the metric {self.metric} does not suit the target {brief(name or 'y')}, which "
                f"is {kind}. Choose from {', '.join(suitable)}, or set task."
            )
        if classes is None:
            self.check_suits_regression(name or "y")
        metric = None if self.metric in ("accuracy", "rmse") else self.metric
        if self.metric is None and classes is not None:
            # The default is the Brier score. But a search with a cost selects by the mean cost,
            # and a tree that is neither searched nor pruned by cost-complexity needs no metric.
            uses_brier = not self.cost if is_searched else self.prunes_by_cost
            metric = "brier" if uses_brier else None
        cost = None if self.cost is None else read_cost(self.cost, classes) or None
        settings = dataclasses.replace(self, metric=metric, cost=cost)
        # The default criterion is made for pruning. With none to do, CART is as in the textbooks.
        if settings.has_default_criterion and (
            not self.prunes_by_cost or data.n_cases < FEWEST_CASES_TO_PRUNE
        ):
            return dataclasses.replace(settings, criterion="gini")
        return settings

    @property
    def wants_probabilities(self) -> bool:
        """Whether a split is worth keeping for its probabilities, even if it changes no label."""
        return self.metric in PROBABILITY_METRICS

    @property
    def uses_entropy(self) -> bool:
        return uses_entropy(self.algorithm, self.criterion, self.metric)

    @property
    def has_default_criterion(self) -> bool:
        """Whether this is CART for probabilities with no criterion named. It splits by entropy,
        guards every category against chance, and adds a charge for each error when pruning."""
        return self.algorithm == "cart" and self.criterion is None and self.wants_probabilities

    @property
    def depth_limit(self) -> int:
        depth = MAX_DEPTH if self.max_depth is None else min(self.max_depth, MAX_DEPTH)
        return depth if self.max_leaves is None else min(depth, self.max_leaves - 1)

    def leaf_rows(self, n_rows: int) -> int:
        """The fewest rows in a leaf, where the whole table has ``n_rows``."""
        least = self.min_samples_leaf or (2 if self.algorithm == "c4.5" else 1)
        # In floating point, 7% of 100 rows is a little over 7.
        return int(least) if least >= 1 else max(1, math.ceil(round(least * n_rows, 6)))

    def split_rows(self, n_rows: int) -> int:
        """As ``leaf_rows``, for a node that splits."""
        return max(self.min_samples_split or 2, 2 * self.leaf_rows(n_rows))

    @property
    def prunes_by_folds(self) -> bool:
        return self.prune == "cv" or (self.algorithm == "cart" and self.prune == "auto")

    @property
    def prunes_by_cost(self) -> bool:
        """Whether it prunes by cost-complexity, with a penalty that is given or cross-validated."""
        return self.prunes_by_folds or not isinstance(self.prune, str)

    @property
    def prunes_by_errors(self) -> bool:
        """Whether it prunes as C4.5 does, by the expected number of errors."""
        return self.algorithm == "c4.5" and self.prune == "auto"

    def check_suits_regression(self, target: str) -> None:
        choice = self.criterion if self.algorithm == "cart" else self.algorithm
        if choice:
            raise OptionError(
                f"{choice} is for classes, but the target {brief(target)} is a number to predict. "
                f"Leave {choice} out, or set task to classification."
            )

    def measure(self, is_regression: bool) -> str:
        """The name of the impurity that splits lower."""
        if is_regression:
            return "variance"
        return "entropy" if self.uses_entropy else "gini"

    def stated(self) -> dict[str, Any]:
        """What a spec records: the algorithm, and whatever differs from its defaults."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default or field.name == "algorithm"
        }


def whole_number(name: str, given: Any, least: int, most: int | None = None, also: str = "") -> int:
    """``given`` as an int, or an error about the keyword ``name``, which may ``also`` be more."""
    is_whole = isinstance(given, numbers.Integral) and not isinstance(given, bool)
    if not is_whole or not least <= int(given) <= (most or _LARGEST_WHOLE):
        allowed = f"from {least} up" if most is None else f"from {least} to {most}"
        raise OptionError(f"{name} is {brief(given)}, but must be a whole number {allowed}{also}.")
    return int(given)


def as_fraction(given: Any) -> float | None:
    """A number between 0 and 1, or a percentage such as "2%"; None for anything else."""
    if isinstance(given, str) and given.endswith("%"):
        try:
            given = float(given[:-1].strip() + "e-2")  # Dividing by 100 would round twice.
        except ValueError:
            return None
    return float(given) if _is_finite_from_zero(given) and 0 < given < 1 else None


def _checked_leaf_size(given: Any) -> float | None:
    if given is None:
        return None
    also = ", or a fraction of the rows such as 0.02 or 2%"
    return as_fraction(given) or whole_number("min_samples_leaf", given, least=1, also=also)


def _checked_gain(given: Any) -> float | None:
    if given is None:
        return None
    if not _is_finite_from_zero(given):
        raise OptionError(f"min_gain is {brief(given)}, but must be 0 or more, and finite.")
    return float(given)


def _checked_prune(given: Any, algorithm: str) -> str | float:
    if isinstance(given, str) and given in ("auto", "none", "cv"):
        return "auto" if given == "cv" and algorithm == "cart" else given
    if not _is_finite_from_zero(given):
        raise OptionError(
            f"prune is {brief(given)}, but must be auto, none, cv, or the penalty for a leaf: "
            "a number from 0 up."
        )
    return float(given)


def _is_finite_from_zero(given: Any) -> bool:
    number = given.item() if isinstance(given, np.generic) else given
    is_number = isinstance(number, numbers.Real) and not isinstance(number, bool)
    return is_number and bool(0 <= number <= 1e308)
