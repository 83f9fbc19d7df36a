"""Which of a grown tree's splits to keep."""

import heapq
from statistics import NormalDist

import numpy as np

from treespec.learning.grower.criteria import TIE
from treespec.learning.grower.structures import Floats
from treespec.learning.grower.walks import Mask, clear_below_leaves, prune_by_cost
from treespec.learning.grower.weakest_links import find_alphas
from treespec.learning.grown_tree import GrownTree
from treespec.learning.settings import Settings

# A split that lowers a node's loss by less than this fraction of it has saved nothing.
_ROUNDING = 1e-13
# The default criterion adds this for each row outside its leaf's majority. Entropy alone would
# drop small splits that change a label, and keep slightly larger ones that change none.
BITS_FOR_A_MISS = 0.5
_CONFIDENCE = 0.25
_Z = NormalDist().inv_cdf(1 - _CONFIDENCE)


def within_limits(tree: GrownTree, settings: Settings) -> Mask:
    """The mask of the splits that ``settings`` allow, before any pruning by folds.

    The tree may have been grown to looser limits of depth, split size and gain, since a deep tree
    holds all the shallower ones.
    """
    nodes, splits = tree.nodes, tree.all_splits
    splits &= nodes["depth"] < settings.depth_limit
    splits &= nodes["stop"] - nodes["start"] >= settings.split_rows(len(tree.data))
    if settings.min_gain:
        unit = tree.data.target_scale[1]
        gains = tree.gains(nodes["impurity"]) / nodes["weight"] * unit * unit
        splits &= gains >= settings.min_gain * (1 - 1e-9)
    clear_below_leaves.sized(len(nodes))(nodes, splits)
    if settings.max_leaves is not None:
        splits = _best_first(tree, splits, settings.max_leaves)
    if settings.prunes_by_errors:
        splits = _by_expected_errors(tree, splits)
    return splits


def prune_at_alpha(tree: GrownTree, splits: Mask, ccp_alpha: float) -> Mask:
    """Cost-complexity pruning of ``splits``, a mask of shape (nodes,).

    Each leaf must lower the mean of ``training_losses`` by more than ``ccp_alpha``.
    """
    return np.asarray(split_alphas(tree, splits) > ccp_alpha)


def training_losses(tree: GrownTree) -> Floats:
    """Shape (nodes,); what pruning charges each node as a leaf, times its weight.

    Where the settings want probabilities, that is its impurity: entropy in bits, or Gini. Otherwise
    it is the weight misclassified, or the squared error of the scaled targets.
    """
    if tree.settings.has_default_criterion:
        return np.asarray(tree.nodes["impurity"] + BITS_FOR_A_MISS * tree.nodes["loss"])
    return tree.nodes["impurity"] if tree.settings.wants_probabilities else tree.losses


def split_alphas(tree: GrownTree, splits: Mask) -> Floats:
    """Shape (nodes,); the least ``ccp_alpha`` that prunes each of ``splits``, and 0 elsewhere."""
    nodes, losses = tree.nodes, training_losses(tree)
    saved, alphas = tree.gains(losses), np.zeros(len(nodes))
    saved[saved <= _ROUNDING * abs(losses)] = 0
    added = (tree.n_branches - 1).astype(np.float64)
    links = np.empty((len(nodes), 2), np.int64)
    find_alphas.sized(5 * len(nodes))(nodes, splits, saved, added, alphas, links)
    return np.asarray(alphas / nodes[0]["weight"])


def _pruned_by_cost(tree: GrownTree, splits: Mask, costs: Floats, slack: float) -> Mask:
    kept = splits.copy()
    prune_by_cost.sized(len(kept))(tree.nodes, costs, slack, kept, np.empty(len(kept)))
    return kept


def _best_first(tree: GrownTree, splits: Mask, max_leaves: int) -> Mask:
    """Keep ``splits`` from the root down, largest gain first, up to ``max_leaves`` leaves."""
    nodes, n_branches = tree.nodes, tree.n_branches
    gains = tree.gains(nodes["impurity"])
    kept, n_leaves = np.zeros_like(splits), 1
    waiting = [(0.0, 0)] if splits[0] else []
    while waiting and n_leaves < max_leaves:
        _, index = heapq.heappop(waiting)
        first, n_children = int(nodes[index]["first_child"]), int(nodes[index]["n_children"])
        if n_leaves + (added := int(n_branches[index]) - 1) <= max_leaves:
            kept[index], n_leaves = True, n_leaves + added
            for child in range(first, first + n_children):
                if splits[child]:
                    heapq.heappush(waiting, (-float(gains[child]), child))
    return kept


def _by_expected_errors(tree: GrownTree, splits: Mask) -> Mask:
    """C4.5's pruning: a leaf is charged the upper confidence limit of its errors."""
    nodes = tree.nodes
    row_weight = nodes[0]["weight"] / len(tree.order)
    size, errors = nodes["weight"] / row_weight, nodes["loss"] / row_weight

    def upper_limit(wrong: Floats) -> Floats:
        rate = np.minimum((wrong + 0.5) / size, 1)
        spread = _Z * np.sqrt(rate * (1 - rate) / size + (_Z / size) ** 2 / 4)
        limit = size * (rate + _Z**2 / (2 * size) + spread) / (1 + _Z**2 / size)
        return np.asarray(np.where(wrong + 0.5 >= size, size, limit))

    # The normal approximation fails below one error. There, interpolate from the exact limit for
    # no errors to the approximate one for a single error.
    for_none = size * (1 - _CONFIDENCE ** (1 / size))
    interpolated = for_none + errors * (upper_limit(np.ones(len(size))) - for_none)
    expected_errors = np.where(errors < 1, interpolated, upper_limit(errors))
    # As in J48, splits that correct no training row go first.
    useful = _pruned_by_cost(tree, splits, errors, slack=TIE * len(tree.order))
    return _pruned_by_cost(tree, useful, expected_errors, slack=0.1)
