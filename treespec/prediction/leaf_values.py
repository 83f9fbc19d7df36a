"""What each node at which a row can stop adds to that row's outputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treespec.jit import inlined
from treespec.model import Model
from treespec.model.arrays import Floats, Forest, Ints, Leaves
from treespec.model.columns import COUNTS, LABEL_ALONE, NO_PREDICTION

NO_CLASS = -1


class NodeValues(NamedTuple):
    """A row starts at ``base``. If it stops at ``node`` of a ``Forest``, in tree t, it adds
    ``table[row_of_node[node], k]`` to output ``first_outputs[t] + k``, for each k below
    ``widths[t]``."""

    table: Floats
    row_of_node: Ints
    first_outputs: Ints
    widths: Ints
    base: Floats


class LeafValues(NamedTuple):
    """``NodeValues`` as the batch kernels read them. Each kernel numbers a tree's leaves in its own
    way, and the values of leaf k of tree t are ``values[:, first_leaves[t] + k]``."""

    values: Floats
    first_leaves: Ints
    first_outputs: Ints
    widths: Ints
    base: Floats

    @classmethod
    def at_leaves(cls, values: NodeValues, nodes: Ints, first_leaves: Ints) -> "LeafValues":
        """``nodes`` has the ``Forest``'s node for each of the kernel's leaves."""
        by_output = np.ascontiguousarray(values.table.T).take(values.row_of_node[nodes], axis=1)
        return cls(by_output, first_leaves, values.first_outputs, values.widths, values.base)


@inlined
def add_leaves(
    leaves: LeafValues, tree: int, reached: NDArray[Any], raw: Floats, start: int
) -> None:
    """Add to ``raw`` the values of the leaves that the rows from ``start`` on have ``reached``."""
    for output in range(leaves.widths[tree]):
        values = leaves.values[output][leaves.first_leaves[tree] :]
        totals = raw[leaves.first_outputs[tree] + output][start:]
        for row in range(len(reached)):
            totals[row] += values[reached[row]]


def scores(model: Model, forest: Forest) -> NodeValues:
    """The raw scores, as ``Outputs.scores`` gives them, with NaN for no prediction."""
    outputs, leaves = model.outputs, forest.leaves
    widths = np.array([outputs.width if tree.output is None else 1 for tree in model.trees])
    table = np.zeros((len(leaves.kind) + 1, widths.max()))
    table[:-1, : leaves.values.shape[1]] = leaves.values
    is_certain, has_counts = leaves.kind == LABEL_ALONE, leaves.kind == COUNTS
    if has_counts.any():
        totals = _totals(leaves.values)
        is_certain |= has_counts & (totals == 0)
        table[:-1] /= np.where(has_counts & (totals > 0), totals, 1)[:, None]
    if model.combine and model.combine.method == "vote":
        is_certain = leaves.kind != NO_PREDICTION
    certain = np.flatnonzero(is_certain)
    table[certain] = 0.0
    table[certain, _class_codes(model, leaves)[certain]] = 1.0
    table[np.append(leaves.kind == NO_PREDICTION, True)] = np.nan
    firsts = np.array([outputs.first_output(tree.output) for tree in model.trees])
    base = np.array((model.combine and model.combine.base) or np.zeros(outputs.width))
    return NodeValues(table, _leaf_of_node(forest), firsts, widths, base)


def labels(model: Model, forest: Forest) -> NodeValues:
    """A single tree's classes, which its leaves name whatever their probabilities say."""
    table = np.append(_class_codes(model, forest.leaves), NO_CLASS).astype(float)[:, None]
    return NodeValues(table, _leaf_of_node(forest), np.array([0]), np.array([1]), np.zeros(1))


def node_indexes(forest: Forest) -> NodeValues:
    """One output for each tree: the index, within that tree, of the node at which a row stops."""
    sizes: Sequence[int] = np.diff(forest.roots).tolist()
    own_index = np.arange(forest.roots[-1]) - np.repeat(forest.roots[:-1], sizes)
    table, trees = np.arange(float(max(sizes)))[:, None], np.arange(len(sizes))
    return NodeValues(table, own_index, trees, np.ones_like(trees), np.zeros(len(sizes)))


def _leaf_of_node(forest: Forest) -> Ints:
    """Each node's number among the leaves; for a split, one past the last."""
    is_leaf = forest.is_leaf
    return np.where(is_leaf, np.cumsum(is_leaf) - 1, len(forest.leaves.kind))


def _class_codes(model: Model, leaves: Leaves) -> Ints:
    codes = [model.outputs.class_codes[label] for label in leaves.labels]
    return np.array([*codes, NO_CLASS])[leaves.label]


def _totals(counts: Floats) -> Floats:
    """Each row's sum, to the last bit as in ``ClassLeaf.probabilities``, since that bit can settle
    a forest's tie. Python's ``sum`` may round three or more fractions otherwise than numpy does."""
    totals = np.array(sum(counts.T))
    if counts.shape[1] <= 2:
        return totals
    weighted = np.flatnonzero((counts != np.floor(counts)).any(axis=1))
    totals[weighted] = [*map(sum, counts[weighted].tolist())]
    return totals
