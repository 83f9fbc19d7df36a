"""``paths_to`` and ``merge_paths`` for a large tree, with its conditions kept as arrays.

An object for each condition would cost more than all the rest of a listing. A test holds the
results equal to those of the plain functions.
"""

from collections.abc import Collection, Hashable, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.model import Condition, Tree
from treespec.model.arrays import Branches, Forest, Ints, Mask
from treespec.model.merging import merge_paths
from treespec.model.paths import Path

_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class BulkPaths:
    """The regions of some nodes of one tree. Make one with ``BulkPaths.to``.

    Attributes:
        conditions: For each node, its branch, narrowed by those above it on the same feature.
        nodes: The nodes at which the walk stopped, in pre-order.
    """

    def __init__(self, conditions: Branches, nodes: Ints, matrix: Ints) -> None:
        """``matrix`` has a row for each of ``nodes``: its path, padded with zeros."""
        self.conditions, self._matrix = conditions, matrix
        self.nodes: list[int] = nodes.tolist()

    @classmethod
    def to(cls, tree: Tree, last_nodes: Collection[int]) -> "BulkPaths | None":
        """As ``paths_to``. It gives None for the rare tree that has a branch which no row takes,
        or which every row does."""
        forest = Forest.of([tree], list(tree.features.values()))
        branches = branch_inputs_of(forest)
        matrix, earlier, levels = _lowest_on_each_feature(forest)
        for level in levels:
            branches = _narrowed(branches, level[earlier[level] > 0], earlier)
        is_last = np.zeros(tree.n_nodes, bool)
        is_last[list(last_nodes)] = True
        if is_last[0] or _has_trivial_condition(branches):
            return None
        # Only the topmost count. Any other lies within the subtree of an earlier one.
        nodes = np.flatnonzero(is_last)
        covered_until = np.maximum.accumulate(forest.stop[nodes])
        nodes = nodes[nodes >= np.append(0, covered_until[:-1])]
        return cls(branches, nodes, matrix[nodes])

    def paths(self) -> list[Path]:
        is_step = self._matrix > 0
        steps = tuple(self._matrix[is_step].tolist())
        starts = [0, *is_step.sum(axis=1).cumsum().tolist()]
        return [steps[start:stop] for start, stop in pairwise(starts)]

    def merge(self, paths: list[Path], groups: Sequence[Hashable]) -> list[tuple[Path, list[int]]]:
        """As ``merge_paths``, which is given only the few regions that may have a partner.

        A union may find a partner that its parts did not have. So the regions that come close to
        a union are added, until there are no more. The unions' conditions join ``conditions``.
        """
        hashes = _hashes(self.conditions)
        is_candidate = self._has_partner(hashes, groups)
        while True:
            chosen = np.flatnonzero(is_candidate).tolist()
            objects: list[Any] = [None] * len(hashes)
            for position in np.unique(self._matrix[chosen]).tolist():
                objects[position] = self.conditions.condition(position) if position else None
            found = merge_paths(
                objects, [paths[at] for at in chosen], [groups[at] for at in chosen]
            )
            unions = [(path, [chosen[source] for source in sources]) for path, sources in found]
            if not unions:
                return []
            extended = _appended(self.conditions, objects[len(hashes) :])
            merged = [source for _, sources in unions for source in sources]
            of_unions = np.append(hashes[self._matrix[merged]], _hashes(extended)[len(hashes) :])
            is_foreign = (~_is_among(hashes, of_unions))[self._matrix] & (self._matrix > 0)
            is_close = is_foreign.sum(axis=1) <= 1
            if is_candidate[is_close].all():
                self.conditions = extended
                return unions
            is_candidate |= is_close

    def _has_partner(self, hashes: NDArray[np.uint64], groups: Sequence[Hashable]) -> Mask:
        """Whether another region of the group agrees with each on all features but one, and on
        that one may adjoin it. Equal sums of hashes stand for equal sets of conditions."""
        regions, slots = np.nonzero(self._matrix)
        own = self._matrix[regions, slots]
        of_groups = np.fromiter(map(hash, groups), np.int64, len(groups)).view(np.uint64)
        others = (hashes[self._matrix].sum(axis=1) + of_groups)[regions] - hashes[own]
        # A cut is keyed by the number below it, from both of its sides.
        branches = self.conditions
        below_first = np.nextafter(branches.first, -np.inf)
        is_interval = ~branches.is_category & (branches.first <= branches.last)
        has_other_kinds = np.zeros(len(branches.features) + 1, bool)
        has_other_kinds[branches.feature[~is_interval]] = True
        is_keyed_by_cut = ~has_other_kinds[branches.feature]
        keys, owners = [], []
        for cut, has_cut in (
            (below_first, is_keyed_by_cut & (branches.first > -np.inf)),
            (branches.last, is_keyed_by_cut & (branches.last < np.inf)),
            (np.zeros(len(below_first)), ~is_keyed_by_cut),
        ):
            at = np.flatnonzero(has_cut[own])
            keys.append(others[at] + _mixed(branches.feature, cut)[own[at]])
            owners.append(regions[at])
        all_keys = np.concatenate(keys)
        ordered = np.sort(all_keys)
        is_repeated = _is_among(all_keys, ordered[1:][ordered[1:] == ordered[:-1]])
        return np.bincount(np.concatenate(owners)[is_repeated], minlength=len(groups)) > 0


