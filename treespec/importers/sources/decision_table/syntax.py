"""The grammar of a cell that holds a condition, before its column has a type."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from treespec.errors import DataError
from treespec.model.spelling import QUOTED_PATTERN
from treespec.tables.cells import folded, read_number, tidy

ANYTHING = ("", "-", "–", "—", "−", "－")
OR_QUOTE = "or if it is a value, put it in double quotes"
_OPERATORS = str.maketrans(
    {**dict.fromkeys("≤≦⩽", "<="), **dict.fromkeys("≥≧⩾", ">="), "≠": "!=", "…": ".."}
    | {"＜": "<", "＞": ">", "＝": "="}
)
_QUOTED = re.compile(
    rf"""(?<![^\s,(\[\]<>=≤≥.])(?:{QUOTED_PATTERN}|[“„][^“”„]*+[“”]|'[^']*+'(?!\w))"""
)
# A spreadsheet keeps text as text by an apostrophe, which a CSV file may then show.
_APOSTROPHE = re.compile(r"^['’‘](?=[-+=@<>≤≥\d])(?![^']*+'(?!\w))")
# While a cell is parsed, each quoted text is one of the characters that Unicode leaves to programs.
_FIRST_STAND_IN, _MOST_QUOTED = 0xF0000, 100_000
_STAND_IN = re.compile("[\U000f0000-\U0010ffff]")
_DIGITS_WITH_COMMAS = re.compile(r"(?<![\w.,])\d++(?:\.\d++)*+(?:,\d++(?:\.\d++)?+)++(?!,)")
_COMMA = "\x1f"  # Stands for a comma that is within a number.
_NEGATION = re.compile(r"(?:is )?not(?: in(?= ?[(\[]))?(?: |(?=[(\[]))|(?:!=|<>) ?", re.I)
_SPECIAL_END = re.compile(r" or (missing|unlisted)$", re.I)
_COMPARISON = re.compile(r"([<>]=?) ?([^<>=]+)")
_BETWEEN = re.compile(r"([^<>=]+?) ?(<=?) ?([^<>=]*?) ?(<=?) ?([^<>=]+)")
_RANGE = re.compile(r"(?=.*[\])\[]$)([\[(\]]) ?(.+?) ?\.\. ?(.+?) ?([\])\[])")
_HALF_OPEN = re.compile(
    r"(\[) ?([^,;]+?) ?[,;] ?([^,]+?) ?(\))|(\() ?([^,;]+?) ?[,;] ?([^,]+?) ?(])"
)
_AND = re.compile(r" ?(?:\band\b|&&?) ?(?=[<>])", re.I)
_BETWEEN_ITEMS = re.compile(r",|，|、| or (?=[<>\[(\]])|(?<=\d) or (?=-?\d)", re.I)
_IN_BRACKETS = re.compile(r"\((.*)\)|\[(.*)]")
_BRACKETED_LIST = re.compile(r"in ?(?:\((.*)\)|\[(.*)])", re.I)


class CellError(DataError):
    """What is wrong with a cell, and the remedy. Whoever knows the cell's place adds that."""


class Word(NamedTuple):
    """A value as it was typed. ``is_bound`` says that it ends a comparison or a range."""

    text: str
    is_quoted: bool = False
    is_bound: bool = False


class Bounds(NamedTuple):
    """Each is a word, and whether the range includes it."""

    low: tuple[Word, bool] | None
    high: tuple[Word, bool] | None

    @property
    def words(self) -> list[Word]:
        return [end[0] for end in self if end is not None]


class Test(NamedTuple):
    """Takes any of the ``items`` or, if it ``is_negated``, any other value that is not missing."""

    items: list[Word | Bounds]
    is_negated: bool = False
    missing: bool = False
    unlisted: bool = False

    @property
    def words(self) -> list[Word]:
        parts = ([item] if isinstance(item, Word) else item.words for item in self.items)
        return [word for part in parts for word in part]


def cell_text(cell: object) -> str:
    return _APOSTROPHE.sub("", str(cell).strip(" \t\r\n\ufeff\u200b\xa0"))


def whole_word(cell: object) -> Word:
    """A cell that holds one text and no grammar, such as a name, a class or a note."""
    text = cell_text(cell)
    if re.fullmatch(QUOTED_PATTERN, text):
        with suppress(ValueError):
            return Word(json.loads(text), is_quoted=True)
    return Word(tidy(text))


def parse_test(text: str, column: str, decimal: str | None) -> Test:
    """``decimal`` is the mark that the user has named, if any."""
    return _Parser(text, column, decimal).test()


