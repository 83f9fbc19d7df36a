"""What a source's reader is given, and what it gives back."""

import importlib
import json
import pkgutil
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any, NamedTuple

from treespec.importers.asking import Ask
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError
from treespec.model import Model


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
