"""The modelChains that ``export`` writes for links, calibrations, thresholds and ties.

Their formulas are more than this reader follows. But their algorithmName lists the settings, and
the chain is read with them only if writing those settings again gives the very same formulas.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

from treespec.codegen.pmml.chain import BASE, FOREST, METHODS, Chain
from treespec.errors import TreespecError
from treespec.importers.errors import unsupported
from treespec.importers.sources.pmml.chains import Classifier
from treespec.importers.sources.pmml.document import parse, typed
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.schema import MODEL_REMEDY
from treespec.importers.sources.pmml.scopes import Scope
from treespec.importers.sources.pmml.sums import number_tree, scoring_trees
from treespec.model import ClassLeaf, Combine, ScoreLeaf, Tree, Value, ValueLeaf
from treespec.model.calibration import PiecewiseCalibration, SigmoidCalibration
from treespec.model.combine import n_tie_breakers
from treespec.model.features import plain_value
from treespec.model.outputs import Outputs

_NUMBERS = ("scale", "threshold", "slope", "intercept")


class OwnChain(NamedTuple):
    """``combine`` has no base yet: that stands among the trees. ``is_forest`` is as in Chain."""

    combine: Combine
    classes: tuple[Value, ...] | None
    is_forest: bool


def take_output_stage(root: Element, model: Element) -> OwnChain | None:
    """If the model is such a chain, remove all but its segments of trees, and say what that did."""
    segments = model.findall("Segmentation[@multipleModelMethod='modelChain']/Segment")
    members = [member for segment in segments for member in segment.findall("MiningModel")]
    target = model.find("MiningSchema/MiningField[@usageType='target']")
    if not members or target is None or "algorithmName" not in model.attrib:
        return None
    fields = {field.get("name", ""): field for field in root.iterfind("DataDictionary/DataField")}
    is_forest = segments[0].get("id") == FOREST
    try:
        name = target.attrib["name"]
        combine = _stated_combine(model.attrib["algorithmName"], members[-1])
        classes = _classes(fields[name]) if model.get("functionName") == "classification" else None
        has_class_trees = len(members) > 1 and not _gives_probabilities(combine, classes)
        chain = Chain(Outputs(classes, combine, has_class_trees), name, fields, is_forest)
        wanted = [chain.output(), *(output for _, output in chain.score_segments)]
        wanted += chain.last_segments()
    except (TreespecError, LookupError, TypeError, ValueError):
        return None  # Another program's algorithmName.
    outputs = [output for part in (model, *members) for output in part.findall("Output")]
    last = segments[len(members) :]
    written = parse(f"<PMML>{''.join(wanted)}</PMML>".encode())
    n_outputs = [len(part.findall("Output")) for part in (model, *members)]
    if (
        _contents([*outputs, *last]) != _contents(list(written))
        or n_outputs != [bool(classes), *[1] * len(chain.score_segments)]
        or (is_forest and not _gives_probabilities(combine, classes))
        or model.find(".//Targets") is not None
    ):
        return None
    for part in (model, *members):
        part[:] = [child for child in part if child.tag != "Output"]
    for segmentation in model.findall("Segmentation"):
        segmentation[:] = [child for child in segmentation if child not in last]
    return OwnChain(combine, classes, is_forest)


def own_trees(
    top: Scope, fields: Fields, chain: OwnChain, forest_of: Callable[[Scope, Fields], Classifier]
) -> tuple[list[Tree], Combine]:
    """The trees of what ``take_output_stage`` has left, and how they combine."""
    combine, classes, is_forest = chain.combine, chain.classes or (), chain.is_forest
    for scores in top.members:
        are_trees = all(tree.model.tag == "TreeModel" for tree in scores.members)
        are_alike = all(part.is_classifier == is_forest for part in (scores, *scores.members))
        is_conditional = top.is_conditional or scores.is_conditional
        if (
            scores.method != METHODS[combine.method]
            or is_conditional
            or not (are_trees and are_alike)
        ):
            raise _edited_chain()
    if not classes and Outputs(None, combine).leaf_type is ValueLeaf:
        trees = [number_tree(tree, fields, ValueLeaf) for tree in top.members[0].members]
    elif is_forest:
        top.members[0].target = top.target  # Its labels have that field's type.
        trees, _, found = forest_of(top.members[0], fields)
        if tuple(found) != classes:
            raise _edited_chain()
    else:
        named = []
        for slot, scores in enumerate(top.members):
            output = classes[slot] if len(top.members) == len(classes) else None
            names = [part.get("id", "") for part in scores.model.iterfind("Segmentation/Segment")]
            trees = scoring_trees([(tree, 1.0) for tree in scores.members], fields, output)
            named.append(list(zip(names, trees, strict=True)))
        trees, combine = _in_spec_order(
            named, combine, _gives_probabilities(combine, chain.classes)
        )
    # The chain averages its leaves, and knows only the first and last of tied classes.
    can_tie = combine.ties == "earliest" and n_tie_breakers(len(trees), len(classes)) > 0
    if can_tie or (combine.method == "vote" and not all(_is_certain(t, classes) for t in trees)):
        raise _edited_chain()
    return trees, combine


def _edited_chain() -> TreespecError:
    return unsupported("a modelChain with other trees than its algorithmName says", MODEL_REMEDY)


def _gives_probabilities(combine: Combine, classes: tuple[Value, ...] | None) -> bool:
    """Whether the model is a forest, whose leaves hold probabilities or votes."""
    is_plain = combine.method != "sum" and combine.link == "identity" and combine.scale == 1
    return bool(classes) and is_plain


def _is_certain(tree: Tree, classes: tuple[Value, ...]) -> bool:
    """Whether every leaf gives its own class the probability 1."""
    leaves = (leaf for _, leaf in tree.leaves() if isinstance(leaf, ClassLeaf))
    return all(
        leaf.probabilities(classes) == ClassLeaf(leaf.predict).probabilities(classes)
        for leaf in leaves
    )


def _in_spec_order(
    named: Sequence[Sequence[tuple[str, Tree]]], combine: Combine, gives_probabilities: bool
) -> tuple[list[Tree], Combine]:
    """Put the trees of all scores into one list, and their constants into the base.

    Args:
        named: For each raw score, its trees with the ids of their segments, which are their
            numbers in the spec. A tree that gives a score for each class stands once under each.
        gives_probabilities: Whether the scores are a forest's probabilities.
    """
    bases, numbered = {}, defaultdict(list)
    for slot, own in enumerate(named):
        name, tree = own[0]
        if name == BASE and isinstance(leaf := tree.nodes[0], ScoreLeaf):
            if combine.method == "sum":
                bases[slot], own = leaf.score[0], own[1:]
            elif len(own) == 1 and leaf.score == (0,):
                own = []
        number = 0
        for name, tree in own:
            # Whatever the ids say, each score's trees stay in their order.
            number = max(number + 1, int(name) if re.fullmatch("[0-9]{1,9}", name) else 0)
            numbered[number].append(tree)
    trees = []
    # Two classes under one of these links would share a score if no tree named its class.
    may_join = len(named) > 2 or combine.link == "softmax" or gives_probabilities
    for _, copies in sorted(numbered.items()):
        is_whole = may_join and len(copies) == len(named)
        joined = _joined(copies, gives_probabilities) if is_whole else None
        if joined is None and gives_probabilities:
            raise _edited_chain()
        trees += [joined] if joined else copies
    base = tuple(bases.get(slot, 0.0) for slot in range(len(named))) if bases else ()
    return trees, replace(combine, base=base)


def _joined(copies: list[Tree], gives_probabilities: bool) -> Tree | None:
    """One tree with all the copies' scores, if they differ in nothing else."""

    def outline(tree: Tree) -> list[Any]:
        return [node.rows if isinstance(node, ScoreLeaf) else node for node in tree.nodes]

    first, *others = map(outline, copies)
    if any(other != first for other in others):
        return None
    nodes = list(copies[0].nodes)
    for index, alike in enumerate(zip(*(tree.nodes for tree in copies), strict=True)):
        if scores := tuple(node.score[0] for node in alike if isinstance(node, ScoreLeaf)):
            rows = first[index]
            nodes[index] = (
                ClassLeaf(proba=scores, rows=rows)
                if gives_probabilities
                else ScoreLeaf(scores, rows)
            )
    return Tree(nodes)


