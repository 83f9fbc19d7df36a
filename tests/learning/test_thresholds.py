import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import treespec
from treespec.learning.thresholds import between


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (2, 3, 2.5),
        (1.9, 3.3, 2.6),
        (41_300, 43_000, 42_000),
        (-1, 2, 0),
        (0.1, 0.2, 0.15),
        (1e-30, 3.1e-30, 2e-30),
        (1e300, 3.1e300, 2e300),
        (1.0, math.nextafter(1.0, 2), 1.0),
    ],
)
def test_known_thresholds(low, high, expected):
    assert between(np.array([low], float), np.array([high], float))[0] == expected


def test_no_shorter_decimal_lies_in_the_middle_half():
    rng = np.random.default_rng(0)
    low = rng.normal(size=500) * 10.0 ** rng.integers(-30, 30, 500)
    high = low + abs(low) * 10 ** rng.uniform(-9, 1, 500)
    for a, b, found in zip(low, high, between(low, high).tolist(), strict=True):
        start, stop = a + (b - a) / 4, b - (b - a) / 4
        assert start <= found <= stop
        coarser = Decimal(10) ** (Decimal(repr(found)).normalize().as_tuple().exponent + 1)
        assert found == 0 or math.ceil(Decimal(start) / coarser) * coarser > Decimal(stop)


def test_extreme_neighbours_are_still_told_apart():
    largest = np.finfo(float).max
    marks = [-math.inf, -largest, -1.0, -5e-324, 0.0, 5e-324, 1e-310, 7.0, largest, math.inf]
    low, high = np.array([(a, b) for a in marks for b in marks if a < b]).T
    found = between(low, high)
    assert ((low <= found) & (found < high)).all()


def test_bins_are_equal_intervals_in_original_units_and_open_at_both_ends():
    frame = pd.DataFrame({"size": np.linspace(0.1, 1.1, 101), "few": np.arange(101) % 3})
    y = pd.cut(frame["size"].round(9), np.linspace(0.1, 1.1, 11).round(9), labels=False).fillna(0)
    model = treespec.fit(frame.round(9), y, algorithm="id3", bins=10)
    conditions = [str(c.with_missing(False)) for c in model.tree.nodes[0].conditions]
    assert conditions[:2] == ["size <= 0.2", "0.2 < size <= 0.3"]
    assert (len(conditions), conditions[-1]) == (10, "size > 1")
    assert (model.predict(frame.round(9)) == y).all()
    assert model.predict({"size": -50}) == 0
    cart = treespec.fit(frame, y, bins=10, prune="none")
    cuts = {
        split.conditions[0].last for _, split in cart.tree.splits() if split.feature.name == "size"
    }
    assert cuts == {step / 10 for step in range(2, 11)}
