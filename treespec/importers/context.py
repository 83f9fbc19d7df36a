"""What is known of a source's columns: the user's options, and what a pipeline has made so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from treespec.importers.columns import Column, Numbers

if TYPE_CHECKING:
    from treespec.tables import Table


@dataclass(frozen=True)
class Inputs:
    """An estimator's ``columns``, as they derive from the user's own, which ``names`` lists.

    ``idle`` columns are checked on the way but never reach the estimator. ``by_name`` says that
    the source takes a frame, not an array; ``is_sparse`` that the estimator gets a sparse matrix.
    """

    names: Sequence[str]
    columns: Sequence[Column]
    by_name: bool
    idle: Sequence[Column] = ()
    is_sparse: bool = False

    def with_columns(self, columns: Sequence[Column]) -> "Inputs":
        return replace(self, columns=columns)

    def narrow_names(self) -> set[str]:
        """The columns that the source is given as float32. An array has one type for all."""
        numbers = (column for column in (*self.columns, *self.idle) if isinstance(column, Numbers))
        names = {column.name for column in numbers if column.is_narrow}
        return set(self.names) if names and not self.by_name else names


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
    inputs: Inputs | None = None

    def inputs_for(self, names: Sequence[Any] | None, count: int) -> Inputs:
        """The inputs of an estimator that knows ``count`` columns, by ``names`` if it has any."""
        if self.inputs is not None:
            return self.inputs
        own = [] if names is None else list(map(str, names))
        used = own or [f"x{position}" for position in range(count)]
        narrow = self._float32_columns()
        return Inputs(used, [Numbers(name, is_narrow=name in narrow) for name in used], bool(own))

    def _float32_columns(self) -> set[str]:
        if (data := self.data) is None:
            return set()
        return {name for name in data.names if str(data.column(name).dtype).lower() == "float32"}

    def categories(self, name: str, has_gaps: bool = True) -> list[Any] | None:
        """The levels that pandas gives this column of the training table, if that is at hand.

        Unless it ``has_gaps``, a file's words for one, such as NA, are levels too.
        """
        if self.data is None:
            return None
        levels = self.data.column(name).astype("category").cat.categories.tolist()
        gaps = self.data.missing_words if self.data.is_text and has_gaps else ()
        levels = [level for level in levels if level not in gaps]
        if self.data.is_text and {str(level).lower() for level in levels} == {"false", "true"}:
            return [False, True]
        return list(levels)