class _Parser:
    def __init__(self, text: str, column: str, decimal: str | None) -> None:
        self._quoted: list[str] = []
        self._names, self._decimal = (folded(column), "x", "?", ""), decimal
        if _STAND_IN.search(_QUOTED.sub("", text)):
            raise CellError("has an unprintable character. Type it again.")
        text = " ".join(tidy(_QUOTED.sub(self._stand_in, text)).split()).translate(_OPERATORS)
        text = re.sub(r"= ?([<>])|([<>]) =", lambda found: f"{found[1] or found[2]}=", text)
        self._has_bounds = re.search(r"[<>]|\.\.", text) is not None
        self._text = _DIGITS_WITH_COMMAS.sub(self._commas, text)

    def test(self) -> Test:
        text, specials = self._text, set()
        for _ in range(2):  # It may end in both.
            if not (found := _SPECIAL_END.search(text)):
                break
            specials.add(found[1].lower())
            text = text[: found.start()]
        if negation := _NEGATION.match(text):
            text = text[negation.end() :]
        enclosed = (_IN_BRACKETS if negation else _BRACKETED_LIST).fullmatch(text)
        if enclosed and not _RANGE.fullmatch(text):
            text = enclosed[1] or enclosed[2] or ""
        parts = [text] if _HALF_OPEN.fullmatch(text) else _BETWEEN_ITEMS.split(text)
        items = []
        for part in map(str.strip, parts):
            if again := _NEGATION.match(part):
                if not negation:
                    raise CellError("mixes values with 'not'. Write a, b or else not (a, b).")
                part = part[again.end() :]
            special = part.lower().removeprefix("is ")
            if special not in ("missing", "unlisted"):
                items.append(self._item(part))
            elif not negation:
                specials.add(special)
            elif special == "unlisted" or (items and not enclosed):
                raise CellError(
                    "can be read in two ways. 'not a' leaves out missing values, and "
                    "'not a or missing' takes them."
                )
        return Test(items, bool(negation), "missing" in specials, "unlisted" in specials)

    def _item(self, text: str) -> Word | Bounds:
        if found := _RANGE.fullmatch(text) or _HALF_OPEN.fullmatch(text):
            opening, low, high, closing = filter(None, found.groups())
            return Bounds((self._bound(low), opening == "["), (self._bound(high), closing == "]"))
        if (found := _BETWEEN.fullmatch(text)) and folded(found[3]) in self._names:
            ends = (
                (self._bound(found[1]), "=" in found[2]),
                (self._bound(found[5]), "=" in found[4]),
            )
            return Bounds(*ends)
        start = re.match(r"[^<>=]*+", text)
        if start and start[0] != text and folded(start[0]) in self._names:
            text = text[start.end() :]
        if text.startswith(("<", ">")):
            return self._comparisons(text)
        return self._word(re.sub(r"^==? ?", "", text))

    def _comparisons(self, text: str) -> Bounds:
        ends: dict[str, tuple[Word, bool]] = {}
        for part in _AND.split(text):
            found = _COMPARISON.fullmatch(part)
            if not found or found[1][0] in ends:
                raise CellError("is not a comparison. Write one like <= 2, or a range like [1..5).")
            ends[found[1][0]] = self._bound(found[2]), "=" in found[1]
        return Bounds(ends.get(">"), ends.get("<"))

    def _bound(self, text: str) -> Word:
        return self._word(text.strip())._replace(is_bound=True)

    def _word(self, text: str) -> Word:
        if _STAND_IN.fullmatch(text):
            return Word(self._quoted[ord(text) - _FIRST_STAND_IN], is_quoted=True)
        if not text or _STAND_IN.search(text) or text.startswith('"'):
            raise CellError(
                "has a value that is empty or only partly in quotes. Separate values by commas, "
                "and put quotes round a whole value."
            )
        return Word(text.replace(_COMMA, ","))

    def _stand_in(self, found: re.Match[str]) -> str:
        if len(self._quoted) == _MOST_QUOTED:
            raise CellError(f"has over {_MOST_QUOTED:,} values in quotes. Spread them over rows.")
        try:
            self._quoted.append(json.loads(found[0]) if found[0][0] == '"' else found[0][1:-1])
        except ValueError:
            raise CellError("has a backslash or line break in quotes. Write \\\\ or \\n.") from None
        return chr(_FIRST_STAND_IN + len(self._quoted) - 1)

    def _commas(self, found: re.Match[str]) -> str:
        """Digits with commas between them, which may be one number or a list of several."""
        digits, marks = found[0], self._decimal or ".,"
        numbers = [n for mark in marks if (n := read_number(digits, mark)) is not None]
        if not numbers:
            return digits
        if not (self._decimal or self._has_bounds):
            raise CellError(
                f"may be a list or a number. Write {digits.replace(',', ', ')} for the list, or "
                f"{' or '.join(map(str, numbers))} for the number."
            )
        return digits.replace(",", _COMMA)
