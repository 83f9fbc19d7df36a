"""The best split on a binned column: a threshold, a subset of values, or a branch for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import inlined, subroutine
from treespec.learning.grower.chance import chance_fraction
from treespec.learning.grower.criteria import (
    add,
    clear,
    gain_of,
    impurity,
    sort_by,
    split_entropy,
    to_beat,
    x_log_x,
)
from treespec.learning.grower.sorted_splits import apply_c45_penalty
from treespec.learning.grower.structures import (
    MULTIWAY,
    NO_SPLIT,
    ORDERED,
    ROW_MASK,
    ROWS,
    SUMS,
    WEIGHT,
    Ints,
    Params,
    Sample,
    Scratch,
)

# With three classes or more no one ordering holds the best subset, so up to this many values
# (missing values count as one) every subset is tried, and beyond it an ordering for each class.
MOST_VALUES_FOR_ALL_SUBSETS = 8
# A node with this many times more codes than rows finds its codes from its rows.
_SPARSE = 16


@subroutine
def add_to_histogram(
    rows: Ints, sample: Sample, offsets: NDArray[np.uint32], histogram: Ints, sign: int
) -> None:
    """Add ``rows`` to a histogram of shape (width, all bins), or with ``sign`` -1 take them out.

    Without weights, a bin's weight is its number of rows, which in turn is the sum of its class
    counts. Those fields are skipped here, and ``_pack_groups`` works them out.
    """
    is_weighted, is_regression = len(sample.weights) > 0, len(sample.weighted_targets) > 0
    if sample.codes.shape[1] == 0:
        return
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        codes = sample.codes[row]
        weight = sample.weights[row] if is_weighted else 1
        if is_regression:
            _add_at(codes, offsets, histogram[SUMS], sign * sample.weighted_targets[row])
        else:
            _add_at(codes, offsets, histogram[SUMS + int(sample.labels[row])], sign * weight)
        if is_regression or is_weighted:
            _add_at(codes, offsets, histogram[ROWS], sign)
        if is_weighted:
            _add_at(codes, offsets, histogram[WEIGHT], sign * weight)


@inlined
def _add_at(
    codes: NDArray[np.uint16], offsets: NDArray[np.uint32], cells: Ints, amount: int
) -> None:
    for column in range(len(codes)):
        cells[offsets[column] + codes[column]] += amount


@inlined
def find_binned_split(
    candidate: Any,
    column: int,
    rows: Ints,
    histogram: Ints,
    sample: Sample,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    min_side: int,
    must_exceed: float,
    noise: float,
) -> None:
    """Fill ``candidate`` with the column's best split if it gains more than ``must_exceed``.

    Args:
        rows: The node's row numbers.
        histogram: Shape (width, all bins); the node's.
        min_side: The fewest rows on each side of a threshold.
        noise: The node's ``noise_level``, or 0 to take gains as they are.
    """
    slot, kind = params.slots[column], params.kinds[column]
    start, stop = int(params.offsets[slot]), int(params.offsets[slot + 1])
    members = scratch.members[start:stop]
    n_present = _pack_groups(members, histogram, start, rows, slot, sample, scratch)
    candidate["gain"], candidate["n_present"], candidate["chance"] = NO_SPLIT, n_present, 0.0
    n_groups = n_present + (scratch.groups[n_present, ROWS] > 0)
    if n_groups < 2:
        return
    if kind == ORDERED or n_present == 1:
        min_leaf = min_side if kind == ORDERED else params.min_leaf
        _find_threshold(candidate, params, scratch, node_impurity, min_leaf, must_exceed)
    elif kind == MULTIWAY:
        _find_multiway(candidate, params, scratch, node_impurity, must_exceed)
    else:
        credit = 1.0
        if noise and n_groups > 2:
            real = 1 - chance_fraction(scratch.groups[:n_groups], scratch.total, noise)
            # Only this fraction of the gain is real. Noise also puts values on the wrong side of
            # the split, which hurts most with classes, so there the fraction is applied twice.
            credit = real * real if params.n_classes else real
        # A split that chance explains counts as gaining nothing: it is only a last resort.
        if must_exceed >= 0:
            if not credit:
                return
            must_exceed /= credit
        _find_subset(candidate, members, n_groups, params, scratch, node_impurity, must_exceed)
        if candidate["gain"] > 0:
            candidate["chance"] = (1 - credit) * candidate["gain"]
            candidate["gain"] *= credit


@inlined
def _pack_groups(
    members: Ints,
    histogram: Ints,
    start: int,
    rows: Ints,
    slot: int,
    sample: Sample,
    scratch: Scratch,
) -> int:
    """Copy the stats of one column's non-empty bins to ``scratch.groups``, lowest code first.

    The bin of missing values follows them, even if it is empty. Searches then take time for the
    values in the node, and not for all that the column has.

    Args:
        members: Shape (the column's bins,); gets the code of each group.
        start: The column's first bin in ``histogram``.
        slot: The column's position in ``sample.codes``.

    Returns:
        The number of groups, without that of missing values.
    """
    missing_code, n_present = len(members) - 1, 0
    is_weighted = len(sample.weights) > 0
    has_rows = is_weighted or len(sample.weighted_targets) > 0
    if _SPARSE * len(rows) < missing_code:
        for position in range(len(rows)):
            members[position] = sample.codes[rows[position], slot]
        sort_by(members[: len(rows)], scratch.keys[:0], 0)
        for position in range(len(rows)):
            code = members[position]
            is_new = n_present == 0 or code != members[n_present - 1]
            if is_new and code != missing_code:
                members[n_present] = code
                n_present += 1
    else:
        counts = scratch.ranking[:missing_code]
        clear(counts)
        fields = (ROWS, ROWS + 1) if has_rows else (SUMS, len(histogram))
        for field in range(fields[0], fields[1]):
            add(counts, histogram[field][start:], 1)
        for code in range(missing_code):
            members[n_present] = code
            n_present += counts[code] > 0
    members[n_present] = missing_code
    for group in range(n_present + 1):
        stats, cell, count = scratch.groups[group], (start + members[group]) & ROW_MASK, 0
        for field in range(SUMS, len(stats)):
            stats[field] = histogram[field, cell]
            count += 0 if has_rows else stats[field]
        stats[ROWS] = histogram[ROWS, cell] if has_rows else count
        stats[WEIGHT] = histogram[WEIGHT, cell] if is_weighted else stats[ROWS]
    return n_present


@inlined
def _find_threshold(
    candidate: Any,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    min_leaf: int,
    must_exceed: float,
) -> None:
    """Try each cut between ``scratch.groups``, with missing values on the right and then the left.

    The cut after the last group splits present values from missing ones.
    """
    total, left, groups = scratch.total, scratch.left, scratch.groups
    n_present = candidate["n_present"]
    has_missing = groups[n_present, ROWS] > 0
    left_weight, n_cuts = 0.0, 0
    for missing_go_left in range(1 + has_missing):
        clear(left)
        if missing_go_left:
            add(left, groups[n_present], 1)
        for cut in range(1, n_present + 1):
            add(left, groups[cut - 1], 1)
            if not min_leaf <= left[ROWS] <= total[ROWS] - min_leaf:
                continue
            n_cuts += 1 - missing_go_left
            gain = gain_of(left, total, params, node_impurity)
            if gain > must_exceed:
                candidate["gain"], candidate["cut"], left_weight = gain, cut, float(left[WEIGHT])
                right_is_larger = 2 * left[WEIGHT] < total[WEIGHT]
                candidate["missing_branch"] = (
                    1 - missing_go_left if has_missing else int(right_is_larger)
                )
                must_exceed = to_beat(gain, total)
    if params.is_c45 and candidate["gain"] != NO_SPLIT:
        apply_c45_penalty(candidate, n_cuts, left_weight, total)


@subroutine
def _find_multiway(
    candidate: Any, params: Params, scratch: Scratch, node_impurity: float, must_exceed: float
) -> None:
    """Give each group a branch. Missing values join the branch whose impurity they raise least,
    or among equals the heaviest."""
    groups, joined, n_present = scratch.groups, scratch.left, candidate["n_present"]
    missing = groups[n_present]
    gain, missing_branch, least_cost = node_impurity, 0, 0.0
    for branch in range(n_present):
        own = impurity(groups[branch], params.criterion)
        gain -= own
        cost = 0.0
        if missing[ROWS]:
            clear(joined)
            add(joined, groups[branch], 1)
            add(joined, missing, 1)
            cost = impurity(joined, params.criterion) - own
        is_tied = cost <= to_beat(least_cost, scratch.total)
        is_better = to_beat(cost, scratch.total) < least_cost
        if (
            not branch
            or is_better
            or (is_tied and groups[branch, WEIGHT] > groups[missing_branch, WEIGHT])
        ):
            missing_branch, least_cost = branch, cost
    add(groups[missing_branch], missing, 1)
    n_large_enough, entropy = 0, x_log_x(float(scratch.total[WEIGHT]))
    for branch in range(n_present):
        n_large_enough += groups[branch, ROWS] >= params.min_leaf
        entropy -= x_log_x(float(groups[branch, WEIGHT]))
    if n_large_enough >= (2 if params.is_c45 else n_present) and gain - least_cost > must_exceed:
        candidate["gain"], candidate["split_entropy"] = gain - least_cost, entropy
        candidate["cut"], candidate["missing_branch"] = 1, missing_branch


@subroutine
def _find_subset(
    candidate: Any,
    members: Ints,
    n_groups: int,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    must_exceed: float,
) -> None:
    """Split ``scratch.groups`` into two subsets. Missing values are one more group.

    ``members`` is left with the first branch's codes in front.
    """
    total, n_classes = scratch.total, 0
    for slot in range(SUMS, len(total)):
        n_classes += total[slot] != 0
    if n_classes > 2 and n_groups <= MOST_VALUES_FOR_ALL_SUBSETS:
        gain, left_weight = _try_every_subset(n_groups, params, scratch, node_impurity, must_exceed)
    else:
        gain, left_weight = _try_sorted_groups(
            n_groups, n_classes, params, scratch, node_impurity, must_exceed
        )
    if gain != NO_SPLIT:
        candidate["gain"] = gain
        _arrange(candidate, members, n_groups, scratch.branch_of, left_weight, total)


@inlined
def _try_every_subset(
    n_groups: int, params: Params, scratch: Scratch, node_impurity: float, must_exceed: float
) -> tuple[float, int]:
    """Give the best gain, or NO_SPLIT, and the weight on its left. Each group's side is left in
    ``scratch.branch_of``.

    The subsets come in the order of a Gray code, so that one group changes sides at each step.
    """
    total, left, groups = scratch.total, scratch.left, scratch.groups
    best, left_weight, subset = NO_SPLIT, 0, 0
    clear(left)
    for step in range(1, 1 << (n_groups - 1)):
        moved = 0
        while not step >> moved & 1:
            moved += 1
        subset ^= 1 << moved
        add(left, groups[moved], 1 if subset >> moved & 1 else -1)
        if params.min_leaf <= left[ROWS] <= total[ROWS] - params.min_leaf:
            gain = gain_of(left, total, params, node_impurity)
            if gain > must_exceed:
                best, left_weight = gain, left[WEIGHT]
                must_exceed = to_beat(gain, total)
                for group in range(n_groups):
                    scratch.branch_of[group] = 1 - (subset >> group & 1)
    return best, left_weight


@inlined
def _try_sorted_groups(
    n_groups: int,
    n_classes: int,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    must_exceed: float,
) -> tuple[float, int]:
    """As ``_try_every_subset``, trying only the cuts of the groups sorted by their mean target.

    For regression or two classes, the best subset is always among those. Where the node has more
    than two classes (``n_classes``), the groups are sorted by each one's probability in turn.
    """
    total, left, groups = scratch.total, scratch.left, scratch.groups
    ranking = scratch.ranking[:n_groups]
    best, left_weight = NO_SPLIT, 0
    for slot in range(SUMS, len(total)):
        if params.n_classes and not total[slot]:
            continue
        for group in range(n_groups):
            ranking[group] = group
            scratch.keys[group] = groups[group, slot] / groups[group, WEIGHT]
        sort_by(ranking, scratch.keys, ROW_MASK)
        clear(left)
        best_cut = 0
        for cut in range(1, n_groups):
            add(left, groups[ranking[cut - 1]], 1)
            if params.min_leaf <= left[ROWS] <= total[ROWS] - params.min_leaf:
                gain = gain_of(left, total, params, node_impurity)
                if gain > must_exceed:
                    best, left_weight, best_cut = gain, left[WEIGHT], cut
                    must_exceed = to_beat(gain, total)
        if best_cut:
            for position in range(n_groups):
                scratch.branch_of[ranking[position]] = position >= best_cut
        if n_classes <= 2:
            break
    return best, left_weight


@subroutine
def _arrange(
    candidate: Any, members: Ints, n_groups: int, sides: Ints, left_weight: int, total: Ints
) -> None:
    """Move the codes whose entry in ``sides`` is 0 to the front of ``members``, and finish the
    candidate."""
    n_present, cut = candidate["n_present"], 0
    for group in range(n_present):
        if sides[group] == 0:
            members[cut], members[group] = members[group], members[cut]
            cut += 1
    right_is_larger = 2 * left_weight < total[WEIGHT]
    candidate["missing_branch"] = sides[n_present] if n_groups > n_present else int(right_is_larger)
    candidate["cut"] = cut
    candidate["split_entropy"] = split_entropy(float(left_weight), float(total[WEIGHT]))
    if cut == 0:
        candidate["cut"], candidate["missing_branch"] = n_present, 1
