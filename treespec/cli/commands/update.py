from typing import Annotated

import typer

import treespec
from treespec.cli import fit_options as flags
from treespec.cli import progress
from treespec.cli.common import (
    SPEC_SUFFIXES,
    DataArgument,
    OutputOption,
    SpecArgument,
    ThreadsOption,
    emit,
    emit_report,
    protect,
)
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Recount the leaves and change no decision.")
    ] = False,
    keep_top: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=0,
            help="Leave the first N levels of splits as they are.",
            show_default="as the spec records, or 0",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COL", help="The column to predict.", show_default="the spec's target"
        ),
    ] = None,
    policy: flags.Policy = None,
    group: flags.Group = None,
    weights: flags.Weights = None,
    class_weight: flags.ClassWeight = None,
    no_weights: Annotated[
        bool,
        typer.Option(
            "--no-weights",
            help="Do without the row weights of its training.",
            rich_help_panel=flags.COLUMNS,
        ),
    ] = False,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Retrain a tree, keeping every split that still holds, and print what changed.

    DATA is all the rows to learn from, old and new.

    Example: treespec update tree.yaml applicants.csv -o tree.yaml
    """
    from treespec.cli.rewriting import keeping_comments
    from treespec.learning.updating.retraining import update_report

    protect(output, data, policy, suffixes=SPEC_SUFFIXES)
    if weights is not None and no_weights:
        raise OptionError("give either --weights or --no-weights.")
    old = treespec.load(spec)
    table = read(data, old)
    progress.describe("Updating")
    new = treespec.update(
        old,
        table,
        target=target,
        counts_only=counts_only,
        keep_top=keep_top,
        policy=policy,
        group=group,
        weights=False if no_weights else weights,
        class_weight=flags.class_weights(class_weight),
        threads=threads,
    )
    report = update_report(old, new, table).format()
    emit(treespec.dumps(keeping_comments(new, spec, output)), output)
    emit_report(report, output)
