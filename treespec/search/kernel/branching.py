"""Telling a solution from a node that must be halved, and halving it."""

from treespec.jit import inlined, subroutine
from treespec.search.kernel.state import (
    BIT,
    BITS,
    COLUMN,
    COUNT,
    DEPTH,
    EDGE,
    HEADER,
    HIGH,
    IS_LOW_FIRST,
    LOW,
    NARROWED,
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


@subroutine
def first_boxes_meet(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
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
def branch(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> None:
    """Replace the top node by its two halves, with the more promising on top."""
    nodes, domains, counters = stack.nodes, stack.domains, stack.counters
    column = counters[COLUMN]
    variable = problem.variable_of_column[column]
    for other in range(len(scratch.solution)):
        for field in range(3):
            domains[top + 1, other, field] = domains[top, other, field]
    for sum_id in range(len(scratch.slack)):
        stack.settled[top + 1, sum_id] = stack.settled[top, sum_id]
    nodes[top, TARGET], nodes[top, NARROWED] = nodes[top, START], variable
    nodes[top + 1, START], nodes[top + 1, STOP] = nodes[top, START], nodes[top, STOP]
    nodes[top + 1, TARGET], nodes[top + 1, NARROWED] = nodes[top, STOP], variable
    counters[WORK] += nodes[top, STOP] - nodes[top, START] + len(scratch.solution)
    lower, upper = (top + 1, top) if counters[IS_LOW_FIRST] else (top, top + 1)
    if domains[top, column, HIGH] < 0:
        has_two_halves = _split_category(problem, stack, top, variable, column, counters[BIT])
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
def _split_category(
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
