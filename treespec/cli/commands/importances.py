from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect
from treespec.cli.report_options import chosen_format, format_option
from treespec.cli.table_options import TableReader, reads_table

_FORMATS = ("text", "markdown", "csv", "json")


@reads_table
def command(
    spec: SpecArgument,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count this table, not the training rows.")
    ] = None,
    format: Annotated[str | None, format_option(_FORMATS)] = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Rank the features by their share of the impurity that all splits remove.

    Example: treespec importances model.yaml
    """
    from treespec.explanations.importances import format_importances

    format = chosen_format(format, output, _FORMATS)
    protect(output, spec, data)
    model = treespec.load(spec)
    emit(format_importances(treespec.importances(model, read(data, model)), format), output)
