"""Upper bounds on the gain of splits, which let a search skip those that cannot win.

The bounds are for trees in which every row weighs 1. They change no result.
"""

import math

from treespec.jit import inlined, subroutine
from treespec.learning.grower.criteria import clear, sort_by, variance_gain
from treespec.learning.grower.structures import (
    ENTROPY,
    LABEL_MASK,
    ROW_BITS,
    ROW_MASK,
    ROWS,
    SUMS,
    WEIGHT,
    Floats,
    Ints,
    Params,
    Sample,
    Scratch,
)

# Longer blocks cost less for each row, but their bounds are looser.
_LONGEST_BLOCK, _SHORTEST_BLOCK = 64, 32
_ROWS_FOR_LONGEST, _FEWEST_ROWS = 2048, 256
_MOST_CLASSES = 32
# The most rows for which small_node_bound pays. In a larger node, a column seldom reaches it.
SMALL_NODE = 8
# Generous for the rounding error of a float product, relative to its size.
_ROUNDING = 1e-14


@inlined
def small_node_bound(rows: Ints, sample: Sample, scratch: Scratch) -> float:
    """No split of a regression node gains more than this; infinite unless the node is small.

    The best that a column could do is to order the rows as their targets do. Most nodes of a
    full-depth tree have only a few rows, and one of the first columns often does just that.
    """
    if len(rows) > SMALL_NODE or len(sample.weights):
        return math.inf
    targets, left, bound = scratch.targets[: len(rows)], scratch.left, 0.0
    for position in range(len(rows)):
        targets[position] = sample.weighted_targets[rows[position]]
    sort_by(targets, scratch.keys[:0], 0)
    clear(left)
    for position in range(len(rows) - 1):
        left[WEIGHT] += 1
        left[SUMS] += targets[position]
        bound = max(bound, variance_gain(left, scratch.total))
    return bound


@inlined
def block_size(n_rows: int, sample: Sample, params: Params) -> int:
    """The length of the blocks to bound in a node, or 0 where bounds do not apply or pay."""
    if n_rows < _FEWEST_ROWS or params.n_classes > _MOST_CLASSES:
        return 0
    if len(sample.weights):
        return 0
    return _LONGEST_BLOCK if n_rows >= _ROWS_FOR_LONGEST else _SHORTEST_BLOCK


@inlined
def gain_bound(
    entries: Ints, targets: Ints, left: Ints, total: Ints, block: Ints, criterion: int
) -> float:
    """No cut after one of ``entries`` gains more than this.

    Most thresholds of a large node are far worse than the best one found so far. A block's sums are
    much cheaper than the gain of each of its cuts, and often prove that none of those can win.

    Call the *excess* of the rows left of a cut their sum of targets, less what as many rows would
    sum to at the node's mean. The cut gains ``excess ** 2 * rows / (left rows * right rows)``.
    Gini's gain is the sum of that over the classes, each taken as a target of 0 or 1. Within a
    block, the excess can stray only as far as the block's own rows carry it. The gain in entropy
    is at most that sum with each class divided by its probability, which is Pearson's chi-squared.

    Args:
        entries: A block of a sorted column. Some row of the node must lie to its right.
        targets: Shape (rows,); ``Sample.weighted_targets``.
        left, total: The stats of the rows before the block, and of the node.
        block: Gets the stats of the block.
    """
    block[ROWS] = block[WEIGHT] = len(entries)
    if len(targets):
        squares = _squared_target_excess(entries, targets, left, total, block)
    else:
        squares = _squared_class_excess(entries, left, total, block, criterion)
    n_rows, first, last = total[ROWS], left[ROWS] + 1, left[ROWS] + len(entries)
    return float(squares * n_rows / min(first * (n_rows - first), last * (n_rows - last)))


@subroutine
def entropy_bound(entries: Ints, left: Ints, total: Ints, block: Ints, logs: Floats) -> float:
    """As ``gain_bound``, but tighter, for the entropy of two classes.

    The gain is convex in the two counts on the left. So it is highest where each class has either
    all of its rows in the block on the left, or none. ``logs`` is ``Params.count_logs``.
    """
    n_second = 0
    for position in range(len(entries)):
        n_second += entries[position] >> ROW_BITS & 1
    block[ROWS] = block[WEIGHT] = len(entries)
    block[SUMS], block[SUMS + 1] = len(entries) - n_second, n_second
    n_rows, all_first, all_second = total[ROWS], total[SUMS], total[SUMS + 1]
    best = -math.inf
    for corner in range(4):
        first = left[SUMS] + (corner & 1) * block[SUMS]
        second = left[SUMS + 1] + (corner >> 1) * n_second
        terms = logs[first] + logs[second] + logs[all_first - first] + logs[all_second - second]
        best = max(best, terms - logs[first + second] - logs[n_rows - first - second])
    return float(best + logs[n_rows] - logs[all_first] - logs[all_second])


@inlined
def _squared_target_excess(
    entries: Ints, targets: Ints, left: Ints, total: Ints, block: Ints
) -> float:
    """The excess moves by each row's distance from the mean. The furthest that it can get from 0
    is half the length of that path, beyond the midpoint of where it starts and ends."""
    mean = total[SUMS] / total[ROWS]
    whole_mean, block_sum, path = int(mean), 0, 0
    for position in range(len(entries)):
        target = targets[entries[position] & ROW_MASK]
        block_sum += target
        path += abs(target - whole_mean)
    block[SUMS] = block_sum
    midpoint = left[SUMS] + block_sum / 2 - mean * (left[ROWS] + len(entries) / 2)
    slack = len(entries) + _ROUNDING * (abs(float(left[SUMS])) + abs(float(total[SUMS])))
    excess = abs(midpoint) + path / 2 + slack
    return float(excess * excess)


@inlined
def _squared_class_excess(
    entries: Ints, left: Ints, total: Ints, block: Ints, criterion: int
) -> float:
    """A class's excess gets furthest from 0 if its rows come first in the block, or last.

    Eight classes are counted at once, each in a byte of one integer, which compiles to vector
    code. No block is long enough to overflow a byte. Excesses are multiplied by the node's rows,
    to keep them whole.
    """
    n_rows, n_left, squares, counts = total[ROWS], left[ROWS], 0.0, 0
    for label in range(len(total) - SUMS):
        if label & 7 == 0:
            counts = 0
            for position in range(len(entries)):
                byte = (entries[position] >> ROW_BITS & LABEL_MASK) - label
                counts += int(byte >> 3 == 0) << 8 * (byte & 7)
        slot = SUMS + (label & LABEL_MASK)
        count = block[slot] = counts & 0xFF
        counts >>= 8
        before = left[slot] * n_rows - total[slot] * n_left
        highest = before + count * (n_rows - total[slot])
        lowest = before - (len(entries) - count) * total[slot]
        excess = float(max(highest, -lowest))
        if criterion == ENTROPY:
            squares += excess * excess * n_rows / (max(total[slot], 1) * math.log(2))
        else:
            squares += excess * excess
    return float(squares / (n_rows * n_rows))
