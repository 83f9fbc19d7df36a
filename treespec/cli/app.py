"""The ``treespec`` command."""

import atexit
import gc
import importlib
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import treespec
from treespec.cli import commands, progress
from treespec.cli.common import remark
from treespec.cli.help import Command, Overview
from treespec.cli.streams import abandon, prepare_streams
from treespec.errors import TreespecError


def _print_version(asked: bool) -> None:
    if asked:
        print(f"treespec {treespec.__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Decision trees that people can read, review in git and run anywhere.

    Start with: treespec fit DATA.csv --target COLUMN -o tree.yaml

    For a command's flags and an example: treespec COMMAND --help
    """


def _build_app(wanted: str | None) -> typer.Typer:
    """The app with the one command that is ``wanted``, or else with them all."""
    app = typer.Typer(
        cls=Overview,
        callback=_overview,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    modules = {
        module.name.rstrip("_").replace("_", "-"): module.name
        for module in pkgutil.iter_modules(commands.__path__)
    }
    for name in [wanted] if wanted is not None and wanted in modules else modules:
        module = importlib.import_module(f"{commands.__name__}.{modules[name]}")
        is_for_git = getattr(module, "HIDDEN", False)
        command = (
            module.command if is_for_git else progress.shown(f"treespec {name}")(module.command)
        )
        app.command(name, cls=Command, hidden=is_for_git)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 if fine, 1 for a difference or failed check, 2 for bad input."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    prepare_streams()
    if arguments is None:
        # The collector would spend a fifth of a short run on the libraries' own objects.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # Being told to stop unwinds as Ctrl-C does, so that no draft of an output is left behind.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            _build_app(words[0] if words else None)(words, prog_name="treespec")
        finally:
            sys.stdout.flush()
    except TreespecError as error:
        remark(f"error: {error}")
    except MemoryError:
        remark("error: out of memory. Use a smaller table or model.")
    except OSError as error:
        place = error.filename or "cannot write to stdout"
        remark(f"error: {place}: {error.strerror}. The output is incomplete.")
        abandon(1)
    sys.exit(2)
