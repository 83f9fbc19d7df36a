"""A large tree's ``LoweredTree``, made from its arrays and not node by node.

``Program`` makes the same from a small tree's views, and tests hold the two equal.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.codegen.nodes import Input, LeafOutcome, LoweredSplit, LoweredTree, Tests
from treespec.model import Leaf, Split, Tree
from treespec.model.arrays import Floats, Forest, Ints, Leaves, Mask
from treespec.model.branch_texts import strings
from treespec.model.columns import NUMBER, SCORES
from treespec.model.float_arrays import below, shortest_thresholds
from treespec.model.floats import number_text

# By 2 * (the test takes the high side) + (the threshold itself is on the low side).
_OPERATORS = strings(["<", "<=", ">=", ">"])
_NO_CHILD = -1  # The rows get no prediction.


class _Steps(NamedTuple):
    """Tests, and where each leads in the spec's tree. All have shape (tests,).

    A ``split`` tries its tests by rising ``rank``. A row goes to the ``child`` of the first that
    it passes, or else to the ``default``. ``fields`` are those of ``Test``.
    """

    split: Ints
    rank: Ints
    child: Ints
    default: Ints
    fields: Sequence[NDArray[Any]]


class ArrayLowering:
    """Lowers the trees of one model.

    Args:
        inputs: The features that the trees test.
        lower_split: Lowers a split that is not into intervals alone.
    """

    def __init__(
        self, inputs: Sequence[Input], lower_split: Callable[[Split], LoweredSplit]
    ) -> None:
        self._inputs, self._lower_split = _objects(inputs), lower_split
        self._features = [found.feature for found in inputs]
        self._is_float32 = np.array([feature.is_float32 for feature in self._features], bool)

    def lowered_tree(
        self, tree: Tree, nothing: LeafOutcome, outcome_of: Callable[[Leaf], LeafOutcome]
    ) -> LoweredTree | None:
        """None if some split needs no test. The tree must have a split, and no notes.

        Args:
            nothing: The tree's outcome for no prediction.
            outcome_of: Makes the outcome of one leaf.
        """
        forest = Forest.of([tree], self._features)
        is_leaf, steps = forest.is_leaf, self._interval_steps(forest)
        is_done = is_leaf.copy()
        is_done[steps.split] = True
        if not is_done.all():
            steps = _joined(steps, self._other_steps(tree, np.flatnonzero(~is_done).tolist()))
        # From the last test of the last split back, each comes after all that it leads to.
        order = np.lexsort((steps.rank, steps.split))[::-1]
        split, child, default = steps.split[order], steps.child[order], steps.default[order]
        is_last_test = np.diff(split, prepend=-1) != 0
        is_first_test = np.roll(is_last_test, -1)
        if is_first_test.sum() != tree.n_nodes - tree.n_leaves:
            return None

        outcomes, choices = _outcomes(forest.leaves, nothing, outcome_of)
        if _NO_CHILD in child or _NO_CHILD in default:
            outcomes.append(nothing)
        own = np.arange(len(order)) + len(outcomes)
        # The binary node at which each of the spec's nodes starts, and last that for _NO_CHILD.
        start = np.full(tree.n_nodes + 1, len(outcomes) - 1)
        start[np.flatnonzero(is_leaf)] = choices
        start[split[is_first_test]] = own[is_first_test]
        tests = Tests._make(field[order].tolist() for field in steps.fields)
        failed = np.where(is_last_test, start[default], own - 1)
        return LoweredTree(outcomes, tests, start[child].tolist(), failed.tolist())

    def _interval_steps(self, forest: Forest) -> _Steps:
        """What ``lower`` does for splits into intervals, of which one also takes missing values.

        That one is the default. Those below it are tested from the bottom up, and then those above
        it from the top down.
        """
        branches, parent, n_nodes = forest.branches, forest.parent, len(forest.parent)
        is_branch = parent >= 0
        is_interval = ~branches.is_category & (branches.first <= branches.last)
        defaults = np.flatnonzero(is_branch & branches.takes_missing)
        default_of = np.full(n_nodes, _NO_CHILD)
        default_of[parent[defaults]] = defaults
        default_of[parent[is_branch & ~is_interval]] = _NO_CHILD
        has_default = default_of[parent] != _NO_CHILD
        child = np.flatnonzero(is_branch & has_default & ~branches.takes_missing)
        split = parent[child]
        takes_high = child > default_of[split]
        cuts = np.where(takes_high, below(branches.first[child]), branches.last[child])
        rank = np.where(takes_high, 2 * n_nodes - child, child)
        fields = self._comparisons(branches.feature[child], cuts, takes_high)
        return _Steps(split, rank, child, default_of[split], fields)

    def _comparisons(self, feature: Ints, cuts: Floats, takes_high: Mask) -> list[NDArray[Any]]:
        """The fields of each cut's ``Test``. The arguments all have shape (cuts,)."""
        is_float32, size = self._is_float32[feature], len(cuts)
        short, stays_low = shortest_thresholds(cuts, is_float32)
        # A float32's test has the exact cut, and its shortest form only as a hint.
        operators = _OPERATORS[2 * takes_high + (stays_low | is_float32)]
        thresholds = np.where(is_float32, cuts, short)
        signs = (_OPERATORS + " ")[2 * takes_high + stays_low][is_float32]
        hints = np.full(size, "", object)
        hints[is_float32] = signs + strings([*map(number_text, short[is_float32].tolist())])
        values, missing = _objects([()]).repeat(size), np.zeros(size, bool)
        return [self._inputs[feature], operators, thresholds, values, missing, hints]

    def _other_steps(self, tree: Tree, splits: list[int]) -> _Steps:
        links, tests = [], []
        for split in splits:
            by_child, default = self._lower_split(tree.split(split))
            for rank, (child, test) in enumerate(by_child.items()):
                links.append((split, rank, child or _NO_CHILD, default or _NO_CHILD))
                tests.append(test)
        columns = np.array(links, np.int64).reshape(-1, 4).T
        return _Steps._make([*columns, [*map(_objects, Tests.of(tests))]])


def _joined(first: _Steps, second: _Steps) -> _Steps:
    links = map(np.concatenate, zip(first[:-1], second[:-1], strict=True))
    fields = map(np.concatenate, zip(first.fields, second.fields, strict=True))
    return _Steps._make([*links, [*fields]])


def _outcomes(
    leaves: Leaves, nothing: LeafOutcome, outcome_of: Callable[[Leaf], LeafOutcome]
) -> tuple[list[LeafOutcome], Ints]:
    """Outcomes, and for each leaf the position of its own among them."""
    if leaves.kind[0] in (NUMBER, SCORES) and (leaves.kind == leaves.kind[0]).all():
        # Numbers seldom repeat, and are their own scores.
        result, first = nothing.result, nothing.first
        fields = [(result, first, tuple(row), None, None, None) for row in leaves.values.tolist()]
        return [*map(tuple.__new__, repeat(LeafOutcome), fields)], np.arange(len(fields))
    unknown = np.full(len(leaves.kind), np.nan)  # Leaves that differ only in size decide alike.
    distinct, choices = leaves._replace(rows=unknown, weight=unknown).distinct()
    return [*map(outcome_of, distinct)], choices


def _objects(items: Iterable[Any]) -> NDArray[Any]:
    """An array with one axis, even of tuples."""
    return np.fromiter(items, object)
