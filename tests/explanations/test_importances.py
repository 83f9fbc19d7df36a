import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import treespec
from tests.review.material import spec
from tests.support.random_tables import mixed_table


@pytest.mark.parametrize(
    ("forest", "n_classes"), [(RandomForestClassifier, 3), (RandomForestRegressor, 0)]
)
def test_a_forest_has_scikit_learns_importances(forest, n_classes):
    X, y = mixed_table(0, 800, n_classes, gaps=False)
    X = X[["real", "tied", "few"]]
    fitted = forest(30, random_state=0).fit(X, y)
    ours = treespec.importances(treespec.import_model(fitted))
    assert ours[list(X)].to_numpy() == pytest.approx(fitted.feature_importances_)
    assert ours.is_monotonic_decreasing


def test_entropy_is_that_of_the_rows():
    X, y = mixed_table(1, 300, 3)
    model = treespec.fit(X, y, algorithm="id3", bins=3, max_depth=3)
    gains = treespec.explain_fit(model, X, y).query("chosen")
    removed = (gains["gain"] * gains["rows"]).groupby(gains["feature"]).sum()
    ours = treespec.importances(model)[removed.index]
    assert ours.to_numpy() == pytest.approx((removed / removed.sum()).to_numpy())


def test_leaves_with_no_prediction_or_no_split_count_for_nothing():
    lone = spec("{predict: a, counts: [3, 1, 0]}")
    assert np.array_equal(treespec.importances(lone), [0, 0])
    model = treespec.loads(
        "treespec: 2\nfeatures: {x: {type: number}, y: {type: number}}\n"
        "tree: {x <= 1: {predict: null, rows: 9}, "
        "else: {y <= 1: {predict: 1, rows: 2}, else: {predict: 5, rows: 2}}}\n"
    )
    assert treespec.importances(model).to_dict() == {"y": 1, "x": 0}


def test_leaves_without_counts_are_refused():
    with pytest.raises(treespec.TreespecError, match="counts-only"):
        treespec.importances(spec("{x <= 1: a, else: b}"))
