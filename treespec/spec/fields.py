"""Typed values from document nodes. Each error names the node's line."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

from treespec.errors import ModelError, SpecError, brief, suggest
from treespec.model.features import Value
from treespec.spec.document import Mapping, Node, Scalar, Sequence
from treespec.spec.scalars import read_plain

_MAX_SETTING_NESTING = 8


@contextmanager
def at(node: Node) -> Iterator[None]:
    """Place a broken rule of the model at the line of ``node``."""
    try:
        yield
    except ModelError as error:
        raise SpecError(str(error), line=node.line) from None


def mapping_of(node: Node, what: str) -> dict[str, tuple[Scalar, Node]]:
    if not isinstance(node, Mapping):
        raise SpecError(f"{what} must be a mapping of key: value pairs.", line=node.line)
    return node.entries


def fields_of(
    node: Node, what: str, known: Collection[str], required: Collection[str] = ()
) -> dict[str, Node]:
    fields = {}
    for name, (key, value) in mapping_of(node, what).items():
        if name not in known:
            hint = suggest(name, known)
            # Between braces, YAML takes the words after a comma for a key with no value.
            if "note" in fields and isinstance(value, Scalar) and not value.text:
                hint = "If it is part of the note, put the whole note in quotes."
            raise SpecError(f"{what} has the unknown key {brief(name)}. {hint}", line=key.line)
        fields[name] = value
    for name in required:
        if name not in fields:
            raise SpecError(f"{what} has no {name}. Add it.", line=node.line)
    return fields


def list_of(node: Node, what: str) -> list[Node]:
    if not isinstance(node, Sequence):
        raise SpecError(f"{what} must be a list, like [a, b].", line=node.line)
    return node.items


def text_of(node: Node, what: str) -> str:
    """The scalar as it was typed, even where it looks like a number."""
    if isinstance(node, Scalar) and node.is_plain and not node.text:
        raise SpecError(f"{what} is empty. Fill it in, or remove it.", line=node.line)
    if not isinstance(node, Scalar):
        raise SpecError(f"{what} must be one piece of text. Put it in quotes.", line=node.line)
    return node.text


def value_of(node: Node, what: str) -> Value:
    text = text_of(node, what)
    value = read_plain(text) if isinstance(node, Scalar) and node.is_plain else text
    if value is None:
        raise SpecError(f"{what} is null. Put it in quotes if it is text.", line=node.line)
    return value


def values_of(node: Node, what: str) -> tuple[Value, ...]:
    return tuple(value_of(item, f"an item of {what}") for item in list_of(node, what))


def number_of(node: Node, what: str) -> float:
    value = read_plain(node.text) if isinstance(node, Scalar) and node.is_plain else None
    if isinstance(value, str | bool | None):
        found = f", not {brief(node.text)}" if isinstance(node, Scalar) else ""
        raise SpecError(f"{what} must be a number{found}.", line=node.line)
    return value


def numbers_of(node: Node, what: str) -> tuple[float, ...]:
    """A list of numbers; a lone number is a list of one."""
    items = node.items if isinstance(node, Sequence) else (node,)
    return tuple([number_of(item, what) for item in items])


def flag_of(node: Node, what: str) -> bool:
    if not isinstance(value := value_of(node, what), bool):
        raise SpecError(f"{what} must be true or false, not {brief(value)}.", line=node.line)
    return value


def setting_of(node: Node, levels_left: int = _MAX_SETTING_NESTING) -> Any:
    """Any scalar, list or mapping, as built-in values."""
    if isinstance(node, Scalar):
        return read_plain(node.text) if node.is_plain else node.text
    if not levels_left:
        problem = f"a setting is nested more than {_MAX_SETTING_NESTING} levels deep. Flatten it."
        raise SpecError(problem, line=node.line)
    if isinstance(node, Sequence):
        return [setting_of(item, levels_left - 1) for item in node.items]
    return {
        setting_of(key): setting_of(value, levels_left - 1) for key, value in node.entries.values()
    }
