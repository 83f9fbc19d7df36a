"""A feature's ``required``, ``listed_only`` and ``range``, lowered to ordinary splits.

Scoring, exports, diffs and proofs all work on the lowered tree, so none knows of these keys.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from treespec.model.conditions import Condition, Interval, Membership
from treespec.model.features import Feature
from treespec.model.floats import INF
from treespec.model.leaves import Leaf, NoPrediction
from treespec.model.splits import Split, with_else
from treespec.model.tree import Tree

# The id of a node that only guards, and so is not in the spec's own tree.
GUARD = -1


class _Guard(NamedTuple):
    position: int


def admitted(feature: Feature) -> Condition:
    """The inputs that the feature's own keys allow a prediction."""
    if feature.is_category:
        takes_unlisted = not (feature.required or feature.listed_only)
        return Membership(feature, feature.all_values_mask, takes_unlisted, not feature.required)
    first, last = feature.range_span or (-INF, INF)
    return Interval(feature, first, last, not feature.required)


def is_guarded(feature: Feature) -> bool:
    """Whether the feature's keys deny some row a prediction."""
    if not (feature.required or feature.listed_only or feature.range):
        return False
    return not all(refused.is_empty for refused in admitted(feature).complement())


def guarded_tree(tree: Tree, features: Sequence[Feature]) -> Tree:
    """``tree`` below one split for each of ``features``, which turns away what it does not admit.

    The result's ``ids`` give each node's index in ``tree``, or GUARD.
    """
    ids: list[int] = []
    Handle = int | _Guard | None

    def expand(handle: Handle) -> Leaf | list[tuple[Condition, Handle]]:
        ids.append(handle if isinstance(handle, int) else GUARD)
        if handle is None:
            return NoPrediction()
        if isinstance(handle, _Guard):
            is_last = handle.position == len(features) - 1
            onward: Handle = 0 if is_last else _Guard(handle.position + 1)
            return with_else([(admitted(features[handle.position]), onward)], None)
        node = tree.nodes[handle]
        return list(zip(*node, strict=True)) if isinstance(node, Split) else node

    root: Handle = _Guard(0)
    built = Tree.build(root, expand, tree.output, max_depth=math.inf)
    return built.with_ids(ids)
