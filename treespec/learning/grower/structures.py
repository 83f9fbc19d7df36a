"""The arrays that the grower's kernels share.

A column with few distinct values is *binned*: each value has a small code, and each node builds a
histogram over the codes. Any other column is *sorted* once, and its entries stay partitioned by
node. Weights and targets are summed as whole numbers, so no sum depends on the order of the rows.

``stats`` always means the statistics of some rows, as an array of shape (width,). It holds their
number, their weight, and then each class's weight or, in regression, their weighted target sum.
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
MISSING_RANK = ROW_MASK
MAX_ROWS, MAX_CLASSES = MISSING_RANK - 1, 1 << LABEL_BITS
CODE_BITS = 16
MAX_CODES = (1 << CODE_BITS) - 1

# Positions in ``stats``.
ROWS, WEIGHT, SUMS = 0, 1, 2

# How a column splits: at a threshold on a sorted column or on a binned one, into two subsets of
# its values, into a branch for each value, or into present and missing values.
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
        ("missing_branch", np.int32),
        # The values on either side of a threshold, as row numbers (SORTED) or codes (ORDERED).
        # For SUBSET and MULTIWAY, members[low:high] lists each code with its branch.
        ("low", np.int32),
        ("high", np.int32),
        ("credit", np.float32),  # The fraction of the split's gain that new rows should see.
        ("weight", np.float64),
        ("value", np.float64),  # The majority class, or the mean.
        # Impurity times weight, and the weight misclassified. In regression both are the squared
        # error less the sum of squared targets, which cancels between a parent and its children.
        ("impurity", np.float64),
        ("loss", np.float64),
    ],
    align=True,
)

# The best split that a node has found on one column.
CANDIDATE = np.dtype(
    [
        ("gain", np.float64),  # The fall in impurity, times the node's weight.
        ("split_entropy", np.float64),  # Likewise times the weight; C4.5 alone needs it.
        ("n_present", np.int64),  # Entries, or distinct codes, that are present.
        ("cut", np.int64),  # How many of those take the first branch.
        ("missing_branch", np.int64),
        ("chance", np.float64),  # What has been taken off the gain of a guarded category.
    ]
)


def has_threshold(kind: Any) -> Any:
    """Whether a kind of split, or each in an array of kinds, compares with a threshold."""
    return (kind == SORTED) | (kind == ORDERED)


class Sample(NamedTuple):
    """The training data. The grower rearranges ``order`` and ``entries``, and only reads the rest.

    Attributes:
        labels: Shape (rows,); each row's class. Empty in regression.
        targets: Shape (rows,); centred and scaled. Empty in classification.
        weighted_targets: Shape (rows,); weight times target, rounded. Empty in classification.
        weights: Shape (rows,). Empty where every row weighs 1.
        copies: Shape (rows,); as ``Copies.counts``. Empty where there are none, or none matter.
        codes: Shape (rows, binned columns). A column's last code stands for a missing value.
        order: Shape (training rows,); row numbers, with each node's in one run.
        entries: Shape (sorted columns, training rows). Each node has the same run as in ``order``,
            sorted by value, with missing values last.
    """

    labels: NDArray[np.int16]
    targets: Floats
    weighted_targets: Ints
    weights: Ints
    copies: Ints
    codes: NDArray[np.uint16]
    order: Ints
    entries: Ints


class Params(NamedTuple):
    """How to grow the tree, in the form that kernels can read.

    Attributes:
        kinds: Shape (columns,); SORTED, ORDERED, SUBSET or MULTIWAY.
        noise_factors: Shape (columns,); what ``chance_fraction`` multiplies the ``noise_level`` by
            for each guarded category, and 0 for any other column.
        slots: Shape (columns,); each column's position among the sorted, or the binned, columns.
        offsets: Shape (binned columns + 1,); where each column's bins start in a histogram, and
            then the number of all bins.
        n_classes: 0 in regression.
        min_split, min_leaf: The fewest rows in a node that splits, and in a child.
        count_logs: ``c log2 c`` for each count ``c`` of rows. Only unweighted entropy uses it;
            otherwise it is empty.
    """

    kinds: Ints
    noise_factors: Floats
    slots: Ints
    offsets: NDArray[np.uint32]
    n_classes: int
    criterion: int
    is_c45: bool
    max_depth: int
    min_split: int
    min_leaf: int
    min_gain: float
    count_logs: Floats


class Scratch(NamedTuple):
    """One thread's working memory, since kernels cannot allocate.

    Attributes:
        total, missing, left, block: The stats of the node, of its rows that lack a column's value,
            of the rows left of a cut, and of a block of entries.
        histograms: Shape (levels, width, all bins); a stack. Those not in use are all zero.
        groups: Shape (most codes, width); the stats of one column's non-empty bins.
        members: Shape (all bins,); each binned column's non-empty codes, in the order that its
            candidate cuts.
        ranking, keys: Shape (most codes,); for counting and sorting one column's bins.
        branch_of: Shape (most codes,); the branch that each code takes in the chosen split.
        candidates: Shape (columns,), of CANDIDATE.
        goes_right: Shape (rows,); each row's side in the chosen split.
        targets: Shape (SMALL_NODE,); for sorting a small node's targets.
        spare: Shape (node's rows + 1,); a buffer for partitioning.
        stack: Shape (node's rows + 1, 2); waiting nodes, and whether each has a histogram ready.
    """

    total: Ints
    missing: Ints
    left: Ints
    block: Ints
    histograms: Ints
    groups: Ints
    members: Ints
    ranking: Ints
    keys: Floats
    branch_of: Ints
    candidates: NDArray[Any]
    goes_right: NDArray[np.uint8]
    targets: Ints
    spare: Ints
    stack: Ints
