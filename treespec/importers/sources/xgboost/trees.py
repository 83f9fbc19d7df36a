"""One tree of XGBoost's JSON: parallel arrays, with an entry for each node."""

from collections.abc import Callable, Sequence
from typing import Any

from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.errors import damaged
from treespec.model import Condition, Leaf, ScoreLeaf, Tree, Value
from treespec.model.bulk import suits_arrays
from treespec.model.floats import to_float32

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


def tree_reader(
    builder: Builder, raw_trees: Sequence[Any]
) -> Callable[[Any, float, Value | None], Tree]:
    """``_read_tree`` for the trees of one model, by way of arrays where that is quicker."""
    n_nodes = sum(len(raw["left_children"]) for raw in raw_trees)
    if not suits_arrays(n_nodes):
        return lambda raw, factor, output: _read_tree(raw, factor, builder, output)
    from treespec.importers.binary_trees import BinaryTreeReader
    from treespec.importers.sources.xgboost.arrays import binary_tree

    reader = BinaryTreeReader(builder, n_nodes)

    def read(raw: Any, factor: float, output: Value | None) -> Tree:
        is_plain = not (has_vector_leaves(raw) or category_sets(raw))
        tree = reader.tree(binary_tree(raw, factor), output) if is_plain else None
        return tree or _read_tree(raw, factor, builder, output)

    return read


def _read_tree(raw: Any, factor: float, builder: Builder, output: Value | None) -> Tree:
    """``factor`` multiplies the scores, as dart does. ``output`` is the class that they are for."""
    lefts, rights, numbers = raw["left_children"], raw["right_children"], raw["split_conditions"]
    columns, default_left, members = raw["split_indices"], raw["default_left"], category_sets(raw)
    # Before 3.2, a tree with vector leaves has no cover.
    covers: list[float | None] = [*map(float, raw.get("sum_hessian", ()))] or [None] * len(lefts)
    vectors = _leaf_vectors(raw) if has_vector_leaves(raw) else None

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        if lefts[node] < 0:
            if vectors is None:
                return ScoreLeaf((float(numbers[node]) * factor,), weight=covers[node])
            return ScoreLeaf(tuple(score * factor for score in vectors[node]), weight=covers[node])
        children, missing = (lefts[node], rights[node]), LEFT if default_left[node] else RIGHT
        if node in members:
            branches = builder.among(columns[node], members[node], RIGHT, missing)
        else:
            branches = builder.cut(columns[node], to_float32(numbers[node]), False, missing)
        return [(condition, children[side]) for condition, side in branches]

    return build_tree(0, expand, len(lefts), output)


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
