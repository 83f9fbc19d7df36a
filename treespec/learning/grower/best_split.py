"""Which column a node splits on."""

from treespec.jit import subroutine
from treespec.learning.grower.binned_splits import find_binned_split
from treespec.learning.grower.bounds import small_node_bound
from treespec.learning.grower.chance import noise_level
from treespec.learning.grower.criteria import TIE, to_beat
from treespec.learning.grower.sorted_splits import find_sorted_split
from treespec.learning.grower.structures import (
    MULTIWAY,
    NO_SPLIT,
    SORTED,
    WEIGHT,
    Ints,
    Params,
    Sample,
    Scratch,
)

# C4.5's constants, as Quinlan's release 8 and Weka's J48 have them.
# Each side of a threshold needs this fraction of the node's rows per class, up to a limit.
_SIDE_FRACTION, _MOST_SIDE_ROWS = 0.1, 25
_MANY_VALUES_FRACTION = 0.3  # Of the training rows.
_AVERAGE_SLACK = 1e-3  # A gain this close below the average still qualifies.


@subroutine
def choose_column(
    start: int,
    stop: int,
    histogram: Ints,
    sample: Sample,
    params: Params,
    scratch: Scratch,
    node_impurity: float,
    wants_every_column: bool,
) -> int:
    """Find each column's best split of a node, and give the best column, or -1 for none.

    The splits are left in ``scratch.candidates``. A column's search records only what beats the
    earlier columns, which saves time and gives ties to the first column. C4.5 compares all the
    columns afterwards, so there each search starts afresh.

    Args:
        start, stop: The node's run of ``sample.order``. Its stats are in ``scratch.total``.
        histogram: Shape (width, all bins); the node's.
        node_impurity: Times the node's weight.
        wants_every_column: Record each column's own best split, even where it loses.
    """
    rows, total = sample.order[start:stop], scratch.total
    min_side = params.min_leaf
    if params.is_c45:
        side_rows = _SIDE_FRACTION * len(rows) / params.n_classes
        min_side = max(min_side, min(int(side_rows + 1 - 1e-6), _MOST_SIDE_ROWS))
    lowest = -TIE * total[WEIGHT]  # A split that gains nothing may lead to one that does.
    best, best_so_far = -1, lowest
    most_gain = node_impurity if params.n_classes else small_node_bound(rows, sample, scratch)
    noise = -1.0  # Worked out once a column needs it.
    for column in range(len(params.kinds)):
        candidate = scratch.candidates[column]
        must_exceed = lowest if wants_every_column or params.is_c45 else best_so_far
        if params.kinds[column] == SORTED:
            entries = sample.entries[params.slots[column]][start:stop]
            find_sorted_split(
                candidate, entries, sample, params, scratch, node_impurity, min_side, must_exceed
            )
        else:
            if params.noise_factors[column] and noise < 0:
                noise = noise_level(rows, total, sample, params)
            find_binned_split(
                candidate,
                column,
                rows,
                histogram,
                sample,
                params,
                scratch,
                node_impurity,
                min_side,
                must_exceed,
                max(noise, 0.0) * params.noise_factors[column],
            )
        if candidate["gain"] != NO_SPLIT and candidate["gain"] > best_so_far:
            best, best_so_far = column, to_beat(candidate["gain"], total)
            is_perfect = best_so_far >= most_gain or (len(rows) == 2 and not params.n_classes)
            if is_perfect and not (wants_every_column or params.is_c45):
                break
    if params.is_c45:
        best = _best_gain_ratio(params, scratch, len(sample.order))
    if best < 0:
        return -1
    is_enough = to_beat(scratch.candidates[best]["gain"], total) >= params.min_gain * total[WEIGHT]
    return best if is_enough else -1


@subroutine
def _best_gain_ratio(params: Params, scratch: Scratch, n_training_rows: int) -> int:
    """The column with the best gain ratio among those with at least the average gain, or -1.

    Categories with very many values are left out of the average, unless there are no other columns.
    """
    candidates, weight = scratch.candidates, float(scratch.total[WEIGHT])
    gains, n_gains = 0.0, 0
    for counts_every_column in range(2):
        for column in range(len(candidates)):
            slot, n_values = params.slots[column], 0
            if params.kinds[column] == MULTIWAY:
                n_values = params.offsets[slot + 1] - params.offsets[slot] - 1
            has_few = n_values < _MANY_VALUES_FRACTION * n_training_rows
            if candidates[column]["gain"] != NO_SPLIT and (has_few or counts_every_column):
                gains, n_gains = gains + candidates[column]["gain"], n_gains + 1
        if n_gains:
            break
    if not n_gains:
        return -1
    best, best_ratio = -1, 0.0
    for column in range(len(candidates)):
        gain = candidates[column]["gain"]
        if gain != NO_SPLIT and gain >= gains / n_gains - _AVERAGE_SLACK * weight:
            ratio = gain / candidates[column]["split_entropy"]
            if ratio > best_ratio + 1e-9:
                best, best_ratio = column, ratio
    return best
