"""The grower's split search, asked about one leaf at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Kernel
from treespec.learning.assembly import conditions_of
from treespec.learning.dataset import Column, Dataset
from treespec.learning.grower import structures
from treespec.learning.grower.nodes import grow_subtree
from treespec.learning.grower.structures import CODE_BITS, ROW_MASK, Floats, Ints
from treespec.learning.growing import as_grown, kernel_params, kernel_sample, kernel_scratch
from treespec.learning.policies.draft import Node
from treespec.learning.policies.policy_splits import Conditions, presence_split
from treespec.learning.settings import Settings
from treespec.learning.thresholds import between
from treespec.model import Interval
from treespec.model.floats import INF, above, cut_at


class Candidate(NamedTuple):
    """One column's best split of a leaf, whatever the policy says. Most fields are CANDIDATE's.

    Attributes:
        credit: The fraction of its gain that chance does not explain, which is all that ``gain``
            counts.
        codes: For a binned column, those that are present, with the first branch's in front.
    """

    column: int
    gain: float
    credit: float
    n_present: int
    cut: int
    missing_branch: int
    codes: Ints


class SplitSearch:
    """Keeps each leaf's rows in one run of the sorted columns, as the grower does."""

    def __init__(self, data: Dataset, settings: Settings, leaves: Sequence[Node]) -> None:
        rows = np.sort(np.concatenate([leaf.rows for leaf in leaves]))
        self._data, self._gain_unit = as_grown(data, settings), 1.0
        if self._data is not data:
            # Gains are wanted in the weights that the leaves count.
            data = self._data
            self._gain_unit = sum(leaf.weight for leaf in leaves) / data.whole_weights[rows].sum()
        # No gain is enough, so the kernel finds each column's split and makes none.
        self.params = kernel_params(data, settings, len(rows))._replace(min_gain=math.inf)
        self._sample = kernel_sample(data, self.params, rows, 1)
        self._scratch = kernel_scratch(data, self.params, len(rows))
        self._node, self._members = np.zeros(1, structures.NODE), np.empty(0, np.int64)
        self._branch_of_row = np.empty(len(data), np.uint16)
        self._starts: dict[Node, int] = {}
        self._divide(0, leaves)

    def split(self, node: Node) -> None:
        """Follow a split that the draft has made."""
        self._divide(self._starts.pop(node), node.children)

    def candidates(self, node: Node) -> list[Candidate]:
        """The best split on each column that has one within the limits on a single node."""
        params, scratch, start = self.params, self._scratch, self._starts[node]
        if len(node.rows) < params.min_split or node.depth >= params.max_depth:
            return []
        record = self._node[0]
        record["start"], record["stop"] = start, start + len(node.rows)
        scratch.candidates["gain"] = structures.NO_SPLIT
        kernel = grow_subtree.sized(len(node.rows) * len(params.kinds))
        kernel(self._node, self._members, self._sample, params, scratch, 0, True)
        found, members = [], scratch.members.copy()
        fields = scratch.candidates[["gain", "chance", "n_present", "cut", "missing_branch"]]
        for column, (gain, chance, n_present, cut, missing_branch) in enumerate(fields.tolist()):
            if gain != structures.NO_SPLIT:
                is_binned = params.kinds[column] != structures.SORTED
                codes = members[params.offsets[params.slots[column]] :] if is_binned else members
                codes = codes[: n_present * is_binned]
                credit = gain / (gain + chance) if chance else 1.0
                split = n_present, cut, missing_branch, codes
                found.append(Candidate(column, gain * self._gain_unit, credit, *split))
        return found

    def conditions(self, node: Node, candidate: Candidate) -> Conditions:
        position, _, _, n_present, cut, missing_branch, codes = candidate
        column, kind = self._data.columns[position], self.params.kinds[position]
        if cut == n_present:
            return presence_split(column.feature)
        if kind == structures.SORTED:
            entries = self._sample.entries[self.params.slots[position]][self._starts[node] :]
            low, high = column.cells[entries[cut - 1 : cut + 1] & ROW_MASK].astype(np.float64)
        elif kind == structures.ORDERED:
            low, high = codes[cut - 1 : cut + 1]
            if column.levels is not None:
                low, high = column.levels[[low, high]]
        else:
            ranks = np.arange(n_present)
            branches = ranks if kind == structures.MULTIWAY else ranks >= cut
            members = (codes << CODE_BITS | branches).tolist()
            return conditions_of(column, kind, members, missing_branch)
        return threshold_split(column, np.array([low]), np.array([high]), missing_branch)

    def _divide(self, start: int, leaves: Sequence[Node]) -> None:
        """Part the run that begins at ``start`` among the leaves."""
        sample, stop, firsts = self._sample, start, []
        for branch, leaf in enumerate(leaves):
            self._starts[leaf] = first = stop
            stop += len(leaf.rows)
            sample.order[first:stop], self._branch_of_row[leaf.rows] = leaf.rows, branch
            firsts.append(first - start)
        if len(leaves) > 1 and len(sample.entries):
            # It is small, and worth compiling whenever the grower is.
            kernel = _partition.compiled if grow_subtree.is_worth_compiling(0) else _partition.plain
            runs = np.array([firsts, firsts], np.int64)
            kernel(sample.entries, start, stop, self._branch_of_row, runs, self._scratch.spare)


def thresholds(column: Column, low: NDArray[Any], high: NDArray[Any]) -> Floats:
    """The cuts between neighbouring values, just as ``GrownTree.cuts`` has them.

    Args:
        low, high: Numbers; or codes, for an ordered category or a column with ``edges``.
    """
    if column.edges is not None:
        return np.asarray(column.edges[(low + high - 1) // 2])
    if column.feature.is_category:
        return np.asarray((low + high - 1) // 2, np.float64)
    return between(low, high, column.is_whole)


def threshold_split(
    column: Column, low: NDArray[Any], high: NDArray[Any], missing_branch: int
) -> Conditions:
    """The split between two values, each in an array of one, as ``thresholds`` takes them."""
    feature, cut = column.feature, float(thresholds(column, low, high)[0])
    if feature.is_category:
        return conditions_of(column, structures.ORDERED, [int(cut)], missing_branch)
    cut = cut_at(cut, True, feature.is_float32)
    return (
        Interval(feature, -INF, cut, missing_branch == 0),
        Interval(feature, above(cut), INF, missing_branch == 1),
    )


@Kernel
def _partition(
    entries: Ints, start: int, stop: int, branch_of_row: NDArray[np.uint16], runs: Ints, spare: Ints
) -> None:
    """Stably sort each column's entries from ``start`` to ``stop`` by their rows' branches.

    Args:
        entries: Shape (sorted columns, training rows).
        runs: Shape (2, branches). The first row says where each branch begins, counted from
            ``start``, and the second is working memory.
    """
    next_free = runs[1]
    for column in range(len(entries)):
        items = entries[column][start:stop]
        for branch in range(len(next_free)):
            next_free[branch] = runs[0, branch]
        for position in range(len(items)):
            branch = branch_of_row[items[position] & ROW_MASK]
            spare[next_free[branch] & ROW_MASK] = items[position]
            next_free[branch] += 1
        for position in range(len(items)):
            items[position] = spare[position]
