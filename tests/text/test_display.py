import html

import pytest

import treespec
from tests.support.paths import ROOT, library

APPROVAL = treespec.load(ROOT / "examples" / "approval.yaml")


@pytest.fixture
def displayed():
    """What IPython would show of a value, by media type."""
    formatter = library("IPython.core.formatters").DisplayFormatter()
    return lambda value: formatter.format(value)[0]


def test_a_notebook_shows_the_outline_as_it_prints(displayed):
    text = treespec.show(APPROVAL)
    assert displayed(text) == {"text/plain": text.rstrip()}


def test_a_notebook_shows_each_picture(displayed):
    svg, page, markdown = (treespec.render(APPROVAL, format=f) for f in ("svg", "html", "markdown"))
    assert displayed(svg)["image/svg+xml"] == svg
    assert displayed(markdown)["text/markdown"] == markdown
    assert html.unescape(displayed(page)["text/html"].split('"')[1]) == page
    assert displayed(treespec.render(APPROVAL, format="png"))["image/png"]
