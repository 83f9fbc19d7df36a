"""A grown tree's arrays -> a Tree's."""

import numpy as np

from treespec.learning.dataset import Column
from treespec.learning.grower import structures
from treespec.learning.grower.structures import Ints
from treespec.learning.grower.walks import Mask, list_in_preorder
from treespec.learning.grown_tree import GrownTree
from treespec.learning.leaf_statistics import class_counts, means, total_weights
from treespec.model import Condition, Interval, Membership, Tree, float_arrays
from treespec.model.arrays import Branches, Forest, Leaves
from treespec.model.columns import COUNTS, NUMBER
from treespec.model.conditions import anything, only_missing
from treespec.model.costs import best_class
from treespec.model.floats import INF, above

# A split's conditions in canonical order, and each one's branch, or None for an empty one.
_Branches = tuple[tuple[Condition, ...], tuple[int | None, ...]]


def assemble(tree: GrownTree, splits: Mask) -> Tree:
    """The tree that keeps ``splits``.

    Its nodes are first numbered as the grower has them, with empty branches after the last, and
    then put in pre-order.
    """
    nodes = tree.nodes
    by_threshold = splits & structures.has_threshold(nodes["kind"])
    is_number = np.array([not column.feature.is_category for column in tree.data.columns])
    by_threshold[by_threshold] = is_number[nodes["column"][by_threshold]]
    # Node i has the children child_ids[firsts[i] : firsts[i] + counts[i]].
    firsts, counts = nodes["first_child"].astype(np.int64), np.where(splits, 2, 0)
    others = np.flatnonzero(splits & ~by_threshold)
    conditions, children, parents_of_empty = _other_splits(tree, others)
    sizes = [len(branches) for branches in conditions]
    firsts[others], counts[others] = len(nodes) + np.cumsum([0, *sizes])[:-1], sizes
    n_all = len(nodes) + len(parents_of_empty)
    counts = np.concatenate([counts, np.zeros(len(parents_of_empty), np.int64)])
    child_ids = np.concatenate([np.arange(len(nodes)), np.array(children, np.int64)])
    order, stack = np.empty((2, n_all), np.int64)
    n_kept = list_in_preorder.sized(n_all)(firsts, counts, child_ids, order, stack)
    order = order[:n_kept]
    index_of = np.empty(n_all, np.int64)
    index_of[order] = np.arange(len(order))

    branches = _threshold_branches(tree, np.flatnonzero(by_threshold), index_of, len(order))
    distinct: dict[Condition, int] = {}
    choices = [distinct.setdefault(c, len(distinct)) for split in conditions for c in split]
    branches = branches.with_conditions(index_of[children], list(distinct), np.array(choices, int))
    depths = np.concatenate([nodes["depth"], nodes["depth"][parents_of_empty] + 1])[order]
    leaves = _leaves(tree, order[counts[order] == 0], parents_of_empty)
    return Forest.from_depths(depths, branches, leaves).trees([None])[0]


def _threshold_branches(tree: GrownTree, ids: Ints, index_of: Ints, size: int) -> Branches:
    """Branches for all ``size`` nodes, filled in below the splits ``ids``."""
    feature, missing = np.full(size, -1), np.zeros(size, bool)
    first, last = np.zeros((2, size))
    children, cuts = tree.nodes["first_child"][ids], tree.cuts[ids]
    low, high = index_of[children], index_of[children + 1]
    feature[low] = feature[high] = tree.nodes["column"][ids]
    first[low], last[low], first[high], last[high] = -INF, cuts, float_arrays.above(cuts), INF
    missing[np.where(tree.nodes["missing_branch"][ids] == 1, high, low)] = True
    features = [column.feature for column in tree.data.columns]
    return Branches.on_numbers(features, feature, first, last, missing)


def _other_splits(
    tree: GrownTree, ids: Ints
) -> tuple[list[tuple[Condition, ...]], list[int], list[int]]:
    """The splits ``ids``, which are not thresholds on numbers.

    Returns:
        Each split's conditions; the children of them all, one split after another; and the parent
        of each empty branch. Empty branches are numbered on from the tree's last node.
    """
    conditions, children = [], []
    parents_of_empty: list[int] = []
    members = tree.members.tolist()
    known: dict[tuple[int, ...], _Branches] = {}
    fields = tree.nodes[ids][["kind", "column", "missing_branch", "low", "high", "first_child"]]
    for index, (kind, column, missing_branch, low, high, first) in zip(
        ids, fields.tolist(), strict=True
    ):
        listed = members[low:high] if kind in (structures.SUBSET, structures.MULTIWAY) else []
        if kind == structures.ORDERED:
            listed = [int(tree.cuts[index])]
        if (key := (kind, column, missing_branch, *listed)) not in known:
            known[key] = _SPLITTERS[kind](tree.data.columns[column], listed, missing_branch)
        conditions.append(known[key][0])
        for branch in known[key][1]:
            if branch is None:
                children.append(len(tree.nodes) + len(parents_of_empty))
                parents_of_empty.append(index)
            else:
                children.append(first + branch)
    return conditions, children, parents_of_empty


