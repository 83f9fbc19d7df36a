"""scikit-learn: its trees, forests and gradient boosters, alone or at the end of a pipeline."""

from typing import Any

from treespec.importers.context import Context
from treespec.importers.source import Imported
from treespec.importers.sources.scikit_learn import histograms, pipelines, trees

_READERS = (histograms, pipelines, trees)


def recognises(source: object) -> bool:
    return any(reader.recognises(source) for reader in _READERS)


def read(source: Any, context: Context) -> Imported:
    reader = next(reader for reader in _READERS if reader.recognises(source))
    imported: Imported = reader.read(source, context)
    return imported
