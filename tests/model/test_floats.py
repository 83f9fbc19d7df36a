"""Bisection over the float64 line."""

import sys

import pytest

from treespec.model.floats import INF, above, below, first_float, last_float

LARGEST = sys.float_info.max


@pytest.mark.parametrize("cut", [-LARGEST, -1.5, -5e-324, 0.0, 5e-324, 0.1, 1e300, below(LARGEST)])
def test_bisection_finds_the_very_float(cut):
    assert last_float(lambda number: number <= cut) == cut
    assert last_float(lambda number: number <= cut, cut, above(cut)) == cut
    assert first_float(lambda number: number >= cut) == cut


def test_bisection_of_a_test_that_never_changes():
    assert (last_float(lambda _: True), last_float(lambda _: False)) == (LARGEST, -INF)
    assert (first_float(lambda _: True), first_float(lambda _: False)) == (-LARGEST, INF)
