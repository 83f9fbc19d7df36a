"""Seeds for a property test: a few for the quick tests, and the rest marked slow."""

import pytest


def each_seed(quick, total):
    """Run the test once for each ``seed`` below ``total``."""
    slow = (pytest.param(seed, marks=pytest.mark.slow) for seed in range(quick, total))
    return pytest.mark.parametrize("seed", [*range(quick), *slow])


def seed_ranges(quick, total):
    """Run the test twice, with a range of ``seeds`` to loop over."""
    slow = pytest.param(range(quick, total), marks=pytest.mark.slow, id="slow")
    return pytest.mark.parametrize("seeds", [pytest.param(range(quick), id="quick"), slow])