def branch_inputs_of(forest: Forest) -> Branches:
    """``paths.branch_inputs`` as arrays."""
    branches = forest.branches
    if not branches.masks:
        return branches
    # Unlisted values may follow missing ones.
    taken = forest.destinations().take(slice(len(forest.depth)))
    return taken._replace(masks=branches.masks)


def _lowest_on_each_feature(forest: Forest) -> tuple[Ints, Ints, list[Ints]]:
    """Walk down a level at a time.

    Returns:
        Shape (nodes, most features on a path): for each feature on a node's path, in the order of
        their first tests, the lowest node whose branch tests it. Rows are padded with zeros.
        Shape (nodes,): the nearest node above whose branch tests the same feature, or 0.
        The nodes of each level below the root.
    """
    feature, sizes = forest.branches.feature, np.bincount(forest.depth)
    by_depth = np.argsort(forest.depth.astype(np.int16), kind="stable")
    levels: list[Ints] = [*np.split(by_depth, sizes.cumsum()[:-1])[1:]]
    matrix = np.zeros((len(feature), min(len(levels), len(forest.branches.features))), np.int32)
    earlier = np.zeros(len(feature), np.int32)
    for nodes in levels:
        matrix[nodes] = above = matrix[forest.parent[nodes]]
        slots = ((feature[above] == feature[nodes, None]) | (above == 0)).argmax(axis=1)
        earlier[nodes] = matrix[nodes, slots]
        matrix[nodes, slots] = nodes
    return matrix, earlier, levels


def _narrowed(branches: Branches, nodes: Ints, earlier: Ints) -> Branches:
    """Intersect the conditions of ``nodes`` with their ``earlier`` ones. The arrays change."""
    above = earlier[nodes]
    branches.first[nodes] = np.maximum(branches.first[nodes], branches.first[above])
    branches.last[nodes] = np.minimum(branches.last[nodes], branches.last[above])
    branches.takes_missing[nodes] &= branches.takes_missing[above]
    branches.takes_unlisted[nodes] &= branches.takes_unlisted[above]
    if not branches.masks:
        return branches
    # A set of many categories is too large for a numpy integer.
    masks = {mask: position for position, mask in enumerate(branches.masks)}

    @cache
    def common(one: int, other: int) -> int:
        return masks.setdefault(branches.masks[one] & branches.masks[other], len(masks))

    pairs = branches.mask[nodes].tolist(), branches.mask[above].tolist()
    branches.mask[nodes] = [*map(common, *pairs)]
    return branches._replace(masks=tuple(masks))


def _has_trivial_condition(branches: Branches) -> bool:
    """Whether some condition takes no input, or every input. Crossed bounds count as well."""
    is_plain = np.array([feature.is_plain_number for feature in branches.features] + [True])
    is_ordinary = (branches.is_bounded & is_plain[branches.feature]) | (branches.feature < 0)
    conditions, _ = branches.take(~is_ordinary).distinct()
    has_bound = (branches.first < np.inf) | (branches.last > -np.inf)
    has_crossed_bounds = has_bound & (branches.first > branches.last)
    return bool(has_crossed_bounds.any()) or any(
        condition.is_empty or (condition.missing and condition.takes_all_values)
        for condition in conditions
    )


def _appended(branches: Branches, conditions: list[Condition]) -> Branches:
    size, added = len(branches.feature), np.arange(len(conditions))
    longer = branches.take(np.append(np.arange(size), np.zeros_like(added)))
    return longer.with_conditions(size + added, conditions, added)


def _is_among(hashes: NDArray[np.uint64], wanted: NDArray[np.uint64]) -> Mask:
    return np.isin(hashes, wanted, kind="sort")  # numpy 2.0's other method overflows on these.


def _hashes(branches: Branches) -> NDArray[np.uint64]:
    """One for each condition. That of the root, which pads the paths, is 0."""
    hashes = _mixed(*branches.arrays)
    hashes[0] = 0
    return hashes


def _mixed(*columns: NDArray[Any]) -> NDArray[np.uint64]:
    """A hash of each row of some columns of numbers."""
    hashes = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        hashes ^= (column + 0.0).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= _ODD_MULTIPLIER
        hashes ^= hashes >> np.uint64(29)
    return hashes
