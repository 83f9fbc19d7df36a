"""The features on which a tree routes missing or unlisted values on purpose.

Most trees route none so, and a glance at their columns shows it, without a walk.
"""

import math

from treespec.model.columns import COUNTS, TAKES_MISSING
from treespec.model.conditions import Condition, Membership
from treespec.model.floats import INF
from treespec.model.tree import Tree


def branches_for_special_values(tree: Tree) -> list[Condition]:
    """The conditions that take no number and no listed value: only missing or unlisted ones."""
    nodes = tree.node_columns
    indexes = []
    if -INF in nodes.last:
        indexes += [index for index, last in enumerate(nodes.last) if last == -INF]
    if 0 in nodes.masks:
        empty = nodes.masks.index(0)
        indexes += [index for index, mask in enumerate(nodes.mask) if mask == empty]
    conditions = [tree.condition(index) for index in indexes if index]
    return [c for c in conditions if not (c.mask if isinstance(c, Membership) else c.takes_values)]


def missing_routed_by_hand(tree: Tree) -> set[str]:
    """The features whose missing values a person has routed, as opposed to a learner.

    A split counts as written by hand if one of its branches has no training rows on record.
    """
    nodes, leaves = tree.node_columns, tree.leaf_columns
    if leaves.kind.count(COUNTS) == tree.n_leaves or not math.isnan(sum(leaves.rows)):
        return set()
    is_counted = [False] * tree.n_nodes
    for index, kind, rows, weight in zip(
        tree.leaf_indexes(), leaves.kind, leaves.rows, leaves.weight, strict=True
    ):
        is_counted[index] = kind == COUNTS or not (math.isnan(rows) and math.isnan(weight))
    by_hand = set()
    for index in range(tree.n_nodes - 1, 0, -1):
        if is_counted[index]:
            is_counted[nodes.parent[index]] = True
        else:
            by_hand.add(nodes.parent[index])
    return {
        nodes.features[nodes.feature[child]].name
        for split in by_hand
        for child in nodes.children(split)
        if nodes.flags[child] & TAKES_MISSING
    }
