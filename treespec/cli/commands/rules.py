from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, protect
from treespec.cli.listing import RulesFormatOption, emit_listing, listing_suffixes
from treespec.cli.report_options import TrueValuesOption
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    compact: Annotated[
        bool, typer.Option("--compact", help="A shorter exact list, whose rules may overlap.")
    ] = False,
    format: RulesFormatOption = None,
    label: Annotated[
        str | None, typer.Option("--class", metavar="CLASS", help="Only the rules for this class.")
    ] = None,
    min_rows: Annotated[
        int, typer.Option(metavar="N", min=0, help="Only the rules with N rows or more.")
    ] = 0,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count this table, not the training rows.")
    ] = None,
    target: TrueValuesOption = None,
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
    protect(output, spec, data, suffixes=listing_suffixes(format))
    model = treespec.load(spec)
    table = read(data, model)
    book = treespec.rules(
        model, compact, data=table, target=target, label=label, min_rows=min_rows, tree=tree
    )
    emit_listing(book, format, output)
