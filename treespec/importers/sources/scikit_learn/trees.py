"""scikit-learn's trees, forests and GradientBoosting, which share one kind of tree."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treespec.importers.binary_trees import BinaryTree, BinaryTreeReader
from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import REFUSED, with_seen_missing
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import check_fitted, unsupported
from treespec.importers.source import Imported, is_a
from treespec.importers.sources.scikit_learn.estimators import (
    asking_scikit,
    bit_positions,
    classes_of,
    inputs_of,
    natively_encoded,
)
from treespec.model import (
    Combine,
    Condition,
    Leaf,
    Model,
    Tree,
    Value,
)
from treespec.model.arrays import Leaves
from treespec.model.columns import COUNTS, NUMBER, PROBABILITIES, SCORES
from treespec.model.features import plain_value, plain_values

_NUMERIC, _BITSET = 0, 1
_WORD = 0xFFFFFFFF


def recognises(source: object) -> bool:
    forests = ("ForestClassifier", "ForestRegressor")
    return is_a(source, "sklearn", "BaseDecisionTree", "BaseGradientBoosting", *forests)


def read(source: Any, context: Context) -> Imported:
    is_single = is_a(source, "sklearn", "BaseDecisionTree")
    check_fitted(source, hasattr(source, "tree_" if is_single else "estimators_"))
    if getattr(source, "n_outputs_", 1) > 1:
        raise unsupported("a model with several targets", "Fit one model for each target.")
    is_boosted = is_a(source, "sklearn", "BaseGradientBoosting")
    members: Any = [source] if is_single else source.estimators_
    raw_trees = [member.tree_ for member in (members.ravel() if is_boosted else members)]
    inputs = _inputs(source, raw_trees, context)
    builder, classes = Builder(inputs), classes_of(source)
    combine = None if is_single else _boosting(source) if is_boosted else Combine("mean")
    reader = BinaryTreeReader(builder, sum(raw.node_count for raw in raw_trees))
    trees = []
    for position, raw in enumerate(raw_trees):
        leaves = _leaves(raw, classes, combine, getattr(source, "learning_rate", 1))
        by_class = classes is not None and is_boosted and len(classes) > 2
        output = classes[position % len(classes)] if classes and by_class else None
        links = raw.children_left, raw.children_right
        binary = BinaryTree(
            *links, raw.feature, raw.threshold, raw.missing_go_to_left, True, leaves
        )
        trees.append(reader.tree(binary, output) or _tree(raw, leaves, builder, output))
    training = _training(source, classes) if is_single else None
    model = Model(trees, builder.features, classes, None, combine, training, check=False)
    return Imported(model, inputs, asking_scikit(source))


def _training(source: Any, classes: Sequence[Value] | None) -> dict[str, Any]:
    """A single tree's class weights, as ``fit`` records them, so that ``update`` keeps them."""
    given = getattr(source, "class_weight", None)
    if given is None or classes is None:
        return {}
    if isinstance(given, str):
        return {"class_weight": given}
    return {"class_weight": {plain_value(label): float(given.get(label, 1)) for label in classes}}


def _inputs(source: Any, raw_trees: Sequence[Any], context: Context) -> Inputs:
    inputs = inputs_of(source, context)
    columns = [column.rounded() for column in natively_encoded(source, inputs)]
    takes_missing = source.__sklearn_tags__().input_tags.allow_nan and not inputs.is_sparse
    # In older releases, monotonic constraints rule out missing values, whatever the tags say.
    if not takes_missing or not getattr(source, "estimators_", [source])[0]._support_missing_values(
        None
    ):
        return inputs.with_columns([column.with_missing_as(REFUSED) for column in columns])
    seen: set[int] = set()
    for raw in raw_trees:
        # Where training had no missing values, they go to the child with more rows.
        is_larger = raw.n_node_samples[raw.children_left] > raw.n_node_samples[raw.children_right]
        is_chosen = (raw.missing_go_to_left != is_larger) | (raw.threshold == float("inf"))
        seen.update(raw.feature[is_chosen & (raw.children_left >= 0)].tolist())
    return inputs.with_columns(with_seen_missing(columns, seen))


