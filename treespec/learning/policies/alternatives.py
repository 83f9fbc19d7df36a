"""Other splits on a column whose best split the policy forbids.

The leaf's rows are put in a few dozen groups along the column. Every cut between the groups is
then scored, and held against the leaf's neighbours, in a few array operations.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.learning.assembly import conditions_of
from treespec.learning.dataset import Column
from treespec.learning.grower import structures
from treespec.learning.grower.structures import CODE_BITS, Floats, Ints, Params
from treespec.learning.policies.constraints import Link, value_range
from treespec.learning.policies.draft import Draft, Edge, Node
from treespec.learning.policies.limits import Limits
from treespec.learning.policies.policy_splits import Conditions, presence_split
from treespec.learning.policies.searching import Candidate, threshold_split, thresholds
from treespec.model import Condition, Membership
from treespec.prediction.routing import passing

_MOST_GROUPS, _MOST_ALTERNATIVES = 48, 3
Mask = NDArray[np.bool_]


class Alternative(NamedTuple):
    """Most never get their turn, so ``conditions`` are worked out on request."""

    gain: float
    conditions: Callable[[], Conditions]


class _Groups(NamedTuple):
    """A leaf's rows in groups along one column. The last group is that of missing values.

    Attributes:
        of_rows: Shape (leaf's rows,); each row's group.
        size: How many there are, without the last.
        met_by: Gives a mask of shape (size + 1,); the groups whose inputs a condition may take.
        split: Gives the split after so many groups, with missing values in that branch.
    """

    of_rows: Ints
    size: int
    met_by: Callable[[Condition], Mask]
    split: Callable[[int, int], Conditions]


class _Sides(NamedTuple):
    """Both sides of every cut. Each array's shape begins with (2, cuts).

    Attributes:
        groups: (..., groups); which it holds.
        values: (..., values); its probabilities, or its mean in the user's units.
    """

    groups: Mask
    labels: Ints
    values: Floats


def alternatives(
    draft: Draft, node: Node, edges: list[Edge], best: Candidate, params: Params
) -> list[Alternative]:
    """The column's few best splits that seem to keep the policy, with their gains, best first.

    Args:
        edges: Those of the node's that matter to a split on the column.
    """
    column, kind = draft.data.columns[best.column], params.kinds[best.column]
    if kind == structures.MULTIWAY:
        return []
    groups = _by_rate(draft, node, column) if kind == structures.SUBSET else _in_order(node, column)
    if groups is None:
        return []
    sums = _group_sums(draft, node.rows, groups.of_rows, groups.size + 1)
    cuts, missing_branches = _cuts(sums)
    goes_right = np.arange(groups.size + 1) >= cuts[:, None]
    goes_right[:, -1] = missing_branches
    held = np.stack([~goes_right, goes_right])
    stats = held.astype(np.int64) @ sums
    is_large_enough = stats[:, :, structures.ROWS].min(axis=0) >= params.min_leaf
    if not is_large_enough.any():
        return []
    cuts, missing_branches = cuts[is_large_enough], missing_branches[is_large_enough]
    held, stats = held[:, is_large_enough], stats[:, is_large_enough]
    weights = stats[:, :, structures.WEIGHT].astype(np.float64)
    averages = stats[:, :, structures.SUMS :] / weights[:, :, None]
    gains = _gains(weights, averages, params.criterion)
    # The best split's gain has had chance and oversampling taken off, and no other gains more.
    gains *= min(best.credit, best.gain / gains.max()) if gains.max() > 0 else 0.0
    is_allowed = _allowed(node, edges, column, groups, _sides(draft, node, held, averages))
    usable = np.flatnonzero(is_allowed & (gains > 0))
    return [
        Alternative(
            float(gains[at]),
            partial(presence_split, column.feature)
            if cuts[at] == groups.size
            else partial(groups.split, int(cuts[at]), int(missing_branches[at])),
        )
        for at in usable[np.argsort(-gains[usable], kind="stable")[:_MOST_ALTERNATIVES]]
    ]


def _in_order(node: Node, column: Column) -> _Groups | None:
    """Runs of about as many rows each, on a number or an ordered category."""
    if column.codes is not None and column.levels is None:
        cells = column.codes[node.rows].astype(np.int64)
        is_missing = cells == column.n_codes
    else:
        cells = column.cells[node.rows].astype(np.float64)
        is_missing = np.isnan(cells)
    values = np.sort(cells[~is_missing])
    steps = np.flatnonzero(values[:-1] < values[1:])
    if len(steps) >= _MOST_GROUPS:
        quantiles = np.arange(1, _MOST_GROUPS) * len(values) // _MOST_GROUPS
        steps = np.unique(steps[np.minimum(steps.searchsorted(quantiles), len(steps) - 1)])
    low, high = values[steps], values[steps + 1]
    # A threshold will fall somewhere from low up to high. Between numbers, any place will do here.
    places = low if values.dtype.kind == "f" else thresholds(column, low, high)
    edges = np.concatenate([[-np.inf], places, [np.inf]])

    def met_by(condition: Condition) -> Mask:
        first, last = value_range(condition)
        takes_missing = condition.missing or (
            isinstance(condition, Membership) and condition.unlisted
        )
        is_met = np.full(len(edges), takes_missing)
        is_met[:-1] = (first <= edges[1:]) & (last > edges[:-1])
        return is_met

    def split(cut: int, missing_branch: int) -> Conditions:
        return threshold_split(column, low[cut - 1 : cut], high[cut - 1 : cut], missing_branch)

    of_rows = np.where(is_missing, len(steps) + 1, low.searchsorted(cells))
    return _Groups(of_rows, len(steps) + 1, met_by, split)


def _by_rate(draft: Draft, node: Node, column: Column) -> _Groups | None:
    """A category's values, by their mean or their rate of the leaf's class; None for too many."""
    assert column.codes is not None
    cells = column.codes[node.rows]
    codes = np.flatnonzero(np.bincount(cells, minlength=column.n_codes + 1)[:-1])
    if len(codes) > _MOST_GROUPS:
        return None
    positions = codes.searchsorted(cells)  # Missing values have the highest code, so come last.
    sums = _group_sums(draft, node.rows, positions, len(codes) + 1)[:-1]
    rates = sums[:, structures.SUMS + node.observed.label] / sums[:, structures.WEIGHT]
    order = np.argsort(rates, kind="stable")
    codes, ranks = codes[order], np.append(order.argsort(), len(codes))
    seen = sum(1 << code for code in codes.tolist())

    def met_by(condition: Condition) -> Mask:
        assert isinstance(condition, Membership)
        # Values that the leaf never saw go with the missing ones.
        takes_others = condition.missing or condition.unlisted or bool(condition.mask & ~seen)
        return np.append(passing(condition, codes), takes_others)

    def split(cut: int, missing_branch: int) -> Conditions:
        members = (codes << CODE_BITS | (np.arange(len(codes)) >= cut)).tolist()
        return conditions_of(column, structures.SUBSET, members, missing_branch)

    return _Groups(ranks[positions], len(codes), met_by, split)


def _group_sums(draft: Draft, rows: Ints, groups: Ints, n_groups: int) -> Ints:
    """Shape (groups, width); each group's ``stats``, as the grower has them."""
    data, width = draft.data, len(draft.no_limits.least)
    weights = None if data.weights is None else data.whole_weights[rows]
    sums = np.zeros((n_groups, structures.SUMS + width), np.int64)
    sums[:, structures.ROWS] = np.bincount(groups, minlength=n_groups)
    sums[:, structures.WEIGHT] = np.bincount(groups, weights, n_groups)
    if data.classes is None:
        np.add.at(sums[:, structures.SUMS], groups, data.weighted_targets[rows])
    else:
        counts = np.bincount(groups * width + data.targets[rows], weights, n_groups * width)
        sums[:, structures.SUMS :] = counts.reshape(n_groups, width)
    return sums


def _cuts(sums: Ints) -> tuple[Ints, Ints]:
    """How many groups go left in each cut, and the branch of missing values. Where the leaf has
    some, both are tried, and so is parting them from the rest. Otherwise it is the larger."""
    cuts = np.arange(1, len(sums) - 1)
    if sums[-1, structures.ROWS]:
        all_cuts = np.concatenate([cuts, cuts, [len(sums) - 1]])
        return all_cuts, np.repeat([1, 0, 1], [len(cuts), len(cuts), 1])
    weights = sums[:, structures.WEIGHT]
    return cuts, (2 * weights.cumsum()[cuts - 1] < weights.sum()).astype(np.int64)


def _gains(weights: Floats, averages: Floats, criterion: int) -> Floats:
    """Shape (cuts,); the fall in impurity, times the leaf's weight, as the grower counts it."""
    total = weights.sum(axis=0)
    if criterion != structures.ENTROPY:
        contrast = np.square(averages[0] - averages[1]).sum(axis=1)
        return np.asarray(contrast * weights[0] * weights[1] / total)

    def entropy(shares: Floats) -> Floats:
        return np.asarray(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))

    together = (weights[:, :, None] * averages).sum(axis=0) / total[:, None]
    return np.asarray(total * entropy(together) - (weights * entropy(averages)).sum(axis=0))


