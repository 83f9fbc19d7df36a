"""Finding a leaf's best split: first by the grower's own search, then within the policy."""

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from treespec.jit import Function, Kernel
from treespec.learning.assembly import conditions_of
from treespec.learning.dataset import Column, Dataset
from treespec.learning.grower import structures
from treespec.learning.grower.nodes import grow_subtree
from treespec.learning.grower.structures import CODE_BITS, NO_SPLIT, ROW_MASK, Floats, Ints
from treespec.learning.growing import as_grown, kernel_params, kernel_sample, kernel_scratch
from treespec.learning.policies.constraints import Link, value_range
from treespec.learning.policies.draft import Draft, Node
from treespec.learning.policies.limits import Limits
from treespec.learning.policies.policy_splits import Conditions, presence_split
from treespec.learning.policies.scan import structures as scan
from treespec.learning.policies.scan.cuts import best_allowed_split
from treespec.learning.policies.scan.groups import partition
from treespec.learning.settings import Settings
from treespec.learning.thresholds import between
from treespec.model import Condition, Interval, Membership, Region
from treespec.model.conditions import takes_unlisted
from treespec.model.floats import INF, above, cut_at

# The folds share one copy of a dataset's sorted columns.
_numbers_of: WeakKeyDictionary[Dataset, Floats] = WeakKeyDictionary()


class Candidate(NamedTuple):
    """A split of a leaf. ``cut`` and ``missing_branch`` are as in the grower's CANDIDATE.

    Attributes:
        score: What it is expected to gain once the policy has clipped its sides.
        gain: Its fall in impurity with no policy, less what chance explains.
        credit: The fraction that chance does not explain.
    """

    score: float
    gain: float
    column: int
    cut: int
    missing_branch: int
    credit: float


class _Leaf(NamedTuple):
    """Where a leaf's rows start in the sorted columns, and what the grower's search left."""

    start: int
    candidates: NDArray[Any]
    members: Ints
    links: Ints
    limits: Floats


