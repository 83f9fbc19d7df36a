import numpy as np
import pandas as pd
import pytest

from tests.support.random_models import KINDS, random_model, random_rows
from tests.support.reference import decide, leaf_index
from treespec.scoring import sweeping
from treespec.scoring.scorer import end_nodes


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
        regions = list(model.tree.regions())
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


def test_end_nodes_are_where_a_walk_stops():
    for seed in range(10):
        model = random_model(seed, "forest")
        rows = random_rows(model, seed, 50)
        expected = [[tree.path(row)[-1] for tree in model.trees] for row in rows]
        assert end_nodes(model, pd.DataFrame(rows)).tolist() == expected
