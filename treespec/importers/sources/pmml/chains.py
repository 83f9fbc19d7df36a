"""A modelChain: sums of trees, which a last RegressionModel puts through a link."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element

from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import attribute, number
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.results import Linear, Result, output_value, outputs_of
from treespec.importers.sources.pmml.schema import MODEL_REMEDY, described
from treespec.importers.sources.pmml.scopes import Scope
from treespec.importers.sources.pmml.sums import (
    Term,
    declared_classes,
    label_of,
    own_rescaling,
    scoring_trees,
    terms_of,
)
from treespec.importers.thresholding import widened
from treespec.model import Combine, Tree, Value
from treespec.model.calibration import Calibration, PiecewiseCalibration, SigmoidCalibration
from treespec.model.combine import Link, Ties

# Trees, how they combine, and their classes.
Classifier: TypeAlias = tuple[list[Tree], Combine | None, list[Value]]
_NORMALIZATIONS: dict[str, Link] = {"none": "identity", "exp": "exp", "logit": "sigmoid"}


class _Predictor(NamedTuple):
    """A NumericPredictor, which reads ``result`` of the prediction of an earlier ``member``."""

    member: Scope
    coefficient: float
    result: Result


def chained_number(top: Scope, final: Result) -> tuple[list[Term], float, Result]:
    """A chain whose last RegressionModel applies a link, as for counts: its terms and base, and
    that link."""
    last = top.members[-1]
    tables = [] if last.is_classifier else last.model.findall("RegressionTable")
    link = _NORMALIZATIONS.get(last.model.get("normalizationMethod", "none"))
    if len(tables) != 1 or link is None:
        raise unsupported("a modelChain that does not end in a RegressionModel", MODEL_REMEDY)
    outer = Result(final.linear.of(own_rescaling(top)).of(own_rescaling(last)), final.link)
    unused = set(top.members[:-1])
    predictors = list(_predictors(top, tables[0], unused))
    stages = [outer, Result(link=link)]
    intercept = number(tables[0], "intercept")
    if len(predictors) == 1 and predictors[0].result.link != "identity":
        member, coefficient, result = predictors[0]
        stages += [Result(Linear(coefficient, intercept)), Result(link=result.link)]
        predictors, intercept = [_Predictor(member, 1.0, result._replace(link="identity"))], 0.0
    whole = Result()
    for stage in stages:
        if stage.link != "identity" and whole != Result():
            raise unsupported("a modelChain that changes its result after a link", MODEL_REMEDY)
        own_link = whole.link if stage.link == "identity" else stage.link
        whole = Result(whole.linear.of(stage.linear), own_link)
    terms, base = _summed(predictors, whole.linear, intercept)
    _check_all_used(unused)
    return terms, base, Result(link=whole.link)


def _predictors(chain: Scope, table: Element, unused: set[Scope]) -> Iterator[_Predictor]:
    """The predictors of a chain's RegressionTable. Their models are removed from ``unused``."""
    *earlier, last = chain.members
    if chain.is_conditional:
        raise unsupported("a modelChain of Segments with predicates", MODEL_REMEDY)
    members = {name: member for member in earlier for name in outputs_of(member)}
    for predictor in table:
        if (member := members.get(name := predictor.attrib["name"])) is None:
            raise unsupported(f"{described(predictor)}, which no tree feeds", MODEL_REMEDY)
        last.check_untreated(name)
        unused.discard(member)
        outputs = outputs_of(member)
        result = output_value(outputs[name], outputs)
        yield _Predictor(member, number(predictor, "coefficient"), result)


def _summed(
    predictors: Iterable[_Predictor], outer: Linear, intercept: float
) -> tuple[list[Term], float]:
    """``outer`` of a RegressionTable, as terms and a constant to add."""
    terms, base = [], outer.factor * intercept + outer.constant
    for member, coefficient, result in predictors:
        if result.link != "identity" or result.probability_of is not None:
            raise unsupported("a modelChain that adds up results after a link", MODEL_REMEDY)
        found, constant = terms_of(member, Linear(outer.factor * coefficient).of(result.linear))
        terms += found
        base += constant
    return terms, base


