"""What a tree's leaves do to their rows, worked out once for leaves that are alike."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec.model import Leaf, Model, ScoreLeaf, Tree
from treespec.model.bulk import suits_arrays
from treespec.model.outcomes import Effect
from treespec.model.traversal import Destination

NO_EFFECT: Effect = (None, ())


def effect_of(model: Model, leaf: Leaf) -> Effect:
    """All that a leaf does to a row: its decision, and the scores that it gives."""
    decision = None if model.combine or isinstance(leaf, ScoreLeaf) else leaf.predict
    return decision, model.outputs.scores(leaf)


class DistinctLeaves(NamedTuple):
    """Leaf number i of a tree is ``leaves[choices[i]]``, apart from its note."""

    leaves: list[Leaf]
    choices: Sequence[int]


def distinct_leaves(tree: Tree) -> DistinctLeaves:
    if not suits_arrays(tree.n_nodes):
        return DistinctLeaves([leaf for _, leaf in tree.leaves()], range(tree.n_leaves))
    from treespec.model.arrays import Forest

    leaves, choices = Forest.of([tree], list(tree.features.values())).leaves.distinct()
    return DistinctLeaves(leaves, choices.tolist())


def all_effects(model: Model, tree: Tree) -> dict[Destination, Effect]:
    """The effect of each leaf, and of None, which stands for a missing branch."""
    leaves, choices = distinct_leaves(tree)
    found = [effect_of(model, leaf) for leaf in leaves]
    by_leaf = zip(tree.leaf_indexes(), map(found.__getitem__, choices), strict=True)
    return {None: NO_EFFECT, **dict(by_leaf)}


class LazyEffects(dict[Destination, Effect]):
    """As ``all_effects``, for a walk that meets few leaves: each is read on first use."""

    def __init__(self, model: Model, tree: Tree) -> None:
        super().__init__({None: NO_EFFECT})
        self._model, self._tree = model, tree

    def __missing__(self, leaf: int) -> Effect:
        effect = self[leaf] = effect_of(self._model, self._tree.leaf(leaf))
        return effect
