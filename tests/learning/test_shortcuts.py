"""The grower's shortcuts on large and on tiny nodes find what trying every threshold finds."""

import numpy as np
import pandas as pd
import pytest

import treespec
from treespec.learning import growing
from treespec.learning.grower import structures
from treespec.learning.grower.bounds import gain_bound
from treespec.learning.grower.encoding import sort_entries
from treespec.model.traversal import branches_of
from treespec.prediction.routing import routed


def as_columns(y, n_classes):
    return np.eye(n_classes)[y] if n_classes else y[:, None].astype(float)


def gains_of_cuts(targets):
    """The fall in squared error for each cut of ``targets``, of shape (rows, outputs)."""
    n_left = np.arange(1, len(targets))
    excess = (targets - targets.mean(axis=0)).cumsum(axis=0)[:-1]
    return (excess**2).sum(axis=1) * len(targets) / (n_left * (len(targets) - n_left))


def best_gain(cells, targets):
    best = 0.0
    for stand_in in (-np.inf, np.inf):
        filled = np.where(np.isnan(cells), stand_in, cells)
        order = np.argsort(filled)
        is_cut = filled[order][1:] != filled[order][:-1]
        best = max(best, gains_of_cuts(targets[order])[is_cut].max(initial=0))
    return best


@pytest.mark.parametrize("n_classes", [0, 2, 5, 11])
def test_every_split_of_a_full_tree_gains_the_most(n_classes):
    rng = np.random.default_rng(n_classes)
    X = pd.DataFrame(rng.normal(size=(2500, 4)), columns=list("abcd"))
    y = (X["b"] + X["c"] * X["d"] + rng.normal(size=len(X))).to_numpy()
    y = pd.qcut(y, n_classes, labels=False) if n_classes else y
    X["c"] = X["c"].round(2)
    X["d"] = X["d"].mask(rng.random(len(X)) < 0.2)
    tree = treespec.fit(X, y, prune="none").tree
    columns, targets = {name: X[name].to_numpy() for name in X}, as_columns(y, n_classes)
    rows_at = dict(routed(branches_of(tree), columns, np.arange(len(X))))
    for index, split in tree.splits():
        left, right = (rows_at[child] for child in split.children)
        gain = gains_of_cuts(targets[np.concatenate([left, right])])[len(left) - 1]
        rows = rows_at[index]
        best = max(best_gain(cells[rows], targets[rows]) for cells in columns.values())
        assert gain == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("n_classes", [0, 2, 8, 9, 20])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_no_cut_in_a_block_beats_its_bound(n_classes, is_sorted):
    y = np.random.default_rng(0).integers(n_classes or 10**9, size=1000)
    y = np.sort(y) if is_sorted else y
    targets = as_columns(y, n_classes)
    entries = np.arange(len(y)) | (y << structures.ROW_BITS if n_classes else 0)

    def stats(start, stop):
        return np.array([stop - start, stop - start, *targets[start:stop].sum(axis=0)], np.int64)

    gains, block, total = gains_of_cuts(targets), stats(0, 0), stats(0, len(y))
    for start in range(0, len(y) - 64, 13):
        stop = start + 64
        sums = y[:0] if n_classes else y
        bound = gain_bound(
            entries[start:stop], sums, stats(0, start), total, block, structures.VARIANCE
        )
        assert gains[start:stop].max() <= bound * (1 + 1e-12)
        assert block.tolist() == stats(start, stop).tolist()


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.97, 0.03], [0.9, 0.07, 0.03], [1 / 11] * 11])
def test_bounds_on_entropy_change_no_tree(shares):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    y = pd.qcut(
        X[:, 1] + X[:, 2] * X[:, 3] + rng.normal(size=3000),
        np.cumsum([0, *shares]).clip(0, 1),
        False,
    )
    X[:, 2] = X[:, 2].round(2)
    X[rng.random(3000) < 0.2, 3] = np.nan
    settings = {"criterion": "entropy", "prune": "none", "min_samples_split": 200}
    bounded = treespec.fit(X, y, **settings)
    scanned = treespec.fit(X, y, weights=np.full(3000, 2), **settings)  # Weights rule out bounds.
    assert np.array_equal(bounded.apply(X), scanned.apply(X))


def test_entries_in_mapped_memory_give_the_same_tree(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 3))
    expected = treespec.fit(X, X.sum(axis=1))
    monkeypatch.setattr(growing, "_MAPPED_BYTES", 1)
    assert treespec.fit(X, X.sum(axis=1)) == expected


@pytest.mark.parametrize("n_values", [300, 100_000])
def test_entries_are_ranked_as_their_values(n_values):
    rng = np.random.default_rng(0)
    column = 1 + rng.integers(n_values, size=30_000) * 2.0**-52
    column[:500] = rng.choice([np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, -3.5], 500)
    rows = np.flatnonzero(rng.random(len(column)) < 0.9)
    entries, labels = np.empty(len(rows), np.int64), rng.integers(5, size=len(column), dtype="i2")
    sort_entries(entries, column, rows, labels)
    order, ranks = entries & structures.ROW_MASK, entries >> structures.RANK_SHIFT
    values, is_present = column[order], ranks != structures.MISSING_RANK
    assert np.array_equal(np.sort(order), rows)
    assert np.array_equal(values, np.sort(column[rows]), equal_nan=True)
    assert np.array_equal(is_present, ~np.isnan(values))
    present = values[is_present]
    assert np.array_equal(np.diff(ranks[is_present]), present[1:] > present[:-1])
    assert np.array_equal(entries >> structures.ROW_BITS & structures.LABEL_MASK, labels[order])
