from typing import Annotated

import typer

import treespec
from treespec.cli.common import DataArgument, OutputOption, SpecArgument, emit, protect
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="The true values; by default the spec's target."),
    ] = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Score a model on a table that has the true values.

    Example: treespec evaluate tree.yaml last-month.csv
    """
    protect(output, spec, data, suffixes=[".txt"])
    model = treespec.load(spec)
    emit(f"{treespec.evaluate(model, read(data, model), target=target)}\n", output)
