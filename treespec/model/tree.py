"""One decision tree."""

import math
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import compress
from operator import eq, ne
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar, overload

from treespec.errors import ModelError
from treespec.model.columns import (
    NO_PREDICTION,
    NONE,
    LeafColumns,
    NodeColumns,
    pack_leaves,
    pack_nodes,
)
from treespec.model.columns import Node as Node
from treespec.model.conditions import Condition
from treespec.model.features import Feature, Value
from treespec.model.leaves import Leaf
from treespec.model.splits import Split, branch_order

if TYPE_CHECKING:
    import networkx as nx

MAX_DEPTH = 500

Handle = TypeVar("Handle")


class Header(NamedTuple):
    """What a model says beside its trees. A tree's graph carries it, to stand for the model."""

    features: Mapping[str, Feature]
    classes: tuple[Value, ...] | None = None
    target: str | None = None
    training: Mapping[str, Any] = MappingProxyType({})
    note: str | None = None


class Tree:
    """An immutable tree. Make one with ``Tree.build`` or ``Tree.from_graph``, which check it.

    Nodes are numbered in pre-order with branches in canonical order, so the root is 0 and a
    subtree is one run of numbers. They are stored as columns; ``nodes`` gives views of them.

    Attributes:
        output: The class that a boosted tree feeds, if it feeds one.
        ids: The nodes' ids in the graph that the tree came from, if it did.
        header: That of the model or graph that the tree is from. It is no part of the tree's value.
    """

    node_columns: NodeColumns
    leaf_columns: LeafColumns
    output: Value | None
    ids: tuple[Hashable, ...] | None
    header: Header | None = None

    def __init__(
        self,
        nodes: Sequence[Node],
        output: Value | None = None,
        ids: tuple[Hashable, ...] | None = None,
    ) -> None:
        """``nodes`` are taken on trust: in pre-order, and with valid, ordered splits."""
        leaves = pack_leaves(node for node in nodes if not isinstance(node, Split))
        vars(self).update(
            node_columns=pack_nodes(nodes), leaf_columns=leaves, output=output, ids=ids
        )

    @classmethod
    def from_columns(
        cls,
        nodes: NodeColumns,
        leaves: LeafColumns,
        output: Value | None = None,
        ids: tuple[Hashable, ...] | None = None,
    ) -> "Tree":
        tree = cls.__new__(cls)
        vars(tree).update(node_columns=nodes, leaf_columns=leaves, output=output, ids=ids)
        return tree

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
        nodes: list[Any] = []
        pending: list[tuple[Handle, list[int], int]] = [(root, [], 0)]
        while pending:
            handle, siblings, depth = pending.pop()
            siblings.append(len(nodes))
            found = expand(handle)
            if not isinstance(found, list):
                nodes.append(found)
                continue
            if depth == max_depth:
                raise too_deep()
            order = branch_order([condition for condition, _ in found])
            children: Any = []  # Filled in as each child is reached.
            nodes.append(Split(tuple([found[position][0] for position in order]), children))
            pending += [(found[position][1], children, depth + 1) for position in order[::-1]]
        return cls(nodes, output)

    @classmethod
    def from_graph(
        cls, graph: "nx.DiGraph[Any]", features: Iterable[Feature] | None = None
    ) -> "Tree":
        """Make a tree from a directed graph, keeping its node ids.

        Each edge has a ``condition``: text in the spec's grammar. Each leaf has the attributes of
        a spec's leaf, such as ``predict`` and ``counts``. Without ``features``, they are those
        that the graph declares, and any more that the conditions imply.
        """
        from treespec.model.graphs import tree_of

        return tree_of(graph, features)

    @cached_property
    def graph(self) -> "nx.DiGraph[Any]":
        """The tree as a frozen networkx graph. To change the tree, edit a ``.copy()``."""
        from treespec.model.graphs import graph_of

        return graph_of(self)

    def preorder(self) -> list[Hashable]:
        """The graph's node ids, each parent before its children."""
        return list(self.ids or range(self.n_nodes))

    def postorder(self) -> list[Hashable]:
        """The graph's node ids, each parent after its children."""
        ids, stops = self.preorder(), self.stops
        return [ids[i] for i in sorted(range(self.n_nodes), key=lambda i: (stops[i], -i))]

    @property
    def nodes(self) -> "NodeViews":
        return NodeViews(self)

    @property
    def n_nodes(self) -> int:
        return len(self.node_columns.stop)

    @property
    def n_leaves(self) -> int:
        return len(self.leaf_columns.kind)

    @cached_property
    def depth(self) -> int:
        """Branches on the longest path from the root to a leaf; a lone leaf has depth 0."""
        return max(self.depths)

    @property
    def depths(self) -> Sequence[int]:
        """Each node's distance from the root."""
        return self.node_columns.depth

    @property
    def parents(self) -> Sequence[int]:
        """Each node's parent; -1 for the root."""
        return self.node_columns.parent

    @property
    def stops(self) -> Sequence[int]:
        """For each node, the index after the last node of its subtree."""
        return self.node_columns.stop

    @cached_property
    def features(self) -> Mapping[str, Feature]:
        """The features that the tree tests, by name, in the order of their first branches."""
        columns = self.node_columns
        tested = (columns.features[p] for p in dict.fromkeys(columns.feature) if p != NONE)
        return MappingProxyType({feature.name: feature for feature in tested})

    @property
    def notes(self) -> list[str]:
        """The leaves' notes."""
        return [note for note in self.leaf_columns.notes.values() if note]

    @property
    def has_notes(self) -> bool:
        return bool(self.leaf_columns.notes)

    @property
    def has_overrides(self) -> bool:
        """Whether some leaf has ``proba`` beside its counts, or a ``mean`` beside its number."""
        return bool(self.leaf_columns.observed)

    @property
    def has_weights(self) -> bool:
        """Whether some leaf has a ``weight``."""
        return not all(map(math.isnan, self.leaf_columns.weight))

    @property
    def has_null_leaves(self) -> bool:
        """Whether some leaf gives no prediction."""
        return NO_PREDICTION in self.leaf_columns.kind

    def is_leaf(self, index: int) -> bool:
        return self.node_columns.stop[index] == index + 1

    def children(self, index: int) -> list[int]:
        return self.node_columns.children(index)

    def condition(self, index: int) -> Condition:
        """The condition of the branch that leads to a node other than the root."""
        return self.node_columns.condition(index)

    def leaf(self, index: int) -> Leaf:
        return self.leaf_columns.leaf(self.node_columns.leaf[index])

    def split(self, index: int) -> Split:
        children = self.node_columns.children(index)
        return Split(tuple(map(self.node_columns.condition, children)), tuple(children))

    def leaf_indexes(self) -> Iterator[int]:
        return compress(range(self.n_nodes), map(eq, self.stops, range(1, self.n_nodes + 1)))

    def split_indexes(self) -> Iterator[int]:
        return compress(range(self.n_nodes), map(ne, self.stops, range(1, self.n_nodes + 1)))

    def nth_split(self, number: int) -> int:
        """The index of a split, given how many splits come before it."""
        leaves_before = self.node_columns.leaf
        return bisect_right(range(self.n_nodes), number, key=lambda i: i - leaves_before[i]) - 1

    def leaves(self) -> Iterator[tuple[int, Leaf]]:
        return zip(self.leaf_indexes(), self.leaf_columns.leaves(), strict=True)

    def splits(self) -> Iterator[tuple[int, Split]]:
        conditions, stops = self.node_columns.conditions(), self.stops
        for index, stop in enumerate(stops):
            if stop == index + 1:
                continue
            second = stops[index + 1]
            if second < stop and stops[second] == stop:  # Most splits have two branches.
                yield index, Split((conditions[index + 1], conditions[second]), (index + 1, second))
            else:
                children = self.children(index)
                yield index, Split(tuple([conditions[i] for i in children]), tuple(children))

    def with_leaves(self, leaves: Iterable[Leaf]) -> "Tree":
        """The same splits above other leaves, given in pre-order."""
        return Tree.from_columns(self.node_columns, pack_leaves(leaves), self.output, self.ids)

    def with_ids(self, ids: Iterable[Hashable]) -> "Tree":
        return Tree.from_columns(self.node_columns, self.leaf_columns, self.output, tuple(ids))

    def with_header(self, header: Header) -> "Tree":
        tree = Tree.__new__(Tree)
        vars(tree).update(vars(self), header=header)
        vars(tree).pop("graph", None)
        return tree

    def renamed(self, features: Mapping[str, Feature], labels: Mapping[Value, Value]) -> "Tree":
        """The tree with each feature, by its old name, and each class replaced."""
        nodes, leaves = self.node_columns, self.leaf_columns
        return Tree.from_columns(
            nodes._replace(features=tuple(features.get(old.name, old) for old in nodes.features)),
            leaves._replace(labels=tuple(labels[old] for old in leaves.labels)),
            None if self.output is None else labels[self.output],
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return self.output == other.output and all(map(eq, self._content(), other._content()))

    def __hash__(self) -> int:
        return hash((self.node_columns.last.tobytes(), self.leaf_columns.values.tobytes()))

    def _content(self) -> Iterator[Any]:
        """All that the tree says, cheapest part first, however it numbers its features, values and
        labels. Floats are given as bytes, so that NaN equals NaN."""
        nodes, leaves = self.node_columns, self.leaf_columns
        yield from (nodes.stop, nodes.flags, leaves.kind, leaves.notes, leaves.observed)
        for floats in (nodes.first, nodes.last, leaves.rows, leaves.weight, leaves.values):
            yield floats.tobytes()
        yield dict(self.features)
        names = [feature.name for feature in nodes.features]
        yield [*map(names.__getitem__, nodes.feature[1:])]
        yield [*map((*leaves.labels, None).__getitem__, leaves.label)]
        if any(feature.is_category for feature in self.features.values()):
            branches = zip(nodes.feature[1:], nodes.mask[1:], strict=True)
            yield [nodes.masks[mask] for at, mask in branches if nodes.features[at].is_category]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a tree is immutable. Edit a copy of its graph, then Tree.from_graph.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree.from_columns, (self.node_columns, self.leaf_columns, self.output, self.ids)

    def __repr__(self) -> str:
        return f"<Tree leaves={self.n_leaves} depth={self.depth}>"


class NodeViews(Sequence[Node]):
    """A tree's nodes, each made when it is asked for. Iterating is cheaper than indexing."""

    __slots__ = ("_tree",)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def __len__(self) -> int:
        return self._tree.n_nodes

    @overload
    def __getitem__(self, index: int) -> Node: ...
    @overload
    def __getitem__(self, index: slice) -> list[Node]: ...
    def __getitem__(self, index: int | slice) -> Node | list[Node]:
        tree, chosen = self._tree, range(self._tree.n_nodes)[index]
        if isinstance(chosen, range):
            return [self[position] for position in chosen]
        return tree.leaf(chosen) if tree.is_leaf(chosen) else tree.split(chosen)

    def __iter__(self) -> Iterator[Node]:
        splits, leaves = self._tree.splits(), self._tree.leaf_columns.leaves()
        for after, stop in enumerate(self._tree.stops, 1):
            yield next(leaves) if stop == after else next(splits)[1]


def too_deep() -> ModelError:
    return ModelError(
        f"the tree is more than {MAX_DEPTH} levels deep, which is the limit. Use a shallower tree."
    )
