"""How a tree is stored: columns of numbers, from which ``Split`` and ``Leaf`` are made as views.

The columns are the standard library's arrays, so that reading a small tree needs no numpy. Only
this package knows them. Others use ``Tree``, ``traversal`` and, for bulk work, ``arrays``.
"""

import math
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import ModelError
from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Feature, Value
from treespec.model.leaves import ClassLeaf, Leaf, NoPrediction, ScoreLeaf, ValueLeaf
from treespec.model.splits import Split

Node: TypeAlias = Split | Leaf

# The bits of a branch's flags.
TAKES_MISSING, TAKES_UNLISTED = 1, 2
# What a leaf's row of ``values`` holds. The last two kinds hold nothing there.
COUNTS, PROBABILITIES, NUMBER, SCORES, LABEL_ALONE, NO_PREDICTION = range(6)
NONE = -1

LARGEST_EXACT_WHOLE = 2**53


class NodeColumns(NamedTuple):
    """One entry for each node, in pre-order. A node's entry also holds the branch that leads to it.

    Attributes:
        parent: NONE for the root.
        stop: The index after the node's subtree, which is its next sibling if it has one.
        depth: Branches between the root and the node.
        leaf: The number of leaves before the node, which for a leaf is its row in LeafColumns.
        feature: The branch's feature, as a position in ``features``; NONE for the root.
        first, last: On a number, the ends of the branch's ``Interval``.
        mask: On a category, the position in ``masks`` of the values that the branch takes.
        flags: TAKES_MISSING and TAKES_UNLISTED.
    """

    parent: "array[int]"
    stop: "array[int]"
    depth: "array[int]"
    leaf: "array[int]"
    feature: "array[int]"
    first: "array[float]"
    last: "array[float]"
    mask: "array[int]"
    flags: "array[int]"
    features: tuple[Feature, ...]
    masks: tuple[int, ...]

    def condition(self, index: int) -> Condition:
        """The condition of the branch that leads to a node other than the root."""
        feature, flags = self.features[self.feature[index]], self.flags[index]
        if feature.is_category:
            mask = self.masks[self.mask[index]]
            return Membership(feature, mask, flags >= TAKES_UNLISTED, flags & TAKES_MISSING != 0)
        return Interval(feature, self.first[index], self.last[index], flags != 0)

    def conditions(self) -> list[Any]:
        """``condition`` for every node at once, with None for the root."""
        features = [self.features[position] for position in self.feature[1:]]
        fields = zip(
            features, self.first[1:], self.last[1:], map(bool, self.flags[1:]), strict=True
        )
        found: list[Any] = [None, *map(tuple.__new__, repeat(Interval), fields)]
        for index, feature in enumerate(features if self.masks else (), 1):
            if feature.is_category:
                found[index] = self.condition(index)
        return found

    def children(self, index: int) -> list[int]:
        stop, found, child = self.stop, [], index + 1
        while child < stop[index]:
            found.append(child)
            child = stop[child]
        return found


class LeafColumns(NamedTuple):
    """One entry for each leaf, in pre-order.

    Attributes:
        kind: COUNTS, PROBABILITIES and so on.
        label: The class that it decides, as a position in ``labels``, or NONE.
        rows, weight: NaN where unknown.
        values: A matrix of (leaves, ``width``), row after row.
        notes: By the leaf's number.
        observed: By the leaf's number, where ``values`` are not those of its training rows: their
            counts, or their mean. Like notes these are rare, and arrays do not carry them.
    """

    kind: "array[int]"
    label: "array[int]"
    rows: "array[float]"
    weight: "array[float]"
    values: "array[float]"
    width: int
    labels: tuple[Value, ...]
    notes: Mapping[int, str]
    observed: Mapping[int, tuple[float, ...]] = {}

    def leaf(self, number: int) -> Leaf:
        kind, rows, weight = self.kind[number], self.rows[number], self.weight[number]
        common = (
            int(rows) if rows == rows else None,
            weight if weight == weight else None,
            self.notes.get(number),
        )
        observed = self.observed.get(number)
        if kind == NUMBER:
            return ValueLeaf(self.values[number], *common, observed[0] if observed else None)
        if kind == NO_PREDICTION:
            return NoPrediction(*common)
        values = self.values[number * self.width : (number + 1) * self.width]
        if kind == SCORES:
            return ScoreLeaf(tuple(values), *common)
        label = None if self.label[number] == NONE else self.labels[self.label[number]]
        if kind == COUNTS:
            return ClassLeaf(label, _as_counts(values), None, *common)
        proba = tuple(values) if kind == PROBABILITIES else None
        return ClassLeaf(label, _as_counts(observed) if observed else None, proba, *common)

    def leaves(self) -> Iterator[Leaf]:
        return map(self.leaf, range(len(self.kind)))


