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
from treespec.cli.report_options import EffortOption, LimitOption, chosen_format, format_option
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError

_COUNTERFACTUAL_FORMATS = ("text", "markdown", "csv", "json")
_FORMATS = (*_COUNTERFACTUAL_FORMATS, "svg")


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
        typer.Option(metavar="COL", help="With --to, a column that must not change."),
    ] = None,
    effort: EffortOption = 1.0,
    background: BackgroundOption = None,
    format: Annotated[str | None, format_option(_FORMATS)] = None,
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
    from treespec.explanations.contributions import explain_row

    format = chosen_format(format, output, _FORMATS if to is None else _COUNTERFACTUAL_FORMATS)
    protect(output, spec, data, background)
    check_one_stdin(data, background)
    if to is None and (fixed or effort != 1):
        raise OptionError("--fixed and --effort go with --to. Name the prediction to reach.")
    if to is not None and (row is None or label is not None):
        raise OptionError("--to needs --row N, and takes no --class.")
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