class SplitSearch:
    """Follows a draft as it grows, and keeps it as the arrays that the kernels read."""

    def __init__(self, draft: Draft, settings: Settings, uses_entropy: bool) -> None:
        data, leaves = draft.data, list(draft.leaves)
        rows = np.sort(np.concatenate([leaf.rows for leaf in leaves]))
        grown, self._gain_unit = as_grown(data, settings), 1.0
        if grown is not data and len(rows):
            # Gains are wanted in the weights that the leaves count.
            self._gain_unit = sum(leaf.weight for leaf in leaves) / grown.whole_weights[rows].sum()
        # No gain is enough, so the grower finds each column's split and makes none.
        self._params = kernel_params(grown, settings, len(rows))._replace(min_gain=math.inf)
        self._sample = kernel_sample(grown, self._params, rows, 1)
        self._grower_scratch = kernel_scratch(grown, self._params, len(rows))
        self._record, self._no_members = np.zeros(1, structures.NODE), np.empty(0, np.int64)
        self._branch_of_row = np.empty(len(data), np.uint16)
        self._columns = data.columns
        self._positions = {column.feature.name: at for at, column in enumerate(data.columns)}
        self._link_numbers = {link: number for number, link in enumerate(draft.root.links)}
        width = len(draft.no_limits.least)
        self._table = self._scan_table(draft, uses_entropy)
        self._links = self._scan_links(draft.root.links, width)
        self._scratch = self._scan_scratch(width)
        self._nodes = scan.Nodes(
            np.empty((0, len(data.columns)), scan.CONDITION), np.empty((0, 1 + width))
        )
        self._numbers: dict[Node, int] = {}
        self._leaves: dict[Node, _Leaf] = {}
        # A leaf's best split stays so until it or one of its neighbours changes.
        self._best: dict[Node, Candidate | None] = {}
        for leaf in leaves:
            number = self._add(leaf)
            self._nodes.regions[number] = self._region_row(leaf.region)
        self._search(0, leaves)

    def split(self, node: Node) -> None:
        """Follow a split that the draft has made."""
        feature = node.conditions[0].feature
        for child in node.children:
            number = self._add(child)
            region = self._nodes.regions[number]
            region[:] = self._nodes.regions[self._numbers[node]]
            region[self._positions[feature.name]] = _scan_condition(child.region.on(feature))
        self._search(self._leaves.pop(node).start, node.children)

    def note_prediction(self, leaf: Node) -> None:
        """Follow a leaf that is new, or whose prediction has changed."""
        label, values = leaf.prediction
        self._nodes.predictions[self._numbers[leaf]] = label, *values
        self._best.pop(leaf, None)
        for edge in leaf.edges:
            self._best.pop(edge.other, None)

    def most_gain(self, leaf: Node) -> float:
        """The gain of the leaf's best split with no policy, or NO_SPLIT."""
        return float(self._leaves[leaf].candidates["gain"].max(initial=NO_SPLIT))

    def best(self, leaf: Node, own_loss: float, refused: Collection[int]) -> Candidate | None:
        """The leaf's best split that seems to keep the policy.

        Args:
            own_loss: The loss that the leaf's own override causes.
            refused: Columns to skip.
        """
        if refused:
            return self._scan(leaf, own_loss, refused)
        if leaf not in self._best:
            self._best[leaf] = self._scan(leaf, own_loss, ())
        return self._best[leaf]

    def _scan(self, leaf: Node, own_loss: float, refused: Collection[int]) -> Candidate | None:
        start, candidates, members, links, limits = self._leaves[leaf]
        if refused:
            candidates = candidates.copy()
            candidates["gain"][list(refused)] = NO_SPLIT
        numbers, link_numbers = self._numbers, self._link_numbers
        edges: list[int] = []
        for other, link, is_first in leaf.edges:
            edges += numbers[other], link_numbers[link], is_first
        if len(leaf.edges) > len(self._scratch.edge_limits):
            self._scratch = self._scratch._replace(edge_limits=np.empty((len(edges), len(limits))))
        steps = len(candidates) * (len(leaf.rows) + 20 * (len(leaf.edges) + scan.N_QUANTILES))
        score, gain, column, cut, missing_branch = _sized(best_allowed_split, steps)(
            (numbers[leaf], start, start + len(leaf.rows)),
            candidates,
            members,
            np.array(edges, np.int64),
            links,
            limits,
            float(own_loss),
            leaf.prediction.label != leaf.observed.label,
            self._table,
            self._links,
            self._nodes,
            self._scratch,
        )
        if column < 0:
            return None
        most, chance = candidates["gain"][column], candidates["chance"][column]
        credit = float(most / (most + chance)) if chance else 1.0
        return Candidate(float(score), float(gain), column, int(cut), int(missing_branch), credit)

    def conditions(self, leaf: Node, candidate: Candidate) -> Conditions:
        """The candidate's branches, as a spec writes them."""
        _, _, position, cut, missing_branch, _ = candidate
        start, candidates, members, _, _ = self._leaves[leaf]
        column, n_present = self._columns[position], candidates["n_present"][position]
        kind, slot = self._params.kinds[position], self._params.slots[position]
        if cut == n_present:
            return presence_split(column.feature)
        if kind == structures.SORTED:
            rows = self._sample.entries[slot, start + cut - 1 : start + cut + 1] & ROW_MASK
            return _threshold_split(column, self._table.numbers[slot, rows], missing_branch)
        codes = members[self._params.offsets[slot] :][:n_present]
        if kind == structures.ORDERED:
            sides = codes[cut - 1 : cut + 1]
            values = sides if column.levels is None else column.levels[sides]
            return _threshold_split(column, values, missing_branch)
        ranks = np.arange(n_present)
        branches = ranks if kind == structures.MULTIWAY else ranks >= cut
        return conditions_of(column, kind, (codes << CODE_BITS | branches).tolist(), missing_branch)

    def _add(self, leaf: Node) -> int:
        """Give the leaf a row in the nodes' arrays, with its prediction."""
        number = self._numbers[leaf] = len(self._numbers)
        if number == len(self._nodes.regions):
            larger = (np.resize(old, (2 * number + 32, old.shape[1])) for old in self._nodes)
            self._nodes = scan.Nodes(*larger)
        self.note_prediction(leaf)
        return number

    def _search(self, start: int, leaves: Sequence[Node]) -> None:
        """Partition the rows from ``start`` on among the leaves, and search each one."""
        sample, stop, firsts = self._sample, start, []
        for branch, leaf in enumerate(leaves):
            first, stop = stop, stop + len(leaf.rows)
            sample.order[first:stop], self._branch_of_row[leaf.rows] = leaf.rows, branch
            firsts.append(first - start)
        if len(leaves) > 1 and len(sample.entries):
            runs, spare = np.array([firsts, firsts], np.int64), self._grower_scratch.spare
            kernel = _sized(partition, (stop - start) * len(sample.entries))
            kernel(sample.entries, start, stop, self._branch_of_row, runs, spare)
        for leaf, first in zip(leaves, firsts, strict=True):
            self._leaves[leaf] = self._searched(leaf, start + first)

    def _searched(self, leaf: Node, start: int) -> _Leaf:
        params, scratch = self._params, self._grower_scratch
        gains = scratch.candidates["gain"]
        gains[:] = NO_SPLIT
        if len(leaf.rows) >= params.min_split and leaf.depth < params.max_depth:
            self._record["start"], self._record["stop"] = start, start + len(leaf.rows)
            kernel = grow_subtree.sized(len(leaf.rows) * len(params.kinds))
            kernel(self._record, self._no_members, self._sample, params, scratch, 0, True)
            if self._gain_unit != 1:
                gains *= self._gain_unit
                scratch.candidates["chance"] *= self._gain_unit
            for link in leaf.links:
                if link.bars_feature_in(leaf.region) and link.feature.name in self._positions:
                    gains[self._positions[link.feature.name]] = NO_SPLIT
        links = np.array([self._link_numbers[link] for link in leaf.links], np.int64)
        copies = scratch.candidates.copy(), scratch.members.copy()
        return _Leaf(start, *copies, links, _scan_limits(leaf.limits))

    def _region_row(self, conditions: Region | Sequence[Condition]) -> NDArray[Any]:
        """Shape (columns,), of CONDITION."""
        row = np.empty(len(self._columns), scan.CONDITION)
        row[:] = -INF, INF, (1 << scan.MASK_BITS) - 1, True
        for condition in conditions:
            if condition.feature.name in self._positions:
                row[self._positions[condition.feature.name]] = _scan_condition(condition)
        return row

    def _scan_table(self, draft: Draft, uses_entropy: bool) -> scan.Table:
        data, sample, params = draft.data, self._sample, self._params
        if data not in _numbers_of:
            cells = [column.cells for column in data.columns if column.codes is None]
            _numbers_of[data] = np.array(cells, np.float64).reshape(len(cells), len(data))
        binned = [_bin_values(column) for column in data.columns if column.codes is not None]
        return scan.Table(
            labels=data.labels,
            weighted_targets=data.weighted_targets,
            weights=data.whole_weights,
            codes=sample.codes,
            order=sample.order,
            entries=sample.entries,
            numbers=_numbers_of[data],
            bin_values=np.concatenate([np.empty(0), *binned]),
            kinds=params.kinds,
            slots=params.slots,
            offsets=params.offsets,
            costs=np.array(draft.costs or [1.0] * len(draft.no_limits.least), np.float64),
            min_leaf=max(params.min_leaf, 1),
            uses_entropy=bool(uses_entropy),
            centre=data.target_scale[0],
            unit=data.target_scale[1],
        )

    def _scan_links(self, links: Sequence[Link], width: int) -> scan.Links:
        ranks, is_ranked = np.zeros((len(links), width)), np.zeros((len(links), width), bool)
        scopes = np.empty((len(links), 2, len(self._columns)), scan.CONDITION)
        for number, link in enumerate(links):
            ranks[number], is_ranked[number, list(link.positions)] = link.label_ranks or 0, True
            for is_first, own in enumerate((link.scope.second, link.scope.first)):
                if link.direction:  # Only listed values are in order.
                    own = own.with_missing(False)
                    own = own._replace(unlisted=False) if isinstance(own, Membership) else own
                scopes[number, is_first] = self._region_row([*link.scope.shared, own])
        columns = np.array([self._positions.get(k.feature.name, -1) for k in links], np.int64)
        directions = np.array([link.direction for link in links], np.int64)
        return scan.Links(columns, directions, ranks, is_ranked, scopes)

    def _scan_scratch(self, width: int) -> scan.Scratch:
        size = max([scan.N_QUANTILES, *(column.n_codes for column in self._columns)]) + 4
        return scan.Scratch(
            groups=np.empty((size, structures.SUMS + width), np.int64),
            ends=np.empty(size, np.int64),
            low=np.empty(size),
            high=np.empty(size),
            group_of=np.empty(size, np.int64),
            edge_limits=np.empty((0, 3 * width)),
            side_limits=np.empty((2, size, 3 * width)),
            missing_limits=np.empty(3 * width),
            stats=np.empty((3, structures.SUMS + width), np.int64),
            values=np.empty((2, width)),
            labels=np.empty(2, np.int64),
            pairs=np.empty((len(self._link_numbers), 2, 3), np.int64),
            is_scanned=np.empty(len(self._columns), bool),
        )


