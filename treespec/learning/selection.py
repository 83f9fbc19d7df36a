"""Which pruning to choose, given what each lost on the folds."""

import math

import numpy as np

from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import Floats
from treespec.learning.growing import root_chance_gain
from treespec.learning.settings import Settings

# For accuracy and errors, the smallest tree wins among those within this many standard errors of
# the best.
_STANDARD_ERRORS = 1.5
_TIE = 1e-9


def smallest_good(means: Floats, errors: Floats, leaves: Floats) -> int:
    """The position of the highest alpha that scores nearly as well as the best.

    Args:
        means, errors: Shape (alphas,); the mean loss, and its standard error.
        leaves: Shape (folds, alphas).
    """
    best = int(means.argmin())
    good_enough = means[best] + abs(means[best]) * _TIE + _STANDARD_ERRORS * errors[best]
    last = int(np.flatnonzero(means <= good_enough)[-1])
    # Many alphas in a row may give the folds the same trees; the middle one is the safest.
    same = np.flatnonzero((leaves == leaves[:, [last]]).all(axis=0))
    return int(same[len(same) // 2])


def nearest_good(means: Floats, losses: Floats, alphas: Floats, expected: float) -> int:
    """The position of the alpha nearest to ``expected``, of those that the folds cannot tell from
    the best: they lose at most one standard error of the difference more.

    The lowest point of a cross-validated curve is mostly noise, so theory decides where it is flat.

    Args:
        means: Shape (alphas,); the mean loss.
        losses: Shape (folds, alphas); each fold's.
    """
    best = int(means.argmin())
    errors = standard_errors(losses - losses[:, [best]])
    good = np.flatnonzero(means <= means[best] + errors + _TIE)
    return int(good[abs(np.log(alphas[good] / max(expected, alphas[0]))).argmin()])


def expected_alpha(data: Dataset, settings: Settings) -> float:
    """The penalty for a leaf by the Bayesian information criterion.

    Each parameter pays the log of the number of cases, times what one gains by chance. A split has
    a threshold, and a probability for each class but one. Past four classes it seldom moves more.
    """
    n_parameters = min(len(data.classes or ()), 4)
    gain, weight = root_chance_gain(data, settings)
    return n_parameters * math.log(data.n_cases) * gain / weight


def standard_errors(losses: Floats) -> Floats:
    """Of the mean of each column of ``losses``, whose shape is (folds, any)."""
    return np.asarray(losses.std(axis=0, ddof=int(len(losses) > 1)) / math.sqrt(len(losses)))
