"""What each feature would gain at each node of a tree, and did gain overall."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from treespec.errors import ModelError
from treespec.files import PathLike
from treespec.learning.dataset import Dataset
from treespec.learning.grower.structures import NO_SPLIT, Floats
from treespec.learning.growing import best_candidates
from treespec.learning.preparing import prepare_for
from treespec.learning.settings import Settings
from treespec.learning.weights import weights_as_trained
from treespec.model import ClassLeaf, Leaf, Model, NoPrediction, Split, ValueLeaf
from treespec.model.traversal import region_of
from treespec.prediction.scorer import end_nodes
from treespec.spec import as_model
from treespec.tables.binding import bind, read_truth, warn_of_values
from treespec.text.wording import Wording, conjunction


class Candidate(NamedTuple):
    """One feature's best split of a node. ``after`` is the impurity that it leaves, which for
    entropy is the conditional entropy; only C4.5 has a ``gain_ratio``."""

    feature: str
    after: float
    gain: float
    gain_ratio: float | None
    chosen: bool


class NodeGains(NamedTuple):
    node: int
    path: str
    rows: int
    impurity: float
    candidates: list[Candidate]


def explain_fit(
    model: "Model | PathLike", data: Any, y: Any = None, *, weights: Any = None
) -> pd.DataFrame:
    """For each split of the tree and each feature that could split it: the node's entropy, Gini
    impurity or variance, what the feature's best split leaves of it, and the gain.

    ``weights`` are as in ``update``.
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
    frame = pd.DataFrame(records, columns=[*columns, "gain_ratio", "chosen"])
    return frame if settings.algorithm == "c4.5" else frame.drop(columns="gain_ratio")


def node_gains(model: Model, data: Dataset, settings: Settings) -> Iterator[NodeGains]:
    tree, wording = model.tree, Wording(model)
    reached = end_nodes(model, data.table())[:, 0]
    by_node = np.argsort(reached, kind="stable")
    reached, squared_unit = reached[by_node], data.target_scale[1] ** 2
    for index, split in tree.splits():
        rows = by_node[reached.searchsorted(index) : reached.searchsorted(tree.stops[index])]
        if not len(rows):
            continue
        node, best_splits = best_candidates(data, settings, rows)
        weight = float(node["weight"])
        impurity = float(node["impurity"]) / weight
        if data.classes is None:
            weights = None if data.weights is None else data.weights[rows]
            deviations = data.scaled_targets[rows] - node["value"]
            impurity = float(np.average(deviations**2, weights=weights))
        candidates = [
            Candidate(
                column.feature.name,
                max(0.0, impurity - gain / weight) * squared_unit,
                max(0.0, gain / weight) * squared_unit,
                gain / split_entropy if settings.algorithm == "c4.5" else None,
                column.feature.name == split.feature.name,
            )
            for column, (gain, split_entropy, *_) in zip(
                data.columns, best_splits.tolist(), strict=True
            )
            if gain != NO_SPLIT
        ]
        path = conjunction(wording.phrases(region_of(tree, index) or ())) or "every row"
        yield NodeGains(index, path, len(rows), impurity * squared_unit, candidates)


def importances(model: "Model | PathLike") -> "pd.Series[float]":
    """Each feature's share of all the impurity that the splits remove, largest first.

    It is worked out from the leaves' counts, so it needs no data. A forest's trees count alike.
    """
    model = as_model(model)
    uses_entropy = Settings.from_training(model.training).uses_entropy and bool(model.classes)
    shares = dict.fromkeys(model.features, 0.0)
    for tree in model.trees:
        tallies: list[Any] = [None] * len(tree.nodes)
        gains = dict.fromkeys(tree.features, 0.0)
        for index, node in reversed(list(enumerate(tree.nodes))):
            if not isinstance(node, Split):
                tallies[index] = _tally(node, model.outputs.width)
                continue
            parts = np.array([tallies[child] for child in node.children])
            tallies[index] = parts.sum(axis=0)
            gains[node.feature.name] += _gain(parts[parts[:, 0] > 0], uses_entropy)
        total = sum(gains.values())
        for name, gain in gains.items():
            shares[name] += gain / total if total else 0.0
    result = pd.Series(shares, name="importance", dtype=float)
    return (result / (result.sum() or 1)).sort_values(ascending=False, kind="stable")


def _tally(leaf: Leaf, width: int) -> list[float]:
    """The weight, then each class's weight or the targets' sum."""
    if isinstance(leaf, ClassLeaf) and leaf.counts is not None:
        return [sum(leaf.counts), *leaf.counts]
    weight = leaf.rows if leaf.weight is None else leaf.weight
    if isinstance(leaf, ValueLeaf) and weight is not None:
        return [weight, weight * leaf.predict]
    if isinstance(leaf, NoPrediction):
        return [0.0] * (1 + width)
    raise ModelError(
        "importances need counts or rows in every leaf, of a tree or a forest. "
        "For a single tree, treespec update --counts-only adds them."
    )


def _gain(parts: Floats, uses_entropy: bool) -> float:
    weights, sums = parts[:, :1], parts[:, 1:]
    with np.errstate(all="ignore"):
        means, overall = sums / weights, sums.sum(axis=0) / weights.sum()
        terms = (
            sums * np.log2(means / overall) if uses_entropy else weights * (means - overall) ** 2
        )
    return max(0.0, float(np.nansum(terms)))
