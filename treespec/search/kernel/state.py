"""The arrays that the kernel works on, and the names of their fields."""

from typing import Any, NamedTuple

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
