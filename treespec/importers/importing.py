"""A trained model from elsewhere -> a Model."""

import os
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, Literal

from treespec.errors import ModelError, OptionError, TreespecError, brief
from treespec.files import read_bytes
from treespec.importers.context import Context
from treespec.importers.errors import SourceError, damaged
from treespec.importers.pickles import import_pickle, is_pickle
from treespec.importers.renaming import renamed
from treespec.importers.source import File, read_source
from treespec.importers.thresholding import with_threshold
from treespec.importers.unreadable import STRUCTURE_ERRORS, why_misshapen
from treespec.importers.user_rows import is_sparse_matrix
from treespec.model import Model, Value

MAX_BYTES = 1 << 30


def import_model(
    source: Any,
    *,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[Value] | None = None,
    target: str | None = None,
    data: Any = None,
    missing: float | None = None,
    rounds: Literal["best", "all"] | None = None,
    category_codes: bool = False,
    threshold: float | None = None,
    task: Literal["classification", "regression"] | None = None,
    trust_pickle: bool = False,
) -> Model:
    """Convert a fitted estimator, a model file's path, a nested dict or a decision table, exactly.

    A live model is compared with the result on generated edge rows. What cannot be reproduced
    raises SourceError. Where a source does not keep something, the import stops and names the
    option that supplies it.

    Args:
        source: What to convert. A decision table is a .csv, .tsv or .xlsx file, or a frame. Its
            shadowed rows, and the inputs that no row takes, are logged.
        feature_names, class_names: These replace the source's, in its order.
        target: The name of what is predicted. In a decision table, its column of decisions.
        data: The training rows, as a table or a sparse matrix. A pipeline's own code is tried on
            them.
        missing: The number that stood for a missing value in XGBoost's rows.
        rounds: Whether an XGBoost model that stopped early uses its best rounds, or all.
        category_codes: XGBoost's or LightGBM's category columns hold the codes 0, 1, 2 and so on.
        threshold: The second of two classes is predicted where its probability is at least this.
        task: Whether the numbers that a decision table gives are classes or amounts.
        trust_pickle: Allow a pickle, which runs code as it loads.
    """
    if rounds not in (None, "best", "all"):
        raise OptionError(f'rounds is {brief(rounds)}, but must be "best" or "all".')
    for name, number in (("missing", missing), ("threshold", threshold)):
        if number is not None and not isinstance(number, Real):
            raise OptionError(f"{name} is {brief(number)}, but must be a number.")
    table = None
    if data is not None and not is_sparse_matrix(data):
        from treespec.tables.sources import as_table

        table = as_table(data)
    marker = None if missing is None else float(missing)
    context = Context(table, data, marker, rounds, category_codes, target, task)
    if isinstance(source, Mapping):
        model = _convert_document(source, context)
    elif not isinstance(source, str | os.PathLike):
        model = _convert(source, context)
    elif isinstance(source, str) and "\n" in source and not os.path.exists(source):
        raise SourceError(
            f"{brief(source)} is a model's text, not its file's path. Pass the fitted model, or "
            "save the text to a file."
        )
    else:
        # Spark saves a model as a folder.
        content = b"" if os.path.isdir(source) else read_bytes(source, at_most=MAX_BYTES + 1)
        file = File(os.fspath(source), content)
        try:
            model = _convert_file(file, context, trust_pickle)
        except (SourceError, ModelError) as error:
            raise SourceError(f"{file.path}: {error}") from error.__cause__
    if threshold is not None:
        model = with_threshold(model, float(threshold))
    return renamed(model, feature_names, class_names, target)


def _convert(source: object, context: Context) -> Model:
    imported = read_source(source, context)
    if imported.predict is not None:
        from treespec.importers.selfcheck import check_against_source

        check_against_source(imported, context)
    return imported.model


def _convert_file(file: File, context: Context, trust_pickle: bool) -> Model:
    if len(file.content) > MAX_BYTES:
        raise SourceError(f"the file is over {MAX_BYTES >> 20} MiB. Import a smaller model.")
    if is_pickle(file):
        return import_pickle(file, trust_pickle, lambda source: _convert(source, context))
    return _convert_document(file, context)


def _convert_document(document: File | Mapping[Any, Any], context: Context) -> Model:
    try:
        return _convert(document, context)
    except TreespecError:
        raise
    except STRUCTURE_ERRORS as error:
        # Readers take much of a file's structure on trust; this is where a broken one is reported.
        raise damaged(why_misshapen(error)) from error
