"""Trees as networkx graphs, and back."""

import copy
import json
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx

from treespec.errors import ModelError, brief
from treespec.model.conditions import Condition
from treespec.model.costs import Costs, best_class, class_costs
from treespec.model.features import Feature, Value, plain_value, plain_values, stated_fields
from treespec.model.graph_attributes import FrozenAttributes, TreeGraph, compound
from treespec.model.leaves import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, ValueLeaf, check_size
from treespec.model.model import Model
from treespec.model.parsing import infer_features, parse_condition
from treespec.model.splits import Split, with_else
from treespec.model.statistics import Statistics, node_statistics
from treespec.model.tree import Header, Tree


def graph_of(tree: Tree) -> "nx.DiGraph[Any]":
    header = tree.header or Header(tree.features)
    is_regression = any(isinstance(leaf, ValueLeaf) for _, leaf in tree.leaves())
    described = header._asdict() | {
        "features": {
            name: stated_fields(feature, "type") for name, feature in header.features.items()
        },
        "classes": header.classes and list(header.classes),
        "training": copy.deepcopy(dict(header.training)) or None,
        "output": tree.output,
        "regression": is_regression or None,
    }
    graph: Any = TreeGraph(**_stated(described))
    # Without its training record, the model's statistics are plain sums of the leaves' counts.
    statistics = node_statistics(Model(tree, classes=header.classes, check=False), tree)
    has_classes = any(isinstance(leaf, ClassLeaf) for _, leaf in tree.leaves())
    ids = tree.preorder()
    graph.add_nodes_from(ids)
    for index, node in enumerate(tree.nodes):
        if isinstance(node, Split):
            attributes = {"feature": node.feature.name} | _pooled(statistics[index], has_classes)
            for condition, child in zip(node.conditions, node.children, strict=True):
                edge = FrozenAttributes(condition=str(condition))
                graph._succ[ids[index]][ids[child]] = graph._pred[ids[child]][ids[index]] = edge
        else:
            attributes = node._asdict() | {"no_prediction": isinstance(node, NoPrediction) or None}
        graph._node[ids[index]] = FrozenAttributes(_stated(attributes))
    frozen: nx.DiGraph[Any] = nx.freeze(graph)
    return frozen


def _stated(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None}


def _pooled(statistics: Statistics, has_classes: bool) -> dict[str, Any]:
    """A split's attributes that describe its training rows."""
    rows = statistics.rows if isinstance(statistics.rows, int) else None
    if has_classes:
        return {"counts": statistics.sums, "rows": rows}
    weight = statistics.weight if statistics.is_weighted else None
    return {"mean": statistics.mean, "rows": rows, "weight": weight}


def model_of(graph: "nx.DiGraph[Any]") -> Model:
    """The single-tree model that a graph and its own attributes describe."""
    tree = tree_of(graph, None)
    assert tree.header is not None
    features, classes, target, training, note = tree.header
    leaves = [leaf for _, leaf in tree.leaves()]
    if any(isinstance(leaf, ScoreLeaf) for leaf in leaves):
        raise ModelError(
            "the graph is one tree of a boosted model, and predicts nothing by itself. Put "
            "Tree.from_graph(graph) in a Model with the other trees."
        )
    labelled = [leaf for leaf in leaves if isinstance(leaf, ClassLeaf)]
    # Counts would need the classes' order, and numbers without classes are a regression.
    is_evident = all(
        isinstance(leaf.predict, str | bool) and not (leaf.counts or leaf.proba)
        for leaf in labelled
    )
    if classes is None and labelled and is_evident:
        labels: set[Any] = {leaf.predict for leaf in labelled}
        classes = tuple(sorted(labels, key=str))
    if classes:
        costs = class_costs(training.get("cost"), classes)
        tree = tree.with_leaves(_with_class(leaf, classes, costs) for leaf in leaves)
    return Model(tree, features, classes, target, training=training, note=note)


def _with_class(leaf: Leaf, classes: tuple[Value, ...], costs: Costs) -> Leaf:
    """A leaf that was a split, or comes from a forest, has no class of its own yet."""
    if not isinstance(leaf, ClassLeaf) or leaf.predict is not None:
        return leaf
    probabilities = leaf.probabilities(classes)
    if len(probabilities) != len(classes):
        return leaf  # The model refuses it, and says why.
    return leaf._replace(predict=classes[best_class(probabilities, costs)])


