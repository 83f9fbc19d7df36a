"""scikit-learn's HistGradientBoosting."""

from typing import Any

import numpy as np

from treespec.importers.binary_trees import BinaryTree, BinaryTreeReader
from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import with_seen_missing
from treespec.importers.context import Context
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.source import Imported, is_a
from treespec.importers.sources.scikit_learn.estimators import (
    asking_scikit,
    bit_positions,
    classes_of,
    inputs_of,
    natively_encoded,
)
from treespec.model import Combine, Condition, Leaf, Model, ScoreLeaf, Tree, Value
from treespec.model.arrays import Leaves
from treespec.model.columns import SCORES
from treespec.model.combine import Link

_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "sigmoid",
    "MultinomialLogit": "softmax",
}
_FIELDS = [
    *("is_leaf", "value", "count", "feature_idx", "num_threshold", "missing_go_to_left"),
    *("is_categorical", "bitset_idx", "left", "right"),
]


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", "BaseHistGradientBoosting")


def read(source: Any, context: Context) -> Imported:
    check_fitted(source, hasattr(source, "_predictors"))
    if (link := _LINKS.get(type(source._loss.link).__name__)) is None:
        raise unsupported(f"the loss {type(source._loss).__name__}")
    inputs, classes = inputs_of(source, context), classes_of(source)
    columns = natively_encoded(source, inputs)
    if source.is_categorical_ is not None:
        # The trees number their columns with the categories first.
        columns = [columns[i] for i in (~source.is_categorical_).argsort(kind="stable")]
    seen = set().union(*(_seen_missing(p.nodes) for row in source._predictors for p in row))
    inputs = inputs.with_columns(with_seen_missing(columns, seen))
    builder = Builder(inputs)
    reader = BinaryTreeReader(builder, sum(len(p.nodes) for row in source._predictors for p in row))
    outputs = classes if classes is not None and link == "softmax" else [None]
    trees = [
        _quick_tree(predictor.nodes, reader, output) or _tree(predictor, builder, output)
        for predictors in source._predictors
        for predictor, output in zip(predictors, outputs, strict=True)
    ]
    combine = Combine("sum", source._baseline_prediction.ravel().tolist(), link)
    model = Model(trees, builder.features, classes, combine=combine)
    return Imported(model, inputs, asking_scikit(source))


def _seen_missing(nodes: Any) -> set[int]:
    """Where training had no missing values, they go to the child with more rows."""
    is_larger = nodes["count"][nodes["left"]] > nodes["count"][nodes["right"]]
    is_chosen = (nodes["missing_go_to_left"] != is_larger) | (nodes["num_threshold"] > 1e308)
    return set(nodes["feature_idx"][is_chosen & (nodes["is_leaf"] == 0)].tolist())


def _quick_tree(nodes: Any, reader: BinaryTreeReader, output: Value | None) -> Tree | None:
    if nodes["is_categorical"].any():
        return None
    is_leaf = nodes["is_leaf"] != 0
    binary = BinaryTree(
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=nodes["right"].astype(np.int64),
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_goes_left=nodes["missing_go_to_left"],
        inclusive=True,
        leaves=Leaves.of_kind(SCORES, nodes["value"][is_leaf], rows=nodes["count"][is_leaf]),
    )
    return reader.tree(binary, output)


def _tree(predictor: Any, builder: Builder, output: Value | None) -> Tree:
    nodes = predictor.nodes[_FIELDS].tolist()

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        is_leaf, value, rows, column, threshold, missing_go_left, *rest = nodes[node]
        if is_leaf:
            return ScoreLeaf((value,), rows)
        is_category, bitset, *children = rest
        missing = LEFT if missing_go_left else RIGHT
        if is_category:
            left = bit_positions(predictor.raw_left_cat_bitsets[bitset].tolist())
            branches = builder.among(column, left, LEFT, missing)
        else:
            branches = builder.cut(column, threshold, True, missing)
        return [(condition, children[side]) for condition, side in branches]

    return build_tree(0, expand, len(nodes), output)
