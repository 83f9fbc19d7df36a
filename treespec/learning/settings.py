"""How a tree is to be grown and pruned."""

import dataclasses
import numbers
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from treespec.errors import OptionError, brief, check_choice
from treespec.model.criteria import uses_entropy
from treespec.model.tree import MAX_DEPTH

MAX_BINS = 1000
_LEAST = {"max_depth": 0, "max_leaves": 1, "min_samples_split": 2, "min_samples_leaf": 1}
_OURS_FOR_SCIKIT_LEARNS = {
    "max_leaf_nodes": "max_leaves",
    "min_impurity_decrease": "min_gain",
    "ccp_alpha": "prune",
    "random_state": "seed",
    "n_jobs": "threads",
    "sample_weight": "weights",
}


def check_keywords(given: Iterable[str], known: Collection[str], what: str = "keyword") -> None:
    """Refuse any other than the ``known`` names, and name ours for one of scikit-learn's."""
    for name in given:
        if name in _OURS_FOR_SCIKIT_LEARNS:
            raise OptionError(f"unknown {what} {name!r}. Use {_OURS_FOR_SCIKIT_LEARNS[name]!r}.")
        check_choice(what, name, known)


@dataclass(frozen=True)
class Settings:
    """``fit``'s keywords that shape the tree. None is the algorithm's own default, or no limit."""

    algorithm: str = "cart"
    criterion: str | None = None
    max_depth: int | None = None
    max_leaves: int | None = None
    min_samples_split: int | None = None
    min_samples_leaf: int | None = None
    min_gain: float | None = None
    prune: str = "auto"
    bins: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("algorithm", self.algorithm, ("cart", "id3", "c4.5"))
        check_choice("prune", self.prune, ("auto", "none"))
        if self.criterion is not None:
            check_choice("criterion", self.criterion, ("gini", "entropy"))
        if self.algorithm == "c4.5" and self.criterion == "gini":
            raise OptionError("C4.5 always uses the gain ratio of entropy. Leave criterion out.")
        for name, least in (_LEAST | {"bins": 2, "seed": 0}).items():
            if (value := getattr(self, name)) is None and name != "seed":
                continue
            most = MAX_BINS if name == "bins" else 2**61
            if not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
                allowed = f"from {least} " + (f"to {most}" if name == "bins" else "up")
                raise OptionError(
                    f"{name} is {brief(value)}, but must be a whole number {allowed}."
                )
            object.__setattr__(self, name, int(value))
        if self.min_gain is not None:
            if not isinstance(self.min_gain, numbers.Real) or not 0 <= self.min_gain <= 1e308:
                raise OptionError(
                    f"min_gain is {brief(self.min_gain)}, but must be 0 or more, and finite."
                )
            object.__setattr__(self, "min_gain", float(self.min_gain))

    @classmethod
    def from_training(cls, training: Mapping[str, Any]) -> "Settings":
        """The settings among a model's ``training``."""
        names = [field.name for field in dataclasses.fields(cls)]
        return cls(**{name: training[name] for name in names if name in training})

    @property
    def uses_entropy(self) -> bool:
        return uses_entropy(self.algorithm, self.criterion)

    @property
    def depth_limit(self) -> int:
        depth = MAX_DEPTH if self.max_depth is None else min(self.max_depth, MAX_DEPTH)
        return depth if self.max_leaves is None else min(depth, self.max_leaves - 1)

    @property
    def leaf_rows(self) -> int:
        return self.min_samples_leaf or (2 if self.algorithm == "c4.5" else 1)

    @property
    def split_rows(self) -> int:
        return max(self.min_samples_split or 2, 2 * self.leaf_rows)

    @property
    def prunes_by_folds(self) -> bool:
        return self.algorithm == "cart" and self.prune == "auto"

    def check_suits_regression(self, target: str) -> None:
        choice = self.criterion if self.algorithm == "cart" else self.algorithm
        if choice:
            raise OptionError(
                f"{choice} is for classes, but the target {brief(target)} is a number to predict. "
                f"Leave {choice} out, or set task to classification."
            )

    def measure(self, is_regression: bool) -> str:
        """The name of the impurity that splits lower."""
        return "variance" if is_regression else "entropy" if self.uses_entropy else "gini"

    def stated(self) -> dict[str, Any]:
        """What a spec records: the algorithm, and whatever differs from its defaults."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) != field.default or field.name == "algorithm"
        }
