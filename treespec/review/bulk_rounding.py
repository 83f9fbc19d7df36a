"""Reading and moving a large tree's cuts on arrays."""

from collections.abc import Mapping

import numpy as np

from treespec.model import Model, Region, Tree
from treespec.model.arrays import Forest
from treespec.model.bulk_traversal import reachable_nodes
from treespec.model.float_arrays import above, below
from treespec.model.traversal import has_chain


def distinct_cuts(model: Model) -> dict[str, list[float]]:
    """``traversal.cuts_of`` for all of a model's trees."""
    branches = Forest.of(model.trees, list(model.features.values())).branches
    branches = branches.take(branches.is_bounded & np.isfinite(branches.last))
    cuts = {}
    for position in dict.fromkeys(branches.feature.tolist()):
        own = branches.last[branches.feature == position]
        cuts[branches.features[position].name] = np.unique(own).tolist()
    return cuts


def with_moved_cuts(tree: Tree, moved: Mapping[str, Mapping[float, float]]) -> Tree | None:
    """The tree with each feature's cuts replaced as ``moved`` says. None unless the result has
    plain splits only and needs no reshaping."""
    if has_chain(tree):
        return None
    forest = Forest.of([tree], list(tree.features.values()))
    branches, is_bounded = forest.branches, forest.branches.is_bounded
    for position, feature in enumerate(branches.features):
        own, is_own = moved.get(feature.name, {}), is_bounded & (branches.feature == position)
        upper = np.flatnonzero(is_own & (branches.last < np.inf))
        branches.last[upper] = [own.get(cut, cut) for cut in branches.last[upper].tolist()]
        lower = np.flatnonzero(is_own & (branches.first > -np.inf))
        cuts = below(branches.first[lower]).tolist()
        branches.first[lower] = above(np.array([own.get(cut, cut) for cut in cuts]))
    (result,) = forest.trees([tree.output])
    if len(reachable_nodes(result, Region()) or ()) < tree.n_nodes:
        return None
    if tree.has_notes or tree.has_overrides:  # Arrays carry neither.
        return result.with_leaves(leaf for _, leaf in tree.leaves())
    return result
