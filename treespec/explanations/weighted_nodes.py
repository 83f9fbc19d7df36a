"""What TreeSHAP needs to know of each node, given the leaves' weights and scores."""

from typing import NamedTuple

import numpy as np

from treespec.jit import Kernel
from treespec.model.arrays import Floats, Forest, Ints

_STEPS_FOR_A_NODE = 8


class WeightedNodes(NamedTuple):
    """Arrays of shape (nodes,), for the nodes of a ``Forest``.

    Attributes:
        fraction: The branch's share of its split's weight. Where a split has no weight at all, the
            branches that lead to a prediction share alike.
        values: Shape (columns, nodes); how far the node's mean score lies above its parent's, or
            for a root the mean itself. A node with no prediction has 0, which leaves its rows at
            their parent's mean.
        earlier: The depth of the last branch above that tests the same feature, or 0.
        n_features: How many different features the path to the node tests.
    """

    fraction: Floats
    values: Floats
    earlier: Ints
    n_features: Ints

    @classmethod
    def of(cls, forest: Forest, leaf_weights: Floats, leaf_scores: Floats) -> "WeightedNodes":
        """``leaf_scores`` has shape (leaves, columns), with NaN for no prediction."""
        size, n_columns = len(forest.depth), leaf_scores.shape[1]
        whole = np.zeros((2, size), np.int32)
        nodes = cls(np.zeros(size), np.zeros((n_columns, size)), whole[0], whole[1])
        parent, depth, feature = forest.parent, forest.depth, forest.branches.feature
        weigh = _weigh.sized(size * (_STEPS_FOR_A_NODE + n_columns))
        weigh(parent, leaf_weights, leaf_scores, nodes, np.zeros((2, size)))
        _find_earlier.sized(size * _STEPS_FOR_A_NODE)(parent, depth, feature, nodes)
        return nodes


@Kernel
def _weigh(
    parent: Ints, leaf_weights: Floats, leaf_scores: Floats, nodes: WeightedNodes, work: Floats
) -> None:
    """Fill in ``fraction`` and ``values``. Backwards, every node comes before its parent."""
    weights, n_predicting, means = work[0], work[1], nodes.values
    size, leaf = len(parent), len(leaf_weights)
    for node in range(size - 1, -1, -1):
        if node == size - 1 or parent[node + 1] != node:
            leaf -= 1
            if leaf_scores[leaf, 0] == leaf_scores[leaf, 0]:
                weights[node], n_predicting[node] = leaf_weights[leaf], 1
                for column in range(len(means)):
                    means[column, node] = leaf_scores[leaf, column]
        if parent[node] >= 0:
            weights[parent[node]] += weights[node]
            n_predicting[parent[node]] += min(n_predicting[node], 1)
    for node in range(size - 1, -1, -1):
        split = parent[node]
        if split >= 0 and n_predicting[node] > 0:
            has_weight = weights[split] > 0
            fraction = weights[node] / weights[split] if has_weight else 1 / n_predicting[split]
            nodes.fraction[node] = fraction
            for column in range(len(means)):
                means[column, split] += fraction * means[column, node]
    for node in range(size - 1, -1, -1):
        if parent[node] >= 0 and n_predicting[node] > 0:
            for column in range(len(means)):
                means[column, node] -= means[column, parent[node]]


@Kernel
def _find_earlier(parent: Ints, depth: Ints, feature: Ints, nodes: WeightedNodes) -> None:
    """Fill in ``earlier`` and ``n_features``."""
    for node in range(len(parent)):
        split = parent[node]
        if split >= 0:
            above = split
            if node == split + 1:
                while depth[above] > 0 and feature[above] != feature[node]:
                    above = parent[above]
            # Siblings test one feature, so the first answers for all.
            earlier = depth[above] if node == split + 1 else nodes.earlier[split + 1]
            nodes.earlier[node] = earlier
            nodes.n_features[node] = nodes.n_features[split] + (earlier == 0)
