from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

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
from treespec.errors import OptionError, brief

_Values = Annotated[str | None, flags.option("Settings to search, as in fit", "A,B,...", "")]
_MOST_IN_A_RANGE = 10_000


def _beside_the_spec(what: str, suffix: str) -> Any:
    return flags.option(flags.REPORTS, "FILE", what, default=f"SPEC-tuning{suffix}")


@reads_table
def command(
    data: DataArgument,
    target: flags.Target,
    output: OutputOption = None,
    algorithm: _Values = None,
    criterion: _Values = None,
    max_depth: _Values = None,
    max_leaves: _Values = None,
    min_samples_split: _Values = None,
    min_samples_leaf: _Values = None,
    min_gain: _Values = None,
    prune: _Values = None,
    bins: _Values = None,
    folds: Annotated[int, typer.Option(metavar="N", help="Folds of the cross-validation.")] = 5,
    test_size: Annotated[
        str | None, typer.Option(metavar="FRACTION", help="Rows to set aside, such as 0.2 or 20%.")
    ] = None,
    results: Annotated[Path | None, _beside_the_spec("Every score, as CSV.", ".csv")] = None,
    plot: Annotated[Path | None, _beside_the_spec("Score against each setting.", ".svg")] = None,
    task: flags.Task = None,
    metric: flags.Metric = None,
    cost: flags.Cost = None,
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
    *,
    read: TableReader,
) -> None:
    """Search for the best settings by cross-validation, and write the best tree's spec.

    Give a setting several values (2,4,8 or 2..10; none is no limit) to search it, or one to fix
    it. If none has several, it searches depth, minimum split size and criterion.

    Example: treespec tune loans.csv --target approved --max-depth 2..8 --test-size 0.2 -o tree.yaml
    """
    given: dict[str, tuple[str | None, Callable[[str], Any]]] = {
        "algorithm": (algorithm, str),
        "criterion": (criterion, str),
        "max_depth": (max_depth, int),
        "max_leaves": (max_leaves, int),
        "min_samples_split": (min_samples_split, int),
        "min_samples_leaf": (min_samples_leaf, flags.number_or_word),
        "min_gain": (min_gain, float),
        "prune": (prune, flags.number_or_word),
        "bins": (bins, int),
    }
    values = {name: _parse(name, text, kind) for name, (text, kind) in given.items() if text}
    if output is not None and (output.is_file() or not output.exists()):
        results = results or output.with_name(f"{output.stem}-tuning.csv")
        plot = plot or output.with_name(f"{output.stem}-tuning.svg")
    flags.protect_outputs(output, results, plot, data, policy)
    progress.describe(flags.GROWING)
    tuning = treespec.tune(
        read(data),
        target=target,
        grid={name: listed for name, listed in values.items() if len(listed) > 1} or None,
        folds=folds,
        test_size=flags.number_or_word(test_size),
        task=task,
        metric=metric,
        cost=flags.costs(cost),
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
        progress=progress.advance,
        **{name: listed[0] for name, listed in values.items() if len(listed) == 1},
    )
    emit_report(f"{tuning}\n", output)
    emit(treespec.dumps(tuning.model), output)
    if results is not None:
        emit(tuning.results.to_csv(index=False, lineterminator="\n", float_format="%.6g"), results)
    if plot is not None:
        tuning.plot(plot)
        remark(f"Wrote {plot}")


def _parse(name: str, text: str, kind: Callable[[str], Any]) -> list[Any]:
    """The values of the setting ``name``, from text such as ``2,4..6,none``."""
    values: list[Any] = []
    takes_ranges = kind is int or name == "min_samples_leaf"
    for word in map(str.strip, text.split(",")):
        first, is_range, last = word.partition("..")
        try:
            if is_range and takes_ranges and 0 <= int(last) - int(first) < _MOST_IN_A_RANGE:
                values += range(int(first), int(last) + 1)
            elif word == "none" and kind is not str and name != "prune":
                values.append(None)
            else:
                values.append(kind(word))
        except ValueError:
            raise OptionError(
                f"--{name.replace('_', '-')} has {brief(word)}, which is no number or range. "
                "Write values like 2,4,8 or 2..10."
            ) from None
    return values
