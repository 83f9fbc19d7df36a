import codecs
import sys
from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect, remark
from treespec.cli.flag_values import named_values
from treespec.codegen.sql.dialects import DIALECTS
from treespec.codegen.targets import (
    BINARY_FORMATS,
    FORMAT_SUFFIXES,
    WORKBOOK_ROWS,
    all_targets,
    chosen_target,
)
from treespec.errors import OptionError
from treespec.files import read_bytes


def command(
    spec: SpecArgument,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="TARGET",
            help=f"One of {', '.join(all_targets())}.",
            show_default="by -o's suffix, or sql with --dialect",
        ),
    ] = None,
    template: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own jinja2 template, in place of --to."),
    ] = None,
    output: OutputOption = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if the -o file is out of date.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="C's prefix, Java's or C#'s class, Go's package, R's object or SQL's column.",
        ),
    ] = None,
    dialect: Annotated[
        str | None, typer.Option(metavar="ENGINE", help=f"SQL: one of {', '.join(DIALECTS)}.")
    ] = None,
    table: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="SQL: the table to read.", show_default="data"),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FEATURE=COLUMN",
            help="SQL, PMML, ONNX, xlsx: read a feature from another column.",
        ),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="SQL, xlsx: add each class's probability.")
    ] = False,
    leaf: Annotated[
        bool, typer.Option("--leaf", help="SQL: add the number of each tree's leaf.")
    ] = False,
    keep_case: Annotated[
        bool, typer.Option("--keep-case", help="Snowflake: do not put names in upper case.")
    ] = False,
    expression: Annotated[
        bool, typer.Option("--expression", help="SQL: a bare expression, for dbt or a view.")
    ] = False,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="ONNX: one input for all the features.")
    ] = False,
    rows: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="xlsx: rows that have formulas.", show_default=str(WORKBOOK_ROWS)
        ),
    ] = None,
) -> None:
    """Write a model as code that needs no library, SQL, PMML, ONNX or a workbook.

    Example: treespec export tree.yaml --to python -o tree.py
    """
    if check and output is None:
        raise OptionError("--check needs the file to compare with. Name it with -o.")
    to = chosen_target(to, template, output, dialect)
    if not check:
        protect(output, spec, template, suffixes=FORMAT_SUFFIXES.get(to or ""))
    if to in BINARY_FORMATS and output is None and sys.stdout.isatty():
        raise OptionError(f"a terminal cannot show .{to}. Name a file with -o.")
    content: str | bytes = treespec.export(
        treespec.load(spec),
        to,
        template=template,
        path=output,
        name=name,
        dialect=dialect,
        table=table,
        columns=named_values(column, str, "--column", "FEATURE=COLUMN", "age=age_years"),
        proba=proba or None,
        leaf=leaf or None,
        keep_case=keep_case or None,
        expression=expression or None,
        matrix=matrix or None,
        rows=rows,
    )
    if not check or output is None:
        emit(content, output)
    elif not _holds(output, content):
        state = f"no longer matches {spec}" if output.exists() else "does not exist"
        remark(f"{output} {state}. Run the same command without --check to write it.")
        raise typer.Exit(1)


def _holds(path: Path, content: str | bytes) -> bool:
    """Git and editors may add a byte order mark or change line ends; neither is a difference."""
    if not path.exists():
        return False
    if isinstance(content, bytes):
        return read_bytes(path) == content
    found = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    return found.replace(b"\r\n", b"\n") == content.encode().replace(b"\r\n", b"\n")
