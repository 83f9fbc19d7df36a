"""The arguments and output that commands share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from treespec.errors import OptionError
from treespec.files import write_file

SpecArgument = Annotated[Path, typer.Argument(metavar="SPEC", help="The model's YAML spec.")]
DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help="A table, such as a CSV file.")]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="FILE", help="Write here instead of to stdout."),
]
ThreadsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Threads to use.", show_default="every core")
]


def emit(text: str, output: Path | None = None) -> None:
    """Deliver a result: to stdout, or atomically to a file."""
    if output is None:
        sys.stdout.write(text)
        sys.stdout.flush()
    else:
        write_file(output, text)
        remark(f"Wrote {output}")


def remark(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def working(task: str) -> Iterator[Callable[[int, int], None]]:
    """On a terminal, show that work goes on. It may call back with steps done and in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = progress.SpinnerColumn(), "{task.description}", progress.BarColumn()
    with progress.Progress(
        *columns,
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as display:
        job = display.add_task(task, total=None)
        yield lambda done, total: display.update(job, completed=done, total=total)


def protect(output: Path | None, *inputs: Path | None) -> None:
    """Refuse an output that would replace one of the command's inputs."""
    if output is not None and output.is_file():
        for path in inputs:
            if path is not None and path.exists() and os.path.samefile(output, path):
                raise OptionError(f"-o {output} would overwrite the input. Choose another name.")
