"""scikit-learn's trees, forests and GradientBoosting, which share one kind of tree."""

from collections.abc import Iterable, Sequence
from typing import Any

from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import REFUSED, noting_gaps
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
from treespec.model.features import plain_value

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
    trees = []
    for position, raw in enumerate(raw_trees):
        leaves = _leaves(raw, classes, combine, getattr(source, "learning_rate", 1))
        by_class = classes is not None and is_boosted and len(classes) > 2
        output = classes[position % len(classes)] if classes and by_class else None
        trees.append(_tree(raw, leaves, builder, output))
    training = _training(source, classes) if is_single else None
    model = Model(trees, builder.features, classes, combine=combine, training=training)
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
        return inputs.with_columns([column.with_gap(REFUSED) for column in columns])
    seen: set[int] = set()
    for raw in raw_trees:
        # Where training had no missing values, they go to the child with more rows.
        is_larger = raw.n_node_samples[raw.children_left] > raw.n_node_samples[raw.children_right]
        is_chosen = (raw.missing_go_to_left != is_larger) | (raw.threshold == float("inf"))
        seen.update(raw.feature[is_chosen & (raw.children_left >= 0)].tolist())
    return inputs.with_columns(noting_gaps(columns, seen))


def _boosting(source: Any) -> Combine:
    import numpy as np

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
) -> dict[int, Leaf]:
    at = (raw.children_left < 0).nonzero()[0]
    values, rows = raw.value[at, 0], raw.n_node_samples[at].tolist()
    totals = raw.weighted_n_node_samples[at]
    weights = [None if w == n else w for w, n in zip(totals.tolist(), rows, strict=True)]
    leaves: Iterable[Leaf]
    if combine is not None and combine.method == "sum":
        leaves = map(ScoreLeaf, map(tuple, (rate * values).tolist()), rows, weights)
    elif classes is None:
        leaves = map(ValueLeaf, values[:, 0].tolist(), rows, weights)
    else:
        labels = classes if combine is None else None
        leaves = _class_leaves(values, values * totals[:, None], rows, weights, labels)
    return dict(zip(at.tolist(), leaves, strict=True))


def _class_leaves(
    probabilities: Any,
    weighted_counts: Any,
    rows: list[int],
    weights: list[float | None],
    classes: Sequence[Value] | None,
) -> Iterable[ClassLeaf]:
    """The arrays have shape (leaves, classes). A forest's leaves have no ``classes`` to decide."""
    labels = [classes[best] if classes else None for best in probabilities.argmax(axis=1).tolist()]
    counts = weighted_counts.round()
    totals = counts.sum(axis=1, keepdims=True)
    if totals.all() and (counts / totals == probabilities).all():
        whole = map(tuple, counts.astype(int).tolist())
        for label, count, n_rows in zip(labels, whole, rows, strict=True):
            yield ClassLeaf(label, count, None, None if sum(count) == n_rows else n_rows)
    elif classes is None:
        # A forest's ties hang on the last bit of these, which weighted counts would not keep.
        for proba, n_rows, weight in zip(probabilities.tolist(), rows, weights, strict=True):
            yield ClassLeaf(None, None, tuple(proba), n_rows, weight)
    else:
        for label, count, n_rows in zip(labels, weighted_counts.tolist(), rows, strict=True):
            yield ClassLeaf(label, tuple(float(f"{w:.12g}") for w in count), None, n_rows)


def _tree(raw: Any, leaves: dict[int, Leaf], builder: Builder, output: Value | None) -> Tree:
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
    """The "lowbias32" hash, by which extra trees deal categories to their children."""
    word = (word ^ word >> 16) * 0x7FEB352D & _WORD
    word = (word ^ word >> 15) * 0x846CA68B & _WORD
    return word ^ word >> 16
