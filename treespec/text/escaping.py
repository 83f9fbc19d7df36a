"""Users' text, made to stay text in Markdown and in a spreadsheet."""

import csv
import re
from collections.abc import Iterable
from types import SimpleNamespace

# Comparisons and underscores within words mean nothing to Markdown, and stay readable.
_MARKDOWN_MARKS = re.compile(
    r"""
    [\\`*\[\]|~$&\#<_)\.]      # Starting with one set lets the search skip all other text.
    (?: (?<![<_).])            # Most of these are always marks.
      | (?<=<)(?!=?[ ])        # A tag, but no comparison.
      | (?<=_)(?:(?<![^\W_]_)|(?![^\W_]))   # An underscore at either edge of a word.
      | (?<=\d[.)])(?=[ ]|$)   # The number of a list item.
    )""",
    re.VERBOSE,
)
_MARKDOWN_BLOCK_STARTS = ("-", "+", ">", "=")
_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")


def markdown_text(text: str) -> str:
    """``text`` on one line, safe in a paragraph, a list item, a heading or a table's cell."""
    line = _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.splitlines()).strip())
    return f"\\{line}" if line.startswith(_MARKDOWN_BLOCK_STARTS) else line


def spreadsheet_text(text: str) -> str:
    """``text``, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def csv_lines(records: Iterable[Iterable[object]]) -> str:
    """CSV records, each ending in a line feed. Text stays text, numbers numbers; None is empty."""
    lines: list[str] = []
    # The writer quotes only the characters of its own line end, so it must keep both of them.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    for cells in records:
        writer.writerow([spreadsheet_text(c) if isinstance(c, str) else c for c in cells])
    return "".join([line[:-2] + "\n" for line in lines])