def tree_of(graph: "nx.DiGraph[Any]", features: Iterable[Feature] | None) -> Tree:
    if not graph.is_directed() or not len(graph) or not nx.is_arborescence(graph):
        raise ModelError(
            "the graph is not a tree. It must be directed, with one root and exactly one edge "
            "into every other node."
        )
    header = _header_of(graph, features)
    by_name = header.features
    ids: list[Hashable] = []

    def expand(node: Hashable) -> Leaf | list[tuple[Condition, Hashable]]:
        ids.append(node)
        if not graph.out_degree(node):
            return _leaf_of(graph.nodes[node], graph.graph.get("regression", False))
        written = [(_text_of(edge), child) for child, edge in graph.succ[node].items()]
        branches = [(parse_condition(text, by_name), to) for text, to in written if text != "else"]
        for text, child in written:
            if text == "else":
                branches = with_else(branches, child)
        if len(branches) > len(written):
            raise ModelError("else takes numbers on both sides here. Give each side an edge.")
        return branches

    root = next(node for node, degree in graph.in_degree() if not degree)
    try:
        tree = Tree.build(root, expand, graph.graph.get("output"))
    except ModelError as error:
        raise ModelError(f"node {brief(ids[-1])}: {error}") from None
    return tree.with_ids(ids).with_header(header)


def _text_of(edge: Mapping[str, Any]) -> str:
    if not isinstance(condition := edge.get("condition"), str | Condition):
        raise ModelError("an edge from it has no condition. Add one, such as condition='x <= 3'.")
    return str(condition).strip()


def _header_of(graph: "nx.DiGraph[Any]", features: Iterable[Feature] | None) -> Header:
    attributes = graph.graph
    try:
        by_name = _features_of(graph) if features is None else {f.name: f for f in features}
        listed = compound(attributes, "classes")
        classes = None if listed is None else plain_values(listed, "the classes")
        training = _keyed_by_class(compound(attributes, "training") or {}, classes or ())
    except (TypeError, AttributeError):
        raise ModelError(
            "the graph's features, classes or training are not as a spec has them. Write them as "
            "in features={'age': {'type': 'number'}}, classes=['no', 'yes']."
        ) from None
    return Header(by_name, classes, attributes.get("target"), training, attributes.get("note"))


def _features_of(graph: "nx.DiGraph[Any]") -> dict[str, Feature]:
    """Those that the graph declares, and then any more that its conditions imply."""
    declared = compound(graph.graph, "features") or {}
    known = {name: Feature(name, **declared[name]) for name in declared}
    conditions = [edge.get("condition") for _, _, edge in graph.edges(data=True)]
    known |= {c.feature.name: c.feature for c in conditions if isinstance(c, Condition)}
    texts = [text for text in conditions if isinstance(text, str) and text.strip() != "else"]
    return known | infer_features(texts, known)


def _keyed_by_class(training: Mapping[str, Any], classes: tuple[Value, ...]) -> dict[str, Any]:
    """JSON's keys are text, so a cost or weight for the class 1 comes back as one for "1"."""
    labels = {json.dumps(label): label for label in classes if not isinstance(label, str)}
    return {
        name: {labels.get(key, key): setting[key] for key in setting}
        if isinstance(setting, Mapping)
        else setting
        for name, setting in training.items()
    }


def _leaf_of(attributes: Mapping[str, Any], is_regression: bool) -> Leaf:
    """A split whose branches were removed becomes a leaf for its training rows."""
    predict, rows, weight, note = map(attributes.get, ("predict", "rows", "weight", "note"))
    check_size(rows, weight)
    counts, proba, score, mean = (
        _numbers(attributes, key) for key in ("counts", "proba", "score", "mean")
    )
    if score is not None:
        return ScoreLeaf(score, rows, weight, note)
    if "feature" in attributes and counts and rows == sum(counts):
        rows = None
    if mean and "predict" not in attributes:
        if is_regression:
            return ValueLeaf(mean[0], rows, weight, note)
        return ScoreLeaf(mean, rows, weight, note)
    if predict is None and counts is None and proba is None:
        if "predict" in attributes or attributes.get("no_prediction"):
            return NoPrediction(rows, weight, note)
        raise ModelError("this leaf says nothing. Give it a 'predict' attribute.")
    label = None if predict is None else plain_value(predict)
    if is_regression and isinstance(label, int | float):
        other_mean = mean[0] if mean and mean[0] != label else None
        return ValueLeaf(float(label), rows, weight, note, other_mean)
    return ClassLeaf(label, counts, proba, rows, weight, note)


def _numbers(attributes: Mapping[str, Any], key: str) -> tuple[float, ...] | None:
    if (given := compound(attributes, key)) is None:
        return None
    try:
        return tuple(map(float, given if isinstance(given, Iterable) else [given])) or None
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{key} must be numbers, not {brief(given)}.") from None
