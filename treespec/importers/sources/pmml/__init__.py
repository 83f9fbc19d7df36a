"""PMML: a TreeModel, or a MiningModel of them."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

from treespec.errors import brief
from treespec.importers.context import Context
from treespec.importers.errors import SourceError, unsupported
from treespec.importers.source import File, Imported
from treespec.importers.sources.pmml.document import child, is_pmml, parse
from treespec.importers.sources.pmml.fields import Fields
from treespec.importers.sources.pmml.trees import read_tree
from treespec.model import ClassLeaf, Combine, Model, ScoreLeaf, Tree, Value, ValueLeaf

_REMEDY = "Export a TreeModel, or a MiningModel that sums, averages or votes on TreeModels."
_ONE_MODEL = ("TreeModel", "MiningModel")


def recognises(source: object) -> bool:
    return isinstance(source, File) and is_pmml(source.content)


def read(source: File, context: Context) -> Imported:
    root = parse(source.content)
    model = next((part for part in root if part.find("MiningSchema") is not None), None)
    if model is None:
        raise SourceError(f"this PMML holds no model. {_REMEDY}")
    fields = Fields(root, model)
    classes = fields.classes if model.get("functionName") == "classification" else None
    if classes is None:
        trees, combine = _regression(model, fields)
    elif _method(model) == "modelChain":
        trees, combine = _boosted_classes(model, fields, classes)
    else:
        trees, combine = _forest(model, fields)
    return Imported(Model(trees, fields.builder.features, classes, fields.target, combine))


def _method(model: Element) -> str | None:
    if model.tag not in _ONE_MODEL:
        raise unsupported(f"PMML's {model.tag}", _REMEDY)
    return (
        child(model, "Segmentation").get("multipleModelMethod")
        if model.tag != "TreeModel"
        else None
    )


def _segments(model: Element) -> Iterator[tuple[Element, float]]:
    """The models within a MiningModel, with their weights."""
    for segment in child(model, "Segmentation").findall("Segment"):
        if segment.find("True") is None or segment.find("VariableWeight") is not None:
            raise unsupported("a Segment that applies to some rows only", _REMEDY)
        yield child(segment, "*[MiningSchema]"), float(segment.get("weight", 1))


def _forest(model: Element, fields: Fields) -> tuple[list[Tree], Combine | None]:
    method = _method(model)
    members = [model] if method is None else [member for member, _ in _segments(model)]
    if method not in (None, "majorityVote", "average") or any(map(_method, members)):
        raise unsupported(f"classes combined by {brief(method)}", _REMEDY)
    trees = [
        read_tree(member, fields, lambda node: _class_leaf(node, fields)) for member in members
    ]
    return trees, None if method is None else Combine("mean" if method == "average" else "vote")


def _class_leaf(node: Element, fields: Fields) -> ClassLeaf | None:
    entries = {fields.label(e.attrib["value"]): e for e in node.findall("ScoreDistribution")}
    label = fields.label(node.attrib["score"]) if "score" in node.attrib else None
    if not entries:
        return None if label is None else ClassLeaf(label, rows=_rows(node))
    is_proba = all("probability" in entry.attrib for entry in entries.values())
    key = "probability" if is_proba else "recordCount"
    numbers = [float(entries[c].attrib[key]) if c in entries else 0.0 for c in fields.classes]
    label = fields.classes[numbers.index(max(numbers))] if label is None else label
    if is_proba:
        return ClassLeaf(label, proba=tuple(numbers), rows=_rows(node))
    if all(number.is_integer() for number in numbers):
        return ClassLeaf(label, tuple(map(int, numbers)))
    return ClassLeaf(label, tuple(numbers), rows=_rows(node))


def _rows(node: Element) -> int | None:
    count = float(node.get("recordCount", "nan"))
    return int(count) if count.is_integer() else None


def _regression(model: Element, fields: Fields) -> tuple[list[Tree], Combine | None]:
    terms, base = _terms(model, 1.0)
    method = _method(model)
    is_mean = method == "average" and all(factor == 1 / len(terms) for _, factor in terms)
    if base or not (is_mean or (method is None and terms[0][1] == 1)):
        return _scoring_trees(terms, fields, None), Combine("sum", (base,))

    def leaf(node: Element) -> ValueLeaf | None:
        return (
            ValueLeaf(float(node.attrib["score"]), _rows(node)) if "score" in node.attrib else None
        )

    return [read_tree(tree, fields, leaf) for tree, _ in terms], Combine("mean") if method else None


def _terms(model: Element, factor: float) -> tuple[list[tuple[Element, float]], float]:
    """``factor`` times a regression model, as a sum of weighted trees and a constant."""
    terms, base, pending = [], 0.0, [(model, factor)]
    while pending:
        model, factor = pending.pop()
        for target in model.findall("Targets/Target"):
            if limit := next(
                (k for k in ("min", "max", "castInteger") if k in target.attrib), None
            ):
                raise unsupported(f"a Target with {limit}", "Export the model without it.")
            base += factor * float(target.get("rescaleConstant", 0))
            factor *= float(target.get("rescaleFactor", 1))
        if (method := _method(model)) is None:
            terms.append((model, factor))
            continue
        if method not in ("sum", "weightedSum", "average", "weightedAverage"):
            raise unsupported(f"numbers combined by {brief(method)}", _REMEDY)
        parts = [(part, w if method.startswith("weighted") else 1) for part, w in _segments(model)]
        total = sum(weight for _, weight in parts) if method.endswith("verage") else 1
        pending += [(part, factor * weight / total) for part, weight in reversed(parts)]
    return terms, base


def _scoring_trees(
    terms: list[tuple[Element, float]], fields: Fields, output: Value | None
) -> list[Tree]:
    def scoring(factor: float) -> Any:
        return lambda node: (
            ScoreLeaf((factor * float(node.attrib["score"]),), _rows(node))
            if "score" in node.attrib
            else None
        )

    return [read_tree(tree, fields, scoring(factor), output) for tree, factor in terms]


def _boosted_classes(
    model: Element, fields: Fields, classes: list[Value]
) -> tuple[list[Tree], Combine]:
    """A chain of sums of trees, which a last RegressionModel turns into probabilities."""
    *sums, last = (member for member, _ in _segments(model))
    link = last.get("normalizationMethod")
    tables = {fields.label(t.attrib["targetCategory"]): t for t in last.findall("RegressionTable")}
    if not tables or not (link == "softmax" or (link == "logit" and len(classes) == 2)):
        raise unsupported("a modelChain that does not end in logit or softmax", _REMEDY)
    by_output = {
        output.attrib["name"]: member
        for member in sums
        for output in member.findall("Output/OutputField")
        if output.get("feature", "predictedValue") == "predictedValue"
    }
    trees, bases = [], []
    # Under logit the first table gives its own class's odds; a spec holds the second class's.
    for label in classes if link == "softmax" else list(tables)[:1]:
        sign = -1 if link == "logit" and label == classes[0] else 1
        bases.append(sign * float(tables[label].attrib["intercept"]))
        for predictor in tables[label]:
            name = predictor.get("name")
            if name not in by_output or predictor.get("exponent", "1") != "1":
                raise unsupported(f"the predictor {brief(name)} in a modelChain", _REMEDY)
            terms, base = _terms(by_output[name], sign * float(predictor.attrib["coefficient"]))
            trees += _scoring_trees(terms, fields, label if link == "softmax" else None)
            bases[-1] += base
    return trees, Combine("sum", tuple(bases), "softmax" if link == "softmax" else "sigmoid")
