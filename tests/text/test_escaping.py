import csv
import html
import io

import pytest
from markdown_it import MarkdownIt

from tests.support.random_models import AWKWARD
from treespec.text.escaping import csv_cell, csv_line, markdown_text

MARKUP = ["**b**", "_i_", "a|b", "[a](b)", "![a](b)", "`c`", "<i>", "&amp;", "# h", "1. x", "> q"]
MARKUP += ["~~s~~", "<=a@b.co>", "a__b__", "---", "+ a", "12)"]


@pytest.mark.parametrize("layout", ["{}", "- {}", "| h |\n|---|\n| {} |"])
def test_markdown_shows_the_text_as_it_is(layout):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    for text in [*MARKUP, *(t for t in AWKWARD if t and t.isprintable() and t == t.strip())]:
        shown = html.escape(text).replace("&#x27;", "'")
        expected = parser.render(layout.format("TEXT")).replace("TEXT", shown)
        assert parser.render(layout.format(markdown_text(text))) == expected


def test_plain_markdown_stays_readable():
    assert markdown_text("2.5 < blue_wins <= 40") == "2.5 < blue_wins <= 40"


def test_csv_cells_cannot_be_formulas():
    line = csv_line(["=1+1", " @a", "-1 < x", -1, None, 'a "b",\r\nc', "a\rb"])
    assert list(csv.reader(io.StringIO(line, newline=""))) == [
        ["'=1+1", "' @a", "'-1 < x", "-1", "", 'a "b",\r\nc', "a\rb"]
    ]


def test_a_cell_alone_is_written_as_in_a_line():
    texts = ["=1+1", "=a,b", 'a "b"', "a\rb", "a\nb", "", " plain "]
    assert ",".join(map(csv_cell, texts)) == csv_line(texts)
