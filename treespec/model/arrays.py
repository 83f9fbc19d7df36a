"""Trees as numpy arrays: how the grower, importers, spec and scorer exchange them in bulk."""

from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treespec.model import columns
from treespec.model.columns import LeafColumns, NodeColumns, pack_leaves
from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Feature, Value
from treespec.model.leaves import Leaf
from treespec.model.tree import MAX_DEPTH, Tree, too_deep

Ints: TypeAlias = NDArray[np.integer[Any]]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

# Enough to spread numpy's cost for each call over many small trees, yet to stay in the cache.
BATCH_NODES = 10_000


class Branches(NamedTuple):
    """Conditions as arrays of one length.

    Attributes:
        feature: A position in ``features``, or -1 for no branch at all, as above a root.
        first, last: On a number, the ends of the ``Interval``; otherwise 0.
        mask: On a category, a position in ``masks``, which are ``Membership``'s; otherwise 0.
    """

    feature: Ints
    first: Floats
    last: Floats
    mask: Ints
    takes_missing: Mask
    takes_unlisted: Mask
    features: tuple[Feature, ...]
    masks: tuple[int, ...] = ()

    @classmethod
    def on_numbers(
        cls, features: Sequence[Feature], feature: Ints, first: Floats, last: Floats, missing: Mask
    ) -> "Branches":
        mask, unlisted = np.zeros(len(feature), np.int32), np.zeros(len(feature), bool)
        return cls(feature, first, last, mask, missing, unlisted, tuple(features))

    @property
    def arrays(self) -> tuple[NDArray[Any], ...]:
        return self[:6]

    @property
    def is_category(self) -> Mask:
        return np.array([f.is_category for f in self.features] + [False])[self.feature]

    @property
    def is_float32(self) -> Mask:
        return np.array([f.is_float32 for f in self.features] + [False])[self.feature]

    @property
    def is_bounded(self) -> Mask:
        """Whether it takes some numbers, but not all."""
        has_bound = (self.first > -np.inf) | (self.last < np.inf)
        return (self.feature >= 0) & ~self.is_category & (self.first <= self.last) & has_bound

    def take(self, positions: Any) -> "Branches":
        taken = (column[positions] for column in self.arrays)
        return Branches._make([*taken, self.features, self.masks])

    def condition(self, position: int) -> Condition:
        feature, missing = self.features[self.feature[position]], bool(self.takes_missing[position])
        if feature.is_category:
            mask = self.masks[self.mask[position]]
            return Membership(feature, mask, bool(self.takes_unlisted[position]), missing)
        return Interval(feature, float(self.first[position]), float(self.last[position]), missing)

    def with_conditions(
        self, positions: Ints, conditions: Sequence[Condition], choices: Ints
    ) -> "Branches":
        """Set branch ``positions[i]`` to ``conditions[choices[i]]``. The arrays change in place."""
        position_of = {feature.name: position for position, feature in enumerate(self.features)}
        # The masks that are already here keep their positions, even one that is listed twice.
        given = dict.fromkeys(c.mask for c in conditions if isinstance(c, Membership))
        known = set(self.masks)
        masks = (*self.masks, *(mask for mask in given if mask not in known))
        position_of_mask = {mask: position for position, mask in enumerate(masks)}
        records = [
            (position_of[c.feature.name], c.first, c.last, 0, c.missing, False)
            if isinstance(c, Interval)
            else (
                *(position_of[c.feature.name], 0.0, 0.0),
                *(position_of_mask[c.mask], c.missing, c.unlisted),
            )
            for c in conditions
        ]
        for column, values in zip(self.arrays, zip(*records, strict=True), strict=False):
            column[positions] = np.array(values)[choices]
        return self._replace(masks=masks)

    def distinct(self) -> tuple[list[Condition], Ints]:
        """The different conditions, and for each branch the position of its own among them."""
        examples, choices = distinct_rows(*self.arrays)
        return list(map(self.condition, examples.tolist())), choices


