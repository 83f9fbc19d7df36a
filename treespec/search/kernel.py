"""Branch and bound: is there a point at which each of some sums of trees reaches its floor?

A *term* is one tree in one sum: boxes, each with a whole number, listed from the greatest down. A
node of the search is a domain, and for each term the boxes that still meet it. The first of each
list add up to a bound on the sum, and what that has over the floor is the sum's *slack*.

A cell that a term's first box leaves out *loses* the difference down to the first box that holds
it. Cells that lose more than the slack are dropped, and so are boxes. When none is left to drop,
the search branches where both sides lose the most, and so nears a proof on each.
"""

from typing import Any, NamedTuple

from treespec.jit import Kernel, inlined, subroutine

LOW, HIGH, BITS = 0, 1, 2
BITS_PER_COLUMN = 31
# Each power of two below 2**32 has its own remainder by this, which spares a search for the bit.
BIT_SLOTS = 37
# A term's entry in the pool: its number, its live boxes, the room that it takes, and the boxes.
TERM, COUNT, ROOM, HEADER = 0, 1, 2, 3
# A node on the stack: its entries in the pool, where they go next, and the variable last narrowed.
START, STOP, TARGET, NARROWED = 0, 1, 2, 3
ALL_VARIABLES = -1
# The counters, and then the choice of a branch: a column, an edge or a bit, and the first side.
DEPTH, WORK, N_CHANGED, COLUMN, EDGE, BIT, IS_LOW_FIRST = range(7)
EXHAUSTED, FOUND, PAUSED, FULL = range(4)
# Stands for the least loss among no cells.
NO_CELL = 1e300


class Problem(NamedTuple):
    """What does not change in a search.

    Attributes:
        limits: Shape (boxes, slots, 3). A term's boxes have a slot for each column that it tests.
        columns: Shape (terms, slots); the column in each of the first ``widths[term]`` slots.
        slots: Shape (terms, variables); the slot of a variable's first column, or -1.
        values: Box b is worth ``values[value_offsets[term] + b]`` to the sum ``sums[term]``.
        first_columns: Each variable's first column, and then the number of columns.
        first_edges: For each column, where its edges start. Edge e lies just below cell e.
    """

    limits: Any
    columns: Any
    widths: Any
    slots: Any
    sums: Any
    values: Any
    value_offsets: Any
    first_columns: Any
    variable_of_column: Any
    first_edges: Any


class Stack(NamedTuple):
    """The nodes that wait.

    Attributes:
        nodes: Shape (depth, 4).
        domains: Shape (depth, columns, 3).
        settled: Shape (depth, sums); the total of the terms that can no longer change.
    """

    nodes: Any
    domains: Any
    settled: Any
    pool: Any
    floors: Any
    counters: Any


class Scratch(NamedTuple):
    """Working memory for one node. The losses are all 0 between nodes.

    Attributes:
        solution: Shape (columns, 3); once FOUND, a box of points that reach every floor.
        slack, weights, upward, downward: Shape (sums,).
        rises, falls: Shape (edges, sums); what the cells above and those below an edge lose by it.
        all_falls: Shape (columns, sums).
        bit_losses: Shape (columns * BIT_SLOTS, sums).
        has_loss, changed: Shape (variables,); flags, and a list of N_CHANGED variables.
    """

    solution: Any
    slack: Any
    weights: Any
    upward: Any
    downward: Any
    rises: Any
    falls: Any
    is_edge: Any
    all_falls: Any
    bit_losses: Any
    has_loss: Any
    changed: Any


