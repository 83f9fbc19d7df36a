"""Parsing untrusted XML into elements without namespaces, and their text into typed values."""

import codecs
import math
import re
from decimal import Decimal
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from treespec.errors import brief
from treespec.importers.errors import SourceError
from treespec.model import Value
from treespec.model.floats import to_float32
from treespec.model.spelling import BOOLEANS

NUMBER_TYPES = ("integer", "float", "double")
# The tag of an element that stands for a function's declared type. No XML can have it.
CAST = "a cast"

_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff\x00)?[\s\x00]*<")
# Python's \s takes in the no-break spaces and U+0085, which do not part an Array's values.
_ARRAY_ITEM = re.compile(r'"((?:\\"|[^"])*+)"|((?:[^\s"]|[\x85\xa0\u2007\u202f])+)|(")')


def is_xml(content: bytes) -> bool:
    return bool(_START.match(content))


def parse(content: bytes) -> Element:
    # A file that was saved again as UTF-16 still declares the encoding that it had.
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    builder, parser = TreeBuilder(), expat.ParserCreate("utf-16" if is_utf16 else None)
    parser.StartElementHandler = lambda tag, keys: builder.start(tag.rpartition(":")[2], keys)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.StartDoctypeDeclHandler = _refuse_doctype
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise SourceError(f"the XML is broken: {error}. Export the model again.") from None
    except (ValueError, LookupError):
        raise SourceError(
            "the XML is in an encoding that treespec does not read. Save it as UTF-8, with "
            'encoding="UTF-8" in its first line.'
        ) from None
    root = builder.close()
    if root.tag != "PMML":
        raise SourceError("this XML is not PMML. Export the model as PMML.")
    return root


def _refuse_doctype(*_: Any) -> NoReturn:
    # Entities, which can swell without bound or name other files, are declared only here.
    raise SourceError("the XML has a DOCTYPE, which PMML never needs. Remove it.")


def child(parent: Element, path: str) -> Element:
    if (found := parent.find(path)) is None:
        raise SourceError(f"a {parent.tag} lacks its {path}. Export the model again.")
    return found


def attribute(element: Element, key: str) -> str:
    if (text := element.get(key)) is None:
        raise SourceError(f"a {element.tag} lacks its {key}. Export the model again.")
    return text


def literals(predicate: Element) -> list[str]:
    """The values that a predicate, or a NormDiscrete, compares with."""
    if predicate.tag != "SimpleSetPredicate":
        is_about_missing = predicate.get("operator") in ("isMissing", "isNotMissing")
        return [] if is_about_missing else [attribute(predicate, "value")]
    array = child(predicate, "Array")
    items = _ARRAY_ITEM.findall(array.text or "")
    if any(stray for _, _, stray in items) or int(array.get("n", len(items))) != len(items):
        raise SourceError(
            f"the Array {brief(array.text)} has an open quote, or not as many values as its n "
            "says. Export the model again."
        )
    return [bare or quoted.replace('\\"', '"') for quoted, bare, _ in items]


def parsed(text: str, data_type: str) -> Value | None:
    """``text`` as a value of a PMML type, or None if it spells none. NaN is no value."""
    if data_type == "string":
        return text
    try:
        number = float(BOOLEANS.get(text.lower(), text))
    except ValueError:
        return None
    if data_type == "boolean":
        return bool(number) if number in (0, 1) else None
    if math.isnan(number):
        return None
    if data_type == "float":
        return _nearest_float32(text, number)
    if data_type == "integer" and number.is_integer():
        return int(text) if text.isdecimal() else int(number)
    return number


def typed(text: str, data_type: str) -> Value:
    """As ``parsed``, for text that must be a value."""
    if (value := parsed(text, data_type)) is None:
        raise SourceError(
            f"the model is damaged: {brief(text)} stands where a value of type {data_type} "
            "belongs. Export it again."
        )
    return value


def number(element: Element, key: str, default: float | None = None) -> float:
    if default is not None and key not in element.attrib:
        return default
    return float(typed(attribute(element, key), "double"))


def _nearest_float32(text: str, number: float) -> float:
    """Thresholds often lie halfway between two float32s once they are read as float64. The digits
    that this lost then decide the side."""
    one = to_float32(number)
    other = 2 * number - one
    if one == number or not math.isfinite(other) or to_float32(other) != other:
        return one
    if Decimal(text) == Decimal(number):
        return one
    return max(one, other) if Decimal(text) > Decimal(number) else min(one, other)
