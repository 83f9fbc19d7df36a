"""The phrases that rules, outlines and pictures share."""

from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from treespec.model import Model, Value
from treespec.model.floats import number_text
from treespec.model.spelling import quoted, value_text
from treespec.text.environment import environment

_SHARED = "text/phrases.j2"


def phrases_for(model: Model, template: str = _SHARED) -> Any:
    """The macros of a template, speaking of ``model``."""
    context = {"model": model, "label": label_text, "number": number_text}
    if template != _SHARED:
        context["say"] = phrases_for(model)
    exported = vars(environment().get_template(template).make_module(context))
    # Calling a macro is slow, and large trees say the same few things again and again.
    remembered = lru_cache(maxsize=None, typed=True)
    return SimpleNamespace(
        **{name: remembered(it) if callable(it) else it for name, it in exported.items()}
    )


def label_text(label: Value) -> str:
    """A name or class that stands alone, and so needs quotes only if it could not be seen."""
    if not isinstance(label, str):
        return value_text(label)
    return label if label and label.isprintable() and label == label.strip() else quoted(label)
