from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli import fit_options as flags
from treespec.cli import progress
from treespec.cli.common import (
    DataArgument,
    OutputOption,
    ThreadsOption,
    emit,
    emit_report,
    remark,
)
from treespec.cli.table_options import TableReader, reads_table


def _limit(text: str) -> object:
    return flags.option(flags.SIZE, "N", text)


@reads_table
def command(
    data: DataArgument,
    target: flags.Target,
    output: OutputOption = None,
    algorithm: flags.Algorithm = "cart",
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="gini|entropy", help="The textbook impurity to lower, and to prune by."
        ),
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
    min_gain: Annotated[
        float | None, flags.option(flags.SIZE, "X", "Least fall in impurity worth a split.")
    ] = None,
    prune: flags.Prune = "auto",
    bins: Annotated[
        int | None, flags.option(flags.COLUMNS, "N", "Cut numbers into N intervals of equal width.")
    ] = None,
    drop: flags.Drop = None,
    keep: flags.Keep = None,
    categorical: flags.Categorical = None,
    ordered: flags.Ordered = None,
    group: flags.Group = None,
    policy: flags.Policy = None,
    weights: flags.Weights = None,
    class_weight: flags.ClassWeight = None,
    seed: flags.Seed = 0,
    threads: ThreadsOption = None,
    explain: Annotated[
        bool,
        typer.Option(
            "--explain",
            help="Show each node's impurity and each feature's gain.",
            rich_help_panel=flags.REPORTS,
        ),
    ] = False,
    pruning_path: Annotated[
        bool,
        typer.Option(
            "--pruning-path",
            help="Show each pruning's alpha, size and scores.",
            rich_help_panel=flags.REPORTS,
        ),
    ] = False,
    results: Annotated[
        Path | None, flags.option(flags.REPORTS, "FILE", "Write the pruning path as CSV.")
    ] = None,
    plot: Annotated[
        Path | None, flags.option(flags.REPORTS, "FILE", "Plot the pruning path as SVG.")
    ] = None,
    *,
    read: TableReader,
) -> None:
    """Learn a tree from a table, and write its spec.

    Example: treespec fit loans.csv --target approved -o tree.yaml
    """
    flags.protect_outputs(output, results, plot, data, policy)
    progress.describe(flags.GROWING)
    report = treespec.fit_report(
        read(data),
        target=target,
        algorithm=algorithm,
        criterion=criterion,
        task=task,
        metric=metric,
        cost=flags.costs(cost),
        max_depth=max_depth,
        max_leaves=max_leaves,
        min_samples_split=min_samples_split,
        min_samples_leaf=flags.number_or_word(min_samples_leaf),
        min_gain=min_gain,
        prune=flags.number_or_word(prune),
        bins=bins,
        drop=drop,
        keep=keep,
        categorical=categorical,
        ordered=flags.orders(ordered),
        group=group,
        policy=policy,
        weights=weights,
        class_weight=flags.class_weights(class_weight),
        seed=seed,
        threads=threads,
        pruning_path=bool(pruning_path or results or plot),
    )
    remark(str(report))
    if explain:
        emit_report(report.gains(), output)
    if path := report.pruning_path:
        if pruning_path:
            emit_report(f"{path}\n", output)
        if results is not None:
            emit(path.to_frame().to_csv(index=False, lineterminator="\n"), results)
        if plot is not None:
            emit(str(path.plot()), plot)
    emit(treespec.dumps(report.model), output)
