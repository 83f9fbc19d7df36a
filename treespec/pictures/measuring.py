"""How much room text needs, judged without fonts, so that every machine draws the same bytes."""

import math
import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

LINE_SPACING = 1.25
# In ems, rounded up from Helvetica's widths, which Arial and Liberation Sans share.
_ASCII_BY_WIDTH = {
    0.24: "ijl'",
    0.28: " !,./:;I[\\]ft|",
    0.36: '()-r`{}"',
    0.50: "Jcksvxyz*^",
    0.56: "0123456789#$?L_abdeghnopqu",
    0.62: "+<=>~FTZ≤≥",
    0.68: "&ABEKPSVXY",
    0.78: "CDGHNOQRUw",
    0.90: "%Mm",
    1.02: "@W",
}
_KNOWN = {char: width for width, chars in _ASCII_BY_WIDTH.items() for char in chars}
_BOLD = 1.1
_WORDS = re.compile(r"[^ _]*[ _]+|[^ _]+")
# A threshold may have 17 digits and an exponent, and is never broken, or parted from its sign.
_LONG_NUMBERS = re.compile(r"[<>≤≥] -?[\d.]{10,24}(?:e[-+]?\d{1,3})? ?")
_ASPECT = 3


class Block(NamedTuple):
    """Wrapped text, and the room that it takes."""

    lines: tuple[str, ...]
    width: int
    height: int


@lru_cache(maxsize=1 << 14)
def wrapped(text: str, size: int, room: float, bold: bool = False) -> Block:
    """Break ``text`` at its line ends, and so as to fit ``room``.

    Very long text takes more room, so that it forms a block and not a tower.
    """
    scale = size * (_BOLD if bold else 1)
    line_height = round(size * LINE_SPACING)
    lines = text.splitlines()
    widest = max(map(_ems, lines), default=0)
    if widest > room / scale:
        limit = max(room, math.sqrt(_ASPECT * _ems(text) * scale * line_height)) / scale
        limit = max([limit, *map(_ems, _LONG_NUMBERS.findall(text))])
        lines = [line for paragraph in lines for line in _broken(paragraph, limit)]
        widest = max(map(_ems, lines))
    width = math.ceil(widest * scale)
    return Block(tuple(lines), width, line_height * len(lines))


def _broken(text: str, limit: float) -> list[str]:
    if _ems(text) <= limit:
        return [text]
    lines, used = [""], 0.0
    for word in _WORDS.findall(text):
        for piece in [word] if _ems(word) <= limit else word:
            needed = _ems(piece.rstrip(" "))
            if needed and used and used + needed > limit:
                lines.append("")
                used = 0
            lines[-1] += piece
            used += _ems(piece)
    return [line.rstrip(" ") for line in lines]


def _ems(text: str) -> float:
    return sum(map(_char_ems, text))


@cache
def _char_ems(char: str) -> float:
    """Exact for East Asian scripts. For others that have no one font, on the generous side."""
    category = unicodedata.category(char)
    if category in ("Mn", "Me"):
        return 0
    if unicodedata.east_asian_width(char) in "WF":
        return 1.3 if category == "So" else 1.0
    base = unicodedata.normalize("NFD", char)[0]
    return _KNOWN.get(base) or {"Ll": 0.68, "Lu": 0.86}.get(category, 0.95)
