"""Users' text, made to stay text in Markdown and in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable

# Comparisons and underscores within words mean nothing to Markdown, and stay readable.
_MARKDOWN_MARKS = re.compile(
    r"[\\`*\[\]|~$&#]|<(?!=? )|(?<![^\W_])_|_(?![^\W_])|^[-+>=]|(?<=\d)[.)](?= |$)"
)
_FORMULA_START = re.compile(r"[\t\r]|\s*[-+=@＝＋－＠]")


def markdown_text(text: str) -> str:
    """``text`` on one line, safe in a paragraph, a list item, a heading or a table's cell."""
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", " ".join(text.splitlines()).strip())


def spreadsheet_text(text: str) -> str:
    """``text``, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA_START.match(text) else text


def csv_line(cells: Iterable[object]) -> str:
    """One CSV record without its line end. Text stays text, numbers numbers; None is empty."""
    line = io.StringIO()
    csv.writer(line).writerow(spreadsheet_text(c) if isinstance(c, str) else c for c in cells)
    return line.getvalue().removesuffix("\r\n")
