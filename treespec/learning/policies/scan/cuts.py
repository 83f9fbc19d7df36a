"""The kernel that finds a leaf's best split within the limits that its neighbours set.

A column's best split with no policy, which the grower has found, bounds what the column can gain.
So columns are scanned from the best down, until none is left that could win. Each side of a cut is
limited only by the neighbours that it still touches. A side whose own rate or mean lies outside
those limits is clipped to them, which costs some of the gain.

The scan only proposes. It does not know the exact threshold, nor check a split with many branches,
so the caller tests each proposal against the policy itself.
"""

import math
from typing import Any

from numpy.typing import NDArray

from treespec.jit import Kernel, inlined, subroutine
from treespec.learning.grower.structures import (
    MULTIWAY,
    NO_SPLIT,
    ROWS,
    SORTED,
    SUBSET,
    SUMS,
    WEIGHT,
    Floats,
    Ints,
)
from treespec.learning.policies.scan.groups import group_binned, group_sorted, touched_groups
from treespec.learning.policies.scan.structures import (
    CLIPPED_CREDIT,
    TIE,
    Links,
    Nodes,
    Scratch,
    Table,
)

_LEFT, _RIGHT, _LEAF = range(3)


@Kernel
def best_allowed_split(
    leaf: tuple[int, int, int],
    candidates: NDArray[Any],
    members: Ints,
    edges: Ints,
    own_links: Ints,
    own_limits: Floats,
    own_loss: float,
    may_override_label: bool,
    table: Table,
    links: Links,
    nodes: Nodes,
    scratch: Scratch,
) -> tuple[float, float, int, int, int]:
    """Find the split of one leaf that gains the most once the policy has clipped its sides.

    Args:
        leaf: Its position in ``nodes``, and the start and stop of its run of ``table.order``.
        candidates, members: As the grower's search of the leaf left them.
        edges: Shape (edges * 3,); for each, the other leaf, the link, and ``is_first``.
        own_links: The links that speak of some of the leaf.
        own_limits: What its bounds allow.
        own_loss: The loss that the leaf's own override causes, which a split may win back.
        may_override_label: Whether neighbours may override the children's labels.

    Returns:
        The split's score, its gain before any clipping, its column (-1 if there is no split), and
        its cut and missing branch as in a CANDIDATE.
    """
    index, start, stop = leaf
    _limit_by_edges(edges, links, nodes, scratch)
    for column in range(len(candidates)):
        scratch.is_scanned[column] = candidates[column]["gain"] == NO_SPLIT
    best = (NO_SPLIT, 0.0, -1, 0, 0)
    for _ in range(len(candidates)):
        column = _next_column(candidates, scratch)
        if column < 0:
            break
        candidate, slot, kind = candidates[column], table.slots[column], table.kinds[column]
        most = candidate["gain"] + own_loss
        if best[2] >= 0 and most <= best[0] + TIE * abs(best[0]):
            break
        if kind == MULTIWAY:
            return most, candidate["gain"], column, candidate["cut"], candidate["missing_branch"]
        codes = members[:0]
        if kind == SORTED:
            n_groups = group_sorted(candidate, slot, start, stop, table, scratch)
        else:
            bins = members[table.offsets[slot] : table.offsets[slot + 1]]
            n_groups = group_binned(
                candidate, column, table.order[start:stop], bins, table, scratch
            )
            codes = bins if kind == SUBSET else codes
        _limit_sides(index, column, codes, n_groups, edges, own_links, links, nodes, scratch)
        score, gain, cut, missing_branch = _best_cut(
            candidate,
            column,
            n_groups,
            own_links,
            own_limits,
            own_loss,
            may_override_label,
            table,
            links,
            scratch,
        )
        if score > best[0]:
            best = (score, gain, column, cut, missing_branch)
    return best


@subroutine
def _next_column(candidates: NDArray[Any], scratch: Scratch) -> int:
    """Take the column with the most gain that has not been scanned, or give -1."""
    best, needed = -1, NO_SPLIT
    for column in range(len(candidates)):
        gain = candidates[column]["gain"]
        if not scratch.is_scanned[column] and gain > needed:
            best, needed = column, gain + TIE * abs(gain)
    if best >= 0:
        scratch.is_scanned[best] = True
    return best


