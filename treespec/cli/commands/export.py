import codecs
from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect, remark
from treespec.codegen import languages
from treespec.codegen.sql.dialects import DIALECTS
from treespec.errors import OptionError, brief
from treespec.files import read_bytes


def command(
    spec: SpecArgument,
    to: Annotated[
        str | None,
        typer.Option(metavar="LANGUAGE", help=f"One of {', '.join(languages())}."),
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
            "--name", metavar="NAME", help="C's prefix, Java's class, Go's package or SQL's column."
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
        typer.Option(metavar="FEATURE=COLUMN", help="SQL: read a feature from another column."),
    ] = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="SQL: add each class's probability.")
    ] = False,
    expression: Annotated[
        bool, typer.Option("--expression", help="SQL: a bare expression, for dbt or a view.")
    ] = False,
) -> None:
    """Write a model as code that needs no library, or as SQL.

    Example: treespec export tree.yaml --to python -o tree.py
    """
    if check and output is None:
        raise OptionError("--check needs the file to compare with. Name it with -o.")
    if not check:
        protect(output, spec, template)
    text = treespec.export(
        treespec.load(spec),
        to,
        template=template,
        path=output,
        name=name,
        dialect=dialect,
        table=table,
        columns=dict(map(_pair, column)) if column else None,
        proba=proba or None,
        expression=expression or None,
    )
    if not check or output is None:
        emit(text, output)
    elif not _holds(output, text):
        state = f"no longer matches {spec}" if output.exists() else "does not exist"
        remark(f"{output} {state}. Run the same command without --check to write it.")
        raise typer.Exit(1)


def _pair(text: str) -> tuple[str, str]:
    feature, equals, column = text.rpartition("=")
    if not equals:
        raise OptionError(f"--column {brief(text)} lacks an equals sign. Write FEATURE=COLUMN.")
    return feature, column


def _holds(path: Path, text: str) -> bool:
    """Git and editors may add a byte order mark or change line ends; neither is a difference."""
    if not path.exists():
        return False
    found = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    return found.replace(b"\r\n", b"\n") == text.encode().replace(b"\r\n", b"\n")
