from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect, remark
from treespec.cli.review_options import format_for
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    compact: Annotated[
        bool, typer.Option("--compact", help="The shortest exact list, whose rules may overlap.")
    ] = False,
    format: Annotated[
        str | None,
        typer.Option(metavar="text|markdown|csv|json", show_default="by -o's suffix, or text"),
    ] = None,
    label: Annotated[
        str | None, typer.Option("--class", metavar="CLASS", help="Only the rules for this class.")
    ] = None,
    min_rows: Annotated[
        int, typer.Option(metavar="N", min=0, help="Only the rules with N rows or more.")
    ] = 0,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count this table, not the training rows.")
    ] = None,
    tree: Annotated[
        int | None, typer.Option(metavar="N", help="Only tree N of an ensemble, from 1.")
    ] = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """List the tree as if-then rules, each with its rows and how often it is right.

    Example: treespec rules tree.yaml --compact --format markdown
    """
    protect(output, spec, data, suffixes=None if format else [".txt", ".md", ".csv", ".json"])
    model = treespec.load(spec)
    table = read(data, model)
    book = treespec.rules(model, compact, data=table, label=label, min_rows=min_rows, tree=tree)
    format = format_for(format, output)
    emit(book.format(format), output)
    if format == "csv" and book.assumption:
        remark(book.assumption)
