"""The rows of ``data=``, cut down to a source's columns and otherwise left as they are."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from treespec.tables.table import Table


def is_sparse_matrix(rows: object) -> bool:
    return hasattr(rows, "toarray")


def is_arrow(rows: object) -> bool:
    """Whether this is a Polars or Arrow table. A pandas frame has Arrow's interface too."""
    return hasattr(rows, "__arrow_c_stream__") and not hasattr(rows, "iloc")


def _goes_by_position(data: "Table", names: Sequence[str], by_name: bool) -> bool:
    is_unnamed = all(name == f"x{position}" for position, name in enumerate(data.names))
    return not set(names) <= set(data.names) and (is_unnamed or not by_name)


def source_table(data: "Table", names: Sequence[str], by_name: bool) -> "Table":
    """The table with its columns under the source's ``names``.

    Where the source or the table has no names, the source takes the leading columns. Further
    columns, such as the target, stay in the table.
    """
    if not _goes_by_position(data, names, by_name):
        return data.named_like(names)
    further = [f"further {position}" for position in range(len(names), len(data.names))]
    labels = [*names, *further][: len(data.names)]
    return replace(data, frame=data.frame.set_axis(labels, axis="columns"))


def source_rows(data: "Table", names: Sequence[str], by_name: bool) -> Any:
    """Those of the source's columns that the table has, in the source's order and their own types.

    The result is a frame, or an array where the source was evidently trained on one.
    """
    table = source_table(data, names, by_name)
    present = set(table.names)
    whole = table.frame if by_name and _goes_by_position(data, names, by_name) else data.frame
    frame = whole.iloc[:, [table.position(name) for name in names if name in present]]
    # scikit-learn keeps no names from a frame whose labels are numbers.
    is_numbered = not any(isinstance(label, str) for label in frame.columns)
    has_categories = any(dtype == "category" for dtype in frame.dtypes)
    return frame if by_name or is_numbered or has_categories else frame.to_numpy()


def column_types(data: "Table", names: Sequence[str], by_name: bool) -> dict[str, str]:
    """Each column's numpy dtype as the source gets it; none where the table does not tell.

    pandas' own dtypes count as "object", since scikit-learn converts both to float64.
    """
    import numpy as np

    present = set(source_table(data, names, by_name).names)
    found = [name for name in names if name in present]
    is_placed = len(data.names) == len(names) or not _goes_by_position(data, names, by_name)
    if data.is_text or not (is_placed or data.frame.dtypes.nunique() == 1):
        return {}
    rows = source_rows(data.rows(0, 1), names, by_name)
    dtypes = [rows.dtype] * len(found) if isinstance(rows, np.ndarray) else rows.dtypes
    return {
        name: dtype.name if isinstance(dtype, np.dtype) and dtype.kind in "fiub" else "object"
        for name, dtype in zip(found, dtypes, strict=True)
    }


def holds_none(table: "Table", name: str) -> bool:
    """Whether the column has missing values, and writes every one of them as None."""
    column = table.column(name)
    if column.dtype != object:
        return False
    missing = column[column.isna()]
    return len(missing) > 0 and all(cell is None for cell in missing)
