"""Spark MLlib's trees, forests and GBTs, alone or at the end of a fitted pipeline."""

import json
from collections.abc import Sequence
from typing import Any

from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import REFUSED, Column, Numbers
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.overrides import refuse_overrides
from treespec.importers.predictors import Predictor
from treespec.importers.source import Imported, is_a, library
from treespec.model import (
    ClassLeaf,
    Combine,
    Condition,
    Leaf,
    Model,
    ScoreLeaf,
    Tree,
    Value,
    ValueLeaf,
)

_TREE_MODELS = ("_DecisionTreeModel", "_TreeEnsembleModel")
_SEARCHES = ("CrossValidatorModel", "TrainValidationSplitModel")


def recognises(source: object) -> bool:
    return is_a(source, "pyspark", "PipelineModel", "Estimator", *_SEARCHES, *_TREE_MODELS)


def read(source: Any, context: Context) -> Imported:
    check_fitted(source, not is_a(source, "pyspark", "Estimator"))
    stages, predictor, later_stages = _stages(source)
    is_classifier = hasattr(predictor, "numClasses")
    if is_classifier and predictor.isSet("thresholds"):
        raise unsupported("Spark's thresholds", "Clear that parameter.")
    made, labels = _folded(stages)
    members = getattr(predictor, "trees", [predictor])
    raw_trees = [_nodes(member, is_classifier) for member in members]
    inputs = _inputs(made.get(predictor.getFeaturesCol()), predictor.numFeatures, raw_trees)
    target, names = labels.get(predictor.getLabelCol(), (predictor.getLabelCol(), None))
    decoder = _decoder(later_stages, predictor)
    if decoder is not None and decoder.isSet("labels"):
        classes = _decoded_classes(decoder.getLabels(), predictor.numClasses)
    else:
        classes = _classes(names, predictor.numClasses) if is_classifier else None
    combine = None if members[0] is predictor else Combine("mean")
    if is_a(predictor, "pyspark", "GBTClassificationModel", "GBTRegressionModel"):
        combine = Combine("sum", link="sigmoid", scale=2) if is_classifier else Combine("sum")
    weights = predictor.treeWeights if combine and combine.method == "sum" else None
    builder = Builder(inputs)
    trees = [
        _tree(nodes, builder, classes, weights and weights[position])
        for position, nodes in enumerate(raw_trees)
    ]
    model = Model(trees, builder.features, classes, target, combine)
    return Imported(model, inputs, _predictor(source, predictor, decoder, model, inputs))


def _classes(names: list[str] | None, count: int) -> list[Value]:
    if names is None:
        return list(range(count))
    # An indexer that keeps invalid labels adds a class for them, under this name.
    return [*names, *["__unknown"] * (count - len(names))]


def _decoded_classes(labels: list[str], count: int) -> list[Value] | None:
    if len(set(labels[:count])) < min(count, len(labels)):
        raise unsupported("an IndexToString that gives two classes one label", "Name each apart.")
    return _classes(labels[:count], count)


def _decoder(later_stages: Sequence[Any], predictor: Any) -> Any:
    """The IndexToString that names the predicted class, if there is one."""
    decoder = None
    for stage in later_stages:
        decodes = is_a(stage, "pyspark", "IndexToString")
        if decodes and stage.getInputCol() != predictor.getPredictionCol():
            continue
        if not decodes or not hasattr(predictor, "numClasses"):
            raise unsupported(
                f"the pipeline stage {type(stage).__name__} after the trees",
                "Import a PipelineModel of the stages up to the trees.",
            )
        decoder = stage
    return decoder


def _stages(source: Any) -> tuple[list[Any], Any, list[Any]]:
    """The stages before the first model of trees, that model, and the stages after it."""
    stages: list[Any] = []
    pending = [source]
    while pending:
        stage = pending.pop()
        refuse_overrides(stage)
        if is_a(stage, "pyspark", *_SEARCHES):
            pending.append(stage.bestModel)
        elif is_a(stage, "pyspark", "PipelineModel"):
            pending += stage.stages[::-1]
        else:
            stages.append(stage)
    for position, stage in enumerate(stages):
        if is_a(stage, "pyspark", *_TREE_MODELS):
            return stages[:position], stage, stages[position + 1 :]
    last = stages[-1] if stages else source
    raise unsupported(f"Spark's {type(last).__name__}", "End the pipeline with trees.")


