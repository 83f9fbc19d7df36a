"""What each cell loses, against the best box of each term."""

from typing import Any

from treespec.jit import inlined
from treespec.search.kernel.state import (
    BIT_SLOTS,
    BITS,
    COUNT,
    HEADER,
    HIGH,
    LOW,
    ROOM,
    START,
    STOP,
    TERM,
    WORK,
    Problem,
    Scratch,
    Stack,
)


@inlined
def add_losses(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> None:
    """Add up what each cell loses. A term whose first box holds the whole domain is settled."""
    pool, limits, domains, values = stack.pool, problem.limits, stack.domains, problem.values
    entry, work = stack.nodes[top, START], 0
    while entry < stack.nodes[top, STOP]:
        term, first = pool[entry + TERM], entry + HEADER
        sum_id, offset = problem.sums[term], problem.value_offsets[term]
        best, stop = pool[first], first + pool[entry + COUNT]
        while values[offset + best] - values[offset + pool[stop - 1]] > scratch.slack[sum_id]:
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
            stack.settled[top, sum_id] += values[offset + best]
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
    sum_id, offset = problem.sums[term], problem.value_offsets[term]
    losses = problem.columns[term, slot] * BIT_SLOTS
    position = first
    while bits:
        position += 1
        held = bits if position == stop else bits & problem.limits[pool[position], slot, BITS]
        if held:
            loss = scratch.slack[sum_id] + 1
            if position < stop:
                loss = (
                    problem.values[offset + pool[first]] - problem.values[offset + pool[position]]
                )
            bits ^= held
            while held:
                scratch.bit_losses[losses + (held & -held) % BIT_SLOTS, sum_id] += loss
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
    limits, sum_id, offset = problem.limits, problem.sums[term], problem.value_offsets[term]
    edges = problem.first_edges[problem.columns[term, slot]]
    reach = max(limits[pool[first], slot, HIGH], low - 1)
    previous = problem.values[offset + pool[first]]
    for position in range(first + 1, stop):
        box = pool[position]
        if (limits[box, slot, HIGH] > reach) & (limits[box, slot, LOW] <= high):
            scratch.rises[edges + reach + 1, sum_id] += previous - problem.values[offset + box]
            scratch.is_edge[edges + reach + 1] = True
            reach, previous = limits[box, slot, HIGH], problem.values[offset + box]
            if reach >= high:
                return position - first + 8
    scratch.rises[edges + reach + 1, sum_id] += scratch.slack[sum_id] + 1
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
    limits, sum_id, offset = problem.limits, problem.sums[term], problem.value_offsets[term]
    column = problem.columns[term, slot]
    edges = problem.first_edges[column]
    reach = min(limits[pool[first], slot, LOW], high + 1)
    best = previous = problem.values[offset + pool[first]]
    for position in range(first + 1, stop):
        box = pool[position]
        if (limits[box, slot, LOW] < reach) & (limits[box, slot, HIGH] >= low):
            scratch.falls[edges + reach, sum_id] += previous - problem.values[offset + box]
            scratch.is_edge[edges + reach] = True
            reach, previous = limits[box, slot, LOW], problem.values[offset + box]
            if reach <= low:
                scratch.all_falls[column, sum_id] += best - previous
                return position - first + 8
    scratch.falls[edges + reach, sum_id] += scratch.slack[sum_id] + 1
    scratch.all_falls[column, sum_id] += best - previous + scratch.slack[sum_id] + 1
    scratch.is_edge[edges + reach] = True
    return stop - first + 8
