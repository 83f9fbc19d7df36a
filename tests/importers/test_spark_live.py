"""Models in a running Spark session. test_spark_saved.py has the quick tests of the same models."""

from functools import cache

import numpy as np
import pytest

import treespec
from tests.importers.comparing import reloaded
from tests.support.paths import library
from tests.support.source_models import NUMBERS

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore"),
]


@pytest.fixture
def making():
    """The fixtures' script, which imports pyspark."""
    return library("tests.importers.fixtures.make_spark")


@cache
def fitted(name):
    return library("tests.importers.fixtures.make_spark").fit(name)


def changed(source, *, before=(), after=(), without_last=False):
    stages = source.stages[:-1] if without_last else source.stages
    return library("pyspark.ml").PipelineModel([*before, *stages, *after])


@pytest.mark.parametrize("name", ["tree", "forest", "boosted", "strict", "weighted", "tuned"])
def test_a_pipeline_predicts_as_spark_does_and_imports_as_its_folder_does(name, making, tmp_path):
    source = fitted(name)
    model, rows = reloaded(source), making.trial_rows(name, source)
    found = model.predict_proba(rows) if model.classes else model.predict(rows)[:, None]
    np.testing.assert_allclose(found, making.outputs(source, rows), 1e-9, 1e-12)
    source.save(str(tmp_path / name))
    assert reloaded(tmp_path / name) == model


def test_a_tree_without_its_pipeline_takes_vectors(making):
    source = fitted("strict")
    theirs = source.transform(making.table(making.ROWS.ffill().bfill())).collect()
    vectors = np.array([row.features.toArray() for row in theirs])
    assert reloaded(source.stages[-1]).predict(vectors).tolist() == [r.prediction for r in theirs]


def test_index_to_string_names_the_classes(making):
    source, rows = fitted("boosted"), making.ROWS
    theirs = [row.name for row in source.transform(making.table(rows)).collect()]
    assert reloaded(source, data=rows.assign(label=0)).predict(rows).tolist() == theirs


def test_rows_of_whole_numbers_and_weighted_leaves(making):
    ml, rows = library("pyspark.ml"), making.ROWS[NUMBERS].round().astype(int)
    training = making.table(rows, label=making.TARGETS["regression"], weight=0.25)
    assembler = ml.feature.VectorAssembler(inputCols=NUMBERS, outputCol="features")
    regressor = ml.regression.DecisionTreeRegressor(maxDepth=2, weightCol="weight")
    model = reloaded(ml.Pipeline(stages=[assembler, regressor]).fit(training), data=rows)
    assert sum(leaf.weight for _, leaf in model.tree.leaves()) == len(rows) / 4


def test_refusals():
    ml, source = library("pyspark.ml"), fitted("boosted")
    binarizer = ml.feature.Binarizer(inputCol="prediction")
    for refused, message in [
        (changed(source, before=[binarizer]), "the pipeline stage Binarizer"),
        (changed(source, after=[binarizer], without_last=True), "Binarizer after the trees"),
        (ml.regression.GBTRegressor(), "not fitted"),
    ]:
        with pytest.raises(treespec.TreespecError, match=message):
            treespec.import_model(refused)
