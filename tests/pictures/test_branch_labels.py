"""A branch's label names only the inputs that can come to it."""

import pytest

import treespec

SPEC = """treespec: 1
classes: [a, b]
features:
  x: {type: number}
  c: {type: category, values: [red, green, blue]}
tree:
  x is missing: a
  x < 0: a
  x >= 0:
    c in [red, green]:
      x < 5 or missing: a
      5 <= x <= 5: b
      x > 5:
        c is red: a
        else: b
    c is blue: b
"""


def test_show():
    text = treespec.show(treespec.loads(SPEC))
    assert "x < 5 → a" in text and "c is green → b" in text
    assert "or missing" not in text


@pytest.mark.parametrize("format", ["svg", "dot", "mermaid"])
def test_pictures(format):
    text = treespec.render(treespec.loads(SPEC), format=format)
    assert "= 5" in text and "≤ 5" not in text
    assert "or missing" not in text


def test_the_page():
    assert "5 or missing" not in treespec.render(treespec.loads(SPEC), format="html")
