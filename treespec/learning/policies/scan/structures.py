"""The arrays that the scan reads and works in.

``stats`` are as in the grower. A prediction has one value for each class, or one in regression.
``limits`` is an array of shape (3 * values,). It holds each value's least, then its most negated,
and then 1 for each forbidden label. So the limits that two set together are their maximum.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.learning.grower.structures import Floats, Ints

# Gains within this fraction of each other are equal.
TIE = 1e-9
# A split that a neighbour clips counts for this fraction of the gain that is then left.
CLIPPED_CREDIT = 0.5
# A sorted column is cut at about this many quantiles, and at the grower's own best cut.
N_QUANTILES = 48
# A category's later values have no bit in a mask, and count as lying in every region.
MASK_BITS = 62

# A region's condition on one column: a range of numbers or positions, or a mask of categories.
CONDITION = np.dtype(
    [("first", np.float64), ("last", np.float64), ("mask", np.int64), ("missing", np.bool_)],
    align=True,
)


class Table(NamedTuple):
    """The training rows. Fields that the grower's ``Sample`` or ``Params`` has are as there.

    Attributes:
        numbers: Shape (sorted columns, rows).
        bin_values: Shape (all bins,); a number in each bin, or a category's position.
        costs: Shape (values,); of missing each class.
        centre, unit: As ``Dataset.target_scale``.
    """

    labels: NDArray[np.int16]
    weighted_targets: Ints
    weights: Ints
    codes: NDArray[np.uint16]
    order: Ints
    entries: Ints
    numbers: Floats
    bin_values: Floats
    kinds: Ints
    slots: Ints
    offsets: NDArray[np.uint32]
    costs: Floats
    min_leaf: int
    uses_entropy: bool
    centre: float
    unit: float


class Links(NamedTuple):
    """The policy's links, each as ``Link`` has it.

    Attributes:
        columns, directions: Shape (links,).
        label_ranks, is_ranked: Shape (links, values); the second marks its ``positions``.
        scopes: Shape (links, 2, columns), of CONDITION; where a pair's second and first rows lie.
    """

    columns: Ints
    directions: Ints
    label_ranks: Floats
    is_ranked: NDArray[np.bool_]
    scopes: NDArray[Any]


class Nodes(NamedTuple):
    """The tree so far.

    Attributes:
        regions: Shape (nodes, columns), of CONDITION.
        predictions: Shape (nodes, 1 + values); the label, and then the values.
    """

    regions: NDArray[Any]
    predictions: Floats


class Scratch(NamedTuple):
    """Working memory. A *group* is some of a leaf's rows that no cut on the column parts.

    Attributes:
        groups: Shape (most groups + 1, width); their stats, with missing values after the last.
        ends: Shape (most groups + 1,); the cut after each group, as a CANDIDATE counts it.
        low, high: Shape (most groups + 1,); each group's least and greatest number.
        group_of: Shape (most groups + 1,); the group of each code.
        edge_limits: Shape (at least the edges, 3 * values); what each neighbour allows.
        side_limits: Shape (2, most groups + 1, 3 * values); what the neighbours of the groups up
            to each one allow, and then of those from each one on.
        missing_limits: What the neighbours of the missing values allow.
        stats: Shape (3, width); of the left side of a cut, of the right, and of the leaf.
        values: Shape (2, values); what each side would predict.
        labels: Shape (2,); likewise.
        pairs: Shape (links, 2, 3); ``touched_groups`` of each link's second and first rows.
        is_scanned: Shape (columns,).
    """

    groups: Ints
    ends: Ints
    low: Floats
    high: Floats
    group_of: Ints
    edge_limits: Floats
    side_limits: Floats
    missing_limits: Floats
    stats: Ints
    values: Floats
    labels: Ints
    pairs: Ints
    is_scanned: NDArray[np.bool_]
