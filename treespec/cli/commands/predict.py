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
)
from treespec.cli.table_options import TableReader, reads_table


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add each class's probability.")] = False,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Predict every row of a table, and write it as CSV with a column named prediction.

    Example: treespec predict tree.yaml applicants.csv -o decided.csv
    """
    protect(output, spec, data)
    model = treespec.load(spec)
    table = read(data)
    result = table.frame.copy()
    result["prediction"] = model.predict(table, threads=threads)
    if proba:
        shares = model.predict_proba(table, threads=threads)
        for position, label in enumerate(model.classes or ()):
            result[f"proba_{label}"] = shares[:, position]
    if undecided := int(result["prediction"].isna().sum()):
        remark(f"{undecided} of {len(result)} rows got no prediction.")
    emit(result.to_csv(index=False, lineterminator="\n"), output)
