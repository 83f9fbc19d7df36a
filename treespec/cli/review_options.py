"""The options of the commands that print a review."""

from typing import Annotated

import typer

FormatOption = Annotated[
    str, typer.Option("--format", metavar="FORMAT", help="text, markdown or json.")
]
LimitOption = Annotated[
    int, typer.Option(metavar="N", help="Show N entries of a list and count the rest; 0 shows all.")
]
