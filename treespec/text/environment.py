"""The one jinja2 environment, over the templates that ship with the package."""

import unicodedata
from functools import cache
from pathlib import Path

import jinja2

from treespec.model.spelling import name_text, value_text
from treespec.text.numbers import count_text, percent_text, rounded_text

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the templates inside the package; a checkout has them beside it.
TEMPLATES = _PACKAGE / "templates"
if not TEMPLATES.is_dir():
    TEMPLATES = _PACKAGE.parent / "templates"


@cache
def environment() -> jinja2.Environment:
    """Templates named ``*.svg.j2`` or ``*.html.j2`` escape what they print."""
    shared = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=jinja2.select_autoescape(["svg.j2", "html.j2"], default_for_string=False),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    shared.filters.update(name_text=name_text, value_text=value_text, columns=columns, pad=pad)
    shared.globals.update(percent=percent_text, count_text=count_text, rounded_text=rounded_text)
    return shared


def columns(text: str) -> int:
    """How wide the text is on a terminal."""
    return len(text) if text.isascii() else sum(map(_char_columns, text))


@cache
def _char_columns(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me"):  # A mark on the character before it.
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def pad(text: str, width: int) -> str:
    """Fill with spaces to that many columns: after the text, or before it for a negative width."""
    spaces = " " * (abs(width) - columns(text))
    return spaces + text if width < 0 else text + spaces


def fill(template: str, /, **context: object) -> str:
    """Render a shipped template, named by its path under ``templates/``."""
    return environment().get_template(template).render(context)
