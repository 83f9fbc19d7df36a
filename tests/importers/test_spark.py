import numpy as np
import pytest

import treespec
from tests.importers.comparing import reloaded
from tests.support.paths import library
from tests.support.source_models import CATEGORIES, NUMBERS, applicants
from tests.support.spark import spark_session

ml = library("pyspark.ml")
pytestmark = [pytest.mark.xdist_group("spark"), pytest.mark.filterwarnings("ignore")]

ROWS, TARGETS = applicants(200)
ROWS = ROWS.fillna(dict.fromkeys(NUMBERS, 1.0))
INDEXES = [f"{name} index" for name in CATEGORIES]


def table(rows, **more):
    rows = rows.assign(**more)
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    return spark_session().createDataFrame(cells, list(rows)).coalesce(1).cache()


def preparation(invalid="keep", one_hot=False):
    spark_session()
    stages = [
        ml.feature.StringIndexer(inputCols=CATEGORIES, outputCols=INDEXES, handleInvalid=invalid)
    ]
    if one_hot:
        stages.append(ml.feature.OneHotEncoder(inputCols=INDEXES, outputCols=["hot 1", "hot 2"]))
    words = stages[-1].getOutputCols()
    assembler = ml.feature.VectorAssembler(outputCol="features", handleInvalid=invalid)
    return [*stages, assembler.setInputCols([*NUMBERS, *words])]


@pytest.mark.parametrize(
    ("name", "task", "settings", "one_hot"),
    [
        ("DecisionTreeClassifier", "multiclass", {}, False),
        ("RandomForestClassifier", "binary", {"numTrees": 3}, True),
        ("GBTClassifier", "binary", {"maxIter": 2}, False),
        ("RandomForestRegressor", "regression", {"numTrees": 2}, False),
        ("GBTRegressor", "regression", {"maxIter": 2}, False),
    ],
)
def test_pipelines(name, task, settings, one_hot):
    stages = preparation(one_hot=one_hot)
    if task == "regression":
        stages.append(getattr(ml.regression, name)(labelCol="y", maxDepth=4, **settings))
    else:
        stages.append(ml.feature.StringIndexer(inputCol="y", outputCol="label"))
        stages.append(getattr(ml.classification, name)(maxDepth=4, **settings))
    source = ml.Pipeline(stages=stages).fit(table(ROWS, y=TARGETS[task]))
    model = reloaded(source)
    assert model.target == "y" and model.features["housing"].values == ("free", "own", "rent")
    rows = applicants(200, seed=1)[0].replace({"job": {"a": "new"}})
    theirs = source.transform(table(rows)).collect()
    if task == "regression":
        np.testing.assert_allclose(model.predict(rows), [row.prediction for row in theirs], 1e-9)
        return
    labels = source.stages[-2].labels
    assert model.predict(rows).tolist() == [labels[int(row.prediction)] for row in theirs]
    shares = [row.probability.toArray() for row in theirs]
    np.testing.assert_allclose(model.predict_proba(rows), shares, 1e-9, 1e-12)


def test_a_strict_pipeline_and_its_bare_tree():
    rows = table(ROWS.ffill().bfill(), label=TARGETS["regression"])
    source = ml.Pipeline(stages=[*preparation("error"), ml.regression.DecisionTreeRegressor()]).fit(
        rows
    )
    assert reloaded(source).predict(dict.fromkeys(ROWS)) is None
    model = reloaded(source.stages[-1])
    assert sum(leaf.rows for _, leaf in model.tree.leaves()) == len(ROWS)
    theirs = source.transform(rows).collect()
    vectors = np.array([row.features.toArray() for row in theirs])
    assert model.predict(vectors).tolist() == [row.prediction for row in theirs]

    source.stages.insert(0, ml.feature.Binarizer())
    with pytest.raises(treespec.TreespecError, match="the pipeline stage Binarizer"):
        treespec.import_model(source)
    with pytest.raises(treespec.TreespecError, match="not fitted"):
        treespec.import_model(ml.regression.GBTRegressor())


def test_index_to_string_names_the_classes():
    rows = table(ROWS, label=(TARGETS["binary"] == "yes") * 1.0)
    decoder = ml.feature.IndexToString(inputCol="prediction", outputCol="name", labels=["n", "y"])
    stages = [*preparation(), ml.classification.DecisionTreeClassifier(maxDepth=2), decoder]
    source = ml.Pipeline(stages=stages).fit(rows)
    model = reloaded(source, data=ROWS.assign(label=0))
    assert model.predict(ROWS).tolist() == [row.name for row in source.transform(rows).collect()]

    source.stages[-1] = ml.feature.Binarizer(inputCol="prediction")
    with pytest.raises(treespec.TreespecError, match="Binarizer after the trees"):
        treespec.import_model(source)


def test_leaves_keep_their_training_weight():
    rows = ROWS[NUMBERS].round().astype(int)
    training = table(rows, label=TARGETS["regression"], weight=0.25)
    assembler = ml.feature.VectorAssembler(inputCols=NUMBERS, outputCol="features")
    regressor = ml.regression.DecisionTreeRegressor(maxDepth=2, weightCol="weight")
    model = reloaded(ml.Pipeline(stages=[assembler, regressor]).fit(training), data=rows)
    assert sum(leaf.weight for _, leaf in model.tree.leaves()) == len(rows) / 4
