"""Users' text and numbers as literals, by rules that a template declares."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from treespec.errors import ModelError, brief
from treespec.model import Value

_BEYOND_PLAIN_ASCII = "[^ -~]"


def _json_escape(char: str) -> str:
    return json.dumps(char)[1:-1] if char != "\x7f" else "\\u007f"


class Escaper:
    """Makes text safe inside one kind of literal or comment.

    Each key of ``escapes`` is replaced by its value, in one pass. Any other character that is not
    printable becomes ``unprintable(character)``, which by default is its JSON escape.
    """

    def __init__(
        self, escapes: Mapping[str, str], unprintable: Callable[[str], str] = _json_escape
    ) -> None:
        self._escapes, self._unprintable = escapes, unprintable
        self._pattern = re.compile("|".join([*map(re.escape, escapes), _BEYOND_PLAIN_ASCII]))

    def __call__(self, text: str) -> str:
        return self._pattern.sub(self._escaped, text)

    def _escaped(self, match: re.Match[str]) -> str:
        found = match[0]
        if found in self._escapes:
            return self._escapes[found]
        return found if found.isprintable() else self._unprintable(found)


@dataclass
class Literals:
    """Call it with a class or category to get its literal; docs/templates.md has the arguments.

    ``has_unicode`` tells whether any text so far went beyond ASCII.
    """

    escape: Callable[[str], str]
    infinities: Sequence[str]
    booleans: Sequence[str] = ("false", "true")
    finite: Callable[[float], str] = repr
    wholes_are_floats: bool = False
    longest_text: float = math.inf
    takes_zero_byte: bool = True
    language: str = "this language"
    has_unicode: bool = False

    def __call__(self, value: Value) -> str:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, bool):
            return self.booleans[value]
        return self.number(value) if self.wholes_are_floats else str(value)

    def each(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self, values))

    def number(self, value: float) -> str:
        """A float64 that reads back exactly."""
        return self.infinities[value < 0] if math.isinf(value) else self.finite(float(value))

    def numbers(self, values: Iterable[float]) -> str:
        return ", ".join(map(self.number, values))

    def labels(self, kind: str, whole: str) -> Callable[[Value], str]:
        """What writes a model's classes, with the form ``whole`` if that is their ``kind``."""
        return (lambda label: whole % label) if kind == "whole" else self

    def _text(self, text: str) -> str:
        if not self.takes_zero_byte:
            check_no_zero(text, self.language)
        if len(text.encode("utf-16-le", "surrogatepass")) > 2 * self.longest_text:
            raise ModelError(
                f"{brief(text)} is too long for a string in {self.language}. "
                "Shorten it in the spec."
            )
        self.has_unicode |= not text.isascii()
        return f'"{self.escape(text)}"'


def check_no_zero(text: str, language: str) -> None:
    """Refuse text that holds a zero byte, in a language where that would end it."""
    if "\0" in text:
        raise ModelError(
            f"{brief(text)} holds a zero byte, which text in {language} cannot. "
            "Rename it in the spec."
        )


def is_exact_decimal(number: float) -> bool:
    """Whether the number's shortest text is the number itself, as 2.5 is and 0.1 is not."""
    return Decimal(repr(number)) == Decimal(number)
