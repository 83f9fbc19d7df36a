"""A grown tree's arrays -> a Tree. An unpruned tree has as many nodes as rows, so this works in
bulk, and builds what ``Tree.build`` would without checking each split."""

from collections.abc import Iterable, Iterator
from itertools import pairwise, repeat
from typing import Any

import numpy as np

from treespec.learning.dataset import Column
from treespec.learning.grower import layout
from treespec.learning.grower.layout import Ints
from treespec.learning.grower.walks import Mask, list_in_preorder
from treespec.learning.growing import GrownTree
from treespec.learning.leaf_figures import class_counts, means, total_weights
from treespec.memory import collector_paused
from treespec.model import ClassLeaf, Condition, Interval, Membership, Split, Tree, ValueLeaf
from treespec.model.conditions import anything, only_missing
from treespec.model.floats import INF, above

# A split's conditions in canonical order, and each one's branch, or None for an empty one.
_Branches = tuple[tuple[Condition, ...], tuple[int | None, ...]]


def assemble(tree: GrownTree, splits: Mask) -> Tree:
    """The tree that keeps ``splits``."""
    with collector_paused():
        nodes = tree.nodes
        by_threshold = splits & (nodes["kind"] <= layout.ORDERED)
        firsts, counts = nodes["first_child"].astype(np.int64), np.where(splits, 2, 0)
        others = np.flatnonzero(splits & ~by_threshold)
        conditions, children, parents_of_empty = _other_splits(tree, others)
        sizes = [len(branches) for branches in conditions]
        firsts[others], counts[others] = len(nodes) + np.cumsum([0, *sizes])[:-1], sizes
        n_all = len(nodes) + len(parents_of_empty)
        counts = np.concatenate([counts, np.zeros(len(parents_of_empty), np.int64)])
        child_ids = np.concatenate([np.arange(len(nodes)), np.array(children, np.int64)])
        order, stack = np.empty((2, n_all), np.int64)
        order = order[: list_in_preorder.sized(n_all)(firsts, counts, child_ids, order, stack)]
        places = np.empty(n_all, np.int64)
        places[order] = np.arange(len(order))

        built = np.empty(len(order), object)

        def put(ids: Ints, made: Iterable[Any]) -> None:
            built[places[ids]] = np.fromiter(made, object, len(ids))

        ids = np.flatnonzero(by_threshold)
        pairs = zip(places[firsts[ids]].tolist(), places[firsts[ids] + 1].tolist(), strict=True)
        put(ids, _records(Split, _threshold_conditions(tree, ids), pairs))
        placed = places[children].tolist()
        spans = pairwise(np.cumsum([0, *sizes]).tolist())
        put(others, _records(Split, conditions, (tuple(placed[a:b]) for a, b in spans)))
        ids = order[(counts[order] == 0) & (order < len(nodes))]
        ids = ids[np.argsort(nodes["start"][ids], kind="stable")]
        put(ids, _leaves(tree, ids))
        classes = tree.data.classes or ()
        majorities = nodes["answer"][parents_of_empty].astype(int).tolist()
        empty = (ClassLeaf(classes[code], (0,) * len(classes)) for code in majorities)
        put(np.arange(len(nodes), n_all), empty)
        return Tree(tuple(built.tolist()))


def _records(kind: type, *fields: Iterable[Any]) -> Iterator[Any]:
    """Named tuples from their fields' columns, with no Python call for each."""
    return map(tuple.__new__, repeat(kind), zip(*fields, strict=False))


def _threshold_conditions(tree: GrownTree, ids: Ints) -> Iterator[tuple[Condition, Condition]]:
    every_feature = [column.feature for column in tree.data.columns]
    features = [every_feature[column] for column in tree.nodes["column"][ids].tolist()]
    cuts, gaps_go_high = tree.cuts[ids], tree.nodes["gaps_branch"][ids] == 1
    with np.errstate(over="ignore"):
        firsts = (np.nextafter(cuts, INF) + 0.0).tolist()
    lows = _records(Interval, features, repeat(-INF), cuts.tolist(), (~gaps_go_high).tolist())
    highs = _records(Interval, features, firsts, repeat(INF), gaps_go_high.tolist())
    return zip(lows, highs, strict=True)


