from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, protect
from treespec.cli.listing import ListingFormatOption, emit_listing, listing_suffixes
from treespec.cli.report_options import TrueValuesOption
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Count this table, and put training beside it."),
    ] = None,
    target: TrueValuesOption = None,
    positive: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="Whose rate to give.", show_default="the rarer of two"),
    ] = None,
    format: ListingFormatOption = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """List each leaf with its rows, rate, lift and capture, highest rate first.

    Example: treespec segments tree.yaml --data last-month.csv
    """
    protect(output, spec, data, suffixes=listing_suffixes(format))
    model = treespec.load(spec)
    table = treespec.segments(model, read(data, model), positive, target=target)
    emit_listing(table, format, output)