def _sides(draft: Draft, node: Node, groups: Mask, averages: Floats) -> _Sides:
    """What each side would predict, within the leaf's own limits."""
    centre, unit = draft.data.target_scale
    values = (centre + unit * averages).clip(node.limits.least, node.limits.most)
    at_stake = np.where(_label_mask(node.limits), values * (draft.costs or 1.0), -np.inf)
    return _Sides(groups, at_stake.argmax(axis=2), values)


def _label_mask(limits: Limits) -> Mask:
    return np.array([limits.labels >> label & 1 for label in range(len(limits.least))], bool)


def _allowed(node: Node, edges: list[Edge], column: Column, groups: _Groups, sides: _Sides) -> Mask:
    """Shape (cuts,); whether both sides agree with the leaf's neighbours, and with each other."""
    feature = column.feature

    def meeting(condition: Condition) -> Mask:
        """Shape (2, cuts); the sides that hold some input of the condition."""
        return np.asarray(sides.groups[:, :, groups.met_by(condition)].any(axis=2))

    # A neighbour limits only the sides that still touch it. Many touch the same inputs.
    by_contact: dict[Condition, Limits] = {}
    for other, link, is_first in edges:
        if link.feature.name == feature.name:
            contact = _own_inputs(link, is_first)
        else:
            contact = other.region.on(feature).intersect(link.scope.shared.on(feature))
        limits = by_contact.get(contact, node.limits)
        by_contact[contact] = link.narrowed(limits, limits.only(other.prediction), is_first)
    is_broken = np.zeros(sides.labels.shape, bool)
    for contact, limits in by_contact.items():
        if limits == node.limits:
            continue
        is_outside = ((sides.values < limits.least) | (sides.values > limits.most)).any(axis=2)
        if node.prediction.label == node.observed.label:
            is_outside |= ~_label_mask(limits)[sides.labels]
        is_broken |= is_outside & meeting(contact)
    for link in (link for link in node.links if link.feature.name == feature.name):
        # The first row of a pair is on the left if the second has more of the feature.
        first, second = (0, 1) if link.direction >= 0 else (1, 0)
        is_pair = (
            meeting(_own_inputs(link, True))[first] & meeting(_own_inputs(link, False))[second]
        )
        is_broken[0] |= is_pair & _falls(link, sides, first, second)
    return np.asarray(~is_broken.any(axis=0))


def _own_inputs(link: Link, is_first: bool) -> Condition:
    """The values of its feature that one row of a link's pair may have."""
    condition = link.scope.first if is_first else link.scope.second
    if not link.direction:
        return condition
    if isinstance(condition, Membership):
        return Membership(condition.feature, condition.mask)
    return condition.with_missing(False)


def _falls(link: Link, sides: _Sides, first: int, second: int) -> Mask:
    """Shape (cuts,); whether the side of a pair's second row ranks below that of the first."""
    falls = np.full(sides.labels.shape[1], not link.direction)
    for at in link.positions:
        falls |= sides.values[first, :, at] > sides.values[second, :, at]
    if link.label_ranks:
        ranks = np.array(link.label_ranks)
        expected = (sides.values * ranks).sum(axis=2)
        falls |= expected[first] > expected[second]
        falls |= ranks[sides.labels[first]] > ranks[sides.labels[second]]
    return falls
