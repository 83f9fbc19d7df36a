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
    remark,
    working,
)
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    counts_only: Annotated[
        bool, typer.Option("--counts-only", help="Recount the leaves and change no decision.")
    ] = False,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The target, if not the spec's own.")
    ] = None,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Retrain a tree, keeping every split that still holds, and print what changed.

    DATA is all the rows to learn from, old and new.

    Example: treespec update tree.yaml applicants.csv -o tree.yaml
    """
    from treespec.cli.rewriting import keeping_comments

    protect(output, data)
    old, table = treespec.load(spec), read(data)
    with working("Updating"):
        new = treespec.update(old, table, target=target, counts_only=counts_only, threads=threads)
        report = treespec.diff(old, new, table).format()
    emit(treespec.dumps(keeping_comments(new, spec, output)), output)
    if output is None:
        remark(report.rstrip("\n"))
    else:
        emit(report)
