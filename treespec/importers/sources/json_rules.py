"""The JSON that ``rules`` writes, of a tree or an ensemble, in full or compact."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from treespec.errors import brief
from treespec.importers.context import Context
from treespec.importers.errors import SourceError
from treespec.importers.source import File, Imported
from treespec.model import (
    ClassLeaf,
    Combine,
    Condition,
    Feature,
    Leaf,
    Model,
    NoPrediction,
    ScoreLeaf,
    Tree,
    ValueLeaf,
)
from treespec.model.calibration import PiecewiseCalibration, SigmoidCalibration
from treespec.model.outputs import Outputs
from treespec.model.parsing import parse_condition


def recognises(source: object) -> bool:
    document = source.json if isinstance(source, File) else source
    if not isinstance(document, Mapping) or not {"features", "classes"} <= document.keys():
        return False
    return "rules" in document or "combine" in document


def read(source: Any, context: Context) -> Imported:
    document = source.json if isinstance(source, File) else source
    features = {name: Feature(name, **keys) for name, keys in document["features"].items()}
    classes = None if document["classes"] is None else tuple(document["classes"])
    combine = _combine(document["combine"]) if "combine" in document else None
    listings = document["trees"] if combine else [document]
    if document.get("complete") is False or any(own.get("complete") is False for own in listings):
        raise SourceError(
            "a filter left out some of these rules. Write them again without --class, --min-rows "
            "and --tree."
        )
    outputs = Outputs(classes, combine, any(own.get("output") is not None for own in listings))
    trees = [_tree(listing, features, outputs.leaf_type) for listing in listings]
    return Imported(Model(trees, features, classes, document.get("target"), combine))


def _combine(keys: Mapping[str, Any]) -> Combine:
    calibration: Any = keys.get("calibration")
    if calibration is not None and "slope" in calibration:
        calibration = SigmoidCalibration(**calibration)
    elif calibration is not None:
        calibration = PiecewiseCalibration(**{key: tuple(own) for key, own in calibration.items()})
    return Combine(**{**keys, "calibration": calibration})


def _tree(listing: Mapping[str, Any], features: Mapping[str, Feature], leaf_type: type) -> Tree:
    from treespec.importers.first_match.compiling import Compiler
    from treespec.importers.first_match.rule_space import ListedRule, RuleSpace, first_of

    stated = listing["rules"]
    rules = [
        ListedRule(_tests(rule["if"], features), _leaf(rule["then"], rule, leaf_type))
        for rule in stated
    ]
    otherwise = _leaf(listing["otherwise"], listing.get("otherwise_figures", {}), leaf_type)
    space = RuleSpace(list(features.values()), rules, otherwise)
    # These lists promise that order does not matter, which an edit may have broken.
    # A set of rules is a bit mask of their numbers.
    by_outcome: dict[str, int] = defaultdict(int)
    for number, rule in enumerate(stated):
        outcome, earlier = repr(rule["then"]), (1 << number) - 1
        by_outcome[outcome] |= 1 << number
        overlapping = space.part(space.box_of(number)).live
        if rivals := overlapping & earlier & ~by_outcome[outcome]:
            one, other = (
                brief(stated[at].get("rule", at + 1)) for at in (first_of(rivals), number)
            )
            raise SourceError(f"rules {one} and {other} overlap and disagree. Correct one of them.")
    return Compiler(space).tree(lambda leaf, _: leaf, listing.get("output"))


def _tests(texts: Sequence[str], features: Mapping[str, Feature]) -> dict[str, list[Condition]]:
    tests: dict[str, list[Condition]] = {}
    for condition in (parse_condition(text, features) for text in texts):
        (earlier,) = tests.get(condition.feature.name, [condition])
        tests[condition.feature.name] = [earlier.intersect(condition)]
    return tests


def _leaf(outcome: Any, figures: Mapping[str, Any], leaf_type: type) -> Leaf:
    note = "; ".join(figures.get("notes", ())) or None
    if outcome is None:
        return NoPrediction(note=note)
    if leaf_type is ScoreLeaf:
        scores = outcome if isinstance(outcome, list) else [outcome]
        return ScoreLeaf(tuple(map(float, scores)), note=note)
    if leaf_type is ValueLeaf:
        return ValueLeaf(float(outcome), note=note)
    if isinstance(outcome, list):
        return ClassLeaf(proba=tuple(outcome), note=note)
    return ClassLeaf(outcome, note=note)
