"""What a source's reader is given, and what it gives back."""

import importlib
import json
import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from treespec.importers.asking import Ask
from treespec.importers.columns import Column, Numbers
from treespec.importers.errors import SourceError
from treespec.model import Model

if TYPE_CHECKING:
    from treespec.tables import Table


@dataclass(frozen=True)
class File:
    """A saved model."""

    path: str
    content: bytes

    @cached_property
    def json(self) -> dict[str, Any]:
        """The JSON object that the file holds, or else an empty one."""
        try:
            document = json.loads(self.content)
        except (ValueError, RecursionError):
            return {}
        return document if isinstance(document, dict) else {}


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
    """``data`` is the training table and ``missing`` the number that stood for a gap, if the user
    gave them. ``inputs`` is what a pipeline has made so far."""

    data: "Table | None" = None
    missing: float | None = None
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


class Imported(NamedTuple):
    """A model and, for a live source, the means to check it to a relative ``tolerance``."""

    model: Model
    inputs: Inputs | None = None
    ask: Ask | None = None
    tolerance: float = 1e-9


def read_source(source: object, context: Context) -> Imported:
    for reader in _readers():
        if reader.recognises(source):
            imported: Imported = reader.read(source, context)
            return imported
    if isinstance(source, File):
        raise SourceError(
            "this is not a whole model file of a known kind. Pass what XGBoost, LightGBM or "
            "CatBoost write with save_model (not a dump), PMML, a nested dict as JSON, or a pickle."
        )
    what = f"the class {source.__name__}" if isinstance(source, type) else type(source).__name__
    raise SourceError(
        f"{what} is not a model that treespec can reproduce. Pass a model file's path, or a fitted "
        "tree, forest or gradient booster from scikit-learn, XGBoost, LightGBM, CatBoost or Spark."
    )


@cache
def _readers() -> list[ModuleType]:
    package = importlib.import_module(f"{__package__}.sources")
    names = (module.name for module in pkgutil.iter_modules(package.__path__))
    return [importlib.import_module(f"{package.__name__}.{name}") for name in names]


def is_a(source: object, package: str, *class_names: str) -> bool:
    """Whether ``source`` is an instance of one of a package's classes, without importing it."""
    return any(
        kind.__name__ in class_names and kind.__module__.partition(".")[0] == package
        for kind in type(source).__mro__
    )


def library(name: str, purpose: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise SourceError(f"{purpose} needs {name}. Install it: pip install {name}") from None