def _stated_combine(algorithm: str, last_scores: Element) -> Combine:
    """The settings that an algorithmName lists, as in "method sum, link sigmoid"."""
    settings: dict[str, Any] = dict(setting.split(" ") for setting in algorithm.split(", "))
    settings |= {key: float(settings[key]) for key in _NUMBERS if key in settings}
    if "slope" in settings:
        slope, intercept = settings.pop("slope"), settings.pop("intercept")
        log_odds = settings.pop("log_odds") == "true"
        return Combine(**settings, calibration=SigmoidCalibration(slope, intercept, log_odds))
    if settings.pop("calibration", None) is None:
        return Combine(**settings)
    # Each search step ends in a point's score, and each line in its probability.
    formula = last_scores.findall("Output/OutputField")[-1]
    scores = sorted(_last_number(step) for step in formula.iterfind(".//*[@function='lessThan']"))
    lines = [*formula.iterfind(".//*[@function='+']"), formula]
    calibration = PiecewiseCalibration(tuple(scores), tuple(map(_last_number, lines)))
    return Combine(**settings, calibration=calibration)


def _last_number(formula: Element) -> float:
    return float(formula.findall(".//Constant")[-1].text or "")


def _classes(target: Element) -> tuple[Value, ...]:
    texts = (value.attrib["value"] for value in target.findall("Value"))
    return tuple(plain_value(typed(text, target.attrib["dataType"])) for text in texts)


def _contents(elements: list[Element]) -> list[tuple[Any, ...]]:
    """All that the elements say, however they are laid out."""
    parts = (part for element in elements for part in element.iter())
    return [(part.tag, part.attrib, (part.text or "").strip(), len(part)) for part in parts]
