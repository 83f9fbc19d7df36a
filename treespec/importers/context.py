"""What is known of a source's columns: the user's options, and what a pipeline has made so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from treespec.importers.columns import Column, Numbers
from treespec.importers.user_rows import (
    column_types,
    holds_none,
    is_arrow,
    is_sparse_matrix,
    source_table,
)

if TYPE_CHECKING:
    from treespec.tables.table import Table


@dataclass(frozen=True)
class Inputs:
    """An estimator's ``columns``, as they derive from the user's own, which ``names`` lists.

    Attributes:
        by_name: Whether the source takes a frame, and not an array.
        idle: Columns that a step reads, and may raise on, but that never reach the estimator.
        is_sparse: Whether the estimator gets a sparse matrix.
        untyped_scalers: The scalers whose float type is still unknown, by their columns' names.
    """

    names: Sequence[str]
    columns: Sequence[Column]
    by_name: bool
    idle: Sequence[Column] = ()
    is_sparse: bool = False
    untyped_scalers: Mapping[frozenset[str], Any] = field(default_factory=dict)

    def with_columns(self, columns: Sequence[Column]) -> "Inputs":
        return replace(self, columns=columns)

    def with_dtype(self, dtype: str | None) -> "Inputs":
        return self.with_columns([replace(column, dtype=dtype) for column in self.columns])

    def float32_names(self) -> set[str]:
        """The columns that the source is given as float32. An array has one type for all."""
        numbers = (column for column in (*self.columns, *self.idle) if isinstance(column, Numbers))
        names = {column.name for column in numbers if column.is_given_float32}
        if not names:
            return names
        if not self.by_name:
            return set(self.names)
        # A column that a selector drops still shares an array with those that it keeps.
        dropped = {c.name for c in self.idle if isinstance(c, Numbers) and c.dtype != "float64"}
        return names | (dropped - {column.name for column in self.columns})


@dataclass(frozen=True)
class Context:
    """``import_model``'s options, and as ``inputs``, what a pipeline has made so far.

    ``raw_data`` is ``data=`` as the user passed it, and ``data`` is the same rows as a table. A
    sparse matrix has no such table.
    """

    data: "Table | None" = None
    raw_data: Any = None
    missing: float | None = None
    rounds: Literal["best", "all"] | None = None
    category_codes: bool = False
    target: str | None = None
    task: str | None = None
    inputs: Inputs | None = None

    def inputs_for(self, names: Sequence[Any] | None, count: int) -> Inputs:
        """The inputs of an estimator that knows ``count`` columns, by ``names`` if it has any."""
        if self.inputs is not None:
            return self.inputs
        own = [] if names is None else list(map(str, names))
        used = own or [f"x{position}" for position in range(count)]
        return Inputs(used, [Numbers(name) for name in used], bool(own))

    def with_types(self, raw: Inputs) -> Inputs:
        """A pipeline's raw inputs, with what ``data=`` shows of how they were stored."""
        if is_sparse_matrix(self.raw_data):
            stored = raw.with_columns([column.stored(is_sparse=True) for column in raw.columns])
            return replace(stored.with_dtype(self.raw_data.dtype.name), is_sparse=True)
        if self.data is None:
            return raw
        dtypes = column_types(self.data, raw.names, raw.by_name)
        if raw.by_name and is_arrow(self.raw_data):
            # scikit-learn scales a Polars or Arrow table in float64.
            dtypes = dict.fromkeys(dtypes, "object")
        table = source_table(self.data, raw.names, raw.by_name)
        return raw.with_columns(
            [
                replace(
                    column, dtype=dtypes[column.name], holds_none=holds_none(table, column.name)
                )
                if column.name in dtypes
                else column
                for column in raw.columns
            ]
        )

    def categories(self, name: str, has_missing: bool = True) -> list[Any] | None:
        """The levels that pandas gives this column of the training table, if that is at hand.

        Unless it ``has_missing``, a file's words for a missing value, such as NA, are levels too.
        """
        if self.data is None:
            return None
        levels = self.data.column(name).astype("category").cat.categories.tolist()
        missing_words = self.data.missing_words if self.data.is_text and has_missing else ()
        levels = [level for level in levels if level not in missing_words]
        if self.data.is_text and {str(level).lower() for level in levels} == {"false", "true"}:
            return [False, True]
        return list(levels)
