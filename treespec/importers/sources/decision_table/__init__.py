"""A decision table, whose first matching row wins: a text file, a workbook or a frame."""

from pathlib import PurePath
from typing import Any

from treespec.errors import OptionError
from treespec.files import PathLike
from treespec.importers.context import Context
from treespec.importers.source import File, Imported, is_a

OPTIONS = ("task",)
_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods")


def is_table_path(path: PathLike) -> bool:
    return PurePath(path).suffix.lower() in _SUFFIXES


def recognises(source: object) -> bool:
    if isinstance(source, File):
        return is_table_path(source.path)
    is_frame = is_a(source, "pandas", "DataFrame") or hasattr(type(source), "__arrow_c_stream__")
    return is_a(source, "treespec", "Table", "Grid") or is_frame


def read(source: Any, context: Context) -> Imported:
    from treespec.importers.sources.decision_table.assembling import model_of
    from treespec.tables.grid import Grid, grid_of, read_grid
    from treespec.tables.options import ReadOptions
    from treespec.tables.sources import as_table

    if context.data is not None:
        raise OptionError(
            "--data (in Python, data=) does not apply to a decision table. Leave it out. To count "
            "a table's rows in each leaf, run update --counts-only on the spec."
        )
    if isinstance(source, File):
        source = read_grid(source.content, source.path, ReadOptions())
    grid = source if isinstance(source, Grid) else grid_of(as_table(source))
    return Imported(model_of(grid, context.target, context.task))
