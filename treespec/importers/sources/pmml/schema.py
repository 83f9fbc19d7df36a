"""The allow-list: the elements, attributes and attribute values that the reader knows.

Each is applied or refused by the module that reads it, or cannot change a prediction.
"""

from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.sources.pmml.document import CAST

MODEL_REMEDY = "Export a TreeModel, or a MiningModel that sums, averages or votes on TreeModels."
_REMEDY = "Export the model without it."


class _Rule(NamedTuple):
    """What an element may hold. ``choices`` has the values of attributes that allow only some."""

    required: frozenset[str]
    attributes: frozenset[str]
    choices: Mapping[str, list[str]]
    children: frozenset[str]


def _rule(required: str = "", optional: str = "", children: str = "", **choices: str) -> _Rule:
    return _Rule(
        frozenset(required.split()),
        frozenset([*required.split(), *optional.split(), *choices]),
        {key: values.split() for key, values in choices.items()},
        frozenset(children.split()),
    )


def _model(optional: str, children: str, **choices: str) -> _Rule:
    return _rule(
        "functionName",
        f"modelName algorithmName {optional}",
        f"MiningSchema Output Targets LocalTransformations {children}",
        functionName="classification regression",
        isScorable="true 1",
        mathContext="float double",
        **choices,
    )


_OPTYPES = "categorical ordinal continuous"
_PREDICATES = "True False SimplePredicate SimpleSetPredicate CompoundPredicate"
_EXPRESSIONS = "FieldRef NormDiscrete MapValues NormContinuous Discretize Apply Constant"
_RULES = {
    "PMML": _rule(
        optional="version baseVersion",
        children="DataDictionary TransformationDictionary TreeModel MiningModel",
    ),
    "DataDictionary": _rule(optional="numberOfFields", children="DataField"),
    "DataField": _rule(
        "name optype dataType", "displayName taxonomy isCyclic", "Interval Value", optype=_OPTYPES
    ),
    "Interval": _rule(
        "closure",
        "leftMargin rightMargin",
        closure="openClosed openOpen closedOpen closedClosed",
    ),
    "Value": _rule("value", "displayValue", property="valid invalid missing"),
    "MiningSchema": _rule(children="MiningField"),
    "MiningField": _rule(
        "name",
        "importance lowValue highValue missingValueReplacement invalidValueReplacement",
        usageType="active predicted target supplementary group order frequencyWeight "
        "analysisWeight",
        optype=_OPTYPES,
        outliers="asIs asMissingValues asExtremeValues",
        missingValueTreatment="asIs asMean asMode asMedian asValue returnInvalid",
        invalidValueTreatment="returnInvalid asIs asMissing asValue",
    ),
    "TransformationDictionary": _rule(children="DerivedField"),
    "LocalTransformations": _rule(children="DerivedField"),
    "DerivedField": _rule(
        "name", "displayName dataType", f"{_EXPRESSIONS} Value Interval", optype=_OPTYPES
    ),
    "FieldRef": _rule("field", "mapMissingTo"),
    "NormDiscrete": _rule("field value", "mapMissingTo", method="indicator"),
    "MapValues": _rule(
        "outputColumn", "dataType mapMissingTo defaultValue", "FieldColumnPair InlineTable"
    ),
    "NormContinuous": _rule(
        "field", "mapMissingTo", "LinearNorm", outliers="asIs asMissingValues asExtremeValues"
    ),
    "LinearNorm": _rule("orig norm"),
    "Discretize": _rule("field", "dataType mapMissingTo defaultValue", "DiscretizeBin"),
    "DiscretizeBin": _rule("binValue", children="Interval"),
    CAST: _rule("dataType", children=_EXPRESSIONS),
    "FieldColumnPair": _rule("field column"),
    "InlineTable": _rule(children="row"),
    "Apply": _rule("function", children=_EXPRESSIONS, invalidValueTreatment="returnInvalid"),
    "Constant": _rule(dataType="integer float double string boolean", missing="false 0 true 1"),
    "Targets": _rule(children="Target"),
    "Target": _rule(
        optional="field min max rescaleConstant rescaleFactor",
        children="TargetValue",
        optype=_OPTYPES,
        castInteger="round ceiling floor",
    ),
    "TargetValue": _rule(optional="value displayValue priorProbability defaultValue"),
    "Output": _rule(children="OutputField"),
    "OutputField": _rule(
        "name",
        "displayName dataType targetField value segmentId ruleFeature algorithm rank rankBasis "
        "rankOrder isMultiValued",
        f"{_EXPRESSIONS} Value",
        optype=_OPTYPES,
        isFinalResult="true false 1 0",
        feature="predictedValue predictedDisplayValue transformedValue decision probability "
        "confidence residual standardError standardDeviation entityId warning "
        "confidenceIntervalLower confidenceIntervalUpper",
    ),
    "TreeModel": _model(
        "missingValuePenalty splitCharacteristic",
        "Node",
        missingValueStrategy="none lastPrediction nullPrediction defaultChild",
        noTrueChildStrategy="returnNullPrediction returnLastPrediction",
    ),
    "Node": _rule(
        optional="id score recordCount defaultChild",
        children=f"{_PREDICATES} ScoreDistribution Node",
    ),
    "ScoreDistribution": _rule("value", "recordCount confidence probability"),
    "True": _rule(),
    "False": _rule(),
    "SimplePredicate": _rule(
        "field operator",
        "value",
        operator="equal notEqual lessThan lessOrEqual greaterThan greaterOrEqual isMissing "
        "isNotMissing",
    ),
    "SimpleSetPredicate": _rule(
        "field booleanOperator", children="Array", booleanOperator="isIn isNotIn"
    ),
    "Array": _rule(optional="n", type="int real string"),
    "CompoundPredicate": _rule(
        "booleanOperator", children=_PREDICATES, booleanOperator="and or xor surrogate"
    ),
    "MiningModel": _model("", "Segmentation"),
    "Segmentation": _rule(
        "multipleModelMethod",
        "missingThreshold",
        "Segment",
        multipleModelMethod="sum weightedSum average weightedAverage majorityVote modelChain "
        "selectFirst",
        missingPredictionTreatment="returnMissing skipSegment continue",
    ),
    "Segment": _rule(
        optional="id weight", children=f"{_PREDICATES} TreeModel MiningModel RegressionModel"
    ),
    "RegressionModel": _model(
        "modelType targetFieldName", "RegressionTable", normalizationMethod="none exp logit softmax"
    ),
    "RegressionTable": _rule("intercept", "targetCategory", "NumericPredictor"),
    "NumericPredictor": _rule("name coefficient", exponent="1"),
}
# These describe the model or its training. A DefineFunction acts only where it is inlined.
_HARMLESS = frozenset(
    {"Extension", "Header", "MiningBuildTask", "Taxonomy", "DefineFunction", "Decisions"}
    | {"ModelStats", "ModelExplanation", "ModelVerification", "Partition"}
)
# Whoever uses one of these fields checks its expression. An unused one may hold anything.
_CHECKED_ON_USE = ("DerivedField", "OutputField")
_REPEATABLE = frozenset(
    {"DataField", "Interval", "Value", "MiningField", "DerivedField", "FieldColumnPair", "row"}
    | {"Target", "TargetValue", "OutputField", "Node", "ScoreDistribution", "Segment"}
    | {"RegressionTable", "NumericPredictor", "LinearNorm", "DiscretizeBin"}
)


