"""The targets that are file formats, and have a writer in place of a template."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from treespec.files import PathLike
from treespec.model import Model

# What each format's files may end in. The first suffix is enough to choose the format.
FORMAT_SUFFIXES = {"onnx": (".onnx",), "pmml": (".pmml", ".xml"), "xlsx": (".xlsx",)}
BINARY_FORMATS = ("onnx", "xlsx")
WORKBOOK_ROWS = 1000

_LANGUAGE_OF_SUFFIX = {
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
}


def implied_target(path: "PathLike | None", dialect: str | None) -> str | None:
    """The language or format that a file's suffix stands for, or else SQL if there is a dialect."""
    suffix = "" if path is None else Path(path).suffix.lower()
    formats = {suffixes[0]: name for name, suffixes in FORMAT_SUFFIXES.items()}
    return (formats | _LANGUAGE_OF_SUFFIX).get(suffix, None if dialect is None else "sql")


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
