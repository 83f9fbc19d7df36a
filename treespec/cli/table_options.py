"""The flags of every command that reads a table."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, overload

import typer

from treespec.cli.common import remark
from treespec.cli.flag_values import comma_list
from treespec.model import Model

if TYPE_CHECKING:
    from treespec.tables.options import ReadOptions
    from treespec.tables.table import Table


_SECTION = "Reading the table, where it is not plain from the file"


def _flag(kind: Any, metavar: str, text: str) -> Any:
    return Annotated[kind, typer.Option(metavar=metavar, help=text, rich_help_panel=_SECTION)]


_FLAGS = {
    "encoding": _flag(str | None, "NAME", "The table's encoding, such as cp1252 or gbk."),
    "separator": _flag(str | None, "CHAR", "What stands between its cells; also tab or space."),
    "decimal": _flag(str | None, ".|,", "Its decimal mark."),
    "na": _flag(list[str] | None, "WORD", "Means missing, in place of NA, NULL and ?."),
    "header": Annotated[
        bool | None,
        typer.Option(
            "--header/--no-header",
            help="Whether it has a header; if not, the columns are x0, x1...",
            rich_help_panel=_SECTION,
        ),
    ],
    "header_line": _flag(int | None, "N", "The line of its column names, below any title."),
    "names": _flag(str | None, "A,B,...", "Column names for a table that has none."),
    "sheet": _flag(str | None, "NAME", "The sheet of an Excel workbook."),
}


@dataclass(frozen=True)
class TableReader:
    """Reads a path as the flags say. ``-`` is stdin, and no path gives no table."""

    flags: dict[str, Any]

    @overload
    def __call__(self, path: Path, model: Model | None = None) -> "Table": ...
    @overload
    def __call__(self, path: None, model: Model | None = None) -> None: ...
    def __call__(self, path: Path | None, model: Model | None = None) -> "Table | None":
        """With the ``model`` that the rows are for, they are read just as Python would."""
        if path is None:
            return None
        from treespec.tables.sources import read_whole

        return read_whole(path, self.options(), list(model.features) if model else ())

    def options(self) -> "ReadOptions":
        from treespec.tables.options import ReadOptions

        flags = dict(self.flags)
        if flags["names"] is not None:
            flags["names"] = comma_list(flags["names"])
        return ReadOptions(**flags, tell=remark)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags, in place of its last parameter, ``*, read: TableReader``."""

    @functools.wraps(command)
    def with_flags(**arguments: Any) -> None:
        flags = {name: arguments.pop(name) for name in _FLAGS}
        command(**arguments, read=TableReader(flags))

    *own, read = inspect.signature(command).parameters.values()
    added = [read.replace(name=n, annotation=flag, default=None) for n, flag in _FLAGS.items()]
    vars(with_flags)["__signature__"] = inspect.Signature([*own, *added])
    with_flags.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
    return with_flags
