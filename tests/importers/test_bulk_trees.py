"""Trees that are read in bulk must be just those that are read node by node."""

import numpy as np
import pytest
from sklearn.ensemble import (
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

import treespec
from tests.support.paths import library
from treespec.importers import bulk_trees
from treespec.importers.builder import Builder
from treespec.importers.columns import Numbers
from treespec.importers.context import Inputs
from treespec.importers.source_trees import SourceTree, read_by_node
from treespec.model.arrays import Leaves
from treespec.model.columns import NUMBER

FEW = {"n_estimators": 4, "random_state": 0}
SOURCES = {
    "forest": lambda: RandomForestClassifier(**FEW),
    "best first": lambda: ExtraTreesRegressor(max_leaf_nodes=60, **FEW),
    "refuses missing": lambda: GradientBoostingClassifier(max_depth=5, **FEW),
    "pipeline": lambda: make_pipeline(SimpleImputer(), MinMaxScaler(), DecisionTreeClassifier()),
    "xgboost": lambda: library("xgboost").XGBRegressor(max_depth=7, n_jobs=1, **FEW),
    "lightgbm": lambda: library("lightgbm").LGBMClassifier(
        min_child_samples=2, n_jobs=1, verbose=-1, **FEW
    ),
    "histograms": lambda: HistGradientBoostingClassifier(max_iter=4, min_samples_leaf=2),
}
CASES = [("refuses missing", False)] + [
    pytest.param(name, has_missing, marks=() if has_missing else pytest.mark.slow)
    for name in SOURCES
    for has_missing in (False, True)
    if name != "refuses missing"
]


@pytest.fixture(autouse=True)
def small_models_are_treated_as_large(monkeypatch):
    monkeypatch.setattr(bulk_trees, "_NODES_WORTH_NUMBA", 0)
    monkeypatch.setattr(bulk_trees, "_FEWEST_LEAF_OBJECTS", 0)


@pytest.mark.parametrize(("name", "has_missing"), CASES)
def test_the_same_trees_either_way(name, has_missing, kernel_mode, monkeypatch, use_arrays):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 2))  # With so few columns, chains on one of them abound.
    target = (np.sin(4 * rows).sum(axis=1) + rng.normal(size=300) > 0).astype(int)
    rows[::11, 1] = 0.0  # LightGBM has its own rule for cuts at zero.
    if has_missing:
        rows[rng.random(rows.shape) < 0.15] = np.nan
    source, read, quick = SOURCES[name]().fit(rows, target), bulk_trees.read_in_bulk, []

    def recording(*arguments):
        quick.extend(trees := read(*arguments))
        return trees

    monkeypatch.setattr(bulk_trees, "read_in_bulk", recording)
    use_arrays(True)
    model = treespec.import_model(source, data=rows)
    use_arrays(False)
    assert quick and all(quick)
    slow = treespec.import_model(source, data=rows)
    assert slow == model and treespec.dumps(slow) == treespec.dumps(model)


def test_any_mixture_of_cuts_and_tests_for_missing_values(kernel_mode):
    """Chains with a cut at infinity at any point, and branches that nothing reaches."""
    rng, columns = np.random.default_rng(0), [Numbers("a"), Numbers("b", float32=True)]
    builder, n_quick = Builder(Inputs(["a", "b"], columns, by_name=True)), 0
    for _ in range(1500):
        n_splits = rng.integers(1, 6)
        left, right = np.full((2, 2 * n_splits + 1), -1)
        for child in range(1, len(left), 2):
            parent = rng.choice(np.flatnonzero(left[:child] < 0))
            left[parent], right[parent] = child, child + 1
        column = (rng.random(len(left)) < 0.25).astype(int)
        threshold = rng.choice([-np.inf, 1, 2, 3, 4, 5, np.inf, np.inf], len(left))
        goes_left = rng.random(len(left)) < 0.35
        leaves = Leaves.of_kind(NUMBER, np.flatnonzero(left < 0))
        source = SourceTree(left, right, column, threshold, goes_left, True, leaves)
        if tree := bulk_trees.read_in_bulk(builder, [source])[0]:
            assert tree == read_by_node(builder, source)
            n_quick += np.isinf(threshold[left >= 0]).any()
    assert n_quick > 100
