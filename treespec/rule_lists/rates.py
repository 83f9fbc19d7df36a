"""How sure a leaf's rate is, and how far a population has moved between leaves."""

import math
from collections.abc import Sequence

# 95% of a normal distribution lies within this many standard deviations of its mean.
_Z = 1.959963984540054
# What an empty segment counts as, so that the stability index stays finite.
_LEAST_ROWS = 0.5


def wilson_interval(positives: float, rows: float) -> tuple[float, float]:
    """The 95% interval of a rate. Unlike the normal one, it holds up for rates near 0 and 1."""
    centre = positives + _Z**2 / 2
    margin = _Z * math.sqrt(positives * max(0, 1 - positives / rows) + _Z**2 / 4)
    low, high = (centre - margin) / (rows + _Z**2), (centre + margin) / (rows + _Z**2)
    return low if positives > 0 else 0.0, high if positives < rows else 1.0


def stability_terms(old_rows: Sequence[float], new_rows: Sequence[float]) -> list[float]:
    """Each segment's part of the population stability index, given its rows in two tables."""
    old_total, new_total = sum(old_rows), sum(new_rows)
    terms = []
    for old, new in zip(old_rows, new_rows, strict=True):
        old_share, new_share = (old or _LEAST_ROWS) / old_total, (new or _LEAST_ROWS) / new_total
        terms.append((new_share - old_share) * math.log(new_share / old_share) if old or new else 0)
    return terms
