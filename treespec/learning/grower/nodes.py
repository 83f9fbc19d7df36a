"""The kernel that grows a subtree, depth first."""

from typing import Any

from numpy.typing import NDArray

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.choosing import choose_column
from treespec.learning.grower.counted_splits import add_to_histogram
from treespec.learning.grower.layout import (
    CODE_BITS,
    MULTIWAY,
    ORDERED,
    PRESENCE,
    ROW_MASK,
    SORTED,
    SUMS,
    WEIGHT,
    Ints,
    Rules,
    Sample,
    Scratch,
)
from treespec.learning.grower.tallies import add, add_row, clear, impurity, sort_by


@Kernel
def grow_subtree(
    nodes: NDArray[Any],
    members: Ints,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    defer_from: int,
    wants_all_offers: bool,
) -> tuple[int, int]:
    """Grow from ``nodes[0]``, whose rows and depth are set; gives the nodes and members used.

    ``members`` gets, for each split by values, its sorted ``code << CODE_BITS | branch``. A node
    stays pending if it has ``defer_from`` rows or more, or if ``members`` may run out.
    """
    n_nodes, n_members, n_waiting, n_levels = 1, 0, 1, 0
    stack, histograms = scratch.stack, scratch.histograms
    stack[0, 0], stack[0, 1] = 0, False
    while n_waiting:
        n_waiting -= 1
        index, is_tallied = stack[n_waiting, 0], stack[n_waiting, 1] != 0
        n_levels -= is_tallied
        node, histogram = nodes[index], histograms[n_levels]
        start, stop = int(node["start"]), int(node["stop"])
        rows = sample.order[start:stop]
        is_full = n_members + len(scratch.branch_of) > len(members)
        node["n_children"], node["column"] = 0, -1
        node["is_pending"] = index > 0 and (len(rows) >= defer_from or is_full)
        may_split = not node["is_pending"] and _describe(node, rows, sample, rules, scratch.total)
        if may_split and node["depth"] < rules.max_depth and len(rows) >= rules.min_split:
            if not is_tallied:
                add_to_histogram(rows, sample, rules.offsets, histogram, 1)
            is_tallied = True
            node["column"] = choose_column(
                start, stop, histogram, sample, rules, scratch, node["impurity"], wants_all_offers
            )
        if node["column"] >= 0:
            node["first_child"] = n_nodes
            if rules.kinds[node["column"]] == SORTED:
                n_left = _split_sorted(node, sample, rules, scratch)
            else:
                n_left = _split_counted(node, sample, rules, scratch, members, n_members)
                if node["kind"] != ORDERED and node["kind"] != PRESENCE:
                    n_members = int(node["high"])
            children = nodes[n_nodes : n_nodes + node["n_children"]]
            _place_children(node, children, n_left, sample, rules, scratch)
            inherits = n_levels + 2 <= len(histograms) and _hand_down(
                children, histograms[n_levels:], sample, rules, defer_from
            )
            # The smaller child goes first, so that few histograms wait at a time.
            first = int(len(children) == 2 and 2 * n_left < len(rows))
            for place in range(len(children)):
                stack[n_waiting, 0], stack[n_waiting, 1] = n_nodes + (place ^ first), inherits
                n_waiting += 1
            n_nodes, n_levels = n_nodes + len(children), n_levels + 2 * inherits
            is_tallied = not inherits
        if is_tallied:
            _empty(histogram, rows, sample, rules)
    return n_nodes, n_members


@inlined
def _hand_down(
    children: NDArray[Any], histograms: Ints, sample: Sample, rules: Rules, defer_from: int
) -> bool:
    """Where it pays, tally only the smaller of two children: the larger is what that leaves of
    their parent, in ``histograms[0]``."""
    left = sample.order[children[0]["start"] : children[0]["stop"]]
    right = sample.order[children[1]["start"] : children[1]["stop"]]
    larger = max(len(left), len(right))
    is_worth_it = 2 * larger * sample.codes.shape[1] > histograms[0].size and larger < defer_from
    if len(children) > 2 or children[0]["depth"] >= rules.max_depth or not is_worth_it:
        return False
    smaller = left if len(left) < len(right) else right
    add_to_histogram(smaller, sample, rules.offsets, histograms[1], 1)
    add(histograms[0].reshape(-1), histograms[1].reshape(-1), -1)
    return True


@inlined
def _empty(histogram: Ints, rows: Ints, sample: Sample, rules: Rules) -> None:
    if 8 * len(rows) * sample.codes.shape[1] < histogram.size:
        add_to_histogram(rows, sample, rules.offsets, histogram, -1)
    else:
        clear(histogram.reshape(-1))


@inlined
def _describe(node: Any, rows: Ints, sample: Sample, rules: Rules, total: Ints) -> bool:
    """Tally the node's rows, and say whether their targets differ."""
    clear(total)
    for position in range(len(rows)):
        add_row(total, sample, rows[position] & ROW_MASK)
    weight = node["weight"] = float(total[WEIGHT])
    if not rules.n_classes:
        node["answer"] = total[SUMS] / weight
        node["impurity"] = node["loss"] = -node["answer"] * total[SUMS]
        for position in range(1, len(rows)):
            if sample.targets[rows[position]] != sample.targets[rows[0]]:
                return True
        return False
    majority = SUMS
    for slot in range(SUMS, len(total)):
        if total[slot] > total[majority]:
            majority = slot
    node["answer"], node["loss"] = majority - SUMS, weight - total[majority]
    node["impurity"] = impurity(total, rules.criterion)
    return bool(total[majority] < total[WEIGHT])


