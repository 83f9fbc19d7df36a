import json
from pathlib import Path

import pytest

import treespec
from tests.support import browsers
from tests.support.paths import absent, library

HELPERS = Path(__file__).with_name("helpers.js").read_text(encoding="utf-8")


class Page:
    """A browser, with the functions of helpers.js at hand."""

    def __init__(self, browser):
        self.browser = browser

    def show(self, model, fragment="", width=1200, height=900, **options):
        self.browser.open(treespec.render(model, format="html", **options), fragment, width, height)

    def run(self, body):
        return self.browser.run(f"{HELPERS}\n{body}")

    def get(self, expression):
        return self.run(f"return {expression};")

    def type(self, **texts):
        self.run(f"type({json.dumps(texts)}); await settled();")

    def click(self, selector):
        """With a real mouse, so that it fails if anything covers the element."""
        self.browser.drag([self.get(f"reach({json.dumps(selector)})")])


@pytest.fixture(
    scope="session", params=["chromium", pytest.param("firefox", marks=pytest.mark.slow)]
)
def browser(request):
    library("websockets")
    if browsers.programs_of(request.param) is None:
        absent(f"{request.param} or its driver is not installed")
    with browsers.started(request.param) as running:
        yield running


@pytest.fixture
def page(browser):
    browser.errors.clear()
    yield Page(browser)
    assert browser.errors == []
