"""Dropping the boxes and cells that no solution can use."""

from treespec.jit import inlined, subroutine
from treespec.search.kernel.state import (
    BIT,
    BIT_SLOTS,
    BITS,
    COLUMN,
    COUNT,
    EDGE,
    HEADER,
    HIGH,
    IS_LOW_FIRST,
    LOW,
    N_CHANGED,
    NO_CELL,
    ROOM,
    START,
    STOP,
    TARGET,
    TERM,
    WORK,
    Problem,
    Scratch,
    Stack,
)


@inlined
def drop_boxes(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
    """Move the node's entries to their target, without the boxes that the changed variables rule
    out, and work out the slacks. False if a sum cannot reach its floor."""
    pool, nodes, slack = stack.pool, stack.nodes, scratch.slack
    for sum_id in range(len(slack)):
        slack[sum_id] = stack.settled[top, sum_id] - stack.floors[sum_id]
    source, stop, target = nodes[top, START], nodes[top, STOP], nodes[top, TARGET]
    nodes[top, START] = target
    work = 0
    while source < stop:
        term, count, first = pool[source + TERM], pool[source + COUNT], source + HEADER
        source = first + pool[source + ROOM]
        if count == 0:
            continue
        kept = target + HEADER
        for position in range(stack.counters[N_CHANGED]):
            variable = scratch.changed[position]
            slot = problem.slots[term, variable]
            if slot >= 0:
                work += count
                count = _keep_live(problem, stack, top, variable, slot, first, count, kept)
                first = kept
        if count == 0:
            stack.counters[WORK] += work
            return False
        if first != kept:
            for position in range(count):
                pool[kept + position] = pool[first + position]
        pool[target + TERM], pool[target + COUNT], pool[target + ROOM] = term, count, count
        slack[problem.sums[term]] += problem.values[problem.value_offsets[term] + pool[kept]]
        target = kept + count
        work += HEADER + stack.counters[N_CHANGED]
    nodes[top, STOP] = target
    stack.counters[WORK] += work + target - nodes[top, START]
    for sum_id in range(len(slack)):
        if slack[sum_id] < 0:
            return False
        scratch.weights[sum_id] = 1.0 / (slack[sum_id] + 1)
    return True


@inlined
def _keep_live(
    problem: Problem,
    stack: Stack,
    top: int,
    variable: int,
    slot: int,
    first: int,
    count: int,
    target: int,
) -> int:
    """Copy those of a term's boxes that meet the variable's domain; returns their number."""
    pool, limits, domains = stack.pool, problem.limits, stack.domains
    column = problem.first_columns[variable]
    n_columns = problem.first_columns[variable + 1] - column
    low, high = domains[top, column, LOW], domains[top, column, HIGH]
    bits, kept = domains[top, column, BITS], target
    for position in range(first, first + count):
        box = pool[position]
        meets = (limits[box, slot, LOW] <= high) & (limits[box, slot, HIGH] >= low)
        meets |= limits[box, slot, BITS] & bits != 0
        for more in range(1, n_columns):
            meets |= limits[box, slot + more, BITS] & domains[top, column + more, BITS] != 0
        pool[kept] = box
        kept += meets
    return kept - target


@subroutine
def drop_cells(
    problem: Problem, stack: Stack, scratch: Scratch, top: int, variable: int, to_beat: float
) -> float:
    """Drop the variable's cells that lose too much, and clear its losses.

    Returns the score of its best branch, or -1 if no cell is left. A branch that scores over
    ``to_beat`` becomes the choice.
    """
    domains, counters = stack.domains, stack.counters
    start = problem.first_columns[variable]
    # Losses are compared as fractions of the slack, added over the sums.
    least = second_least = NO_CELL
    least_column, least_bit, is_changed = start, 0, False
    for column in range(start, problem.first_columns[variable + 1]):
        bits = domains[top, column, BITS]
        while bits:
            bit = bits & -bits
            bits ^= bit
            losses, loss, is_kept = column * BIT_SLOTS + bit % BIT_SLOTS, 0.0, True
            for sum_id in range(len(scratch.slack)):
                loss += scratch.bit_losses[losses, sum_id] * scratch.weights[sum_id]
                is_kept &= scratch.bit_losses[losses, sum_id] <= scratch.slack[sum_id]
                scratch.bit_losses[losses, sum_id] = 0
            counters[WORK] += 4
            if not is_kept:
                domains[top, column, BITS] ^= bit
                is_changed = True
            elif loss < least:
                second_least, least, least_column, least_bit = least, loss, column, bit
            else:
                second_least = min(second_least, loss)
    low, high = domains[top, start, LOW], domains[top, start, HIGH]
    score = 0.0 if second_least == NO_CELL else least * second_least
    least_of_run, edge, is_low_first = NO_CELL, 0, True
    if low <= high:
        score, edge, least_of_run, is_low_first = _narrow_run(problem, stack, scratch, top, start)
        is_changed |= (domains[top, start, LOW] != low) | (domains[top, start, HIGH] != high)
        if least != NO_CELL and least_of_run != NO_CELL:
            # The branch will part missing values from numbers, with the cut to follow.
            score = max(min(score, least * least), least * least_of_run)
            is_low_first = least_of_run <= least
    if least == NO_CELL and least_of_run == NO_CELL:
        return -1.0
    if is_changed:
        scratch.changed[counters[N_CHANGED]] = variable
        counters[N_CHANGED] += 1
    if score > to_beat:
        counters[COLUMN], counters[BIT] = least_column, least_bit
        counters[EDGE], counters[IS_LOW_FIRST] = edge, is_low_first
    return score


@inlined
def _narrow_run(
    problem: Problem, stack: Stack, scratch: Scratch, top: int, column: int
) -> tuple[float, int, float, bool]:
    """Trim a number's cells at both ends.

    Returns:
        The best score of a cut and its edge; the least loss of a cell, and if it is below the edge.
    """
    low, high = stack.domains[top, column, LOW], stack.domains[top, column, HIGH]
    edges, upward, downward = problem.first_edges[column], scratch.upward, scratch.downward
    for sum_id in range(len(upward)):
        upward[sum_id], downward[sum_id] = 0, scratch.all_falls[column, sum_id]
        scratch.all_falls[column, sum_id] = 0
    start, new_low, new_high = low, 0, -1
    best_score, best_edge, least, least_cell, work = 0.0, 0, NO_CELL, 0, 0
    scratch.is_edge[edges + high + 1] = True
    for edge in range(low, high + 2):
        if not scratch.is_edge[edges + edge]:
            continue
        scratch.is_edge[edges + edge] = False
        # The cells from start to just below the edge all lose the same.
        loss, below, above, is_kept = 0.0, 0.0, 0.0, edge > start
        for sum_id in range(len(upward)):
            is_kept &= upward[sum_id] + downward[sum_id] <= scratch.slack[sum_id]
            loss += (upward[sum_id] + downward[sum_id]) * scratch.weights[sum_id]
            below += downward[sum_id] * scratch.weights[sum_id]
            upward[sum_id] += scratch.rises[edges + edge, sum_id]
            downward[sum_id] -= scratch.falls[edges + edge, sum_id]
            above += upward[sum_id] * scratch.weights[sum_id]
            scratch.rises[edges + edge, sum_id] = scratch.falls[edges + edge, sum_id] = 0
        if is_kept:
            new_low = start if new_high < 0 else new_low
            new_high = edge - 1
            if loss < least:
                least, least_cell = loss, start
        if low < edge <= high and below * above > best_score:
            best_score, best_edge = below * above, edge
        start = edge
        work += 4 * len(upward)
    stack.counters[WORK] += work + (high - low) // 2
    stack.domains[top, column, LOW], stack.domains[top, column, HIGH] = new_low, new_high
    return best_score, best_edge, least, least_cell < best_edge
