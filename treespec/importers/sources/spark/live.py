"""A model in a running Spark session: its stages, fetched from the JVM, and its predictions."""

import json
from typing import Any

from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor
from treespec.importers.source import is_a, library
from treespec.importers.sources.spark.stages import (
    ASSEMBLER,
    DECODER,
    ENCODER,
    INDEXER,
    SEARCHES,
    TREE_MODELS,
    SparkLeaf,
    SparkSplit,
    Stage,
)
from treespec.model import Model


def read_stages(source: Any) -> list[Stage]:
    """The stages in the order in which a row meets them."""
    check_fitted(source, not is_a(source, "pyspark", "Estimator"))
    stages, pending = [], [source]
    while pending:
        stage = pending.pop()
        refuse_overrides(stage)
        if is_a(stage, "pyspark", *SEARCHES):
            pending.append(stage.bestModel)
        elif is_a(stage, "pyspark", "PipelineModel"):
            pending += reversed(stage.stages)
        else:
            stages.append(_stage(stage))
    return stages


def _stage(stage: Any) -> Stage:
    known = (INDEXER, ENCODER, ASSEMBLER, DECODER, *TREE_MODELS)
    kind = next((name for name in known if is_a(stage, "pyspark", name)), type(stage).__name__)
    params = {param.name: value for param, value in stage.extractParamMap().items()}
    if kind == INDEXER:
        return Stage(kind, params, labels=stage.labelsArray)
    if kind == ENCODER:
        return Stage(kind, params, category_sizes=stage.categorySizes)
    if kind not in TREE_MODELS:
        return Stage(kind, params)
    return Stage(
        kind,
        params,
        trees=[_nodes(member) for member in getattr(stage, "trees", [stage])],
        tree_weights=getattr(stage, "treeWeights", [1.0]),
        n_features=stage.numFeatures,
        n_classes=getattr(stage, "numClasses", None),
    )


def _nodes(tree: Any) -> dict[int, SparkSplit | SparkLeaf]:
    if not hasattr(tree._java_obj, "rootNode"):
        raise unsupported("a model behind Spark Connect", "Save it, and import its folder.")
    as_text = _session()._jvm.java.util.Arrays.toString

    def numbers(java_array: Any) -> list[float]:
        # Fetching an array's text takes one call to the JVM, and its items one call each.
        return list(json.loads(as_text(java_array)))

    nodes: dict[int, SparkSplit | SparkLeaf] = {}
    found = [tree._java_obj.rootNode()]
    for node_id, node in enumerate(found):
        if node.numDescendants() == 0:
            impurity = node.impurityStats()
            statistics = numbers(impurity.stats())
            nodes[node_id] = SparkLeaf(node.prediction(), statistics, impurity.rawCount())
            continue
        split, children = node.split(), (len(found), len(found) + 1)
        found += [node.leftChild(), node.rightChild()]
        if split.getClass().getSimpleName() == "ContinuousSplit":
            nodes[node_id] = SparkSplit(split.featureIndex(), children, split.threshold())
        else:
            codes = frozenset(map(int, numbers(split.leftCategories())))
            nodes[node_id] = SparkSplit(
                split.featureIndex(), children, left_codes=codes, n_categories=split.numCategories()
            )
    return nodes


def predictor(
    source: Any, model: Model, trees: Stage, decoder: Stage | None, by_name: bool
) -> Predictor:
    """``source`` takes named columns if ``by_name``, and otherwise one column of vectors."""

    def predict(rows: Any) -> tuple[Any, Any]:
        if by_name:
            table = _table(rows, model)
        else:
            vectors = [(vector,) for vector in map(_pyspark("ml.linalg").DenseVector, rows)]
            table = _session().createDataFrame(vectors, [trees.params["featuresCol"]])
        table = source.transform(table)
        answer = trees.params["predictionCol"] if decoder is None else decoder.params["outputCol"]
        if model.classes is None:
            return [row[0] for row in table.select(answer).collect()], None
        found = table.select(answer, trees.params["probabilityCol"]).collect()
        labels = [model.classes[int(row[0])] if decoder is None else row[0] for row in found]
        return labels, [row[1].toArray() for row in found]

    return predict


def _pyspark(module: str) -> Any:
    return library(f"pyspark.{module}", "importing from Spark")


def _session() -> Any:
    return _pyspark("sql").SparkSession.active()


def _table(rows: Any, model: Model) -> Any:
    """A pandas frame as a Spark one. Its types count: an indexer spells 1 and 1.0 differently."""
    types = _pyspark("sql.types")
    by_kind = {"f": types.DoubleType, "i": types.LongType, "b": types.BooleanType}
    schema = types.StructType()
    for name in rows:
        is_text = model.features[name].kind == "text"
        other = types.StringType if is_text else types.DoubleType
        schema.add(name, by_kind.get(rows[name].dtype.kind, other)())
    cells = rows.astype(object).where(rows.notna(), None).to_numpy().tolist()
    return _session().createDataFrame(cells, schema)
