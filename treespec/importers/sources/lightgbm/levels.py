"""Which of a LightGBM model's columns were pandas categories, and with what levels.

The model lists the levels of every column of category dtype, in column order, but does not say
which columns those were. They need not be the ones that it splits as categories:
``categorical_feature`` may name integer columns, and the other categories, like all ordered ones,
are split as numbers on their codes. So each list is placed on a column whose codes it can name.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from treespec.errors import OptionError, brief
from treespec.importers.columns import Column, Numbers
from treespec.importers.context import Context
from treespec.importers.errors import CODES_DO_NOT_APPLY, PASS_CODES, SourceError, damaged
from treespec.importers.sources.lightgbm.text import SavedModel

Levels: TypeAlias = list[Any]
# Whether the column at a position could have had these levels.
Fits: TypeAlias = Callable[[int, Levels], bool]


class ColumnSplits(NamedTuple):
    """What all the splits on one column hold."""

    codes: set[int]
    thresholds: set[float]
    missing_types: set[int]


class _Placements(NamedTuple):
    """``options`` has, for each column, the different lists that some placement gives it, with None
    for no list. ``earliest`` is one placement: a column for each list."""

    options: list[list[Levels | None]]
    earliest: list[int]


def pandas_levels(
    saved: SavedModel,
    columns: Sequence[Column],
    splits: Mapping[int, ColumnSplits],
    context: Context,
) -> tuple[dict[int, Levels], list[int]]:
    """The levels of each pandas category by its position, and a position for each list of levels.

    The first leaves out a column whose levels are in doubt, if no tree tests it.
    """
    lists = saved.level_lists
    fewest = [_fewest_levels(saved, i, column, splits.get(i)) for i, column in enumerate(columns)]
    has_codes = any(own.codes for own in splits.values())
    if context.category_codes and (lists or (lists is not None and not has_codes)):
        raise OptionError(CODES_DO_NOT_APPLY)
    if lists is None and not context.category_codes:
        _check_needs_no_levels(saved, columns, splits, fewest)
    if not lists:
        return {}, []

    def fits_model(index: int, levels: Levels) -> bool:
        return fewest[index] <= len(levels)

    found = _placements(lists, len(columns), [fits_model])
    if found is None:
        raise damaged("its lists of categories do not fit its columns")
    if context.data is not None and any(len(options) > 1 for options in found.options):
        fits_table = _fitting_table(columns, len(lists), context)
        found = _placements(lists, len(columns), [fits_model, fits_table]) or found
    if doubtful := [columns[i].name for i in sorted(splits) if len(found.options[i]) > 1]:
        remedy = "Pass some of its training rows with --data (in Python, data=); a few will do."
        if context.data is not None:
            remedy = "Nor does this table. In Python, pass the training frame itself as data=."
        raise SourceError(
            "the model does not say which columns were unordered or ordered pandas categories, "
            f"which leaves {', '.join(map(brief, doubtful[:5]))} in doubt. {remedy}"
        )
    pairs = zip(found.earliest, lists, strict=True)
    return {i: levels for i, levels in pairs if len(found.options[i]) == 1}, found.earliest


def _fewest_levels(
    saved: SavedModel, index: int, column: Column, splits: ColumnSplits | None
) -> float:
    """How many levels the column had at least, if it was a pandas category; else infinity."""
    ends = saved.number_range(index)
    is_computed = not isinstance(column, Numbers) or bool(column.steps)
    if is_computed or not all(end.is_integer() and end >= 0 for end in ends):
        return math.inf
    # A threshold lies midway between two codes, or else beyond them all.
    for threshold in splits.thresholds if splits and ends else ():
        if 0 < threshold < ends[1] and abs(2 * threshold - round(2 * threshold)) > 1e-6:
            return math.inf
    return max([*ends, *saved.codes(index)], default=-1) + 1


def _placements(lists: Sequence[Levels], n_columns: int, tests: list[Fits]) -> _Placements | None:
    """The ways to put the lists, in order, on columns that pass all tests. None if there is none.

    Placing the lists as early and as late as they fit bounds every other placement.
    """

    def fits(index: int, levels: Levels) -> bool:
        return all(test(index, levels) for test in tests)

    def greedy(positions: Iterable[int], ordered: Iterable[Levels]) -> list[int]:
        unused = iter(positions)
        return [next((i for i in unused if fits(i, levels)), -1) for levels in ordered]

    earliest = greedy(range(n_columns), lists)
    if -1 in earliest:
        return None
    latest = greedy(reversed(range(n_columns)), reversed(lists))[::-1]
    options: list[list[Levels | None]] = [[] for _ in range(n_columns)]
    # A column can go without a list if one list can lie before it and the next after it.
    for before, after in zip([-1, *earliest], [*latest, n_columns], strict=True):
        for index in range(before + 1, after):
            options[index] = [None]
    for levels, first, last in zip(lists, earliest, latest, strict=True):
        for index in range(first, last + 1):
            if fits(index, levels) and levels not in options[index]:
                options[index].append(levels)
    return _Placements(options, earliest)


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
    splits: Mapping[int, ColumnSplits],
    fewest: Sequence[float],
) -> None:
    """Refuse a file without the line of levels, if they might matter.

    Only Python writes that line. R and the C API end the file just before it.
    """
    is_from_command_line = re.search(r"^\[data: [^\]]", saved.tail, re.MULTILINE)
    if not saved.has_names or is_from_command_line:
        return
    ends_as_without_python = saved.tail.endswith("\nend of parameters\n")
    for index, own in sorted(splits.items()):
        if own.codes or (fewest[index] < math.inf and not ends_as_without_python):
            raise SourceError(
                "the LightGBM model lacks its last line, pandas_categorical, which would name any "
                f"categories of {brief(columns[index].name)}. If Python saved it, it is cut short: "
                f"save or copy it again. {PASS_CODES}"
            )
