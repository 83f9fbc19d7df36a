import multiprocessing
import pickle
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.conditions import either_side
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, random_model, random_rows, random_tree
from tests.support.reference import decide, leaf_index
from treespec.model import Combine, Feature, Model, ScoreLeaf, Tree, ValueLeaf
from treespec.model.traversal import leaf_regions, reached_node
from treespec.prediction import row_walk, sweeping
from treespec.prediction.scorer import apply_nodes


@pytest.mark.parametrize("kernel", ["walk", "sweep"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_scorer_agrees_with_a_plain_walk(kind, kernel, kernel_mode, monkeypatch):
    monkeypatch.setattr(sweeping, "_STEP_COST", 1e9 if kernel == "sweep" else 0)
    for seed in range(2 if kernel_mode == "plain" else 15):
        model = random_model(seed, kind)
        rows = random_rows(model, seed, 100)
        expected = [decide(model, row) for row in rows]
        frame = pd.DataFrame(rows)
        if model.classes is None:
            wanted = [np.nan if value is None else value for value, _ in expected]
            np.testing.assert_allclose(model.predict(frame), wanted, rtol=1e-12)
        else:
            assert model.predict(frame).tolist() == [label for label, _ in expected]
            wanted = [shares or [np.nan] * len(model.classes) for _, shares in expected]
            np.testing.assert_allclose(model.predict_proba(frame), wanted, rtol=1e-12)


def test_each_row_lies_in_the_one_region_of_its_leaf():
    for seed in range(40):
        model = random_model(seed, depth=3)
        regions = list(leaf_regions(model.tree))
        for row in random_rows(model, seed, 40):
            reached = [index for region, index in regions if region.takes(row)]
            assert reached == [leaf_index(model.tree, row)]


@pytest.mark.parametrize("kind", KINDS)
def test_one_row_as_a_dict(kind):
    for seed in range(8):
        model = random_model(seed, kind, depth=3)
        for row in random_rows(model, seed, 20):
            prediction, shares = decide(model, row)
            wanted = (
                prediction if model.classes or prediction is None else pytest.approx(prediction)
            )
            assert model.predict(row) == wanted
            if shares:
                assert model.predict_proba(row).tolist() == pytest.approx(shares)


def test_apply_nodes_gives_where_a_walk_stops():
    for seed in range(10):
        model = random_model(seed, "forest")
        rows = random_rows(model, seed, 50)
        expected = [[reached_node(tree, row) for tree in model.trees] for row in rows]
        assert apply_nodes(model, pd.DataFrame(rows)).tolist() == expected


@pytest.mark.parametrize("kernel", ["walk", "sweep"])
@pytest.mark.parametrize("width", [3, 40])
def test_arrays_and_frames_of_many_rows_on_many_threads(width, kernel, monkeypatch):
    monkeypatch.setattr(sweeping, "_STEP_COST", 1e9 if kernel == "sweep" else 0)
    rng = random.Random(0)
    features = [Feature(f"x{position}") for position in range(width)]
    trees = [random_tree(rng, features[1:], lambda: ValueLeaf(rng.random()), 4) for _ in range(40)]
    model = Model(trees, features, combine=Combine("mean"))
    rows = random_rows(model, 0, 101)
    expected = np.tile(np.array([decide(model, row)[0] for row in rows], float), 301)
    matrix = np.tile(pd.DataFrame(rows).to_numpy(float), (301, 1))
    frame = pd.DataFrame(matrix, columns=list(model.features)).iloc[:, ::-1]
    for table in (np.ascontiguousarray(matrix), np.asfortranarray(matrix), frame):
        np.testing.assert_allclose(model.predict(table, threads=3), expected, rtol=1e-12)
        assert model.predict(table[:0]).shape == (0,)


def test_an_ensemble_with_more_cuts_than_a_byte_can_rank(monkeypatch):
    monkeypatch.setattr(sweeping, "_STEP_COST", 1e9)
    stumps = [
        list(
            zip(either_side(Feature("x"), cut), [ScoreLeaf((0.0,)), ScoreLeaf((1.0,))], strict=True)
        )
        for cut in range(700)
    ]
    model = Model(
        [Tree.build(stump, lambda node: node) for stump in stumps], combine=Combine("sum")
    )
    x = np.arange(-2, 705, 0.5)
    assert model.predict({"x": x}).tolist() == np.clip(np.ceil(x), 0, 700).tolist()


def test_negative_zero_is_zero_and_any_nan_is_missing(kernel_mode):
    model = treespec.loads(
        "treespec: 1\nfeatures: {x: {type: number}}\n"
        "tree: {x < 0: 1, 0 <= x <= 0: 2, x > 0: 3, x is missing: 4}"
    )
    x = np.array([-5e-324, -0.0, 0.0, 5e-324, np.nan, -np.nan])
    assert model.predict({"x": x}).tolist() == [1, 2, 2, 3, 4, 4]


def test_one_model_serves_threads_and_processes():
    model = random_model(3, "multiclass", awkward=False)
    frame = pd.DataFrame(random_rows(model, 0, 500))
    expected = pickle.loads(pickle.dumps(model)).predict(frame).tolist()
    spawned = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    for pool in (ThreadPoolExecutor(4), spawned):
        with pool:
            assert all(found.tolist() == expected for found in pool.map(model.predict, [frame] * 4))


def test_a_frames_row_is_one_row():
    model = random_model(1, awkward=False)
    frame = pd.DataFrame(random_rows(model, 0, 20), dtype=object)
    assert [model.predict(row) for _, row in frame.iterrows()] == model.predict(frame).tolist()


@pytest.mark.parametrize("kind", ["forest", "multiclass", "boosted regression"])
def test_single_rows_agree_before_and_after_their_kernel_is_compiled(kind):
    model = random_model(1, kind, n_trees=6)
    rows = random_rows(model, 1, 30)
    kernel, expected = row_walk._walk_row, [decide(model, row)[0] for row in rows]
    deadline = time.monotonic() + 120
    while True:
        was_ready = kernel._ready is not None
        for row, wanted in zip(rows, expected, strict=True):
            assert model.predict(row) == (wanted and pytest.approx(wanted))
        if was_ready:
            break
        assert time.monotonic() < deadline


def test_a_single_row_does_not_wait_for_pandas_or_numba():
    row = {"income": None, "age": 30, "housing": "boat"}
    code = (
        f"import sys, treespec; print(treespec.load('examples/approval.yaml').predict({row}), "
        "*{'pandas', 'numba'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.stdout == "no\n" and "'boat'" in done.stderr
