from pathlib import Path
from typing import Annotated

import typer

import treespec
from treespec.cli.common import SPEC_SUFFIXES, OutputOption, emit, emit_report, protect
from treespec.cli.report_options import REVIEW_FORMATS, LimitOption, format_option
from treespec.errors import check_choice


def command(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="The spec that both sides started from.")
    ],
    ours: Annotated[str, typer.Argument(metavar="OURS", help="One edited copy.")],
    theirs: Annotated[str, typer.Argument(metavar="THEIRS", help="The other.")],
    output: OutputOption = None,
    conflict_style: Annotated[
        str, typer.Option(metavar="STYLE", help="merge, or diff3 to show the base in a conflict.")
    ] = "merge",
    format: Annotated[str, format_option(REVIEW_FORMATS, default="text")] = "text",
    limit: LimitOption = 10,
) -> None:
    """Merge two edited copies of a spec by their structure, with their comments.

    Each spec may be REV:path in git. With conflicts, it writes git's markers and exits with 1.
    The report goes to stdout, or without -o to stderr.

    Example: treespec merge base.yaml ours.yaml theirs.yaml -o tree.yaml
    """
    check_choice("format", format, REVIEW_FORMATS)
    # As with simplify, -o may name an input. The shell would have emptied one that is stdout.
    inputs = [Path(name) for name in (base, ours, theirs) if output is None]
    protect(output, *inputs, suffixes=SPEC_SUFFIXES)
    report = treespec.merge(base, ours, theirs, conflict_style=conflict_style)
    summary = report.format(format, limit)
    emit(report.text, output)
    emit_report(summary, output)
    raise typer.Exit(1 if report.conflicts else 0)
