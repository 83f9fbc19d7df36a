from typing import Annotated

import typer

import treespec
from treespec.cli import fit_options as flags
from treespec.cli.common import DataArgument, OutputOption, SpecArgument, emit, protect, remark
from treespec.cli.flag_values import named_values
from treespec.cli.report_options import TrueValuesOption, chosen_format, format_option
from treespec.cli.table_options import TableReader, reads_table

_FORMATS = ("text", "markdown", "csv", "json")


def _bound(flag: str, text: str) -> object:
    return typer.Option(flag, metavar="METRIC=BOUND", help=f"Exit with 1 if {text}.")


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    target: TrueValuesOption = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=COST",
            help="The cost of missing a class, where others cost 1.",
            show_default="the spec's",
        ),
    ] = None,
    least: Annotated[list[str] | None, _bound("--min", "the metric is lower")] = None,
    most: Annotated[list[str] | None, _bound("--max", "the metric is higher")] = None,
    format: Annotated[str | None, format_option(_FORMATS)] = None,
    output: OutputOption = None,
    *,
    read: TableReader,
) -> None:
    """Score a model on a table that has the true values.

    Example: treespec evaluate tree.yaml last-month.csv --min auc=0.7
    """
    format = chosen_format(format, output, _FORMATS)
    protect(output, spec, data)
    costs = flags.costs(cost)
    lowest = named_values(least, float, "--min", "one METRIC=BOUND", "auc=0.7")
    highest = named_values(most, float, "--max", "one METRIC=BOUND", "brier=0.1")
    model = treespec.load(spec)
    report = treespec.evaluate(
        model, read(data, model), target=target, cost=costs, min=lowest, max=highest
    )
    emit(report.format(format), output)
    if not report.passed:
        failed = ", ".join(limit.metric for limit in report.limits if not limit.holds)
        remark(f"Out of bounds: {failed}.")
        raise typer.Exit(1)
