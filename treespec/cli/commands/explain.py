from typing import Annotated

import typer

import treespec
from treespec.cli.common import (
    DataArgument,
    OutputOption,
    SpecArgument,
    ThreadsOption,
    emit,
    protect,
)
from treespec.cli.explain_options import BackgroundOption, check_one_stdin
from treespec.cli.review_options import EffortOption, LimitOption, format_for
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError, check_choice


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    row: Annotated[
        int | None,
        typer.Option(metavar="N", help="Row N of DATA, from 1.", show_default="all rows"),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(
            "--class",
            metavar="CLASS",
            help="The class whose score is explained.",
            show_default="the second of two, or the predicted one",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS",
            help="Find the least change to the row that gives this class, or a bound like '>= 20'.",
        ),
    ] = None,
    fixed: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="With --to, a column that must not change. Repeat it."),
    ] = None,
    effort: EffortOption = 1.0,
    background: BackgroundOption = None,
    format: Annotated[
        str | None, typer.Option(metavar="text|csv|svg", show_default="by -o's suffix, or text")
    ] = None,
    limit: LimitOption = 15,
    output: OutputOption = None,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Say what each feature adds to a row's score, or what would change its prediction.

    With --to, the exit code is 1 if no change is found.

    Example: treespec explain model.yaml applicants.csv --row 3
    """
    from treespec.explanations.contributions import FORMATS, explain_row

    suffixes = None if format else [".txt", ".csv", ".svg"]
    protect(output, spec, data, background, suffixes=suffixes)
    check_one_stdin(data, background)
    is_svg = output is not None and output.suffix.lower() == ".svg"
    format = format_for(format or ("svg" if is_svg else None), output)
    if to is None and (fixed or effort != 1):
        raise OptionError("--fixed and --effort go with --to. Name the prediction to reach.")
    if to is not None and (row is None or label is not None):
        raise OptionError("--to needs --row N, and takes no --class.")
    check_choice("format", format, FORMATS if to is None else ["text", "csv"])
    model = treespec.load(spec)
    table, others = read(data, model), read(background, model)
    if to is None or row is None:
        explanation = explain_row(model, table, row, label, others, threads)
        emit(explanation.format(format, limit), output)
        return
    typical = table if others is None else others
    answer = treespec.counterfactual(model, table.row(row), to, fixed or (), typical, effort=effort)
    emit(answer.format(format), output)
    if answer.row is None:
        raise typer.Exit(1)
