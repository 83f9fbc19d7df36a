"""The graph's inputs and outputs, and the trees between them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.codegen.input_columns import check_empty_text, check_whole_numbers, input_columns
from treespec.codegen.onnx_model.graph import (
    DOUBLE,
    INT64,
    STRING,
    Graph,
    element_type,
    ints,
    new_model,
)
from treespec.codegen.onnx_model.scores import Scores
from treespec.codegen.onnx_model.totals import Totals
from treespec.codegen.onnx_model.trees import FIRST_CODE, TreeEnsemble
from treespec.errors import ModelError, OptionError, brief
from treespec.model import Feature, Model, ScoreLeaf, Tree
from treespec.model.arrays import Forest
from treespec.prediction import leaf_values
from treespec.prediction.output_columns import PREDICTION, distinct_columns

_ROWS, _MATRIX = "rows", "features"
# From here on, preparing the matrix for quicker walks saves more than it costs.
_MANY_TREES = 30


def onnx_bytes(model: Model, columns: Mapping[str, str] | None, matrix: bool) -> bytes:
    """The serialised graph.

    Args:
        columns: Gives features' inputs other names.
        matrix: Whether there is one input, with a column for each feature, in place of those.
    """
    check_whole_numbers(model, model.features.values())
    check_empty_text(model, "ONNX")
    if matrix:
        _check_matrix(model, columns)
    names = {_MATRIX: _MATRIX} if matrix else input_columns(model, columns)
    wanted = ["label", "probabilities"] if model.classes else [PREDICTION]
    outputs = distinct_columns(wanted, taken=names.values())
    proto, graph = new_model({*names.values(), *outputs}, model.note)
    model = _with_every_class_fed(model.guarded)
    if matrix:
        features = tuple(model.features.values())
        rows = _read_matrix(graph, features)
        order = json.dumps(list(model.features), ensure_ascii=False)
        proto.metadata_props.add(key="features", value=order)
    else:
        for name, feature in model.features.items():
            graph.input(names[name], STRING if feature.kind == "text" else DOUBLE, [_ROWS, 1])
        # Even a model that tests nothing needs a column, to know how many rows there are.
        features = model.used_features or tuple(model.features.values())[:1]
        rows = _joined(graph, features, [names[feature.name] for feature in features])
    rows = _with_missing_ranges(graph, features, rows)
    forest = Forest.of(model.trees, features)
    totals = _totals(model, forest)
    if totals.trees.is_mirrored:
        rows = graph.op("Concat", rows, graph.op("Neg", rows), axis=1)
    can_abstain = totals.trees.can_abstain or any(tree.has_null_leaves for tree in model.trees)
    if model.classes is None:
        number = Scores(model, graph, rows, totals, can_abstain).number()
        prediction = graph.op("Reshape", number, ints(-1))
        graph.output(graph.renamed(prediction, outputs[0]), DOUBLE, [_ROWS])
        return bytes(proto.SerializeToString())

    labels = _labels(model, can_abstain)
    if model.combine is None:
        leaves = graph.op("Cast", totals.trees.leaf_numbers(graph, rows), to=element_type(INT64))
        chosen = graph.op("Reshape", leaves, ints(-1))
        probabilities = graph.op("Gather", totals.values, chosen)
        labels = labels[leaf_values.labels(model, forest).table[:, 0].astype(int)]
    else:
        chosen, probabilities = Scores(model, graph, rows, totals, can_abstain).classes()
        if can_abstain:
            is_nan = graph.op("IsNaN", graph.op("Gather", probabilities, np.array(0), axis=1))
            chosen = graph.op("Where", is_nan, np.array(len(model.classes)), chosen)
    label = graph.op("Gather", labels, chosen)
    graph.output(graph.renamed(label, outputs[0]), labels.dtype, [_ROWS])
    graph.output(graph.renamed(probabilities, outputs[1]), DOUBLE, [_ROWS, len(model.classes)])
    proto.metadata_props.add(key="classes", value=json.dumps(model.classes, ensure_ascii=False))
    return bytes(proto.SerializeToString())


def _with_every_class_fed(model: Model) -> Model:
    """The model with a tree that adds 0 for each class that has none, to hold its base."""
    fed = {tree.output for tree in model.trees}
    if None in fed or len(fed) == model.outputs.width:
        return model
    idle = [Tree((ScoreLeaf((0.0,)),), label) for label in model.classes or () if label not in fed]
    trees = [*model.trees, *idle]
    return Model(trees, model.features, model.classes, combine=model.combine, check=False)


def _check_matrix(model: Model, columns: Mapping[str, str] | None) -> None:
    texts = [name for name, feature in model.features.items() if feature.kind == "text"]
    if texts or not model.features:
        cause = f"{brief(texts[0])} is text" if texts else "the model has no features"
        raise OptionError(f"a matrix holds numbers, but {cause}. Leave out --matrix (matrix=True).")
    if columns:
        raise OptionError("a matrix has no names for its columns. Leave out --column (columns=).")


def _read_matrix(graph: Graph, features: Sequence[Feature]) -> str:
    """Add the one input, of shape (rows, features), and give it with categories as codes."""
    matrix = graph.input(_MATRIX, DOUBLE, [_ROWS, len(features)])
    if not any(feature.is_category for feature in features):
        return matrix
    columns = [graph.op("Gather", matrix, ints(k), axis=1) for k in range(len(features))]
    return _joined(graph, features, columns)


def _joined(graph: Graph, features: Sequence[Feature], columns: Sequence[str]) -> str:
    """The features' columns side by side as doubles, with categories as codes."""
    if not features:
        return graph.op("Identity", np.zeros((1, 1)))
    columns = [
        _codes(graph, feature, column) if feature.is_category else column
        for feature, column in zip(features, columns, strict=True)
    ]
    return graph.op("Concat", *columns, axis=1) if len(columns) > 1 else columns[0]


