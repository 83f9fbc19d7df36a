"""Trees that come in as arrays must be just those that the general builder makes."""

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

import treespec
from tests.support.paths import library
from treespec.importers.binary_trees import BinaryTreeReader

FEW = {"n_estimators": 4, "random_state": 0}
SOURCES = {
    "forest": lambda: RandomForestClassifier(**FEW),
    "best first": lambda: ExtraTreesRegressor(max_leaf_nodes=60, **FEW),
    "refuses missing": lambda: GradientBoostingClassifier(max_depth=5, **FEW),
    "pipeline": lambda: make_pipeline(SimpleImputer(), MinMaxScaler(), DecisionTreeClassifier()),
    "xgboost": lambda: library("xgboost").XGBRegressor(max_depth=7, n_jobs=1, **FEW),
}


@pytest.mark.parametrize("name", SOURCES)
def test_the_same_trees_either_way(name, kernel_mode, monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 2))  # With so few columns, chains on one of them abound.
    target = (np.sin(4 * rows).sum(axis=1) + rng.normal(size=300) > 0).astype(int)
    if name in ("pipeline", "xgboost"):
        rows[::7, 0] = np.nan
    source, read, quick = SOURCES[name]().fit(rows, target), BinaryTreeReader.tree, []

    def recording(*arguments):
        quick.append(read(*arguments))
        return quick[-1]

    monkeypatch.setattr(BinaryTreeReader, "tree", recording)
    model = treespec.import_model(source, data=rows)
    monkeypatch.setattr(BinaryTreeReader, "tree", lambda *_: None)
    assert any(quick) and treespec.dumps(
        treespec.import_model(source, data=rows)
    ) == treespec.dumps(model)
