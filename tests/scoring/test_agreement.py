import numpy as np
import pandas as pd
import pytest

from tests.support.random_models import KINDS, random_model, random_rows
from tests.support.reference import decide, leaf_index


@pytest.mark.parametrize("kind", KINDS)
def test_the_scorer_agrees_with_a_plain_walk(kind):
    for seed in range(15):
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
