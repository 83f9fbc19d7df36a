"""The bulk forms of trees and floats, against their one-at-a-time twins."""

import math
import random
import tracemalloc

import numpy as np
import pytest

import treespec
from tests.support.random_models import KINDS, THRESHOLDS, random_format_2_model
from treespec.model import Tree, float_arrays, floats
from treespec.model.arrays import Forest, shape_of


def awkward_numbers():
    rng = np.random.default_rng(0)
    spread = rng.normal(size=3000) * 10.0 ** rng.integers(-8, 18, 3000)
    short = [float(f"{number:.{rng.integers(1, 11)}g}") for number in spread]
    powers = [base**exponent for base in (2.0, 10.0) for exponent in range(-16, 40)]
    extremes = [0.0, 5e-324, 1e-45, 3.4028235e38, 1e39, 1e308, math.inf]
    numbers = np.array([*spread, *short, *powers, *extremes, *THRESHOLDS])
    with np.errstate(over="ignore"):
        singles = numbers.astype(np.float32)
        beside = np.nextafter(singles, np.float32(0))
    return np.concatenate([numbers, -numbers, singles, beside])


@pytest.mark.parametrize("float32", [False, True])
def test_floats_in_bulk(float32):
    numbers = awkward_numbers()
    flags = np.full(len(numbers), float32)
    meant = [floats.written_threshold(number, float32) for number in numbers.tolist()]
    np.testing.assert_array_equal(float_arrays.written_thresholds(numbers, flags), meant)
    for inclusive in (False, True):
        cuts = np.array([floats.cut_at(number, inclusive, float32) for number in numbers.tolist()])
        np.testing.assert_array_equal(float_arrays.cuts_at(numbers, inclusive, flags), cuts)
        cuts = cuts[np.isfinite(cuts)]
        shortest = [floats.shortest_threshold(cut, float32) for cut in cuts.tolist()]
        assert list(zip(*float_arrays.shortest_thresholds(cuts, float32), strict=True)) == shortest


@pytest.mark.parametrize("kind", KINDS)
def test_trees_survive_arrays_and_views(kind):
    for seed in range(15):
        model = random_format_2_model(seed, kind)
        forest = Forest.of(model.trees, list(model.features.values()))
        parent, stop = shape_of(forest.depth)
        assert parent.tolist() == forest.parent.tolist() and stop.tolist() == forest.stop.tolist()
        again = forest.trees([tree.output for tree in model.trees])
        for tree, copy in zip(model.trees, again, strict=True):
            assert copy == tree.with_leaves(leaf._replace(note=None) for _, leaf in tree.leaves())
            assert list(tree.nodes) == tree.nodes[:] and Tree(list(tree.nodes), tree.output) == tree


def test_a_loaded_model_takes_little_memory():
    rng = random.Random(0)
    rows = [[rng.random() for _ in range(4)] for _ in range(1500)]
    text = treespec.dumps(treespec.fit(np.array(rows), [sum(row) for row in rows], prune="none"))
    treespec.loads(text)
    tracemalloc.start()
    model = treespec.loads(text)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held / model.tree.n_nodes < 100
