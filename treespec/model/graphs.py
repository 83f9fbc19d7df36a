"""Trees as networkx graphs, and back."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NoReturn

import networkx as nx

from treespec.errors import ModelError, brief
from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Feature, plain_value
from treespec.model.leaves import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, ValueLeaf, check_size
from treespec.model.parsing import infer_features, parse_condition
from treespec.model.splits import Split, with_else
from treespec.model.tree import Tree


class _FrozenAttributes(dict[str, Any]):
    """``nx.freeze`` guards the shape alone; an edit to an attribute would be lost unnoticed."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise nx.NetworkXError("a tree's graph is frozen: edit a .copy(), then Tree.from_graph")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def graph_of(tree: Tree) -> "nx.DiGraph[Any]":
    graph: Any = nx.DiGraph(features=tuple(tree.features.values()), output=tree.output)
    graph.graph["regression"] = any(isinstance(leaf, ValueLeaf) for _, leaf in tree.leaves())
    ids = tree.preorder()
    graph.add_nodes_from(ids)
    for index, node in enumerate(tree.nodes):
        if isinstance(node, Split):
            attributes: dict[str, Any] = {"feature": node.feature.name}
            for condition, child in zip(node.conditions, node.children, strict=True):
                edge = _FrozenAttributes(condition=condition)
                graph._succ[ids[index]][ids[child]] = graph._pred[ids[child]][ids[index]] = edge
        else:
            attributes = {key: value for key, value in node._asdict().items() if value is not None}
            if isinstance(node, NoPrediction):
                attributes["predict"] = None
        graph._node[ids[index]] = _FrozenAttributes(attributes)
    frozen: nx.DiGraph[Any] = nx.freeze(graph)
    return frozen


def tree_of(graph: "nx.DiGraph[Any]", features: Iterable[Feature] | None) -> Tree:
    if not graph.is_directed() or not len(graph) or not nx.is_arborescence(graph):
        raise ModelError(
            "the graph is not a tree. It must be directed, with one root and exactly one edge "
            "into every other node."
        )
    by_name = {f.name: f for f in features} if features is not None else _features_of(graph)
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
    return tree.with_ids(ids)


def _text_of(edge: Mapping[str, Any]) -> str:
    if not isinstance(edge.get("condition"), str | Interval | Membership):
        raise ModelError("an edge from it has no condition. Add one, such as condition='x <= 3'.")
    return str(edge["condition"]).strip()


def _features_of(graph: "nx.DiGraph[Any]") -> dict[str, Feature]:
    conditions = [edge.get("condition") for _, _, edge in graph.edges(data=True)]
    texts = [text for text in conditions if isinstance(text, str) and text.strip() != "else"]
    known = [*graph.graph.get("features", ())]
    known += [c.feature for c in conditions if isinstance(c, Interval | Membership)]
    return infer_features(texts) | {feature.name: feature for feature in known}


def _leaf_of(attributes: Mapping[str, Any], regression: bool) -> Leaf:
    predict, rows, weight, note = map(attributes.get, ("predict", "rows", "weight", "note"))
    check_size(rows, weight)
    counts, proba, score = (_numbers(attributes, key) for key in ("counts", "proba", "score"))
    if score is not None:
        return ScoreLeaf(score, rows, weight, note)
    if predict is None and counts is None and proba is None:
        if "predict" in attributes:
            return NoPrediction(rows, weight, note)
        raise ModelError("this leaf says nothing. Give it a 'predict' attribute.")
    label = None if predict is None else plain_value(predict)
    if regression and isinstance(label, int | float):
        return ValueLeaf(float(label), rows, weight, note)
    return ClassLeaf(label, counts, proba, rows, weight, note)


def _numbers(attributes: Mapping[str, Any], key: str) -> tuple[float, ...] | None:
    if (given := attributes.get(key)) is None:
        return None
    try:
        return tuple(map(float, given if isinstance(given, Iterable) else [given])) or None
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{key} must be numbers, not {brief(given)}.") from None
