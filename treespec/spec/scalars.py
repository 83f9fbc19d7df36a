"""YAML scalars: read as YAML 1.2 does, and written so that YAML 1.1 readers agree."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from treespec.model.features import Value, plain_value
from treespec.model.floats import number_text

_INTEGER = re.compile(r"[-+]?[0-9]{1,300}")
_OTHER_BASE = re.compile(r"0o[0-7]{1,250}|0x[0-9a-fA-F]{1,250}")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_LOWER_CASE_WORDS: dict[str, Value | None] = {
    "": None,
    "~": None,
    "null": None,
    "true": True,
    "false": False,
    ".inf": math.inf,
    "+.inf": math.inf,
    "-.inf": -math.inf,
    ".nan": math.nan,
}
_WORDS = {
    spelling: value
    for word, value in _LOWER_CASE_WORDS.items()
    for spelling in (word, word.title().replace("Nan", "NaN"), word.upper())
}

_PLAIN_TEXT = re.compile(r"\w[^,\[\]{}#:?]*(?<! )")
_PLAIN_KEY = re.compile(r"(?:\w|-[0-9]|-inf).*(?<![ :])")
# Whatever some YAML version might take for a boolean, null, number, date or time.
_LOOKS_TYPED = re.compile(r"y|n|yes|no|on|off|true|false|null|[0-9_][-+0-9a-fxotz_. ]*", re.I)


@lru_cache(maxsize=1 << 12)
def read_plain(text: str) -> Value | None:
    """The value of an unquoted scalar."""
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return int(text, 0) if _OTHER_BASE.fullmatch(text) else _WORDS.get(text, text)


def write_number(number: float) -> str:
    if type(number) is int:
        return str(number)
    text = number_text(float(number) + 0.0)
    if "e" in text and "." not in text:
        return text.replace("e", ".0e")
    return text.replace("inf", ".inf").replace("nan", ".nan")


@lru_cache(maxsize=1 << 12)
def write_text(text: str) -> str:
    if not text.isprintable():
        return '"' + "".join(map(_escaped, text)) + '"'
    if _PLAIN_TEXT.fullmatch(text) and not _LOOKS_TYPED.fullmatch(text):
        return text
    return _single_quoted(text)


def write_condition(text: str) -> str:
    """A condition as a key. It is printable, and its operator keeps it from looking typed."""
    if _PLAIN_KEY.fullmatch(text) and ": " not in text and " #" not in text:
        return text
    return _single_quoted(text)


def is_plain_name(text: str) -> bool:
    """Whether every comparison of a feature, as its name is spelled, is a key as it stands."""
    return write_condition(text) == text and not is_long_key(text + 100 * " ")


def write_flow(value: Any) -> str:
    """A scalar, or a list or mapping of them, on one line."""
    if isinstance(value, str):
        return write_text(value)
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, int | float):
        return write_number(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(write_flow, value))}]"
    if isinstance(value, Mapping):
        entries = (f"{_flow_key(key)}: {write_flow(item)}" for key, item in value.items())
        return f"{{{', '.join(entries)}}}"
    return write_flow(plain_value(value))


def is_long_key(key: str) -> bool:
    """YAML finds the colon of a key only within 1,024 characters; a longer key starts with ?."""
    return len(key) > 1024


def _flow_key(key: object) -> str:
    text = write_flow(key)
    return f"? {text} " if is_long_key(text) else text


def _single_quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escaped(char: str) -> str:
    if char in '"\\':
        return "\\" + char
    return char if char.isprintable() else char.encode("unicode_escape").decode()
