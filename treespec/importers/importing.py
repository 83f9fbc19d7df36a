"""A trained model from elsewhere -> a Model."""

import io
import os
import re
from collections.abc import Iterable
from typing import Any

from treespec.errors import ModelError, OptionError, TreespecError
from treespec.files import read_bytes
from treespec.importers.context import Context
from treespec.importers.errors import SourceError
from treespec.importers.renaming import renamed
from treespec.importers.source import File, read_source
from treespec.memory import collector_paused
from treespec.model import Model, Value

MAX_BYTES = 1 << 30
# A compressed pickle shows only in its name.
_PICKLE_NAME = re.compile(r"\.(pkl|pickle|joblib|sav)(\.(z|gz|bz2|xz|lzma))?$", re.IGNORECASE)
_PICKLE_START = b"\x80"


def import_model(
    source: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Value] | None = None,
    target: str | None = None,
    data: Any = None,
    missing: float | None = None,
    trust_pickle: bool = False,
) -> Model:
    """Convert a fitted estimator, a model file's path or a nested dict, exactly.

    A live model is compared with the result on generated edge rows. What cannot be reproduced
    raises SourceError. ``feature_names`` and ``class_names`` replace the source's, in its order.
    ``data`` is the training table, which gives the names that some sources do not keep, and
    ``missing`` is the number that stood for a gap, which XGBoost's Booster and files do not keep.
    A pickle runs code as it loads, so it needs ``trust_pickle``.
    """
    table = None
    if data is not None and not hasattr(data, "toarray"):
        from treespec.tables import as_table

        table = as_table(data)
    context = Context(table, data, missing)
    if not isinstance(source, str | os.PathLike):
        model = _convert(source, context)
    else:
        file = File(os.fspath(source), read_bytes(source, at_most=MAX_BYTES + 1))
        try:
            model = _convert_file(file, context, trust_pickle)
        except (SourceError, ModelError) as error:
            raise SourceError(f"{file.path}: {error}") from error.__cause__
    if missing is not None and not any(f.missing_range for f in model.features.values()):
        raise OptionError("missing is for the number columns of an XGBoost model. Leave it out.")
    return renamed(model, feature_names, class_names, target)


def _convert(source: object, context: Context) -> Model:
    with collector_paused():
        imported = read_source(source, context)
        if imported.ask is not None:
            from treespec.importers.selfcheck import check_against_source

            check_against_source(imported, context)
    return imported.model


def _convert_file(file: File, context: Context, trust_pickle: bool) -> Model:
    if len(file.content) > MAX_BYTES:
        raise SourceError(f"the file is over {MAX_BYTES >> 20} MiB. Import a smaller model.")
    if file.content.startswith(_PICKLE_START) or _PICKLE_NAME.search(file.path):
        return _convert(_unpickled(file, trust_pickle), context)
    try:
        return _convert(file, context)
    except TreespecError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError, ArithmeticError) as error:
        # Readers take a file's structure on trust; this is where a broken one is reported.
        raise SourceError(
            f"the model is damaged or incomplete ({type(error).__name__}: {str(error)[:200]}). "
            "Save it again from the program that made it."
        ) from error


def _unpickled(file: File, is_trusted: bool) -> object:
    if not is_trusted:
        raise SourceError(
            "this is a pickle, and loading one runs whatever code it holds. If you trust where "
            "it came from, pass --trust-pickle (in Python, trust_pickle=True)."
        )
    import joblib

    try:
        return joblib.load(io.BytesIO(file.content))
    except Exception as error:
        raise SourceError(
            f"the pickle does not load ({type(error).__name__}: {error}). "
            "Install the libraries that made it, in the same versions."
        ) from error
