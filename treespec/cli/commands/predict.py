import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Annotated

import typer

import treespec
from treespec.cli import progress
from treespec.cli.common import (
    DataArgument,
    OutputOption,
    SpecArgument,
    ThreadsOption,
    protect,
    remark,
)
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError
from treespec.files import replacing


def _switch(flag: str, text: str) -> object:
    return typer.Option(flag, help=text)


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    proba: Annotated[bool, _switch("--proba", "Add each class's probability.")] = False,
    explain: Annotated[
        bool, _switch("--explain", "Add the conditions that decided each row.")
    ] = False,
    bom: Annotated[
        bool, _switch("--bom", "Start with the mark by which Excel knows UTF-8.")
    ] = False,
    raw_labels: Annotated[
        bool, _switch("--raw-labels", "Write a class such as =A1 or -ve with no apostrophe.")
    ] = False,
    threads: ThreadsOption = None,
    *,
    read: TableReader,
) -> None:
    """Predict every row of a table, and write it as CSV with a column named prediction.

    The table can be of any length. DATA may be - for stdin.

    Example: treespec predict tree.yaml applicants.csv -o decided.csv
    """
    from treespec.explanations.paths import PathExplainer
    from treespec.prediction.csv_output import Wanted, predicted_csv
    from treespec.tables.opening import open_table

    protect(output, spec, data, suffixes=[".csv", ".tsv", ".gz"])
    model = treespec.load(spec)
    wanted = Wanted(proba, PathExplainer(model) if explain else None, raw_labels)
    if output is None and sys.stdout.isatty():
        progress.stop()  # It would garble the rows.
    else:
        progress.describe("Predicting")
    with (
        open_table(data, read.options(), list(model.features)) as opened,
        _destination(output) as stream,
    ):
        if output and ".tsv" in map(str.lower, output.suffixes) and opened.file.separator != "\t":
            raise OptionError(
                f"{opened.source} has no tabs, so neither will {output}. Name a .csv."
            )
        start = "\ufeff" * bom
        for text in predicted_csv(model, opened, wanted, remark, threads):
            stream.write((start + text).encode(errors="replace"))
            stream.flush()
            start = ""
            if done := opened.progress():
                progress.advance(*done)
    if output:
        remark(f"Wrote {output}")


@contextmanager
def _destination(output: Path | None) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if output is None:
        yield sys.stdout.buffer
        return
    with replacing(output) as stream:
        is_packed = output.suffix.lower() == ".gz"
        with (
            gzip.GzipFile("", "wb", 6, stream, mtime=0) if is_packed else nullcontext(stream) as to
        ):
            yield to
