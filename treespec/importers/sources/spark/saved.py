"""The folder that a Spark model's ``save`` writes: metadata as JSON, and data as Parquet."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from treespec.importers.errors import SourceError, damaged
from treespec.importers.source import library
from treespec.importers.sources.spark.stages import (
    ENCODER,
    INDEXER,
    SEARCHES,
    TREE_MODELS,
    SparkLeaf,
    SparkSplit,
    Stage,
)

_BATCH_ROWS = 100


def read_stages(folder: Path) -> list[Stage]:
    """The stages in the order in which a row meets them."""
    if not (folder / "metadata").is_dir():
        raise SourceError(
            "this is a folder, and not one that a Spark model's save method wrote, which has "
            "metadata/ in it. Pass such a folder, or a model's file."
        )
    stages, pending = [], [folder]
    while pending:
        current = pending.pop()
        metadata = _metadata(current)
        kind = metadata["class"].rpartition(".")[2]
        if kind in SEARCHES:
            pending.append(current / "bestModel")
        elif kind == "PipelineModel":
            pending += reversed(_stage_folders(current, metadata["paramMap"]["stageUids"]))
        else:
            stages.append(_stage(kind, metadata, current))
    return stages


def _metadata(folder: Path) -> Any:
    parts = sorted(folder.glob("metadata/part-*"))
    try:
        return json.loads(b"".join(part.read_bytes() for part in parts))
    except (OSError, ValueError):
        raise damaged(f"the metadata of {folder.name} is lost or cut short") from None


def _stage_folders(pipeline: Path, uids: list[str]) -> list[Path]:
    digits = len(str(len(uids)))
    return [pipeline / "stages" / f"{at:0{digits}}_{Path(uid).name}" for at, uid in enumerate(uids)]


def _rows(folder: Path) -> Iterator[dict[str, Any]]:
    arrow = library("pyarrow", "reading a saved Spark model")
    parquet = library("pyarrow.parquet", "reading a saved Spark model")
    parts, name = sorted(folder.glob("*.parquet")), f"{folder.parent.name}/{folder.name}"
    if not parts:
        raise damaged(f"{name} is lost or empty")
    for part in parts:
        try:
            with parquet.ParquetFile(part, page_checksum_verification=True) as file:
                table = file.read(use_threads=False)
        except (OSError, arrow.ArrowException):
            raise damaged(f"{name} is not whole Parquet") from None
        # Holding a dict for every node at once would keep the garbage collector busy.
        for batch in table.to_batches(_BATCH_ROWS):
            yield from batch.to_pylist()


def _stage(kind: str, metadata: Any, folder: Path) -> Stage:
    params = metadata["defaultParamMap"] | metadata["paramMap"]
    if kind == INDEXER:
        (row,) = _rows(folder / "data")
        return Stage(kind, params, labels=row["labelsArray"])
    if kind == ENCODER:
        (row,) = _rows(folder / "data")
        return Stage(kind, params, category_sizes=row["categorySizes"])
    if kind not in TREE_MODELS:
        return Stage(kind, params)
    if kind.startswith("DecisionTree"):
        trees, weights = [{row["id"]: _node(row) for row in _rows(folder / "data")}], [1.0]
    else:
        trees, weights = _ensemble(folder, metadata["numTrees"])
    for position, nodes in enumerate(trees):
        splits = (node for node in nodes.values() if isinstance(node, SparkSplit))
        # Every node but the root, 0, has one parent.
        if sorted([0, *(child for split in splits for child in split.children)]) != sorted(nodes):
            raise damaged(f"tree {position} lacks some of its nodes")
    n_classes = None
    if "Classification" in kind:
        n_classes = 2 if kind.startswith("GBT") else metadata["numClasses"]
    n_features = metadata["numFeatures"]
    return Stage(
        kind, params, trees=trees, tree_weights=weights, n_features=n_features, n_classes=n_classes
    )


def _ensemble(
    folder: Path, n_trees: int
) -> tuple[list[dict[int, SparkSplit | SparkLeaf]], list[float]]:
    """Each tree's nodes, and each tree's weight."""
    # Its columns are a tree's id, metadata and weight. Their names vary with the release.
    listed = (row.values() for row in _rows(folder / "treesMetadata"))
    weights = {tree_id: weight for tree_id, _, weight in listed}
    if len(weights) != n_trees:
        raise damaged(f"it should have {n_trees} trees")
    trees: list[dict[int, SparkSplit | SparkLeaf]] = [{} for _ in weights]
    for row in _rows(folder / "data"):
        trees[row["treeID"]][row["nodeData"]["id"]] = _node(row["nodeData"])
    return trees, [weights[tree_id] for tree_id in range(n_trees)]


def _node(row: dict[str, Any]) -> SparkSplit | SparkLeaf:
    if row["leftChild"] < 0:
        # A model that Spark 2 trained counts -1 rows.
        rows = row["rawCount"] if row["rawCount"] >= 0 else None
        return SparkLeaf(row["prediction"], row["impurityStats"], rows)
    split, children = row["split"], (row["leftChild"], row["rightChild"])
    numbers, n_categories = split["leftCategoriesOrThreshold"], split["numCategories"]
    if n_categories < 0:
        return SparkSplit(split["featureIndex"], children, threshold=numbers[0])
    codes = frozenset(map(int, numbers))
    return SparkSplit(split["featureIndex"], children, left_codes=codes, n_categories=n_categories)
