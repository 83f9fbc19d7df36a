"""A policy's line as someone typed it -> a plain sentence, with no comment or bullet."""

import re
from collections.abc import Iterable

from treespec.errors import ModelError
from treespec.model import Model
from treespec.model.spelling import QUOTED_PATTERN, quoted

_MOST_WORDS, _MOST_CHARACTERS = 200, 20_000
_ENCLOSED = re.compile(rf'{QUOTED_PATTERN}|\[(?:{QUOTED_PATTERN}|[^\["\]])*+\]')
_BULLET = re.compile(r"(?:[-*+•◦▪‣·\N{EN DASH}\N{EM DASH}]|[0-9]+[.)]) ")
_SIGNS = {"≤": "<=", "≥": ">=", "\N{MINUS SIGN}": "-"}
_OTHER_QUOTES = "“”„«»'`\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_IN_OTHER_QUOTES = rf"(?<!\w)[{_OTHER_QUOTES}](?P<name>.{{1,200}}?)[{_OTHER_QUOTES}](?!\w)"
_RESPELLED = (
    rf"(?P<sign>[{''.join(_SIGNS)}])|(?P<spaces>\s\s+|[^\S ])"
    r"|(?P<capitals>\b(?:IS|NOT|IN|OR|MISSING)\b)"
)
_NEEDS_CLEANING = re.compile(rf"[{_OTHER_QUOTES}]|{_RESPELLED}")


def blanked(text: str) -> str:
    """The text at the same length, with what stands in double quotes or square brackets hidden."""
    return _ENCLOSED.sub(_hidden, text)


def quotes_blanked(text: str) -> str:
    return re.sub(QUOTED_PATTERN, _hidden, text)


class LineCleaner:
    """Leaves alone what stands in double quotes, and the model's own names, classes and values."""

    def __init__(self, model: Model) -> None:
        values = (value for feature in model.features.values() for value in feature.values)
        outcomes = (model.target, *(model.classes or ()))
        self._names = {n for n in (*outcomes, *model.features, *values) if isinstance(n, str)}
        self._with_hash = [name for name in self._names if "#" in name]
        self._with_typography = [name for name in self._names if _NEEDS_CLEANING.search(name)]
        self._openings = tuple(f"{outcome} never " for outcome in outcomes)

    def sentence(self, line: str) -> str:
        """Empty for a blank line or a comment. Raises ModelError if it is too long."""
        text = self._without_comment(line).strip()
        if len(text) > _MOST_CHARACTERS or len(blanked(text).split()) > _MOST_WORDS:
            raise ModelError(
                f"a statement has at most {_MOST_WORDS} words and {_MOST_CHARACTERS:,} characters. "
                "Split this one."
            )
        if _NEEDS_CLEANING.search(text):
            kept = _any_of(name for name in self._with_typography if name in text)
            text = re.sub(
                f"{kept}|{QUOTED_PATTERN}|{_IN_OTHER_QUOTES}|{_RESPELLED}", self._plain, text
            )
        bullet = _BULLET.match(text)
        # A class may look like a bullet, as in "+ never falls as income rises".
        return text[bullet.end() :] if bullet and not text.startswith(self._openings) else text

    def _without_comment(self, line: str) -> str:
        """A # after a space starts a comment, unless it is in quotes, a list or a name."""
        if line.lstrip().startswith("#"):
            return ""
        if "#" not in line:
            return line
        names = _any_of(name for name in self._with_hash if name in line)
        hidden = re.sub(names, _hidden, blanked(line[: _MOST_CHARACTERS + 1]))
        return line[: found.start()] if (found := re.search(r"\s#", hidden)) else line

    def _plain(self, found: re.Match[str]) -> str:
        if found["sign"]:
            return _SIGNS[found["sign"]]
        if found["spaces"]:
            return " "
        if found["capitals"]:
            return found["capitals"].lower()
        # Double quotes also say that an unknown name is no typo. Other quotes must not.
        return quoted(found["name"]) if found["name"] in self._names else found[0]


def _any_of(names: Iterable[str]) -> str:
    """A pattern for the longest of these names that stands as whole words."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return rf"(?<!\w)(?:{choices})(?!\w)" if choices else "(?!)"


def _hidden(found: re.Match[str]) -> str:
    return "_" * len(found[0])