def _sized(kernel: Kernel[Function], steps: int) -> Function:
    """The scan is far smaller than the grower, so it is worth compiling whenever that is."""
    return kernel.compiled if grow_subtree.is_worth_compiling(0) else kernel.sized(steps)


def _scan_condition(condition: Condition) -> tuple[float, float, int, bool]:
    mask = condition.mask & (1 << scan.MASK_BITS) - 1 if isinstance(condition, Membership) else 0
    return *value_range(condition), mask, condition.missing or takes_unlisted(condition)


def _scan_limits(limits: Limits) -> Floats:
    forbidden = [not limits.labels >> label & 1 for label in range(len(limits.least))]
    return np.array([*limits.least, *(-most for most in limits.most), *forbidden], np.float64)


def _bin_values(column: Column) -> Floats:
    """Shape (bins,), with that of missing values."""
    if column.edges is not None:
        return np.append(column.edges, [above(float(column.edges[-1])), np.nan])
    return np.append(np.arange(column.n_codes) if column.levels is None else column.levels, np.nan)


def _threshold_split(column: Column, sides: NDArray[Any], missing_branch: int) -> Conditions:
    """The split between two neighbouring values, just as ``GrownTree.cuts`` has it.

    Args:
        sides: Shape (2,); numbers, or codes for an ordered category or a column with ``edges``.
    """
    feature = column.feature
    if feature.is_category:
        code = int(sides.sum() - 1) // 2
        return conditions_of(column, structures.ORDERED, [code], missing_branch)
    if column.edges is not None:
        threshold = column.edges[(sides.sum() - 1) // 2]
    else:
        threshold = between(sides[:1], sides[1:], column.is_whole)[0]
    cut = cut_at(float(threshold), True, feature.is_float32)
    return (
        Interval(feature, -INF, cut, missing_branch == 0),
        Interval(feature, above(cut), INF, missing_branch == 1),
    )
