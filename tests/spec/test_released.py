"""Specs that earlier releases wrote keep opening, whole, and predict as they did then."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import treespec

SPECS = sorted((Path(__file__).parent / "released").glob("format-*/*.yaml"))
by_spec = pytest.mark.parametrize("path", SPECS, ids=lambda path: f"{path.parent.name}/{path.stem}")


@by_spec
def test_predictions_are_those_of_the_release(path):
    model = treespec.load(path)
    rows = path.with_suffix(".csv")
    cases = pd.read_csv(rows, dtype=str, keep_default_na=False)
    if model.classes is None:
        expected = [float(text or "nan") for text in cases["prediction"]]
        np.testing.assert_allclose(model.predict(rows), expected, rtol=1e-14)
        return
    labels = ["" if label is None else str(label) for label in model.predict(rows)]
    assert labels == cases["prediction"].tolist()
    expected = cases.filter(like="proba_").map(lambda text: float(text or "nan"))
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=1e-14)


@by_spec
def test_nothing_is_lost_and_a_single_tree_keeps_its_bytes(path):
    saved = path.with_suffix(".saved") if path.name.startswith("hand-") else path
    then, now = saved.read_text("utf-8"), treespec.dumps(treespec.load(path))
    before, after = yaml.safe_load(then), yaml.safe_load(now)
    if "combine" in before:
        before["combine"]["trees"] = len(before["trees"])
        assert after == before | {"treespec": 2}
    else:
        assert now == then
