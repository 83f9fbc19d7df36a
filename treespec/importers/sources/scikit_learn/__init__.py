"""scikit-learn: its trees, forests and gradient boosters, alone or at the end of a pipeline."""

from typing import Any

from treespec.importers.context import Context
from treespec.importers.source import Imported, is_a


def recognises(source: object) -> bool:
    return is_a(source, "sklearn", "BaseEstimator") and _reader_for(source) is not None


def read(source: Any, context: Context) -> Imported:
    imported: Imported = _reader_for(source).read(source, context)
    return imported


def _reader_for(source: object) -> Any:
    # These need numpy, for which the import of a small file should not wait.
    from treespec.importers.sources.scikit_learn import histograms, pipelines, trees

    return next((one for one in (histograms, pipelines, trees) if one.recognises(source)), None)
