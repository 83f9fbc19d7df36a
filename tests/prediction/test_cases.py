import math

import numpy as np
import pytest

import treespec
from tests.support import reference
from tests.support.paths import ROOT
from tests.support.random_models import KINDS, deep_model, random_model
from treespec.model import Feature
from treespec.model.parsing import parse_condition
from treespec.model.traversal import leaf_regions
from treespec.prediction.cases import edge_rows, example_row, example_value

APPROVAL = ROOT / "examples" / "approval.yaml"


@pytest.mark.parametrize("seed", range(40))
def test_rows_reach_every_reachable_leaf_and_examples_lie_in_their_regions(seed):
    model = random_model(seed, KINDS[seed % len(KINDS)], depth=3, n_trees=2)
    rows = edge_rows(model)
    for tree in model.trees:
        reached = {reference.leaf_index(tree, row) for row in rows}
        assert reached == {leaf for _, leaf in leaf_regions(tree)}
        for region, leaf in leaf_regions(tree):
            assert reference.leaf_index(tree, example_row(region, model.features.values())) == leaf


def test_a_deep_cut_is_tried_with_its_neighbours():
    rows = edge_rows(treespec.load(APPROVAL))
    ages = {row["age"] for row in rows if (row["income"] or 0) > 42000}
    singles = {float(np.nextafter(np.float32(21), np.float32(side))) for side in (0, 99)}
    assert ages >= {None, 21, math.nextafter(21, 0), *singles}
    assert {row["housing"] for row in rows} == {None, "free", "own", "rent", "never seen"}


@pytest.mark.parametrize(
    ("text", "missing_range", "expected"),
    [
        ("x < 21", None, 20),
        ("x > 42000", None, 42001),
        ("2.45 < x <= 2.85", None, 2.7),
        ("x <= 0.6", (0, 0), 0.3),
        ("x <= 0 or missing", (0, 0), -1),
        ("x is missing", None, None),
    ],
)
def test_examples_are_short(text, missing_range, expected):
    feature = Feature("x", missing_range=missing_range)
    assert example_value(parse_condition(text, {"x": feature})) == expected


def test_rows_grow_with_the_nodes_and_limit_samples_them():
    model = deep_model(200)
    rows = edge_rows(model)
    assert 200 * 5 <= len(rows) <= 200 * 10
    sample = edge_rows(model, 50)
    assert len(sample) == 50 and sample == edge_rows(model, 50)
    assert max(row["x"] or 0 for row in sample) > 150


@pytest.mark.parametrize("kind", KINDS)
def test_expected_outputs_are_the_references(kind):
    model = random_model(3, kind, awkward=False, depth=3)
    table = treespec.cases(model, limit=80)
    for row in table.to_dict("records"):
        prediction, shares = reference.decide(model, row)
        if prediction is None:
            assert row["prediction"] is None or math.isnan(row["prediction"])
        else:
            assert row["prediction"] == pytest.approx(prediction)
            found = [row[f"proba_{label}"] for label in model.classes or ()]
            assert found == pytest.approx(shares or [])


def test_command_writes_rows_that_read_back_to_the_same_predictions(cli, tmp_path):
    path = tmp_path / "cases.csv"
    assert cli("cases", APPROVAL, "-o", path).code == 0
    expected = [line.split(",")[3] for line in path.read_text().splitlines()[1:]]
    assert treespec.load(APPROVAL).predict(path).tolist() == expected
    assert set(expected) == {"no", "yes"}
    assert cli("cases", APPROVAL, "--limit", 0).code == 2


def test_a_model_with_too_many_splits_gets_a_sample(monkeypatch, caplog):
    model = deep_model()
    assert len(treespec.cases(model)) > 1000 and not caplog.messages
    monkeypatch.setattr("treespec.prediction.cases.MOST_SPLIT_CELLS", 1000)
    monkeypatch.setattr("treespec.prediction.cases._SAMPLE_CELLS", 4000)
    assert len(treespec.cases(model)) == 200 and "450 splits" in caplog.text
    assert len(treespec.cases(model, limit=300)) == 300
