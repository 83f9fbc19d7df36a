from functools import partial

import numpy as np
import pytest

import treespec
from tests.support.paths import library
from tests.support.random_tables import mixed_table


def name_of(check):
    while isinstance(check, partial):
        check = check.func
    return check.__name__


def applicable_checks():
    """All but those of the array API, which the estimators do not claim to support."""
    checks_of = library("sklearn.utils.estimator_checks").estimator_checks_generator
    return [
        pytest.param(estimator, check, id=f"{type(estimator).__name__}-{name_of(check)}")
        for own in (treespec.TreeClassifier(), treespec.TreeRegressor())
        for estimator, check in checks_of(own)
        if "array_api" not in name_of(check)
    ]


@pytest.mark.parametrize(("estimator", "check"), applicable_checks())
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [3, 0])
def test_raw_frames_in_a_pipeline_and_a_search(n_classes):
    X, y = mixed_table(0, 300, n_classes)
    estimator = (treespec.TreeClassifier if n_classes else treespec.TreeRegressor)(prune="none")
    search = library("sklearn.model_selection").GridSearchCV(
        library("sklearn.pipeline").Pipeline([("tree", estimator)]), {"tree__max_depth": [0, 3]}
    )
    best = search.fit(X, y).best_estimator_["tree"]
    assert best.model_ == treespec.fit(X, y, max_depth=3, prune="none")
    assert np.array_equal(search.predict(X), best.model_.predict(X))
    assert best.feature_importances_.sum() == pytest.approx(1)
