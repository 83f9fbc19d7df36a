"""Identifiers that stay close to the user's names, and never meet."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_MOST_BYTES = 48
# The oldest table of characters, so that every compiler and every Python agrees on the letters.
_UNICODE = unicodedata.ucd_3_2_0
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Signs that are often all that tells two labels apart, as in <=50K and >50K.
_SIGNS = {"<=": "up to", "<": "under", ">=": "from", ">": "over", "-": "minus", "+": "plus"}
_SIGN = re.compile(r"[<>]=?(?= ?-?[0-9])|^-(?=[0-9])|\+$")


def _pascal(words: list[str]) -> str:
    return "".join(word[0].upper() + word[1:] for word in words)


_STYLES: dict[str, Callable[[list[str]], str]] = {
    "as is": "_".join,
    "snake": lambda words: "_".join(words).lower(),
    "upper": lambda words: "_".join(words).upper(),
    "camel": lambda words: words[0].lower() + _pascal(words[1:]),
    "pascal": _pascal,
}


class Names:
    """One scope of identifiers.

    ``style`` is "as is", "snake", "upper", "camel" or "pascal". No identifier is one of the
    words in ``reserved``. ``letters`` narrows the letters to a regular expression's class.
    """

    def __init__(
        self,
        style: str = "as is",
        reserved: str = "",
        letters: str = r"\w",
        ignores_case: bool = False,
    ) -> None:
        self._style = style
        self._key = str.casefold if ignores_case else str
        self._taken = set(map(self._key, reserved.split()))
        self._letter = re.compile(f"[0-9{letters}]")
        self._counts: dict[str, int] = {}

    def take(self, value: object, prefix: str = "", fallback: str = "value") -> str:
        """A new identifier for a name or value. ``fallback`` leads where its words cannot."""
        wanted = name = self._spelled(value, prefix, fallback)
        while self._key(name) in self._taken:
            self._counts[wanted] = count = self._counts.get(wanted, 1) + 1
            name = f"{wanted}{'' if self._style in ('camel', 'pascal') else '_'}{count}"
        self._taken.add(self._key(name))
        return name

    def take_all(
        self, values: Iterable[object], prefix: str = "", fallback: str = "value"
    ) -> list[str]:
        """An identifier for each. One that is an identifier already has first claim on it."""
        given = list(values)
        changes = [self._spelled(value, prefix, fallback) != f"{prefix}{value}" for value in given]
        order = sorted(range(len(given)), key=changes.__getitem__)
        names = {position: self.take(given[position], prefix, fallback) for position in order}
        return [names[position] for position in range(len(given))]

    def _spelled(self, value: object, prefix: str, fallback: str) -> str:
        text = _SIGN.sub(lambda sign: f" {_SIGNS[sign[0]]} ", str(value))
        if self._style != "as is":
            text = _HUMP.sub(" ", text)
        kept = "".join(map(self._kept, unicodedata.normalize("NFKC", text)))
        words = kept.strip().encode()[:_MOST_BYTES].decode(errors="ignore").split()
        if not words or not (prefix or self._can_start(words[0][0])):
            words.insert(0, fallback)
        styled = unicodedata.normalize("NFKC", _STYLES[self._style](words))
        return prefix + "".join(char for char in styled if char == "_" or char.isalnum())

    def _can_start(self, char: str) -> bool:
        # Some languages export only a name that starts with a capital, which many scripts lack.
        return char.upper().isupper() if self._style == "pascal" else char.isidentifier()

    def _kept(self, char: str) -> str:
        """The character, or else the same without its accent, or else a space between words."""
        for form in (char, unicodedata.normalize("NFD", char)[0]):
            kind = _UNICODE.category(form)
            is_letter = kind in ("Lu", "Ll", "Lo", "Lm", "Nd") and f"x{form}".isidentifier()
            if is_letter and self._letter.match(form):
                return form
        return "" if _UNICODE.category(char).startswith("M") else " "
