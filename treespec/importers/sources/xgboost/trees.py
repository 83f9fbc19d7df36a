"""One tree of XGBoost's JSON: parallel arrays, with an entry for each node."""

from array import array
from typing import Any

from treespec.importers.builder import RIGHT
from treespec.importers.errors import damaged
from treespec.importers.source_trees import SourceTree
from treespec.model import ScoreLeaf, Value

_NODE_ARRAYS = (
    *("left_children", "right_children", "parents"),
    *("split_indices", "split_conditions", "default_left"),
)


def check_tree(raw: Any, position: int, n_features: int) -> None:
    """Refuse a tree whose arrays disagree with each other."""
    size = int(raw["tree_param"]["num_nodes"])
    lengths = {len(raw[key]) for key in _NODE_ARRAYS}
    if "sum_hessian" in raw or not has_vector_leaves(raw):
        lengths.add(len(raw["sum_hessian"]))
    if "split_type" in raw:
        lengths.add(len(raw["split_type"]))
    if lengths != {size} or raw["id"] != position:
        raise damaged(f"tree {position} is out of place, or lacks some of its {size} nodes")
    parents, columns, rights = raw["parents"], raw["split_indices"], raw["right_children"]
    for node, left in enumerate(raw["left_children"]):
        if left == -1:
            continue
        right = rights[node]
        are_nodes = 0 < left < size and 0 < right < size and left != right
        if not are_nodes or not parents[left] == parents[right] == node:
            raise damaged(f"the branches of tree {position} go astray or lead in a circle")
        if not 0 <= columns[node] < n_features:
            raise damaged(f"tree {position} tests a column that the model does not have")
    is_listed = sum(raw.get("categories_sizes", ())) == len(raw.get("categories", ()))
    lefts = raw["left_children"]
    marked = {node for node, kind in enumerate(raw.get("split_type", ())) if kind}
    if not is_listed or any(lefts[node] >= 0 for node in marked ^ set(category_sets(raw))):
        raise damaged(f"tree {position} lacks some of its categories")


def category_sets(raw: Any) -> dict[int, set[int]]:
    """The codes that go right, for each node that splits on a category."""
    keys = ("categories_nodes", "categories_segments", "categories_sizes")
    segments = zip(*(raw.get(key, ()) for key in keys), strict=True)
    return {node: set(raw["categories"][start : start + size]) for node, start, size in segments}


def has_vector_leaves(raw: Any) -> bool:
    return int(raw["tree_param"]["size_leaf_vector"]) > 1


def source_tree(raw: Any, factor: float, output: Value | None) -> SourceTree:
    """``factor`` multiplies the scores, as dart does. ``output`` is the class that they are for."""
    lefts, numbers = raw["left_children"], raw["split_conditions"]
    nodes = [node for node, left in enumerate(lefts) if left < 0]
    scores: list[tuple[float, ...]]
    if has_vector_leaves(raw):
        vectors = _leaf_vectors(raw)
        scores = [tuple(score * factor for score in vectors[node]) for node in nodes]
    else:
        scores = [(float(numbers[node]) * factor,) for node in nodes]
    # Before 3.2, a tree with vector leaves has no cover.
    covers: list[float | None] = [*map(float, raw.get("sum_hessian", ()))] or [None] * len(lefts)
    return SourceTree(
        left=lefts,
        right=raw["right_children"],
        column=raw["split_indices"],
        threshold=array("f", numbers),
        missing_goes_left=raw["default_left"],
        inclusive=False,
        leaves=[ScoreLeaf(own, None, covers[n]) for own, n in zip(scores, nodes, strict=True)],
        output=output,
        categories=category_sets(raw),
        category_side=RIGHT,
    )


def _leaf_vectors(raw: Any) -> dict[int, list[float]]:
    """The scores of each leaf, by its node."""
    width, lefts = int(raw["tree_param"]["size_leaf_vector"]), raw["left_children"]
    rows = {node: raw["right_children"][node] for node, left in enumerate(lefts) if left < 0}
    # From 3.2, a leaf's right child is its row of leaf_weights. Before, every node has a row.
    if any(row >= 0 for row in rows.values()):
        scores, expected = raw["leaf_weights"], len(rows)
    else:
        scores, expected, rows = raw["base_weights"], len(lefts), {node: node for node in rows}
    if len(scores) != expected * width:
        raise damaged(f"tree {raw['id']} lacks some of its scores")
    return {node: scores[row * width : (row + 1) * width] for node, row in rows.items()}
