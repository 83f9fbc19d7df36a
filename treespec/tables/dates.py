"""Recognising dates, which a tree can only take as the values of a category."""

import math
import re
from functools import lru_cache
from itertools import filterfalse, islice
from typing import NamedTuple

from treespec.model import Feature

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"[0-2]?\d:[0-5]\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[-+]\d\d:?\d\d))?"
_DAY = "|".join(
    [
        r"[12]\d{3}[-/.年][01]?\d[-/.月][0-3]?\d日?",
        r"[0-3]?\d[-/.][0-3]?\d[-/.][12]\d{3}|[0-3]?\d/[0-3]?\d/\d\d|[0-3]\d[-.][0-3]\d[-.]\d\d",
        rf"[0-3]?\d\.?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} [0-3]?\d,? [12]\d{{3}}",
    ]
)
_DATE = re.compile(f"({_DAY})(?:(?:t|,? )({_TIME}))?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[0:.,]*")
_DATE_SHARE = 0.8
# Spreadsheets count days from 1900, which gives five digits from 1927 to 2173.
_SERIAL_NUMBER = re.compile(r"[1-9]\d{4}(?:[.,]\d+)?")


def lists_dates(feature: Feature) -> bool:
    """Whether the feature's values are days, with or without a time."""
    values = feature.values
    if feature.kind != "text":
        return False
    others = filterfalse(_DATE.fullmatch, map(str, values))
    n_allowed = len(values) - math.ceil(_DATE_SHARE * len(values))
    return next(islice(others, n_allowed, None), None) is None


class WrittenDate(NamedTuple):
    """A date as far as it can be read without knowing whether the day or the month comes first.

    Attributes:
        layout: Dates can be compared only if this is the same.
        parts: The day's numbers without leading zeros, and any month's name, as they are ordered.
        time: Empty for midnight, which is how pandas and databases write a plain day.
    """

    layout: str
    parts: tuple[str, ...]
    time: str


def written_date(word: str) -> WrittenDate | None:
    if not (found := _DATE.fullmatch(word.lower())):
        return None
    day, time = found.groups("")
    parts = tuple(part.lstrip("0") for part in re.findall(r"\d+|[a-z]+", day))
    # After a year, the month always comes before the day.
    layout = "year first" if day[:4].isdigit() else re.sub(r"\d\d?|[a-z]+", _placeholder, day)
    return WrittenDate(layout, parts, "" if _MIDNIGHT.fullmatch(time) else time)


def _placeholder(part: re.Match[str]) -> str:
    return "9" if part[0].isdigit() else "a"


def is_incomparable_date(word: str, feature: Feature) -> bool:
    """Whether the feature lists dates, and the word may be one of them in another layout, or a
    spreadsheet's number for one."""
    if date := written_date(word):
        layout = date.layout
    elif _SERIAL_NUMBER.fullmatch(word):
        layout = "serial"
    else:
        return False
    # With the id in the cache's key, a look-up never compares two features value by value.
    listed = _listed_layouts(id(feature), feature)
    return bool(listed) and layout not in listed


@lru_cache(maxsize=256)
def _listed_layouts(_id: int, feature: Feature) -> frozenset[str]:
    dates = map(written_date, map(str, feature.values)) if lists_dates(feature) else ()
    return frozenset(date.layout for date in dates if date)
