"""Trees as lists of boxes: the cells that come to each leaf."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from treespec.model.arrays import Branches, Forest, Ints, Mask
from treespec.search.kernel.state import BITS, HIGH, LOW
from treespec.search.space import (
    Box,
    Limits,
    Space,
    Variable,
    by_feature,
    has_cells,
    hull,
    intersection,
    tidied,
)

# Two trees are matched by groups of neighbouring leaves, and groups of those, from the top down.
_GROUP = 4
_MOST_PLAIN_PAIRS = 256


class TreeBoxes(NamedTuple):
    """One tree. It says nothing of the columns that it does not test.

    Attributes:
        columns: Shape (slots,), rising; every column of each variable that it tests.
        limits: Shape (boxes, slots, 3).
    """

    columns: Ints
    limits: Limits

    def meeting(self, space: Space, box: Box) -> Ints:
        """The positions of the boxes that share a point with ``box``."""
        return _meeting(space, self.columns, self.limits, box[self.columns])

    def on_columns(self, space: Space, columns: Ints) -> Limits:
        """Its limits, with a slot for each of ``columns``, which include its own."""
        if len(columns) == len(self.columns):
            return self.limits
        limits = np.repeat(space.whole[columns][None], len(self.limits), axis=0)
        limits[:, columns.searchsorted(self.columns)] = self.limits
        return limits


class Boxes(NamedTuple):
    """Some trees end to end.

    Attributes:
        starts: Each tree's first box, and then the number of boxes.
        columns: Shape (trees, slots). A tree uses its first ``widths[tree]`` slots.
        limits: Shape (boxes, slots, 3).
    """

    starts: Ints
    columns: Ints
    widths: Ints
    limits: Limits

    @classmethod
    def of(cls, trees: Sequence[TreeBoxes]) -> "Boxes":
        starts = np.cumsum([0, *(len(tree.limits) for tree in trees)])
        widths = np.array([len(tree.columns) for tree in trees], np.int64)
        n_slots = widths.max(initial=1)
        columns = np.zeros((len(trees), n_slots), np.int64)
        limits = np.zeros((starts[-1], n_slots, 3), np.int32)
        for number, tree in enumerate(trees):
            columns[number, : widths[number]] = tree.columns
            limits[starts[number] : starts[number + 1], : widths[number]] = tree.limits
        return cls(starts, columns, widths, limits)

    @property
    def n_trees(self) -> int:
        return len(self.widths)

    @property
    def tree_of_box(self) -> Ints:
        return np.repeat(np.arange(self.n_trees), np.diff(self.starts))

    def span(self, tree: int) -> slice:
        return slice(self.starts[tree], self.starts[tree + 1])

    def tree(self, number: int) -> TreeBoxes:
        width = self.widths[number]
        return TreeBoxes(self.columns[number, :width], self.limits[self.span(number), :width])

    def holding(self, space: Space, point: Box) -> Ints:
        """The boxes that hold a point, given as a box: one for each tree that covers it."""
        if not space.n_columns:
            return np.arange(self.starts[-1])
        is_used = np.arange(self.columns.shape[1]) < self.widths[:, None]
        wanted = point[self.columns]
        # A point has its cell in one column of each variable; the others ask nothing.
        is_asked = is_used & has_cells(wanted)
        boxes, trees = np.arange(self.starts[-1]), self.tree_of_box
        n_slots = self.columns.shape[1]
        for slot in range(n_slots):
            limits = self.limits.reshape(-1, 3).take(boxes * n_slots + slot, 0)
            is_kept = _meet(limits, wanted[:, slot].take(trees, 0)) | ~is_asked[:, slot].take(trees)
            boxes, trees = boxes[is_kept], trees[is_kept]
        return boxes

    def within(self, space: Space, finer: Space, box: Box) -> tuple["Boxes", Ints]:
        """What these boxes of ``space`` share with a box of ``finer``, which refines it. Returns
        those that share anything, and their positions."""
        positions, trees = np.arange(self.starts[-1]), self.tree_of_box
        is_used = np.arange(self.columns.shape[1]) < self.widths[:, None]
        is_narrowed = (box != finer.whole).any(axis=1)[: space.n_columns]
        for number in dict.fromkeys(space.variable_of_column[is_narrowed].tolist()):
            own, cut = space.variables[number], finer.variables[number]
            wanted = _in_cells_of(own, cut, box[own.columns])
            is_own = is_used & (self.columns == own.column)
            rows = positions * is_own.shape[1] + is_own.argmax(axis=1)[trees]
            meets = ~is_own.any(axis=1)[trees]
            for offset, limits in enumerate(wanted):
                meets |= _meet(
                    self.limits.reshape(-1, 3).take(rows + offset, 0, mode="clip"), limits
                )
            positions, trees = positions[meets], trees[meets]
        kept = self.limits.take(positions, 0)
        for own, cut in zip(space.variables, finer.variables, strict=False):
            if own is not cut:
                is_own = (is_used & (self.columns == own.column))[trees]
                kept[is_own] = _in_cells_of(cut, own, kept[is_own])
        if is_narrowed.any():
            kept = intersection(kept, box[self.columns].take(trees, 0))
        return self._replace(starts=positions.searchsorted(self.starts), limits=kept), positions

    def narrow_to(self, box: Box, positions: Ints) -> None:
        """Narrow ``box``, in place, to what it shares with each of these boxes."""
        trees = self.starts.searchsorted(positions, "right") - 1
        is_used = np.arange(self.columns.shape[1]) < self.widths[trees, None]
        columns, limits = self.columns[trees][is_used], self.limits[positions][is_used]
        np.maximum.at(box[:, LOW], columns, limits[:, LOW])
        np.minimum.at(box[:, HIGH], columns, limits[:, HIGH])
        np.bitwise_and.at(box[:, BITS], columns, limits[:, BITS])
        tidied(box)


def forest_boxes(
    space: Space, forest: Forest, destinations: Branches, within: Box
) -> tuple[Boxes, Ints]:
    """The boxes of the leaves that points ``within`` reach, and of the splits that they stop at for
    want of a branch. Returns them with the node of each.

    Args:
        destinations: ``forest.destinations()``.
    """
    size, n_trees = len(forest.parent), len(forest.roots) - 1
    has_default = np.bincount(forest.parent + 1, forest.branches.takes_missing, size + 1)[1:] > 0
    stopping = np.flatnonzero(~forest.is_leaf & ~has_default)
    # A split with no branch for missing values gets an extra leaf, for the rows that stop there.
    node = np.append(np.arange(size), stopping)
    parent = np.append(forest.parent, stopping)
    depth = np.append(forest.depth, forest.depth[stopping] + 1).astype(np.int16)
    is_leaf = np.append(forest.is_leaf, np.ones(len(stopping), bool))
    branches = destinations.take(np.append(np.arange(size), size + stopping))
    tree = forest.roots.searchsorted(node, "right") - 1

    # The branch to node i has n_rows[i] rows of limits, one for each column of its variable.
    variables = [space[feature.name] for feature in branches.features]
    column = np.array([*(v.column for v in variables), 0])[branches.feature]
    n_rows = np.array([*(v.n_columns for v in variables), 0])[branches.feature]
    first_row = np.cumsum(n_rows) - n_rows
    rows = np.empty((n_rows.sum(), 3), np.int32)
    is_tested = np.zeros((n_trees, space.n_columns), bool)
    for variable, own in zip(variables, by_feature(branches), strict=True):
        if len(own):
            own_rows = first_row[own, None] + np.arange(variable.n_columns)
            rows[own_rows] = variable.limits_of(branches.take(own))
            is_tested[tree[own], variable.columns] = True
    widths, slot_of = is_tested.sum(axis=1), np.cumsum(is_tested, axis=1) - 1
    columns = np.zeros((n_trees, max(1, widths.max())), np.int64)
    columns[np.nonzero(is_tested)[0], slot_of[is_tested]] = np.nonzero(is_tested)[1]

    # Go down all the trees a level at a time, narrowing each parent's limits by its branches.
    by_level = np.argsort(depth, kind="stable")
    level_starts = depth[by_level].searchsorted(np.arange(depth.max() + 2))
    level, limits = forest.roots[:-1], np.zeros((n_trees, columns.shape[1], 3), np.int32)
    if space.n_columns:
        limits = within[columns]
    position = np.full(len(node), -1)  # Of each reached node, within its level.
    position[level] = np.arange(n_trees)
    leaves, leaf_limits = [level[is_leaf[level]]], [limits[is_leaf[level]]]
    for start, stop in pairwise(level_starts[1:].tolist()):
        level = by_level[start:stop]
        level = level[position[parent[level]] >= 0]
        limits = limits.take(position[parent[level]], axis=0)
        is_reached, slots = np.zeros(len(level), bool), slot_of[tree[level], column[level]]
        for offset in range(n_rows[level].max(initial=0)):
            some = np.flatnonzero(n_rows[level] > offset)
            own = rows[first_row[level[some]] + offset]
            narrowed = intersection(limits[some, slots[some] + offset], own)
            limits[some, slots[some] + offset] = narrowed
            is_reached[some] |= has_cells(narrowed)
        position[level[is_reached]] = np.flatnonzero(is_reached)
        is_kept = is_reached & is_leaf[level]
        leaves.append(level[is_kept])
        leaf_limits.append(limits[is_kept])
    nodes = node[np.concatenate(leaves)]
    order = np.argsort(nodes)
    starts = nodes[order].searchsorted(forest.roots)
    return Boxes(starts, columns, widths, np.concatenate(leaf_limits).take(order, 0)), nodes[order]


def read_by_twin(tree: TreeBoxes, variable: Variable, twin: Variable) -> TreeBoxes:
    """The tree as the second row of a pair meets it. The twin is the space's last variable."""
    is_moved = (tree.columns >= variable.columns.start) & (tree.columns < variable.columns.stop)
    if not is_moved.any():
        return tree
    order = np.argsort(is_moved, kind="stable")
    columns = tree.columns + is_moved * (twin.column - variable.column)
    return TreeBoxes(columns[order], tree.limits[:, order])


