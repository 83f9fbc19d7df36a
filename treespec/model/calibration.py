"""Maps from a two-class ensemble's score to the probability of its second class.

Neither kind ever falls, so whatever is proven of the scores' order holds for the probabilities.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from treespec.errors import ModelError

PROBABILITY_ENDS = (2.0**-52, 1 - 2.0**-52)


@dataclass(frozen=True)
class SigmoidCalibration:
    """``sigmoid(slope * score + intercept)``, which is Platt's scaling.

    With ``log_odds``, the score is a probability ``p``, and ``log(p / (1 - p))`` takes its place.
    ``p`` is first brought within ``PROBABILITY_ENDS``, as scikit-learn does it.
    """

    slope: float
    intercept: float
    log_odds: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "slope", float(self.slope))
        object.__setattr__(self, "intercept", float(self.intercept))
        if not (0 < self.slope < math.inf and math.isfinite(self.intercept)):
            raise ModelError("a calibration's slope must be above 0, and both its numbers finite.")


@dataclass(frozen=True)
class PiecewiseCalibration:
    """Straight lines between the points ``(scores[i], probabilities[i])``, level beyond the ends.

    From point i on, the probability is ``slope * (score - scores[i]) + probabilities[i]``, where
    ``slope`` is the rise to the next point divided by the run.
    """

    scores: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __post_init__(self) -> None:
        scores = tuple(map(float, self.scores))
        probabilities = tuple(map(float, self.probabilities))
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "probabilities", probabilities)
        if not scores or len(scores) != len(probabilities):
            raise ModelError("a calibration needs one probability for each score.")
        if not all(low < high for low, high in pairwise((-math.inf, *scores, math.inf))):
            raise ModelError("a calibration's scores must be finite, and rise. Put them in order.")
        if not all(low <= high for low, high in pairwise((0, *probabilities, 1))):
            raise ModelError("a calibration's probabilities must lie from 0 to 1, and never fall.")

    @property
    def slopes(self) -> list[float]:
        """Of the line from each point to the next."""
        slopes = []
        points = zip(self.scores, self.probabilities, strict=True)
        for (start, low), (stop, high) in pairwise(points):
            slopes.append((high - low) / (stop - start))
            if math.isinf(slopes[-1]):
                raise ModelError(
                    f"the calibration's scores {start} and {stop} are too close for a line "
                    "between them. Remove one."
                )
        return slopes


Calibration: TypeAlias = SigmoidCalibration | PiecewiseCalibration
