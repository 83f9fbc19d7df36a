"""Which numbers are missing values to an XGBoost model.

Besides NaN, they are the ``missing`` parameter, and the zeros that a sparse matrix leaves out. The
trees record neither, but training on a sparse matrix leaves traces in their splits.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from treespec.errors import OptionError, brief
from treespec.importers.columns import Column, with_seen_missing
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError
from treespec.importers.user_rows import is_sparse_matrix, source_table
from treespec.model.floats import above, cut_at, number_text, to_float32

# The fraction of the splits, by cover, that send most of their rows where missing values go. It is
# 0.97 or more after training on sparse rows, and 0.6 to 0.9 with NaN in a tenth of the cells.
_SPARSE_FRACTION = 0.95
# With fewer splits, a dense model can reach that fraction by chance.
_FEWEST_SPLITS = 15


class _Split(NamedTuple):
    column: int
    threshold: float
    default_left: bool
    cover: float
    default_cover: float


def missing_marker(recorded: float | None, given: float | None) -> float:
    """The number that stands for a missing value: a wrapper's own, or the user's, or NaN."""
    if recorded is None or math.isnan(recorded):
        return math.nan if given is None else given
    if given is not None and to_float32(given) != to_float32(recorded):
        raise OptionError(
            f"this model records missing={number_text(float(recorded))}. "
            "Leave out --missing (in Python, missing=)."
        )
    return recorded


def with_missing_values(
    inputs: Inputs, raw_trees: Sequence[Any], marker: float, context: Context
) -> list[Column]:
    """The columns, with ``marker`` and a sparse matrix's zeros turned into missing values."""
    seen = {
        column
        for raw in raw_trees
        for column, goes_left, child in zip(
            raw["split_indices"], raw["default_left"], raw["left_children"], strict=True
        )
        if goes_left and child >= 0
    }
    columns = with_seen_missing(inputs.columns, seen)
    markers = set() if math.isnan(marker) else {to_float32(marker)}
    if context.inputs is None and is_sparse_matrix(context.raw_data):
        if markers != {0} and not context.raw_data.tocsr().data.all():
            raise SourceError(
                "the sparse matrix stores some zeros and leaves out others, and XGBoost tells the "
                "two apart, as a spec cannot. Call its eliminate_zeros(), and train again."
            )
        markers.add(0.0)
    for single in markers:
        span = above(cut_at(single, False, True)), cut_at(single, True, True)
        columns = [column.with_hole(*span, None) for column in columns]
    if inputs.is_sparse and 0 not in markers:
        columns = [column.with_hole(0.0, 0.0, None) for column in columns]
    return columns


def check_zeros_are_values(
    inputs: Inputs, raw_trees: Sequence[Any], was_frame: bool, context: Context
) -> None:
    """Stop and ask, if the trees look as if the zeros of the training rows were missing values."""
    splits = [split for raw in raw_trees for split in _number_splits(raw)]
    suspects = _columns_of_ones(splits)
    if not suspects and not was_frame:
        suspects = _mostly_missing_columns(splits)
    for index in sorted(suspects):
        column = inputs.columns[index]
        if not _has_nan(column.name, inputs, context):
            raise SourceError(
                f"the splits on {brief(column.name)} look as if the model was trained on a sparse "
                "matrix, whose zeros are missing values to XGBoost, and the model does not say. "
                "If it was, or had missing=0, pass --missing 0 (in Python, missing=0, or the "
                "matrix as data=). If zeros were ordinary values, pass --missing nan (in Python, "
                "missing=math.nan)."
            )


def _number_splits(raw: Any) -> list[_Split]:
    lefts, rights, default_left = raw["left_children"], raw["right_children"], raw["default_left"]
    columns, thresholds = raw["split_indices"], raw["split_conditions"]
    covers = raw.get("sum_hessian") or [0.0] * len(lefts)
    on_categories = set(raw.get("categories_nodes", ()))
    return [
        _Split(
            columns[node],
            thresholds[node],
            bool(default_left[node]),
            covers[node],
            covers[left if default_left[node] else rights[node]],
        )
        for node, left in enumerate(lefts)
        if left >= 0 and node not in on_categories
    ]


def _columns_of_ones(splits: Sequence[_Split]) -> set[int]:
    """The columns whose splits only ever separate 1 from missing, as on sparse one-hot rows.

    To separate present from missing, XGBoost cuts just beyond ``value ± abs(value)``.
    """

    def separates_one(split: _Split) -> bool:
        low, high = (-2e-5, 0) if split.default_left else (2, 2.00002)
        return low < split.threshold < high

    other_columns = {split.column for split in splits if not separates_one(split)}
    return {split.column for split in splits} - other_columns


def _mostly_missing_columns(splits: Sequence[_Split]) -> set[int]:
    """Columns that had missing values, if nearly every split sends most rows down their branch."""
    # Where training had no missing values, all splits have the same default branch.
    if len(splits) < _FEWEST_SPLITS or len({split.default_left for split in splits}) == 1:
        return set()
    heavy = sum(split.cover for split in splits if 2 * split.default_cover > split.cover)
    if heavy <= _SPARSE_FRACTION * sum(split.cover for split in splits):
        return set()
    return {split.column for split in splits if split.default_left}


def _has_nan(name: str, inputs: Inputs, context: Context) -> bool:
    """Whether the training table explains a column's missing values without zeros."""
    if context.data is None:
        return False
    table = source_table(context.data, inputs.names, inputs.by_name)
    return name in table.names and bool(table.column(name).isna().any())