def conditions_of(
    column: Column, kind: int, members: list[int], missing_branch: int
) -> tuple[Condition, ...]:
    """The branches of one split by values, or on an ordered category, in canonical order."""
    return _SPLITTERS[kind](column, members, missing_branch)[0]


def _branch_of(members: list[int]) -> dict[int, int]:
    """Each code's branch, from a split's part of ``GrownTree.members``."""
    return {member >> structures.CODE_BITS: member & structures.MAX_CODES for member in members}


def _by_order(column: Column, last_codes: list[int], missing_branch: int) -> _Branches:
    """An ordered category's values up to the one code in ``last_codes``, and the rest."""
    feature, low = column.feature, (2 << last_codes[0]) - 1
    return (
        Membership(feature, low, missing=missing_branch == 0),
        Membership(feature, feature.all_values_mask ^ low, missing=missing_branch == 1),
    ), (0, 1)


def _by_presence(column: Column, members: list[int], missing_branch: int) -> _Branches:
    feature = column.feature
    present = anything(feature).with_missing(False)
    if feature.is_category and (column.cells == len(feature.values)).any():
        # The grower counts unlisted values as missing, and "is not missing" would take them.
        present = Membership(feature, feature.all_values_mask)
    return (present, only_missing(feature)), (0, 1)


def _by_subset(column: Column, members: list[int], missing_branch: int) -> _Branches:
    """Values that the node never saw go with the missing ones. That branch is written with ``not
    in`` where that is shorter."""
    feature, branch_of = column.feature, _branch_of(members)
    named = Membership(
        feature, sum(1 << code for code, side in branch_of.items() if side != missing_branch)
    )
    is_negated = 2 * named.mask.bit_count() < len(feature.values)
    rest = Membership(feature, feature.all_values_mask ^ named.mask, is_negated, missing=True)
    if is_negated or named.mask & 1:
        return (named, rest), (1 - missing_branch, missing_branch)
    return (rest, named), (missing_branch, 1 - missing_branch)


def _by_each_value(column: Column, members: list[int], missing_branch: int) -> _Branches:
    branches = tuple(map(_branch_of(members).get, range(column.n_codes)))
    conditions: list[Condition]
    if column.edges is None:
        conditions = [Membership(column.feature, 1 << code) for code in range(column.n_codes)]
    else:
        edges = column.edges.tolist()
        spans = zip([-INF, *map(above, edges)], [*edges, INF], strict=True)
        conditions = [Interval(column.feature, first, last) for first, last in spans]
    takes_missing = branches.index(missing_branch)
    conditions[takes_missing] = conditions[takes_missing].with_missing()
    return tuple(conditions), branches


_SPLITTERS = {
    structures.ORDERED: _by_order,
    structures.PRESENCE: _by_presence,
    structures.SUBSET: _by_subset,
    structures.MULTIWAY: _by_each_value,
}


def _leaves(tree: GrownTree, ids: Ints, parents_of_empty: list[int]) -> Leaves:
    """All the leaves, whose nodes are ``ids``. An empty one has its parent's class."""
    data, nodes = tree.data, tree.nodes
    filled = np.flatnonzero(ids < len(nodes))
    filled = filled[np.argsort(nodes["start"][ids[filled]], kind="stable")]
    sizes = (nodes["stop"] - nodes["start"])[ids[filled]]
    values = np.zeros((len(ids), len(data.classes or [None])))
    rows, weights = np.full((2, len(ids)), np.nan)
    if data.classes is None:
        values[filled, 0], rows[filled] = means(data, tree.order, sizes), sizes
        if data.weights is not None:
            weights[filled] = total_weights(data, tree.order, sizes)
        return Leaves.of_kind(NUMBER, values, rows=rows, weight=weights)
    values[filled] = class_counts(data, tree.order, sizes)
    if data.weights is not None:
        rows[filled] = sizes
    label = np.concatenate([tree.predictions, tree.predictions[parents_of_empty]])[ids].astype(int)
    if costs := tree.costs:  # A near tie must fall as it does for the counts that the spec shows.
        label[filled] = [best_class(counts, costs) for counts in values[filled].tolist()]
    return Leaves.of_kind(COUNTS, values, rows=rows, label=label, labels=data.classes)
