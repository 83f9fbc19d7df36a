"""Reading a TreeModel or a MiningModel: its trees, and how they combine."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.chains import (
    Classifier,
    boosted_classes,
    calibrated_classes,
    chained_number,
)
from treespec.importers.sources.pmml.document import number
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.guards import absorb_guards
from treespec.importers.sources.pmml.own_chain import OwnChain, own_trees
from treespec.importers.sources.pmml.results import (
    Result,
    final_transformation,
    outputs_of,
    target_of,
)
from treespec.importers.sources.pmml.schema import MODEL_REMEDY
from treespec.importers.sources.pmml.scopes import Scope
from treespec.importers.sources.pmml.sums import (
    DEFAULT_NOTE,
    Term,
    declared_classes,
    label_of,
    null_refusal,
    number_tree,
    rows_of,
    scoring_trees,
    target_values,
    terms_of,
)
from treespec.importers.sources.pmml.trees import read_tree, selected
from treespec.model import ClassLeaf, Combine, Leaf, Model, NoPrediction, Tree, Value, ValueLeaf
from treespec.model.calibration import PiecewiseCalibration
from treespec.model.combine import n_tie_breakers


def read_model(top: Scope, own_chain: OwnChain | None = None) -> Model:
    fields = Fields(top)
    features = absorb_guards(top, fields)
    transformation = final_transformation(top)
    classes: Sequence[Value] | None = None
    combine: Combine | None
    if own_chain:
        trees, combine = own_trees(top, fields, own_chain, _forest)
        classes = own_chain.classes
    elif top.is_classifier:
        trees, combine, classes = _classifier(top, fields)
    else:
        trees, combine = _regression(top, fields, transformation)
    if features != fields.features:
        labels = {label: label for label in classes or ()}
        trees = [tree.renamed(features, labels) for tree in trees]
    return Model(trees, features, classes, top.target, combine)


def _classifier(scope: Scope, fields: Fields) -> Classifier:
    if scope.method != "modelChain":
        return _forest(scope, fields)
    if scope.members[-1].model.get("normalizationMethod", "none") == "none":
        return calibrated_classes(scope, fields, _classifier)
    return boosted_classes(scope, fields)


def _regression(top: Scope, fields: Fields, result: Result) -> tuple[list[Tree], Combine | None]:
    terms: list[Term] | None = None
    if top.method == "modelChain":
        terms, base, result = chained_number(top, result)
    if isinstance(result.link, PiecewiseCalibration) or result.probability_of is not None:
        raise unsupported("a prediction that is not a link of a sum of trees", MODEL_REMEDY)
    if terms is None:
        if result.link == "identity" and _is_one_tree(top):
            factor, constant = result.linear

            def tree_of(scope: Scope) -> Tree:
                return number_tree(scope, fields, lambda x, n: ValueLeaf(factor * x + constant, n))

            return [_one_tree(top, fields, tree_of)], None
        terms, base = terms_of(top, result.linear)
    is_plain = result.link == "identity" and not any(m.is_conditional for m in top.mining_models())
    is_mean = top.method == "average" and not base and all(f == 1 / len(terms) for _, f in terms)
    if is_plain and is_mean:
        return [number_tree(tree, fields, ValueLeaf) for tree, _ in terms], Combine("mean")
    return scoring_trees(terms, fields, None), Combine("sum", (base,) if base else (), result.link)


def _is_one_tree(scope: Scope) -> bool:
    """Whether this is a tree, or selects one of several trees of its own kind."""
    if scope.method != "selectFirst" or target_of(scope) is not None:
        return scope.model.tag == "TreeModel"
    return all(m.is_classifier == scope.is_classifier and _is_one_tree(m) for m in scope.members)


def _one_tree(scope: Scope, fields: Fields, tree_of: Callable[[Scope], Tree]) -> Tree:
    if scope.method is None:
        return tree_of(scope)
    trees = [_one_tree(member, fields, tree_of) for member in scope.members]
    choices = list(zip(scope.predicates, trees, strict=True))
    return selected(scope, fields, choices, null_refusal(scope, is_own_default_applied=False))


def _forest(top: Scope, fields: Fields) -> Classifier:
    """A single tree for classes, or trees that vote or average their probabilities."""
    is_single = _is_one_tree(top)
    members = list(top.trees()) if is_single else top.members
    are_trees = all(m.model.tag == "TreeModel" and m.is_classifier for m in members)
    is_forest = top.method in ("majorityVote", "average") and not top.is_conditional
    if not (is_single or is_forest) or not are_trees:
        raise unsupported(f"classes combined by {brief(top.method)} in this way", MODEL_REMEDY)
    texts = [entry.attrib["value"] for entry in top.model.iter("ScoreDistribution")]
    # Of equal averages, the class that the trees list first wins.
    leading = [label_of(top, text) for text in dict.fromkeys(texts) if top.method == "average"]
    texts += [node.attrib["score"] for node in top.model.iter("Node") if "score" in node.attrib]
    texts += [entry.attrib["value"] for member in members for entry in target_values(member)]
    labels = {text: label_of(top, text) for text in dict.fromkeys(texts)}
    classes = list(dict.fromkeys([*leading, *declared_classes(top), *labels.values()]))
    tree_of = partial(_class_tree, fields=fields, labels=labels, classes=classes)
    if is_single:
        return [_one_tree(top, fields, tree_of)], None, classes
    trees = list(map(tree_of, members))
    if top.method == "average":
        return trees, Combine("mean"), classes
    # Only a vote that can tie needs the rule, and with it format 2.
    can_tie = n_tie_breakers(len(trees), len(classes)) > 0
    return trees, Combine("vote", ties="earliest" if can_tie else "first"), classes


def _class_tree(
    scope: Scope, fields: Fields, labels: dict[str, Value], classes: list[Value]
) -> Tree:
    """``labels`` gives the class for each text."""
    is_averaged = scope.parent is not None and scope.parent.method == "average"
    needs_probabilities = is_averaged or any(
        field.get("feature") == "probability" for field in outputs_of(scope).values()
    )
    counts_are_probabilities = _counts_are_probabilities(scope.model)

    def in_class_order(entries: list[Element], key: str) -> list[float]:
        numbers = {labels[entry.attrib["value"]]: number(entry, key) for entry in entries}
        return [numbers.get(label, 0.0) for label in classes]

    def leaf(node: Element) -> Leaf:
        label, entries = labels[node.attrib["score"]], node.findall("ScoreDistribution")
        is_proba = bool(entries) and "probability" in entries[0].attrib
        numbers = in_class_order(entries, "probability" if is_proba else "recordCount")
        if not any(numbers) and needs_probabilities:
            return NoPrediction()
        if not entries or (is_proba and not any(numbers)):
            return ClassLeaf(label, rows=rows_of(node))
        if is_proba or counts_are_probabilities:
            rows = None if counts_are_probabilities else rows_of(node)
            return ClassLeaf(label, proba=_normalized(numbers), rows=rows)
        if all(count.is_integer() for count in numbers):
            return ClassLeaf(label, tuple(map(int, numbers)))
        return ClassLeaf(label, tuple(numbers), rows=rows_of(node))

    def prior_leaf() -> Leaf:
        entries = target_values(scope)
        likeliest = max(entries, key=lambda entry: number(entry, "priorProbability"))
        proba = _normalized(in_class_order(entries, "priorProbability"))
        return ClassLeaf(labels[likeliest.attrib["value"]], proba=proba, note=DEFAULT_NOTE)

    null_leaf = prior_leaf if target_values(scope) else null_refusal(scope)
    return read_tree(scope, fields, leaf, null_leaf)


def _counts_are_probabilities(tree: Element) -> bool:
    """From scikit-learn 1.4 on, sklearn2pmml counts one record in each Node, however many rows."""
    nodes = tree.iterfind(".//Node[ScoreDistribution]")
    counts = (number(node, "recordCount", 0.0) for node in nodes)
    return all(math.isclose(count, 1) for count in counts)


def _normalized(numbers: list[float]) -> tuple[float, ...]:
    total = sum(numbers)
    if min(numbers) < 0 or total == 0:
        raise SourceError(
            f"{brief(numbers)} are not counts or probabilities of classes. Export the model again."
        )
    return tuple(numbers if math.isclose(total, 1, rel_tol=1e-12) else [n / total for n in numbers])
