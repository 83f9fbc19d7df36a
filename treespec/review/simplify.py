"""The smaller tree that decides as a given one does."""

from treespec.errors import OptionError, brief
from treespec.model import Model, Tree
from treespec.model.criteria import is_for_probabilities
from treespec.review.folding import fold
from treespec.review.notes import with_lost_notes
from treespec.review.rounding import Rounding
from treespec.spec import ModelLike, as_model
from treespec.text.environment import fill


def simplify(
    model: ModelLike, *, round: bool = False, keep_probabilities: bool | None = None
) -> Model:
    """A model that gives every input the same decision, with no more leaves and often fewer.

    Unreachable branches go, chains of splits on one feature become one split, and branches that
    decide alike become one, with their counts added up.

    Args:
        model: A model, or its spec's path.
        round: Shorten thresholds such as 128.5000007018976 to 128.5. That alone can change a
            decision: for numbers between the two, but never for 128.5 or for a whole number.
        keep_probabilities: Join only branches that also give the same probabilities or scores, as
            is always so in an ensemble. It is the default for a tree that was grown for its
            probabilities, as ``fit``'s are.
    """
    model = as_model(model)
    if keep_probabilities is None:
        keep_probabilities = is_for_probabilities(model.training)
    trees = map(Rounding(model).apply, model.trees) if round else model.trees
    smaller = tuple(_smallest(model, tree, keep_probabilities) for tree in trees)
    parts = (model.features, model.classes, model.target, model.combine, model.training, model.note)
    simplified = with_lost_notes(model, Model(smaller, *parts, check=False))
    if model.training.get("policy"):
        _check_policy_is_kept(model, simplified, keep_probabilities)
    return simplified


def simplify_summary(
    old: Model, new: Model, is_rounded: bool, keep_probabilities: bool | None
) -> str:
    """What the command says it did."""
    keeps_by_default = keep_probabilities is None and is_for_probabilities(old.training)
    leaves = [sum(tree.n_leaves for tree in model.trees) for model in (old, new)]
    nodes = [sum(tree.n_nodes for tree in model.trees) for model in (old, new)]
    return fill(
        "review/simplify.txt.j2",
        leaves=leaves,
        splits=[n_nodes - n_leaves for n_nodes, n_leaves in zip(nodes, leaves, strict=True)],
        moves=Rounding(old).moves if is_rounded else None,
        may_pool=old.classes and not old.combine and not (keep_probabilities or keeps_by_default),
        keeps_by_default=keeps_by_default,
    ).rstrip("\n")


def _check_policy_is_kept(model: Model, simplified: Model, keep_probabilities: bool) -> None:
    """Pooled counts and moved thresholds can break a statement that the spec records."""
    from treespec.review.policies.proving import verdict
    from treespec.review.policies.reading import read_given_policy

    for statement in read_given_policy(None, model):
        if verdict(simplified, statement).holds is False and verdict(model, statement).holds:
            remedy = "Pass --keep-probabilities (in Python, keep_probabilities=True)"
            if keep_probabilities or model.classes is None:
                remedy = "Leave out --round (in Python, round=)"
            raise OptionError(
                f"the smaller tree would break the spec's policy: {brief(statement.text)}. "
                f"{remedy}, or delete the statement from the spec's training."
            )


def _smallest(model: Model, tree: Tree, keep_probabilities: bool) -> Tree:
    while (folded := fold(model, tree, keep_probabilities).tree()).n_nodes < tree.n_nodes:
        tree = folded
    return tree
