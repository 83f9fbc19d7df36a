"""Giving a model the names that its source did not keep."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from treespec.errors import OptionError, brief
from treespec.model import Model, Value
from treespec.model.costs import stored_costs
from treespec.model.features import plain_values


def renamed(
    model: Model,
    feature_names: Iterable[str] | None,
    class_names: Iterable[Value] | None,
    target: str | None,
) -> Model:
    """The same model under other names, each list in the model's own order."""
    for option, given in (("feature_names", feature_names), ("class_names", class_names)):
        if isinstance(given, str):
            raise OptionError(f"{option} is the one text {brief(given)}. Give a list of names.")
        # A dict would give its keys, and a set any order: either could swap two classes.
        if isinstance(given, Mapping | set | frozenset) or not isinstance(given, Iterable | None):
            raise OptionError(
                f"{option} is {brief(given)}. Give a list of names, in the model's own order."
            )
    features, trees, classes = dict(model.features), model.trees, model.classes
    if feature_names is not None:
        names = _paired("feature", list(features), [str(name) for name in feature_names])
        features = {old: replace(features[old], name=new) for old, new in names.items()}
    labels = {label: label for label in classes or ()}
    if class_names is not None:
        labels = _paired("class", classes or (), plain_values(class_names, "the class names"))
        classes = tuple(labels.values())
    if feature_names is not None or class_names is not None:
        trees = tuple(tree.renamed(features, labels) for tree in trees)
    elif target is None:
        return model
    target = model.target if target is None else target
    if model.training.get("policy"):
        renames = ((old, feature.name) for old, feature in features.items())
        changed = {name for pair in renames if pair[0] != pair[1] for name in pair}
        _check_policy_is_unaffected(model, changed, classes != model.classes, target)
    training = dict(model.training)
    if isinstance(weights := training.get("class_weight"), Mapping):
        training["class_weight"] = {labels[label]: weight for label, weight in weights.items()}
    if costs := stored_costs(model):
        pairs = zip(labels.values(), costs, strict=True)
        training["cost"] = {label: cost for label, cost in pairs if cost != 1}
    return Model(
        trees, features.values(), classes, target, model.combine, training, model.note, check=False
    )


def _check_policy_is_unaffected(
    model: Model, changed: set[str], has_new_classes: bool, target: str | None
) -> None:
    """A stored policy is text, which would mean something else under other names.

    Args:
        changed: The old and the new name of each feature that is renamed.
    """
    from treespec.review.policies.claims import Ignores, Monotone
    from treespec.review.policies.reading import read_given_policy

    for statement in read_given_policy(None, model):
        claims = statement.claim, *statement.more_claims
        named = {claim.feature.name for claim in claims if isinstance(claim, Ignores | Monotone)}
        named |= {condition.feature.name for region in statement.regions for condition in region}
        names_target = bool(model.target and model.target in statement.text)
        names_outcome = has_new_classes or (names_target and target != model.target)
        if named & changed or (names_outcome and not isinstance(statement.claim, Ignores)):
            raise OptionError(
                f"the model's policy says {brief(statement.text)}, which the new names would "
                "change. Import it under its own names, and then rename in the spec, the policy "
                "included."
            )


def _paired(what: str, old: Sequence[Any], new: Sequence[Any]) -> dict[Any, Any]:
    if len(old) != len(new):
        shown = ", ".join(map(str, old[:8])) + (", ..." if len(old) > 8 else "")
        raise OptionError(
            f"{len(new)} {what} names were given, but the model has {len(old)} ({shown or 'none'})."
            " Give one name for each, in that order."
        )
    return dict(zip(old, new, strict=True))
