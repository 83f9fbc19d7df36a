"""The predicates of the trees' roots, which every row must pass, as guards on the features."""

from dataclasses import replace
from functools import reduce
from xml.etree.ElementTree import Element

from treespec.importers.sources.pmml.document import child
from treespec.importers.sources.pmml.fields import FAILED, TRUE, Fields
from treespec.importers.sources.pmml.scopes import TESTS, Scope, predicate_of
from treespec.model import Condition, Feature
from treespec.model.guards import admitted

_MOST_NESTING = 3


def absorb_guards(top: Scope, fields: Fields) -> dict[str, Feature]:
    """Remove the parts of those predicates that ``range``, ``listed_only`` or ``required`` can say,
    since each would cost the tree a level. Gives the features, with ``required`` where needed."""
    features = dict(fields.features)
    treatments = {part.get("missingPredictionTreatment") for part in top.model.iter("Segmentation")}
    if "skipSegment" in treatments or top.model.find(".//TargetValue") is not None:
        return features  # A row may have a result though a tree has none.
    for tree in top.trees():
        root = child(tree.model, "Node")
        whole = predicate_of(root)
        if whole.tag == "True" or any(scope.is_conditional for scope in tree.outwards()):
            continue
        kept = []
        for part in list(whole) if whole.get("booleanOperator") == "and" else [whole]:
            passing = _passing(part, tree, fields, _MOST_NESTING)
            if passing is None or not _absorb(passing, features):
                kept.append(part)
        if not kept:
            root[list(root).index(whole)] = Element("True")
        elif whole.get("booleanOperator") == "and":
            whole[:] = kept
    return features


def _absorb(passing: Condition, features: dict[str, Feature]) -> bool:
    feature = features[passing.feature.name]
    allowed = admitted(feature).intersect(passing)
    for keyed in (feature, replace(feature, required=True)):
        if admitted(keyed)[1:] == allowed[1:]:
            features[feature.name] = replace(keyed, listed_only=False) if keyed.required else keyed
            return True
    return False


def _passing(predicate: Element, tree: Scope, fields: Fields, depth: int) -> Condition | None:
    """The inputs for which the predicate is true, if they are one condition and none fails it."""
    operator = predicate.get("booleanOperator")
    pieces: list[Condition | None]
    if predicate.tag in TESTS:
        answers = fields.answers(tree, predicate)
        if any(answer == FAILED for _, answer in answers):
            return None
        pieces, operator = [condition for condition, answer in answers if answer == TRUE], "or"
    elif operator in ("and", "or") and depth:
        pieces = [_passing(part, tree, fields, depth - 1) for part in predicate]
    else:
        return None

    def combined(one: Condition | None, other: Condition | None) -> Condition | None:
        if one is None or other is None or one.feature.name != other.feature.name:
            return None
        return one.intersect(other) if operator == "and" else one.join(other)

    return reduce(combined, pieces) if pieces else None
