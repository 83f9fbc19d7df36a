"""Users' text, made to stay text in XML, in Markdown and in a spreadsheet."""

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


def xml_text(text: str) -> str:
    """``text``, safe in an element or an attribute. It is written as the templates write it."""
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace('"', "&#34;").replace("'", "&#39;")


def markdown_text(text: str) -> str:
    """``text`` on one line, safe in a paragraph, a list item, a heading or a table's cell."""
    return markdown_start(markdown_cell(text))


def markdown_cell(text: str) -> str:
    """``text`` on one line, for a table's cell, where a leading sign cannot start a list."""
    return markdown_inline(" ".join(text.splitlines()).strip())


def markdown_inline(line: str) -> str:
    """One line of text, safe anywhere but at the start of a block."""
    return _MARKDOWN_MARKS.sub(_with_backslash, line)


def markdown_start(escaped: str) -> str:
    """Text from ``markdown_inline``, made safe at the start of a block too."""
    return f"\\{escaped}" if escaped.startswith(_MARKDOWN_BLOCK_STARTS) else escaped


def _with_backslash(mark: re.Match[str]) -> str:
    return f"\\{mark[0]}"


def spreadsheet_text(text: str) -> str:
    """``text``, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """The rows as CSV. Text stays text, numbers stay numbers, and None is an empty cell."""
    lines: list[str] = []
    # The writer quotes a carriage return only if its own lines end in one.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(
        [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return "".join([f"{line[:-2]}\n" for line in lines])


def csv_line(cells: Iterable[object]) -> str:
    """One row of ``csv_text``, without its line end."""
    return csv_text([cells])[:-1]


def csv_cell(text: str) -> str:
    """One cell of ``csv_line``. Most text needs no quotes, and is spared the slow writer."""
    if "," in text or '"' in text or "\n" in text or "\r" in text:
        return csv_line([text])
    return spreadsheet_text(text)
