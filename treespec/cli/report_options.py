"""The flags of the commands that print a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from treespec.errors import check_choice
from treespec.files import check_suffix

REVIEW_FORMATS = ("text", "markdown", "json")
_SUFFIX_OF = {"text": ".txt", "markdown": ".md", "csv": ".csv", "json": ".json", "svg": ".svg"}

EffortOption = Annotated[
    float, typer.Option(metavar="X", help="Let a proof about an ensemble take X times the work.")
]
LimitOption = Annotated[
    int, typer.Option(metavar="N", help="Show N entries of a list and count the rest; 0 shows all.")
]
TrueValuesOption = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="The column of true values.", show_default="the spec's target"
    ),
]


def format_option(formats: Sequence[str], default: str = "by -o's suffix, or text") -> Any:
    return typer.Option(
        "--format", metavar="FORMAT", help=f"One of {', '.join(formats)}.", show_default=default
    )


def chosen_format(format: str | None, output: Path | None, formats: Sequence[str]) -> str:
    """The format that was asked for, or else the one that the output's suffix names.

    Call it before the work, since it refuses a format or suffix that is not among ``formats``.
    """
    if format is not None:
        check_choice("format", format, formats)
        return format
    if output is None:
        return "text"
    format_of_suffix = {_SUFFIX_OF[name]: name for name in formats}
    check_suffix(output, format_of_suffix)
    return format_of_suffix.get(output.suffix.lower(), "text")
