"""The best split on a counted column: a threshold, a subset of values, or a branch for each."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.jit import inlined, subroutine
from treespec.learning.grower.layout import (
    MULTIWAY,
    NO_SPLIT,
    ORDERED,
    ROW_MASK,
    ROWS,
    SUMS,
    WEIGHT,
    Ints,
    Rules,
    Sample,
    Scratch,
)
from treespec.learning.grower.sorted_splits import charge_for_choice
from treespec.learning.grower.tallies import (
    add,
    clear,
    gain_of,
    impurity,
    sort_by,
    split_entropy,
    to_beat,
    x_log_x,
)

# With three classes or more no one ordering holds the best subset, so up to this many values
# (gaps count as one) every subset is tried, and beyond it an ordering for each class.
MOST_VALUES_FOR_ALL_SUBSETS = 8
# A node with this many times more codes than rows finds its codes from its rows.
_SPARSE = 16


@subroutine
def add_to_histogram(
    rows: Ints, sample: Sample, offsets: NDArray[np.uint32], histogram: Ints, sign: int
) -> None:
    """Without weights, leave out whatever ``_pack_groups`` can work out."""
    is_weighted, is_regression = len(sample.weights) > 0, len(sample.amounts) > 0
    for position in range(len(rows) if sample.codes.shape[1] else 0):
        row = rows[position] & ROW_MASK
        codes = sample.codes[row]
        weight = sample.weights[row] if is_weighted else 1
        if is_regression:
            _add_at(codes, offsets, histogram[SUMS], sign * sample.amounts[row])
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
def offer_counted(
    offer: Any,
    column: int,
    rows: Ints,
    histogram: Ints,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    node_impurity: float,
    min_side: int,
    bar: float,
) -> None:
    """Fill ``offer`` with the column's best split if it gains more than ``bar``.
    ``min_side`` is the fewest rows beside a threshold."""
    slot, kind = rules.slots[column], rules.kinds[column]
    start, stop = int(rules.offsets[slot]), int(rules.offsets[slot + 1])
    members = scratch.members[start:stop]
    n_present = _pack_groups(members, histogram, start, rows, slot, sample, scratch)
    offer["gain"], offer["n_present"] = NO_SPLIT, n_present
    n_groups = n_present + (scratch.groups[n_present, ROWS] > 0)
    if n_groups < 2:
        return
    if kind == ORDERED or n_present == 1:
        min_leaf = min_side if kind == ORDERED else rules.min_leaf
        _offer_threshold(offer, rules, scratch, node_impurity, min_leaf, bar)
    elif kind == MULTIWAY:
        _offer_multiway(offer, rules, scratch, node_impurity, bar)
    else:
        _offer_subset(offer, members, n_groups, rules, scratch, node_impurity, bar)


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
    """Copy the tallies of the codes present to ``groups``, lowest first, then that of the gaps."""
    gap, n_present = len(members) - 1, 0
    is_weighted = len(sample.weights) > 0
    has_rows = is_weighted or len(sample.amounts) > 0
    if _SPARSE * len(rows) < gap:
        for position in range(len(rows)):
            members[position] = sample.codes[rows[position], slot]
        sort_by(members[: len(rows)], scratch.keys[:0], 0)
        for position in range(len(rows)):
            code = members[n_present] = members[position]
            n_present += code != gap and (not n_present or code != members[n_present - 1])
    else:
        counts = scratch.ranking[:gap]
        clear(counts)
        for field in range(ROWS if has_rows else SUMS, ROWS + 1 if has_rows else len(histogram)):
            add(counts, histogram[field][start:], 1)
        for code in range(gap):
            members[n_present] = code
            n_present += counts[code] > 0
    members[n_present] = gap
    for group in range(n_present + 1):
        tally, cell, count = scratch.groups[group], (start + members[group]) & ROW_MASK, 0
        for field in range(SUMS, len(tally)):
            tally[field] = histogram[field, cell]
            count += 0 if has_rows else tally[field]
        tally[ROWS] = histogram[ROWS, cell] if has_rows else count
        tally[WEIGHT] = histogram[WEIGHT, cell] if is_weighted else tally[ROWS]
    return n_present


@inlined
def _offer_threshold(
    offer: Any, rules: Rules, scratch: Scratch, node_impurity: float, min_leaf: int, bar: float
) -> None:
    total, left, groups, n_present = scratch.total, scratch.left, scratch.groups, offer["n_present"]
    has_gaps = groups[n_present, ROWS] > 0
    left_weight, n_cuts = 0.0, 0
    for gaps_go_left in range(1 + has_gaps):
        clear(left)
        if gaps_go_left:
            add(left, groups[n_present], 1)
        for cut in range(1, n_present + 1):
            add(left, groups[cut - 1], 1)
            if not min_leaf <= left[ROWS] <= total[ROWS] - min_leaf:
                continue
            n_cuts += 1 - gaps_go_left
            gain = gain_of(left, total, rules.criterion, node_impurity)
            if gain > bar:
                offer["gain"], offer["cut"], left_weight = gain, cut, float(left[WEIGHT])
                right_is_larger = 2 * left[WEIGHT] < total[WEIGHT]
                offer["gaps_branch"] = 1 - gaps_go_left if has_gaps else int(right_is_larger)
                bar = to_beat(gain, total)
    if rules.is_c45 and offer["gain"] != NO_SPLIT:
        charge_for_choice(offer, n_cuts, left_weight, total)


@subroutine
def _offer_multiway(
    offer: Any, rules: Rules, scratch: Scratch, node_impurity: float, bar: float
) -> None:
    groups, joined, n_present = scratch.groups, scratch.left, offer["n_present"]
    gaps = groups[n_present]
    gain, taker, least_cost = node_impurity, 0, 0.0
    for branch in range(n_present):
        own = impurity(groups[branch], rules.criterion)
        gain -= own
        cost = 0.0
        if gaps[ROWS]:
            clear(joined)
            add(joined, groups[branch], 1)
            add(joined, gaps, 1)
            cost = impurity(joined, rules.criterion) - own
        is_tied = cost <= to_beat(least_cost, scratch.total)
        is_better = to_beat(cost, scratch.total) < least_cost
        if not branch or is_better or (is_tied and groups[branch, WEIGHT] > groups[taker, WEIGHT]):
            taker, least_cost = branch, cost
    add(groups[taker], gaps, 1)
    n_large_enough, entropy = 0, x_log_x(float(scratch.total[WEIGHT]))
    for branch in range(n_present):
        n_large_enough += groups[branch, ROWS] >= rules.min_leaf
        entropy -= x_log_x(float(groups[branch, WEIGHT]))
    if n_large_enough >= (2 if rules.is_c45 else n_present) and gain - least_cost > bar:
        offer["gain"], offer["split_entropy"] = gain - least_cost, entropy
        offer["cut"], offer["gaps_branch"] = 1, taker


@subroutine
def _offer_subset(
    offer: Any,
    members: Ints,
    n_groups: int,
    rules: Rules,
    scratch: Scratch,
    node_impurity: float,
    bar: float,
) -> None:
    """Gaps are one more group. Leaves ``members`` with the first branch's codes in front."""
    total, left, groups = scratch.total, scratch.left, scratch.groups
    sides, ranking = scratch.branch_of, scratch.ranking[:n_groups]
    n_classes, left_weight = 0, 0
    for slot in range(SUMS, len(total)):
        n_classes += total[slot] != 0
    if n_classes > 2 and n_groups <= MOST_VALUES_FOR_ALL_SUBSETS:
        clear(left)
        subset = 0
        for step in range(1, 1 << (n_groups - 1)):
            moved = 0  # In a Gray code, one group changes sides at each step.
            while not step >> moved & 1:
                moved += 1
            subset ^= 1 << moved
            add(left, groups[moved], 1 if subset >> moved & 1 else -1)
            if rules.min_leaf <= left[ROWS] <= total[ROWS] - rules.min_leaf:
                gain = gain_of(left, total, rules.criterion, node_impurity)
                if gain > bar:
                    offer["gain"], left_weight, bar = gain, left[WEIGHT], to_beat(gain, total)
                    for group in range(n_groups):
                        sides[group] = 1 - (subset >> group & 1)
    else:
        for slot in range(SUMS, len(total)):
            if rules.n_classes and not total[slot]:
                continue
            for group in range(n_groups):
                ranking[group] = group
                scratch.keys[group] = groups[group, slot] / groups[group, WEIGHT]
            sort_by(ranking, scratch.keys, ROW_MASK)
            clear(left)
            best_cut = 0
            for cut in range(1, n_groups):
                add(left, groups[ranking[cut - 1]], 1)
                if rules.min_leaf <= left[ROWS] <= total[ROWS] - rules.min_leaf:
                    gain = gain_of(left, total, rules.criterion, node_impurity)
                    if gain > bar:
                        offer["gain"], left_weight, best_cut = gain, left[WEIGHT], cut
                        bar = to_beat(gain, total)
            for place in range(n_groups if best_cut else 0):
                sides[ranking[place]] = place >= best_cut
            if n_classes <= 2:
                break
    if offer["gain"] != NO_SPLIT:
        _arrange(offer, members, n_groups, sides, left_weight, total)


@subroutine
def _arrange(
    offer: Any, members: Ints, n_groups: int, sides: Ints, left_weight: int, total: Ints
) -> None:
    n_present, cut = offer["n_present"], 0
    for group in range(n_present):
        if sides[group] == 0:
            members[cut], members[group] = members[group], members[cut]
            cut += 1
    right_is_larger = 2 * left_weight < total[WEIGHT]
    offer["gaps_branch"] = sides[n_present] if n_groups > n_present else int(right_is_larger)
    offer["cut"] = cut
    offer["split_entropy"] = split_entropy(float(left_weight), float(total[WEIGHT]))
    if cut == 0:
        offer["cut"], offer["gaps_branch"] = n_present, 1
