"""Spark MLlib's trees, forests and GBTs, alone or in a fitted pipeline, live or saved."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import REFUSED, Column, Numbers
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import unsupported
from treespec.importers.source import File, Imported, is_a
from treespec.importers.sources.spark import live, saved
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


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return os.path.isdir(source.path)
    return is_a(source, "pyspark", "PipelineModel", "Estimator", *SEARCHES, *TREE_MODELS)


def read(source: Any, context: Context) -> Imported:
    is_saved = isinstance(source, File)
    stages = saved.read_stages(Path(source.path)) if is_saved else live.read_stages(source)
    position = next((at for at, stage in enumerate(stages) if stage.kind in TREE_MODELS), None)
    if position is None:
        kind = stages[-1].kind if stages else "PipelineModel"
        raise unsupported(f"Spark's {kind}", "Pass a fitted model or pipeline that has trees.")
    earlier, predictor, later = stages[:position], stages[position], stages[position + 1 :]
    if "thresholds" in predictor.params:
        raise unsupported("Spark's thresholds", "Clear that parameter.")
    inputs, decoder = _inputs(earlier, predictor), _decoder(later, predictor)
    target, classes = _target_and_classes(earlier, predictor, decoder)
    builder = Builder(inputs)
    trees = [
        _tree(nodes, builder, classes, weight if predictor.kind.startswith("GBT") else None)
        for nodes, weight in zip(predictor.trees, predictor.tree_weights, strict=True)
    ]
    model = Model(trees, builder.features, classes, target, _combine(predictor))
    if is_saved:
        return Imported(model, inputs)
    predict = live.predictor(source, model, predictor, decoder, inputs.by_name)
    return Imported(model, inputs, predict)


def _combine(predictor: Stage) -> Combine | None:
    if predictor.kind == "GBTClassificationModel":
        return Combine("sum", link="sigmoid", scale=2)
    if predictor.kind == "GBTRegressionModel":
        return Combine("sum")
    return Combine("mean") if predictor.kind.startswith("RandomForest") else None


def _decoder(later: Sequence[Stage], predictor: Stage) -> Stage | None:
    """The IndexToString that names the predicted class, if there is one."""
    decoder = None
    for stage in later:
        if stage.kind == DECODER and stage.params["inputCol"] != predictor.params["predictionCol"]:
            continue
        if stage.kind != DECODER or predictor.n_classes is None:
            raise unsupported(
                f"the pipeline stage {stage.kind} after the trees",
                "Import a PipelineModel of the stages up to the trees.",
            )
        decoder = stage
    return decoder


def _target_and_classes(
    earlier: Sequence[Stage], predictor: Stage, decoder: Stage | None
) -> tuple[str, list[Value] | None]:
    """A StringIndexer that made the label column names both, and a decoder renames the classes."""
    target, labels, n_classes = predictor.params["labelCol"], None, predictor.n_classes
    for indexer in (stage for stage in earlier if stage.kind == INDEXER):
        for (name, output), listed in zip(indexer.columns(), indexer.labels, strict=True):
            if output == predictor.params["labelCol"]:
                target, labels = name, listed
    if n_classes is None:
        return target, None
    if decoder is not None and "labels" in decoder.params:
        labels = decoder.params["labels"][:n_classes]
        if len(set(labels)) < len(labels):
            raise unsupported(
                "an IndexToString that gives two classes one label", "Give each its own."
            )
    if labels is None:
        return target, list(range(n_classes))
    # An indexer that keeps invalid labels adds a class for them, under this name.
    return target, [*labels, *["__unknown"] * (n_classes - len(labels))]


def _inputs(earlier: Sequence[Stage], predictor: Stage) -> Inputs:
    assembled = _made_columns(earlier).get(predictor.params["featuresCol"])
    columns = assembled or [Numbers(f"x{position}") for position in range(predictor.n_features)]
    if len(columns) != predictor.n_features:
        raise unsupported("a VectorAssembler whose inputs are vectors", "Assemble plain columns.")
    splits = (n for nodes in predictor.trees for n in nodes.values() if isinstance(n, SparkSplit))
    sizes = {split.column: split.n_categories for split in splits if split.n_categories}
    for index, size in sizes.items():
        columns[index] = columns[index].coded(range(size))
    names = list(dict.fromkeys(column.name for column in columns))
    return Inputs(names, columns, by_name=assembled is not None)


def _made_columns(stages: Sequence[Stage]) -> dict[str, list[Column]]:
    """The columns behind each name that the stages add to the table. A vector has several."""
    made: dict[str, list[Column]] = {}

    def columns_of(name: str) -> list[Column]:
        return made.get(name, [Numbers(name)])

    for stage in stages:
        keeps_invalid = stage.params.get("handleInvalid") == "keep"
        if stage.kind == ASSEMBLER:
            columns = [column for name in stage.params["inputCols"] for column in columns_of(name)]
            if not keeps_invalid:
                columns = [column.with_missing_as(REFUSED) for column in columns]
            made[stage.params["outputCol"]] = columns
        elif stage.kind == INDEXER:
            for (name, output), labels in zip(stage.columns(), stage.labels, strict=True):
                codes = dict(sorted((label, code) for code, label in enumerate(labels)))
                invalid = len(labels) if keeps_invalid else REFUSED
                made[output] = [columns_of(name)[0].encoded(codes, invalid, invalid)]
        elif stage.kind == ENCODER:
            for (name, output), size in zip(stage.columns(), stage.category_sizes, strict=True):
                invalid = size if keeps_invalid else REFUSED
                coded = columns_of(name)[0].encoded({c: c for c in range(size)}, REFUSED, invalid)
                width = size + keeps_invalid - stage.params["dropLast"]
                made[output] = [coded.one_hot(code) for code in range(width)]
        else:
            raise unsupported(
                f"the pipeline stage {stage.kind}",
                "It folds StringIndexer, OneHotEncoder and VectorAssembler. Import the last stage "
                "by itself, and give it rows that are already transformed.",
            )
    return made


def _tree(
    nodes: Mapping[int, SparkSplit | SparkLeaf],
    builder: Builder,
    classes: list[Value] | None,
    boosting_weight: float | None,
) -> Tree:
    def expand(node_id: int) -> Leaf | list[tuple[Condition, int]]:
        node = nodes[node_id]
        if isinstance(node, SparkLeaf):
            return _leaf(node, classes, boosting_weight)
        if node.n_categories is None:
            branches = builder.cut(node.column, node.threshold, inclusive=True, missing=RIGHT)
        elif len(node.left_codes) <= node.n_categories // 2:
            # Spark looks in the shorter list, so a missing or unknown code goes with the longer.
            branches = builder.among(node.column, node.left_codes, LEFT, missing=RIGHT)
        else:
            right_codes = set(range(node.n_categories)) - node.left_codes
            branches = builder.among(node.column, right_codes, RIGHT, missing=LEFT)
        return [(condition, node.children[side]) for condition, side in branches]

    return build_tree(0, expand, len(nodes))


def _leaf(node: SparkLeaf, classes: list[Value] | None, boosting_weight: float | None) -> Leaf:
    if classes is not None and boosting_weight is None:
        counts = tuple(int(count) if count.is_integer() else count for count in node.statistics)
        rows = None if sum(counts) == node.rows else node.rows
        return ClassLeaf(classes[int(node.prediction)], counts, rows=rows)
    weight = None if node.statistics[0] == node.rows else node.statistics[0]
    if boosting_weight is None:
        return ValueLeaf(node.prediction, node.rows, weight)
    return ScoreLeaf((node.prediction * boosting_weight,), node.rows, weight)
