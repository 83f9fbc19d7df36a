"""Models written by other programs, against the outputs recorded beside them."""

import numpy as np
import pandas as pd
import pytest

from tests.importers.comparing import reloaded
from tests.support.paths import library, public
from treespec.prediction.cases import edge_rows, frame_of

pytestmark = pytest.mark.slow  # The stored and generated models cover the same ground.
IRIS = ["Sepal.Length", "Sepal.Width", "Petal.Length", "Petal.Width"]


@pytest.mark.parametrize(
    "name",
    [
        "lightgbm/jpmml-ClassificationAuditNA/model.txt",
        "lightgbm/jpmml-ClassificationIrisNA/model.txt",
        "pmml/knime-DecisionTreeAudit/model.pmml",
        "pmml/r-randomforest-RandomForestIris/model.pmml",
        "pmml/rpart-DecisionTreeAudit/model.pmml",
        "pmml/rpart-DecisionTreeAuto/model.pmml",
        "pmml/sklearn-DecisionTreeAudit/model.pmml",
        "pmml/sklearn-GradientBoostingAuto/model.pmml",
        "xgboost/v1.3.2-MultinomialClassificationIrisNA/model.json",
        "xgboost/v3.4.1-BinomialClassificationAuditNA/model.json",
        "xgboost/v3.4.1-BinomialClassificationAuditNA/model.ubj",
        "xgboost/v3.4.1-MultinomialClassificationIrisNA/model.json",
    ],
)
def test_expected_file(name):
    path = public(f"models/{name}")
    model = reloaded(path, feature_names=IRIS if "v1.3.2" in name else None)
    rows, expected = path.with_name("input.csv"), pd.read_csv(path.with_name("expected.csv"))
    tolerance = 1e-5 if "xgboost" in name else 1e-9
    decided = expected[model.target or "_target"]
    if model.classes is None:
        np.testing.assert_allclose(model.predict(rows), decided, tolerance)
        return
    assert list(map(str, model.predict(rows))) == list(map(str, decided))
    shares = expected.filter(regex=r"^([pP]robability|P \()")
    np.testing.assert_allclose(model.predict_proba(rows), shares, tolerance, 1e-12)


def test_xgboost_old_binary_format_is_named(cli):
    done = cli("import", public("faults/xgboost-old-binary.model"))
    assert done.code == 2 and "old binary format" in done.err and "save_model" in done.err


def test_lightgbm_2_with_category_codes():
    folder = public("models/lightgbm/treelite-toy-categorical")
    rows = []
    for line in (folder / "input.libsvm").read_text().splitlines():
        cells = dict(entry.split(":") for entry in line.split()[1:])
        rows.append([float(cells.get(column, 0)) for column in "01"])
    found = reloaded(folder / "model.txt").predict(np.array(rows))
    np.testing.assert_allclose(found, np.loadtxt(folder / "expected.txt"), 1e-9)


def test_airline_model_against_lightgbm_itself():
    path = public("models/lightgbm/lleaves-airline/model.txt")
    model = reloaded(path)
    rows = frame_of(model, edge_rows(model, 2000)).astype(float)
    theirs = library("lightgbm").Booster(model_file=path).predict(rows.to_numpy(), num_threads=1)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], theirs, 1e-9)
