from pathlib import Path
from typing import Annotated

import typer

from treespec.cli.common import SPEC_SUFFIXES, OutputOption, emit, emit_report, protect
from treespec.cli.git.repository import read_version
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
    from treespec.review.merge_report import MergeReport
    from treespec.review.merging.conflicts import STYLES
    from treespec.review.merging.specs import merge_versions
    from treespec.review.merging.versions import Version

    check_choice("conflict style", conflict_style, STYLES)
    check_choice("format", format, REVIEW_FORMATS)
    # As with simplify, -o may name an input. The shell would have emptied one that is stdout.
    inputs = [Path(name) for name in (base, ours, theirs) if output is None]
    protect(output, *inputs, suffixes=SPEC_SUFFIXES)
    content = read_version(base)
    old = Version.read(content, base) if content else None
    mine, yours = (Version.read(read_version(name), name) for name in (ours, theirs))
    report = MergeReport(merge_versions(old, mine, yours, conflict_style))
    summary = report.format(format, limit)
    emit(report.text, output)
    emit_report(summary, output)
    raise typer.Exit(1 if report.conflicts else 0)
