"""The kernel that grows a subtree, depth first."""

from typing import Any

from numpy.typing import NDArray

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.best_split import choose_column
from treespec.learning.grower.binned_splits import add_to_histogram
from treespec.learning.grower.criteria import add, clear, impurity, sort_by, sum_rows
from treespec.learning.grower.structures import (
    CODE_BITS,
    MULTIWAY,
    ORDERED,
    PRESENCE,
    ROW_MASK,
    SORTED,
    SUMS,
    WEIGHT,
    Ints,
    Params,
    Sample,
    Scratch,
)


@Kernel
def grow_subtree(
    nodes: NDArray[Any],
    members: Ints,
    sample: Sample,
    params: Params,
    scratch: Scratch,
    defer_from: int,
    wants_every_column: bool,
) -> tuple[int, int]:
    """Grow a subtree depth first, and give the number of nodes and of members that it used.

    Each node taken from the stack is summarized and, if it may split, searched for its best split.
    Its run of ``sample.order`` and of every sorted column is then partitioned among its children,
    which go on the stack. Histograms that were made by subtraction wait on a stack of their own. A
    node is left pending, for another call to grow, if it is large or if ``members`` may run out.

    Args:
        nodes: Of NODE, with room for two nodes a row. ``nodes[0]`` has its rows and depth set.
        members: Gets, for each split by values, its sorted ``code << CODE_BITS | branch``.
        defer_from: Nodes below the root with at least this many rows are left pending.
        wants_every_column: As in ``choose_column``.
    """
    n_nodes, n_members, n_waiting, n_levels = 1, 0, 1, 0
    stack, histograms = scratch.stack, scratch.histograms
    stack[0, 0], stack[0, 1] = 0, False
    while n_waiting:
        n_waiting -= 1
        index, has_histogram = stack[n_waiting, 0], stack[n_waiting, 1] != 0
        n_levels -= has_histogram
        node, histogram = nodes[index], histograms[n_levels]
        start, stop = int(node["start"]), int(node["stop"])
        rows = sample.order[start:stop]
        is_full = n_members + len(scratch.branch_of) > len(members)
        node["n_children"], node["column"], node["credit"] = 0, -1, 1
        node["is_pending"] = index > 0 and (len(rows) >= defer_from or is_full)
        may_split = not node["is_pending"] and _summarize(node, rows, sample, params, scratch.total)
        if may_split and node["depth"] < params.max_depth and len(rows) >= params.min_split:
            if not has_histogram:
                add_to_histogram(rows, sample, params.offsets, histogram, 1)
            has_histogram = True
            node["column"] = choose_column(
                start,
                stop,
                histogram,
                sample,
                params,
                scratch,
                node["impurity"],
                wants_every_column,
            )
        if node["column"] >= 0:
            node["first_child"] = n_nodes
            chosen = scratch.candidates[node["column"]]
            if chosen["chance"] > 0:
                node["credit"] = chosen["gain"] / (chosen["gain"] + chosen["chance"])
            if params.kinds[node["column"]] == SORTED:
                n_left = _split_sorted(node, sample, params, scratch)
            else:
                n_left = _split_binned(node, sample, params, scratch, members, n_members)
                if node["kind"] != ORDERED and node["kind"] != PRESENCE:
                    n_members = int(node["high"])
            children = nodes[n_nodes : n_nodes + node["n_children"]]
            _partition_node(node, children, n_left, sample, params, scratch)
            is_subtracted = n_levels + 2 <= len(histograms) and _subtract_histograms(
                children, histograms[n_levels:], sample, params, defer_from
            )
            # The smaller child goes on top of the stack, so that few histograms wait at a time.
            is_left_smaller = len(children) == 2 and 2 * n_left < len(rows)
            for position in range(len(children)):
                branch = 1 - position if is_left_smaller else position
                stack[n_waiting, 0], stack[n_waiting, 1] = n_nodes + branch, is_subtracted
                n_waiting += 1
            n_nodes, n_levels = n_nodes + len(children), n_levels + 2 * is_subtracted
            has_histogram = not is_subtracted
        if has_histogram:
            _reset_histogram(histogram, rows, sample, params)
    return n_nodes, n_members


@inlined
def _subtract_histograms(
    children: NDArray[Any], histograms: Ints, sample: Sample, params: Params, defer_from: int
) -> bool:
    """Make two children's histograms from the smaller child's rows alone, if that saves time.

    ``histograms[0]`` is the parent's. The smaller child's is built in ``histograms[1]`` and
    subtracted from it, which leaves the larger child's. Gives whether that was done.
    """
    left = sample.order[children[0]["start"] : children[0]["stop"]]
    right = sample.order[children[1]["start"] : children[1]["stop"]]
    larger = max(len(left), len(right))
    is_worth_it = 2 * larger * sample.codes.shape[1] > histograms[0].size and larger < defer_from
    if len(children) > 2 or children[0]["depth"] >= params.max_depth or not is_worth_it:
        return False
    smaller = left if len(left) < len(right) else right
    add_to_histogram(smaller, sample, params.offsets, histograms[1], 1)
    add(histograms[0].reshape(-1), histograms[1].reshape(-1), -1)
    return True


@inlined
def _reset_histogram(histogram: Ints, rows: Ints, sample: Sample, params: Params) -> None:
    """Zero the histogram of ``rows``. For a few rows, taking them out again is quicker."""
    if 8 * len(rows) * sample.codes.shape[1] < histogram.size:
        add_to_histogram(rows, sample, params.offsets, histogram, -1)
    else:
        clear(histogram.reshape(-1))


