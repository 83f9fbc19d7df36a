"""The targets: languages, which have templates, and file formats, which have writers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from treespec.errors import OptionError, brief, suggest
from treespec.files import PathLike
from treespec.model import Model
from treespec.text.environment import TEMPLATES

# What each format's files may end in. The first suffix is enough to choose the format.
FORMAT_SUFFIXES = {"onnx": (".onnx",), "pmml": (".pmml", ".xml"), "xlsx": (".xlsx",)}
BINARY_FORMATS = ("onnx", "xlsx")
WORKBOOK_ROWS = 1000

_TARGET_OF_SUFFIX = {
    ".c": "c",
    ".cs": "csharp",
    ".go": "go",
    ".java": "java",
    ".js": "javascript",
    ".mjs": "javascript",
    ".py": "python",
    ".r": "r",
    ".rs": "rust",
    ".sql": "sql",
    **{suffixes[0]: name for name, suffixes in FORMAT_SUFFIXES.items()},
}
_OTHER_NAMES = {"c#": "csharp", "excel": "xlsx"}


def languages() -> list[str]:
    """The languages that ship with treespec: one for each template."""
    return sorted(path.stem for path in (TEMPLATES / "code").glob("[!_]*.j2"))


def all_targets() -> list[str]:
    """All that ``export`` writes: the languages, and then the file formats."""
    return [*languages(), *FORMAT_SUFFIXES]


def chosen_target(
    to: str | None, template: "PathLike | None", path: "PathLike | None", dialect: str | None
) -> str | None:
    """The language or format to write, or None for a ``template`` of the user's.

    Without ``to``, the suffix of ``path`` decides, and then a ``dialect``, which means SQL.
    """
    if to is None and template is None:
        suffix = "" if path is None else Path(path).suffix.lower()
        to = _TARGET_OF_SUFFIX.get(suffix, None if dialect is None else "sql")
    if (to is None) == (template is None):
        raise OptionError(
            f"give either a language (--to {'|'.join(all_targets())}) or a template (--template). "
            "In Python they are to= and template=."
        )
    if to is not None and to not in all_targets():
        raise OptionError(f"unknown language {brief(to)}. {_remedy(str(to).lower())}")
    return to


def _remedy(unknown: str) -> str:
    from treespec.codegen.sql.dialects import DIALECTS

    if unknown in DIALECTS:
        return f"Write --dialect {unknown} in place of --to (in Python, dialect={unknown!r})."
    meant = _OTHER_NAMES.get(unknown) or _TARGET_OF_SUFFIX.get(f".{unknown}") or unknown
    return suggest(meant, all_targets())


def writer(name: str, option: Callable[..., Any]) -> Callable[[Model], str | bytes]:
    """The format's writer, bound to the values that ``option(key, default)`` gives.

    Each is imported only here, since it may need a library that other exports do not.
    """
    columns = option("columns")
    if name == "pmml":
        from treespec.codegen.pmml import pmml_text

        return lambda model: pmml_text(model, columns)
    if name == "onnx":
        from treespec.codegen.onnx_model import onnx_bytes

        matrix = option("matrix", False)
        return lambda model: onnx_bytes(model, columns, matrix)
    from treespec.codegen.workbook import workbook_bytes

    rows, proba = option("rows", WORKBOOK_ROWS), option("proba", False)
    return lambda model: workbook_bytes(model, columns, rows, proba)
