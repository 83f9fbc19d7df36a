from typing import Annotated

import typer

import treespec
from treespec.cli.common import OutputOption, SpecArgument, emit, protect


def command(
    spec: SpecArgument,
    output: OutputOption = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="At most N rows, from all over the model.")
    ] = None,
) -> None:
    """Write edge rows with their expected outputs as CSV, to test a deployment against.

    The rows reach each split and try its cuts, their float32 and float64 neighbours, a missing
    value and an unseen category.

    Example: treespec cases tree.yaml -o cases.csv
    """
    from treespec.tables.table import MISSING_WORDS

    protect(output, spec, suffixes=[".csv"])
    model = treespec.load(spec)
    listed = {value for feature in model.features.values() for value in feature.values}
    missing_word = min(MISSING_WORDS - listed, default="")
    table = treespec.cases(model, limit)
    emit(table.to_csv(index=False, lineterminator="\n", na_rep=missing_word), output)
