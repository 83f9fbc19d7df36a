"""Attributes that networkx can write as GraphML, which holds only text and single numbers."""

import copy
import json
from collections.abc import Mapping
from typing import Any, NoReturn

import networkx as nx

from treespec.errors import ModelError, brief


class Attributes(dict[str, Any]):
    """A dict whose ``items()`` gives each list or mapping as JSON text. networkx's writers read
    attributes through that method, and everything else sees the values themselves."""

    def items(self) -> Any:
        return [
            (key, json.dumps(value, ensure_ascii=False) if _is_compound(value) else value)
            for key, value in super().items()
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        return Attributes, (dict(self),)  # By default, pickle and copy would take the text.


class FrozenAttributes(Attributes):
    """``nx.freeze`` guards the shape alone; an edit to an attribute would be lost unnoticed."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise nx.NetworkXError("a tree's graph is frozen: edit a .copy() of it")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


class TreeGraph(nx.DiGraph):  # type: ignore[type-arg]
    """A directed graph that keeps such attributes when it is copied."""

    node_attr_dict_factory = graph_attr_dict_factory = Attributes

    def copy(self, as_view: bool = False) -> Any:
        copied = super().copy(as_view)
        if not as_view:
            copied.graph.update(copy.deepcopy(dict(self.graph)))
        return copied


def compound(attributes: Mapping[str, Any], key: str) -> Any:
    """An attribute that is a list or a mapping, whether or not it has been through a file."""
    value = attributes.get(key)
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        raise ModelError(f"{key} is the text {brief(value)}. Give it as a list.") from None


def _is_compound(value: Any) -> bool:
    return isinstance(value, tuple | list | dict)
