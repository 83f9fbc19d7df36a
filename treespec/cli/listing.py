"""The output of ``rules`` and ``segments``."""

from pathlib import Path
from typing import Annotated

import typer

from treespec.cli.common import emit, remark
from treespec.cli.review_options import format_for
from treespec.rule_lists.listing import FORMAT_OF_SUFFIX, TABLE_SUFFIXES, Listing

ListingFormatOption = Annotated[
    str | None,
    typer.Option(
        "--format", metavar="text|markdown|csv|json|xlsx", show_default="by -o's suffix, or text"
    ),
]
RulesFormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="text, markdown, csv, json, xlsx, or table: a decision table to edit and import.",
        show_default="by -o's suffix, or text",
    ),
]


def listing_suffixes(format: str | None) -> list[str] | None:
    """What the output's name may end in; see ``protect``."""
    if format is None:
        return list(FORMAT_OF_SUFFIX)
    if format == "table":
        return TABLE_SUFFIXES
    return [".xlsx"] if format == "xlsx" else None


def emit_listing(listing: Listing, format: str | None, output: Path | None) -> None:
    if output is None:
        emit(listing.format(format or "text"))
    else:
        listing.save(output, format)
        remark(f"Wrote {output}")
    if format_for(format, output) == "csv":  # It has no room for them.
        for line in listing.remarks()[1:]:
            remark(line)
