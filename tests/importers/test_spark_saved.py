"""Folders that Spark saved, against its own predictions. fixtures/make_spark.py makes them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import treespec
from tests.importers.comparing import reloaded
from tests.support.fuzzing import fuzz
from tests.support.source_models import NUMBERS

SAVED = Path(__file__).with_name("fixtures") / "spark"
N_TRAINING_ROWS = 200
TARGETS_AND_CLASSES = {
    "tree": ("y", {"10", "20", "30"}),
    "forest": ("y", {"no", "yes"}),
    "boosted": ("label", {"n", "y"}),
    "strict": ("label", set()),
    "weighted": ("label", set()),
    "tuned": ("label", set()),
}


def recorded(name):
    # Python's float keeps the last digit, which the rows beside a threshold need.
    exact = dict.fromkeys(NUMBERS, lambda cell: float(cell or "nan"))
    table = pd.read_csv(SAVED / f"{name}.csv", converters=exact)
    outputs = table.filter(regex=r"^out\d")
    return table.drop(columns=outputs.columns), outputs.to_numpy()


@pytest.fixture
def folder(tmp_path):
    """A copy of the boosted pipeline: an indexer, an assembler, the trees and a decoder."""
    return shutil.copytree(SAVED / "boosted", tmp_path / "model")


def metadata_path(folder, stage):
    return next(folder.glob(f"stages/{stage}_*/metadata/part-*"))


@pytest.mark.parametrize("name", TARGETS_AND_CLASSES)
def test_a_pipeline_predicts_as_spark_did(name):
    model, (rows, outputs) = reloaded(SAVED / name), recorded(name)
    assert (model.target, set(model.classes or ())) == TARGETS_AND_CLASSES[name]
    assert model.features["housing"].values == ("free", "own", "rent")
    found = model.predict_proba(rows) if model.classes else model.predict(rows)[:, None]
    np.testing.assert_allclose(found, outputs, 1e-9, 1e-12)
    if model.classes:
        assert model.predict(rows).tolist() == [model.classes[i] for i in outputs.argmax(axis=1)]


def test_the_command_takes_a_folder(cli):
    assert cli("import", SAVED / "forest").out == treespec.dumps(reloaded(SAVED / "forest"))


def test_a_row_that_a_stage_rejects_gets_no_prediction():
    model = reloaded(SAVED / "strict")
    assert model.predict(dict.fromkeys(model.features)) is None


def test_a_tree_without_its_pipeline_takes_its_columns_by_position():
    model = reloaded(next(SAVED.glob("strict/stages/2_*")))
    assert list(model.features) == ["x0", "x1", "x2", "x3", "x4"]
    assert sum(leaf.rows for _, leaf in model.tree.leaves()) == N_TRAINING_ROWS


def test_leaves_keep_their_training_weight():
    for tree in reloaded(SAVED / "weighted").trees:
        assert sum(leaf.weight for _, leaf in tree.leaves()) == N_TRAINING_ROWS / 4


@pytest.mark.parametrize(
    ("stage", "change", "message"),
    [
        (0, {"class": "org.apache.spark.ml.feature.Binarizer"}, "pipeline stage Binarizer"),
        (3, {"class": "org.apache.spark.ml.feature.Binarizer"}, "Binarizer after the trees"),
        (2, {"class": "org.apache.spark.ml.LinearSVCModel"}, "pipeline that has trees"),
        (2, {"paramMap": {"thresholds": [0.2, 0.8]}}, "Spark's thresholds"),
        (2, {"numFeatures": 9}, "inputs are vectors"),
        (2, {"numTrees": 3}, "should have 3 trees"),
        (3, {"paramMap": {"inputCol": "prediction", "labels": ["a", "a"]}}, "two classes one"),
    ],
)
def test_refusals(folder, stage, change, message):
    path = metadata_path(folder, stage)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(treespec.TreespecError, match=message):
        treespec.import_model(folder)


def test_another_folder_is_named(tmp_path):
    with pytest.raises(treespec.TreespecError, match="this is a folder"):
        treespec.import_model(tmp_path)


def test_a_part_that_is_lost_or_cut_short_is_named(folder):
    for path in sorted(folder.rglob("part-*")):
        content = path.read_bytes()
        for length in (len(content) - 2, len(content) // 2, 0, None):
            path.unlink() if length is None else path.write_bytes(content[:length])
            with pytest.raises(treespec.TreespecError, match=r"lost|not whole"):
                treespec.import_model(folder)
        path.write_bytes(content)


def test_a_changed_byte_of_the_trees_is_never_another_model(folder):
    whole, path = treespec.import_model(folder), next(folder.glob("stages/2_*/data/part-*"))
    content, n_refused = path.read_bytes(), 0
    for at in range(0, len(content), 97):
        path.write_bytes(content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
        try:
            assert treespec.import_model(folder) == whole
        except treespec.TreespecError:
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_that_an_editor_saved_again(folder, encoding):
    for path in folder.rglob("metadata/part-*"):
        text = json.dumps(json.loads(path.read_text()), indent=2, sort_keys=True)
        path.write_text(text, encoding, newline="\r\n")
    assert treespec.import_model(folder) == treespec.import_model(SAVED / "boosted")


@pytest.mark.parametrize("stage", range(4))
def test_damaged_metadata_raises_only_treespec_errors(folder, stage):
    path = metadata_path(folder, stage)

    def read(text):
        path.write_text(text, "utf-8")
        return treespec.import_model(folder)

    fuzz(read, [path.read_text()], range(40))
