"""A TreeModel or a MiningModel -> trees, and how they combine."""

import math
from collections.abc import Callable
from functools import partial
from typing import NoReturn
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import number, typed
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.results import (
    Linear,
    final_transformation,
    output_value,
    outputs_of,
    processed,
    rescaling,
    target_of,
)
from treespec.importers.sources.pmml.schema import MODEL_REMEDY, described
from treespec.importers.sources.pmml.scopes import Scope
from treespec.importers.sources.pmml.trees import read_tree
from treespec.model import (
    ClassLeaf,
    Combine,
    Leaf,
    Model,
    NoPrediction,
    ScoreLeaf,
    Tree,
    Value,
    ValueLeaf,
)
from treespec.model.combine import Ties, n_tie_breakers
from treespec.model.features import plain_value

_SUMS = ("sum", "weightedSum", "average", "weightedAverage")
_DEFAULT_NOTE = "the Target's default"


def read_model(top: Scope) -> Model:
    fields = Fields(top)
    transformation = final_transformation(top)
    classes = None
    if not top.is_classifier:
        trees, combine = _regression(top, fields, transformation)
    elif top.method == "modelChain":
        trees, combine, classes = _boosted_classes(top, fields)
    else:
        trees, combine, classes = _forest(top, fields)
    return Model(trees, fields.features, classes, top.target, combine)


def _regression(
    top: Scope, fields: Fields, transformation: Linear
) -> tuple[list[Tree], Combine | None]:
    if top.method is None:
        factor, constant = transformation
        tree = _number_tree(top, fields, lambda x, rows: ValueLeaf(factor * x + constant, rows))
        return [tree], None
    terms, base = _terms(top, transformation)
    if top.method == "average" and not base and all(f == 1 / len(terms) for _, f in terms):
        return [_number_tree(tree, fields, ValueLeaf) for tree, _ in terms], Combine("mean")
    return _scoring_trees(terms, fields, None), Combine("sum", (base,))


def _terms(scope: Scope, outer: Linear) -> tuple[list[tuple[Scope, float]], float]:
    """``outer`` of a regression model, as trees with their factors, and a constant to add."""
    if scope.is_classifier or scope.model.tag == "RegressionModel":
        kind = scope.model.attrib["functionName"]
        raise unsupported(f"a {scope.model.tag} for {kind} among trees that add up", MODEL_REMEDY)
    if scope.method is None:
        return [(scope, outer.factor)], outer.constant
    if scope.method not in _SUMS:
        raise unsupported(f"numbers combined by {brief(scope.method)}", MODEL_REMEDY)
    target = target_of(scope)
    for key in ("min", "max", "castInteger"):
        if target is not None and key in target.attrib:
            raise unsupported(f"a MiningModel's Target with {key}", "Export the model without it.")
    _check_target_type(scope, is_whole=False)
    factor, base = outer.of(rescaling(target))
    is_weighted = scope.method.startswith("weighted")
    weights = [float(typed(text, "double")) if is_weighted else 1.0 for text in scope.weights]
    total = sum(weights) if scope.method in ("average", "weightedAverage") else 1.0
    terms = []
    for member, weight in zip(scope.members, weights, strict=True):
        found, constant = _terms(member, Linear(factor * weight / total))
        terms += found
        base += constant
    return terms, base


def _check_target_type(scope: Scope, is_whole: bool) -> None:
    data_type = _target_type(scope, "double")
    if data_type not in ("float", "double") and not (data_type == "integer" and is_whole):
        raise unsupported(
            f"predictions that do not fit the {data_type} target {brief(scope.target)}",
            "Make its dataType double.",
        )


def _target_type(scope: Scope, default: str) -> str:
    field = scope.inputs.get(scope.target or "")
    return default if field is None else field.data_type


def _scoring_trees(
    terms: list[tuple[Scope, float]], fields: Fields, output: Value | None
) -> list[Tree]:
    def leaf(factor: float, score: float, rows: int | None) -> Leaf:
        return ScoreLeaf((factor * score,), rows)

    return [_number_tree(tree, fields, partial(leaf, factor), output) for tree, factor in terms]


def _number_tree(
    scope: Scope,
    fields: Fields,
    make_leaf: Callable[[float, int | None], Leaf],
    output: Value | None = None,
) -> Tree:
    """A regression tree whose leaves ``make_leaf`` makes of each prediction and count of rows."""
    target = target_of(scope)

    def leaf(score: float, rows: int | None) -> Leaf:
        score = processed(score, target)
        _check_target_type(scope, score.is_integer())
        return make_leaf(score, rows)

    def default_leaf() -> Leaf:
        (entry, *others) = _target_values(scope)
        if others or "defaultValue" not in entry.attrib:
            raise SourceError("a regression's Target needs one defaultValue, or no TargetValue.")
        return leaf(number(entry, "defaultValue"), None)._replace(note=_DEFAULT_NOTE)

    null_leaf = default_leaf if _target_values(scope) else _null_refusal(scope)
    return read_tree(
        scope, fields, lambda node: leaf(number(node, "score"), _rows(node)), null_leaf, output
    )


def _target_values(scope: Scope) -> list[Element]:
    """The TargetValues that give a result where the model has none."""
    target = target_of(scope)
    entries = [] if target is None else list(target)
    key = "priorProbability" if scope.is_classifier else "defaultValue"
    return entries if all(key in entry.attrib for entry in entries) else []


