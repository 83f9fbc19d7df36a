"""Models that predict numbers, as trees that add up; and what Targets make of any leaf."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple, NoReturn, TypeAlias
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import number, typed
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.results import Linear, processed, rescaling, target_of
from treespec.importers.sources.pmml.schema import MODEL_REMEDY
from treespec.importers.sources.pmml.scopes import Scope
from treespec.importers.sources.pmml.trees import read_tree, selected
from treespec.model import Leaf, ScoreLeaf, Tree, Value
from treespec.model.features import plain_value

_SUMS = ("sum", "weightedSum", "average", "weightedAverage", "selectFirst")
DEFAULT_NOTE = "the Target's default"


class _Constant(NamedTuple):
    score: float


# One tree of a sum, for the rows that reach a model: that TreeModel times a factor, a constant, or
# a list with a constant for each Segment, of which the first that takes the row counts.
Term: TypeAlias = tuple[Scope, float | _Constant | list[float]]


def terms_of(scope: Scope, outer: Linear) -> tuple[list[Term], float]:
    """``outer`` of a regression model, as terms and a constant to add."""
    if scope.is_classifier or scope.model.tag == "RegressionModel":
        kind = scope.model.attrib["functionName"]
        raise unsupported(f"a {scope.model.tag} for {kind} among trees that add up", MODEL_REMEDY)
    if scope.method is None:
        return [(scope, outer.factor)], outer.constant
    is_average = scope.method in ("average", "weightedAverage")
    if scope.method not in _SUMS or (is_average and scope.is_conditional):
        which = " over Segments with predicates" if is_average else ""
        raise unsupported(f"numbers combined by {brief(scope.method)}{which}", MODEL_REMEDY)
    factor, base = outer.of(own_rescaling(scope))
    is_weighted = scope.method.startswith("weighted")
    weights = [float(typed(text, "double")) if is_weighted else 1.0 for text in scope.weights]
    total = sum(weights) if is_average else 1.0
    terms: list[Term] = []
    constants = []
    for member, weight in zip(scope.members, weights, strict=True):
        found, constant = terms_of(member, Linear(factor * weight / total))
        terms += found
        constants.append(constant)
    if not scope.is_conditional:
        return terms, sum(constants, base)
    # A Segment's constant counts only for its own rows, and a row in no Segment has no result.
    if scope.method == "selectFirst":
        return [(scope, constants), *terms], base
    alone = [(m, _Constant(c)) for m, c in zip(scope.members, constants, strict=True) if c]
    return [(scope, [0.0] * len(constants)), *alone, *terms], base


def own_rescaling(scope: Scope) -> Linear:
    target = target_of(scope)
    for key in ("min", "max", "castInteger"):
        if target is not None and key in target.attrib:
            raise unsupported(
                f"a {scope.model.tag}'s Target with {key}", "Export the model without it."
            )
    _check_target_type(scope, is_whole=False)
    return rescaling(target)


def _check_target_type(scope: Scope, is_whole: bool) -> None:
    data_type = target_type(scope, "double")
    if data_type not in ("float", "double") and not (data_type == "integer" and is_whole):
        raise unsupported(
            f"predictions that do not fit the {data_type} target {brief(scope.target)}",
            "Make its dataType double.",
        )


def target_type(scope: Scope, default: str) -> str:
    field = scope.inputs.get(scope.target or "")
    return default if field is None else field.data_type


def scoring_trees(terms: list[Term], fields: Fields, output: Value | None) -> list[Tree]:
    def leaf(factor: float, score: float, rows: int | None) -> Leaf:
        return ScoreLeaf((factor * score,), rows)

    def constant(score: float) -> Tree:
        return Tree([ScoreLeaf((score,))], output)

    trees = []
    for scope, factor in terms:
        if isinstance(factor, _Constant):
            tree = constant(factor.score)
        elif isinstance(factor, list):
            choices = list(zip(scope.predicates, map(constant, factor), strict=True))
            refusal = null_refusal(scope, is_own_default_applied=False)
            tree = selected(scope, fields, choices, refusal)
        else:
            tree = number_tree(scope, fields, partial(leaf, factor), output)
        trees.append(_within_segments(scope, tree, fields, constant(0.0)))
    return trees


def _within_segments(scope: Scope, tree: Tree, fields: Fields, zero: Tree) -> Tree:
    """The tree for the rows that the Segments around ``scope`` take, and ``zero`` for others."""
    for inner, outer in pairwise(scope.outwards()):
        if outer.is_conditional:
            position = outer.members.index(inner)
            earlier = outer.predicates[:position] if outer.method == "selectFirst" else []
            choices = [*((other, zero) for other in earlier), (outer.predicates[position], tree)]
            tree = selected(outer, fields, [*choices, (Element("True"), zero)], None)
    return tree


def number_tree(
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
        (entry, *others) = target_values(scope)
        if others or "defaultValue" not in entry.attrib:
            raise SourceError("a regression's Target needs one defaultValue, or no TargetValue.")
        return leaf(number(entry, "defaultValue"), None)._replace(note=DEFAULT_NOTE)

    null_leaf = default_leaf if target_values(scope) else null_refusal(scope)
    return read_tree(
        scope, fields, lambda node: leaf(number(node, "score"), rows_of(node)), null_leaf, output
    )


def target_values(scope: Scope) -> list[Element]:
    """The TargetValues that give a result where the model has none."""
    target = target_of(scope)
    entries = [] if target is None else list(target)
    key = "priorProbability" if scope.is_classifier else "defaultValue"
    return entries if all(key in entry.attrib for entry in entries) else []


def null_refusal(tree: Scope, is_own_default_applied: bool = True) -> Callable[[], NoReturn] | None:
    """What to call if a tree has no result for some rows, and a model around it has one anyway."""
    causes = []
    for scope in tree.outwards():
        if not (scope is tree and is_own_default_applied) and target_values(scope):
            causes.append("the default in a MiningModel's Target")
        if scope.model.find("Segmentation[@missingPredictionTreatment='skipSegment']") is not None:
            causes.append("missingPredictionTreatment='skipSegment'")
        for member in scope.members[-1:] if scope.method == "modelChain" else []:
            if target_values(member):
                causes.append("the default in a RegressionModel's Target")

    def refuse() -> NoReturn:
        raise unsupported(
            f"{causes[0]}, for the rows on which a tree has no result",
            "Export the model without it, or with trees that have a result for every row.",
        )

    return refuse if causes else None


def rows_of(node: Element) -> int | None:
    count = number(node, "recordCount", math.nan)
    return int(count) if count.is_integer() else None


def label_of(top: Scope, text: str) -> Value:
    return plain_value(typed(text, target_type(top, "string")))


def declared_classes(top: Scope) -> list[Value]:
    field = top.inputs.get(top.target or "")
    return [] if field is None else list(map(plain_value, field.valid))
