"""The arguments and output that commands share."""

import os
import stat
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from treespec.cli import progress
from treespec.cli.streams import abandon
from treespec.errors import OptionError
from treespec.files import check_suffix, check_writable, write_file


def _none_for_stdout(output: Path | None) -> Path | None:
    return None if str(output) == "-" else output


SpecArgument = Annotated[
    Path, typer.Argument(metavar="SPEC", help="The model's YAML spec, or REV:path in git.")
]
DataArgument = Annotated[
    Path, typer.Argument(metavar="DATA", help="A CSV, Parquet or Excel table; - is stdin.")
]
OutputOption = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write here instead of to stdout.",
        callback=_none_for_stdout,
    ),
]
ThreadsOption = Annotated[
    int | None, typer.Option(metavar="N", help="Threads to use.", show_default="every core")
]

SPEC_SUFFIXES = (".yaml", ".yml")


def emit(content: str | bytes, output: Path | None = None) -> None:
    """Deliver a result: to stdout, or atomically to a file."""
    if output is not None:
        write_file(output, content)
        remark(f"Wrote {output}")
        return
    progress.stop()
    if isinstance(content, str):
        sys.stdout.write(content)
    else:
        sys.stdout.buffer.write(content)
    sys.stdout.flush()


def emit_report(report: str, spec_output: Path | None) -> None:
    """Print a report about a spec that is being written: to stderr if the spec has stdout."""
    if spec_output is None:
        remark(report.rstrip("\n"))
    else:
        emit(report)


def remark(text: str) -> None:
    """Tell the user something. The job goes on if nobody can be told."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        abandon(2)


def protect(
    output: Path | None, *inputs: Path | None, suffixes: Collection[str] | None = None
) -> None:
    """Refuse, before any work, an output that would destroy a file or belie its own name.

    Args:
        output: The file to write, or None for stdout.
        inputs: What the command reads; ``-`` is stdin.
        suffixes: As for ``check_suffix``.
    """
    if output is not None:
        check_writable(output)
        check_suffix(output, suffixes)
    written = _identity(1 if output is None else output)
    for path in inputs:
        if written and path is not None and written == _identity(0 if str(path) == "-" else path):
            name = "stdout" if output is None else f"-o {output}"
            raise OptionError(f"{name} would overwrite the input. Choose another name.")


def check_distinct(outputs: dict[str, Path | None]) -> None:
    """Refuse two of a command's outputs, by their flags, that are one file."""
    flag_of: dict[object, str] = {}
    for flag, path in outputs.items():
        if path is not None and (path.is_file() or not path.exists()):
            other = flag_of.setdefault(_identity(path) or os.path.realpath(path), flag)
            if other != flag:
                raise OptionError(f"{other} and {flag} both name {path}. Give each its own file.")


def _identity(file: Path | int) -> tuple[int, int] | None:
    """What all the names of one regular file share."""
    with suppress(OSError, ValueError):
        found = os.stat(file)
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino
    return None
