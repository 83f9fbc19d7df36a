"""Which of a model's names a policy's word stands for, or is a typo for."""

import difflib
import re
import unicodedata
from collections.abc import Collection

# Four letters must remain, or "rating" would be a form of "rate".
_ENDING = re.compile(r"(?<=....)(?:al|ance|ed?|ing|ion|ment|s)$")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")


def other_forms(word: str, names: Collection[str]) -> list[str]:
    """The names that are another form of the word, as "approved" is of "approval"."""
    return [name for name in dict.fromkeys(names) if _stem(name) == _stem(word)]


def same_but_for_spelling(name: str, features: Collection[str]) -> str | None:
    """A feature whose name differs only in case, accents, spaces or punctuation."""
    letters = _letters(name)
    return next((feature for feature in features if letters and _letters(feature) == letters), None)


def resembled(name: str, features: Collection[str]) -> str | None:
    """A feature that is spelled much like the name, holds it, as "Sex_female" holds "sex", or is
    held in it, as "age" is in "applicant_age"."""
    by_spelling = {feature.casefold(): feature for feature in features}
    if close := difflib.get_close_matches(name.casefold(), by_spelling, 1, 0.7):
        return by_spelling[close[0]]
    words, letters = _words(name), sorted(_letters(name))
    for feature in features:
        own_words = _words(feature)
        # Two swapped letters leave a short name too different for difflib.
        if words in own_words or own_words in words or sorted(_letters(feature)) == letters:
            return feature
    return None


def _stem(word: str) -> str:
    return _ENDING.sub("", word.casefold())


def _words(name: str) -> str:
    return f" {' '.join(_WORD.findall(name)).casefold()} "


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
