"""Leaves whose probabilities or number are not those of their training rows."""

import pytest

import treespec
from treespec.errors import SpecError

CLASSES = """\
treespec: 2
classes: [bad, good]
features:
  x: {type: number}
tree:
  x <= 1 or missing: {predict: good, counts: [30, 70], proba: [0.1, 0.9], note: Capped.}
  x > 1:
    x <= 2 or missing: {predict: good, counts: [4, 6], proba: [0.1, 0.9]}
    x > 2: {predict: bad, counts: [9, 1]}
"""
NUMBERS = """\
treespec: 2
features:
  x: {type: number}
tree:
  x <= 1 or missing: {predict: 5, rows: 3, mean: 8, note: Capped.}
  x > 1:
    x <= 2 or missing: {predict: 5, rows: 1}
    x > 2: {predict: 2, rows: 4}
"""


@pytest.mark.parametrize("text", [CLASSES, NUMBERS])
def test_they_survive_text_and_graph(text):
    model = treespec.loads(text)
    assert treespec.dumps(model) == text
    assert treespec.dumps(model.tree.graph) == text


def test_proba_predicts_and_counts_describe():
    model = treespec.loads(CLASSES)
    assert list(model.predict_proba({"x": 0})) == [0.1, 0.9]
    assert sorted(treespec.segments(model, positive="bad").to_frame()["rate"]) == [0.3, 0.4, 0.9]
    merged = treespec.simplify(model).tree.leaf(1)
    assert (merged.counts, merged.proba) == ((34, 76), (0.1, 0.9))


def test_pmml_has_the_counts_and_gives_the_probabilities(tmp_path):
    text = treespec.export(treespec.loads(CLASSES), "pmml")
    assert 'recordCount="30" probability="0.1"' in text
    (tmp_path / "tree.pmml").write_text(text)
    assert list(treespec.import_model(tmp_path / "tree.pmml").predict_proba({"x": 0})) == [0.1, 0.9]


def test_predict_predicts_and_mean_describes():
    model = treespec.loads(NUMBERS)
    assert model.predict({"x": 0}) == 5
    assert sorted(treespec.segments(model).to_frame()["mean"]) == [2, 5, 8]
    merged = treespec.simplify(model).tree.leaf(1)
    assert (merged.predict, merged.rows, merged.mean) == (5, 4, 7.25)


def test_an_ensemble_has_none():
    text = (
        "treespec: 2\nfeatures: {}\ncombine: {method: mean, trees: 1}\n"
        "trees:\n  - tree: {predict: 1, mean: 2}\n"
    )
    with pytest.raises(SpecError, match="single tree"):
        treespec.loads(text)
