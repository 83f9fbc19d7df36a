"""What is kept of a model from one question to the next."""

import gc
import random
import weakref

import numpy as np
import pytest

from tests.search.brute_force import conditions_of
from tests.support.random_models import KINDS, random_format_2_model
from treespec.model import Interval, Region
from treespec.search import layout


def random_region(model, rng):
    """The model's own conditions, and intervals that cut its cells."""
    conditions, region = conditions_of(model), Region()
    for condition in rng.sample(conditions, min(3, len(conditions))):
        if isinstance(condition, Interval) and rng.random() < 0.7:
            shift = rng.uniform(-1, 1)
            condition = condition._replace(
                first=condition.first + shift, last=condition.last + shift
            )
        region = region.restrict(condition) or region
    return region


@pytest.mark.parametrize("kind", KINDS)
def test_kept_leaves_narrow_to_those_that_a_walk_finds(kind):
    for seed in range(20):
        model, rng = random_format_2_model(seed, kind, awkward=False, depth=3), random.Random(seed)
        for n_regions in (1, 1, 2):
            regions = [random_region(model, rng) for _ in range(n_regions)]
            space, boxes, kept = layout.lay_out(model, [], regions)
            within = layout.hull(np.array(boxes), np.array([0]))[0]
            walked = layout.leaves_within(model, space, within)
            np.testing.assert_array_equal(kept.table, walked.table)
            for tree in range(len(model.trees)):
                np.testing.assert_array_equal(
                    kept.boxes.tree(tree).limits, walked.boxes.tree(tree).limits
                )


def test_a_model_is_laid_out_once_and_is_not_kept_alive():
    model = random_format_2_model(0, "regression forest", awkward=False)
    assert layout.own_layout(model) is layout.own_layout(model)
    reference = weakref.ref(model.scorer)
    del model
    gc.collect()
    assert reference() is None


def test_a_large_model_keeps_no_leaves(monkeypatch):
    def laid_out():
        model = random_format_2_model(0, "regression forest", awkward=False)
        _, _, scores = layout.lay_out(model, [], [random_region(model, random.Random(0))])
        return layout.own_layout(model)[1], scores.table

    leaves, table = laid_out()
    monkeypatch.setattr(layout, "_MOST_KEPT_LIMITS", 0)
    no_leaves, walked = laid_out()
    assert leaves is not None and no_leaves is None
    np.testing.assert_array_equal(table, walked)