def _check_all_used(unused: set[Scope]) -> None:
    if unused:
        raise unsupported("a Segment of a modelChain whose result is not used", "Remove it.")


def boosted_classes(top: Scope, fields: Fields) -> Classifier:
    """A chain of sums of trees, which a last RegressionModel turns into probabilities."""
    link = top.members[-1].model.get("normalizationMethod")
    tables, declared = _class_tables(top)
    if not (link == "softmax" or (link == "logit" and len(tables) == 2)):
        raise _chain_refusal()
    # Of equal scores, the class of the first table wins.
    classes = list(tables) if link == "softmax" else declared
    unused = set(top.members[:-1])
    trees, bases = [], []
    # Under logit the first table gives its own class's odds; a spec holds the second class's.
    for label in classes if link == "softmax" else list(tables)[:1]:
        sign = -1 if link == "logit" and label == classes[0] else 1
        predictors = _predictors(top, tables[label], unused)
        terms, base = _summed(predictors, Linear(sign), number(tables[label], "intercept"))
        trees += scoring_trees(terms, fields, label if link == "softmax" else None)
        bases.append(base)
    _check_all_used(unused)
    if link == "softmax":
        return trees, Combine("sum", tuple(bases), "softmax"), classes
    ties: Ties = "first" if next(iter(tables)) == classes[0] else "last"
    return trees, Combine("sum", tuple(bases), "sigmoid", ties=ties), classes


def calibrated_classes(
    top: Scope, fields: Fields, read_classifier: Callable[[Scope, Fields], Classifier]
) -> Classifier:
    """A chain whose last RegressionModel hands on a calibrated score as a class's probability."""
    tables, classes = _class_tables(top)
    (label, table), *others = tables.items()
    unused = set(top.members[:-1])
    predictors = list(_predictors(top, table, unused))
    is_handed_on = (
        len(predictors) == 1 and predictors[0].coefficient == 1 and number(table, "intercept") == 0
    )
    if len(others) != 1 or not is_handed_on or label != classes[1]:
        raise _chain_refusal()
    _check_all_used(unused)
    member, _, (linear, link, probability_of) = predictors[0]
    calibration: Calibration
    if isinstance(link, PiecewiseCalibration) and linear == Linear():
        calibration = link if probability_of else widened(link, is_float32=False)
    elif link == "sigmoid" and linear.factor > 0:
        calibration = SigmoidCalibration(*linear)
    else:
        raise _chain_refusal()
    if probability_of is None:
        terms, base = terms_of(member, Linear())
        trees, combine = scoring_trees(terms, fields, None), Combine("sum", (base,))
    else:
        trees, found, own_classes = read_classifier(member, fields)
        combine = found or Combine("mean")
        if own_classes != classes or label_of(top, probability_of) != label or combine.calibration:
            raise _chain_refusal()
    # Of equal probabilities, the class of the first table wins.
    return trees, replace(combine, calibration=calibration, ties="last"), classes


def _class_tables(top: Scope) -> tuple[dict[Value, Element], list[Value]]:
    """The RegressionTables at the end of a chain by their class, and the declared classes."""
    last = top.members[-1]
    found = last.model.findall("RegressionTable") if last.is_classifier else []
    tables = {label_of(top, attribute(table, "targetCategory")): table for table in found}
    if len(tables) < 2:
        raise _chain_refusal()
    declared = declared_classes(top) or list(tables)
    if len(found) != len(declared) or tables.keys() != set(declared):
        raise SourceError(
            "the modelChain needs one RegressionTable for each class. Export it again."
        )
    return tables, declared


def _chain_refusal() -> SourceError:
    what = "a modelChain that does not end in logit or softmax, or in one calibrated probability"
    return unsupported(what, MODEL_REMEDY)
