"""Which of a LightGBM model's columns were pandas categories, and with what levels.

The model lists the levels of every column of category dtype, in column order, but does not say
which columns those were. They need not be the ones that it splits as categories:
``categorical_feature`` may name integer columns, and the other categories, like all ordered ones,
are split as numbers on their codes.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import OptionError, brief
from treespec.importers.columns import Column, Numbers
from treespec.importers.context import Context
from treespec.importers.errors import (
    CODES_DO_NOT_APPLY,
    PASS_CODES,
    PASS_DATA,
    SourceError,
    damaged,
)
from treespec.importers.sources.lightgbm.text import SavedModel

Levels: TypeAlias = list[Any]
# Whether the column at a position could have had these levels.
Fits: TypeAlias = Callable[[int, Levels], bool]


class ColumnTests(NamedTuple):
    """What all the splits on one column hold."""

    codes: set[int]
    thresholds: set[float]
    missing_types: set[int]


def pandas_levels(
    saved: SavedModel,
    columns: Sequence[Column],
    tested: Mapping[int, ColumnTests],
    context: Context,
) -> tuple[dict[int, Levels], list[int]]:
    """The levels of each pandas category by its position, and a position for each list of levels.

    The first leaves out a column whose levels are in doubt, if no tree tests it.
    """
    lists = saved.level_lists
    fewest = [_fewest_levels(saved, i, column, tested.get(i)) for i, column in enumerate(columns)]
    has_codes = any(tests.codes for tests in tested.values())
    if context.category_codes and (lists or (lists is not None and not has_codes)):
        raise OptionError(CODES_DO_NOT_APPLY)
    if lists is None and not context.category_codes:
        _check_needs_no_levels(saved, columns, tested, fewest)
    if not lists:
        return {}, []

    def fits_model(index: int, levels: Levels) -> bool:
        return fewest[index] <= len(levels)

    found = _candidates(lists, len(columns), fits_model)
    if found is None:
        raise damaged("its lists of categories do not fit its columns")
    if context.data is not None and any(len(options) > 1 for options in found[0]):
        fits_table = _fitting_table(columns, len(lists), context)
        narrowed = _candidates(
            lists, len(columns), lambda i, levels: fits_model(i, levels) and fits_table(i, levels)
        )
        found = narrowed or found
    candidates, placement = found
    if doubtful := [columns[i].name for i in sorted(tested) if len(candidates[i]) > 1]:
        remedy = PASS_DATA
        if context.data is not None:
            remedy = "Nor does this table. In Python, pass the training frame itself as data=."
        raise SourceError(
            "the model does not say which columns were unordered or ordered pandas categories, "
            f"which leaves {', '.join(map(brief, doubtful[:5]))} in doubt. {remedy}"
        )
    pairs = zip(placement, lists, strict=True)
    return {index: levels for index, levels in pairs if len(candidates[index]) == 1}, placement


def _fewest_levels(
    saved: SavedModel, index: int, column: Column, tests: ColumnTests | None
) -> float:
    """How many levels the column had at least, if it was a pandas category; else infinity."""
    ends = saved.number_range(index)
    is_computed = not isinstance(column, Numbers) or bool(column.steps)
    if is_computed or not all(end.is_integer() and end >= 0 for end in ends):
        return math.inf
    # A threshold lies midway between two codes, or else beyond them all.
    for threshold in tests.thresholds if tests and ends else ():
        if 0 < threshold < ends[1] and abs(2 * threshold - round(2 * threshold)) > 1e-6:
            return math.inf
    return max([*ends, *saved.codes(index)], default=-1) + 1


def _candidates(
    lists: Sequence[Levels], n_columns: int, fits: Fits
) -> tuple[list[list[Levels | None]], list[int]] | None:
    """For each column, the different lists that some placement gives it, with None for no list;
    and one placement. None if the lists cannot be placed.

    Placing the lists as early and as late as they fit bounds every other placement.
    """

    def greedy(positions: Iterable[int], ordered: Iterable[Levels]) -> list[int]:
        unused = iter(positions)
        return [next((i for i in unused if fits(i, levels)), -1) for levels in ordered]

    earliest = greedy(range(n_columns), lists)
    if -1 in earliest:
        return None
    latest = greedy(reversed(range(n_columns)), reversed(lists))[::-1]
    # The lists before list j can end at after[j], and list j can start as late as before[j].
    after, before = [-1, *earliest], [*latest, n_columns]
    candidates: list[list[Levels | None]] = [[] for _ in range(n_columns)]
    for j in range(len(lists) + 1):
        for index in range(after[j] + 1, before[j]):
            if None not in candidates[index]:
                candidates[index].append(None)
    for j, levels in enumerate(lists):
        for index in range(earliest[j], latest[j] + 1):
            if fits(index, levels) and levels not in candidates[index]:
                candidates[index].append(levels)
    return candidates, earliest


def _fitting_table(columns: Sequence[Column], n_lists: int, context: Context) -> Fits:
    """Fit by the dtypes of the training frame or, where a table has lost them, by its values."""
    table = context.data
    assert table is not None
    names = [column.name for column in columns]
    typed = {
        index
        for index, name in enumerate(names)
        if name in table.names and table.column(name).dtype == "category"
    }
    if len(typed) == n_lists and not table.is_text:
        return lambda index, _: index in typed

    @cache
    def values(index: int) -> set[str]:
        return set(map(_spelling, context.categories(names[index]) or ()))

    def fits(index: int, levels: Levels) -> bool:
        if names[index] not in table.names:
            return True
        # The table may be a part of the training rows, or the whole that they were drawn from.
        listed = set(map(_spelling, levels))
        return values(index) <= listed or listed <= values(index)

    return fits


def _spelling(level: Any) -> str:
    """A level as a text file has it, where 1, 1.0 and "1" are alike."""
    return str(level).removesuffix(".0")


def _check_needs_no_levels(
    saved: SavedModel,
    columns: Sequence[Column],
    tested: Mapping[int, ColumnTests],
    fewest: Sequence[float],
) -> None:
    """Refuse a file without the line of levels, if they might matter.

    Only Python writes that line. R and the C API end the file just before it.
    """
    is_from_command_line = re.search(r"^\[data: [^\]]", saved.tail, re.MULTILINE)
    if not saved.has_names or is_from_command_line:
        return
    ends_as_without_python = saved.tail.endswith("\nend of parameters\n")
    for index, tests in sorted(tested.items()):
        if tests.codes or (fewest[index] < math.inf and not ends_as_without_python):
            raise SourceError(
                "the LightGBM model lacks its last line, pandas_categorical, which would name any "
                f"categories of {brief(columns[index].name)}. If Python saved it, it is cut short: "
                f"save or copy it again. {PASS_CODES}"
            )