@inlined
def _split_sorted(node: Any, sample: Sample, rules: Rules, scratch: Scratch) -> int:
    """Mark each row's side in ``goes_right``, and count those on the left."""
    offer = scratch.offers[node["column"]]
    entries = sample.entries[rules.slots[node["column"]]][node["start"] : node["stop"]]
    cut, n_present, gaps_branch = offer["cut"], offer["n_present"], offer["gaps_branch"]
    node["kind"], node["n_children"] = PRESENCE if cut == n_present else SORTED, 2
    node["gaps_branch"] = gaps_branch
    node["low"], node["high"] = entries[cut - 1] & ROW_MASK, entries[cut] & ROW_MASK
    for position in range(len(entries)):
        side = gaps_branch if position >= n_present else int(position >= cut)
        scratch.goes_right[entries[position] & ROW_MASK] = side
    return int(cut + (len(entries) - n_present) * (1 - gaps_branch))


@inlined
def _split_counted(
    node: Any, sample: Sample, rules: Rules, scratch: Scratch, members: Ints, n_members: int
) -> int:
    """Set each code's branch in ``branch_of``; for two branches, do as ``_split_sorted``."""
    offer, slot = scratch.offers[node["column"]], rules.slots[node["column"]]
    cut, n_present = offer["cut"], offer["n_present"]
    codes = scratch.members[rules.offsets[slot] : rules.offsets[slot + 1]]
    kind = PRESENCE if cut == n_present else rules.kinds[node["column"]]
    node["kind"], node["n_children"] = kind, n_present if kind == MULTIWAY else 2
    node["gaps_branch"] = scratch.branch_of[len(codes) - 1] = offer["gaps_branch"]
    for place in range(n_present):
        branch = place if kind == MULTIWAY else int(place >= cut)
        scratch.branch_of[codes[place]] = branch
        members[n_members + place] = codes[place] << CODE_BITS | branch
    if kind == ORDERED:
        node["low"], node["high"] = codes[cut - 1], codes[cut]
    elif kind != PRESENCE:
        node["low"], node["high"] = n_members, n_members + n_present
        sort_by(members[n_members : n_members + n_present], scratch.keys[:0], 0)
    rows, n_right = sample.order[node["start"] : node["stop"]], 0
    for position in range(len(rows) if node["n_children"] == 2 else 0):
        row = rows[position] & ROW_MASK
        side = scratch.branch_of[sample.codes[row, slot]]
        scratch.goes_right[row] = side
        n_right += side
    return len(rows) - n_right


@inlined
def _place_children(
    node: Any, children: NDArray[Any], n_left: int, sample: Sample, rules: Rules, scratch: Scratch
) -> None:
    """Give each child its rows, keeping their order in ``order`` and in every sorted column."""
    start, stop = int(node["start"]), int(node["stop"])
    rows, sizes = sample.order[start:stop], scratch.ranking[: len(children)]
    slot = rules.slots[node["column"]]
    if len(children) == 2:
        sizes[0], sizes[1] = n_left, len(rows) - n_left
    else:
        clear(sizes)
        for row in rows:
            sizes[scratch.branch_of[sample.codes[row, slot]]] += 1
    edge, largest = start, 0
    for branch in range(len(children)):
        child = children[branch]
        child["start"], child["stop"] = edge, edge + sizes[branch]
        child["depth"] = node["depth"] + 1
        edge, largest = edge + sizes[branch], max(largest, sizes[branch])
    will_split = node["depth"] + 1 < rules.max_depth and largest >= rules.min_split
    for column in range(-1, len(sample.entries) if will_split else 0):
        items = rows if column < 0 else sample.entries[column][start:stop]
        if len(children) == 2:
            _part_in_two(items, scratch.goes_right, scratch.spare)
        else:
            _part_by_code(items, children, sample.codes[:, slot], scratch)


@inlined
def _part_in_two(items: Ints, goes_right: NDArray[Any], spare: Ints) -> None:
    """Writes each item to both sides and advances one, so there is no branch to mispredict."""
    n_right = 0
    for position in range(len(items)):
        item = items[position]
        items[(position - n_right) & ROW_MASK] = spare[n_right] = item
        n_right += int(goes_right[item & ROW_MASK])
    right = items[len(items) - n_right :]
    for position in range(len(right)):
        right[position] = spare[position]


@subroutine
def _part_by_code(
    items: Ints, children: NDArray[Any], codes: NDArray[Any], scratch: Scratch
) -> None:
    places = scratch.ranking
    for branch in range(len(children)):
        places[branch] = children[branch]["start"] - children[0]["start"]
    for item in items:
        branch = scratch.branch_of[codes[item & ROW_MASK]]
        scratch.spare[places[branch]] = item
        places[branch] += 1
    for position in range(len(items)):
        items[position] = scratch.spare[position]