def _other_splits(
    tree: GrownTree, ids: Ints
) -> tuple[list[tuple[Condition, ...]], list[int], list[int]]:
    """Each split's conditions, all their children in a row, and the parent of each empty branch.
    Empty branches are numbered on from the tree's last node."""
    conditions, children, parents_of_empty = [], [], []
    members = tree.members.tolist()
    known: dict[tuple[int, ...], _Branches] = {}
    fields = tree.nodes[ids][["kind", "column", "gaps_branch", "low", "high", "first_child"]]
    for index, (kind, column, gaps, low, high, first) in zip(ids, fields.tolist(), strict=True):
        listed = members[low:high] if kind != layout.PRESENCE else []
        if (key := (kind, column, gaps, *listed)) not in known:
            branch_of = {member >> layout.CODE_BITS: member & layout.MAX_CODES for member in listed}
            known[key] = _SPLITTERS[kind](tree.data.columns[column], branch_of, gaps)
        conditions.append(known[key][0])
        for branch in known[key][1]:
            if branch is None:
                parents_of_empty.append(index)
            empty = len(tree.nodes) + len(parents_of_empty) - 1
            children.append(empty if branch is None else first + branch)
    return conditions, children, parents_of_empty


def _by_presence(column: Column, branch_of: dict[int, int], gaps: int) -> _Branches:
    return (anything(column.feature).with_missing(False), only_missing(column.feature)), (0, 1)


def _by_subset(column: Column, branch_of: dict[int, int], gaps: int) -> _Branches:
    """Values that the node never saw go with the gaps. Their side is spelled the shorter way."""
    feature = column.feature
    named = Membership(feature, sum(1 << code for code, side in branch_of.items() if side != gaps))
    is_negated = 2 * named.mask.bit_count() < len(feature.values)
    rest = Membership(feature, feature.all_values_mask ^ named.mask, is_negated, missing=True)
    if is_negated or named.mask & 1:
        return (named, rest), (1 - gaps, gaps)
    return (rest, named), (gaps, 1 - gaps)


def _by_each_value(column: Column, branch_of: dict[int, int], gaps: int) -> _Branches:
    branches = tuple(map(branch_of.get, range(column.n_codes)))
    conditions: list[Condition]
    if column.edges is None:
        conditions = [Membership(column.feature, 1 << code) for code in range(column.n_codes)]
    else:
        edges = column.edges.tolist()
        spans = zip([-INF, *map(above, edges)], [*edges, INF], strict=True)
        conditions = [Interval(column.feature, first, last) for first, last in spans]
    conditions[branches.index(gaps)] = conditions[branches.index(gaps)].with_missing()
    return tuple(conditions), branches


_SPLITTERS = {
    layout.PRESENCE: _by_presence,
    layout.SUBSET: _by_subset,
    layout.MULTIWAY: _by_each_value,
}


def _leaves(tree: GrownTree, ids: Ints) -> Iterator[Any]:
    """``ids`` are all the leaves, in the order of their rows."""
    data, sizes = tree.data, tree.nodes["stop"][ids] - tree.nodes["start"][ids]
    if data.classes is None:
        predictions = means(data, tree.order, sizes).tolist()
        weights = total_weights(data, tree.order, sizes)
        return _records(ValueLeaf, predictions, sizes.tolist(), weights, repeat(None))
    counts = zip(*class_counts(data, tree.order, sizes).T.tolist(), strict=True)
    labels = [data.classes[code] for code in tree.nodes["answer"][ids].astype(int).tolist()]
    rows = repeat(None) if data.weights is None else sizes.tolist()
    return _records(ClassLeaf, labels, counts, repeat(None), rows, repeat(None), repeat(None))
