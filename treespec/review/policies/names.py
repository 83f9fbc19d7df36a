"""Which of a model's names a policy's word stands for, or is a slip for."""

import difflib
import re
from collections.abc import Collection

# Four letters must remain, or rating would be a form of rate.
_ENDING = re.compile(r"(?<=....)(?:al|ance|ed?|ing|ion|ment|s)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")


def other_forms(word: str, names: Collection[str]) -> list[str]:
    """The names that are another form of the word, as approved is of approval."""
    return [name for name in dict.fromkeys(names) if _stem(name) == _stem(word)]


def resembled(name: str, features: Collection[str]) -> str | None:
    """A feature that is spelled much like the name, holds it, as Sex_female holds sex, or is held
    in it, as age is in applicant_age."""
    by_spelling = {feature.casefold(): feature for feature in features}
    close = difflib.get_close_matches(name.casefold(), by_spelling, 1, 0.7)
    words = _words(name)
    related = (f for f in features if words in _words(f) or _words(f) in words)
    return by_spelling[close[0]] if close else next(related, None)


def _stem(word: str) -> str:
    return _ENDING.sub("", word.casefold())


def _words(name: str) -> str:
    return f" {' '.join(_WORD.findall(name)).casefold()} "