def _boosting(source: Any) -> Combine:
    start = source.init_
    is_constant = is_a(start, "sklearn", "DummyRegressor", "DummyClassifier")
    if start != "zero" and (not is_constant or start.strategy in ("stratified", "uniform")):
        raise unsupported(f"boosting that starts from init={type(start).__name__}")
    base = source._raw_predict_init(np.zeros((1, source.n_features_in_), np.float32))[0].tolist()
    if not hasattr(source, "classes_"):
        return Combine("sum", base)
    if len(base) > 1:
        return Combine("sum", base, "softmax")
    return Combine("sum", base, "sigmoid", 2 if source.loss == "exponential" else 1, ties="last")


def _leaves(
    raw: Any, classes: Sequence[Value] | None, combine: Combine | None, rate: float
) -> Leaves:
    at = np.flatnonzero(raw.children_left < 0)
    values, rows, totals = raw.value[at, 0], raw.n_node_samples[at], raw.weighted_n_node_samples[at]
    holds_probabilities = classes is not None and not (combine and combine.method == "sum")
    if (
        not np.isfinite(values).all()
        or (totals < 0).any()
        or (holds_probabilities and (values < 0).any())
    ):
        raise unsupported("a leaf with an infinite value, or a negative weight")
    weights = np.where(totals == rows, np.nan, totals)
    if combine is not None and combine.method == "sum":
        return Leaves.of_kind(SCORES, rate * values, rows=rows, weight=weights)
    if classes is None:
        return Leaves.of_kind(NUMBER, values, rows=rows, weight=weights)
    weighted = values * totals[:, None]
    counts = weighted.round()
    sums = counts.sum(axis=1)
    if sums.all() and (counts / sums[:, None] == values).all():
        rows = np.where(sums == rows, np.nan, rows)
    elif combine is not None:
        # A forest's ties hang on the last bit of these, which weighted counts would not keep.
        return Leaves.of_kind(PROBABILITIES, values, rows=rows, weight=weights)
    else:
        counts = np.array([float(f"{count:.12g}") for count in weighted.flat]).reshape(values.shape)
    # A forest's leaves decide no class.
    label = None if combine else values.argmax(axis=1)
    return Leaves.of_kind(
        COUNTS, counts, rows=rows, label=label, labels=plain_values(classes, "the classes")
    )


def _tree(raw: Any, in_order: Leaves, builder: Builder, output: Value | None) -> Tree:
    leaves = dict(
        zip(np.flatnonzero(raw.children_left < 0).tolist(), in_order.views(), strict=True)
    )
    children = list(zip(raw.children_left.tolist(), raw.children_right.tolist(), strict=True))
    columns, thresholds = raw.feature.tolist(), raw.threshold.tolist()
    missing_go_left = raw.missing_go_to_left.tolist()
    kinds = raw.split_kind.tolist() if hasattr(raw, "split_kind") else [_NUMERIC] * len(children)
    bitsets = getattr(raw, "_left_cat_bitset", None)

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        if node in leaves:
            return leaves[node]
        column, missing = columns[node], LEFT if missing_go_left[node] else RIGHT
        if kinds[node] == _NUMERIC:
            branches = builder.cut(column, thresholds[node], True, missing)
        else:
            assert bitsets is not None
            words = bitsets[node].tolist()
            if kinds[node] == _BITSET:
                left = bit_positions(words)
            else:
                left = {c for c in range(raw._n_categories[column]) if _mixed(words[0] ^ c) & 1}
            branches = builder.among(column, left, LEFT, missing)
        return [(condition, children[node][side]) for condition, side in branches]

    return build_tree(0, expand, len(children), output)


def _mixed(word: int) -> int:
    """The "lowbias32" hash, by which extra trees assign categories to their children."""
    word = (word ^ word >> 16) * 0x7FEB352D & _WORD
    word = (word ^ word >> 15) * 0x846CA68B & _WORD
    return word ^ word >> 16
