"""One cell -> the number or category that it stands for."""

import math
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.model import Feature
from treespec.model.spelling import BOOLEANS, NUMBER_PATTERN
from treespec.tables.options import option

MISSING = -1
LEADING_ZERO = re.compile(r"0[0-9]{1,300}")
_NUMBER = re.compile(f"{NUMBER_PATTERN}(?:inity)?", re.IGNORECASE)
_PADDING = " \t\r\n\0\ufeff\u200b"
# By decimal mark: what may stand between thousands, and digits so grouped (also as in India).
_GROUP_MARKS = {".": ", '’", ",": ". '’", None: " '’"}
_GROUPED = {
    decimal: re.compile(
        rf"[-+]?[1-9]\d{{0,2}}(?:[{marks}]\d\d\d?)*[{marks}]\d{{3}}(?:[{decimal or '.'}]\d+)?"
    )
    for decimal, marks in _GROUP_MARKS.items()
}


def is_gap(cell: Any) -> bool:
    return (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float | np.floating) and cell != cell)
    )


def tidy(text: str) -> str:
    """A file's text without its padding, and with accents and spaces in their usual form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
    return text.strip(_PADDING)


def folded(text: str) -> str:
    """What spellings that differ only in case, padding or width have in common."""
    return " ".join(unicodedata.normalize("NFKC", tidy(text)).casefold().split())


def read_number(text: str, decimal: str | None = None) -> int | float | None:
    """The number that stripped text spells, if any. A comma needs the ``decimal`` mark."""
    if not text.isascii():  # Full-width digits, other spaces and the true minus sign.
        if not all(char.isdecimal() or not char.isnumeric() for char in text):
            return None  # 10² is not 102.
        text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if decimal == "," or not _NUMBER.fullmatch(text):
        if _GROUPED[decimal].fullmatch(text):
            text = re.sub(f"[{_GROUP_MARKS[decimal]}]", "", text)
        elif decimal != "," or "." in text:
            return None
        if not _NUMBER.fullmatch(text := text.replace(",", ".")):
            return None
    return int(text) if text.lstrip("+-").isdigit() and len(text) < 300 else float(text)


def read_word(text: str, decimal: str | None = None) -> bool | int | float | None:
    """The boolean or number that stripped text spells, if any."""
    number = read_number(text, decimal)
    return BOOLEANS.get(text.lower()) if number is None else number


def is_missing_word(word: str, missing_words: frozenset[str], decimal: str | None) -> bool:
    """Where a missing word is a number, such as -999, so are its other spellings."""
    if word in missing_words:
        return True
    stand_ins = _numbers_among(missing_words)
    return bool(stand_ins) and read_number(word, decimal) in stand_ins


def number_in(cell: Any, missing_words: frozenset[str], decimal: str | None = None) -> float | None:
    """The cell as a float64, NaN for a gap, or None if it is no number."""
    if isinstance(cell, str):
        if is_missing_word(word := cell.strip(), missing_words, decimal):
            return math.nan
        cell = read_word(word, decimal)
    elif is_gap(cell):
        return math.nan
    try:
        return float(cell) if isinstance(cell, numbers.Number | np.bool_) else None  # type: ignore[arg-type]
    except (TypeError, OverflowError):
        return None


def code_in(
    cell: Any,
    feature: Feature,
    is_text: bool,
    missing_words: frozenset[str],
    decimal: str | None = None,
) -> int | None:
    """The cell's position among the feature's values: MISSING for a gap, one past the last for
    an unlisted value, or None if it has the wrong type. A listed value is never missing."""
    if is_gap(cell):
        return MISSING
    codes, unlisted = feature.codes, len(feature.values)
    if isinstance(cell, str):
        if cell in codes or (feature.kind == "text" and not is_text):
            return codes.get(cell, unlisted)
        word = tidy(cell)
        read = word if feature.kind == "text" else read_word(word, decimal)
        if read in codes:
            return codes[read]
        if is_missing_word(word, missing_words, decimal):
            return MISSING
        if feature.kind == "text":
            return _loose_codes(feature).get(_loose(word, decimal), unlisted)
        cell = read
    if not isinstance(cell, numbers.Number | np.bool_):
        return None
    if feature.kind != "text":
        return codes.get(cell, unlisted)  # type: ignore[call-overload, no-any-return]
    # A frame's reader may have made numbers or booleans of text that looked like them.
    matches = [code for value, code in codes.items() if read_word(str(value)) == cell]
    return matches[0] if len(matches) == 1 else None


def wrong_type(cell: Any, feature: Feature) -> str:
    if feature.kind == "number" and isinstance(cell, str) and (doubt := doubtful_number(cell)):
        return doubt
    wanted = {"text": "text", "number": "a number", "boolean": "true or false"}[feature.kind]
    return (
        f"{brief(cell)} is not {wanted}. Correct it, or if it means missing, leave it empty or "
        f"name it with {option('na')}."
    )


def doubtful_number(text: str) -> str | None:
    """What to tell of a cell that is a number only once the decimal mark is known."""
    readings = [
        f"{number} if it is {mark!r}"
        for mark in ".,"
        if (number := read_number(text.strip(), mark)) is not None
    ]
    if not readings:
        return None
    return (
        f"{brief(text)} depends on the decimal mark: it is {' and '.join(readings)}. "
        f"Write all numbers alike, and give the mark with {option('decimal')}."
    )


@lru_cache(maxsize=16)
def _numbers_among(words: frozenset[str]) -> frozenset[float]:
    return frozenset(number for word in words if (number := read_number(word)) is not None)


def _loose(word: str, decimal: str | None = None) -> Hashable:
    """What a spreadsheet's respellings of a cell share: 1 and 1.0, true and TRUE, but not 007."""
    number = None if LEADING_ZERO.fullmatch(word) else read_number(word, decimal)
    return folded(word) if number is None else number


@lru_cache(maxsize=256)
def _loose_codes(feature: Feature) -> dict[Hashable, int]:
    keys = [_loose(tidy(str(value))) for value in feature.values]
    n_alike = Counter(keys)
    return {key: code for code, key in enumerate(keys) if n_alike[key] == 1}
