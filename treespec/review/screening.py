"""A quick pass over a large tree on arrays, which rules out most splits as ones to simplify."""

from collections.abc import Sequence

import numpy as np

from treespec.model import Region, Tree
from treespec.model.arrays import Floats, Ints
from treespec.model.bulk_traversal import UNKNOWN, NumberBounds

# After this many rows have failed to tell two branches apart, an exact comparison is cheaper.
_MOST_TRIALS = 64


def suspect_splits(tree: Tree, region: Region, effect_codes: Sequence[int]) -> list[int]:
    """The splits that may have an unreachable branch, or a branch that can do another's work.

    Any other split is proven to have neither. Numbers reach each of its branches, and for each
    branch and each of its neighbours there is a row that the neighbour would treat differently.

    Args:
        region: The rows that come to the root.
        effect_codes: Shape (leaves,); equal for leaves that count as alike.
    """
    bounds = NumberBounds(tree, region)
    forest = bounds.forest
    parent, stop, is_leaf = forest.parent, forest.stop, forest.is_leaf
    is_suspect = ~bounds.is_plain
    # Trial rows hold numbers, so they cannot clear the splits above or below a node that only
    # missing values reach.
    is_empty = (bounds.first > bounds.last) & (parent >= 0)
    empty_before = np.append(0, np.cumsum(is_empty))
    is_suspect |= empty_before[stop] > empty_before[1:]
    is_suspect |= bounds.at_or_below(is_empty)

    low = np.flatnonzero((stop < stop[parent]) & ~is_suspect[parent] & (parent >= 0))
    high = stop[low]
    sources, heirs = np.concatenate([low, high]), np.concatenate([high, low])
    alike = _not_told_apart(bounds, np.array(effect_codes), sources, heirs)
    is_suspect[parent[alike]] = True
    return [*np.flatnonzero(is_suspect & ~is_leaf).tolist()]


def _not_told_apart(bounds: NumberBounds, effect_codes: Ints, sources: Ints, heirs: Ints) -> Ints:
    """Those of ``sources`` for which no row is found that the neighbour in ``heirs`` treats
    differently. Each round tries twice as many rows, on the pairs that are left."""
    is_leaf, stop = bounds.forest.is_leaf, bounds.forest.stop
    leaves, leaves_before = np.flatnonzero(is_leaf), np.append(0, np.cumsum(is_leaf))
    codes = np.zeros(len(is_leaf), np.int64)
    codes[leaves] = effect_codes
    first_leaf = leaves_before[np.minimum(sources, heirs)]
    n_leaves = leaves_before[stop[np.maximum(sources, heirs)]] - first_leaf
    is_open = np.ones(len(sources), bool)
    tried = 0
    while tried < _MOST_TRIALS:
        offsets = np.arange(tried, 2 * tried + 1)
        pairs = np.flatnonzero(is_open & (n_leaves > tried))
        row, column = np.nonzero(offsets < n_leaves[pairs, None])
        pairs = pairs[row]
        corners = leaves[first_leaf[pairs] + offsets[column]]
        own, other = _trial_leaves(bounds, corners, sources[pairs], heirs[pairs])
        is_open[pairs[(own != UNKNOWN) & (other != UNKNOWN) & (codes[own] != codes[other])]] = False
        tried += len(offsets)
    return sources[is_open]


def _trial_leaves(bounds: NumberBounds, corners: Ints, sources: Ints, heirs: Ints) -> list[Ints]:
    """The leaves that trial rows reach from ``sources`` and from ``heirs``.

    Row i is the lowest corner of the leaf ``corners[i]``, moved onto the branch to ``sources[i]``.
    """
    tested = bounds.forest.branches.feature[sources]
    first, last = bounds.first[sources], bounds.last[sources]

    def values(rows: Ints, features: Ints) -> Floats:
        rows = rows % len(corners)
        numbers = bounds.lowest(corners[rows], features)
        moved = np.flatnonzero(features == tested[rows])
        numbers[moved] = numbers[moved].clip(first[rows[moved]], last[rows[moved]])
        return numbers

    return np.split(bounds.route(np.concatenate([sources, heirs]), values), 2)