def read_one_cell_up(tree: TreeBoxes, variable: Variable) -> TreeBoxes:
    """The tree as a row meets it once a number has risen to its next cell."""
    if variable.column not in tree.columns:
        return tree
    limits = tree.limits.copy()
    moved = limits[:, tree.columns.searchsorted(variable.column)]
    moved[:, LOW] = np.maximum(moved[:, LOW] - 1, 0)
    moved[:, HIGH] -= 1
    moved[:, BITS] = 0
    tidied(moved)
    return TreeBoxes(tree.columns, limits)


def overlay(
    space: Space, one: TreeBoxes, other: TreeBoxes, most: int
) -> tuple[TreeBoxes, Ints, Ints] | None:
    """The boxes in which a box of one tree overlaps a box of the other, with their positions in
    each. None if there are over ``most``, or finding them would take far more memory than that."""
    if np.array_equal(one.columns, other.columns) and np.array_equal(one.limits, other.limits):
        return one, np.arange(len(one.limits)), np.arange(len(one.limits))
    columns = np.union1d(one.columns, other.columns)
    levels = [(one.on_columns(space, columns), other.on_columns(space, columns))]
    while len(levels[-1][0]) * len(levels[-1][1]) > _MOST_PLAIN_PAIRS:
        ones, others = (hull(some, np.arange(0, len(some), _GROUP)) for some in levels[-1])
        levels.append((ones, others))
    left, right = np.indices((len(levels[-1][0]), len(levels[-1][1]))).reshape(2, -1)
    left_offsets, right_offsets = np.indices((_GROUP, _GROUP)).reshape(2, -1)
    while True:
        ones, others = levels.pop()
        exists = (left < len(ones)) & (right < len(others))
        left, right = left[exists], right[exists]
        kept = _meeting(space, columns, ones.take(left, 0), others.take(right, 0))
        left, right = left[kept], right[kept]
        if len(left) > most + _MOST_PLAIN_PAIRS:
            return None
        if not levels:
            return TreeBoxes(columns, intersection(ones[left], others[right])), left, right
        left = (left[:, None] * _GROUP + left_offsets).ravel()
        right = (right[:, None] * _GROUP + right_offsets).ravel()