def _with_missing_ranges(graph: Graph, features: Sequence[Feature], matrix: str) -> str:
    """The matrix with NaN for the numbers that count as missing."""
    if not any(feature.missing_span for feature in features):
        return matrix
    first, last = np.array([feature.missing_span or (np.nan, np.nan) for feature in features]).T
    is_missing = graph.op(
        "And", graph.op("GreaterOrEqual", matrix, first), graph.op("LessOrEqual", matrix, last)
    )
    return graph.op("Where", is_missing, np.nan, matrix)


def _codes(graph: Graph, feature: Feature, column: str) -> str:
    is_text = feature.kind == "text"
    codes: dict[Any, float] = {value: FIRST_CODE + code for value, code in feature.codes.items()}
    codes["" if is_text else np.nan] = np.nan
    return graph.op(
        "LabelEncoder",
        column,
        keys_tensor=np.array(list(codes), STRING if is_text else DOUBLE),
        values_tensor=np.array(list(codes.values()), DOUBLE),
        default_tensor=np.array([FIRST_CODE + len(feature.values)], DOUBLE),
    )


def _totals(model: Model, forest: Forest) -> Totals:
    """The leaves' scores. Each output's base goes into the first tree that feeds it, which
    rounds just as adding it first does."""
    values, _, first_outputs, widths, base = leaf_values.scores(model, forest)
    n_trees, width = len(model.trees), model.outputs.width
    sizes = [tree.n_leaves for tree in model.trees]
    tree_of_leaf = np.append(np.repeat(np.arange(n_trees), sizes), n_trees - 1)
    if widths.min() < widths.max():  # Trees for one class stand among trees for all.
        own = np.flatnonzero(widths[tree_of_leaf[:-1]] == 1)
        scores, values[own] = values[own, 0], 0.0
        values[own, first_outputs[tree_of_leaf[own]]] = scores
        first_outputs, widths = np.zeros_like(first_outputs), np.full_like(widths, width)
    starts = np.cumsum([0, *sizes])
    for output in np.flatnonzero(base).tolist():
        tree = np.argmax((first_outputs <= output) & (output < first_outputs + widths))
        values[starts[tree] : starts[tree + 1], output - first_outputs[tree]] += base[output]
    features = forest.branches.features
    is_large = n_trees >= max(_MANY_TREES, len(features))
    trees = TreeEnsemble(forest, may_mirror=is_large)
    first_tree = TreeEnsemble(Forest.of(model.trees[:1], features)) if is_large else None
    return Totals(trees, values, first_outputs, tree_of_leaf, width, first_tree)


def _labels(model: Model, can_abstain: bool) -> NDArray[Any]:
    """The classes, and then what stands for no prediction if a row can get none."""
    classes = list(model.classes or ())
    if isinstance(classes[0], str):
        if can_abstain and "" in classes:
            raise ModelError(
                "a class is named '', but in ONNX the empty string is the label of rows that get "
                "no prediction. Rename the class."
            )
        return np.array([*classes, ""], STRING)
    return np.array([*classes, np.nan], DOUBLE) if can_abstain else np.array(classes)