def _folded(stages: Sequence[Any]) -> tuple[dict[str, list[Column]], dict[str, tuple[str, Any]]]:
    """The columns behind each name that the stages add; each indexer's input and labels."""
    made: dict[str, list[Column]] = {}
    labels = {}

    def columns_of(name: str) -> list[Column]:
        return made.get(name, [Numbers(name)])

    for stage in stages:
        if not is_a(
            stage, "pyspark", "StringIndexerModel", "OneHotEncoderModel", "VectorAssembler"
        ):
            raise unsupported(
                f"the pipeline stage {type(stage).__name__}",
                "It folds StringIndexer, OneHotEncoder and VectorAssembler. Import the last stage "
                "by itself, and give it rows that are already transformed.",
            )
        keeps = stage.getHandleInvalid() == "keep"
        if is_a(stage, "pyspark", "VectorAssembler"):
            columns = [column for name in stage.getInputCols() for column in columns_of(name)]
            made[stage.getOutputCol()] = [
                c if keeps else c.with_missing_as(REFUSED) for c in columns
            ]
            continue
        is_single = stage.isSet("inputCol")
        names = [stage.getInputCol()] if is_single else stage.getInputCols()
        outputs = [stage.getOutputCol()] if is_single else stage.getOutputCols()
        for position, (name, output) in enumerate(zip(names, outputs, strict=True)):
            (column,) = columns_of(name)
            if is_a(stage, "pyspark", "StringIndexerModel"):
                labels[output] = name, list(stage.labelsArray[position])
                made[output] = [_indexed(column, labels[output][1], keeps)]
            else:
                count = stage.categorySizes[position]
                coded = column.encoded(
                    {c: c for c in range(count)}, REFUSED, count if keeps else REFUSED
                )
                made[output] = [
                    coded.one_hot(c) for c in range(count + keeps - stage.getDropLast())
                ]
    return made, labels


def _indexed(column: Column, labels: list[str], keeps_invalid: bool) -> Column:
    invalid = len(labels) if keeps_invalid else REFUSED
    codes = {label: code for code, label in enumerate(labels)}
    return column.encoded(dict(sorted(codes.items())), invalid, invalid)


def _inputs(columns: list[Column] | None, count: int, raw_trees: Sequence[Any]) -> Inputs:
    by_name = columns is not None
    columns = list(columns or (Numbers(f"x{position}") for position in range(count)))
    if len(columns) != count:
        raise unsupported("a VectorAssembler whose inputs are vectors", "Assemble plain columns.")
    sizes = {n["column"]: n["size"] for nodes in raw_trees for n in nodes if "size" in n}
    for index, size in sizes.items():
        columns[index] = columns[index].coded(range(size))
    return Inputs(list(dict.fromkeys(column.name for column in columns)), columns, by_name)


def _nodes(member: Any, has_counts: bool) -> list[dict[str, Any]]:
    """A tree's nodes, fetched from the JVM. Each ``children`` holds indexes into the list."""
    if not hasattr(member._java_obj, "rootNode"):
        raise unsupported("a model behind Spark Connect", "Load it in a classic session.")
    arrays = _session()._jvm.java.util.Arrays
    found, nodes = [member._java_obj.rootNode()], []
    for node in found:
        if node.numDescendants() == 0:
            stats = node.impurityStats()
            counts = json.loads(arrays.toString(stats.stats())) if has_counts else None
            rows, total = stats.rawCount(), stats.count()
            leaf = {"value": node.prediction(), "rows": rows, "counts": counts}
            nodes.append({**leaf, "weight": None if total == rows else total})
            continue
        split = node.split()
        nodes.append({"column": split.featureIndex(), "children": (len(found), len(found) + 1)})
        found += [node.leftChild(), node.rightChild()]
        if split.getClass().getSimpleName() == "ContinuousSplit":
            nodes[-1]["threshold"] = split.threshold()
        else:
            left = set(json.loads(arrays.toString(split.leftCategories())))
            nodes[-1].update(left=left, size=split.numCategories())
    return nodes


def _tree(
    nodes: list[dict[str, Any]], builder: Builder, classes: list[Value] | None, weight: float | None
) -> Tree:
    def expand(index: int) -> Leaf | list[tuple[Condition, int]]:
        node = nodes[index]
        if "threshold" in node:
            branches = builder.cut(node["column"], node["threshold"], True, RIGHT)
        elif "left" in node:
            # Spark looks in the shorter list, so anything strange goes with the longer.
            listed, side = node["left"], LEFT
            if len(listed) > node["size"] // 2:
                listed, side = set(range(node["size"])) - listed, RIGHT
            branches = builder.among(node["column"], listed, side, RIGHT - side)
        elif weight is not None:
            return ScoreLeaf((node["value"] * weight,), node["rows"], node["weight"])
        elif classes is None:
            return ValueLeaf(node["value"], node["rows"], node["weight"])
        else:
            counts = tuple(int(count) if count.is_integer() else count for count in node["counts"])
            rows = None if sum(counts) == node["rows"] else node["rows"]
            return ClassLeaf(classes[int(node["value"])], counts, None, rows)
        return [(condition, node["children"][side]) for condition, side in branches]

    return build_tree(0, expand, len(nodes))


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


def _predictor(
    source: Any, predictor: Any, decoder: Any, model: Model, inputs: Inputs
) -> Predictor:
    def predict(rows: Any) -> tuple[Any, Any]:
        if inputs.by_name:
            table = _table(rows, model)
        else:
            vectors = [(vector,) for vector in map(_pyspark("ml.linalg").DenseVector, rows)]
            table = _session().createDataFrame(vectors, [predictor.getFeaturesCol()])
        table = source.transform(table)
        answer = predictor.getPredictionCol() if decoder is None else decoder.getOutputCol()
        if model.classes is None:
            return [row[0] for row in table.select(answer).collect()], None
        found = table.select(answer, predictor.getProbabilityCol()).collect()
        labels = [model.classes[int(row[0])] if decoder is None else row[0] for row in found]
        return labels, [row[1].toArray() for row in found]

    return predict
