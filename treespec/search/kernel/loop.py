"""The depth-first loop over the nodes of a search."""

from treespec.jit import Kernel, subroutine
from treespec.search.kernel.branching import branch, first_boxes_meet
from treespec.search.kernel.losses import add_losses
from treespec.search.kernel.pruning import drop_boxes, drop_cells
from treespec.search.kernel.state import (
    ALL_VARIABLES,
    COLUMN,
    DEPTH,
    EXHAUSTED,
    FOUND,
    FULL,
    N_CHANGED,
    NARROWED,
    PAUSED,
    START,
    STOP,
    TARGET,
    WORK,
    Problem,
    Scratch,
    Stack,
)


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
        elif counters[COLUMN] < 0 and first_boxes_meet(problem, stack, scratch, top):
            return FOUND
        else:
            branch(problem, stack, scratch, top)
    return EXHAUSTED


@subroutine
def _propagate(problem: Problem, stack: Stack, scratch: Scratch, top: int) -> bool:
    """Drop boxes and cells until no more can go, and choose a branch. False if nothing is left."""
    counters, narrowed = stack.counters, stack.nodes[top, NARROWED]
    n_variables = len(scratch.changed)
    counters[N_CHANGED] = n_variables if narrowed == ALL_VARIABLES else 1
    for position in range(counters[N_CHANGED]):
        scratch.changed[position] = position if narrowed == ALL_VARIABLES else narrowed
    while drop_boxes(problem, stack, scratch, top):
        add_losses(problem, stack, scratch, top)
        counters[N_CHANGED], counters[COLUMN] = 0, -1
        counters[WORK] += 4 * n_variables
        best_score, is_alive = 0.0, True
        for variable in range(n_variables):
            if scratch.has_loss[variable]:
                scratch.has_loss[variable] = False
                score = drop_cells(problem, stack, scratch, top, variable, best_score)
                best_score = max(best_score, score)
                is_alive = is_alive and score >= 0
        if not is_alive or counters[N_CHANGED] == 0:
            return is_alive
    return False