@subroutine
def _limit_by_edges(edges: Ints, links: Links, nodes: Nodes, scratch: Scratch) -> None:
    """Fill ``scratch.edge_limits``, as ``Link.narrowed`` would."""
    width = links.label_ranks.shape[1]
    for edge in range(len(edges) // 3):
        other, link, is_first = edges[3 * edge], edges[3 * edge + 1], edges[3 * edge + 2]
        limits, theirs = scratch.edge_limits[edge], nodes.predictions[other]
        ranks, label = links.label_ranks[link], int(theirs[0])
        _clear(limits)
        for at in range(width):
            if links.is_ranked[link, at]:
                limits[is_first * width + at] = -theirs[1 + at] if is_first else theirs[1 + at]
            is_outranked = ranks[at] > ranks[label] if is_first else ranks[at] < ranks[label]
            if is_outranked or (not links.directions[link] and at != label):
                limits[2 * width + at] = 1


@subroutine
def _limit_sides(
    index: int,
    column: int,
    codes: Ints,
    n_groups: int,
    edges: Ints,
    own_links: Ints,
    links: Links,
    nodes: Nodes,
    scratch: Scratch,
) -> None:
    """Fill ``side_limits``, ``missing_limits`` and ``pairs`` for the column's groups."""
    left, right = scratch.side_limits[_LEFT], scratch.side_limits[_RIGHT]
    own = nodes.regions[index, column]
    _clear(scratch.missing_limits)
    for group in range(n_groups + 1):
        _clear(left[group])
        _clear(right[group])
    for edge in range(len(edges) // 3):
        other, link, is_first = edges[3 * edge], edges[3 * edge + 1], edges[3 * edge + 2]
        # A pair's rows agree in every column but the link's own.
        region = nodes.regions[index if links.columns[link] == column else other, column]
        scope = links.scopes[link, is_first, column]
        first, last, missing = touched_groups(region, scope, own, codes, n_groups, scratch)
        if last >= 0:
            _tighten(left[first], scratch.edge_limits[edge])
            _tighten(right[last], scratch.edge_limits[edge])
        if missing:
            _tighten(scratch.missing_limits, scratch.edge_limits[edge])
    for group in range(1, n_groups):
        _tighten(left[group], left[group - 1])
        _tighten(right[n_groups - 1 - group], right[n_groups - group])
    for link in own_links:
        for is_first in range(2 if links.columns[link] == column else 0):
            scope, pair = links.scopes[link, is_first, column], scratch.pairs[link, is_first]
            pair[0], pair[1], pair[2] = touched_groups(own, scope, own, codes, n_groups, scratch)


@inlined
def _clear(limits: Floats) -> None:
    for at in range(len(limits)):
        limits[at] = -math.inf


@inlined
def _tighten(limits: Floats, other: Floats) -> None:
    for at in range(len(limits)):
        limits[at] = max(limits[at], other[at])


@subroutine
def _best_cut(
    candidate: Any,
    column: int,
    n_groups: int,
    own_links: Ints,
    own_limits: Floats,
    own_loss: float,
    may_override_label: bool,
    table: Table,
    links: Links,
    scratch: Scratch,
) -> tuple[float, float, int, int]:
    """The score, gain, cut and missing branch of the best cut between the groups."""
    groups, stats = scratch.groups, scratch.stats
    for field in range(stats.shape[1]):
        stats[_LEAF, field] = 0
        for group in range(n_groups + 1):
            stats[_LEAF, field] += groups[group, field]
    has_missing, most_gain, credit = groups[n_groups, ROWS] > 0, candidate["gain"], 1.0
    if candidate["chance"] > 0:
        credit = most_gain / (most_gain + candidate["chance"])
    best = (NO_SPLIT, 0.0, 0, 0)
    for missing_go_left in range(1 + has_missing):
        for field in range(stats.shape[1]):
            stats[_LEFT, field] = missing_go_left * groups[n_groups, field]
        for cut in range(1, n_groups + 1):
            for field in range(stats.shape[1]):
                stats[_LEFT, field] += groups[cut - 1, field]
                stats[_RIGHT, field] = stats[_LEAF, field] - stats[_LEFT, field]
            if min(stats[_LEFT, ROWS], stats[_RIGHT, ROWS]) < table.min_leaf:
                continue
            missing_branch = 1 - missing_go_left
            if not has_missing:
                missing_branch = int(stats[_LEFT, WEIGHT] < stats[_RIGHT, WEIGHT])
            is_growers = scratch.ends[cut - 1] == candidate["cut"] and (
                not has_missing or missing_branch == candidate["missing_branch"]
            )
            # The grower's gain has had oversampling taken off, and no other cut gains more.
            gain = most_gain if is_growers else min(credit * _gain(stats, table), most_gain)
            if not is_growers and gain + credit * own_loss <= max(best[0], 0.0):
                continue
            loss, is_clipped, is_allowed = 0.0, False, True
            for side in range(2):
                side_loss, side_is_clipped, label_is_allowed = _predict(
                    side, cut, missing_branch == side, own_limits, table, scratch
                )
                loss, is_clipped = loss + side_loss, is_clipped or side_is_clipped
                is_allowed = is_allowed and (label_is_allowed or may_override_label)
            for link in own_links:
                if is_allowed and links.columns[link] == column:
                    is_allowed = _keeps_link(link, cut, missing_branch, links, scratch)
            score = (gain + credit * (own_loss - loss)) * (CLIPPED_CREDIT if is_clipped else 1.0)
            if not is_allowed or (loss > 0 and score <= TIE * (gain + own_loss)):
                continue
            if is_growers:
                missing_branch = int(candidate["missing_branch"])
                if loss == 0:
                    return score, gain, int(candidate["cut"]), missing_branch
            if score > best[0]:
                best = (score, gain, int(scratch.ends[cut - 1]), missing_branch)
    return best


@inlined
def _gain(stats: Ints, table: Table) -> float:
    """The fall in impurity from the leaf to its two sides, times the leaf's weight."""
    gain = 0.0
    for field in range(SUMS, stats.shape[1]):
        mean = stats[_LEAF, field] / stats[_LEAF, WEIGHT]
        for side in range(2):
            gain += _loss(stats[side, field], stats[side, WEIGHT], mean, table.uses_entropy)
    return gain


@inlined
def _loss(total: int, weight: int, given: float, uses_entropy: bool) -> float:
    """One value's part in what rows lose by predicting ``given``, and not their own mean."""
    mean = total / weight
    if not uses_entropy:
        return weight * (mean - given) * (mean - given)
    return total * math.log2(mean / given) if total else 0.0


@inlined
def _predict(
    side: int, cut: int, takes_missing: bool, own_limits: Floats, table: Table, scratch: Scratch
) -> tuple[float, bool, bool]:
    """Put what one side of a cut would predict in ``scratch.values`` and ``scratch.labels``.

    Returns:
        The loss from clipping it, whether a neighbour clips it, and whether they allow its label.
    """
    stats, values = scratch.stats[side], scratch.values[side]
    limits, width = scratch.side_limits[side, cut - 1 + side], len(values)
    missing_limits = scratch.missing_limits if takes_missing else limits
    by_neighbour, is_clipped, excess, unclipped = False, False, 0.0, 0.0
    for at in range(width):
        own = table.centre + table.unit * (stats[SUMS + at] / stats[WEIGHT])
        bounded = min(max(own, own_limits[at]), -own_limits[width + at])
        least = max(limits[at], missing_limits[at])
        most = -max(limits[width + at], missing_limits[width + at])
        values[at] = min(max(bounded, least), most)
        by_neighbour = by_neighbour or values[at] != bounded
        is_clipped = is_clipped or values[at] != own
        excess, unclipped = excess + values[at] - own, unclipped + (values[at] == own)
    loss = 0.0
    for at in range(width if is_clipped else 0):
        if width > 1 and values[at] == stats[SUMS + at] / stats[WEIGHT]:
            values[at] = max(values[at] - excess / unclipped, 0.0)  # Probabilities add up to 1.
        given = (values[at] - table.centre) / table.unit
        if table.uses_entropy and not given:
            given = 1 / (len(table.labels) + 1)
        loss += _loss(stats[SUMS + at], stats[WEIGHT], given, table.uses_entropy)
    label, highest_cost = 0, -math.inf
    for at in range(width):
        if own_limits[2 * width + at] <= 0 and values[at] * table.costs[at] > highest_cost:
            label, highest_cost = at, values[at] * table.costs[at]
    scratch.labels[side] = label
    is_allowed = max(limits[2 * width + label], missing_limits[2 * width + label]) <= 0
    return max(loss, 0.0), by_neighbour, is_allowed


@inlined
def _keeps_link(link: int, cut: int, missing_branch: int, links: Links, scratch: Scratch) -> bool:
    """Whether the two sides of a cut on a link's own column are in its order."""
    direction, ranks, stats = links.directions[link], links.label_ranks[link], scratch.stats
    for first in range(2):
        second = 1 - first
        # The first row of a pair is on the left if the second has more of the feature.
        is_pair = direction != (1 if first == _RIGHT else -1)
        for side, is_first in ((first, 1), (second, 0)):
            touched = scratch.pairs[link, is_first]
            has_group = touched[0] < cut if side == _LEFT else touched[1] >= cut
            is_pair = is_pair and (has_group or (touched[2] != 0 and missing_branch == side))
        if not is_pair:
            continue
        if not direction or ranks[scratch.labels[first]] > ranks[scratch.labels[second]]:
            return False
        rank_rise = 0.0
        for at in range(len(ranks)):
            rise = stats[second, SUMS + at] / stats[second, WEIGHT]
            rise -= stats[first, SUMS + at] / stats[first, WEIGHT]
            rank_rise += ranks[at] * rise
            if links.is_ranked[link, at] and (
                rise < 0 or scratch.values[second, at] < scratch.values[first, at]
            ):
                return False
        if rank_rise < 0:
            return False
    return True
