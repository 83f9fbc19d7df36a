"""``explain_fit``: what each feature would gain at each split of a tree."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treespec.learning.dataset import Column, Dataset
from treespec.learning.grower.structures import NO_SPLIT
from treespec.learning.growing import best_candidates
from treespec.learning.preparing import prepare_for
from treespec.learning.settings import Settings
from treespec.learning.weights import weights_as_trained
from treespec.model import Feature, Model, Value
from treespec.model.conditions import numbers_between, values_between
from treespec.model.spelling import name_text
from treespec.model.traversal import region_of
from treespec.prediction.routing import RowsByNode
from treespec.prediction.scorer import apply_nodes
from treespec.spec import ModelLike, as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.text.wording import Wording, conjunction


class Candidate(NamedTuple):
    """One feature's best split of a node. ``after`` is the impurity that it leaves, which for
    entropy is the conditional entropy; only C4.5 has a ``gain_ratio``.

    Attributes:
        threshold: The highest number, or ordered value, that goes left; None if there is none.
        chance: What is taken off the gain of a category, as due to chance, before features compete.
        label: The condition of the left branch if there is a threshold, or else the feature's name.
    """

    feature: str
    after: float
    gain: float
    gain_ratio: float | None
    chosen: bool
    threshold: Value | None
    chance: float
    label: str


class NodeGains(NamedTuple):
    node: int
    path: str
    rows: int
    impurity: float
    candidates: list[Candidate]


def explain_fit(model: ModelLike, data: Any, y: Any = None, *, weights: Any = None) -> pd.DataFrame:
    """Why each split was chosen: what every feature would have gained there.

    Args:
        model: A single tree, or its spec's path.
        data: The table that it was fitted on.
        y: The target's values, if the table does not have its column.
        weights: As in ``update``.

    Returns:
        A row for each split and each feature that could make it. The columns give the node's
        entropy, Gini impurity or variance, what the feature's best split leaves of it, the
        ``gain``, the split's ``threshold``, and how much of a category's gain is put down to
        ``chance``.
    """
    model = as_model(model)
    table = bind(model, data, model.training.get("weights"))
    truth = read_truth(model, table, y)
    warn_of_values(table, model)
    row_weights, _ = weights_as_trained(model, table, truth, weights)
    settings = Settings.from_training(model.training)
    measure = settings.measure(model.classes is None)
    rows = prepare_for(model, table, truth, row_weights, settings)
    records = [
        (node.node, node.path, node.rows, node.impurity, *candidate)
        for node in node_gains(model, rows, settings)
        for candidate in node.candidates
    ]
    columns = ["node", "path", "rows", measure, "feature", f"conditional_{measure}", "gain"]
    columns += ["gain_ratio", "chosen", "threshold", "chance", "label"]
    unwanted = ["label"] if settings.algorithm == "c4.5" else ["label", "gain_ratio"]
    return pd.DataFrame(records, columns=columns).drop(columns=unwanted)


def node_gains(model: Model, data: Dataset, settings: Settings) -> Iterator[NodeGains]:
    """For each split that some row of ``data`` reaches, in pre-order: every feature's best split
    of those rows."""
    tree, wording = model.tree, Wording(model)
    by_node = RowsByNode(apply_nodes(model, data.table())[:, 0])
    squared_unit = data.target_scale[1] ** 2
    for index, split in tree.splits():
        rows = by_node.between(index, tree.stops[index])
        if not len(rows):
            continue
        node, best_splits, thresholds = best_candidates(data, settings, rows)
        weight = float(node["weight"])
        impurity = float(node["impurity"]) / weight
        if data.classes is None:
            weights = None if data.weights is None else data.weights[rows]
            deviations = data.scaled_targets[rows] - node["value"]
            impurity = float(np.average(deviations**2, weights=weights))
        candidates = []
        for column, best, threshold in zip(data.columns, best_splits, thresholds, strict=True):
            if best["gain"] == NO_SPLIT:
                continue
            gain = float(best["gain"] + best["chance"])
            candidate = Candidate(
                column.feature.name,
                max(0.0, impurity - gain / weight) * squared_unit,
                max(0.0, gain / weight) * squared_unit,
                gain / float(best["split_entropy"]) if settings.algorithm == "c4.5" else None,
                column.feature.name == split.feature.name,
                _as_value(column, float(threshold)),
                float(best["chance"]) / weight * squared_unit,
                _label(column.feature, float(threshold)),
            )
            candidates.append(candidate)
        path = conjunction(wording.phrases(region_of(tree, index) or ())) or "every row"
        yield NodeGains(index, path, len(rows), impurity * squared_unit, candidates)


def _label(feature: Feature, threshold: float) -> str:
    if np.isnan(threshold):
        return name_text(feature.name)
    if feature.is_category:
        return str(values_between(feature, None, (int(threshold), True)))
    return str(numbers_between(feature, None, (threshold, True)))


def _as_value(column: Column, threshold: float) -> Value | None:
    if np.isnan(threshold):
        return None
    return column.feature.values[int(threshold)] if column.feature.is_category else threshold
