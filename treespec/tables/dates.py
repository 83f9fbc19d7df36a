"""Recognising dates, which a tree can only take as the values of a category."""

import math
import re
from itertools import filterfalse, islice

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
_DATE = re.compile(f"(?:{_DAY})(?:(?:t|,? ){_TIME})?", re.IGNORECASE)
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


def is_serial_date(word: str, feature: Feature) -> bool:
    """Whether the feature lists dates, and the word is a spreadsheet's number for one."""
    return _SERIAL_NUMBER.fullmatch(word) is not None and lists_dates(feature)