def _null_refusal(tree: Scope) -> Callable[[], NoReturn] | None:
    """What to call if a tree has no result for some rows, and a model around it has one anyway."""
    causes = []
    for scope in tree.outwards():
        if scope is not tree and _target_values(scope):
            causes.append("the default in a MiningModel's Target")
        if scope.model.find("Segmentation[@missingPredictionTreatment='skipSegment']") is not None:
            causes.append("missingPredictionTreatment='skipSegment'")
        for member in scope.members[-1:] if scope.method == "modelChain" else []:
            if _target_values(member):
                causes.append("the default in a RegressionModel's Target")

    def refuse() -> NoReturn:
        raise unsupported(
            f"{causes[0]}, for the rows on which a tree has no result",
            "Export the model without it, or with trees that have a result for every row.",
        )

    return refuse if causes else None


def _rows(node: Element) -> int | None:
    count = number(node, "recordCount", math.nan)
    return int(count) if count.is_integer() else None


def _label(top: Scope, text: str) -> Value:
    return plain_value(typed(text, _target_type(top, "string")))


def _declared_classes(top: Scope) -> list[Value]:
    field = top.inputs.get(top.target or "")
    return [] if field is None else list(map(plain_value, field.valid))


def _forest(top: Scope, fields: Fields) -> tuple[list[Tree], Combine | None, list[Value]]:
    """A single tree for classes, or trees that vote or average their probabilities."""
    members = top.members or [top]
    are_trees = all(m.model.tag == "TreeModel" and m.is_classifier for m in members)
    if top.method not in (None, "majorityVote", "average") or not are_trees:
        raise unsupported(f"classes combined by {brief(top.method)} in this way", MODEL_REMEDY)
    texts = [entry.attrib["value"] for entry in top.model.iter("ScoreDistribution")]
    # Of equal averages, the class that the trees list first wins.
    leading = [_label(top, text) for text in dict.fromkeys(texts) if top.method == "average"]
    texts += [node.attrib["score"] for node in top.model.iter("Node") if "score" in node.attrib]
    texts += [entry.attrib["value"] for member in members for entry in _target_values(member)]
    labels = {text: _label(top, text) for text in dict.fromkeys(texts)}
    classes = list(dict.fromkeys([*leading, *_declared_classes(top), *labels.values()]))
    trees = [_class_tree(member, fields, labels, classes) for member in members]
    if top.method is None:
        return trees, None, classes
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
            return ClassLeaf(label, rows=_rows(node))
        if is_proba or counts_are_probabilities:
            rows = None if counts_are_probabilities else _rows(node)
            return ClassLeaf(label, proba=_normalized(numbers), rows=rows)
        if all(count.is_integer() for count in numbers):
            return ClassLeaf(label, tuple(map(int, numbers)))
        return ClassLeaf(label, tuple(numbers), rows=_rows(node))

    def prior_leaf() -> Leaf:
        entries = _target_values(scope)
        likeliest = max(entries, key=lambda entry: number(entry, "priorProbability"))
        proba = _normalized(in_class_order(entries, "priorProbability"))
        return ClassLeaf(labels[likeliest.attrib["value"]], proba=proba, note=_DEFAULT_NOTE)

    null_leaf = prior_leaf if _target_values(scope) else _null_refusal(scope)
    return read_tree(scope, fields, leaf, null_leaf)


def _counts_are_probabilities(tree: Element) -> bool:
    """From scikit-learn 1.4 on, sklearn2pmml counts one record in each Node, however many rows."""
    nodes = tree.iterfind(".//Node[ScoreDistribution]")
    counts = (number(node, "recordCount", 0.0) for node in nodes)
    return all(math.isclose(count, 1) for count in counts)


def _normalized(numbers: list[float]) -> tuple[float, ...]:
    total = sum(numbers)
    return tuple(numbers if math.isclose(total, 1, rel_tol=1e-12) else [n / total for n in numbers])


def _boosted_classes(top: Scope, fields: Fields) -> tuple[list[Tree], Combine, list[Value]]:
    """A chain of sums of trees, which a last RegressionModel turns into probabilities."""
    *sums, last = top.members
    link = last.model.get("normalizationMethod")
    found = last.model.findall("RegressionTable") if last.is_classifier else []
    tables = {_label(top, table.attrib["targetCategory"]): table for table in found}
    if len(tables) < 2 or not (link == "softmax" or (link == "logit" and len(tables) == 2)):
        raise unsupported("a modelChain that does not end in logit or softmax", MODEL_REMEDY)
    declared = _declared_classes(top) or list(tables)
    if len(found) != len(declared) or tables.keys() != set(declared):
        raise SourceError(
            "the modelChain needs one RegressionTable for each class. Export it again."
        )
    # Of equal scores, the class of the first table wins.
    classes = list(tables) if link == "softmax" else declared
    members = {name: member for member in sums for name in outputs_of(member)}
    unused = dict.fromkeys(sums)
    trees, bases = [], []
    # Under logit the first table gives its own class's odds; a spec holds the second class's.
    for label in classes if link == "softmax" else list(tables)[:1]:
        sign = -1 if link == "logit" and label == classes[0] else 1
        bases.append(sign * number(tables[label], "intercept"))
        for predictor in tables[label]:
            if (member := members.get(name := predictor.attrib["name"])) is None:
                raise unsupported(f"{described(predictor)}, which no tree feeds", MODEL_REMEDY)
            last.check_untreated(name)
            unused.pop(member, None)
            outputs = outputs_of(member)
            weight = Linear(sign * number(predictor, "coefficient"))
            terms, base = _terms(member, weight.of(output_value(outputs[name], outputs)))
            trees += _scoring_trees(terms, fields, label if link == "softmax" else None)
            bases[-1] += base
    if unused:
        raise unsupported("a Segment of a modelChain whose result is not used", "Remove it.")
    if link == "softmax":
        return trees, Combine("sum", tuple(bases), "softmax"), classes
    ties: Ties = "first" if next(iter(tables)) == classes[0] else "last"
    return trees, Combine("sum", tuple(bases), "sigmoid", ties=ties), classes