def check(root: Element) -> None:
    """Refuse whatever the allow-list lacks, and remove the harmless elements, in place."""
    pending = [root]
    while pending:
        element = pending.pop()
        rule = _RULES[element.tag]
        _check_attributes(element, rule)
        if not len(element):
            continue
        tags = [part.tag for part in element]
        if not _HARMLESS.isdisjoint(tags):
            element[:] = [part for part in element if part.tag not in _HARMLESS]
            tags = [part.tag for part in element]
        if element.tag in _CHECKED_ON_USE and element is not root:
            continue
        _check_children(element, rule, tags)
        if element.tag != "InlineTable":
            pending += element


def _check_children(element: Element, rule: _Rule, tags: list[str]) -> None:
    for tag in tags:
        if tag not in rule.children and tag != CAST:
            is_other_model = element.tag in ("PMML", "Segment", "RegressionTable")
            remedy = MODEL_REMEDY if is_other_model else _REMEDY
            raise unsupported(f"the {tag} in {described(element)}", remedy)
    if element.tag in ("CompoundPredicate", "Apply"):
        return
    single = [tag for tag in tags if tag not in _REPEATABLE]
    is_ambiguous = element.tag == "Node" or len(set(single)) < len(single)
    if len(single) > 1 and (is_ambiguous or (element.tag == "Segment" and len(single) > 2)):
        raise SourceError(
            f"{described(element)} has too many parts ({', '.join(single[:8])}). "
            "Export the model again."
        )


def _check_attributes(element: Element, rule: _Rule) -> None:
    attributes = element.attrib
    if not attributes.keys() <= rule.attributes:
        for key in [key for key in attributes if key not in rule.attributes]:
            value = attributes.pop(key)
            # JPMML writes an attribute with x- before it until the standard has it.
            if key.removeprefix("x-") in rule.attributes:
                attributes.setdefault(key.removeprefix("x-"), value)
            elif not key.startswith(("xmlns", "xml:")) and not key.endswith("chemaLocation"):
                raise unsupported(f"the attribute {brief(key)} of {described(element)}", _REMEDY)
    if not attributes.keys() >= rule.required:
        absent = min(rule.required - attributes.keys())
        raise SourceError(f"{described(element)} lacks its {absent}. Export the model again.")
    for key, choices in rule.choices.items():
        if key in attributes and attributes[key] not in choices:
            attributes[key] = attributes[key].removeprefix("x-")
            if attributes[key] not in choices:
                raise unsupported(
                    f"{key}={brief(attributes[key])} in {described(element)}",
                    f"Export a model whose {key} is one of: {', '.join(choices)}.",
                )


def described(element: Element) -> str:
    """An element as a message names it."""
    name = element.get("name") or element.get("id") or element.get("field")
    return f"the {element.tag}" if name is None else f"{element.tag} {brief(name)}"
