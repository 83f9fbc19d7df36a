"""A tree -> the nested dict of textbook code. ``import_model`` goes the other way."""

from typing import Any

from treespec.errors import ModelError
from treespec.model import Condition, Membership, ScoreLeaf, Split
from treespec.spec import ModelLike, as_model
from treespec.text.wording import Wording

_ANY_NUMBER = ">= -inf"


def to_dict(model: ModelLike) -> Any:
    """A single tree as ``{feature: {value: subtree or label}}``; a lone leaf is just its label.

    A number's keys are conditions, such as ``"age <= 21"``. Where rules would speak of missing
    values, None is their key, or the condition ends in "or missing". Counts are left out, and
    values that share a branch share one subtree object.
    A branch with no prediction is left out too; a tree that never has one is None.

    Args:
        model: A model, or its spec's path.
    """
    model = as_model(model)
    if model.combine is not None:
        raise ModelError("a nested dict holds one tree, but this model is an ensemble.")
    wording = Wording(model)
    built: dict[int, Any] = {}
    for index, node in reversed(list(enumerate(model.tree.nodes))):
        if isinstance(node, Split):
            branches = zip(node.conditions, map(built.pop, node.children), strict=True)
            subtrees = {
                key: subtree
                for condition, subtree in branches
                if subtree is not None
                for key in _keys(condition, wording)
            }
            built[index] = {node.feature.name: subtrees} if subtrees else None
        elif not isinstance(node, ScoreLeaf):
            built[index] = node.predict
    return built[0]


def _keys(condition: Condition, wording: Wording) -> list[Any]:
    if not condition.takes_values:
        return [None]
    says_missing = wording.says_missing(condition)
    missing_key = [None] if says_missing else []
    if isinstance(condition, Membership):
        return [*condition.values, *missing_key]
    if condition.takes_all_values:
        return [_ANY_NUMBER, *missing_key]
    return [str(condition.with_missing(says_missing))]
