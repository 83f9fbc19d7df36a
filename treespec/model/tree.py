"""One decision tree."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from treespec.errors import ModelError
from treespec.memory import collector_paused
from treespec.model.conditions import Condition
from treespec.model.features import Feature, Value
from treespec.model.leaves import Leaf
from treespec.model.regions import Region
from treespec.model.splits import Split, branch_order

if TYPE_CHECKING:
    import networkx as nx

MAX_DEPTH = 500

Node: TypeAlias = Split | Leaf
Handle = TypeVar("Handle")


@dataclass(frozen=True)
class Tree:
    """An immutable tree. Make one with ``Tree.build`` or ``Tree.from_graph``, which check it.

    ``nodes`` are in pre-order with branches in canonical order, so the root is 0 and a child
    comes after its parent. ``output`` is the class that a boosted tree feeds, if it feeds one.
    """

    nodes: tuple[Node, ...]
    output: Value | None = None
    ids: tuple[Hashable, ...] | None = field(default=None, compare=False)

    @classmethod
    def build(
        cls,
        root: Handle,
        expand: Callable[[Handle], Leaf | list[tuple[Condition, Handle]]],
        output: Value | None = None,
        max_depth: float = MAX_DEPTH,
    ) -> "Tree":
        """Unfold a tree from any source. ``expand`` turns one of the source's nodes into a leaf
        or a list of branches, and is called once for each node, in the order of ``nodes``."""
        nodes: list[Node] = []
        children_of: dict[int, list[int]] = {-1: []}
        pending = [(root, -1, 0)]
        with collector_paused():
            while pending:
                handle, parent, depth = pending.pop()
                index = len(nodes)
                children_of[parent].append(index)
                found = expand(handle)
                if not isinstance(found, list):
                    nodes.append(found)
                    continue
                if depth == max_depth:
                    raise ModelError(
                        f"the tree is more than {MAX_DEPTH} levels deep, which is the limit. "
                        "Use a shallower tree."
                    )
                order = branch_order([condition for condition, _ in found])
                nodes.append(Split(tuple([found[position][0] for position in order]), ()))
                children_of[index] = []
                pending += [(found[position][1], index, depth + 1) for position in order[::-1]]
            for index, node in enumerate(nodes):
                if isinstance(node, Split):
                    nodes[index] = Split(node.conditions, tuple(children_of[index]))
        return cls(tuple(nodes), output)

    @classmethod
    def from_graph(
        cls, graph: "nx.DiGraph[Any]", features: Iterable[Feature] | None = None
    ) -> "Tree":
        """Make a tree from a directed graph, keeping its node ids.

        Each edge has a ``condition``: text in the spec's grammar, or another tree's. Each leaf
        has the attributes of a spec's leaf, such as ``predict`` and ``counts``. Without
        ``features``, they are those of the graph's own tree, or what the conditions imply.
        """
        from treespec.model.graphs import tree_of

        return tree_of(graph, features)

    @cached_property
    def graph(self) -> "nx.DiGraph[Any]":
        """The tree as a frozen networkx graph. Change a ``.copy()``, then call ``from_graph``."""
        from treespec.model.graphs import graph_of

        return graph_of(self)

    def preorder(self) -> list[Hashable]:
        """The graph's node ids, each parent before its children."""
        return list(self.ids or range(len(self.nodes)))

    def postorder(self) -> list[Hashable]:
        """The graph's node ids, each parent after its children."""
        mirrored, pending = [], [0]
        while pending:
            mirrored.append(pending.pop())
            if isinstance(node := self.nodes[mirrored[-1]], Split):
                pending += node.children
        ids = self.preorder()
        return [ids[index] for index in reversed(mirrored)]

    @cached_property
    def depths(self) -> Sequence[int]:
        """Each node's distance from the root."""
        depths = [0] * len(self.nodes)
        for index, split in self.splits():
            for child in split.children:
                depths[child] = depths[index] + 1
        return depths

    @property
    def depth(self) -> int:
        """Branches on the longest way from the root to a leaf; a lone leaf has depth 0."""
        return max(self.depths)

    @cached_property
    def n_leaves(self) -> int:
        return sum(not isinstance(node, Split) for node in self.nodes)

    @cached_property
    def features(self) -> Mapping[str, Feature]:
        """The features that the tree tests, by name."""
        tested = (node.conditions[0].feature for node in self.nodes if isinstance(node, Split))
        return MappingProxyType({feature.name: feature for feature in tested})

    def splits(self) -> Iterator[tuple[int, Split]]:
        return ((i, node) for i, node in enumerate(self.nodes) if isinstance(node, Split))

    def leaves(self) -> Iterator[tuple[int, Leaf]]:
        return ((i, node) for i, node in enumerate(self.nodes) if not isinstance(node, Split))

    def regions(self) -> Iterator[tuple[Region, int | None]]:
        """Cut the space of rows into regions, each with the index of the leaf that it reaches,
        or None where it gets no prediction. Leaves that no row can reach are left out."""
        pending: list[tuple[Region, int | None]] = [(Region(), 0)]
        while pending:
            region, index = pending.pop()
            if index is None or not isinstance(node := self.nodes[index], Split):
                yield region, index
                continue
            for condition, child in reversed(node.destinations()):
                if (narrowed := region.restrict(condition)) is not None:
                    pending.append((narrowed, child))

    def path(self, row: Mapping[str, Any]) -> list[int]:
        """The indexes of the nodes that a row of typed values visits. The last is its leaf, or
        the split that has no branch for it."""
        visited = [0]
        while isinstance(node := self.nodes[visited[-1]], Split):
            child = node.child_for(row[node.feature.name])
            if child is None:
                break
            visited.append(child)
        return visited

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, (self.nodes, self.output, self.ids)

    def __repr__(self) -> str:
        return f"<Tree leaves={self.n_leaves} depth={self.depth}>"
