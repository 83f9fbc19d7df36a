"""Path-dependent TreeSHAP (Lundberg, Erion and Lee), by Gauss-Legendre quadrature.

A tree's score is the sum of the ``values`` of the nodes that a row reaches. If only some features
are known, the row goes down every branch that tests another, by that branch's ``fraction``. So a
node is reached by a product with one factor for each feature on its path: ``passed``, 0 or 1, if
the feature is known, and ``share``, the product of its branches' fractions, if not. The Shapley
value of feature i in such a product is

    the integral, over t from 0 to 1, of  reach(t) * (passed_i - share_i) / factor_i(t),

where ``factor(t) = share * (1 - t) + passed * t``, and ``reach`` is the product of the factors.
That is a polynomial of lower degree than the path has features, so half as many points integrate
it exactly. One walk gives every node's ``reach`` on the way down, and sums them on the way up.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.explanations.weighted_nodes import WeightedNodes
from treespec.jit import Kernel, in_parallel, inlined
from treespec.model.arrays import Floats, Forest, Ints, Mask
from treespec.prediction.flat import pack_sets, range_tests
from treespec.prediction.leaf_values import NodeValues

# The kernel takes this many rows at once, as vector code, if its working memory allows.
_BLOCK_ROWS, _MOST_WORKING_CELLS = 256, 1 << 21
_CELLS_FOR_A_THREAD = 500_000
_STEPS_FOR_A_NODE, _STEPS_FOR_A_POINT = 6, 4
_CACHE_LINE = 64
# How a row stands with the feature of a branch, after all of the path's tests of that feature.
_FAILED_ABOVE, _FAILS_HERE, _PASSES = 0.0, 1.0, 2.0
_ByState = tuple[float, float, float]


class Nodes(NamedTuple):
    """The nodes of a ``Forest``, each with the branch that leads to it. All have shape (nodes,).

    Attributes:
        depth: With one more entry, 0, at the end.
        earlier, fraction: As in ``WeightedNodes``.
        low, high, set_start: The branch's test, as in ``FlatTrees``, with its set in ``bits``.
    """

    depth: Ints
    feature: Ints
    earlier: Ints
    low: Floats
    high: Floats
    takes_missing: Mask
    set_start: Ints
    fraction: Floats
    bits: NDArray[np.uint8]


class TreeShap:
    """The contributions of a forest's trees to the sums of their scores.

    Args:
        leaf_weights: Shape (leaves,).

    Attributes:
        mean_totals: Shape (outputs,); the sums' weighted means, from which contributions start.
        n_points: Shape (trees,); the quadrature points that each tree needs.
    """

    def __init__(self, forest: Forest, leaf_weights: Floats, scores: NodeValues) -> None:
        self.leaf_weights = leaf_weights
        self.weighted = weighted = WeightedNodes.of(forest, leaf_weights, scores.table[:-1])
        self.mean_totals = scores.base.copy()
        # For each output: the trees that add to it, and the column of their values that does.
        self._trees_of_output: list[tuple[Ints, Ints]] = []
        for output in range(len(scores.base)):
            columns = output - scores.first_outputs
            trees = np.flatnonzero((columns >= 0) & (columns < scores.widths))
            self._trees_of_output.append((trees, columns[trees]))
            self.mean_totals[output] += weighted.values[columns[trees], forest.roots[trees]].sum()
        branches = forest.branches
        if any(feature.is_category for feature in branches.features):
            # Unlisted values may follow missing ones without a word of it in the branch.
            branches = forest.destinations().take(slice(len(forest.depth)))
        low, high, code_set, code_sets = range_tests(branches)
        bits, set_starts = pack_sets(code_sets)
        self._nodes = Nodes(
            depth=np.append(forest.depth, np.int32(0)),
            feature=branches.feature,
            earlier=weighted.earlier,
            low=low,
            high=high,
            takes_missing=branches.takes_missing,
            set_start=set_starts[code_set],
            fraction=weighted.fraction,
            bits=bits,
        )
        self._values, self._roots = weighted.values, forest.roots
        self.n_points = (np.maximum.reduceat(weighted.n_features, forest.roots[:-1]) + 1) // 2
        self._n_levels = int(forest.depth.max()) + 1
        most = int(self.n_points.max())
        self._rules = np.zeros((most + 1, 2, most))
        for n_points in set(self.n_points.tolist()) - {0}:
            self._rules[n_points, :, :n_points] = quadrature_rule(n_points)

    def __call__(self, cells: Floats, output: int, threads: int) -> Floats:
        """The contributions to one output. They and ``cells``, which are as for ``FlatTrees``, have
        shape (features, rows)."""
        trees, columns = self._trees_of_output[output]
        n_features, n_rows = cells.shape
        starts, stops, n_points = self._roots[trees], self._roots[trees + 1], self.n_points[trees]
        jobs = np.column_stack([starts, stops, n_points, columns]).astype(np.int64)[n_points > 0]
        result = np.zeros(cells.shape)
        if not (n_rows and len(jobs)):
            return result
        n_nodes, n_cells = int((stops - starts).sum()), int((stops - starts) @ n_points)
        walk = _walk.sized(n_rows * (_STEPS_FOR_A_NODE * n_nodes + _STEPS_FOR_A_POINT * n_cells))
        levels, points = self._n_levels, int(n_points.max())
        size = min(n_rows, _BLOCK_ROWS, max(8, _MOST_WORKING_CELLS // (levels * points)))
        n_blocks = math.ceil(n_rows / size)
        threads = max(1, min(threads, n_blocks, n_rows * n_cells // _CELLS_FOR_A_THREAD))

        def explain_blocks(first_block: int) -> None:
            block, found = _aligned(2, n_features, size)
            reach, below = _aligned(2, levels, points, size)
            states, path, shares = _aligned(levels, size), np.zeros(levels, int), np.ones(levels)
            work = (reach, below, states, path, shares)
            for start in range(first_block * size, n_rows, threads * size):
                count = min(size, n_rows - start)
                block[:, :count] = cells[:, start : start + count]
                walk(self._nodes, self._values, jobs, self._rules, block, found, *work)
                result[:, start : start + count] = found[:, :count]

        in_parallel(explain_blocks, range(threads), threads)
        return result


@cache
def quadrature_rule(n_points: int) -> Floats:
    """Shape (2, points): the points between 0 and 1, and their weights."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def _aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector is split between two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + _CACHE_LINE // 8)
    start = -memory.ctypes.data % _CACHE_LINE // 8
    return memory[start : start + size].reshape(shape)


