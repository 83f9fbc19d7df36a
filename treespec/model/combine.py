"""How an ensemble's trees become one prediction."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias, get_args

from treespec.errors import ModelError, brief, suggest
from treespec.model.calibration import Calibration

Method: TypeAlias = Literal["sum", "mean", "vote"]
Link: TypeAlias = Literal["identity", "sigmoid", "softmax", "exp", "expm1", "signed_square", "step"]
Ties: TypeAlias = Literal["first", "last", "earliest"]


@dataclass(frozen=True)
class Combine:
    """For each output: ``raw = base + leaves``, added in tree order in float64; ``mean`` and
    ``vote`` divide that by the number of trees that feed the output; ``link(scale * raw)`` is
    the probability or the predicted number.

    The class is the one with the highest raw score; ``ties`` picks among equals. Two classes
    may share one output, which is then the second's: it wins where ``raw`` exceeds ``cutoff``,
    that is, where its probability exceeds ``threshold``. Of classes with equal votes,
    ``earliest`` picks the one that got its first vote from the earliest tree.

    With two classes, ``calibration`` maps what the link gives the second to its probability,
    which is then compared with ``threshold``. So is a two-class forest's, unless that is 0.5.
    """

    method: Method
    base: tuple[float, ...] = ()
    link: Link = "identity"
    scale: float = 1.0
    ties: Ties = "first"
    threshold: float = 0.5
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        for key, kind in (("method", Method), ("link", Link), ("ties", Ties)):
            if (given := getattr(self, key)) not in get_args(kind):
                raise ModelError(f"unknown {key} {brief(given)}. {suggest(given, get_args(kind))}")
        object.__setattr__(self, "base", tuple(map(float, self.base)))
        object.__setattr__(self, "scale", float(self.scale))
        object.__setattr__(self, "threshold", float(self.threshold))
        if not all(map(math.isfinite, self.base)) or not 0 < self.scale < math.inf:
            raise ModelError("base must be finite, and scale finite and above 0.")
        if not 0 < self.threshold < 1:
            raise ModelError(f"threshold is {self.threshold}, but must lie between 0 and 1.")
        if self.base and self.method != "sum":
            raise ModelError("base goes with method: sum alone. Remove it.")
        if self.ties == "earliest" and (self.method != "vote" or self.calibration is not None):
            raise ModelError(
                "ties: earliest goes with method: vote alone, and no calibration. "
                "Use first or last."
            )

    @cached_property
    def cutoff(self) -> float:
        return math.log(self.threshold / (1 - self.threshold)) / self.scale


def n_tie_breakers(n_trees: int, n_classes: int) -> int:
    """Under ``ties: earliest``, this many first trees settle every tie; 0 if votes cannot tie.

    Two tied winners each have at least an even share of the votes, and none of those votes comes
    before the one that settles the tie.
    """
    return max(0, n_trees - 2 * math.ceil(n_trees / n_classes) + 1)
