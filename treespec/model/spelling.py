"""The one formatter of conditions, for specs, rules and pictures."""

import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from treespec.model.features import Value
from treespec.model.floats import number_text

OR_MISSING = " or missing"
NUMBER_PATTERN = r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf)"
QUOTED_PATTERN = r'"(?:[^"\\]|\\.)*+"'
BOOLEANS = {"true": True, "false": False}
_GRAMMAR_WORDS = frozenset({"is", "not", "in", "or", "missing", "else"})
_AMBIGUOUS_NAME = re.compile(rf'[<>="]|^{NUMBER_PATTERN}$|\bin\[')
_AMBIGUOUS_BOUND = re.compile(r'[<>=\[\],"]')
_AMBIGUOUS_VALUE = re.compile(r'[\[\],"]')


def quoted(text: str) -> str:
    """JSON-quote, leaving every printable character of every script as it is."""
    escaped = json.dumps(text, ensure_ascii=False)
    if escaped.isprintable():
        return escaped
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in escaped)


@lru_cache(maxsize=1 << 12)
def name_text(name: str) -> str:
    return _bare_or_quoted(name, _AMBIGUOUS_NAME)


def value_text(value: Value) -> str:
    if isinstance(value, str):
        return _bare_or_quoted(value, _AMBIGUOUS_VALUE)
    if isinstance(value, bool):
        return "true" if value else "false"
    return number_text(value)


def spell_presence(name: str, takes_values: bool, missing: bool) -> str:
    if not takes_values:
        return f"{name_text(name)} " + ("is missing" if missing else "in []")
    return f"{name_text(name)} is not missing{OR_MISSING * missing}"


def spell_interval(
    name: str,
    low: tuple[Any, bool] | None,
    high: tuple[Any, bool] | None,
    missing: bool,
    spell: Callable[[Any], str] = number_text,
) -> str:
    """Each bound is ``(value, inclusive)``, and ``spell`` writes its value."""
    text = name_text(name)
    if high is not None:
        text = f"{text} {'<=' if high[1] else '<'} {spell(high[0])}"
        if low is not None:
            text = f"{spell(low[0])} {'<=' if low[1] else '<'} {text}"
    elif low is not None:
        text = f"{text} {'>=' if low[1] else '>'} {spell(low[0])}"
    return text + OR_MISSING * missing


def spell_ordered(name: str, low: Value | None, high: Value | None, missing: bool) -> str:
    """The values of an ordered category that are above ``low``, up to and with ``high``."""
    above, up_to = None if low is None else (low, False), None if high is None else (high, True)
    return spell_interval(name, above, up_to, missing, _bound_text)


def spell_membership(name: str, values: Sequence[Value], negated: bool, missing: bool) -> str:
    listed = ", ".join(map(value_text, values))
    if len(values) == 1:
        test = f"is not {listed}" if negated else f"is {listed}"
    else:
        test = f"not in [{listed}]" if negated else f"in [{listed}]"
    return f"{name_text(name)} {test}{OR_MISSING * missing}"


def label_bounds(low: tuple[Value, bool] | None, high: tuple[Value, bool] | None) -> str:
    """Bounds for a picture's edge, without the feature. Each is ``(value, inclusive)``."""
    if low is not None and low == high:
        return f"= {_label_value(low[0])}"
    sides = []
    if low is not None:
        sides.append(f"{'≥' if low[1] else '>'} {_label_value(low[0])}")
    if high is not None:
        sides.append(f"{'≤' if high[1] else '<'} {_label_value(high[0])}")
    return " and ".join(sides)


def label_values(values: Sequence[Value], negated: bool) -> str:
    """A set of a category's values for a picture's edge, without the feature."""
    listed = ", ".join(map(_label_value, values))
    if not negated:
        return listed
    return f"not {listed}" if len(values) == 1 else f"none of {listed}"


def _label_value(value: Value) -> str:
    """As in a spec, except that a quote within a value, as in 5", is no reason to quote it."""
    if isinstance(value, str):
        unquoted = value[:1] + value[1:].replace('"', "'")
        if value_text(unquoted) == unquoted:
            return value
    return value_text(value)


def _bound_text(value: Value) -> str:
    return _bare_or_quoted(value, _AMBIGUOUS_BOUND) if isinstance(value, str) else value_text(value)


def _bare_or_quoted(text: str, ambiguous: re.Pattern[str]) -> str:
    words = text.split(" ")
    is_bare = (
        all(words)
        and text.isprintable()
        and _GRAMMAR_WORDS.isdisjoint(words)
        and not ambiguous.search(text)
    )
    return text if is_bare else quoted(text)
