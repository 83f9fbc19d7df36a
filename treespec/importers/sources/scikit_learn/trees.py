"""scikit-learn's trees, forests, bagging, AdaBoost and GradientBoosting."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from treespec.importers.builder import Builder
from treespec.importers.columns import REFUSED, with_seen_missing
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import unsupported
from treespec.importers.source import Imported, is_a
from treespec.importers.source_trees import SourceTree, bit_positions, read_trees
from treespec.importers.sources.scikit_learn.estimators import (
    classes_of,
    columns_trained_with_missing,
    inputs_of,
    natively_encoded,
    scikit_predictor,
)
from treespec.importers.sources.scikit_learn.members import TREE_MODELS, Member, members_of
from treespec.model import Combine, Model, Value
from treespec.model.arrays import Leaves
from treespec.model.columns import COUNTS, NUMBER, PROBABILITIES, SCORES
from treespec.model.features import plain_value, plain_values

_NUMERIC, _BITSET = 0, 1
_WORD = 0xFFFFFFFF


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", *TREE_MODELS)


def read(source: Any, context: Context) -> Imported:
    members = members_of(source)
    if getattr(source, "n_outputs_", 1) > 1:
        raise unsupported("a model with several targets", "Fit one model for each target.")
    classes = classes_of(source)
    combine: Combine | None = Combine("mean")
    outputs: Sequence[Value | None] = [None]
    if is_a(source, "sklearn", "BaseDecisionTree"):
        combine = None
    elif is_a(source, "sklearn", "BaseGradientBoosting"):
        combine = _boosting(source)
        members = [m._replace(values=source.learning_rate * m.values) for m in members]
        if classes is not None and len(classes) > 2:
            outputs = classes
    elif is_a(source, "sklearn", "AdaBoostClassifier"):
        members, combine = _weighted_votes(source, members)
    sources = [
        _source_tree(member, _leaves(member, classes, combine), output)
        for member, output in zip(members, cycle(outputs))
    ]
    inputs = _inputs(source, members, sources, context)
    builder = Builder(inputs)
    trees = read_trees(builder, sources)
    training = _training(source, classes) if combine is None else None
    model = Model(trees, builder.features, classes, combine=combine, training=training, check=False)
    return Imported(model, inputs, scikit_predictor(source))


def _weighted_votes(source: Any, members: Sequence[Member]) -> tuple[list[Member], Combine]:
    """AdaBoost's trees, with scores that add up to its ``decision_function``.

    A tree gives its share of all the weight to the class that it predicts, and takes as much from
    the others together. Two classes have one score, the difference of theirs.
    """
    n_classes, scored = len(source.classes_), []
    if n_classes < 2:
        raise unsupported("an AdaBoostClassifier with one class", "Train it on two or more.")
    shares = source.estimator_weights_ / source.estimator_weights_.sum()
    for member, share in zip(members, shares, strict=False):
        is_predicted = member.values.argmax(axis=1)[:, None] == np.arange(n_classes)
        scores = np.where(is_predicted, share, -share / (n_classes - 1))
        scored.append(member._replace(values=2 * scores[:, 1:] if n_classes == 2 else scores))
    if n_classes == 2:
        return scored, Combine("sum", link="sigmoid")
    return scored, Combine("sum", link="softmax", scale=1 / (n_classes - 1))


def _training(source: Any, classes: Sequence[Value] | None) -> dict[str, Any]:
    """A single tree's class weights, as ``fit`` records them, so that ``update`` keeps them."""
    given = getattr(source, "class_weight", None)
    if given is None or classes is None:
        return {}
    if isinstance(given, str):
        return {"class_weight": given}
    return {"class_weight": {plain_value(label): float(given.get(label, 1)) for label in classes}}


def _inputs(
    source: Any, members: Sequence[Member], trees: Sequence[SourceTree], context: Context
) -> Inputs:
    inputs = inputs_of(source, context)
    columns = [column.rounded() for column in natively_encoded(source, inputs)]
    takes_missing = source.__sklearn_tags__().input_tags.allow_nan and not inputs.is_sparse
    # In older releases, monotonic constraints rule out missing values, whatever the tags say.
    if not takes_missing or not members[0].estimator._support_missing_values(None):
        return inputs.with_columns([column.with_missing_as(REFUSED) for column in columns])
    seen: set[int] = set()
    for member, tree in zip(members, trees, strict=True):
        seen |= columns_trained_with_missing(tree, member.tree.n_node_samples)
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


def _leaves(member: Member, classes: Sequence[Value] | None, combine: Combine | None) -> Leaves:
    """Class leaves hold counts where those give the same probabilities, to the last bit."""
    raw = member.tree
    is_leaf = raw.children_left < 0
    values, rows = member.values[is_leaf], raw.n_node_samples[is_leaf]
    totals = raw.weighted_n_node_samples[is_leaf]
    holds_scores = combine is not None and combine.method == "sum"
    has_negative_probability = classes is not None and not holds_scores and (values < 0).any()
    if not np.isfinite(values).all() or (totals < 0).any() or has_negative_probability:
        raise unsupported("a leaf with an infinite value, or a negative weight")
    weights = np.where(totals == rows, np.nan, totals)
    if holds_scores:
        return Leaves.of_kind(SCORES, values, rows=rows, weight=weights)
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


def _source_tree(member: Member, leaves: Leaves, output: Value | None) -> SourceTree:
    raw = member.tree
    return SourceTree(
        left=raw.children_left,
        right=raw.children_right,
        column=member.columns,
        threshold=raw.threshold,
        missing_goes_left=raw.missing_go_to_left,
        inclusive=True,
        leaves=leaves,
        output=output,
        categories=_left_categories(raw) if hasattr(raw, "split_kind") else {},
    )


def _left_categories(raw: Any) -> dict[int, set[int]]:
    """For each split on a native category, the codes that go left."""
    kinds, found = raw.split_kind, {}
    for node in np.flatnonzero((kinds != _NUMERIC) & (raw.children_left >= 0)).tolist():
        words = raw._left_cat_bitset[node].tolist()
        if kinds[node] == _BITSET:
            found[node] = bit_positions(words)
        else:
            codes = range(raw._n_categories[raw.feature[node]])
            found[node] = {code for code in codes if _mixed(words[0] ^ code) & 1}
    return found


def _mixed(word: int) -> int:
    """The "lowbias32" hash, by which extra trees assign categories to their children."""
    word = (word ^ word >> 16) * 0x7FEB352D & _WORD
    word = (word ^ word >> 15) * 0x846CA68B & _WORD
    return word ^ word >> 16
