from typing import Annotated

import typer

import treespec
from treespec.cli import fit_options as flags
from treespec.cli import progress
from treespec.cli.common import (
    SPEC_SUFFIXES,
    DataArgument,
    OutputOption,
    ThreadsOption,
    emit,
    protect,
    remark,
)
from treespec.cli.table_options import TableReader, reads_table


def _limit(text: str) -> object:
    return typer.Option(metavar="N", help=text)


@reads_table
def command(
    data: DataArgument,
    target: flags.Target,
    output: OutputOption = None,
    algorithm: flags.Algorithm = "cart",
    criterion: Annotated[
        str | None,
        typer.Option(metavar="gini|entropy", help="By default gini for CART, else entropy."),
    ] = None,
    task: flags.Task = None,
    max_depth: Annotated[int | None, _limit("Most levels.")] = None,
    max_leaves: Annotated[int | None, _limit("Most leaves; the best splits come first.")] = None,
    min_samples_split: Annotated[int | None, _limit("Fewest rows in a node that splits.")] = None,
    min_samples_leaf: Annotated[int | None, _limit("Fewest rows in a leaf.")] = None,
    min_gain: Annotated[float | None, _limit("Least fall in impurity worth a split.")] = None,
    prune: flags.Prune = "auto",
    bins: Annotated[int | None, _limit("Cut numbers into N intervals of equal width.")] = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    categorical: flags.Categorical = None,
    weights: flags.Weights = None,
    class_weight: flags.ClassWeight = None,
    seed: flags.Seed = 0,
    threads: ThreadsOption = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show each node's impurity and each feature's gain.")
    ] = False,
    *,
    read: TableReader,
) -> None:
    """Learn a tree from a table, and write its spec.

    Example: treespec fit loans.csv --target approved -o tree.yaml
    """
    from treespec.learning.fitting import fit_with_report
    from treespec.learning.preparing import Roles
    from treespec.learning.settings import Settings

    protect(output, data, suffixes=SPEC_SUFFIXES)
    limits = max_depth, max_leaves, min_samples_split, min_samples_leaf, min_gain
    settings = Settings(algorithm, criterion, *limits, prune, bins, seed)
    roles = Roles(target, task, drop, keep, categorical, weights, flags.class_weights(class_weight))
    progress.describe(flags.GROWING)
    report = fit_with_report(read(data), roles, settings, threads)
    remark(str(report))
    if explain:
        # With no -o, stdout is the spec's.
        (emit if output else remark)(report.explanation())
    emit(treespec.dumps(report.model), output)