def _in_cells_of(variable: Variable, source: Variable, limits: Limits) -> Limits:
    """Limits of shape (n, 3) on ``source``, as the cells that they touch of the same feature when
    it is cut in another way."""
    if variable is source:
        return limits
    moved, has_run = limits.copy(), limits[:, HIGH] >= 0
    firsts, lasts = source.firsts[limits[has_run, LOW]], source.lasts[limits[has_run, HIGH]]
    moved[has_run, LOW] = variable.lasts.searchsorted(firsts)
    moved[has_run, HIGH] = variable.lasts.searchsorted(lasts)
    return moved


def _meet(one: Limits, other: Limits) -> Mask:
    runs_meet = (one[..., LOW] <= other[..., HIGH]) & (one[..., HIGH] >= other[..., LOW])
    return np.asarray(runs_meet | (one[..., BITS] & other[..., BITS] != 0))


def _meeting(space: Space, columns: Ints, one: Limits, other: Limits) -> Ints:
    """The positions, along the first axis, at which two arrays of boxes share a point."""
    meets = _meet(one, other)
    variables = space.variable_of_column[columns]
    if len(columns) > 1 and (variables[1:] == variables[:-1]).any():
        meets = np.logical_or.reduceat(meets, np.flatnonzero(np.diff(variables, prepend=-1)), 1)
    return np.flatnonzero(meets.all(axis=1))
