"""The grower's choices, against brute force and against scikit-learn."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.support.paths import library
from tests.support.random_tables import mixed_table, rows_by_node
from treespec.model import Split


def impurity(y, weights, measure):
    """Impurity times weight."""
    if not len(y):
        return 0.0
    if measure == "variance":
        return (weights * (y - np.average(y, weights=weights)) ** 2).sum()
    probabilities = np.bincount(y, weights) / weights.sum()
    probabilities = probabilities[probabilities > 0]
    if measure == "gini":
        return weights.sum() * (1 - probabilities @ probabilities)
    return -weights.sum() * (probabilities @ np.log2(probabilities))


def left_over(parts, y, weights, measure):
    return sum(impurity(y[part], weights[part], measure) for part in parts)


def every_split(column):
    missing, values = column.isna().to_numpy(), sorted(column.dropna().unique())
    if column.dtype.kind == "f":
        sides = [(column <= value).to_numpy() for value in values]
    else:
        subsets = (s for size in range(len(values)) for s in combinations(values, size + 1))
        sides = [column.isin(subset).to_numpy() for subset in subsets]
    return [*sides, *(side | missing for side in sides)]


CASES = [(2, "gini"), (2, "entropy"), (4, "gini"), (4, "entropy"), (0, "variance")]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "measure"), CASES)
def test_every_split_is_the_best_there_is(n_classes, measure, weighted):
    X, y = mixed_table(n_classes, 160, n_classes)
    weights = np.random.default_rng(0).uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    criterion = measure if n_classes else None
    model = treespec.fit(X, y, criterion=criterion, prune="none", weights=weights, max_depth=5)
    y, visits = y.to_numpy(), rows_by_node(model, X)
    for index, split in model.tree.splits():
        rows = visits[index]
        sides = [side for name in X for side in every_split(X[name].iloc[rows])]
        best = min(left_over([rows[side], rows[~side]], y, weights, measure) for side in sides)
        found = left_over([visits[child] for child in split.children], y, weights, measure)
        assert found == pytest.approx(best, abs=1e-8)
    for index, leaf in model.tree.leaves():
        rows = visits[index]
        assert leaf.n_rows == len(rows)
        if n_classes:
            assert leaf.counts == pytest.approx(np.bincount(y[rows], weights[rows], n_classes))
            assert leaf.predict == np.argmax(leaf.counts)
        else:
            assert leaf.predict == pytest.approx(np.average(y[rows], weights=weights[rows]))


@pytest.mark.parametrize(("n_classes", "measure"), CASES)
def test_each_node_splits_as_well_as_scikit_learn(n_classes, measure):
    trees = library("sklearn.tree")
    X, y = mixed_table(7, 500, n_classes, gaps=False)
    X = X[["real", "tied", "few"]].astype(np.float32).astype(float)
    criterion = measure if n_classes else None
    model = treespec.fit(X, y, criterion=criterion, prune="none", min_samples_leaf=3)
    stump = trees.DecisionTreeRegressor(max_depth=1, min_samples_leaf=3)
    if n_classes:
        stump = trees.DecisionTreeClassifier(criterion=measure, max_depth=1, min_samples_leaf=3)
    y, ones, visits = y.to_numpy(), np.ones(len(y)), rows_by_node(model, X)
    for node, rows in zip(model.tree.nodes, visits, strict=True):
        cells = X.to_numpy()[rows]
        leaves = stump.fit(cells, y[rows]).apply(cells)
        theirs = [rows[leaves == leaf] for leaf in set(leaves)]
        ours = [visits[child] for child in node.children] if isinstance(node, Split) else [rows]
        assert len(ours) == len(theirs)
        assert left_over(ours, y, ones, measure) == pytest.approx(
            left_over(theirs, y, ones, measure)
        )


def test_max_leaves_keeps_the_splits_that_scikit_learn_keeps():
    X, y = mixed_table(3, 600, 0, gaps=False)
    X = X[["real", "tied", "few"]].astype(np.float32).astype(float)
    theirs = library("sklearn.tree").DecisionTreeRegressor(max_leaf_nodes=9).fit(X, y)
    model = treespec.fit(X, y, max_leaves=9, prune="none")
    assert model.predict(X) == pytest.approx(theirs.predict(X))
    assert treespec.importances(model)[list(X)].to_numpy() == pytest.approx(
        theirs.feature_importances_
    )


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c4.5"])
def test_a_large_table_grown_in_pieces_counts_its_rows_rightly(algorithm):
    X, y = mixed_table(1, 45_000, 3)
    X["city"] = np.random.default_rng(0).integers(300, size=len(X)).astype(str).astype(object) + "c"
    model = treespec.fit(X, y, algorithm=algorithm, prune="none", min_samples_split=400)
    ends = model.scorer.apply_nodes(X, None)[:, 0]
    counted = np.zeros((len(model.tree.nodes), 3), int)
    np.add.at(counted, (ends, y), 1)
    assert model.tree.n_leaves > 50
    assert all(leaf.counts == tuple(counted[index]) for index, leaf in model.tree.leaves())
    assert treespec.loads(treespec.dumps(model)) == model


def test_the_first_of_two_equal_columns_wins():
    X, y = mixed_table(2, 300)
    model = treespec.fit(X.join(X.add_suffix(" again")), y, prune="none")
    assert set(model.tree.features) <= set(X)


def test_a_label_that_depends_only_on_missing_values():
    for cells in ([1.0, 2.0, 3.0], ["a", "b", "c"], np.arange(100.0).tolist()):
        frame = pd.DataFrame({"x": [*cells, *cells, *[None] * 6]})
        model = treespec.fit(frame, frame["x"].isna())
        assert list(map(str, model.tree.nodes[0].conditions)) == [
            "x is not missing",
            "x is missing",
        ]


def test_numbers_that_differ_only_in_their_last_bits_are_told_apart():
    rng = np.random.default_rng(0)
    steps = rng.permutation(400)
    x = np.concatenate([1 + steps * 2.0**-52, -1 - steps * 2.0**-52, [np.inf, -np.inf, 0.0, -0.0]])
    y = np.concatenate([steps // 7 % 2, steps // 5 % 2, [0, 1, 1, 1]])
    model = treespec.fit(x[:, None], y, prune="none")
    assert (model.predict(x[:, None]) == y).all()
    assert treespec.loads(treespec.dumps(model)) == model


def test_growth_stops_at_the_depth_that_a_spec_can_hold():
    x = np.arange(700.0)[:, None]
    model = treespec.fit(x, np.arange(700) % 2, prune="none")
    assert model.tree.depth == 500
    assert treespec.loads(treespec.dumps(model)) == model
