"""What a source's reader is given, and what it gives back."""

import importlib
import json
import pkgutil
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import cache, cached_property
from types import ModuleType
from typing import Any, NamedTuple

from treespec.errors import OptionError
from treespec.importers.context import Context, Inputs
from treespec.importers.errors import SourceError
from treespec.importers.predictors import Predictor
from treespec.importers.unreadable import why_unreadable
from treespec.model import Model

# scikit-learn's classes that hold one estimator, and hand the options on to it.
HOLDERS = (
    *("Pipeline", "BaseSearchCV", "FrozenEstimator"),
    *("BaseThresholdClassifier", "CalibratedClassifierCV", "TransformedTargetRegressor"),
)
FLOAT64_TOLERANCE = 1e-9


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
    """A model and, for a live source, the means to check it to a relative ``tolerance``.

    The check writes its rows for the source in the types that ``inputs`` describes. A probed
    pipeline does that itself: ``rewrite`` takes a frame of them, and returns similar rows twice,
    as the model takes them and as the source does.
    """

    model: Model
    inputs: Inputs | None = None
    predict: Predictor | None = None
    tolerance: float = FLOAT64_TOLERANCE
    rewrite: Callable[[Any], tuple[Any, Any]] | None = None


def read_source(source: object, context: Context) -> Imported:
    reader = reader_for(source)
    if not is_a(source, "sklearn", *HOLDERS):
        _check_options(getattr(reader, "OPTIONS", ()), context)
    imported: Imported = reader.read(source, context)
    return imported


def reader_for(source: object) -> ModuleType:
    """The module that reads a source. Raises SourceError if there is none."""
    for reader in _readers():
        if reader.recognises(source):
            return reader
    if isinstance(source, File):
        raise SourceError(why_unreadable(source.content))
    what = f"the class {source.__name__}" if isinstance(source, type) else type(source).__name__
    raise SourceError(
        f"{what} is not a model that treespec can reproduce. Pass a model file's path, or a fitted "
        "tree, forest or gradient booster from scikit-learn, XGBoost, LightGBM, CatBoost or Spark."
    )


def _check_options(taken: Container[str], context: Context) -> None:
    """Refuse an option that is not among those which a reader lists as its ``OPTIONS``."""
    for name, is_given, purpose in (
        ("missing", context.missing is not None, "an XGBoost model"),
        ("rounds", context.rounds is not None, "an XGBoost model"),
        ("category_codes", context.category_codes, "an XGBoost or LightGBM model"),
        ("task", context.task is not None, "a decision table"),
    ):
        if is_given and name not in taken:
            flag = name.replace("_", "-")
            raise OptionError(f"--{flag} (in Python, {name}=) is for {purpose}. Leave it out.")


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
