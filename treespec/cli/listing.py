"""The output of ``rules`` and ``segments``."""

from pathlib import Path
from typing import Annotated

import typer

from treespec.cli.common import emit, remark
from treespec.cli.report_options import format_option
from treespec.rule_lists.listing import FORMAT_OF_SUFFIX, TABLE_SUFFIXES, Listing

ListingFormatOption = Annotated[str | None, format_option(list(FORMAT_OF_SUFFIX.values()))]
RulesFormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="One of text, markdown, csv, json, xlsx, or table: a decision table to edit.",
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
    if format is None and output is not None:
        format = FORMAT_OF_SUFFIX.get(output.suffix.lower())
    if format == "csv":  # A CSV file has no room for the remarks.
        for line in listing.remarks()[1:]:
            remark(line)