@inlined
def _summarize(node: Any, rows: Ints, sample: Sample, params: Params, total: Ints) -> bool:
    """Put the stats of the node's rows in ``total`` and in ``node``, and say whether their
    targets differ."""
    sum_rows(total, rows, sample)
    weight = node["weight"] = float(total[WEIGHT])
    if not params.n_classes:
        node["value"] = total[SUMS] / weight
        node["impurity"] = node["loss"] = -node["value"] * total[SUMS]
        rounded, is_weighted = sample.weighted_targets, len(sample.weights) > 0
        for position in range(1, len(rows)):
            # The rounded targets are in the processor's cache by now, so they are compared first.
            if not is_weighted and rounded[rows[position]] != rounded[rows[0]]:
                return True
            if sample.targets[rows[position]] != sample.targets[rows[0]]:
                return True
        return False
    majority = SUMS
    for slot in range(SUMS, len(total)):
        if total[slot] > total[majority]:
            majority = slot
    node["value"], node["loss"] = majority - SUMS, weight - total[majority]
    node["impurity"] = impurity(total, params.criterion)
    return bool(total[majority] < total[WEIGHT])


@inlined
def _split_sorted(node: Any, sample: Sample, params: Params, scratch: Scratch) -> int:
    """Record the chosen split in ``node``, mark each row's side in ``goes_right``, and count the
    rows on the left."""
    candidate = scratch.candidates[node["column"]]
    entries = sample.entries[params.slots[node["column"]]][node["start"] : node["stop"]]
    cut, n_present = candidate["cut"], candidate["n_present"]
    missing_branch = candidate["missing_branch"]
    node["kind"], node["n_children"] = PRESENCE if cut == n_present else SORTED, 2
    node["missing_branch"] = missing_branch
    node["low"], node["high"] = entries[cut - 1] & ROW_MASK, entries[cut] & ROW_MASK
    for position in range(len(entries)):
        side = missing_branch if position >= n_present else int(position >= cut)
        scratch.goes_right[entries[position] & ROW_MASK] = side
    return int(cut + (len(entries) - n_present) * (1 - missing_branch))


@inlined
def _split_binned(
    node: Any, sample: Sample, params: Params, scratch: Scratch, members: Ints, n_members: int
) -> int:
    """As ``_split_sorted``, for a binned column. It also sets each code's branch in ``branch_of``.

    A split by values is listed in ``members``, from ``n_members`` on. With more than two branches,
    no sides are marked.
    """
    candidate, slot = scratch.candidates[node["column"]], params.slots[node["column"]]
    cut, n_present = candidate["cut"], candidate["n_present"]
    codes = scratch.members[params.offsets[slot] : params.offsets[slot + 1]]
    kind = PRESENCE if cut == n_present else params.kinds[node["column"]]
    node["kind"], node["n_children"] = kind, n_present if kind == MULTIWAY else 2
    node["missing_branch"] = scratch.branch_of[len(codes) - 1] = candidate["missing_branch"]
    for position in range(n_present):
        branch = position if kind == MULTIWAY else int(position >= cut)
        scratch.branch_of[codes[position]] = branch
        members[n_members + position] = codes[position] << CODE_BITS | branch
    if kind == ORDERED:
        node["low"], node["high"] = codes[cut - 1], codes[cut]
    elif kind != PRESENCE:
        node["low"], node["high"] = n_members, n_members + n_present
        sort_by(members[n_members : n_members + n_present], scratch.keys[:0], 0)
    rows, n_right = sample.order[node["start"] : node["stop"]], 0
    if node["n_children"] != 2:
        return len(rows)
    for position in range(len(rows)):
        row = rows[position] & ROW_MASK
        side = scratch.branch_of[sample.codes[row, slot]]
        scratch.goes_right[row] = side
        n_right += side
    return len(rows) - n_right


@inlined
def _partition_node(
    node: Any, children: NDArray[Any], n_left: int, sample: Sample, params: Params, scratch: Scratch
) -> None:
    """Give each child its rows, keeping their order in ``order`` and in every sorted column."""
    start, stop = int(node["start"]), int(node["stop"])
    rows, sizes = sample.order[start:stop], scratch.ranking[: len(children)]
    slot = params.slots[node["column"]]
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
    will_split = node["depth"] + 1 < params.max_depth and largest >= params.min_split
    n_columns = len(sample.entries) if will_split else 0  # Leaves need only their rows.
    for column in range(n_columns + 1):
        items = sample.entries[column][start:stop] if column < n_columns else rows
        if len(children) == 2:
            _partition_in_two(items, scratch.goes_right, scratch.spare)
        else:
            _partition_by_code(items, children, sample.codes[:, slot], scratch)


@inlined
def _partition_in_two(items: Ints, goes_right: NDArray[Any], spare: Ints) -> None:
    """Stably move the items whose rows go right behind the others. Items are rows or entries.

    Each item is written to both sides and only one side advances, so the processor has no branch to
    mispredict.
    """
    n_right = 0
    for position in range(len(items)):
        item = items[position]
        items[(position - n_right) & ROW_MASK] = spare[n_right] = item
        n_right += int(goes_right[item & ROW_MASK])
    right = items[len(items) - n_right :]
    for position in range(len(right)):
        right[position] = spare[position]


@subroutine
def _partition_by_code(
    items: Ints, children: NDArray[Any], codes: NDArray[Any], scratch: Scratch
) -> None:
    """Stably sort rows or entries by the branch that their row's code takes. ``codes`` has shape
    (rows,)."""
    next_free = scratch.ranking
    for branch in range(len(children)):
        next_free[branch] = children[branch]["start"] - children[0]["start"]
    for item in items:
        branch = scratch.branch_of[codes[item & ROW_MASK]]
        scratch.spare[next_free[branch]] = item
        next_free[branch] += 1
    for position in range(len(items)):
        items[position] = scratch.spare[position]
