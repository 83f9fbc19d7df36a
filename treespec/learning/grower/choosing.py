"""Which column a node splits on."""

from treespec.jit import subroutine
from treespec.learning.grower.counted_splits import offer_counted
from treespec.learning.grower.layout import (
    MULTIWAY,
    NO_SPLIT,
    SORTED,
    WEIGHT,
    Ints,
    Rules,
    Sample,
    Scratch,
)
from treespec.learning.grower.sorted_splits import offer_sorted
from treespec.learning.grower.tallies import TIE, to_beat

# C4.5's constants, as Quinlan's release 8 and Weka's J48 have them.
_SIDE_SHARE, _MOST_SIDE_ROWS, _MANY_VALUES_SHARE, _AVERAGE_SLACK = 0.1, 25, 0.3, 1e-3


@subroutine
def choose_column(
    start: int,
    stop: int,
    histogram: Ints,
    sample: Sample,
    rules: Rules,
    scratch: Scratch,
    node_impurity: float,
    wants_all_offers: bool,
) -> int:
    """The best column for the node whose tally is ``scratch.total``, or -1.

    Its split is in ``scratch.offers``. The other columns' offers are true to their best only
    with ``wants_all_offers``; otherwise they stop at failing to beat an earlier column.
    """
    rows, total = sample.order[start:stop], scratch.total
    min_side = rules.min_leaf
    if rules.is_c45:
        share = _SIDE_SHARE * len(rows) / rules.n_classes
        min_side = max(min_side, min(int(share + 1 - 1e-6), _MOST_SIDE_ROWS))
    lowest = -TIE * total[WEIGHT]  # A split that gains nothing may still open the way to one.
    best, best_bar = -1, lowest
    for column in range(len(rules.kinds)):
        offer = scratch.offers[column]
        bar = lowest if wants_all_offers or rules.is_c45 else best_bar
        if rules.kinds[column] == SORTED:
            entries = sample.entries[rules.slots[column]][start:stop]
            offer_sorted(offer, entries, sample, rules, scratch, node_impurity, min_side, bar)
        else:
            offer_counted(
                offer, column, rows, histogram, sample, rules, scratch, node_impurity, min_side, bar
            )
        if offer["gain"] != NO_SPLIT and offer["gain"] > best_bar:
            best, best_bar = column, to_beat(offer["gain"], total)
            is_perfect = best_bar >= node_impurity if rules.n_classes else len(rows) == 2
            if is_perfect and not (wants_all_offers or rules.is_c45):
                break
    if rules.is_c45:
        best = _best_gain_ratio(rules, scratch, len(sample.order))
    if best < 0 or to_beat(scratch.offers[best]["gain"], total) < rules.min_gain * total[WEIGHT]:
        return -1
    return best


@subroutine
def _best_gain_ratio(rules: Rules, scratch: Scratch, n_training_rows: int) -> int:
    """Among the columns with at least the average gain. Those with very many values are left
    out of the average, unless there are no others."""
    offers, weight = scratch.offers, float(scratch.total[WEIGHT])
    gains, n_gains = 0.0, 0
    for counts_every_column in range(2):
        for column in range(len(offers)):
            slot, n_values = rules.slots[column], 0
            if rules.kinds[column] == MULTIWAY:
                n_values = rules.offsets[slot + 1] - rules.offsets[slot] - 1
            has_few = n_values < _MANY_VALUES_SHARE * n_training_rows
            if offers[column]["gain"] != NO_SPLIT and (has_few or counts_every_column):
                gains, n_gains = gains + offers[column]["gain"], n_gains + 1
        if n_gains:
            break
    best, best_ratio = -1, 0.0
    for column in range(len(offers) if n_gains else 0):
        gain = offers[column]["gain"]
        if gain != NO_SPLIT and gain >= gains / n_gains - _AVERAGE_SLACK * weight:
            ratio = gain / offers[column]["split_entropy"]
            if ratio > best_ratio + 1e-9:
                best, best_ratio = column, ratio
    return best
