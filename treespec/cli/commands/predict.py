import gzip
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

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
from treespec.cli.explain_options import BackgroundOption, check_one_stdin
from treespec.cli.table_options import TableReader, reads_table
from treespec.errors import OptionError
from treespec.files import replacing
from treespec.model import Model

if TYPE_CHECKING:
    from treespec.explanations.explainer import Explainer
    from treespec.tables.options import ReadOptions


def _switch(flag: str, text: str) -> object:
    return typer.Option(flag, help=text)


@reads_table
def command(
    spec: SpecArgument,
    data: DataArgument,
    output: OutputOption = None,
    proba: Annotated[bool, _switch("--proba", "Add each class's probability.")] = False,
    leaf: Annotated[
        bool, _switch("--leaf", "Add the number of each row's leaf, in each tree.")
    ] = False,
    reasons: Annotated[
        int | None,
        typer.Option(metavar="N", help="Add the N features that did most for each prediction."),
    ] = None,
    background: BackgroundOption = None,
    explain: Annotated[
        bool, _switch("--explain", "Add the conditions on each row's path. Suits a single tree.")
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

    protect(output, spec, data, background, suffixes=[".csv", ".tsv", ".gz"])
    if background is not None and reasons is None:
        raise OptionError("--background is for --reasons. Add that, or leave it out.")
    check_one_stdin(data, background)
    model = treespec.load(spec)
    wanted = Wanted(proba, PathExplainer(model) if explain else None, raw_labels, leaf)
    if reasons is not None:
        from treespec.explanations.explainer import checked_reason_count

        n_reasons = checked_reason_count(model, reasons)
        explainer = _explainer(model, data, background, read, threads)
        find_reasons = partial(explainer.reasons, count=reasons, threads=threads)
        wanted = replace(wanted, reasons=find_reasons, n_reasons=n_reasons)
    elif explain and len(model.trees) > 1:
        remark(
            f"--explain joins the conditions of all {len(model.trees):,} trees. For the features "
            "that did most for each prediction, use --reasons 3."
        )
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


def _explainer(
    model: Model, data: Path, background: Path | None, read: TableReader, threads: int | None
) -> "Explainer":
    """Weights that the spec lacks are counted in a first pass, which also goes part by part."""
    from treespec.explanations.explainer import Explainer
    from treespec.explanations.weights import CountedWeights, count_weights
    from treespec.tables.opening import open_table

    def count(path: Path, options: "ReadOptions") -> CountedWeights:
        with open_table(path, options, list(model.features)) as opened:
            parts = opened.file.parts({feature.name for feature in model.used_features})
            return count_weights(model, (table for table, _ in parts), opened.source, threads)

    def count_data() -> CountedWeights:
        if str(data) == "-" or (data.exists() and not data.is_file()):
            raise OptionError(
                "the spec does not have every leaf's weight in training, and a pipe cannot be read "
                "twice to count them. Name a table of typical rows with --background."
            )
        return count(data, replace(read.options(), tell=lambda _: None))  # The next pass tells.

    if background is None:
        return Explainer.for_table(model, count_data)
    return Explainer.for_counts(model, count(background, read.options()))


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