class Leaves(NamedTuple):
    """Leaves as arrays of one length, with the fields of ``columns.LeafColumns``. ``values`` has
    shape (leaves, width)."""

    kind: Ints
    label: Ints
    rows: Floats
    weight: Floats
    values: Floats
    labels: tuple[Value, ...] = ()

    @classmethod
    def of_kind(
        cls,
        kind: int,
        values: NDArray[Any],
        *,
        rows: NDArray[Any] | None = None,
        weight: NDArray[Any] | None = None,
        label: Ints | None = None,
        labels: Sequence[Value] = (),
    ) -> "Leaves":
        size = len(values)
        return cls(
            np.full(size, kind, np.uint8),
            np.full(size, columns.NONE) if label is None else label,
            np.full(size, np.nan) if rows is None else rows.astype(float),
            np.full(size, np.nan) if weight is None else weight.astype(float),
            values.reshape(size, -1) + 0.0,
            tuple(labels),
        )

    @classmethod
    def of(cls, leaves: Sequence[Leaf]) -> "Leaves":
        """Notes are left out."""
        return _leaves_of([pack_leaves(leaves)])

    def take(self, positions: Any) -> "Leaves":
        arrays = self.kind, self.label, self.rows, self.weight, self.values
        return Leaves._make([*(column[positions] for column in arrays), self.labels])

    def views(self) -> list[Leaf]:
        return list(_leaf_columns(self).leaves())

    def distinct(self) -> tuple[list[Leaf], Ints]:
        """The different leaves, and for each leaf the position of its equal among them."""
        examples, choices = distinct_rows(*self[:4], *self.values.T)
        return self.take(examples).views(), choices


