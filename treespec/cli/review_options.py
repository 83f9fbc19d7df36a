"""The options of the commands that print a review or rules."""

from pathlib import Path
from typing import Annotated

import typer

FormatOption = Annotated[
    str | None, typer.Option("--format", metavar="FORMAT", help="text, markdown or json.")
]
EffortOption = Annotated[
    float, typer.Option(metavar="X", help="Let a proof about an ensemble take X times the work.")
]
LimitOption = Annotated[
    int, typer.Option(metavar="N", help="Show N entries of a list and count the rest; 0 shows all.")
]


def format_for(format: str | None, output: Path | None) -> str:
    """The format that was asked for, or else the one that the output's suffix names."""
    by_suffix = {".md": "markdown", ".csv": "csv", ".json": "json"}
    return format or by_suffix.get(output.suffix.lower() if output else "", "text")
