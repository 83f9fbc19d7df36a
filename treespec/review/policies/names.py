"""Which of a model's names a policy's word stands for, or is a slip for."""

import difflib
import re
from collections.abc import Collection

_ENDING = re.compile(r"(?<=...)(?:al|ance|ed?|ing|ion|ment|s)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")


def inflected(word: str, names: Collection[str]) -> str | None:
    """The one name that is another form of the word, as approved is of approval."""
    found = [name for name in names if _stem(name) == _stem(word)]
    return found[0] if len(found) == 1 else None


def resembled(name: str, features: Collection[str]) -> str | None:
    """A feature that is spelled much like the name, or holds it, as Sex_female holds sex."""
    by_spelling = {feature.casefold(): feature for feature in features}
    close = difflib.get_close_matches(name.casefold(), by_spelling, 1, 0.7)
    holders = (feature for feature in features if _words(name) in _words(feature))
    return by_spelling[close[0]] if close else next(holders, None)


def _stem(word: str) -> str:
    return _ENDING.sub("", word.casefold())


def _words(name: str) -> str:
    return f" {' '.join(_WORD.findall(name)).casefold()} "