@Kernel
def _walk(
    nodes: Nodes,
    values: Floats,
    jobs: Ints,
    rules: Floats,
    cells: Floats,
    found: Floats,
    reach: Floats,
    below: Floats,
    states: Floats,
    path: Ints,
    shares: Floats,
) -> None:
    """Walk some trees in pre-order with a block of rows.

    Args:
        jobs: For each tree: its root, the node after its last, its number of points, and its
            column of ``values``.
        rules: For each number of points, ``quadrature_rule``.
        cells: Shape (features, rows).
        found: The same shape; filled with the contributions.
        reach, below: Shape (levels, points, rows). These and the rest are working memory, with an
            entry for each node of the current path. ``below`` sums ``reach`` times value over the
            node's subtree.
        states: Shape (levels, rows).
        path, shares: Shape (levels,); the node, and the ``share`` of its branch's feature.
    """
    found[:] = 0.0
    reach[0] = 1.0
    states[0] = _PASSES
    rows = range(cells.shape[1])
    for job in range(len(jobs)):
        n_points, own_values = jobs[job, 2], values[jobs[job, 3]]
        rule = rules[n_points]
        for node in range(jobs[job, 0] + 1, jobs[job, 1]):
            level, earlier, feature = nodes.depth[node], nodes.earlier[node], nodes.feature[node]
            fraction, value, before = nodes.fraction[node], own_values[node], shares[earlier]
            share = before * fraction
            _test(nodes, node, cells[feature], states[earlier], states[level])
            if nodes.depth[node + 1] > level:
                path[level], shares[level] = node, share
                for point in range(n_points):
                    factors = _factors(rule[0, point], fraction, share, before)
                    for row in rows:
                        factor = _by_state(states[level, row], factors)
                        reached = reach[level - 1, point, row] * factor
                        reach[level, point, row] = reached
                        below[level, point, row] = reached * value
                continue
            # A leaf is entered and left in one pass.
            for point in range(n_points):
                factors = _factors(rule[0, point], fraction, share, before)
                credits = _credits(rule[0, point], rule[1, point], share, before)
                for row in rows:
                    state = states[level, row]
                    total = reach[level - 1, point, row] * _by_state(state, factors) * value
                    found[feature, row] += total * _by_state(state, credits)
                    below[level - 1, point, row] += total
            # So is each split whose subtree ends here.
            for left in range(level - 1, max(0, nodes.depth[node + 1] - 1), -1):
                feature = nodes.feature[path[left]]
                share, before = shares[left], shares[nodes.earlier[path[left]]]
                for point in range(n_points):
                    credits = _credits(rule[0, point], rule[1, point], share, before)
                    for row in rows:
                        total = below[left, point, row]
                        found[feature, row] += total * _by_state(states[left, row], credits)
                        below[left - 1, point, row] += total


