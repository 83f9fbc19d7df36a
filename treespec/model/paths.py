"""The regions of all of a tree's leaves at once, in a form that shares their conditions.

``traversal.reachable`` gives the same regions one object at a time, and a test holds the two equal.
"""

from collections.abc import Container, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

from treespec.model.conditions import Condition, Interval, Membership, anything
from treespec.model.floats import INF
from treespec.model.regions import Region
from treespec.model.traversal import inputs_taken
from treespec.model.tree import Tree

# A region, as the positions of its conditions in a list that many regions share.
Path: TypeAlias = tuple[int, ...]


class Paths(NamedTuple):
    """The nodes that rows can reach and at which a walk stopped, in pre-order, with their regions.

    Attributes:
        conditions: For each of the tree's nodes, its branch, narrowed by those above it on the
            same feature. The root has None.
    """

    conditions: list[Any]
    nodes: list[int]
    paths: list[Path]


def branch_inputs(tree: Tree) -> list[Any]:
    """``traversal.inputs_taken`` for every node, with None for the root."""
    conditions = tree.node_columns.conditions()
    if tree.node_columns.masks:
        for index, condition in enumerate(conditions):
            if isinstance(condition, Membership) and condition.missing:
                conditions[index] = inputs_taken(tree, index)
    return conditions


def narrowed_branches(
    tree: Tree, nodes: Iterable[int], names: Container[str] | None = None
) -> dict[int, Condition]:
    """The branches that name inputs which a split above has sent elsewhere, without those inputs.

    Below ``x > 1``, the branch ``x < 5 or missing`` becomes ``x < 5``. Categories are dropped in
    the same way. Bounds on numbers stay as they are written, unless no number comes at all. Rows
    take the new conditions just as they take the old.

    Args:
        nodes: In pre-order, and with all their ancestors.
        names: The features to look at. The default is all.
    """
    columns = tree.node_columns
    # By feature: the splits on the current path whose branches test it, each as the end of its
    # subtree and the inputs that come to it.
    above: dict[int, list[tuple[int, Condition]]] = {
        position: [(tree.n_nodes, anything(feature))]
        for position, feature in enumerate(columns.features)
        if names is None or feature.name in names
    }
    narrowed = {}
    for index in nodes if above else ():
        if (stack := above.get(columns.feature[index])) is None:
            continue
        while stack[-1][0] <= index:
            stack.pop()
        stop, was_tested = columns.stop[index], len(stack) > 1
        if stop == index + 1 and not was_tested:
            continue
        written = arriving = inputs_taken(tree, index)
        if was_tested:
            arriving = written.intersect(stack[-1][1])
            if (said := _without_absent_inputs(written, arriving)) != written:
                narrowed[index] = said
        stack.append((stop, arriving))
    return narrowed


def _without_absent_inputs(written: Condition, arriving: Condition) -> Condition:
    if isinstance(written, Interval) and arriving.takes_values:
        return written.with_missing(arriving.missing)
    if arriving.is_empty:  # No row comes, but the branch still needs a label.
        return written.with_missing(not written.takes_values)
    return arriving


def paths_to(tree: Tree, last_nodes: Container[int]) -> Paths:
    """Walk down to ``last_nodes``, which must include every leaf that is not below one of them.

    A region has one condition for each feature on its path: that of the lowest branch on the
    feature, once it is narrowed. So each node needs one new condition, however deep it lies.
    """
    conditions = branch_inputs(tree)
    if 0 in last_nodes:
        return Paths(conditions, [0], [()])
    columns = tree.node_columns
    is_plain = [feature.is_plain_number for feature in columns.features]
    # For each level of the current path: by feature, the lowest node so far that tests it.
    levels: dict[int, dict[int, int]] = {0: {}}
    nodes, paths, skip_until = [], [], 1
    for index, (tested, depth, stop) in enumerate(
        zip(columns.feature, columns.depth, columns.stop, strict=True)
    ):
        if index < skip_until:
            continue
        lowest = levels[depth - 1].copy()
        earlier = lowest.get(tested)
        lowest[tested] = index
        is_settled = False
        if is_plain[tested]:  # Interval.intersect, written out for the commonest case.
            feature, first, last, missing = conditions[index]
            if earlier is None:
                is_settled = first <= last and (first != -INF or last != INF)
            else:
                _, least, most, was_missing = conditions[earlier]
                first, last = first if first > least else least, last if last < most else most
                if is_settled := first <= last:
                    fields = feature, first, last, missing and was_missing
                    conditions[index] = tuple.__new__(Interval, fields)
        if not is_settled:
            if earlier is not None:
                conditions[index] = conditions[earlier].intersect(conditions[index])
            if conditions[index].is_empty:
                skip_until = stop
                continue
            if conditions[index].missing and conditions[index].takes_all_values:
                del lowest[tested]
        if index in last_nodes:
            nodes.append(index)
            paths.append(tuple(lowest.values()))
            skip_until = stop
        else:
            levels[depth] = lowest
    return Paths(conditions, nodes, paths)


def as_paths(regions: Iterable[Region]) -> tuple[list[Condition], list[Path]]:
    """The regions' conditions in one list, and each region as positions in it."""
    conditions: list[Condition] = []
    paths = []
    for region in regions:
        start = len(conditions)
        conditions += region
        paths.append(tuple(range(start, len(conditions))))
    return conditions, paths


def as_region(conditions: Sequence[Condition], path: Path) -> Region:
    return Region([conditions[position] for position in path])