class Forest(NamedTuple):
    """Some trees end to end. Nodes are numbered through all of them, each tree in pre-order.

    Attributes:
        roots: Each tree's first node, and then the number of nodes.
        parent: Shape (nodes,); -1 for a root.
        stop: Shape (nodes,); the index after each node's subtree.
        depth: Shape (nodes,).
        branches: For each node, the branch that leads to it.
        leaves: The leaves alone, in order, without their notes.
    """

    roots: Ints
    parent: Ints
    stop: Ints
    depth: Ints
    branches: Branches
    leaves: Leaves

    @classmethod
    def of(cls, trees: Sequence[Tree], features: Sequence[Feature]) -> "Forest":
        """``features`` must include all that the trees test."""
        parts = [tree.node_columns for tree in trees]
        sizes = [tree.n_nodes for tree in trees]
        roots = np.cumsum([0, *sizes])
        offsets = np.repeat(roots[:-1], sizes)
        position_of = {feature.name: position for position, feature in enumerate(features)}
        masks: dict[int, int] = {}
        feature = _renumbered(
            parts, "feature", "features", lambda own: position_of.get(own.name, columns.NONE)
        )
        mask = _renumbered(parts, "mask", "masks", lambda own: masks.setdefault(own, len(masks)))
        flags = _joined(parts, "flags")
        branches = Branches(
            feature,
            _joined(parts, "first"),
            _joined(parts, "last"),
            mask,
            flags & columns.TAKES_MISSING != 0,
            flags & columns.TAKES_UNLISTED != 0,
            tuple(features),
            tuple(masks),
        )
        branches.mask[~branches.is_category] = 0
        parent = _joined(parts, "parent") + offsets
        parent[roots[:-1]] = columns.NONE
        stop, depth = _joined(parts, "stop") + offsets, _joined(parts, "depth")
        return cls(
            roots, parent, stop, depth, branches, _leaves_of([t.leaf_columns for t in trees])
        )

    @classmethod
    def from_depths(cls, depth: Ints, branches: Branches, leaves: Leaves) -> "Forest":
        """In pre-order, the nodes' depths say all about the shape. Each root has depth 0."""
        if depth.max() > MAX_DEPTH:
            raise too_deep()
        parent, stop = shape_of(depth)
        roots = np.append(np.flatnonzero(depth == 0), len(depth))
        return cls(roots, parent, stop, depth, branches, leaves)

    @property
    def is_leaf(self) -> Mask:
        return np.asarray(self.stop == np.arange(1, len(self.stop) + 1))

    def destinations(self) -> Branches:
        """``Split.destinations`` for every split, as two runs of one entry for each node.

        The first has every input that takes the branch to the node. The second has, for a split
        with no branch for missing values, the inputs that stop there.
        """
        own, size = self.branches, len(self.parent)
        parent = np.maximum(self.parent, 0)
        has_negated_branch = np.bincount(parent, own.takes_unlisted, size) > 0
        follows_missing = own.takes_missing & own.is_category & ~has_negated_branch[parent]
        taken = own._replace(takes_unlisted=own.takes_unlisted | follows_missing)
        feature = np.where(self.is_leaf, -1, np.roll(own.feature, -1))
        is_category = own._replace(feature=feature).is_category
        first, last = np.where(is_category, 0, np.inf), np.where(is_category, 0, -np.inf)
        no_values, missing = np.full(size, len(own.masks)), np.ones(size, bool)
        stopped = (feature, first, last, no_values, missing, is_category & ~has_negated_branch)
        joined = map(np.concatenate, zip(taken.arrays, stopped, strict=True))
        return Branches._make([*joined, own.features, (*own.masks, 0)])

    def trees(self, outputs: Sequence[Value | None]) -> list[Tree]:
        """The splits are taken on trust: valid, and with their branches in canonical order."""
        branches, made = self.branches, []
        flags = branches.takes_missing * np.uint8(columns.TAKES_MISSING)
        flags += branches.takes_unlisted * np.uint8(columns.TAKES_UNLISTED)
        leaves_before = np.append(0, np.cumsum(self.is_leaf))
        for (start, end), output in zip(pairwise(self.roots.tolist()), outputs, strict=True):
            own = slice(start, end)
            nodes = NodeColumns(
                parent=_stored("i", np.maximum(self.parent[own] - start, columns.NONE)),
                stop=_stored("i", self.stop[own] - start),
                depth=_stored("i", self.depth[own]),
                leaf=_stored("i", leaves_before[own] - leaves_before[start]),
                feature=_stored("i", branches.feature[own]),
                first=_stored("d", branches.first[own] + 0.0),
                last=_stored("d", branches.last[own] + 0.0),
                mask=_stored("i", branches.mask[own]),
                flags=_stored("B", flags[own]),
                features=branches.features,
                masks=branches.masks,
            )
            leaves = self.leaves.take(slice(leaves_before[start], leaves_before[end]))
            made.append(Tree.from_columns(nodes, _leaf_columns(leaves), output))
        return made


def shape_of(depth: Ints) -> tuple[Ints, Ints]:
    """Each node's parent and the index after its subtree, from the depths in pre-order.

    Sorted by depth, each level lists its nodes in order, so siblings stand side by side and the
    families of a level follow the order of their parents. A subtree ends at its root's next
    sibling or, if there is none, where its parent's does.
    """
    size = len(depth)
    by_level = np.argsort(depth.astype(np.int16), kind="stable")
    is_first_child = np.append(False, depth[1:] > depth[:-1])
    starts_family = is_first_child[by_level]
    parents_in_order = np.append(columns.NONE, by_level[starts_family] - 1)
    parent = np.empty(size, np.int64)
    parent[by_level] = parents_in_order[np.cumsum(starts_family)]
    stop = np.empty(size, np.int64)
    stop[by_level] = np.append(by_level[1:], size)
    last_children = by_level[np.append(starts_family[1:], True)]
    stop[last_children[0]] = size
    level_starts = np.searchsorted(depth[last_children], np.arange(1, depth.max() + 2))
    for start, end in pairwise(level_starts.tolist()):
        stop[last_children[start:end]] = stop[parent[last_children[start:end]]]
    return parent, stop