@inlined
def _test(nodes: Nodes, node: int, cells: Floats, earlier: Floats, states: Floats) -> None:
    """Fill in the ``states`` of the rows at a branch."""
    low, high, takes_missing = nodes.low[node], nodes.high[node], nodes.takes_missing[node]
    start = nodes.set_start[node]
    if start == 0:
        for row in range(len(cells)):
            cell = cells[row]
            passes = ((low <= cell) & (cell <= high)) | (takes_missing & (cell != cell))
            states[row] = _state(earlier[row], passes)
    elif high < 63:  # The whole set fits one word, which vector code can shift.
        word = 0
        for byte in range(int(high) // 8 + 1):
            word |= int(nodes.bits[start + byte]) << 8 * byte
        for row in range(len(cells)):
            cell = cells[row]
            is_member = word >> int(cell if cell <= high else 63.0) & 1 == 1
            states[row] = _state(earlier[row], is_member | (takes_missing & (cell != cell)))
    else:
        for row in range(len(cells)):
            cell = cells[row]
            code = int(cell if cell <= high else high)
            is_member = (cell <= high) & (nodes.bits[start + (code >> 3)] >> (code & 7) & 1 == 1)
            states[row] = _state(earlier[row], is_member | (takes_missing & (cell != cell)))


@inlined
def _state(earlier: float, passes: bool) -> float:
    state = _PASSES if passes else _FAILS_HERE
    return state if earlier == _PASSES else _FAILED_ABOVE


@inlined
def _factors(t: float, fraction: float, share: float, before: float) -> _ByState:
    """What multiplies the parent's reach: the feature's new factor, over its earlier one."""
    undo = 1 / (before * (1 - t) + t)
    return fraction, share * (1 - t) * undo, (share * (1 - t) + t) * undo


@inlined
def _credits(t: float, weight: float, share: float, before: float) -> _ByState:
    """The feature's part of a subtree's sum, less what its earlier test will credit it with."""
    credited = (1 - before) * (1 / (before * (1 - t) + t))
    if_passes = (1 - share) / (share * (1 - t) + t)
    return 0.0, weight * (-1 / (1 - t) - credited), weight * (if_passes - credited)


@inlined
def _by_state(state: float, numbers: _ByState) -> float:
    if_failed, if_fails, if_passes = numbers
    otherwise = if_fails if state == _FAILS_HERE else if_failed
    return if_passes if state == _PASSES else otherwise
