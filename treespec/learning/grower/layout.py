"""The arrays that the grower's kernels share.

A column with few values is *counted*: its rows hold small codes, and each node tallies them. Any
other is *sorted* once, and its entries stay partitioned by node. Sums are whole numbers
throughout, so that they do not depend on the order of the rows.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]

# A sorted column's entry packs, from the top bit down: the value's rank, the class and the row.
ROW_BITS, LABEL_BITS = 26, 11
ROW_MASK, LABEL_MASK = (1 << ROW_BITS) - 1, (1 << LABEL_BITS) - 1
RANK_SHIFT = ROW_BITS + LABEL_BITS
GAP_RANK = ROW_MASK
MAX_ROWS, MAX_CLASSES = GAP_RANK - 1, 1 << LABEL_BITS
CODE_BITS = 16
MAX_CODES = (1 << CODE_BITS) - 1

# A tally of rows: their number, their weight, then each class's weight or the targets' sum.
ROWS, WEIGHT, SUMS = 0, 1, 2

# How a column splits. PRESENCE is what any column does when only its gaps tell rows apart.
SORTED, ORDERED, SUBSET, MULTIWAY, PRESENCE = range(5)
VARIANCE, ENTROPY = range(2)  # Gini is the variance of the class indicators.

NO_SPLIT = -np.inf

NODE = np.dtype(
    [
        ("start", np.int32),  # The node's rows are order[start:stop].
        ("stop", np.int32),
        ("depth", np.int16),
        ("kind", np.int8),
        ("is_pending", np.bool_),  # Left for another call to grow.
        ("column", np.int32),
        ("first_child", np.int32),  # Children are adjacent, and come after their parent.
        ("n_children", np.int32),
        ("gaps_branch", np.int32),
        # The two sides of a cut, as rows (SORTED) or codes (ORDERED); or a slice of `members`.
        ("low", np.int32),
        ("high", np.int32),
        ("weight", np.float64),
        ("answer", np.float64),  # The majority class, or the mean.
        # Impurity times weight, and the weight misclassified. In regression both are the squared
        # error less the sum of squared targets, which cancels between a parent and its children.
        ("impurity", np.float64),
        ("loss", np.float64),
    ],
    align=True,
)

# The best split that a node has found on one column.
OFFER = np.dtype(
    [
        ("gain", np.float64),  # The fall in impurity, times the node's weight.
        ("split_entropy", np.float64),  # Likewise times the weight; C4.5 alone needs it.
        ("n_present", np.int64),  # Entries, or distinct codes, that are not gaps.
        ("cut", np.int64),  # How many of those take the first branch.
        ("gaps_branch", np.int64),
    ]
)


class Sample(NamedTuple):
    """The training rows. The first five go by row number; the last two the grower rearranges."""

    labels: NDArray[np.int16]  # Empty in regression.
    targets: Floats  # Empty in classification.
    amounts: Ints  # Weight times centred target; empty in classification.
    weights: Ints  # Empty where every row weighs 1.
    codes: NDArray[np.uint16]  # (rows, counted columns); a column's last code is its gap.
    order: Ints
    entries: Ints  # (sorted columns, len(order)); gaps come last within a node.


class Rules(NamedTuple):
    kinds: Ints
    slots: Ints  # Each column's place among the sorted, or among the counted, columns.
    offsets: NDArray[
        np.uint32
    ]  # Where each counted column's codes start in a histogram; then the end.
    n_classes: int  # 0 in regression.
    criterion: int
    is_c45: bool
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float
    count_logs: Floats  # c log c for whole counts; empty unless unweighted entropy needs it.


class Scratch(NamedTuple):
    """One thread's working memory."""

    total: Ints
    gaps: Ints
    left: Ints
    histograms: Ints  # (levels, tally, all codes); all zero while not in use.
    groups: Ints  # (one column's codes, tally): those present in the node, packed.
    members: Ints  # Each counted column's present codes, in the order that its offer cuts.
    ranking: Ints
    keys: Floats
    branch_of: Ints
    offers: NDArray[Any]
    goes_right: NDArray[np.uint8]
    spare: Ints
    stack: Ints  # Waiting nodes, each with whether a histogram is ready for it.
