"""One cell -> the number or category that it stands for."""

import datetime
import math
import numbers
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import lru_cache
from typing import Any

import numpy as np

from treespec.errors import brief
from treespec.model import Feature
from treespec.model.spelling import BOOLEANS, NUMBER_PATTERN
from treespec.tables.dates import is_incomparable_date, written_date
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


def is_missing_cell(cell: Any) -> bool:
    return (
        cell is None
        or type(cell).__name__ in ("NAType", "NaTType")  # Known without importing pandas.
        or (isinstance(cell, float | np.floating) and cell != cell)
        or (isinstance(cell, Decimal) and cell.is_nan())
        or (isinstance(cell, np.timedelta64 | np.datetime64) and bool(np.isnat(cell)))
    )


def is_duration(cell: Any) -> bool:
    return isinstance(cell, datetime.timedelta | np.timedelta64)


def is_too_large(cell: Any) -> bool:
    """Whether the cell is a whole number that no float64 can hold."""
    return isinstance(cell, int) and abs(cell) > sys.float_info.max


def seconds(durations: Any) -> Any:
    """One duration, or a numpy array of them, as float64 seconds."""
    if hasattr(durations, "to_timedelta64"):
        durations = durations.to_timedelta64()
    elif isinstance(durations, datetime.timedelta):
        return durations.total_seconds()
    return durations / np.timedelta64(1, "s")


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
    stand_ins = numbers_among(missing_words)
    return bool(stand_ins) and read_number(word, decimal) in stand_ins


def number_in(cell: Any, missing_words: frozenset[str], decimal: str | None = None) -> float | None:
    """The cell as a float64, NaN if it is missing, or None if it is no number."""
    if isinstance(cell, str):
        if is_missing_word(word := tidy(cell).strip(), missing_words, decimal):
            return math.nan
        cell = read_word(word, decimal)
    elif is_missing_cell(cell):
        return math.nan
    try:
        if is_duration(cell):
            return float(seconds(cell))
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
    """The cell's position among the feature's values: MISSING if it is missing, one past the last
    for an unlisted value, or None if it has the wrong type. A listed value is never missing."""
    if is_missing_cell(cell):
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
            code = _codes_by(loose_key, feature).get(loose_key(word, decimal), unlisted)
            return _date_code(word, feature) if code == unlisted else code
        cell = read
    if not isinstance(cell, Hashable) or is_too_large(cell):
        return None
    if feature.kind != "text":
        value = seconds(cell) if is_duration(cell) else cell
        is_number = isinstance(value, numbers.Number | np.bool_)
        return codes.get(value, unlisted) if is_number else None  # type: ignore[arg-type]
    is_number = isinstance(cell, int | float | np.integer | np.floating | np.bool_)
    if is_number and not is_duration(cell):
        # A frame's reader may have made numbers or booleans of text that looked like them.
        return _codes_by(read_word, feature).get(cell)
    for spelling in _spellings(cell):
        if spelling in codes:
            return codes[spelling]
    if isinstance(cell, numbers.Number):
        return _codes_by(read_word, feature).get(cell, unlisted)
    is_date = isinstance(cell, datetime.date | np.datetime64)
    return _date_code(_spellings(cell)[0], feature) if is_date else unlisted


def _date_code(word: str, feature: Feature) -> int | None:
    """``code_in`` for a word that the feature does not list, but that may respell a listed date."""
    if is_incomparable_date(word, feature):
        return None
    date, unlisted = written_date(word), len(feature.values)
    return _codes_by(written_date, feature).get(date, unlisted) if date else unlisted


def _spellings(cell: Any) -> list[str]:
    """The texts that training may have made of an object such as an interval or a date."""
    import pandas as pd

    if isinstance(cell, np.datetime64):
        cell = pd.Timestamp(cell)
    elif is_duration(cell):
        return [str(pd.Timedelta(cell)), str(pd.Timedelta(cell).to_pytimedelta())]
    alike = [cell]
    if isinstance(cell, pd.Interval) and isinstance(cell.left, numbers.Real):
        # pandas turns whole ends into floats once the column has a missing value.
        left, right = float(cell.left), float(cell.right)
        alike.append(pd.Interval(left, right, cell.closed))
        if left.is_integer() and right.is_integer():
            alike.append(pd.Interval(int(left), int(right), cell.closed))
    return [str(spelling) for spelling in alike]


def wrong_type(cell: Any, feature: Feature) -> str:
    """Why the feature cannot take the cell, and what to do."""
    if is_too_large(cell):
        return "this number is beyond 1.8e308, the largest float64. Correct it, or scale it down."
    if feature.kind == "number" and isinstance(cell, str) and (doubt := doubtful_number(cell)):
        return doubt
    if is_incomparable_date(tidy(str(cell)), feature):
        return (
            f"{brief(str(cell))} cannot be compared with the dates that the model lists, such as "
            f"{brief(feature.values[0])}. Format the column as such dates, and export it again."
        )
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
def numbers_among(words: frozenset[str]) -> frozenset[float]:
    return frozenset(number for word in words if (number := read_number(word)) is not None)


def loose_key(word: str, decimal: str | None = None) -> Hashable:
    """What a spreadsheet's respellings of a cell share: 1 and 1.0, true and TRUE, but not 007."""
    number = None if LEADING_ZERO.fullmatch(word) else read_number(word, decimal)
    return folded(word) if number is None else number


def _codes_by(key: Callable[[str], Hashable], feature: Feature) -> dict[Hashable, int]:
    """The positions of a text feature's values by ``key``, leaving out keys that several share."""
    # With the id in the cache's key, a look-up never compares two features value by value.
    return _cached_codes_by(key, id(feature), feature)


@lru_cache(maxsize=256)
def _cached_codes_by(
    key: Callable[[str], Hashable], _id: int, feature: Feature
) -> dict[Hashable, int]:
    keys = [key(tidy(str(value))) for value in feature.values]
    n_alike = Counter(keys)
    return {found: code for code, found in enumerate(keys) if n_alike[found] == 1}
