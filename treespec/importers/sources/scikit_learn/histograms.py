"""scikit-learn's HistGradientBoosting."""

from typing import Any

import numpy as np

from treespec.importers.builder import Builder
from treespec.importers.columns import with_seen_missing
from treespec.importers.context import Context
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.source import Imported, is_a
from treespec.importers.source_trees import SourceTree, bit_positions, read_trees
from treespec.importers.sources.scikit_learn.estimators import (
    classes_of,
    columns_trained_with_missing,
    inputs_of,
    natively_encoded,
    scikit_predictor,
)
from treespec.model import Combine, Model, Value
from treespec.model.arrays import Leaves
from treespec.model.columns import SCORES
from treespec.model.combine import Link

_LINKS: dict[str, Link] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "sigmoid",
    "MultinomialLogit": "softmax",
}


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", "BaseHistGradientBoosting")


def read(source: Any, context: Context) -> Imported:
    check_fitted(source, hasattr(source, "_predictors"))
    if (link := _LINKS.get(type(source._loss.link).__name__)) is None:
        raise unsupported(f"the loss {type(source._loss).__name__}")
    inputs, classes = inputs_of(source, context), classes_of(source)
    columns = natively_encoded(source, inputs)
    columns = [columns[position] for position in column_order(source)]
    outputs = classes if classes is not None and link == "softmax" else [None]
    trees, seen = [], set()
    for predictors in source._predictors:
        for predictor, output in zip(predictors, outputs, strict=True):
            trees.append(_source_tree(predictor, output))
            seen |= columns_trained_with_missing(trees[-1], predictor.nodes["count"])
    inputs = inputs.with_columns(with_seen_missing(columns, seen))
    builder = Builder(inputs)
    combine = Combine("sum", source._baseline_prediction.ravel().tolist(), link)
    model = Model(read_trees(builder, trees), builder.features, classes, combine=combine)
    return Imported(model, inputs, scikit_predictor(source))


def column_order(source: Any) -> Any:
    """The estimator's columns as its trees number them, with the categories first."""
    if source.is_categorical_ is None:
        return np.arange(source.n_features_in_)
    return (~source.is_categorical_).argsort(kind="stable")


def _source_tree(predictor: Any, output: Value | None) -> SourceTree:
    nodes = predictor.nodes
    is_leaf = nodes["is_leaf"] != 0
    bitsets = predictor.raw_left_cat_bitsets
    return SourceTree(
        left=np.where(is_leaf, -1, nodes["left"].astype(np.int64)),
        right=nodes["right"],
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_goes_left=nodes["missing_go_to_left"],
        inclusive=True,
        leaves=Leaves.of_kind(SCORES, nodes["value"][is_leaf], rows=nodes["count"][is_leaf]),
        output=output,
        categories={
            node: bit_positions(bitsets[nodes["bitset_idx"][node]].tolist())
            for node in np.flatnonzero(nodes["is_categorical"]).tolist()
        },
    )
