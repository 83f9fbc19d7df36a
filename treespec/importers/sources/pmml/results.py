"""Targets and Output: what becomes of a model's number before it is the result."""

import math
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.derived import expression_of
from treespec.importers.sources.pmml.document import CAST, number, typed
from treespec.importers.sources.pmml.lookups import norm_points
from treespec.importers.sources.pmml.schema import check, described
from treespec.importers.sources.pmml.scopes import Scope
from treespec.model.calibration import PiecewiseCalibration
from treespec.model.combine import Link
from treespec.model.floats import INF

_COMPUTED = ("transformedValue", "decision")
_NOT_FINAL = 'Mark it isFinalResult="false" to import the model\'s own prediction.'
_MOST_OPERATIONS = 100
_ONE = ("1", "1.0")


class Linear(NamedTuple):
    """``factor * x + constant``."""

    factor: float = 1.0
    constant: float = 0.0

    def of(self, inner: "Linear") -> "Linear":
        return Linear(self.factor * inner.factor, self.factor * inner.constant + self.constant)


class Result(NamedTuple):
    """``link(linear(x))``, where x is a model's predicted number, or its probability for the class
    ``probability_of``. A calibration in place of a link joins its points by straight lines."""

    linear: Linear = Linear()
    link: Link | PiecewiseCalibration = "identity"
    probability_of: str | None = None


def target_of(scope: Scope) -> Element | None:
    targets = scope.model.findall("Targets/Target")
    for target in targets:
        if target.get("field") != scope.target or len(targets) > 1:
            raise unsupported(
                f"{described(target)} in a model whose target is {brief(scope.target)}",
                "Keep one Target, and name in its field the target of the model's MiningSchema.",
            )
    return targets[0] if targets else None


def rescaling(target: Element | None) -> Linear:
    if target is None:
        return Linear()
    return Linear(number(target, "rescaleFactor", 1.0), number(target, "rescaleConstant", 0.0))


def processed(score: float, target: Element | None) -> float:
    """A score after its Target's limits, rescaling and rounding, in that order."""
    if target is None:
        return score
    score = min(max(score, number(target, "min", -INF)), number(target, "max", INF))
    factor, constant = rescaling(target)
    score = factor * score + constant
    cast = target.get("castInteger")
    if cast is None:
        return score
    whole = math.floor(score)
    goes_up = {"floor": False, "ceiling": score > whole, "round": score - whole >= 0.5}[cast]
    return float(whole + goes_up)


def outputs_of(scope: Scope) -> dict[str, Element]:
    return {field.attrib["name"]: field for field in scope.model.findall("Output/OutputField")}


def final_transformation(scope: Scope) -> Result:
    """What the Output makes of the prediction as the final result. A classifier may have none."""
    outputs = outputs_of(scope)
    if scope.method == "modelChain":
        outputs = outputs_of(scope.members[-1]) | outputs
    # Fields that are computed from the inputs alone say nothing of the prediction.
    from_prediction = {scope.target}
    final: dict[str, Element] = {}
    for name, field in outputs.items():
        if field.get("feature") not in _COMPUTED:
            from_prediction.add(name)
            continue
        read = {part.attrib["field"] for part in field.iter() if "field" in part.attrib}
        if read & from_prediction or "segmentId" in field.attrib:
            from_prediction.add(name)
            if field.get("isFinalResult") not in ("false", "0"):
                final = {other: kept for other, kept in final.items() if other not in read}
                final[name] = field
    if not final:
        return Result()
    first, *others = final.values()
    if scope.is_classifier:
        raise unsupported(f"{described(first)}, which transforms a classifier's result", _NOT_FINAL)
    if others:
        raise SourceError(
            f"both {described(first)} and {described(others[0])} transform the prediction. "
            'Mark all but the one that you want isFinalResult="false".'
        )
    return output_value(first, outputs)


def output_value(field: Element, outputs: dict[str, Element]) -> Result:
    """An OutputField as a function of its model's prediction."""
    result = Result()
    expression = field
    for _ in range(_MOST_OPERATIONS):
        if expression.tag == "OutputField":
            is_number = expression.get("dataType", "double") in ("float", "double")
            feature = expression.get("feature", "predictedValue")
            if not is_number or "segmentId" in expression.attrib:
                break
            if feature == "predictedValue":
                return result
            if feature == "probability" and "value" in expression.attrib:
                return result._replace(probability_of=expression.attrib["value"])
            if feature not in _COMPUTED:
                break
            check(expression)
            expression = expression_of(expression)
        elif expression.tag == "FieldRef":
            if "mapMissingTo" in expression.attrib or expression.attrib["field"] not in outputs:
                break
            expression = outputs[expression.attrib["field"]]
        elif expression.tag == CAST and expression.get("dataType") in ("float", "double"):
            expression = expression[0]
        elif result == Result() and (linked := _linked(expression)) is not None:
            result, expression = linked
        elif (operation := _operation(expression)) is not None:
            inner, expression = operation
            result = result._replace(linear=result.linear.of(inner))
        else:
            break
    what = expression.get("function", described(expression))
    raise unsupported(
        f"{described(field)}, which is more than a link of sums and products of the prediction "
        f"and constants (it uses {what})",
        _NOT_FINAL,
    )


def _linked(expression: Element) -> tuple[Result, Element] | None:
    """The link that an expression applies, and its argument."""
    function = expression.get("function")
    if function in ("exp", "expm1") and len(expression) == 1:
        return Result(link="exp" if function == "exp" else "expm1"), expression[0]
    if function == "/" and len(expression) == 2 and (expression[0].text or "").strip() in _ONE:
        # 1 / (1 + exp(x))
        added, power = _operation(expression[1]) or (None, expression)
        if added == Linear(1.0, 1.0) and power.get("function") == "exp" and len(power) == 1:
            return Result(Linear(-1.0), "sigmoid"), power[0]
    if expression.tag == "NormContinuous" and "mapMissingTo" not in expression.attrib:
        scores, probabilities = norm_points(expression)
        rises = [0, *probabilities, 1] == sorted([0, *probabilities, 1])
        if rises and expression.get("outliers") == "asExtremeValues":
            calibration = PiecewiseCalibration(tuple(scores), tuple(probabilities))
            return Result(link=calibration), Element("FieldRef", field=expression.attrib["field"])
    return None


def _operation(apply: Element) -> tuple[Linear, Element] | None:
    """What an Apply does to its one argument that is no Constant, and that argument."""
    is_constant = [part.tag == "Constant" for part in apply]
    if apply.tag != "Apply" or sorted(is_constant) != [False, True]:
        return None
    given, argument = apply if is_constant[0] else apply[::-1]
    constant = float(typed((given.text or "").strip(), given.get("dataType", "double")))
    operations = {"+": Linear(1.0, constant), "*": Linear(constant)}
    if is_constant[0]:
        operations["-"] = Linear(-1.0, constant)
    else:
        operations["-"] = Linear(1.0, -constant)
        if constant:
            operations["/"] = Linear(1 / constant)
    operation = operations.get(apply.attrib["function"])
    return None if operation is None else (operation, argument)
