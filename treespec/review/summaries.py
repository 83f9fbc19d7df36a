"""What a command that rewrites a model says about it."""

from treespec.model import Model
from treespec.model.criteria import is_for_probabilities
from treespec.review.rounding import Rounding
from treespec.text.environment import fill


def simplify_summary(
    old: Model, new: Model, is_rounded: bool, keep_probabilities: bool | None
) -> str:
    keeps_unasked = keep_probabilities is None and is_for_probabilities(old.training)
    leaves = [sum(tree.n_leaves for tree in model.trees) for model in (old, new)]
    nodes = [sum(tree.n_nodes for tree in model.trees) for model in (old, new)]
    return fill(
        "review/simplify.txt.j2",
        leaves=leaves,
        splits=[n_nodes - n_leaves for n_nodes, n_leaves in zip(nodes, leaves, strict=True)],
        moves=Rounding(old).moves if is_rounded else None,
        may_pool=old.classes and not old.combine and not (keep_probabilities or keeps_unasked),
        keeps_unasked=keeps_unasked,
    ).rstrip("\n")
