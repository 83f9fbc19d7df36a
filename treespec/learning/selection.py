"""Which pruning to choose, given what each lost on the folds."""

import math

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import SUMS, WEIGHT, Floats
from treespec.learning.growing import root_noise
from treespec.learning.settings import Settings

# For accuracy and errors, the smallest tree wins among those within this many standard errors of
# the best.
_STANDARD_ERRORS = 1.5
# A large tree may give up this fraction of the best tree's gain over a single leaf, or of the best
# tree's loss if that is less, to become smaller. It is not cut below about _SMALL_ENOUGH leaves.
_NEGLIGIBLE_LOSS = 0.01
_SMALL_ENOUGH = 16
# With a penalty for fewer cases, it would pay to split off a single row of a rare class.
_FEWEST_CASES = 100
_TIE = 1e-9


def smallest_near_best(means: Floats, errors: Floats, leaves: Floats) -> int:
    """The position of the highest alpha that scores nearly as well as the best.

    Args:
        means, errors: Shape (alphas,); the mean loss, and its standard error.
        leaves: Shape (folds, alphas).
    """
    best = int(means.argmin())
    return _smallest_within(_STANDARD_ERRORS * errors[best], means, leaves)


def nearest_to_bic(
    means: Floats, losses: Floats, leaves: Floats, alphas: Floats, bic: float
) -> int:
    """The position of the alpha to prune with, under a metric of probabilities.

    The lowest point of a cross-validated curve is mostly noise. So all the alphas within one paired
    standard error of the best qualify, and the one nearest to ``bic``, the ``bic_alpha``, wins. If
    that leaves a large tree, a smaller one that scores almost the same is taken.

    Args:
        means: Shape (alphas,); the mean loss. The last alpha leaves only the root.
        losses, leaves: Shape (folds, alphas); each fold's.
    """
    best = int(means.argmin())
    errors = standard_errors(losses - losses[:, [best]])
    good = np.flatnonzero(means <= means[best] + errors + _TIE)
    nearest = int(good[abs(np.log(alphas[good] / max(bic, alphas[0]))).argmin()])
    large = np.flatnonzero(leaves.mean(axis=0) >= _SMALL_ENOUGH)
    if not len(large):
        return nearest
    slack = _NEGLIGIBLE_LOSS * max(0.0, min(means[-1] - means[best], means[best]))
    return max(nearest, min(_smallest_within(slack + _TIE, means, leaves), int(large[-1])))


def _smallest_within(slack: float, means: Floats, leaves: Floats) -> int:
    last = int(np.flatnonzero(means <= means.min() + abs(means.min()) * _TIE + slack)[-1])
    # Many alphas in a row may give the folds the same trees; the middle one is the safest.
    same = np.flatnonzero((leaves == leaves[:, [last]]).all(axis=0))
    return int(same[len(same) // 2])


def bic_alpha(data: Dataset, settings: Settings) -> float:
    """The penalty for a leaf by the Bayesian information criterion.

    Each parameter costs the log of the number of cases, times the gain that one parameter makes
    by chance. A split has three: a feature, a threshold and a probability. With more than two
    classes, the probabilities count as two. An unbalanced table holds less information, so its
    cases are scaled by twice the Gini impurity, which for two classes is 4p(1 - p).
    """
    n_parameters = 3 if len(data.classes or ()) <= 2 else 4
    noise, total = root_noise(data, settings)
    probabilities = total[SUMS:] / total[WEIGHT]
    gini = 1 - probabilities @ probabilities
    n_cases = min(data.n_cases, max(2 * gini * data.n_cases, _FEWEST_CASES))
    # Half a nat in bits, or for Gini the most that the classes can vary in one direction.
    by_chance = 0.5 / math.log(2)
    if not settings.uses_entropy:
        by_chance = min(gini, probabilities.max())
    return float(n_parameters * math.log(n_cases) * by_chance * noise / total[WEIGHT])


def standard_errors(losses: Floats) -> Floats:
    """Of the mean of each column of ``losses``, whose shape is (folds, any)."""
    return np.asarray(losses.std(axis=0, ddof=int(len(losses) > 1)) / math.sqrt(len(losses)))
