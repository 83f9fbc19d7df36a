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
    metric: flags.Metric = None,
    cost: flags.Cost = None,
    max_depth: Annotated[int | None, _limit("Most levels.")] = None,
    max_leaves: Annotated[int | None, _limit("Most leaves; the best splits come first.")] = None,
    min_samples_split: Annotated[int | None, _limit("Fewest rows in a node that splits.")] = None,
    min_samples_leaf: Annotated[
        str | None, _limit("Fewest rows in a leaf, such as 20 or 2%.")
    ] = None,
    min_gain: Annotated[float | None, _limit("Least fall in impurity worth a split.")] = None,
    prune: flags.Prune = "auto",
    bins: Annotated[int | None, _limit("Cut numbers into N intervals of equal width.")] = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    categorical: flags.Categorical = None,
    ordered: flags.Ordered = None,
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
    leaf_size = None if min_samples_leaf is None else flags.rows_or_fraction(min_samples_leaf)
    limits = max_depth, max_leaves, min_samples_split, leaf_size, min_gain
    settings = Settings(algorithm, criterion, *limits, prune, bins, seed, metric, flags.costs(cost))
    by_class, orders = flags.class_weights(class_weight), flags.orders(ordered)
    roles = Roles(target, task, drop, keep, categorical, weights, by_class, orders)
    progress.describe(flags.GROWING)
    report = fit_with_report(read(data), roles, settings, threads)
    remark(str(report))
    if explain:
        # With no -o, stdout is the spec's.
        (emit if output else remark)(report.explanation())
    emit(treespec.dumps(report.model), output)
