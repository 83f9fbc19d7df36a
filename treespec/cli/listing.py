"""The formats that ``rules`` and ``segments`` share."""

from pathlib import Path
from typing import Annotated, Protocol

import typer

from treespec.cli.common import emit, remark
from treespec.cli.review_options import format_for

ListingFormatOption = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="text|markdown|csv|json", show_default="by -o's suffix, or text"
    ),
]


class Listing(Protocol):
    @property
    def assumption(self) -> str: ...

    def format(self, name: str = ...) -> str: ...


def listing_suffixes(format: str | None) -> list[str] | None:
    """What the output's name may end in; see ``protect``."""
    return None if format else [".txt", ".md", ".csv", ".json"]


def emit_listing(listing: Listing, format: str | None, output: Path | None) -> None:
    format = format_for(format, output)
    emit(listing.format(format), output)
    if format == "csv" and listing.assumption:
        remark(listing.assumption)