def _as_counts(values: Iterable[float]) -> tuple[float, ...]:
    return tuple([int(n) if n.is_integer() and n < LARGEST_EXACT_WHOLE else n for n in values])


def pack_nodes(nodes: Sequence[Node]) -> NodeColumns:
    """``nodes`` are in pre-order, and each split's children are indexes into them."""
    size = len(nodes)
    parent, depth, stop = [NONE] * size, [0] * size, list(range(1, size + 1))
    feature, mask, flags, leaf = [NONE] * size, [0] * size, [0] * size, []
    first, last = [0.0] * size, [0.0] * size
    features: dict[str, tuple[int, Feature]] = {}
    masks: dict[int, int] = {}
    n_leaves = 0
    for index, node in enumerate(nodes):
        leaf.append(n_leaves)
        if not isinstance(node, Split):
            n_leaves += 1
            continue
        tested = node.conditions[0].feature
        position, known = features.setdefault(tested.name, (len(features), tested))
        if known is not tested and known != tested:
            raise ModelError(f"the tree declares the feature {tested.name!r} in two ways.")
        for condition, child in zip(node.conditions, node.children, strict=True):
            parent[child], depth[child], feature[child] = index, depth[index] + 1, position
            flags[child] = TAKES_MISSING * condition.missing
            if isinstance(condition, Interval):
                first[child], last[child] = condition.first + 0.0, condition.last + 0.0
            else:
                mask[child] = masks.setdefault(condition.mask, len(masks))
                flags[child] += TAKES_UNLISTED * condition.unlisted
    for index in range(size - 1, 0, -1):
        if stop[index] > stop[parent[index]]:
            stop[parent[index]] = stop[index]
    return NodeColumns(
        parent=array("i", parent),
        stop=array("i", stop),
        depth=array("i", depth),
        leaf=array("i", leaf),
        feature=array("i", feature),
        first=array("d", first),
        last=array("d", last),
        mask=array("i", mask),
        flags=array("B", flags),
        features=tuple(tested for _, tested in features.values()),
        masks=tuple(masks),
    )


def pack_leaves(leaves: Iterable[Leaf]) -> LeafColumns:
    kinds, codes, rows, weights, all_values = [], [], [], [], []
    # 1 and True are equal, but are different labels until a model has checked them.
    labels: dict[tuple[type, Value], int] = {}
    notes, observed = {}, {}
    for number, leaf in enumerate(leaves):
        kind, values = _kind_and_values(leaf)
        label = leaf.predict if isinstance(leaf, ClassLeaf) else None
        kinds.append(kind)
        all_values.append(values)
        codes.append(
            NONE if label is None else labels.setdefault((type(label), label), len(labels))
        )
        rows.append(math.nan if leaf.rows is None else leaf.rows)
        weights.append(math.nan if leaf.weight is None else leaf.weight + 0.0)
        if leaf.note is not None:
            notes[number] = leaf.note
        if kind == PROBABILITIES and isinstance(leaf, ClassLeaf) and leaf.counts is not None:
            observed[number] = tuple(map(float, leaf.counts))
        elif isinstance(leaf, ValueLeaf) and leaf.mean is not None:
            observed[number] = (float(leaf.mean),)
    widths = set(map(len, all_values)) - {0}
    if len(widths) > 1:
        raise ModelError(
            f"some leaves hold {min(widths)} numbers and some {max(widths)}. "
            "Give each one number for each class."
        )
    blank = (0.0,) * max(widths, default=0)
    return LeafColumns(
        kind=array("B", kinds),
        label=array("i", codes),
        rows=array("d", rows),
        weight=array("d", weights),
        # Adding 0 turns -0 into 0, which would otherwise be printed with its sign.
        values=array("d", [value + 0.0 for values in all_values for value in values or blank]),
        width=len(blank),
        labels=tuple(label for _, label in labels),
        notes=notes,
        observed=observed,
    )


def _kind_and_values(leaf: Leaf) -> tuple[int, Sequence[float]]:
    if isinstance(leaf, ScoreLeaf):
        return SCORES, leaf.score
    if isinstance(leaf, ValueLeaf):
        return NUMBER, (leaf.predict,)
    if isinstance(leaf, NoPrediction):
        return NO_PREDICTION, ()
    if leaf.proba is not None:
        return PROBABILITIES, leaf.proba
    return (LABEL_ALONE, ()) if leaf.counts is None else (COUNTS, leaf.counts)
