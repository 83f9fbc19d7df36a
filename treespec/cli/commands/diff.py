from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, emit, protect
from treespec.cli.report_options import (
    REVIEW_FORMATS,
    EffortOption,
    LimitOption,
    chosen_format,
    format_option,
)
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A spec, or REV:path in git.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="A spec, or REV:path in git.")],
    data: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Count this table's rows, and measure both models."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="X", help="Ignore numbers that move by X or less.")
    ] = 0.0,
    effort: EffortOption = 1.0,
    format: Annotated[str | None, format_option(REVIEW_FORMATS)] = None,
    limit: LimitOption = 10,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Say whose prediction differs between two models.

    Exits with 0 if they are proven to decide alike for every input, and otherwise with 1.

    Example: treespec diff HEAD:tree.yaml tree.yaml --data applicants.csv
    """
    format = chosen_format(format, output, REVIEW_FORMATS)
    protect(output, Path(old), Path(new), data)
    before, after = treespec.load(old), treespec.load(new)
    report = treespec.diff(before, after, read(data, after), tolerance=tolerance, effort=effort)
    emit(report.format(format, limit), output)
    raise typer.Exit(0 if report.equivalent else 1)
