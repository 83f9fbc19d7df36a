"""Trees as the attributes of ONNX's TreeEnsemble, whose every node has two branches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treespec.codegen.onnx_model.graph import Graph
from treespec.model import Membership
from treespec.model.arrays import Branches, Floats, Forest, Ints
from treespec.model.float_arrays import above

# A category's values are coded from here up. Then comes one code for all unlisted values.
FIRST_CODE = 1

_BRANCH_LEQ, _BRANCH_MEMBER = 0, 6
_SUM, _MAX = 1, 3


class TreeEnsemble:
    """A forest whose splits have become chains of tests, one for each branch but the last.

    The leaves are the forest's, in order, and then one for no prediction. The input is a matrix
    with a column for each of the forest's features, where missing is NaN.

    Args:
        may_mirror: Whether the matrix may be followed by its negation. A comparison that missing
            values should pass can then be turned into one that they fail, and onnxruntime is
            about a tenth quicker where they fail all.

    Attributes:
        is_mirrored: Whether the input must be followed so.
        can_abstain: Whether some split has no branch for some rows.
    """

    def __init__(self, forest: Forest, may_mirror: bool = False) -> None:
        size, is_leaf = len(forest.parent), forest.is_leaf
        branches = forest.branches
        if branches.masks and any(feature.is_category for feature in branches.features):
            branches = forest.destinations().take(slice(size))
        child = np.flatnonzero(forest.parent >= 0)
        split = forest.parent[child]
        # The last branch is tested too if some rows take none, or if it is the only one.
        has_every_row = np.bincount(split, branches.takes_missing[child], size) > 0
        is_last = forest.stop[child] == forest.stop[split]
        is_tested = ~(is_last & has_every_row[split]) | (child == split + 1)
        child, split, is_last = child[is_tested], split[is_tested], is_last[is_tested]

        # A test's number, or the complement of a leaf's. The last entry is for no prediction.
        n_leaves = self._n_leaves = len(forest.leaves.kind)
        test_of = np.full(size + 1, -1)
        test_of[child] = np.arange(len(child))
        start = np.append(
            np.where(is_leaf, -np.cumsum(is_leaf, dtype=np.int64), test_of[1:]), ~n_leaves
        )
        sibling = np.where(is_last, size, forest.stop[child])
        passed = start[child]
        failed = np.where(test_of[sibling] >= 0, test_of[sibling], start[sibling])
        self.can_abstain = bool((is_last & ~has_every_row[split]).any())

        tested = branches.take(child)
        cuts, modes = tested.last.copy(), np.full(len(child), _BRANCH_LEQ, np.uint8)
        missing_passes = tested.takes_missing.copy()
        self._members: Floats | None = None
        if len(categories := np.flatnonzero(tested.is_category)):
            cuts[categories], is_negated, self._members = _category_tests(tested.take(categories))
            modes[categories[np.isnan(cuts[categories])]] = _BRANCH_MEMBER
            negated = categories[is_negated]
            passed[negated], failed[negated] = failed[negated], passed[negated]
            missing_passes[negated] ^= True

        columns = tested.feature
        self.is_mirrored = may_mirror and self._members is None and bool(missing_passes.any())
        if self.is_mirrored:
            turned = np.flatnonzero(missing_passes)
            columns[turned] += len(branches.features)
            cuts[turned] = np.where(cuts[turned] < np.inf, -above(cuts[turned]), np.nan)
            passed[turned], failed[turned] = failed[turned], passed[turned]
            missing_passes[turned] = False

        # An idle test, which every row fails, goes above a tree that is a single leaf. One also
        # goes between two successive set tests of one feature. Otherwise onnxruntime may merge
        # them, even where their leaves feed different classes or missing values take another side.
        roots, following = start[forest.roots[:-1]], np.maximum(failed, 0)
        is_lone, has_set = roots < 0, modes == _BRANCH_MEMBER
        is_parted = has_set & (failed >= 0) & has_set[following]
        is_parted &= columns == columns[following]
        after_idle = np.append(roots[is_lone], failed[is_parted])
        idle = np.arange(len(after_idle)) + len(child)
        roots[is_lone], failed[is_parted] = np.split(idle, [is_lone.sum()])
        passed = np.append(passed, np.full(len(idle), ~n_leaves))
        failed = np.append(failed, after_idle)

        def padded(values: NDArray[Any], filler: float = 0) -> NDArray[Any]:
            return np.append(values, np.full(len(idle), filler, values.dtype))

        self._attributes = {
            "tree_roots": roots,
            "nodes_featureids": padded(columns),
            "nodes_modes": padded(modes),
            "nodes_splits": padded(np.where(has_set, 0.0, cuts), np.nan),
            "nodes_truenodeids": np.where(passed < 0, ~passed, passed),
            "nodes_trueleafs": passed < 0,
            "nodes_falsenodeids": np.where(failed < 0, ~failed, failed),
            "nodes_falseleafs": failed < 0,
        }
        if missing_passes.any():
            self._attributes["nodes_missing_value_tracks_true"] = padded(missing_passes)
        if self._members is not None:
            self._attributes["membership_values"] = self._members

    def leaf_numbers(self, graph: Graph, rows: str) -> str:
        """Each row's leaf in a forest of one tree, as doubles of shape (rows, 1)."""
        numbers = np.arange(self._n_leaves + 1)
        return self.add_up(graph, rows, numbers.astype(float), np.zeros_like(numbers), width=1)

    def add_up(
        self,
        graph: Graph,
        rows: str,
        weights: Floats,
        targets: Ints,
        width: int,
        takes_highest: bool = False,
    ) -> str:
        """Each row's sums, shape (rows, width). Leaf i adds ``weights[i]`` to ``targets[i]``."""
        return graph.op(
            "TreeEnsemble",
            rows,
            n_targets=width,
            aggregate_function=_MAX if takes_highest else _SUM,
            leaf_weights=weights,
            leaf_targetids=targets,
            **self._attributes,
        )


def _category_tests(branches: Branches) -> tuple[Floats, NDArray[np.bool_], Floats | None]:
    """Each branch as a comparison of codes, which is quicker, or else as a set of them.

    Returns:
        Each test's cut, or NaN if it has a set; whether the test is for the codes that the branch
        leaves; and the sets end to end, each closed by NaN.
    """
    conditions, choices = branches.distinct()
    cuts, are_negated, sets = [], [], []
    for condition in conditions:
        assert isinstance(condition, Membership)
        n_codes = len(condition.feature.values) + 1
        taken = condition.mask | condition.unlisted << n_codes - 1
        left = taken ^ (1 << n_codes) - 1
        is_negated = not _is_prefix(taken) and (
            _is_prefix(left) or left.bit_count() < taken.bit_count()
        )
        mask = left if is_negated else taken
        are_negated.append(is_negated)
        cuts.append(FIRST_CODE + mask.bit_length() - 0.5 if _is_prefix(mask) else np.nan)
        codes = [FIRST_CODE + code for code in condition._replace(mask=mask).codes]
        sets.append([] if _is_prefix(mask) else [*codes, np.nan])
    members = np.array([code for choice in choices.tolist() for code in sets[choice]])
    return (
        np.array(cuts)[choices],
        np.array(are_negated)[choices],
        members if len(members) else None,
    )


def _is_prefix(mask: int) -> bool:
    return mask & (mask + 1) == 0
