from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect
from treespec.cli.report_options import chosen_format, format_option
from treespec.cli.table_options import TableReader, reads_table

_FORMATS = ("text", "csv")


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
    from treespec.text.environment import fill
    from treespec.text.escaping import csv_text

    format = chosen_format(format, output, _FORMATS)
    protect(output, spec, data)
    model = treespec.load(spec)
    shares = treespec.importances(model, read(data, model)).items()
    if format == "csv":
        emit(csv_text([("feature", "importance"), *shares]), output)
    else:
        emit(fill("explanations/importances.txt.j2", shares=shares), output)
