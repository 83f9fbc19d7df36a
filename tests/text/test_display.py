import html
import io

import pandas as pd
import pytest

import treespec
from tests.support.paths import ROOT, library
from treespec.text.grids import text_grid

APPROVAL = treespec.load(ROOT / "examples" / "approval.yaml")
APPLICANTS = ROOT / "examples" / "applicants.csv"


@pytest.fixture
def displayed():
    """What IPython would show of a value, by media type."""
    formatter = library("IPython.core.formatters").DisplayFormatter()
    return lambda value: formatter.format(value)[0]


def test_a_notebook_shows_the_outline_as_it_prints(displayed):
    text = treespec.show(APPROVAL)
    assert displayed(text) == {"text/plain": text.rstrip()}


@pytest.mark.parametrize(
    ("job", "arguments", "media"),
    [
        ("rules", [], "text/markdown"),
        ("segments", [], "text/markdown"),
        ("evaluate", [APPLICANTS], "text/markdown"),
        ("explain", [APPLICANTS], "image/svg+xml"),
        ("counterfactual", [{"income": 30000, "age": 19, "housing": "rent"}], "text/plain"),
    ],
)
def test_reports_print_display_and_give_a_frame_alike(displayed, job, arguments, media):
    report = getattr(treespec, job)(APPROVAL, *arguments)
    assert str(report) == displayed(report)["text/plain"] == report.format(format="text").rstrip()
    assert media in displayed(report)
    written = pd.read_csv(io.StringIO(report.format("csv")))
    pd.testing.assert_frame_equal(written, report.to_frame(), check_dtype=False)


def test_columns_line_up_in_any_script():
    assert text_grid([["年龄", "a"], ["e\u0301", "b"]]) == "年龄  a\n   e\u0301  b\n"


def test_a_notebook_shows_each_picture(displayed):
    svg, page, markdown = (treespec.render(APPROVAL, format=f) for f in ("svg", "html", "markdown"))
    assert displayed(svg)["image/svg+xml"] == svg
    assert displayed(markdown)["text/markdown"] == markdown
    assert html.unescape(displayed(page)["text/html"].split('"')[1]) == page
    assert displayed(treespec.render(APPROVAL, format="png"))["image/png"]
