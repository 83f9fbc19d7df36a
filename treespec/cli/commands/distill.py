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
    protect,
    remark,
)
from treespec.cli.table_options import TableReader, reads_table
from treespec.text.environment import fill


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    max_leaves: Annotated[int, typer.Option(metavar="N", help="Most leaves.")] = 16,
    max_depth: Annotated[int | None, typer.Option(metavar="N", help="Most levels.")] = None,
    min_samples_leaf: Annotated[
        str | None, typer.Option(metavar="N", help="Fewest rows in a leaf, such as 20 or 2%.")
    ] = None,
    policy: flags.Policy = None,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Learn one small tree that follows an ensemble on a table's rows, and write its spec.

    The table needs no target.

    Example: treespec distill boosted.yaml applicants.csv -o tree.yaml
    """
    protect(output, spec, data, policy, suffixes=SPEC_SUFFIXES)
    model = treespec.load(spec)
    progress.describe(flags.GROWING)
    student = treespec.distill(
        model,
        read(data, model),
        max_leaves=max_leaves,
        max_depth=max_depth,
        min_samples_leaf=flags.number_or_word(min_samples_leaf),
        policy=policy,
        threads=threads,
    )
    remark(fill("learning/distill.txt.j2", model=student).rstrip())
    emit(treespec.dumps(student), output)
