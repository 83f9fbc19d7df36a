"""What the commands that give contributions share."""

from pathlib import Path
from typing import Annotated

import typer

from treespec.errors import OptionError

BackgroundOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="The rows that each row is compared with.",
        show_default="the training rows, or else DATA",
    ),
]


def check_one_stdin(data: Path, background: Path | None) -> None:
    if str(data) == str(background) == "-":
        raise OptionError("DATA and --background cannot both be stdin. Name a file for one.")