def batches(trees: Sequence[Tree]) -> Iterator[Sequence[Tree]]:
    """The trees in order, in groups of a good size for one ``Forest``."""
    start = n_nodes = 0
    for end, tree in enumerate(trees, 1):
        n_nodes += tree.n_nodes
        if n_nodes >= BATCH_NODES or end == len(trees):
            yield trees[start:end]
            start, n_nodes = end, 0


def distinct_rows(*fields: Any) -> tuple[Ints, Ints]:
    """Group the rows that agree, bit for bit, in all of some arrays of one length.

    Returns:
        One row of each group, and each row's group.
    """
    words = np.empty((len(fields[0]), len(fields)), np.float64)
    for position, field in enumerate(fields):
        words[:, position] = field
    keys = words.view(f"V{words.itemsize * len(fields)}").ravel().tolist()
    last_row = dict(zip(keys, range(len(keys)), strict=True))
    examples = np.fromiter(last_row.values(), np.int64, len(last_row))
    group_of_example = np.empty(len(keys), np.int64)
    group_of_example[examples] = np.arange(len(examples))
    return examples, group_of_example[np.fromiter(map(last_row.get, keys), np.int64, len(keys))]


def _stored(typecode: str, values: NDArray[Any]) -> "array[Any]":
    return array(typecode, values.astype(typecode, copy=False).tobytes())


def _joined(parts: Sequence[Any], field: str) -> NDArray[Any]:
    stored = [getattr(part, field) for part in parts]
    return np.frombuffer(bytearray().join(stored), stored[0].typecode)


def _renumbered(
    parts: Sequence[Any], field: str, table: str, number_of: Callable[[Any], int]
) -> Ints:
    """A column of positions in each tree's own ``table``, as the numbers that all trees share."""
    # The trees' tables stand in one list, each behind a NONE for the position -1.
    numbers: list[int] = []
    start_of: dict[int, int] = {}  # By identity: the trees of one model often share their tables.
    starts, sizes = [], []
    for part in parts:
        own = getattr(part, table)
        if id(own) not in start_of:
            start_of[id(own)] = len(numbers) + 1
            numbers += [columns.NONE, *map(number_of, own)]
        starts.append(start_of[id(own)])
        sizes.append(len(getattr(part, field)))
    numbers.append(columns.NONE)  # An empty table is still read at position 0.
    positions: Ints = np.repeat(starts, sizes) + _joined(parts, field)
    return np.array(numbers, np.int32).take(positions)


def _leaves_of(parts: Sequence[LeafColumns]) -> Leaves:
    labels: dict[Value, int] = {}
    label = _renumbered(parts, "label", "labels", lambda own: labels.setdefault(own, len(labels)))
    width = max(part.width for part in parts)
    if all(part.width == width for part in parts):
        values = _joined(parts, "values").reshape(len(label), width)
    else:
        values, start = np.zeros((len(label), width)), 0
        for part in parts:
            own = np.frombuffer(part.values).reshape(len(part.kind), part.width)
            values[start : start + len(own), : part.width] = own
            start += len(own)
    kind, rows, weight = (_joined(parts, field) for field in ("kind", "rows", "weight"))
    return Leaves(kind, label, rows, weight, values, tuple(labels))


def _leaf_columns(leaves: Leaves) -> LeafColumns:
    has_values = bool((leaves.kind < columns.LABEL_ALONE).any())
    values = leaves.values if has_values else leaves.values[:, :0]
    return LeafColumns(
        kind=_stored("B", leaves.kind),
        label=_stored("i", leaves.label),
        rows=_stored("d", leaves.rows),
        weight=_stored("d", leaves.weight),
        values=_stored("d", values),
        width=values.shape[1],
        labels=leaves.labels,
        notes={},
    )
