"""Which rows of a table pass a condition."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Membership


def passing(condition: Condition, column: NDArray[Any]) -> NDArray[np.bool_]:
    """``condition.takes`` for a whole column, as ``read_column`` gives it."""
    if isinstance(condition, Membership):
        # After the listed values comes "unlisted"; a gap is -1, which indexes the end.
        taken = np.zeros(len(condition.feature.values) + 2, dtype=bool)
        taken[condition.codes] = True
        taken[-2:] = condition.unlisted, condition.missing
        return np.asarray(taken[column])
    numbers = column.astype(np.float64, copy=False)
    gaps = np.isnan(numbers)
    if span := condition.feature.missing_span:
        gaps |= (span[0] <= numbers) & (numbers <= span[1])
    within = (condition.first <= numbers) & (numbers <= condition.last)
    return np.asarray(within | gaps if condition.missing else within & ~gaps)