@Kernel
def advance(problem: Problem, stack: Stack, scratch: Scratch, most_work: int) -> int:
    """Search until there is news, or the count of work reaches ``most_work``.

    After FOUND, the caller may raise the floors and go on. After FULL, it must enlarge the stack.
    """
    counters, nodes = stack.counters, stack.nodes
    while counters[DEPTH] >= 0:
        top = counters[DEPTH]
        if counters[WORK] >= most_work:
            return PAUSED
        size = nodes[top, STOP] - nodes[top, START]
        if top + 1 == len(nodes) or nodes[top, TARGET] + size > len(stack.pool):
            return FULL
        if not _propagate(problem, stack, scratch, top):
            counters[DEPTH] -= 1
        elif counters[COLUMN] < 0 and _first_boxes_meet(problem, stack, scratch, top):
            return FOUND
        else:
            _branch(problem, stack, scratch, top)
    return EXHAUSTED


@subroutine
def _propagate(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
    """Drop boxes and cells until no more can go, and choose a branch. False if nothing is left."""
    counters, narrowed = stack.counters, stack.nodes[top, NARROWED]
    n_variables = len(scratch.changed)
    counters[N_CHANGED] = n_variables if narrowed == ALL_VARIABLES else 1
    for position in range(counters[N_CHANGED]):
        scratch.changed[position] = position if narrowed == ALL_VARIABLES else narrowed
    while _drop_boxes(problem, stack, scratch, top):
        _add_losses(problem, stack, scratch, top)
        counters[N_CHANGED], counters[COLUMN] = 0, -1
        counters[WORK] += 4 * n_variables
        best_score, is_alive = 0.0, True
        for variable in range(n_variables):
            if scratch.has_loss[variable]:
                scratch.has_loss[variable] = False
                score = _drop_cells(problem, stack, scratch, top, variable, best_score)
                best_score = max(best_score, score)
                is_alive = is_alive and score >= 0
        if not is_alive or counters[N_CHANGED] == 0:
            return is_alive
    return False


@inlined
def _drop_boxes(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
    """Move the node's entries to their target, without the boxes that the changed variables rule
    out, and work out the slacks. False if a sum cannot reach its floor."""
    pool, nodes, slack = stack.pool, stack.nodes, scratch.slack
    for one in range(len(slack)):
        slack[one] = stack.settled[top, one] - stack.floors[one]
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
    for one in range(len(slack)):
        if slack[one] < 0:
            return False
        scratch.weights[one] = 1.0 / (slack[one] + 1)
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


@inlined
def _add_losses(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> None:
    """Add up what each cell loses. A term whose first box holds the whole domain is settled."""
    pool, limits, domains, values = stack.pool, problem.limits, stack.domains, problem.values
    entry, work = stack.nodes[top, START], 0
    while entry < stack.nodes[top, STOP]:
        term, first = pool[entry + TERM], entry + HEADER
        one, offset = problem.sums[term], problem.value_offsets[term]
        best, stop = pool[first], first + pool[entry + COUNT]
        while values[offset + best] - values[offset + pool[stop - 1]] > scratch.slack[one]:
            stop -= 1
        is_settled = True
        for slot in range(problem.widths[term]):
            column = problem.columns[term, slot]
            low, high = domains[top, column, LOW], domains[top, column, HIGH]
            bits = domains[top, column, BITS] & ~limits[best, slot, BITS]
            lacks_above = limits[best, slot, HIGH] < high
            lacks_below = (limits[best, slot, LOW] > low) & (low <= high)
            if (bits != 0) | lacks_above | lacks_below:
                is_settled = False
                if bits:
                    work += _lose_bits(problem, pool, scratch, term, slot, first, stop, bits)
                if lacks_above:
                    work += _lose_above(problem, pool, scratch, term, slot, first, stop, low, high)
                if lacks_below:
                    work += _lose_below(problem, pool, scratch, term, slot, first, stop, low, high)
                scratch.has_loss[problem.variable_of_column[column]] = True
        work += 2 * problem.widths[term]
        if is_settled:
            stack.settled[top, one] += values[offset + best]
        pool[entry + COUNT] = 0 if is_settled else stop - first
        entry = first + pool[entry + ROOM]
    stack.counters[WORK] += work


@inlined
def _lose_bits(
    problem: Problem,
    pool: Any,
    scratch: Scratch,
    term: int,
    slot: int,
    first: int,
    stop: int,
    bits: int,
) -> int:
    """Charge each of ``bits`` what the term loses there. Like the next two, it returns its work."""
    one, offset = problem.sums[term], problem.value_offsets[term]
    losses = problem.columns[term, slot] * BIT_SLOTS
    position = first
    while bits:
        position += 1
        held = bits if position == stop else bits & problem.limits[pool[position], slot, BITS]
        if held:
            loss = scratch.slack[one] + 1
            if position < stop:
                loss = (
                    problem.values[offset + pool[first]] - problem.values[offset + pool[position]]
                )
            bits ^= held
            while held:
                scratch.bit_losses[losses + (held & -held) % BIT_SLOTS, one] += loss
                held &= held - 1
    return position - first + 8


@inlined
def _lose_above(
    problem: Problem,
    pool: Any,
    scratch: Scratch,
    term: int,
    slot: int,
    first: int,
    stop: int,
    low: int,
    high: int,
) -> int:
    """Going up from the first box, the loss grows at each edge past which no better box reaches."""
    limits, one, offset = problem.limits, problem.sums[term], problem.value_offsets[term]
    edges = problem.first_edges[problem.columns[term, slot]]
    reach = max(limits[pool[first], slot, HIGH], low - 1)
    previous = problem.values[offset + pool[first]]
    for position in range(first + 1, stop):
        box = pool[position]
        if (limits[box, slot, HIGH] > reach) & (limits[box, slot, LOW] <= high):
            scratch.rises[edges + reach + 1, one] += previous - problem.values[offset + box]
            scratch.is_edge[edges + reach + 1] = True
            reach, previous = limits[box, slot, HIGH], problem.values[offset + box]
            if reach >= high:
                return position - first + 8
    scratch.rises[edges + reach + 1, one] += scratch.slack[one] + 1
    scratch.is_edge[edges + reach + 1] = True
    return stop - first + 8


@inlined
def _lose_below(
    problem: Problem,
    pool: Any,
    scratch: Scratch,
    term: int,
    slot: int,
    first: int,
    stop: int,
    low: int,
    high: int,
) -> int:
    """Likewise, going down."""
    limits, one, offset = problem.limits, problem.sums[term], problem.value_offsets[term]
    column = problem.columns[term, slot]
    edges = problem.first_edges[column]
    reach = min(limits[pool[first], slot, LOW], high + 1)
    best = previous = problem.values[offset + pool[first]]
    for position in range(first + 1, stop):
        box = pool[position]
        if (limits[box, slot, LOW] < reach) & (limits[box, slot, HIGH] >= low):
            scratch.falls[edges + reach, one] += previous - problem.values[offset + box]
            scratch.is_edge[edges + reach] = True
            reach, previous = limits[box, slot, LOW], problem.values[offset + box]
            if reach <= low:
                scratch.all_falls[column, one] += best - previous
                return position - first + 8
    scratch.falls[edges + reach, one] += scratch.slack[one] + 1
    scratch.all_falls[column, one] += best - previous + scratch.slack[one] + 1
    scratch.is_edge[edges + reach] = True
    return stop - first + 8


@subroutine
def _drop_cells(
    problem: Problem, stack: Stack, scratch: Scratch, top: int, variable: int, to_beat: float
) -> float:
    """Drop the variable's cells that lose too much, and clear its losses.

    Returns the score of its best branch, or -1 if no cell is left. A branch that scores over
    ``to_beat`` becomes the choice.
    """
    domains, counters = stack.domains, stack.counters
    start = problem.first_columns[variable]
    # Losses are compared as shares of the slack, added over the sums.
    least = second_least = NO_CELL
    least_column, least_bit, is_changed = start, 0, False
    for column in range(start, problem.first_columns[variable + 1]):
        bits = domains[top, column, BITS]
        while bits:
            bit = bits & -bits
            bits ^= bit
            losses, share, is_kept = column * BIT_SLOTS + bit % BIT_SLOTS, 0.0, True
            for one in range(len(scratch.slack)):
                share += scratch.bit_losses[losses, one] * scratch.weights[one]
                is_kept &= scratch.bit_losses[losses, one] <= scratch.slack[one]
                scratch.bit_losses[losses, one] = 0
            counters[WORK] += 4
            if not is_kept:
                domains[top, column, BITS] ^= bit
                is_changed = True
            elif share < least:
                second_least, least, least_column, least_bit = least, share, column, bit
            else:
                second_least = min(second_least, share)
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
    for one in range(len(upward)):
        upward[one], downward[one] = 0, scratch.all_falls[column, one]
        scratch.all_falls[column, one] = 0
    start, new_low, new_high = low, 0, -1
    best_score, best_edge, least, least_cell, work = 0.0, 0, NO_CELL, 0, 0
    scratch.is_edge[edges + high + 1] = True
    for edge in range(low, high + 2):
        if not scratch.is_edge[edges + edge]:
            continue
        scratch.is_edge[edges + edge] = False
        # The cells from start to just below the edge all lose the same.
        share, below, above, is_kept = 0.0, 0.0, 0.0, edge > start
        for one in range(len(upward)):
            is_kept &= upward[one] + downward[one] <= scratch.slack[one]
            share += (upward[one] + downward[one]) * scratch.weights[one]
            below += downward[one] * scratch.weights[one]
            upward[one] += scratch.rises[edges + edge, one]
            downward[one] -= scratch.falls[edges + edge, one]
            above += upward[one] * scratch.weights[one]
            scratch.rises[edges + edge, one] = scratch.falls[edges + edge, one] = 0
        if is_kept:
            new_low = start if new_high < 0 else new_low
            new_high = edge - 1
            if share < least:
                least, least_cell = share, start
        if low < edge <= high and below * above > best_score:
            best_score, best_edge = below * above, edge
        start = edge
        work += 4 * len(upward)
    stack.counters[WORK] += work + (high - low) // 2
    stack.domains[top, column, LOW], stack.domains[top, column, HIGH] = new_low, new_high
    return best_score, best_edge, least, least_cell < best_edge


@subroutine
def _first_boxes_meet(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
    """Whether all the terms' first boxes share a point. No loss shows it where boxes are worth the
    same, so if they do not, this chooses a branch at the first box that parts from the others."""
    pool, limits, domains, shared = stack.pool, problem.limits, stack.domains, scratch.solution
    counters = stack.counters
    for column in range(len(shared)):
        for field in range(3):
            shared[column, field] = domains[top, column, field]
    entry = stack.nodes[top, START]
    while entry < stack.nodes[top, STOP]:
        term, best = pool[entry + TERM], pool[entry + HEADER]
        entry += HEADER + pool[entry + ROOM]
        counters[WORK] += problem.widths[term]
        has_cells, own_column, own_bits = False, 0, 0
        for slot in range(problem.widths[term]):
            column = problem.columns[term, slot]
            shared[column, LOW] = max(shared[column, LOW], limits[best, slot, LOW])
            shared[column, HIGH] = min(shared[column, HIGH], limits[best, slot, HIGH])
            shared[column, BITS] &= limits[best, slot, BITS]
            has_cells |= (shared[column, LOW] <= shared[column, HIGH]) | (shared[column, BITS] != 0)
            if domains[top, column, BITS] & limits[best, slot, BITS]:
                own_column, own_bits = column, domains[top, column, BITS] & limits[best, slot, BITS]
            if column + 1 < problem.first_columns[problem.variable_of_column[column] + 1]:
                continue
            if not has_cells:
                is_low_first = limits[best, slot, LOW] <= domains[top, column, LOW]
                edge = limits[best, slot, HIGH] + 1 if is_low_first else limits[best, slot, LOW]
                counters[COLUMN] = own_column if own_bits else column
                counters[BIT], counters[EDGE] = own_bits & -own_bits, edge
                counters[IS_LOW_FIRST] = is_low_first
                return False
            has_cells, own_bits = False, 0
    return True


@subroutine
def _branch(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> None:
    """Replace the top node by its two halves, with the more promising on top."""
    nodes, domains, counters = stack.nodes, stack.domains, stack.counters
    column = counters[COLUMN]
    variable = problem.variable_of_column[column]
    for other in range(len(scratch.solution)):
        for field in range(3):
            domains[top + 1, other, field] = domains[top, other, field]
    for one in range(len(scratch.slack)):
        stack.settled[top + 1, one] = stack.settled[top, one]
    nodes[top, TARGET], nodes[top, NARROWED] = nodes[top, START], variable
    nodes[top + 1, START], nodes[top + 1, STOP] = nodes[top, START], nodes[top, STOP]
    nodes[top + 1, TARGET], nodes[top + 1, NARROWED] = nodes[top, STOP], variable
    counters[WORK] += nodes[top, STOP] - nodes[top, START] + len(scratch.solution)
    lower, upper = (top + 1, top) if counters[IS_LOW_FIRST] else (top, top + 1)
    if domains[top, column, HIGH] < 0:
        has_two_halves = _part_category(problem, stack, top, variable, column, counters[BIT])
    elif domains[top, column, BITS] == 0:
        domains[lower, column, HIGH] = counters[EDGE] - 1
        domains[upper, column, LOW] = counters[EDGE]
        has_two_halves = True
    elif _is_missing_like_a_number(problem, stack, top, variable):
        domains[top, column, BITS] = 0
        has_two_halves = False
    else:
        domains[lower, column, BITS] = 0
        domains[upper, column, LOW], domains[upper, column, HIGH] = 0, -1
        has_two_halves = True
    counters[DEPTH] += has_two_halves


@inlined
def _part_category(
    problem: Problem, stack: Stack, top: int, variable: int, column: int, bit: int
) -> bool:
    """Give one cell to the upper node, and to the lower those that some box holds without it: the
    rest can do no better than that cell. If there are none, the lower gets the cell alone."""
    pool, limits, domains = stack.pool, problem.limits, stack.domains
    start, stop = problem.first_columns[variable], problem.first_columns[variable + 1]
    has_others = False
    for other in range(start, stop):
        entry, apart = stack.nodes[top, START], 0
        while entry < stack.nodes[top, STOP]:
            slot = problem.slots[pool[entry + TERM], variable]
            if slot >= 0:
                for position in range(entry + HEADER, entry + HEADER + pool[entry + COUNT]):
                    if not limits[pool[position], slot + column - start, BITS] & bit:
                        apart |= limits[pool[position], slot + other - start, BITS]
            entry += HEADER + pool[entry + ROOM]
        domains[top, other, BITS] &= apart
        domains[top + 1, other, BITS] = bit if other == column else 0
        has_others |= domains[top, other, BITS] != 0
    if not has_others:
        domains[top, column, BITS] = bit
    return has_others


@inlined
def _is_missing_like_a_number(problem: Problem, stack: Stack, top: int, variable: int) -> bool:
    """Whether some number is in every box that takes missing values, and so does as well."""
    pool, limits, column = stack.pool, problem.limits, problem.first_columns[variable]
    low, high = stack.domains[top, column, LOW], stack.domains[top, column, HIGH]
    entry = stack.nodes[top, START]
    while entry < stack.nodes[top, STOP] and low <= high:
        slot = problem.slots[pool[entry + TERM], variable]
        if slot >= 0:
            for position in range(entry + HEADER, entry + HEADER + pool[entry + COUNT]):
                if limits[pool[position], slot, BITS]:
                    low = max(low, limits[pool[position], slot, LOW])
                    high = min(high, limits[pool[position], slot, HIGH])
        entry += HEADER + pool[entry + ROOM]
    return bool(low <= high)
