from itertools import combinations

import pytest

from tests.support.random_models import random_model, random_rows
from treespec.model import Feature, Interval, Region
from treespec.model.floats import below
from treespec.model.merging import merge_regions
from treespec.model.traversal import leaf_regions


@pytest.mark.parametrize("seed", range(40))
def test_merged_regions_hold_the_same_rows_once_and_cannot_be_joined_further(seed):
    model = random_model(seed, depth=5)
    regions = [region for region, index in leaf_regions(model.tree) if (index or 0) % 3]
    merged = merge_regions(regions)
    assert sorted(s for part in merged for s in part.sources) == list(range(len(regions)))
    for row in random_rows(model, seed, 60):
        holders = [position for position, region in enumerate(regions) if region.takes(row)]
        found = [part for part in merged if part.region.takes(row)]
        assert len(found) == len(holders)
        assert all(holders[0] in part.sources for part in found)
    assert all(a.region.join(b.region) is None for a, b in combinations(merged, 2))


def test_regions_whose_hashes_collide_stay_apart():
    x, y = Feature("x"), Feature("y")
    assert hash(-1.0) == hash(-2.0)
    low = Region([Interval(x, -1.0, 0.0), Interval(y, 0.0, below(1))])
    high = Region([Interval(x, -2.0, 0.0), Interval(y, 1.0, 2.0)])
    assert [part.region for part in merge_regions([low, high])] == [low, high]


def test_a_grid_becomes_one_region():
    x, y = Feature("x"), Feature("y")
    cells = [
        Region([Interval(x, i, below(i + 1)), Interval(y, j, below(j + 1))])
        for i in range(60)
        for j in range(60)
    ]
    assert [str(part.region) for part in merge_regions(cells)] == ["0 <= x < 60 and 0 <= y < 60"]
