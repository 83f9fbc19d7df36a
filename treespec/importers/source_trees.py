"""Binary trees in the form that the libraries store them, as parallel lists -> ``Tree``s."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from treespec.importers.builder import LEFT, RIGHT, Builder, build_tree
from treespec.importers.columns import Cell
from treespec.model import Condition, Leaf, Tree, Value
from treespec.model.bulk import suits_arrays

if TYPE_CHECKING:
    from treespec.model.arrays import Leaves


@dataclass(frozen=True)
class SourceTree:
    """One of a source's trees, with its root at node 0.

    Attributes:
        left, right, column, threshold, missing_goes_left: Lists or arrays of shape (nodes,).
            A leaf's ``left`` is negative. A row goes left if its cell is below the threshold.
        inclusive: Whether a cell that equals the threshold goes left too.
        leaves: One for each leaf, in the order of the nodes.
        output: The class that the tree scores, if it scores only one.
        categories: For each node that splits on a category, the codes that go to ``category_side``.
    """

    left: Any
    right: Any
    column: Any
    threshold: Any
    missing_goes_left: Any
    inclusive: bool
    leaves: "list[Leaf] | Leaves"
    output: Value | None = None
    categories: Mapping[int, Container[Cell]] = field(default_factory=dict)
    category_side: int = LEFT


def read_trees(builder: Builder, sources: Sequence[SourceTree]) -> list[Tree]:
    """The trees of one model. Where it has many nodes, they are read in bulk if they can be."""
    in_bulk: Sequence[Tree | None] = [None] * len(sources)
    if suits_arrays(sum(len(source.left) for source in sources)):
        from treespec.importers.bulk_trees import read_in_bulk

        in_bulk = read_in_bulk(builder, sources)
    pairs = zip(in_bulk, sources, strict=True)
    return [tree or read_by_node(builder, source) for tree, source in pairs]


def read_by_node(builder: Builder, source: SourceTree) -> Tree:
    left, right, columns = _listed(source.left), _listed(source.right), _listed(source.column)
    thresholds, missing_goes_left = _listed(source.threshold), _listed(source.missing_goes_left)
    leaves = source.leaves if isinstance(source.leaves, list) else source.leaves.views()
    leaf_nodes = [node for node, child in enumerate(left) if child < 0]
    leaf_at = dict(zip(leaf_nodes, leaves, strict=True))

    def expand(node: int) -> Leaf | list[tuple[Condition, int]]:
        if node in leaf_at:
            return leaf_at[node]
        missing = LEFT if missing_goes_left[node] else RIGHT
        if (codes := source.categories.get(node)) is not None:
            branches = builder.among(columns[node], codes, source.category_side, missing)
        else:
            branches = builder.cut(columns[node], thresholds[node], source.inclusive, missing)
        children = left[node], right[node]
        return [(condition, children[side]) for condition, side in branches]

    return build_tree(0, expand, len(left), source.output)


def _listed(values: Any) -> list[Any]:
    return values if isinstance(values, list) else list(values.tolist())


def bit_positions(words: Sequence[int]) -> set[int]:
    """The members of a bitset of 32-bit words, as which the libraries store category codes."""
    return {
        32 * i + bit for i, word in enumerate(words) if word for bit in range(32) if word >> bit & 1
    }
