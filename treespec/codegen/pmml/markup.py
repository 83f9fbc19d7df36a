"""PMML's elements and values as text."""

import math
import re
from collections.abc import Iterable, Sequence

from treespec.errors import ModelError, brief
from treespec.model import Value
from treespec.model.features import kind_of
from treespec.model.floats import number_text
from treespec.text.escaping import xml_text

# XML 1.0 has no way to write these, not even as character references.
UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A parser turns these into spaces within an attribute, unless they are references.
_WHITE_SPACE = str.maketrans({"\t": "&#9;", "\n": "&#10;", "\r": "&#13;"})
_LARGEST_INTEGER = 2**31 - 1


def spelled(value: Value) -> str:
    """A value as an attribute or an element holds it."""
    if isinstance(value, str):
        if found := UNWRITABLE.search(value):
            raise ModelError(
                f"{brief(value)} holds the character U+{ord(found[0]):04X}, which XML cannot. "
                "Remove it from the spec."
            )
        return xml_text(value).translate(_WHITE_SPACE)
    if isinstance(value, bool):
        return str(value).lower()
    if math.isinf(value):
        return "INF" if value > 0 else "-INF"
    return number_text(value)


def tag(name: str, /, *children: str, **attributes: Value | None) -> str:
    """An element on one line. Attributes that are None are left out."""
    start = name + "".join(
        [f' {key}="{spelled(value)}"' for key, value in attributes.items() if value is not None]
    )
    return "".join([f"<{start}>", *children, f"</{name}>"]) if children else f"<{start}/>"


def block(name: str, /, *children: str, **attributes: Value | None) -> str:
    """An element with each child on a line of its own. Empty children are left out."""
    lines = [part for child in children if child for part in ("\n", child)]
    return tag(name, *lines, "\n", **attributes) if lines else tag(name, **attributes)


def mining_schema(inputs: Iterable[str], target: str, is_result: bool = False) -> str:
    """The schema of a model within another, which takes its inputs as they come.

    Only a model whose prediction ``is_result`` may claim the target, or JPMML-Evaluator mixes their
    probabilities up. Another just mentions it if it has no input, since a schema cannot be empty.
    """
    fields = [tag("MiningField", name=name) for name in inputs]
    if is_result or not fields:
        usage = "target" if is_result else "supplementary"
        fields.insert(0, tag("MiningField", name=target, usageType=usage))
    return block("MiningSchema", *fields)


def segment(name: str | int, model: str) -> str:
    return block("Segment", "<True/>", model, id=name)


def segmentation(method: str, segments: Iterable[str]) -> str:
    """If any segment has no result, neither has the whole."""
    return block(
        "Segmentation",
        *segments,
        multipleModelMethod=method,
        missingPredictionTreatment="returnMissing",
    )


def class_type(classes: Sequence[Value]) -> str:
    if all(type(label) is int and abs(label) <= _LARGEST_INTEGER for label in classes):
        return "integer"
    return value_type(classes[0])


def value_type(value: Value) -> str:
    return {"text": "string", "number": "double", "boolean": "boolean"}[kind_of(value)]
