"""Rows of text cells, laid out for a terminal or as a Markdown table.

The first row is the header. Columns of figures are aligned to the right, and those whose positions
are in ``left`` to the left.
"""

from collections.abc import Container, Sequence

from treespec.text.environment import columns, pad
from treespec.text.escaping import markdown_cell


def text_grid(rows: Sequence[Sequence[str]], left: Container[int] = ()) -> str:
    widths = [max(map(columns, cells)) for cells in zip(*rows, strict=True)]
    widths = [width if position in left else -width for position, width in enumerate(widths)]
    if len(widths) - 1 in left:
        widths[-1] = 0
    return "".join(["  ".join(map(pad, row, widths)).rstrip() + "\n" for row in rows])


def markdown_grid(rows: Sequence[Sequence[str]], left: Container[int] = ()) -> str:
    header, *body = [f"| {' | '.join(map(markdown_cell, row))} |\n" for row in rows]
    rulers = ["---" if position in left else "--:" for position in range(len(rows[0]))]
    return "".join([header, f"|{'|'.join(rulers)}|\n", *body])
