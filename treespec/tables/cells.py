"""One cell -> the number or category that it stands for."""

import math
import numbers
import re
from typing import Any

import numpy as np
import pandas as pd

from treespec.errors import brief
from treespec.model import Feature
from treespec.model.spelling import NUMBER_PATTERN

MISSING = -1
_NUMBER = re.compile(f"{NUMBER_PATTERN}(?:inity)?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}


def is_gap(cell: Any) -> bool:
    return (
        cell is None
        or cell is pd.NA
        or cell is pd.NaT
        or (isinstance(cell, float | np.floating) and cell != cell)
    )


def read_word(text: str) -> bool | int | float | None:
    """The boolean or number that stripped text spells, if any."""
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() and len(text) < 300 else float(text)
    return _BOOLEANS.get(text.lower())


def number_in(cell: Any, missing_words: frozenset[str]) -> float | None:
    """The cell as a float64, NaN for a gap, or None if it is no number."""
    if is_gap(cell):
        return math.nan
    if isinstance(cell, str):
        if cell.strip() in missing_words:
            return math.nan
        cell = read_word(cell.strip())
    return float(cell) if isinstance(cell, numbers.Number | np.bool_) else None  # type: ignore[arg-type]


def code_in(
    cell: Any, feature: Feature, is_text: bool, missing_words: frozenset[str]
) -> int | None:
    """The cell's position among the feature's values: MISSING for a gap, one past the last for
    an unlisted value, or None if it has the wrong type. A listed value is never missing."""
    if is_gap(cell):
        return MISSING
    codes, unlisted = feature.codes, len(feature.values)
    if isinstance(cell, str):
        if cell in codes or (feature.kind == "text" and not is_text):
            return codes.get(cell, unlisted)
        word = cell.strip()
        if word not in codes and word in missing_words:
            return MISSING
        if feature.kind == "text":
            return codes.get(word, unlisted)
        cell = read_word(word)
    if not isinstance(cell, numbers.Number | np.bool_):
        return None
    if feature.kind != "text":
        return codes.get(cell, unlisted)  # type: ignore[call-overload, no-any-return]
    # A frame's reader may have made numbers or booleans of text that looked like them.
    matches = [code for value, code in codes.items() if read_word(str(value)) == cell]
    return matches[0] if len(matches) == 1 else None


def wrong_type(cell: Any, feature: Feature) -> str:
    wanted = {"text": "text", "number": "a number", "boolean": "true or false"}[feature.kind]
    return f"{brief(cell)} is not {wanted}. Correct it, or leave it empty if it is missing."
