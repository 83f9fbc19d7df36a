"""Users' text and numbers as literals, by rules that a template declares."""

import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal

from treespec.errors import ModelError, brief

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
