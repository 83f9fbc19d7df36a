"""What XGBoost's category codes stand for."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from treespec.errors import OptionError, brief
from treespec.importers.columns import Column, Numbers, from_pandas
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import (
    CODES_DO_NOT_APPLY,
    PASS_CODES,
    PASS_DATA,
    SourceError,
    damaged,
)
from treespec.importers.sources.xgboost.trees import category_sets

# XGBoost numbers the types of integer levels from 9.
_INTEGER_TYPES = dict(
    enumerate(["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"], start=9)
)


def with_categories(
    inputs: Inputs, document: Any, forest: Any, raw_trees: Sequence[Any], context: Context
) -> list[Column]:
    """The columns, with levels or codes on those that XGBoost takes as categories."""
    learner, columns = document["learner"], list(inputs.columns)
    highest_code: dict[int, int] = {}
    for raw in raw_trees:
        for node, codes in category_sets(raw).items():
            index = raw["split_indices"][node]
            highest_code[index] = max([highest_code.get(index, 0), *codes])
    declared = {i for i, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
    encodings = forest.get("cats", {}).get("enc", ())
    if len(encodings) not in (0, len(columns)):
        raise damaged("the categories of some columns are lost")
    stored = {index: encoding for index, encoding in enumerate(encodings) if encoding["values"]}
    if context.category_codes and (stored or not (declared or highest_code)):
        raise OptionError(CODES_DO_NOT_APPLY)
    # A model without column names was trained on an array, which can hold nothing but codes.
    takes_codes = context.category_codes or bool(stored) or not learner.get("feature_names")
    for index in sorted({*declared, *highest_code, *stored}):
        column, highest = columns[index], highest_code.get(index, -1)
        is_encoded = not isinstance(column, Numbers) or bool(column.steps)
        if index in stored:
            columns[index] = _stored(column, stored[index], highest, document["version"], context)
        elif takes_codes or is_encoded:
            columns[index] = column.coded(range(highest + 1)) if highest >= 0 else column
        elif highest >= 0 or (context.data is not None and column.name in context.data.names):
            columns[index] = _from_table(column, highest, context)
    return columns


def _from_table(column: Column, highest_code: int, context: Context) -> Column:
    """A column that may have been a pandas category, whose levels XGBoost has not stored."""
    levels = context.categories(column.name)
    if levels is None:
        raise SourceError(
            f"the model has only codes for the categories of {brief(column.name)}, as XGBoost "
            f"before 3.1 keeps no names. {PASS_DATA} {PASS_CODES}"
        )
    if len(levels) <= highest_code:
        raise SourceError(
            f"the model knows at least {highest_code + 1} categories of {brief(column.name)}, but "
            f"the table has {len(levels)}. Pass the whole training table. {PASS_CODES}"
        )
    are_integers = all(type(level) in (int, float) and level % 1 == 0 for level in levels)
    return from_pandas(column, levels, "int64" if are_integers else "object")


def _stored(
    column: Column, encoding: Any, highest_code: int, version: list[int], context: Context
) -> Column:
    """A column that was a pandas category, whose levels XGBoost has stored."""
    if "offsets" in encoding:
        levels, dtype = _text_levels(column.name, encoding, version, context), "object"
    else:
        levels, dtype = encoding["values"], _INTEGER_TYPES[encoding["type"]]
    if len(levels) <= highest_code:
        raise damaged(f"{brief(column.name)} lacks some of its categories")
    return from_pandas(column, levels, dtype)


def _text_levels(name: str, encoding: Any, version: list[int], context: Context) -> list[str]:
    stored = bytes(byte & 0xFF for byte in encoding["values"])
    spans = list(pairwise(encoding["offsets"]))
    if encoding["offsets"][-1] != len(stored):
        raise damaged(f"the category names of {brief(name)} are cut short")
    if stored.isascii() or version >= [3, 4]:
        with suppress(UnicodeDecodeError):
            return [stored[start:stop].decode() for start, stop in spans]
    # Older releases keep as many bytes as the levels have characters, which cuts them short.
    levels = list(map(str, context.categories(name) or ()))
    lengths_agree = [len(level) for level in levels] == [stop - start for start, stop in spans]
    if not lengths_agree or not "".join(levels).encode().startswith(stored):
        raise SourceError(
            "XGBoost before 3.4 garbles category names that are not ASCII, as in "
            f"{brief(name)}. {PASS_DATA}"
        )
    return levels
