"""A model's trees as flat two-way tests, from which the kernels' arrays are made."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.model.arrays import Branches, Floats, Forest, Ints

LEAF = -1


class FlatTrees(NamedTuple):
    """Steps, each of which is a test or a leaf. A split that has no branch for some rows gets a
    leaf step for them, which gives no prediction.

    A cell passes a test if ``low <= cell <= high`` and, where the test has a set of codes, it is
    one of them. The cells of a category are positions in its values, with one more for any unlisted
    value. A missing cell is NaN, and fails every test.

    Attributes:
        column: Shape (steps,), as are the next four. The tested feature's position, or LEAF.
        code_set: A position in ``code_sets``. The first of those is empty, and stands for none.
        onward: For a test, the next step if the cell fails. If it passes, the next step is
            ``onward + 1``. For a leaf step, its node in the ``Forest``.
        code_sets: Bit masks of codes.
        roots: Each tree's first step, then the number of steps.
        full_depths: For each tree, the steps after which every row is in a leaf.
    """

    column: Ints
    low: Floats
    high: Floats
    code_set: Ints
    onward: Ints
    code_sets: list[int]
    roots: Ints
    full_depths: Ints

    @property
    def usual_depths(self) -> Ints:
        """The steps after which most rows are in a leaf, going by each tree's size."""
        return np.asarray(np.minimum(self.full_depths, np.frexp(np.diff(self.roots))[1] + 1))

    @property
    def plain_cost(self) -> int:
        """What one row costs in plain Python, in the steps of ``jit``."""
        return int(self.usual_depths.sum()) // 4 + 2


def pack_sets(code_sets: list[int]) -> tuple[NDArray[np.uint8], Ints]:
    """All the sets' bits in one array, and the byte at which each set starts.

    Byte 0 is for the tests that have no set. A kernel that never branches looks up bit 0 for
    them, so that bit is 1.
    """
    packed = [mask.to_bytes(mask.bit_length() // 8 + 1, "little") for mask in code_sets]
    starts = np.cumsum([0, *map(len, packed)])[:-1]
    return np.frombuffer(b"".join([b"\x01", *packed[1:]]), np.uint8), starts


def flatten(forest: Forest) -> FlatTrees:
    """Turn each split into a chain of tests: one for each branch, except that which takes missing
    values. A row that fails them all takes that branch or, if there is none, stops at the split.

    Test number t of all owns two steps, for the rows that fail it and for those that pass. Each
    step then becomes a copy of what its rows meet next: a node's first test, or a leaf.
    """
    parent, size, n_trees = forest.parent, len(forest.parent), len(forest.roots) - 1
    is_branch = parent >= 0
    defaults = np.flatnonzero(is_branch & forest.branches.takes_missing)
    default_of = np.full(size, -1)
    default_of[parent[defaults]] = defaults
    # Even a lone branch is tested, so that every split has a step of its own.
    is_lone = (parent == np.arange(size) - 1) & (forest.stop == forest.stop[parent])
    tested = np.flatnonzero(is_branch & (~forest.branches.takes_missing | is_lone))
    tested = tested[np.argsort(parent[tested], kind="stable")]
    split, numbers = parent[tested], np.arange(len(tested))
    first_test = np.append(0, np.cumsum(np.bincount(split, minlength=size)))

    # What a step holds: a test's number, or for a leaf, the number of tests plus its node.
    entry = np.where(forest.is_leaf, len(tested) + np.arange(size), first_test[:-1])
    fallback = np.where(default_of[split] < 0, len(tested) + split, entry[default_of[split]])
    roots = np.arange(n_trees + 1) + 2 * first_test[forest.roots]
    fails = 2 * numbers + np.repeat(np.arange(1, n_trees + 1), np.diff(first_test[forest.roots]))
    held = np.empty(roots[-1], np.int64)
    held[roots[:-1]] = entry[forest.roots[:-1]]
    held[fails] = np.where(numbers + 1 < first_test[split + 1], numbers + 1, fallback)
    held[fails + 1] = entry[tested]

    # A branch adds its position in the chain to the depth of its whole subtree.
    tests_before = np.zeros(size)
    tests_before[defaults] = np.diff(first_test)[parent[defaults]]
    tests_before[tested] = numbers - first_test[split] + 1
    depths = np.cumsum(tests_before - np.bincount(forest.stop, tests_before, size + 1)[:-1])
    full_depths = np.maximum.reduceat(depths, forest.roots[:-1]).astype(np.int64)

    branches = forest.branches.take(tested)
    low, high, code_set, code_sets = range_tests(branches)
    test = np.minimum(held, len(tested))
    onward = np.where(test < len(tested), np.append(fails, 0)[test], held - len(tested))
    # Leaf steps read the entry after the last test, which no cell passes.
    return FlatTrees(
        column=np.append(branches.feature, LEAF)[test],
        low=np.append(low, np.inf)[test],
        high=np.append(high, -np.inf)[test],
        code_set=np.append(code_set, 0)[test],
        onward=onward,
        code_sets=code_sets,
        roots=roots,
        full_depths=full_depths,
    )


def range_tests(branches: Branches) -> tuple[Floats, Floats, Ints, list[int]]:
    """``low``, ``high``, ``code_set`` and ``code_sets`` of ``FlatTrees``, for these branches.

    A category's consecutive codes are tested as a range alone, with no set.
    """
    low, high, code_set = branches.first, branches.last, np.zeros(len(branches.first), np.int64)
    if not any(feature.is_category for feature in branches.features):
        return low, high, code_set, [0]
    low, high, categories = low.copy(), high.copy(), np.flatnonzero(branches.is_category)
    # An unlisted value's code is the one after the listed ones. 0 stands for not taking it.
    n_values = np.array([len(feature.values) for feature in branches.features], np.int64)
    unlisted = branches.takes_unlisted[categories] * n_values[branches.feature[categories]]
    n_masks = max(1, len(branches.masks))
    keys, choices = np.unique(unlisted * n_masks + branches.mask[categories], return_inverse=True)
    code_sets, records = {0: 0}, []
    for key in keys.tolist():
        unlisted_code, listed = divmod(key, n_masks)
        mask = branches.masks[listed] | (1 << unlisted_code if unlisted_code else 0)
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        is_run = last - first + 1 == mask.bit_count()
        records.append((first, last, 0 if is_run else code_sets.setdefault(mask, len(code_sets))))
    tests = np.reshape(records, (-1, 3))[choices]
    low[categories], high[categories], code_set[categories] = tests.T
    return low, high, code_set, list(code_sets)
