"""Untrusted XML -> elements without their namespaces."""

import re
from typing import Any, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from treespec.importers.errors import SourceError

_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff\x00)?[\s\x00]*<")
_ARRAY_ITEM = re.compile(r'"((?:\\.|[^"\\])*)"|(\S+)')


def is_pmml(content: bytes) -> bool:
    return bool(_START.match(content))


def parse(content: bytes) -> Element:
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, keys: builder.start(tag.rpartition(":")[2], keys)
    parser.EndElementHandler = lambda tag: builder.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = builder.data
    parser.StartDoctypeDeclHandler = _refuse_doctype
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise SourceError(f"the XML is broken: {error}. Export the model again.") from None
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


def literals(predicate: Element) -> list[str]:
    """The values that a predicate, or a NormDiscrete, compares with."""
    if predicate.tag != "SimpleSetPredicate":
        return [predicate.attrib["value"]] if "value" in predicate.attrib else []
    items = _ARRAY_ITEM.findall(child(predicate, "Array").text or "")
    return [bare or quoted.replace('\\"', '"') for quoted, bare in items]
