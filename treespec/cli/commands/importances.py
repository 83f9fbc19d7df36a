from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect
from treespec.cli.review_options import format_for
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import check_choice


@reads_table
def command(
    spec: SpecArgument,
    data: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Count this table, not the training rows.")
    ] = None,
    format: Annotated[
        str | None, typer.Option(metavar="text|csv", show_default="by -o's suffix, or text")
    ] = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Rank the features by their share of the impurity that all splits remove.

    Example: treespec importances model.yaml
    """
    from treespec.text.environment import fill
    from treespec.text.escaping import csv_line

    protect(output, spec, data, suffixes=None if format else [".txt", ".csv"])
    format = format_for(format, output)
    check_choice("format", format, ["text", "csv"])
    model = treespec.load(spec)
    shares = treespec.importances(model, read(data, model)).items()
    if format == "csv":
        emit("".join(f"{csv_line(row)}\n" for row in [("feature", "importance"), *shares]), output)
    else:
        emit(fill("explanations/importances.txt.j2", shares=shares), output)
